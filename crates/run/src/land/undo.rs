//! Takes a run's change back out of the user's checkout.

use super::change::Comparison;
use super::room;
use super::target::{self, Branch};
use super::turn::lock_runs;
use super::way_back::WayBack;
use crate::custody::lost::{self, Harm};
use crate::custody::record::{FileState, Record};
use crate::custody::rescue::{self, Rescued};
use crate::custody::{self, Witness};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::text::head;
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use agents_core::workflow::Stage;
use agents_git::disk::{Step, Version};
use agents_git::history::is_on_a_branch;
use agents_git::{git, guard, merge};
use agents_host::signals;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What `undo` would do. Nothing has been changed.
#[derive(Default)]
pub struct Undoing {
    pub root: PathBuf,
    /// The run's files as it left them, which `diff` goes on showing.
    pub tree: String,
    /// From the top of the checkout.
    pub steps: Vec<Step>,
    /// What changed under the run and stays: it may be the user's, or there is no copy to put back.
    pub left: Vec<PathBuf>,
    /// The commit that the user last had, if a command of the run's has moved their branch from there.
    pub moved_from: Option<String>,
    way: WayBack,
}

pub fn plan(dir: &RunDir, view: &RunView) -> Result<Undoing> {
    if !view.manifest.plan.writes() {
        let message = format!("{} only reviews, so it has changed no file.", dir.session());
        return Err(Error::refused("nothing_to_undo", message, format!("`{PROGRAM} clean` removes it.")));
    }
    let (Some(repository), Some(base)) = (&view.manifest.workspace.repository, &custody::own_base(dir, view)?) else {
        let message = "This run has no snapshot to go back to: it is outside git, or has not begun.";
        return Err(Error::refused(
            "no_snapshot",
            message,
            format!("`{PROGRAM} stop {} --yes` ends it.", dir.session()),
        ));
    };
    target::require_project(repository)?;
    let mut witness = Witness::open(dir, &view.manifest)?.looked()?;
    let (checkout, mut record) = (custody::checkout(dir, &repository.origin)?, witness.users());
    target::require_idle(&checkout)?;
    let branch = Branch::of(&checkout, base)?;
    require_unlanded(dir, view, repository, &branch, record.as_mut().and_then(|it| it.state.git.landed.as_ref()))?;
    let tree = view.run.undone.as_ref().or(view.run.tree()).unwrap_or(base).clone();
    let mut undoing = Undoing { root: checkout.root, tree, ..Undoing::default() };
    match record {
        Some(record) if repository.worktree_branch.is_none() => undoing.in_place(record, view, &branch, base)?,
        // Anybody may have changed the checkout of a run that works elsewhere, so only what is lost comes back.
        Some(record) => {
            let lost =
                lost::losses(record)?.into_iter().filter(|loss| loss.harm == Harm::Lost && !loss.version.is_past);
            let lost: BTreeSet<_> = lost.map(|loss| loss.path).collect();
            if !lost.is_empty() {
                undoing.way = WayBack::of(record, &record.checkout.snapshot()?, &|path| lost.contains(path))?;
                undoing.left = undoing.way.left.union(&undoing.way.edited).cloned().collect();
            }
        }
        None => {}
    }
    for (part, rewrite) in &undoing.way.parts {
        room::require_none_lost(&part.checkout, &guard::all_in_the_way(&part.checkout.root, &rewrite.files))?;
    }
    undoing.steps = undoing.way.steps();
    Ok(undoing)
}

/// `passed` is a landing that the record counts from, and that therefore stays.
fn require_unlanded(
    dir: &RunDir,
    view: &RunView,
    repository: &Repository,
    branch: &Branch,
    passed: Option<&String>,
) -> Result<()> {
    let (run, checkout) = (&view.run, custody::checkout(dir, &repository.origin)?.disposable()?);
    let is_passed = |commit: &&String| Some(*commit) == passed && repository.worktree_branch.is_none();
    let recorded = run.landing.as_ref().map(|landing| &landing.commit).filter(|commit| !is_passed(commit));
    let mut landed = recorded.filter(|commit| is_on_a_branch(&checkout, commit, repository.worktree_branch.as_deref()));
    // By hand, or rebased since. The implementer's own commits are no landing.
    if let (None, Some(base), Some(candidate)) = (landed, &custody::own_base(dir, view)?, &run.candidate)
        && let Some(tree) = candidate.tree.as_ref().filter(|tree| *tree != base)
        && run.landing.as_ref().is_none_or(|landing| !is_passed(&&landing.commit) || landing.tree != *tree)
        && branch.commit.as_ref() != candidate.head.as_ref().or(run.head.as_ref())
        && (Comparison { dir, view, checkout: &checkout, branch }).has_all(base, tree)?
    {
        landed = branch.commit.as_ref();
    }
    let Some(commit) = landed.map(|commit| head(commit, 12)) else { return Ok(()) };
    let message = format!("The change of {} has landed: {commit} has it. Nothing was changed.", dir.session());
    Err(Error::refused("already_landed", message, "Take it back with `git revert`."))
}

impl Undoing {
    /// An account of `steps` that were taken elsewhere.
    pub fn only(root: &Path, steps: Vec<Step>) -> Self {
        Self { root: root.into(), steps, ..Self::default() }
    }

    fn in_place(&mut self, record: &Record, view: &RunView, branch: &Branch, base: &str) -> Result<()> {
        let (checkout, git, now) = (&record.checkout, &record.state.git, record.checkout.snapshot()?);
        self.way = WayBack::of(record, &now, &|_| true)?;
        if !self.way.edited.is_empty() {
            let hint = "Move them elsewhere, then undo again: each comes back as it was before the run.";
            return Err(room::refusal("These files of the run's were edited since", &self.way.edited, hint));
        }
        let of_run = Version::of(checkout, base, &self.tree)?;
        let until = if view.running && view.status.state.is_moving() { i64::MAX } else { view.run.updated_at as i64 };
        let is_in_time =
            |path: &Path| FileState::at(&self.root, path).is_some_and(|it| it.changed / 1_000_000 <= until);
        self.left = self.way.left.iter().filter(|path| of_run.differs_at(path) || is_in_time(path)).cloned().collect();
        let undone: BTreeSet<_> = self.way.steps().into_iter().map(|step| step.path).collect();
        if view.run.undone.is_none() {
            let is_undone =
                |step: &Step| undone.range(step.path.clone()..).next().is_some_and(|it| it.starts_with(&step.path));
            let (taken, staying): (Vec<_>, Vec<_>) =
                Step::between(checkout, base, &now)?.into_iter().partition(is_undone);
            let back: Vec<_> =
                staying.iter().filter(|step| self.way.left.contains(&step.path)).map(Step::reversed).collect();
            self.tree = match view.run.stage {
                Stage::Implementing | Stage::Checking if git.landed.is_none() => {
                    merge::with_steps(checkout, base, &taken)?
                }
                Stage::Implementing | Stage::Checking => merge::with_steps(checkout, &self.tree, &taken)?,
                _ => merge::with_steps(checkout, &self.tree, &back)?,
            };
            checkout.keep(&self.tree, Some(base))?;
        }
        self.way.parts[0].1.index = index_steps(record, branch, [&self.tree, &now], &undone)?;
        self.moved_from = git.users_commit.clone().filter(|_| git.is_moved);
        Ok(())
    }

    /// Each file is at one end of its step at any moment, so an `undo` that was cut off can be given again. Gives what
    /// it has saved.
    pub fn carry_out(&self, dir: &RunDir) -> Result<Option<Rescued>> {
        let watch = signals::catch();
        let _no_run_starts = lock_runs(&watch)?;
        self.require_no_writer(dir)?;
        let mut witness = Witness::existing(dir, &dir.manifest()?)?.looked()?;
        let Some(record) = witness.users() else { return Ok(None) };
        self.way.unknown.iter().try_for_each(|path| rescue::copy(dir, &self.root.join(path), path, None))?;
        for (part, rewrite) in &self.way.parts {
            rewrite.carry_out(&part.checkout, dir, &part.tree, &watch)?;
        }
        record.count_from_here(&self.steps.iter().map(|step| step.path.clone()).collect())?;
        let losses = lost::losses(record)?;
        let handed_over = rescue::hand_over(dir, record, &losses)?;
        Ok(Rescued::of(dir, self.way.unknown.iter().cloned().chain(handed_over)))
    }

    pub fn require_no_writer(&self, dir: &RunDir) -> Result<()> {
        if self.steps.is_empty() { Ok(()) } else { catalog::require_no_writer(&self.root, Some(dir)) }
    }
}

/// Unstages what the implementer staged, and stages again what it unstaged. A path that was committed is left. `trees`
/// hold the run's versions.
fn index_steps(record: &Record, branch: &Branch, trees: [&str; 2], undone: &BTreeSet<PathBuf>) -> Result<Vec<Step>> {
    let (checkout, git) = (&record.checkout, &record.state.git);
    let Some((start, staged)) = checkout.start().and_then(|start| Some((start, start.staged.as_ref()?))) else {
        return Ok(Vec::new());
    };
    let Ok(now) = checkout.copy_of_index()?.write_tree() else { return Ok(Vec::new()) };
    let committed = Version::of(checkout, start.head.as_deref().unwrap_or(git::empty_tree(staged)), &branch.tree)?;
    let differing = |tree| Version::of(checkout, &now, tree);
    let (of_run, of_disk, of_branch) = (differing(trees[0])?, differing(trees[1])?, differing(&branch.tree)?);
    let (mut steps, staying): (Vec<_>, Vec<_>) =
        Step::between(checkout, &now, staged)?.into_iter().partition(|Step { path, .. }| {
            let is_unstaged = !of_branch.differs_at(path);
            let is_held_elsewhere = is_unstaged || !of_run.differs_at(path) || !of_disk.differs_at(path);
            let is_runs = undone.contains(path) || (git.staged_by_run && (is_unstaged || !git.staged_by_user));
            is_runs && is_held_elsewhere && !committed.differs_at(path)
        });
    // A file would push the user's entries for a folder of its name out of the index, and the other way round.
    let staying: Vec<_> =
        staying.iter().filter(|step| step.from.is_some() && step.to.is_none()).map(|it| &it.path).collect();
    steps.retain(|step| {
        step.from.is_some() || !staying.iter().any(|it| it.starts_with(&step.path) || step.path.starts_with(it))
    });
    // The index may come to name what only the run's store has.
    if steps.iter().any(|step| step.to.is_some()) {
        checkout.publish(&[staged], &[&branch.tree])?;
    }
    Ok(steps)
}
