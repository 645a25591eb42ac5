//! Puts a run's files on a newer commit: for a follow-up, and for a repair.

use super::change::Comparison;
use super::target::{Branch, SideBranch, tree_of};
use super::{removal, room, side_branch};
use crate::custody::{self, Witness, lost, staged};
use crate::store::run_dir::RunDir;
use crate::store::{batch, catalog};
use agents_base::paths::{names, some_of};
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use agents_core::workflow::Rebase;
use agents_git::disk::{Disk, Index, Step};
use agents_git::history::is_ancestor;
use agents_git::rewrite::Rewrite;
use agents_git::snapshot::Checkout;
use agents_git::{git, merge};
use agents_host::signals;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Records a new start: where the run's side branch has got to, or else at the user's `HEAD`. Gives nothing if that
/// lacks the landed change, which then goes on.
pub fn start_follow_up(dir: &RunDir, repository: &Repository) -> Result<Option<Rebase>> {
    let view = catalog::stored_view(dir)?;
    let (Some(start), Some(landed)) = (&view.run.base, view.run.tree()) else { return Ok(None) };
    custody::take_git_back(repository)?;
    let mut witness = Witness::open(dir, &view.manifest)?.looked()?;
    witness.users().map(|record| staged::keep(dir, record)).transpose()?;
    let past = witness.users().map(|record| lost::losses(record)).transpose()?.unwrap_or_default();
    let past: Vec<_> = past.iter().map(|loss| (loss.path.as_path(), loss.index)).collect();
    let checkout = custody::checkout(dir, &repository.origin)?;
    let mut branch = Branch::of(&checkout, landed)?;
    let has_all = |branch: &Branch| Comparison { dir, view: &view, checkout: &checkout, branch }.has_all(start, landed);
    let mut is_there = has_all(&branch)?;
    // A batch's task that changed nothing has made no commit there.
    let of_batch =
        || batch::of(&view.manifest.plan)?.1.target?.branch.map(|name| SideBranch { name, ..SideBranch::default() });
    if let Some((side, landing)) = side_branch::latest(dir)?.or_else(of_batch).zip(view.run.landing.as_ref())
        && let Some(newest) = side.newest(&checkout)?
        && branch.commit.as_ref().is_some_and(|head| !is_ancestor(&checkout, &newest, head))
        && let aside = Branch::at(&checkout, &newest)?
        // The branch may have been rebased, squashed or edited since.
        && (side.pushed.as_ref() == Some(&landing.commit) || has_all(&aside)?)
    {
        if repository.worktree_branch.is_none() {
            let workspace = custody::workspace(dir, repository)?;
            let brought = bring_into_checkout(dir, &workspace, &landing.commit, &newest, &side.name)?;
            // A branch has those, so they are no work of the user's that could be lost.
            witness.users().map(|record| record.count_from_here(&brought)).transpose()?;
        }
        if newest != landing.commit || landing.result.is_none() {
            side_branch::update(dir, &side.name, |side| side.continued_in = Some(view.run.round))?;
            (is_there, branch) = (true, if repository.worktree_branch.is_some() { aside } else { branch });
        }
    }
    let (Some(head), true) = (branch.commit.clone(), is_there) else {
        if let (Some(record), Some(landing)) = (witness.users(), &view.run.landing) {
            let files = record.checkout.snapshot()?;
            record.checkout.keep(&files, record.checkout.start().map(|start| start.base.as_str()))?;
            record.begin_again(&files, &past, Some(&landing.commit))?;
        }
        return Ok(None);
    };
    let mut base = None;
    if repository.worktree_branch.is_some() {
        require_only_own_commits(&checkout, &view, repository, landed)?;
        let workspace = custody::workspace(dir, repository)?;
        // What the set-up command made is in no commit, and stays.
        let began_on = view.run.head.as_deref().unwrap_or(git::empty_tree(landed));
        let moved = [workspace.changes(began_on, &head)?, workspace.changes(start, landed)?].concat();
        let moved: BTreeSet<_> = moved.into_iter().map(|change| change.path).collect();
        let mut steps = Step::between(&workspace, landed, &branch.tree)?;
        steps.retain(|step| moved.contains(&step.path));
        let tree = merge::with_steps(&workspace, landed, &steps)?;
        bring_files(dir, &workspace, &steps)?.carry_out(&workspace, dir, &tree, &signals::catch())?;
        git::line(&workspace.root, &["reset", "--quiet", "--mixed", &head])?;
        workspace.keep(&tree, Some(&head))?;
        witness.of(&view.manifest).map(|record| record.count_from_here(&moved)).transpose()?;
        // An edit by hand in the worktree is part of the new change.
        base = Some(tree);
    }
    let files = custody::record_start(dir, &view.manifest, repository)?;
    if let Some(record) = Witness::existing(dir, &view.manifest)?.looked()?.users() {
        let files = record.checkout.start().map_or(files.clone(), |start| start.base.clone());
        record.begin_again(&files, &past, None)?;
    }
    Ok(Some(Rebase { base: base.unwrap_or(files), head }))
}

/// Makes the user's files hold all that `newest` has. They may hold `landed`, or none of it after an `undo`.
/// Gives the paths that it wrote.
fn bring_into_checkout(
    dir: &RunDir,
    workspace: &Checkout,
    landed: &str,
    newest: &str,
    branch: &str,
) -> Result<BTreeSet<PathBuf>> {
    let (files, wanted) = (workspace.snapshot()?, tree_of(workspace, newest)?);
    let since = |commit: &str| merge::onto(workspace, &files, &tree_of(workspace, commit)?, &wanted);
    let merged = match since(&workspace.line(&["merge-base", "HEAD", newest])?)? {
        merged if merged.is_clean() => merged,
        _ => since(landed)?,
    };
    if !merged.is_clean() {
        let paths = some_of(merged.conflicts.iter().chain(&merged.dropped));
        let message = format!("Your files conflict with what has become of {branch}, in {paths}. Nothing was changed.");
        let hint = format!("Put your own edits there aside, then `{PROGRAM} resume {} --yes`.", dir.session());
        return Err(Error::refused("merge_conflict", message, hint));
    }
    let steps = Step::between(workspace, &files, &merged.tree)?;
    bring_files(dir, workspace, &steps)?.carry_out(workspace, dir, &merged.tree, &signals::catch())?;
    Ok(steps.into_iter().map(|step| step.path).collect())
}

/// Each file must be at one end of its step, so that a repair that was cut off can be given again.
pub fn bring_files(dir: &RunDir, workspace: &Checkout, steps: &[Step]) -> Result<Rewrite> {
    let (disk, index) = (Disk::at(workspace, steps)?, Index::at(workspace, steps)?);
    let is_sparse =
        |step: &Step| disk.is_absent(&step.path) && index.get(&step.path).is_some_and(|staged| staged.skip_worktree);
    let unwritten = steps.iter().filter(|step| !disk.holds(&step.path, &step.to) && !is_sparse(step)).cloned();
    let (files, edited): (Vec<_>, Vec<_>) = unwritten.partition(|step| disk.holds(&step.path, &step.from));
    if !edited.is_empty() {
        let paths = names(edited.iter().map(|step| &step.path));
        let place = workspace.root.display();
        let message =
            format!("Your branch would overwrite what {place} holds in {}. Nothing was changed.", some_of(&paths));
        let hint = format!(
            "Undo those edits, keeping a copy, and try again. `{PROGRAM} diff {}` shows the approved change.",
            dir.session()
        );
        return Err(Error::refused("changed_since_approval", message, hint).with("paths", paths));
    }
    room::require_no_loss(workspace, &files, BTreeSet::new())?;
    Ok(Rewrite { files, marks: disk.marks, ..Rewrite::default() })
}

/// The worktree's branch is about to be reset.
pub(super) fn require_only_own_commits(
    checkout: &Checkout,
    view: &RunView,
    repository: &Repository,
    tree: &str,
) -> Result<()> {
    let commits = removal::unreached_commits(checkout, view, repository, tree)?;
    let Some(newest) = commits.first() else { return Ok(()) };
    let message =
        format!("{} has commits that no other branch reaches. Nothing was changed.", repository.root.display());
    Err(Error::refused(
        "changed_since_approval",
        message,
        format!("Keep them with `git branch NAME {newest}`, then try again."),
    ))
}
