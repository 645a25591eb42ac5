//! Which part of a run's tree a branch still lacks. The run's own note of a landing is only where to look first.

use super::target::{Branch, tree_of};
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::observation::ConcernCode;
use agents_core::view::RunView;
use agents_core::workflow::{Landing, Record};
use agents_git::disk::{Step, Version};
use agents_git::git;
use agents_git::history::{is_ancestor, is_on_a_branch};
use agents_git::merge::{self, Merged};
use agents_git::snapshot::Checkout;

/// A run's change, held against one branch.
pub struct Comparison<'a> {
    pub dir: &'a RunDir,
    pub view: &'a RunView,
    pub checkout: &'a Checkout,
    pub branch: &'a Branch,
}

impl Comparison<'_> {
    /// The run's latest landing, if the branch has that commit and has not reverted it.
    pub fn landing(&self) -> Result<Option<&Landing>> {
        let (Some(landing), Some(head)) = (&self.view.run.landing, &self.branch.commit) else { return Ok(None) };
        if !is_ancestor(self.checkout, &landing.commit, head) {
            return Ok(None);
        }
        // A commit that we only found the change in, such as one of the user's own, may hold other things too.
        let Some(result) = landing.result.as_ref().filter(|_| landing.commit != *head) else {
            return Ok(Some(landing));
        };
        let parent = self.checkout.resolve(&format!("{}^^{{tree}}", landing.commit))?;
        let parent = parent.as_deref().unwrap_or(git::empty_tree(head));
        let now = Version::of(self.checkout, parent, &self.branch.tree)?;
        let is_reverted = Step::between(self.checkout, parent, result)?.iter().all(|step| *now.at(step) == step.from);
        Ok((!is_reverted).then_some(landing))
    }

    /// The tree from which the part of `tree` that is not landed is measured. `start` is the run's base.
    pub fn base(&self, start: &str, tree: &str) -> Result<String> {
        if let Some(landing) = self.landing()? {
            let base = self.after_commits(&landing.tree, Some(&landing.commit))?;
            return if self.branch.is_checked_out() { Ok(base) } else { self.after_commits_elsewhere(base) };
        }
        for earlier in self.earlier_approvals(start, tree)? {
            if self.has(start, &earlier)? {
                return Ok(earlier);
            }
        }
        // Where the change builds on what the set-up made, as on a lock file, the file lands as it was approved.
        let made = self.made_by_set_up(start)?;
        let changed = (!made.is_empty()).then(|| Version::of(self.checkout, start, tree)).transpose()?;
        let back: Vec<_> = made.into_iter().filter(|step| changed.iter().any(|it| it.differs_at(&step.path))).collect();
        self.after_commits(&merge::with_steps(self.checkout, start, &back)?, self.view.run.head.as_ref())
    }

    /// The steps that would take it back. A worktree's base differs from its commit by nothing else.
    pub fn made_by_set_up(&self, start: &str) -> Result<Vec<Step>> {
        let head = self.view.run.head.as_ref().filter(|_| self.view.manifest.plan.options.worktree);
        head.map_or(Ok(Vec::new()), |head| Step::between(self.checkout, start, head))
    }

    pub fn merge(&self, base: &str, tree: &str) -> Result<Merged> {
        merge::onto(self.checkout, &self.branch.tree, base, tree)
    }

    fn has(&self, base: &str, tree: &str) -> Result<bool> {
        self.merge(base, tree).map(|merged| merged.is_clean() && merged.tree == self.branch.tree)
    }

    /// Whether nothing of `tree` is left to land.
    pub fn has_all(&self, start: &str, tree: &str) -> Result<bool> {
        Ok(self.landing()?.is_some_and(|landing| landing.tree == tree) || self.has(&self.base(start, tree)?, tree)?)
    }

    /// Newest first. The user may have landed one, and then rebased it.
    fn earlier_approvals(&self, start: &str, tree: &str) -> Result<Vec<String>> {
        let (mut on_this_base, mut trees) = (false, Vec::new());
        for record in Database::read(&self.dir.database(), Database::history)? {
            match record {
                Record::Candidate { base, .. } => on_this_base = base.as_deref() == Some(start),
                Record::Approval(approval) if on_this_base => trees.extend(approval.tree),
                _ => {}
            }
        }
        Ok(trees.into_iter().rev().filter(|earlier| earlier != tree && earlier != start).collect())
    }

    /// What the user has committed on their own branch is in the run's files, but does not belong on a side branch.
    fn after_commits_elsewhere(&self, base: String) -> Result<String> {
        let (checkout, run) = (self.checkout, &self.view.run);
        let may_be_runs = run.concerns.iter().any(|concern| concern.code == ConcernCode::HistoryChanged);
        let reviewed_on = run.candidate.as_ref().and_then(|candidate| candidate.head.as_ref());
        let (Some(head), Some(tip), false) = (reviewed_on, &self.branch.commit, may_be_runs) else { return Ok(base) };
        let Ok(shared) = checkout.line(&["merge-base", head, tip]) else { return Ok(base) };
        let merged = merge::onto(checkout, &base, &tree_of(checkout, &shared)?, &tree_of(checkout, head)?)?;
        Ok(if merged.is_clean() { merged.tree } else { base })
    }

    /// Commits that were made under the run, and that the branch has, are not the branch's own news: the reviewed
    /// files came after them. So they go into the base, and what the run later took back is taken back on the branch.
    fn after_commits(&self, base: &str, since: Option<&String>) -> Result<String> {
        let checkout = self.checkout;
        let reviewed_on = self.view.run.candidate.as_ref().and_then(|candidate| candidate.head.as_ref());
        let shared = (reviewed_on.filter(|head| Some(*head) != since).zip(self.branch.commit.as_ref()))
            .and_then(|(reviewed_on, head)| checkout.line(&["merge-base", reviewed_on, head]).ok())
            .filter(|shared| since.is_none_or(|since| since != shared && is_ancestor(checkout, since, shared)));
        let Some(shared) = shared else { return Ok(base.into()) };
        let before = since.map_or_else(|| Ok(git::empty_tree(base).into()), |since| tree_of(checkout, since))?;
        let committed = tree_of(checkout, &shared)?;
        // What the user had uncommitted goes on top again, unless those commits have overtaken it.
        let merged = merge::onto(checkout, &committed, &before, base)?;
        let mut overtaken = Step::between(checkout, &merged.tree, &committed)?;
        overtaken.retain(|step| merged.conflicts.contains(&step.path));
        merge::with_steps(checkout, &merged.tree, &overtaken)
    }
}

/// Drops the view's note of a landing that the user has since taken off every branch.
pub fn forget_lost_landing(dir: &RunDir, view: &mut RunView) {
    let (Some(landing), Some(repository), Some(start)) =
        (&view.run.landing, &view.manifest.workspace.repository, &view.run.base)
    else {
        return;
    };
    let is_lost = || -> Result<bool> {
        let checkout = crate::custody::checkout(dir, &repository.origin)?.disposable()?;
        if is_on_a_branch(&checkout, &landing.commit, repository.worktree_branch.as_deref()) {
            return Ok(false);
        }
        let branch = Branch::of(&checkout, start)?;
        Ok(!Comparison { dir, view, checkout: &checkout, branch: &branch }.has_all(start, &landing.tree)?)
    };
    if is_lost().unwrap_or(false) {
        view.run.landing = None;
    }
}
