//! A landing in three steps: work out the tree, check it if no check has seen it, and commit it.

use super::approved::Approved;
use super::change::Comparison;
use super::hooks::Hooks;
use super::message::{self, Wording};
use super::obstacle::{Cause, Obstacle};
use super::target::{self, Branch};
use super::turn::lock_runs;
use super::{intent, recheck, room, side_branch};
use crate::person::Person;
use crate::store::catalog;
use agents_base::{Error, PROGRAM, Result};
use agents_core::workflow::Landing;
use agents_git::disk::Step;
use agents_git::git;
use agents_git::rewrite::Rewrite;
use agents_git::snapshot::Checkout;
use agents_host::signals::{self, Watch};
use agents_host::{process, sweep};
use std::os::unix::process::CommandExt;

pub enum Attempt<'a> {
    Ready(Box<Proposal<'a>>),
    AlreadyThere(Landing),
    Blocked(Box<Obstacle<'a>>),
}

/// What would land, and where. Nothing has been changed.
pub struct Proposal<'a> {
    approved: &'a Approved<'a>,
    pub checkout: &'a Checkout,
    pub branch: &'a Branch,
    /// The tree of the commit.
    pub tree: String,
    /// From the branch to that tree.
    pub steps: Vec<Step>,
    base: String,
    rewrite: Rewrite,
}

pub fn propose<'a>(approved: &'a Approved<'a>, checkout: &'a Checkout, branch: &'a Branch) -> Result<Attempt<'a>> {
    propose_since(approved.base, approved, checkout, branch)
}

fn propose_since<'a>(
    start: &str,
    approved: &'a Approved<'a>,
    checkout: &'a Checkout,
    branch: &'a Branch,
) -> Result<Attempt<'a>> {
    let Approved { dir, view, tree, .. } = *approved;
    if branch.is_checked_out() {
        target::require_idle(checkout)?;
    }
    let comparison = Comparison { dir, view, checkout, branch };
    if let Some(landing) = comparison.landing()?.filter(|landing| landing.tree == tree) {
        return Ok(Attempt::AlreadyThere(landing.clone()));
    }
    let base = comparison.base(start, tree)?;
    let merged = comparison.merge(&base, tree)?;
    if !merged.is_clean() {
        return Ok(Attempt::Blocked(Box::new(Obstacle {
            approved,
            checkout,
            branch,
            base,
            merged,
            cause: Cause::Merge,
        })));
    }
    let steps = Step::between(checkout, &branch.tree, &merged.tree)?;
    match &branch.commit {
        _ if !steps.is_empty() => {}
        Some(commit) if tree != approved.base => {
            return Ok(Attempt::AlreadyThere(Landing { commit: commit.clone(), tree: tree.into(), result: None }));
        }
        _ => {
            return Err(Error::refused(
                "nothing_to_land",
                "The approved run changed no file.",
                format!("`{PROGRAM} report` says why."),
            ));
        }
    }
    room::require_reachable_submodules(approved, checkout, &steps)?;
    let mut rewrite = Rewrite::default();
    if branch.is_checked_out() {
        rewrite = room::for_landing(approved, checkout, branch, &base, &steps)?;
        catalog::require_no_writer(&checkout.root, Some(dir))?;
    }
    Ok(Attempt::Ready(Box::new(Proposal { approved, checkout, branch, tree: merged.tree, steps, base, rewrite })))
}

impl<'a> Proposal<'a> {
    pub fn needs_check(&self) -> bool {
        let view = self.approved.view;
        self.tree != self.approved.tree && !view.run.checks(&view.manifest.plan).is_empty()
    }

    /// The same, with the set-up's rewrites of tracked files, which the checks passed with. `None` if it has them.
    pub fn with_set_up(&self) -> Result<Option<Box<Self>>> {
        let Self { approved, checkout, branch, .. } = *self;
        let comparison = Comparison { dir: approved.dir, view: approved.view, checkout, branch };
        let mut rewritten = comparison.made_by_set_up(approved.base)?;
        rewritten.retain(|step| step.to.is_some());
        let start = agents_git::merge::with_steps(checkout, approved.base, &rewritten)?;
        Ok(match propose_since(&start, approved, checkout, branch)? {
            Attempt::Ready(whole) if whole.tree != self.tree => Some(whole),
            _ => None,
        })
    }

    pub fn message(&self, wording: Wording) -> Result<String> {
        let Self { approved, checkout, branch, .. } = *self;
        let comparison = Comparison { dir: approved.dir, view: approved.view, checkout, branch };
        let landed = comparison.landing()?.map_or(&self.base, |landing| &landing.tree);
        message::compose(approved, &checkout.root, landed, wording)
    }

    /// Runs the checks on the very tree that would land, unless that is the approved one, and then `hooks`. Gives
    /// the message as they left it.
    pub fn check(
        &self,
        message: String,
        hooks: Option<&Hooks>,
        person: &dyn Person,
    ) -> Result<std::result::Result<String, Obstacle<'a>>> {
        let Self { approved, checkout, branch, .. } = *self;
        let mut failure = None;
        if self.needs_check() {
            person.note("The commit will not be exactly the approved tree, so the checks run on it first.");
            failure = recheck::failure(approved, checkout, branch, &self.tree, person)?;
        }
        let outcome = match (failure, hooks.filter(|hooks| hooks.any_before_commit())) {
            (Some(cause), _) => Err(cause),
            (None, Some(hooks)) => hooks.before_commit(approved, checkout, branch, &self.tree, &message, person)?,
            (None, None) => Ok(message),
        };
        let merged = agents_git::merge::Merged::clean(&self.tree);
        Ok(outcome.map_err(|cause| Obstacle { approved, checkout, branch, base: self.base.clone(), merged, cause }))
    }

    /// The caller records the landing in the run, and then closes the intent.
    pub fn land(&self, message: &str) -> Result<Landing> {
        let Self { approved, checkout, branch, .. } = *self;
        let dir = approved.dir;
        checkout.publish(&[&self.tree], &[&branch.tree])?;
        let commit = message::commit(&checkout.root, &self.tree, branch.commit.as_deref(), message)?;
        let landing = Landing { commit, tree: approved.tree.into(), result: Some(self.tree.clone()) };
        let watch = signals::catch();
        intent::write(dir, checkout, branch, &landing, &Rewrite::default())?;
        let Err(error) = self.move_branch(&landing, &watch) else { return Ok(landing) };
        match intent::recover(dir, approved.repository) {
            Ok(Some(landing)) => Ok(landing),
            Ok(None) => Err(error),
            Err(_) => Err(Error {
                hint: format!("{} The files are half landed: `land` again finishes.", error.hint),
                ..error
            }),
        }
    }

    /// The branch moves last, so that until then there is only something to take back.
    fn move_branch(&self, landing: &Landing, watch: &Watch) -> Result<()> {
        let Self { approved, checkout, branch, .. } = *self;
        if !branch.is_checked_out() {
            self.require_same_approval()?;
            return side_branch::advance(approved.dir, checkout, branch, &landing.commit);
        }
        let prepared = self.rewrite.prepare(checkout, approved.dir, &self.tree, watch)?;
        let _no_run_starts = lock_runs(watch)?;
        catalog::require_no_writer(&checkout.root, Some(approved.dir))?;
        self.require_same_approval()?;
        let index_lock = prepared.lock()?;
        target::require_no_operation(checkout)?;
        if checkout.position()? != (branch.commit.clone(), branch.name.clone()) {
            return Err(Error::refused(
                "branch_moved",
                "Your branch moved during the landing. Nothing was changed.",
                "Land again.",
            ));
        }
        intent::write(approved.dir, checkout, branch, landing, &self.rewrite)?;
        prepared.apply(&index_lock)?;
        let (reason, expected) = (format!("{PROGRAM}: land"), branch.commit.as_deref().unwrap_or_default());
        let mut update =
            git::command(&checkout.root, &["update-ref", "-m", &reason, "HEAD", &landing.commit, expected]);
        process::line(sweep::mark(&mut update, &approved.dir.path, agents_git::rewrite::PART).process_group(0))
            .map(drop)
    }

    fn require_same_approval(&self) -> Result<()> {
        let Approved { dir, view, .. } = *self.approved;
        if catalog::stored_view(dir)?.run.approval == view.run.approval {
            return Ok(());
        }
        let hint = format!("`{PROGRAM} wait {}`, then land again.", dir.session());
        Err(Error::refused("not_approved", "The run went on during the landing. Nothing was changed.", hint))
    }
}
