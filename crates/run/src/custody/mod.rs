//! The user's own work while a run goes on: what there was at the start, and what has become of it.

mod adoption;
pub mod lost;
mod observe;
mod own_output;
pub mod parts;
pub mod record;
pub mod rescue;
pub mod staged;
mod witness;

pub use observe::{Seen, observe};
pub use own_output::note_own_output;
pub use witness::{Call, Witness};

use crate::refs;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_core::manifest::{Manifest, Repository, Review};
use agents_core::view::RunView;
use agents_git::git;
use agents_git::lent::LentFolder;
use agents_git::snapshot::{Checkout, Stash};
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

/// The user's checkout, with the record of its start unless the run is kept out of it.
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

/// Makes the run's worktree a linked one again, with what was staged and committed in the git folder that it was lent.
pub fn take_git_back(repository: &Repository) -> Result<()> {
    let lent = repository.worktree_branch.as_ref().and_then(|_| LentFolder::of(&repository.root));
    lent.map_or(Ok(()), |folder| folder.take_back())
}

/// For when the run's processes have ended, perhaps in the middle of a command. Gives the stash entries put back.
pub fn after_the_end(dir: &RunDir) -> Result<Vec<Stash>> {
    let manifest = dir.manifest()?;
    manifest.workspace.repository.iter().try_for_each(take_git_back)?;
    let mut witness = Witness::existing(dir, &manifest)?.looked()?;
    witness.leave(Some(false))?;
    let Some(record) = witness.users() else { return Ok(Vec::new()) };
    record.put_back_stashes().map(|()| record.state.git.put_back.clone())
}

/// Records the start and begins the record of changes. Gives the base.
pub fn begin(dir: &RunDir, manifest: &Manifest, repository: &Repository) -> Result<String> {
    let base = record_start(dir, manifest, repository)?;
    Witness::begin(dir, manifest).map(|()| base)
}

/// Removes what [`begin`] recorded, once nothing of the user's depends on it.
pub fn forget(dir: &RunDir) -> Result<()> {
    let mut folders = witness::RECORDS.iter().map(|name| dir.path.join(name)).chain([dir.origin_snapshots()]);
    folders.try_for_each(|folder| agents_host::files::remove_tree(&folder))?;
    Checkout::forget_start(&dir.snapshots())
}

/// Gives the files as they are.
pub fn record_start(dir: &RunDir, manifest: &Manifest, repository: &Repository) -> Result<String> {
    let timeout = Duration::from_secs(manifest.plan.options.silence_seconds);
    let record = |root: &Path, store: &Path| Checkout::open(root, store)?.with_timeout(timeout).begin();
    let workspace = record(&repository.root, &dir.snapshots())?;
    if repository.worktree_branch.is_some() && manifest.plan.confinement().is_lacking() {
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
