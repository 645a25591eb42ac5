//! Takes a run's change back out of the user's checkout.

use super::change::{Comparison, is_on_a_branch};
use super::room;
use super::target::{self, Branch};
use super::turn::lock_runs;
use crate::custody::{self, ToolCall};
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::text::head;
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use agents_core::workflow::Stage;
use agents_git::disk::{self, Disk, Index, Step, Version};
use agents_git::rewrite::Rewrite;
use agents_git::snapshot::{Checkout, changed_at};
use agents_git::{git, merge};
use agents_host::signals;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What `undo` would do. Nothing has been changed.
pub struct Undoing {
    pub root: PathBuf,
    /// The run's files as it left them, which `diff` goes on showing.
    pub tree: String,
    /// From the top of the checkout.
    pub steps: Vec<Step>,
    /// What changed under the run and stays: nothing of the run's accounts for it, or there is no copy to put back.
    pub left: Vec<PathBuf>,
    /// The commit that the run began on, if its branch was moved under it.
    pub moved_from: Option<String>,
    /// For the checkout, and for each submodule that the run wrote in: the tree to go back to, and the way there.
    parts: Vec<(Checkout, String, Rewrite)>,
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
    let checkout = custody::origin(dir, repository)?;
    target::require_idle(&checkout)?;
    let branch = Branch::of(&checkout, base)?;
    require_unlanded(dir, view, repository, &branch)?;
    let tree = view.run.undone.as_ref().or(view.run.tree()).unwrap_or(base).clone();
    let mut undoing = Undoing {
        root: checkout.root.clone(),
        tree,
        steps: Vec::new(),
        left: Vec::new(),
        moved_from: None,
        parts: Vec::new(),
    };
    let mut edited = BTreeSet::new();
    if repository.worktree_branch.is_none() {
        undoing.tree = undoing.work_of_run(dir, view, &checkout, base, &mut edited)?;
        let steps = Step::between(&checkout, &undoing.tree, base)?;
        let index = index_steps(dir, &checkout, &branch, &undoing.tree, &steps)?;
        undoing.add(&checkout, base, steps, index, &mut edited)?;
        undoing.moved_from =
            view.run.head.clone().filter(|_| branch.commit != view.run.head && custody::moved_head(dir, &checkout));
    } else if let Some(start) = checkout.start() {
        let mut written = custody::written_outside(dir, &view.manifest)?;
        let now = if written.is_empty() { start.base.clone() } else { checkout.snapshot()? };
        let mut steps = Step::between(&checkout, &now, &start.base)?;
        steps.retain(|step| written.contains(&step.path));
        written.retain(|path| steps.iter().all(|step| step.path != *path));
        undoing.left = written;
        undoing.add(&checkout, &start.base, steps, Vec::new(), &mut edited)?;
    }
    if !edited.is_empty() {
        let hint = "Move them elsewhere, then undo again: each comes back as it was before the run.";
        return Err(room::refusal("These files of the run's were edited since", &edited, hint));
    }
    Ok(undoing)
}

fn require_unlanded(dir: &RunDir, view: &RunView, repository: &Repository, branch: &Branch) -> Result<()> {
    let (run, checkout) = (&view.run, custody::checkout(dir, &repository.origin)?.disposable()?);
    let recorded = run.landing.as_ref().map(|landing| &landing.commit);
    let mut landed = recorded.filter(|commit| is_on_a_branch(&checkout, commit, repository.worktree_branch.as_deref()));
    // By hand, or rebased since. The implementer's own commits are no landing.
    if let (None, Some(base), Some(candidate)) = (landed, &custody::own_base(dir, view)?, &run.candidate)
        && let Some(tree) = candidate.tree.as_ref().filter(|tree| *tree != base)
        && branch.commit.as_ref() != candidate.head.as_ref().or(run.head.as_ref())
        && (Comparison { dir, view, checkout: &checkout, branch }).has_all(base, tree)?
    {
        landed = branch.commit.as_ref();
    }
    let Some(commit) = landed.map(|commit| head(commit, 12)) else { return Ok(()) };
    let message = format!("The change of {} has landed: {commit} has it. Nothing was changed.", dir.session());
    Err(Error::refused("already_landed", message, "Take it back with `git revert`."))
}

/// When the run could have written a file: during a call of the implementer's, or during the checks.
struct Activity {
    calls: Vec<ToolCall>,
    checking: Vec<(u64, u64)>,
    /// When it last did anything, as far as is known.
    until: u64,
}

impl Activity {
    fn of(dir: &RunDir, view: &RunView) -> Result<Self> {
        let until = if view.running && view.status.state.is_moving() { u64::MAX } else { view.run.updated_at };
        let mut checking = Vec::new();
        for event in Database::read(&dir.database(), |database| database.events(None, 0, u32::MAX))? {
            match (event.event.as_str(), checking.last_mut()) {
                ("report_accepted", _) if event.status == "implementation" => checking.push((event.at, until)),
                ("verdict_void", _) => checking.push((event.at, until)),
                ("checks_finished", Some((_, end))) => *end = event.at,
                _ => {}
            }
        }
        checking.retain(|_| !view.run.checks(&view.manifest.plan).is_empty());
        Ok(Self { calls: custody::tool_calls(dir), checking, until })
    }

    fn names(&self, path: &Path) -> bool {
        self.calls.iter().any(|call| call.names(path))
    }

    fn covers(&self, path: &Path, at: u64) -> bool {
        // A call that a crash cut off has no end, and must not claim all that the user did afterwards.
        let during = |call: &ToolCall| call.was_running_at(at) && (at <= self.until || call.names(path));
        self.calls.iter().any(during) || self.checking.iter().any(|(from, to)| (from..=to).contains(&&at))
    }
}

impl Undoing {
    /// The base with what the run did to it: its latest snapshot, and what it has written since if it was cut short.
    fn work_of_run(
        &mut self,
        dir: &RunDir,
        view: &RunView,
        checkout: &Checkout,
        base: &str,
        edited: &mut BTreeSet<PathBuf>,
    ) -> Result<String> {
        if view.run.undone.is_some() {
            return Ok(self.tree.clone());
        }
        let activity = Activity::of(dir, view)?;
        let written_at = |path: &Path| {
            disk::metadata(&checkout.root, path)
                .filter(|found| !found.is_dir())
                .and(changed_at(&checkout.root.join(path)))
        };
        let mut corrections = Step::between(checkout, &self.tree, base)?;
        corrections.retain(|step| {
            let is_unexplained = |at| {
                custody::has_conversation(dir)
                    && at <= activity.until
                    && !activity.covers(&step.path, at)
                    && !activity.names(&step.path)
            };
            written_at(&step.path).is_some_and(is_unexplained)
        });
        let mut left: BTreeSet<_> = corrections.iter().map(|step| step.path.clone()).collect();
        if matches!(view.run.stage, Stage::Implementing | Stage::Checking) {
            let now = checkout.snapshot()?;
            let since_base = Version::of(checkout, base, &now)?;
            for step in Step::between(checkout, &self.tree, &now)? {
                match written_at(&step.path) {
                    _ if !since_base.differs_at(&step.path) => corrections.push(step),
                    Some(at) if !activity.covers(&step.path, at) && activity.names(&step.path) => {
                        edited.extend([step.path])
                    }
                    Some(at) if !activity.covers(&step.path, at) => left.extend([step.path]),
                    _ => corrections.push(step),
                }
            }
        }
        left.extend(checkout.start().map(|_| checkout.new_ignored()).transpose()?.into_iter().flatten());
        self.left = left.into_iter().collect();
        let tree = merge::with_steps(checkout, &self.tree, &corrections)?;
        checkout.keep(&tree, Some(base)).map(|_| tree)
    }

    fn add(
        &mut self,
        checkout: &Checkout,
        base: &str,
        steps: Vec<Step>,
        index: Vec<Step>,
        edited: &mut BTreeSet<PathBuf>,
    ) -> Result<()> {
        let within = checkout.root.strip_prefix(&self.root).unwrap_or("".as_ref()).to_owned();
        let (disk, staged, mut files) = (Disk::at(checkout, &steps)?, Index::at(checkout, &steps)?, Vec::new());
        for step in steps {
            let path = &step.path;
            match (&step.from, &step.to) {
                (Some(from), Some(to)) if from.is_submodule() && to.is_submodule() => {
                    let inner = checkout.inner(path)?;
                    match Step::between(&inner, &from.object, &to.object) {
                        Ok(steps) if inner.root.join(".git").exists() => {
                            self.add(&inner, &to.object, steps, Vec::new(), edited)?
                        }
                        _ => self.left.push(within.join(path)),
                    }
                }
                _ if disk.holds(path, &step.from) => files.push(step),
                _ if disk.holds(path, &step.to) => {}
                _ if disk.is_absent(path) && staged.get(path).is_some_and(|staged| staged.skip_worktree) => {}
                _ if disk.is_absent(path) => files.push(step.with(&None, &step.to)),
                _ => edited.extend([within.join(path)]),
            }
        }
        if edited.is_empty() {
            room::require_no_loss(checkout, &files, BTreeSet::new())?;
        }
        self.steps.extend(files.iter().map(|step| Step { path: within.join(&step.path), ..step.clone() }));
        self.parts.push((checkout.clone(), base.into(), Rewrite { files, index, marks: disk.marks }));
        Ok(())
    }

    /// Each file is at one end of its step at any moment, so an `undo` that was cut off can be given again.
    pub fn carry_out(&self, dir: &RunDir) -> Result<()> {
        let watch = signals::catch();
        let _no_run_starts = lock_runs(&watch)?;
        self.require_no_writer(dir)?;
        self.parts.iter().try_for_each(|(checkout, base, rewrite)| rewrite.carry_out(checkout, dir, base, &watch))
    }

    pub fn require_no_writer(&self, dir: &RunDir) -> Result<()> {
        if self.steps.is_empty() { Ok(()) } else { catalog::require_no_writer(&self.root, Some(dir)) }
    }
}

/// Unstages what the implementer staged, and stages again what it unstaged. A path that was committed is left.
fn index_steps(dir: &RunDir, checkout: &Checkout, branch: &Branch, tree: &str, files: &[Step]) -> Result<Vec<Step>> {
    let Some((start, staged)) = checkout.start().and_then(|start| Some((start, start.staged.as_ref()?))) else {
        return Ok(Vec::new());
    };
    let Ok(now) = checkout.copy_of_index()?.write_tree() else { return Ok(Vec::new()) };
    let committed = Version::of(checkout, start.head.as_deref().unwrap_or(git::empty_tree(tree)), &branch.tree)?;
    let (of_run, of_branch) = (Version::of(checkout, &now, tree)?, Version::of(checkout, &now, &branch.tree)?);
    let (undone, ran_git): (BTreeSet<_>, _) =
        (files.iter().map(|step| &step.path).collect(), custody::changed_index(dir, checkout));
    let mut steps = Step::between(checkout, &now, staged)?;
    steps.retain(|step| {
        let is_held_elsewhere = !of_run.differs_at(&step.path) || !of_branch.differs_at(&step.path);
        (ran_git || undone.contains(&step.path)) && is_held_elsewhere && !committed.differs_at(&step.path)
    });
    // The index may come to name what only the run's store has.
    if steps.iter().any(|step| step.to.is_some()) {
        checkout.publish(&[staged], &[&branch.tree])?;
    }
    Ok(steps)
}
