//! After a run that worked in place has landed on a side branch, the user's files still hold what that branch has.
//! Git refuses to switch or pull over them, so `undo` takes it out.

use super::rebase::bring_files;
use super::side_branch;
use super::target::{self, Branch, tree_of};
use super::turn::lock_runs;
use crate::custody::{self, Witness};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::paths::some_of;
use agents_base::{Error, Result};
use agents_core::view::RunView;
use agents_git::disk::{Index, Step, Version};
use agents_git::merge;
use agents_git::rewrite::Rewrite;
use agents_git::snapshot::Checkout;
use agents_host::signals;

/// What would be taken out. Nothing has been changed.
pub struct LeftInFiles {
    /// The branch that has it.
    pub branch: String,
    pub steps: Vec<Step>,
    workspace: Checkout,
    tree: String,
    rewrite: Rewrite,
}

/// `None` unless the files hold some of the side branch's work, and nothing of the run's beside it.
pub fn find(dir: &RunDir, view: &RunView) -> Result<Option<LeftInFiles>> {
    let is_over = view.is_landed() || (view.run.undone.is_some() && !dir.undoing_marker().exists());
    let in_place = view.manifest.workspace.repository.as_ref().filter(|it| is_over && it.worktree_branch.is_none());
    let Some((repository, side)) = in_place.zip(side_branch::latest(dir)?) else { return Ok(None) };
    target::require_project(repository)?;
    let workspace = custody::workspace(dir, repository)?;
    let Some(newest) = side.newest(&workspace)? else { return Ok(None) };
    let Ok(fork) = workspace.line(&["merge-base", "HEAD", &newest]) else { return Ok(None) };
    let (head, files) = (Branch::of(&workspace, &newest)?, workspace.snapshot()?);
    let (of_branch, theirs) = (Version::of(&workspace, &fork, &newest)?, tree_of(&workspace, &newest)?);
    let mut back = Step::between(&workspace, &theirs, &head.tree)?;
    back.retain(|step| of_branch.differs_at(&step.path));
    let without = |held: &str| merge::onto(&workspace, &files, held, &merge::with_steps(&workspace, held, &back)?);
    // Others may have pushed to the branch since the files were last brought up to it.
    let landed = view.run.landing.as_ref().and_then(|landing| landing.result.as_deref());
    let merged = match (without(&theirs)?, landed) {
        (merged, Some(landed)) if !merged.is_clean() => without(landed)?,
        (merged, _) => merged,
    };
    if !merged.is_clean() {
        let paths = some_of(merged.conflicts.iter().chain(&merged.dropped));
        let message = format!("You have edited what {} has, in {paths}. Nothing was changed.", side.name);
        let hint = "`git stash -u` puts all of it aside, your edits included.";
        return Err(Error::refused("edited_since", message, hint));
    }
    let steps = Step::between(&workspace, &files, &merged.tree)?;
    if steps.is_empty() {
        return Ok(None);
    }
    target::require_idle(&workspace)?;
    let (index, committed) = (Index::at(&workspace, &steps)?, Version::of(&workspace, &files, &head.tree)?);
    let staged = steps.iter().filter(|step| index.entry(&step.path) == step.from);
    let index = staged.map(|step| step.with(&step.from, committed.at(step))).filter(|it| it.from != it.to).collect();
    let rewrite = Rewrite { index, ..bring_files(dir, &workspace, &steps)? };
    Ok(Some(LeftInFiles { branch: side.name, steps, workspace, tree: merged.tree, rewrite }))
}

impl LeftInFiles {
    pub fn root(&self) -> &std::path::Path {
        &self.workspace.root
    }

    pub fn take_out(&self, dir: &RunDir, view: &RunView) -> Result<()> {
        let watch = signals::catch();
        let _no_run_starts = lock_runs(&watch)?;
        catalog::require_no_writer(self.root(), Some(dir))?;
        let mut witness = Witness::existing(dir, &view.manifest)?.looked()?;
        self.rewrite.carry_out(&self.workspace, dir, &self.tree, &watch)?;
        let paths = self.steps.iter().map(|step| step.path.clone()).collect();
        witness.users().map_or(Ok(()), |record| record.count_from_here(&paths))
    }
}
