//! Gives a batch's committed task its worktree back, for a question or a follow-up.

use crate::land::{bring_files, removal};
use crate::person::Person;
use crate::store::run_dir::RunDir;
use crate::store::{batch, catalog};
use crate::{custody, trial};
use agents_base::Result;
use agents_evidence::copy::Installed;
use agents_git::disk::Step;
use agents_host::liveness::Lock;
use agents_host::{files, signals};

/// Gives whether there was none. If it is cut off, the next call begins again.
pub fn unshelve(dir: &RunDir, person: &dyn Person) -> Result<bool> {
    let view = catalog::stored_view(dir)?;
    let (mut manifest, run) = (view.manifest, view.run);
    let landed = run.landing.as_ref().map(|landing| &landing.tree).filter(|tree| Some(*tree) == run.tree());
    let (Some(repository), Some(tree)) = (manifest.workspace.repository.as_mut(), landed) else { return Ok(false) };
    if repository.worktree_branch.is_none() || (repository.root.exists() && !dir.shelved_marker().exists()) {
        return Ok(false);
    }
    let _nobody_resumes = dir.lock(Lock::Launcher)?;
    repository.head.clone_from(&run.head);
    let repository = &repository.clone();
    files::replace(&dir.shelved_marker(), "")?;
    removal::remove_worktree(repository)?;
    custody::forget(dir)?;
    let installed = batch::of(&manifest.plan).map(|(home, _)| home.installed());
    trial::worktree::create(dir, &manifest, installed.as_deref().map(Installed), person)?;
    let workspace = custody::workspace(dir, repository)?;
    let steps = Step::between(&workspace, &workspace.snapshot()?, tree)?;
    bring_files(dir, &workspace, &steps)?.carry_out(&workspace, dir, tree, &signals::catch())?;
    files::remove_tree(&dir.shelved_marker())?;
    custody::begin(dir, &manifest, repository).map(|_| true)
}
