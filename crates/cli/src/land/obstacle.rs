//! A conflict or a failed check that keeps a change from landing, and the round that resolves it.

use super::merge::{Branch, Merged};
use super::{Approved, some_of};
use crate::host::git;
use agents_core::wire::Command;
use agents_core::workflow::Rebase;
use agents_core::{Error, PROGRAM, Result};

pub struct Obstacle {
    pub(super) branch: Branch,
    pub(super) merged: Merged,
    pub(super) failed_checks: Option<String>,
}

impl Obstacle {
    pub fn explain(&self, approved: &Approved) -> Error {
        let (session, paths) = (approved.dir.session(), some_of(&self.merged.conflicts));
        let repair = format!("`{PROGRAM} land {session} --repair --yes` opens a reviewed round to resolve it.");
        let error = match &self.failed_checks {
            Some(failures) => Error::refused(
                "check_failed",
                format!("Nothing was changed: merged with your branch, {failures}"),
                repair,
            ),
            None if self.branch.commit == approved.view.run.head => Error::refused(
                "dirty_overlap",
                format!(
                    "The change builds on work that was uncommitted at the start, in {paths}. Nothing was changed."
                ),
                "Commit that work first, or commit both together by hand.",
            ),
            None => Error::refused(
                "merge_conflict",
                format!("The change conflicts with your branch in {paths}. Nothing was changed."),
                repair,
            ),
        };
        let repairable = error.code != "dirty_overlap";
        error.with("paths", self.merged.conflicts.clone()).with("repairable", repairable)
    }

    /// Puts the merge in the run's files, and gives the command that opens a round on it.
    pub fn prepare_repair(&self, approved: &Approved) -> Result<Command> {
        let (root, session) = (&approved.repository.root, approved.dir.session());
        let Some(head) = self.branch.commit.clone().filter(|_| self.branch.commit != approved.view.run.head) else {
            return Err(self.explain(approved));
        };
        let files = crate::custody::look(approved.dir, approved.repository)?;
        if files != self.merged.tree {
            // In the user's own checkout, files are never rewritten to make room for a merge.
            if !approved.view.manifest.plan.worktree || files != approved.tree {
                let message =
                    format!("{} holds edits that were not approved, and a merge would overwrite them.", root.display());
                return Err(Error::refused(
                    "changed_since_approval",
                    message,
                    format!("Commit or undo them, or use `{PROGRAM} send {session}`."),
                ));
            }
            git::line(root, &["add", "--all"])?;
            git::line(root, &["read-tree", "--reset", "-u", "--no-recurse-submodules", &self.merged.tree])?;
            git::line(root, &["reset", "--quiet", "--mixed", &head])?;
        }
        let trouble = match &self.failed_checks {
            Some(failures) => format!("Make the checks pass again. {failures}"),
            None => format!(
                "Resolve the conflicts, keeping the intent of both sides and leaving no marker: {}.",
                some_of(&self.merged.conflicts)
            ),
        };
        let text = format!(
            "The user's branch has moved on, and the files now hold your approved change merged with it. {trouble}"
        );
        Ok(Command::Repair { onto: Rebase { base: self.branch.tree.clone(), head }, text })
    }
}
