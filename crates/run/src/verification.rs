//! Whether the files, or a commit, are what was approved.

use crate::custody;
use crate::land::{self, Approved};
use crate::selection::Named;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::paths::names;
use agents_base::{Error, Result};
use agents_core::view::RunView;
use agents_core::workflow::Landing;
use agents_git::git;

pub struct Compared {
    /// The tree of the files, or of the commit.
    pub actual: String,
    pub changed_paths: Vec<String>,
    pub relation: Relation,
}

/// How a tree stands to the approved one.
pub enum Relation {
    Same,
    /// It is the merge that `land` made of the approved tree, and checked.
    AsLanded,
    Other,
}

/// Git gives a pre-push hook a commit of zeros for a branch that is being deleted.
pub fn is_deletion(revision: &str) -> bool {
    matches!(revision.len(), 40 | 64) && revision.bytes().all(|digit| digit == b'0')
}

/// With no run named, a commit that `land` made is held to its own run.
pub fn select(named: Named, revision: Option<&str>) -> Result<RunDir> {
    land::follow_moved_project()?;
    revision.filter(|_| !named.is_given()).and_then(run_that_landed).map_or_else(|| named.select(), Ok)
}

/// Runs need not land in the order in which they began.
fn run_that_landed(revision: &str) -> Option<RunDir> {
    let here = agents_host::paths::project(None).ok()?;
    let commit = git::resolve(&here, &format!("{revision}^{{commit}}")).ok()??;
    let made_it = |view: RunView| {
        let is_current = |landing: &Landing| landing.result.is_some() && Some(&*landing.tree) == view.approved_tree();
        view.run.landing.as_ref().is_some_and(|landing| landing.commit == commit && is_current(landing))
    };
    // A hook may run in another worktree of the repository than the run's.
    land::runs_of_repository(&here).ok()?.into_iter().find(|dir| catalog::stored_view(dir).is_ok_and(made_it))
}

/// The commit that stands for a run's files once its worktree is gone.
pub fn in_place_of_files(view: &RunView) -> Option<&str> {
    let is_gone = view.manifest.workspace.repository.as_ref().is_some_and(|repository| !repository.root.exists());
    view.run.landing.as_ref().filter(|_| is_gone && view.manifest.plan.options.worktree).map(|it| &*it.commit)
}

/// Compares `revision`, or else the run's files.
pub fn compare(dir: &RunDir, view: &RunView, approved: &Approved, revision: Option<&str>) -> Result<Compared> {
    let checkout = match revision {
        Some(_) => land::target::checkout(dir, approved.repository)?.disposable()?,
        None => custody::workspace(dir, approved.repository)?.disposable()?,
    };
    let actual = match revision {
        Some(revision) => git::resolve(&checkout.root, &format!("{revision}^{{tree}}"))?.ok_or_else(|| {
            let message = format!("Git knows no commit {revision:?}.");
            Error::refused("revision_not_found", message, "Give a commit, such as HEAD.")
        })?,
        None => checkout.snapshot()?,
    };
    let changed_paths = names(checkout.changes(approved.tree, &actual)?.iter().map(|change| &change.path));
    let landing = view.run.landing.as_ref().filter(|landing| revision.is_some() && landing.tree == approved.tree);
    let relation = match landing.and_then(|landing| landing.result.as_ref()) {
        _ if actual == approved.tree => Relation::Same,
        Some(result) if *result == actual => Relation::AsLanded,
        _ => Relation::Other,
    };
    Ok(Compared { actual, changed_paths, relation })
}
