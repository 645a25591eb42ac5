//! `events`.

use super::stored::Stored;
use crate::commands::runs::Target;
use crate::output::{Outcome, table};
use crate::present::projection::merged;
use crate::present::retained::shown;
use crate::present::supervisor_api as api;
use agents_core::Result;
use agents_core::limits::PAGE_ITEMS;
use agents_core::roles::RoleId;
use serde_json::json;

#[derive(clap::Args)]
pub struct Limit {
    /// The most items in the answer, from 1 to 100
    #[arg(long, value_name = "N", default_value_t = PAGE_ITEMS, value_parser = clap::value_parser!(u32).range(1..=i64::from(PAGE_ITEMS)))]
    pub limit: u32,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Only this role's events [default: all, with those of the run itself]
    #[arg(long)]
    role: Option<RoleId>,
    /// Begin after this sequence number: the last page's cursor.next
    #[arg(long, value_name = "SEQUENCE", default_value_t = 0)]
    after: u64,
    #[command(flatten)]
    page: Limit,
}

pub fn run(Args { target, role, after, page: Limit { limit } }: &Args) -> Result<Outcome> {
    let run = Stored::open(&target.select()?)?;
    let (mut journal, mut registry) = (None, None);
    if let Some(role) = role {
        run.require(role)?;
        journal = run.journal_page(role, *after, *limit)?;
        registry = run.registry(role)?;
    }
    let page = journal.map_or_else(|| run.page(role.as_ref(), *after, *limit), Ok)?;
    let events = page["events"].as_array().into_iter().flatten();
    let rows: Vec<_> = events
        .map(|event| ["sequence", "timestamp", "role", "event", "status"].map(|key| shown(&event[key])).into())
        .collect();
    let words = match &page["cursor"] {
        _ if rows.is_empty() => "No events.".into(),
        cursor if cursor["truncated"] == true => format!("{}More follow: add --after {}", table(&rows), cursor["next"]),
        _ => table(&rows),
    };
    Ok(Outcome::new(
        merged(merged(api::address(&run.status), json!({"role": role, "registry": registry})), page),
        words,
    ))
}
