//! Whether a checkout can take a change, and what must be written there for it to.

use super::approved::Approved;
use super::target::Branch;
use crate::store::database::Database;
use agents_base::paths::{names, some_of};
use agents_base::{Error, PROGRAM, Result};
use agents_core::workflow::Record;
use agents_git::disk::{Disk, Index, Step, Version};
use agents_git::rewrite::Rewrite;
use agents_git::snapshot::{Checkout, UNCOMMITTED_SUBJECT};
use agents_git::{git, guard};
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

/// `steps` lead from the branch's tree to the one that lands. `base` is what the change is measured from.
pub fn for_landing(
    approved: &Approved,
    checkout: &Checkout,
    branch: &Branch,
    base: &str,
    steps: &[Step],
) -> Result<Rewrite> {
    let in_place = approved.worked_in(&checkout.root);
    let (disk, index) = (Disk::at(checkout, steps)?, Index::at(checkout, steps)?);
    // Elsewhere than in the run's own folder, its trees say nothing of what the files hold.
    let version = |tree| Version::of(checkout, &branch.tree, if in_place { tree } else { &branch.tree });
    let (reviewed, at_start) = (version(approved.tree)?, version(base)?);
    let mut rewrite = Rewrite::default();
    let (mut edited, mut restaged) = (BTreeSet::new(), Vec::new());
    for step in steps {
        let (path, reviewed, at_start) = (&step.path, reviewed.at(step), at_start.at(step));
        let is_sparse = disk.is_absent(path) && index.get(path).is_some_and(|staged| staged.skip_worktree);
        let is_submodule = step.to.as_ref().is_some_and(|entry| entry.is_submodule());
        match () {
            () if is_sparse || (in_place && *reviewed != step.from && disk.holds(path, reviewed) && !is_submodule) => {}
            () if disk.holds(path, &step.from) => rewrite.files.push(step.clone()),
            () if disk.holds(path, &step.to) => {}
            // After `undo`, the file is again what the user had uncommitted.
            () if disk.holds(path, at_start) => rewrite.files.push(step.with(at_start, reviewed)),
            () => edited.extend([path.clone()]),
        }
        match index.entry(path) {
            staged if staged == step.to => {}
            staged if staged == step.from || staged == *reviewed => rewrite.index.push(step.with(&staged, &step.to)),
            // What the user had staged stays staged, with the change on top.
            staged if staged == *at_start => rewrite.index.push(step.with(&staged, reviewed)),
            staged => restaged.push(step.with(&staged, &step.to)),
        }
    }
    let known =
        if in_place && !restaged.is_empty() { versions_of_run(approved, checkout, base)? } else { HashSet::new() };
    let (ours, staged): (Vec<_>, Vec<_>) = restaged
        .into_iter()
        .partition(|step| step.from.as_ref().map_or(in_place, |entry| known.contains(&entry.object)));
    rewrite.index.extend(ours);
    let staged: BTreeSet<_> = staged.into_iter().map(|step| step.path).chain(index.displaced.iter().cloned()).collect();
    let ignored: BTreeSet<_> = edited.extract_if(.., |path| !in_place && index.get(path).is_none()).collect();
    if !edited.is_empty() {
        let is_masked =
            |path: &PathBuf| index.get(path).is_some_and(|staged| staged.skip_worktree || staged.assume_unchanged);
        let hint = if in_place {
            format!("Undo those edits, or have them reviewed: {PROGRAM} resume {} --yes", approved.dir.session())
        } else if edited.iter().any(is_masked) {
            "Git is told to overlook them (`git ls-files -v`). Copy them aside, restore the committed text, and land again.".into()
        } else {
            "Commit or stash those edits, then land again.".into()
        };
        return Err(refusal("You have edits of your own in files that the change touches", &edited, &hint));
    }
    require_no_loss(checkout, &rewrite.files, ignored)?;
    if !staged.is_empty() {
        let hint = "Commit them, or unstage them with `git restore --staged`, then land again.";
        return Err(refusal("Other versions are staged of files that the change touches", &staged, hint));
    }
    rewrite.marks = disk.marks;
    Ok(rewrite)
}

/// Each version of a changed file that the run's store holds. One that the implementer staged is no only copy.
fn versions_of_run(approved: &Approved, checkout: &Checkout, base: &str) -> Result<HashSet<String>> {
    // The entry of `git add --intent-to-add` names the empty file.
    let mut objects = HashSet::from([checkout.line(&["hash-object", "--no-filters", "/dev/null"])?]);
    let mut trees = BTreeSet::from([approved.tree.to_owned()]);
    for record in Database::read(&approved.dir.database(), Database::history)? {
        if let Record::Candidate { candidate, .. } = record {
            trees.extend(candidate.tree);
        }
    }
    for tree in &trees {
        for change in checkout.changes(base, tree)? {
            objects.extend([change.old_object, change.new_object]);
        }
    }
    Ok(objects)
}

pub fn refusal(what: &str, paths: &BTreeSet<PathBuf>, hint: &str) -> Error {
    let message = format!("{what}: {}. Nothing was changed.", some_of(paths));
    Error::refused("dirty_overlap", message, hint).with("paths", names(paths))
}

/// Refuses if `steps` would destroy an only copy. `known` are some that the caller has found.
pub fn require_no_loss(checkout: &Checkout, steps: &[Step], known: BTreeSet<PathBuf>) -> Result<()> {
    let mut lost = guard::only_copies(checkout, steps)?;
    lost.extend(known);
    require_none_lost(checkout, &lost)
}

pub fn require_none_lost(checkout: &Checkout, lost: &BTreeSet<PathBuf>) -> Result<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let what = format!("These would be lost from {}, and git has no copy of them", checkout.root.display());
    Err(refusal(&what, lost, "Move them elsewhere, then try again. `git restore` brings back one that is tracked."))
}

/// A tree holds only the id of a submodule's commit, so that commit must be to be had without the run.
pub fn require_reachable_submodules(approved: &Approved, checkout: &Checkout, steps: &[Step]) -> Result<()> {
    for step in steps {
        let Some(commit) = step.to.as_ref().filter(|entry| entry.is_submodule()).map(|entry| &entry.object) else {
            continue;
        };
        let (theirs, ours) = (checkout.root.join(&step.path), approved.repository.root.join(&step.path));
        let is_repository = |folder: &Path| folder.join(".git").exists();
        let subject = crate::custody::checkout(approved.dir, &ours)
            .and_then(|inner| inner.line(&["log", "-1", "--no-show-signature", "--format=%s", commit, "--"]));
        if subject.is_ok_and(|subject| subject == UNCOMMITTED_SUBJECT) {
            let message = format!("The change includes uncommitted work inside the submodule {}.", step.path.display());
            return Err(Error::refused("submodule_uncommitted", message, "Commit there, then commit here by hand."));
        }
        let is_here = is_repository(&theirs) && git::resolve(&theirs, &format!("{commit}^{{commit}}"))?.is_some();
        let is_pushed =
            || git::line(&ours, &["rev-list", "-1", commit, "--not", "--remotes"]).is_ok_and(|left| left.is_empty());
        if !is_here && is_repository(&ours) && !is_pushed() {
            let message =
                format!("The change names a commit that exists only in {}. Nothing was changed.", ours.display());
            let hint = format!("Push it from there, or fetch it into {}, then land again.", theirs.display());
            return Err(Error::refused("submodule_unpublished", message, hint).with("paths", names([&step.path])));
        }
    }
    Ok(())
}
