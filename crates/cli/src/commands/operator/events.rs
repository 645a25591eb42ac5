//! `events`.

use crate::commands::runs::Target;
use crate::output::events::{EventPage, WorkerRegistry};
use crate::output::{Outcome, table};
use crate::present::stored::Stored;
use crate::present::supervisor_api::RunAddress;
use crate::present::text::or_dash;
use agents_base::Result;
use agents_base::limits::PAGE_ITEMS;
use agents_core::roles::RoleId;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Events {
    #[serde(flatten)]
    address: RunAddress,
    role: Option<RoleId>,
    /// The process behind `role`.
    registry: Option<WorkerRegistry>,
    #[serde(flatten)]
    page: EventPage,
}

crate::outputs! { Events => ["events"] }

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
    let (journal, registry) = match role {
        None => (None, None),
        Some(role) => {
            run.require(role)?;
            match run.journal_page(role, *after, *limit)? {
                Some((page, registry)) => (Some(page), Some(registry)),
                None => (None, run.registry(role)?),
            }
        }
    };
    let page = journal.map_or_else(|| run.page(role.as_ref(), *after, *limit), Ok)?;
    let rows = page.events.iter().map(|event| {
        let (role, status) = (or_dash(event.role.as_ref()), or_dash(event.status.as_ref()));
        vec![event.sequence.to_string(), event.timestamp.clone(), role, event.event.clone(), status]
    });
    let rows = table(&rows.collect::<Vec<_>>());
    let words = match page.cursor.truncated {
        _ if rows.is_empty() => "No events.".into(),
        true => format!("{rows}More follow: add --after {}", page.cursor.next),
        false => rows,
    };
    Ok(Outcome::new(Events { address: run.recorded.address(), role: role.clone(), registry, page }, words))
}
