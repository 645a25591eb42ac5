//! A conflict or a failed check that keeps a change from landing, and the round that resolves it.

use super::disk::{Disk, Index, Step};
use super::merge::{self, Merged};
use super::proposal::lock_runs;
use super::rewrite::Rewrite;
use super::target::{self, Branch};
use super::{Approved, names, removal, room, some_of};
use crate::custody;
use crate::host::snapshot::Checkout;
use crate::host::{git, signals};
use crate::store::catalog;
use agents_core::wire::Command;
use agents_core::workflow::Rebase;
use agents_core::{Error, PROGRAM, Result};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub struct Obstacle<'a> {
    pub(super) approved: &'a Approved<'a>,
    pub(super) checkout: &'a Checkout,
    pub(super) branch: &'a Branch,
    pub(super) base: String,
    pub(super) merged: Merged,
    pub(super) cause: Cause,
}

pub(super) enum Cause {
    Merge,
    /// With their output.
    Checks(String),
    /// The checks fail in a trial copy whatever tree it holds.
    NotEstablished(String),
}

impl Obstacle<'_> {
    /// Where the branch has not moved, only the user's uncommitted work sets it apart from the run's base.
    fn branch_has_moved(&self) -> bool {
        let run = &self.approved.view.run;
        let reviewed_on = run.candidate.as_ref().and_then(|candidate| candidate.head.as_ref());
        self.branch.commit.is_some() && self.branch.commit.as_ref() != reviewed_on.or(run.head.as_ref())
    }

    fn is_repairable(&self) -> bool {
        let has_own_worktree = self.approved.repository.worktree_branch.is_some();
        let can_hold_merge = has_own_worktree || self.approved.worked_in(&self.checkout.root);
        self.branch_has_moved() && can_hold_merge && !matches!(self.cause, Cause::NotEstablished(_))
    }

    pub fn explain(&self) -> Error {
        let (session, branch) = (self.approved.dir.session(), self.branch.describe());
        let Merged { conflicts, dropped, .. } = &self.merged;
        let left_out = || {
            let changes = self.checkout.changes(&self.branch.tree, &self.base).unwrap_or_default();
            some_of(changes.into_iter().map(|change| change.path))
        };
        let repair = match self.is_repairable() {
            true => format!("`{PROGRAM} land {session} --repair --yes` opens a reviewed round to resolve it."),
            false => format!(
                "Land it in {}, or apply `{PROGRAM} diff {session}` by hand.",
                self.approved.repository.origin.display()
            ),
        };
        let (code, message, hint) = match (&self.cause, self.branch_has_moved()) {
            (Cause::NotEstablished(why), _) => (
                "check_not_established",
                format!(
                    "Nothing was changed: the commit would not be the approved tree, and could not be checked. {why}"
                ),
                "Name the ignored files that the checks need in .worktreeinclude, then land again. For a run that worked in place, `git stash -u` of your own work lets them run in your checkout."
                    .into(),
            ),
            (Cause::Checks(said), true) => {
                ("check_failed", format!("Nothing was changed: merged with {branch}, {said}"), repair)
            }
            (Cause::Checks(said), false) => (
                "check_failed",
                format!(
                    "Nothing was changed: without the work that was uncommitted at the start ({}), {said}",
                    left_out()
                ),
                "Commit the part of that work which the change needs, then land again.".into(),
            ),
            (Cause::Merge, false) => (
                "dirty_overlap",
                format!(
                    "The change builds on work that was uncommitted at the start, in {}. Nothing was changed.",
                    some_of(self.paths())
                ),
                "Commit that work first, or commit both together by hand.".into(),
            ),
            (Cause::Merge, true) if dropped.is_empty() => (
                "merge_conflict",
                format!("The change conflicts with {branch} in {}. Nothing was changed.", some_of(conflicts)),
                repair,
            ),
            (Cause::Merge, true) => (
                "merge_dropped_change",
                format!(
                    "A merge driver of yours would leave the change out of {}. Nothing was changed.",
                    some_of(dropped)
                ),
                repair,
            ),
        };
        Error::refused(code, message, hint).with("paths", names(self.paths())).with("repairable", self.is_repairable())
    }

    fn paths(&self) -> BTreeSet<&PathBuf> {
        self.merged.conflicts.iter().chain(&self.merged.dropped).collect()
    }

    /// Puts the merge in the run's files, and gives the command that opens a round on it.
    pub fn prepare_repair(&self) -> Result<Command> {
        let Some(head) = self.branch.commit.clone().filter(|_| self.is_repairable()) else {
            return Err(self.explain());
        };
        let Approved { dir, repository, .. } = *self.approved;
        let workspace = custody::workspace(dir, repository)?;
        target::require_idle(&workspace)?;
        let watch = signals::catch();
        let _no_run_starts = lock_runs(&watch)?;
        catalog::require_no_writer(&workspace.root, Some(dir))?;
        let base = match repository.worktree_branch {
            Some(_) => {
                self.require_only_own_commits()?;
                let steps = Step::between(&workspace, self.approved.tree, &self.merged.tree)?;
                self.bring_files(&workspace, &steps)?.carry_out(&workspace, dir, &self.merged.tree, &watch)?;
                git::line(&workspace.root, &["reset", "--quiet", "--mixed", &head])?;
                self.branch.tree.clone()
            }
            // The user's uncommitted work in other files goes into the base, as at the start.
            None => {
                let steps = Step::between(&workspace, &self.branch.tree, &self.merged.tree)?;
                self.bring_files(&workspace, &steps)?.carry_out(&workspace, dir, &self.merged.tree, &watch)?;
                let back: Vec<_> = steps.iter().map(Step::reversed).collect();
                merge::with_steps(&workspace, &workspace.snapshot()?, &back)?
            }
        };
        workspace.keep(&base, self.approved.view.run.head.as_deref())?;
        let trouble = match &self.cause {
            Cause::Checks(said) => format!("Make the checks pass again. {said}"),
            _ if self.merged.conflicts.is_empty() => {
                format!("See that both sides hold together in {}.", some_of(self.paths()))
            }
            _ => format!(
                "Resolve the conflicts, keeping the intent of both sides and leaving no marker: {}.",
                some_of(self.paths())
            ),
        };
        let text = format!(
            "The user's branch has moved on, and the files now hold your approved change merged with it. {trouble}"
        );
        Ok(Command::Repair { onto: Rebase { base, head }, text })
    }

    /// Each file must be at one end of its step, so that a repair that was cut off can be given again.
    fn bring_files(&self, workspace: &Checkout, steps: &[Step]) -> Result<Rewrite> {
        let (disk, index) = (Disk::at(workspace, steps)?, Index::at(workspace, steps)?);
        let is_sparse = |step: &Step| {
            disk.is_absent(&step.path) && index.get(&step.path).is_some_and(|staged| staged.skip_worktree)
        };
        let unwritten = steps.iter().filter(|step| !disk.holds(&step.path, &step.to) && !is_sparse(step)).cloned();
        let (files, edited): (Vec<_>, Vec<_>) = unwritten.partition(|step| disk.holds(&step.path, &step.from));
        if !edited.is_empty() {
            let paths = names(edited.iter().map(|step| &step.path));
            let place = workspace.root.display();
            let message =
                format!("The merge would overwrite what {place} holds in {}. Nothing was changed.", some_of(&paths));
            let hint = format!("Commit or undo those edits, or use `{PROGRAM} send {}`.", self.approved.dir.session());
            return Err(Error::refused("changed_since_approval", message, hint).with("paths", paths));
        }
        room::require_no_loss(workspace, &files, BTreeSet::new())?;
        Ok(Rewrite { files, index: Vec::new(), seals: disk.seals })
    }

    /// The worktree's branch is about to be reset.
    fn require_only_own_commits(&self) -> Result<()> {
        let Approved { view, repository, tree, .. } = *self.approved;
        let commits = removal::unreached_commits(self.checkout, view, repository, tree)?;
        let Some(newest) = commits.first() else { return Ok(()) };
        let message =
            format!("{} has commits that no other branch reaches. Nothing was changed.", repository.root.display());
        Err(Error::refused(
            "changed_since_approval",
            message,
            format!("Keep them with `git branch NAME {newest}`, then try again."),
        ))
    }
}
