//! A conflict, a failed check or a hook that keeps a change from landing, and the round that resolves it.

use super::approved::Approved;
use super::rebase::require_only_own_commits;
use super::repair::Repair;
use super::target::{self, Branch, Standing};
use crate::custody;
use agents_base::ids::Id;
use agents_base::paths::{names, some_of};
use agents_base::{Error, PROGRAM, Result};
use agents_core::wire::Command;
use agents_git::disk::Step;
use agents_git::merge::{self, Merged};
use agents_git::snapshot::Checkout;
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
    /// The checks fail, and this is their output.
    Checks(String),
    /// The checks fail in a trial copy whatever tree it holds.
    NotEstablished(String),
    Hook(Objection),
}

/// A commit hook failed, changed the tree, or both.
pub(super) struct Objection {
    pub hook: &'static str,
    /// Completes "The hook …".
    pub failure: Option<String>,
    /// The tree that it made.
    pub rewritten: Option<String>,
}

impl Obstacle<'_> {
    /// Where the branch has not moved, only the user's uncommitted work sets it apart from the run's base.
    fn branch_has_moved(&self) -> bool {
        let run = &self.approved.view.run;
        let reviewed_on = run.candidate.as_ref().and_then(|candidate| candidate.head.as_ref());
        self.branch.commit.is_some() && self.branch.commit.as_ref() != reviewed_on.or(run.head.as_ref())
    }

    pub fn is_failed_check(&self) -> bool {
        matches!(self.cause, Cause::Checks(_))
    }

    fn is_repairable(&self) -> bool {
        let has_own_worktree = self.approved.repository.worktree_branch.is_some();
        let follows_checkout = !matches!(self.branch.standing, Standing::Aside(_));
        let can_hold_merge = has_own_worktree || (follows_checkout && self.approved.worked_in(&self.checkout.root));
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
            false if matches!(self.branch.standing, Standing::Aside(_)) => {
                format!("Land it on another --branch, or apply `{PROGRAM} diff {session}` by hand.")
            }
            false => format!(
                "Land it in {}, or apply `{PROGRAM} diff {session}` by hand.",
                self.approved.repository.origin.display()
            ),
        };
        let (code, message, hint) = match (&self.cause, self.branch_has_moved()) {
            (Cause::Hook(objection), _) => return self.explain_hook(objection),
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
            (Cause::Checks(said), false) if self.approved.repository.worktree_branch.is_some() => (
                "check_failed",
                format!("Nothing was changed: without what the set-up made in its worktree ({}), {said}", left_out()),
                "Make the set-up work in a fresh checkout too, or commit what it makes. Then land again.".into(),
            ),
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

    fn rewritten_paths(&self, objection: &Objection) -> Vec<PathBuf> {
        let changes = objection.rewritten.iter().flat_map(|made| self.checkout.changes(&self.merged.tree, made));
        changes.flatten().map(|change| change.path).collect()
    }

    /// Completes "The hook …".
    fn account(&self, objection: &Objection) -> String {
        let rewrote = format!("rewrote {}", some_of(self.rewritten_paths(objection)));
        match (&objection.failure, &objection.rewritten) {
            (Some(failure), None) => failure.clone(),
            (Some(failure), Some(_)) => format!("{rewrote}, and {failure}"),
            (None, _) => format!("{rewrote}, and nobody has reviewed that."),
        }
    }

    fn explain_hook(&self, objection: &Objection) -> Error {
        let repair = format!("`{PROGRAM} land {} --hooks --repair --yes`", self.approved.dir.session());
        let (code, hint) = match objection {
            Objection { rewritten: Some(_), .. } => (
                "hook_changed_tree",
                format!(
                    "{repair} puts its result in the run's files, and has that checked and reviewed. Then land again."
                ),
            ),
            Objection { failure: Some(said), .. } if said.contains("/dev/tty") => {
                let hint = "It asks at a terminal, and `land` gives it none. Land with --no-hooks, or commit by hand.";
                ("hook_failed", hint.into())
            }
            Objection { hook: "pre-commit", .. } => {
                ("hook_failed", format!("{repair} has the implementer mend it, in a reviewed round. Then land again."))
            }
            _ => (
                "hook_failed",
                format!("Land again with -m or --signoff, or let {repair} have the message rewritten and reviewed."),
            ),
        };
        let message = format!("Nothing was changed: the {} hook {}", objection.hook, self.account(objection));
        let error = Error::refused(code, message, hint).with("hook", objection.hook).with("repairable", true);
        error.with("paths", names(self.rewritten_paths(objection)))
    }

    /// What `--repair` does. Completes "This will …".
    pub fn remedy(&self) -> String {
        let session = self.approved.dir.session();
        match &self.cause {
            Cause::Hook(Objection { hook, .. }) => {
                format!("open a round of {session} on the result of the {hook} hook")
            }
            _ => format!(
                "merge {} in {} into the files of {session}, and open a round on that",
                self.branch.describe(),
                self.checkout.root.display()
            ),
        }
    }

    /// The run keeps its base: only the hook's own edits are carried into its files, if they fit there.
    fn round_on_hook(&self, objection: &Objection, workspace: &Checkout) -> Result<Repair> {
        let mut text =
            format!("Your change cannot be committed. The {} hook {}", objection.hook, self.account(objection));
        let mut tree = self.approved.tree.to_owned();
        let carried = objection.rewritten.as_ref().map(|made| merge::onto(workspace, &tree, &self.merged.tree, made));
        if let Some(carried) = carried.transpose()?.filter(Merged::is_clean) {
            tree = carried.tree;
            text += "\nIts edits are now in the files. Keep them.";
        }
        text += "\nMend whatever else it asks for, in the files or in commit_message, and leave the hook as it is.";
        Ok(Repair { steps: Step::between(workspace, self.approved.tree, &tree)?, tree, onto: None, text })
    }

    fn paths(&self) -> BTreeSet<&PathBuf> {
        self.merged.conflicts.iter().chain(&self.merged.dropped).collect()
    }

    /// Puts the merge, or the hook's edits, in the run's files. Gives the command that opens a round on them.
    pub fn prepare_repair(&self) -> Result<(Id, Command)> {
        let Approved { dir, view, repository, receipt, .. } = *self.approved;
        let workspace = custody::workspace(dir, repository)?;
        let repair = match (&self.cause, self.branch.commit.as_ref().filter(|_| self.is_repairable())) {
            (Cause::Hook(objection), _) => self.round_on_hook(objection, &workspace)?,
            (_, Some(head)) => self.round_on_merge(head, &workspace)?,
            (_, None) => return Err(self.explain()),
        };
        target::require_idle(&workspace)?;
        repair.begin(dir, view, receipt, &workspace)
    }

    fn round_on_merge(&self, head: &str, workspace: &Checkout) -> Result<Repair> {
        let Approved { view, repository, tree, base, .. } = *self.approved;
        let written = |steps: &[Step]| steps.iter().map(|step| step.path.clone()).collect::<BTreeSet<_>>();
        let (steps, base) = if repository.worktree_branch.is_some() {
            require_only_own_commits(self.checkout, view, repository, tree)?;
            // What the set-up command made is in no commit, and stays.
            let began_on = view.run.head.as_deref().unwrap_or(head);
            let moved = [Step::between(workspace, began_on, head)?, Step::between(workspace, base, tree)?];
            let staying = &written(&Step::between(workspace, began_on, base)?) - &written(&moved.concat());
            let mut steps = Step::between(workspace, tree, &self.merged.tree)?;
            let kept: Vec<_> =
                steps.extract_if(.., |step| staying.contains(&step.path)).map(|it| it.reversed()).collect();
            (steps, merge::with_steps(workspace, &self.branch.tree, &kept)?)
        } else {
            // The user's uncommitted work in other files goes into the base, as at the start.
            let steps = Step::between(workspace, &self.branch.tree, &self.merged.tree)?;
            let back: Vec<_> = steps.iter().map(Step::reversed).collect();
            let base = merge::with_steps(workspace, &workspace.snapshot()?, &back)?;
            (steps, base)
        };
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
        Ok(Repair { steps, tree: self.merged.tree.clone(), onto: Some((base, head.into())), text })
    }
}
