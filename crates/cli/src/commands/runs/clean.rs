//! `clean`.

use crate::host::clock;
use crate::output::run::RunName;
use crate::output::{self, Exit, Outcome};
use crate::present::projection;
use crate::present::text::counted;
use crate::store::catalog;
use crate::store::run_dir::{Lock, RunDir};
use crate::{client, land, launch, paths};
use agents_core::{Error, PROGRAM, Result};
use schemars::JsonSchema;
use serde::Serialize;
use std::time::Duration;

#[derive(Serialize, JsonSchema)]
struct Cleaned {
    removed: Vec<CleanedRun>,
    kept: Vec<CleanedRun>,
}

#[derive(Serialize, JsonSchema)]
struct CleanedRun {
    #[serde(flatten)]
    name: RunName,
    /// Why it was kept.
    reason: Option<String>,
}

crate::outputs! { Cleaned => ["clean"] }

#[derive(clap::Args)]
pub struct Args {
    /// The runs of this name [default: this project's runs]
    session: Option<String>,
    /// Only runs that last changed longer ago than this, such as 30d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| agents_core::duration::Dialect::Period.parse(text))]
    older_than: Option<Duration>,
    /// Every project's runs
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Also remove unfinished runs, and work that was never landed
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

/// Why the run must stay, if it must.
fn reason_to_keep(dir: &RunDir, force: bool) -> Option<&'static str> {
    match catalog::stored_view(dir) {
        Err(error) if error.kind == agents_core::error::ErrorKind::Refused => {
            Some("made by another tool or a later version")
        }
        _ if dir.is_running() => Some("still running; stop it first"),
        _ if force => None,
        Ok(view) if view.holds_checkout() => Some("unfinished; resume it, or add --force"),
        Ok(view) if land::has_unlanded_work(&view) => Some("holds work that was not landed; land it, or add --force"),
        Ok(_) => None,
        Err(_) => Some("unreadable; add --force"),
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    client::require_operator("clean")?;
    let here = paths::project(None)?;
    let mut runs = match &args.session {
        Some(session) => catalog::select(Some(session), None).map(|_| catalog::of_session(session))?,
        None => catalog::all().into_iter().filter(|dir| args.all || catalog::concerns(dir, &here)).collect(),
    };
    if let Some(age) = args.older_than {
        let is_old = |changed: u64| u128::from(clock::now().saturating_sub(changed)) >= age.as_millis();
        runs.retain(|dir| catalog::stored_view(dir).is_ok_and(|view| is_old(view.run.updated_at)));
    }
    let (kept, removed): (Vec<_>, Vec<_>) =
        runs.iter().map(|dir| (dir, reason_to_keep(dir, args.force))).partition(|(_, reason)| reason.is_some());
    let how_many = counted(removed.len() as u64, "run");
    if !removed.is_empty() {
        output::confirm(args.yes, &format!("delete the reports, receipts, conversations and worktrees of {how_many}"))?;
    }
    for (dir, _) in &removed {
        let _nobody_resumes = (dir.lock(Lock::Launcher)?, dir.lock(Lock::Supervisor)?);
        launch::end_processes(dir);
        launch::discard(dir)?;
    }
    let entries = |runs: &[(&RunDir, Option<&str>)]| {
        runs.iter()
            .map(|(dir, reason)| CleanedRun { name: projection::name(dir), reason: reason.map(Into::into) })
            .collect::<Vec<_>>()
    };
    let why: String = kept
        .iter()
        .map(|(dir, reason)| format!("\nKept {} {}: {}.", dir.session(), dir.run_id(), reason.unwrap_or_default()))
        .collect();
    let outcome =
        Outcome::new(Cleaned { removed: entries(&removed), kept: entries(&kept) }, format!("Removed {how_many}.{why}"));
    if args.session.is_some() && removed.is_empty() && !kept.is_empty() {
        return Ok(outcome
            .falling_short(Exit::Refused, Error::refused("run_kept", why.trim(), format!("See `{PROGRAM} status`."))));
    }
    Ok(outcome)
}
