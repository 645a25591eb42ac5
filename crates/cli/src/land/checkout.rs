//! The last step of landing: the user's files, index and branch, changed only where the change is.

use super::merge::Branch;
use super::{Approved, some_of};
use crate::host::snapshot::Change;
use crate::host::{git, process};
use agents_core::{Error, PROGRAM, Result};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const OPERATIONS: &[&str] = &["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

pub struct Update<'a> {
    origin: &'a Path,
    branch: &'a Branch,
    tree: &'a str,
    /// For a run that worked in place: the files have the change already, and the index lacks these entries.
    unstaged: Option<Vec<Change>>,
}

impl<'a> Update<'a> {
    /// Refuses if going from the branch to `tree` would lose or misplace anything of the user's.
    pub fn plan(approved: &'a Approved, branch: &'a Branch, tree: &'a str) -> Result<Self> {
        let (origin, in_place) = (&approved.repository.origin, !approved.view.manifest.plan.worktree);
        let git_dir = PathBuf::from(git::line(origin, &["rev-parse", "--absolute-git-dir"])?);
        if OPERATIONS.iter().any(|marker| git_dir.join(marker).exists()) {
            return Err(Error::refused(
                "git_busy",
                "A merge, rebase or cherry-pick is under way.",
                "Finish or abort it, then land.",
            ));
        }
        let checkout = match in_place {
            true => crate::custody::workspace(approved.dir, approved.repository)?,
            false => crate::custody::checkout(approved.dir, origin)?,
        };
        let (files, index) = (checkout.snapshot()?, checkout.copy_of_index()?.write_tree()?);
        // The paths at which `actual` is none of the trees.
        let strays = |actual: &str, trees: &[&str]| -> Result<HashSet<PathBuf>> {
            let differing = trees
                .iter()
                .map(|tree| Ok(checkout.changes(tree, actual)?.into_iter().map(|change| change.path).collect()));
            Ok(differing
                .collect::<Result<Vec<HashSet<_>>>>()?
                .into_iter()
                .reduce(|all, one| &all & &one)
                .unwrap_or_default())
        };
        let before = branch.tree.as_str();
        let (edited, staged) = match in_place {
            true => (strays(&files, &[approved.tree, tree])?, strays(&index, &[before, tree, approved.tree])?),
            false => (strays(&files, &[before, tree])?, strays(&index, &[before, tree])?),
        };
        let mut changes = checkout.changes(before, tree)?;
        let unwritten = strays(&files, &[tree])?;
        // Git would overwrite an ignored file without a word.
        let in_the_way = |change: &Change| {
            let is_file = origin.join(&change.path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
            !in_place && change.old_mode == "000000" && unwritten.contains(&change.path) && is_file
        };
        let overlap = changes
            .iter()
            .filter(|change| edited.contains(&change.path) || staged.contains(&change.path) || in_the_way(change));
        let overlap: Vec<_> = overlap.map(|change| change.path.to_string_lossy()).collect();
        if !overlap.is_empty() {
            let hint = match in_place {
                true => format!(
                    "Undo or unstage those edits, or have them reviewed: {PROGRAM} send {} --message \"Check my edits\"",
                    approved.dir.session()
                ),
                false => "Commit or stash those edits, then land again.".into(),
            };
            let message = format!(
                "You have edits of your own in files that the change touches: {}. Nothing was changed.",
                some_of(&overlap)
            );
            return Err(Error::refused("dirty_overlap", message, hint).with("paths", overlap));
        }
        let not_in_index = strays(&index, &[before])?;
        changes.retain(|change| !not_in_index.contains(&change.path));
        Ok(Self { origin, branch, tree, unstaged: in_place.then_some(changes) })
    }

    /// The branch moves last, so after a crash in between, landing again finds the files ready and finishes.
    pub fn apply(self, commit: &str) -> Result<()> {
        if git::resolve(self.origin, "HEAD^{commit}")? != self.branch.commit {
            return Err(Error::refused(
                "branch_moved",
                "Your branch moved during the landing. Nothing was changed.",
                "Land again.",
            ));
        }
        let refresh = || process::output(&mut git::command(self.origin, &["update-index", "-q", "--refresh"]), b"");
        match &self.unstaged {
            Some(changes) => {
                let entry = |change: &Change| {
                    [
                        format!("{} {}\t", change.new_mode, change.new_object).as_bytes(),
                        change.path.as_os_str().as_encoded_bytes(),
                        b"\0",
                    ]
                    .concat()
                };
                process::stdout(
                    &mut git::command(self.origin, &["update-index", "-z", "--index-info"]),
                    &changes.iter().flat_map(entry).collect::<Vec<_>>(),
                )?;
                refresh()?;
            }
            None => {
                refresh()?;
                git::line(
                    self.origin,
                    &["read-tree", "-m", "-u", "--no-recurse-submodules", &self.branch.tree, self.tree],
                )?;
            }
        }
        let expected = self.branch.commit.as_deref().unwrap_or_default();
        git::line(self.origin, &["update-ref", "-m", &format!("{PROGRAM}: land"), "HEAD", commit, expected]).map(drop)
    }
}
