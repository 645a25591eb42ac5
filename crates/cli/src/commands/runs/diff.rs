//! `diff`.

use super::Target;
use crate::custody;
use crate::output::Outcome;
use crate::output::run::RunName;
use crate::present::projection;
use crate::store::catalog;
use crate::store::database::Database;
use agents_core::workflow::Record;
use agents_core::{Error, PROGRAM, Result};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Patch {
    #[serde(flatten)]
    name: RunName,
    base: String,
    tree: String,
    patch: String,
}

crate::outputs! { Patch => ["diff"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The change as it stood after this round's implementation
    #[arg(long, value_name = "N")]
    round: Option<u32>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.select()?;
    let view = catalog::stored_view(&dir)?;
    let (Some(repository), Some(base)) = (&view.manifest.workspace.repository, view.run.base.clone()) else {
        let message = "This run has no snapshot: it is outside git, or has not begun.";
        return Err(Error::refused("no_snapshot", message, format!("`{PROGRAM} report` shows what its roles said.")));
    };
    let history = Database::read(&dir.database(), Database::history)?;
    let mut checkout = None;
    let (base, tree) = match (args.round, view.approved_tree()) {
        (Some(wanted), _) => {
            let found = history.into_iter().rev().find_map(|record| match record {
                Record::Candidate { round, base, candidate, .. } if round == wanted => base.zip(candidate.tree),
                _ => None,
            });
            let hint =
                format!("The run is in round {}; leave --round out for the change as it is now.", view.run.round);
            found.ok_or_else(|| {
                Error::refused("round_not_found", format!("Round {wanted} has no implementation."), hint)
            })?
        }
        (None, _)
            if !view.manifest.plan.worktree
                && let Some(undone) = &view.run.undone =>
        {
            (base, undone.clone())
        }
        (None, Some(approved)) => (base, approved.into()),
        // Once a run has let go of the user's checkout, what is in it is no longer the run's doing.
        (None, None) if view.holds_checkout() || view.manifest.plan.worktree => {
            (base, checkout.insert(custody::workspace(&dir, repository)?.disposable()?).snapshot()?)
        }
        (None, None) => (base.clone(), view.run.tree().cloned().unwrap_or(base)),
    };
    let patch = checkout.map_or_else(|| custody::checkout(&dir, &repository.origin), Ok)?.patch(&base, &tree)?;
    let data = Patch { name: projection::name(&dir), base, tree, patch: String::from_utf8_lossy(&patch).into() };
    Ok(Outcome::verbatim(data, patch))
}
