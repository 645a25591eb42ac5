//! `verify`.

use super::Target;
use crate::output::run::RunName;
use crate::output::{Exit, Outcome};
use crate::present::projection;
use crate::present::text::short;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use crate::{custody, land};
use agents_base::{Error, PROGRAM, Result};
use agents_core::view::RunView;
use agents_core::workflow::Landing;
use agents_git::git;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct Verification {
    #[serde(flatten)]
    name: RunName,
    verified: bool,
    /// The approved tree.
    tree: Option<String>,
    /// Absent without an intact approval.
    #[serde(flatten)]
    comparison: Option<Comparison>,
}

#[derive(Serialize, JsonSchema)]
struct Comparison {
    /// The tree of the files, or of the commit.
    actual: String,
    receipt: PathBuf,
    changed_paths: Vec<String>,
}

/// The answer to a `--rev` of zeros.
#[derive(Serialize, JsonSchema)]
struct Deletion {
    verified: bool,
    deletion: bool,
}

crate::outputs! { Verification => ["verify"], Deletion => ["verify"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Compare this commit instead of the files; with no run named, one that `land` made is held to its own run
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
}

/// Runs need not land in the order in which they began.
fn run_that_landed(revision: &str) -> Option<RunDir> {
    let here = agents_host::paths::project(None).ok()?;
    let commit = git::resolve(&here, &format!("{revision}^{{commit}}")).ok()??;
    let made_it = |view: RunView| {
        let is_current = |landing: &Landing| landing.result.is_some() && Some(&*landing.tree) == view.approved_tree();
        view.run.landing.as_ref().is_some_and(|landing| landing.commit == commit && is_current(landing))
    };
    catalog::all().into_iter().find(|dir| catalog::concerns(dir, &here) && catalog::stored_view(dir).is_ok_and(made_it))
}

pub fn run(args: &Args) -> Result<Outcome> {
    // What git gives a pre-push hook for a branch that is being deleted.
    if args.rev.as_ref().is_some_and(|rev| matches!(rev.len(), 40 | 64) && rev.bytes().all(|digit| digit == b'0')) {
        return Ok(Outcome::new(Deletion { verified: true, deletion: true }, "A deletion pushes no commit."));
    }
    land::follow_moved_project()?;
    let is_named = args.target.session.is_some() || args.target.run.is_some();
    let lander = args.rev.as_ref().filter(|_| !is_named).and_then(|revision| run_that_landed(revision));
    let dir = lander.map_or_else(|| args.target.select(), Ok)?;
    let view = catalog::stored_view(&dir)?;
    let mut data = Verification {
        name: projection::name(&dir),
        verified: false,
        tree: view.approved_tree().map(Into::into),
        comparison: None,
    };
    let no =
        |data, why: Error| Ok(Outcome::new(data, format!("Not verified. {why}")).falling_short(Exit::NotApproved, why));
    let (repository, receipt, approved) = match land::approved(&dir, &view) {
        Ok(approved) => (approved.repository, approved.receipt, approved.tree),
        Err(why) => return no(data, why),
    };
    let checkout = match args.rev {
        Some(_) => land::target::checkout(&dir, repository)?.disposable()?,
        None => custody::workspace(&dir, repository)?.disposable()?,
    };
    let (subject, actual) = match &args.rev {
        Some(revision) => {
            let unknown = || {
                Error::refused(
                    "revision_not_found",
                    format!("Git knows no commit {revision:?}."),
                    "Give a commit, such as HEAD.",
                )
            };
            (revision.as_str(), git::resolve(&checkout.root, &format!("{revision}^{{tree}}"))?.ok_or_else(unknown)?)
        }
        None => ("The worktree", checkout.snapshot()?),
    };
    let changed = checkout.changes(approved, &actual)?;
    let changed: Vec<_> = changed.iter().map(|change| change.path.to_string_lossy().into_owned()).collect();
    data.comparison =
        Some(Comparison { actual: actual.clone(), receipt: dir.receipt_path(receipt), changed_paths: changed.clone() });
    let landing = view.run.landing.as_ref().filter(|landing| args.rev.is_some() && landing.tree == approved);
    if actual != approved && landing.is_some_and(|landing| landing.result.as_ref() == Some(&actual)) {
        data.verified = true;
        let text = format!("{subject} is what `land` made of the approved tree {}, and checked.", short(approved));
        return Ok(Outcome::new(data, text));
    }
    if actual != approved {
        let message = format!("{subject} differs from the approved tree in {}.", land::some_of(&changed));
        let hint = format!("Undo that, or have it reviewed: {PROGRAM} resume {} --yes", dir.session());
        return no(data, Error::refused("changed_since_approval", message, hint));
    }
    data.verified = true;
    Ok(Outcome::new(
        data,
        format!("{subject} is exactly the approved tree {}, and the receipt is intact.", short(approved)),
    ))
}
