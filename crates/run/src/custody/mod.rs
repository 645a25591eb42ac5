//! The user's own work while a run goes on: what there was at the start, and what has become of it.

mod lost;
mod observe;
mod outside;
mod own_output;
mod stashes;
mod witness;

pub use lost::only_copies;
pub use observe::{changed_index, moved_head, observe};
pub use outside::written_outside;
pub use own_output::note_own_output;
pub use stashes::put_back_stashes;
pub use witness::{ToolCall, forget_git_commands, has_conversation, tool_calls, trace_git};

use crate::refs;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_core::manifest::{Repository, Review};
use agents_core::view::RunView;
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::path::Path;
use std::time::Duration;

/// The folder that the run writes in, with the record of its start.
pub fn workspace(dir: &RunDir, repository: &Repository) -> Result<Checkout> {
    checkout(dir, &repository.root)?.since_start()
}

/// Any checkout of the run's repository, as git sees it now, with the run's objects to hand.
pub fn checkout(dir: &RunDir, root: &Path) -> Result<Checkout> {
    Checkout::open(root, &dir.snapshots())
}

/// The user's checkout, with the record of its start.
pub fn origin(dir: &RunDir, repository: &Repository) -> Result<Checkout> {
    match repository.worktree_branch {
        Some(_) => Checkout::open(&repository.origin, &dir.origin_snapshots())?.since_start(),
        None => workspace(dir, repository),
    }
}

/// The run's files as a tree, storing nothing.
pub fn look(dir: &RunDir, repository: &Repository) -> Result<String> {
    workspace(dir, repository)?.disposable()?.snapshot()
}

/// The tree from which the run's own work is measured. A review's base lies further back, before the user's change.
pub fn own_base(dir: &RunDir, view: &RunView) -> Result<Option<String>> {
    let is_as_begun = |review: &Review| review.base == view.run.head;
    let start = match &view.manifest.workspace.repository {
        Some(repository) if view.manifest.plan.review.as_ref().is_some_and(is_as_begun) => {
            checkout(dir, &repository.origin)?.since_start()?.start().map(|start| start.base.clone())
        }
        _ => None,
    };
    Ok(start.or_else(|| view.run.base.clone()))
}

/// Records the start, and gives the base.
pub fn begin(dir: &RunDir, repository: &Repository, timeout: Duration) -> Result<String> {
    let record = |root: &Path, store: &Path| Checkout::open(root, store)?.with_timeout(timeout).begin();
    let workspace = record(&repository.root, &dir.snapshots())?;
    if repository.worktree_branch.is_some() {
        record(&repository.origin, &dir.origin_snapshots())?;
    }
    let start = workspace.start().expect("it has just begun");
    // The snapshots lean on this commit, and the user may rewrite their branch. The ref also marks the repository as
    // the run's, wherever it is moved.
    let head = match &start.head {
        Some(head) => head.clone(),
        None => git::line(&repository.root, &["mktree"])?,
    };
    let name = format!("{}/head", refs::prefix(dir.session(), dir.run_id()));
    git::line(&repository.root, &["update-ref", &name, &head])?;
    Ok(start.base.clone())
}
