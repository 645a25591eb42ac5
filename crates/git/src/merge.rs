//! Three trees made one. No file is touched.

use super::disk::{Entry, Step, Version};
use crate::git;
use crate::snapshot::{ABSENT_MODE, Checkout};
use agents_base::{Error, Result};
use agents_host::process;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Merged {
    /// With conflict markers in the files that conflict.
    pub tree: String,
    pub conflicts: Vec<PathBuf>,
    /// Where one of the user's merge drivers would leave the change out. `tree` has git's own merge of those.
    pub dropped: Vec<PathBuf>,
}

impl Merged {
    pub fn clean(tree: impl Into<String>) -> Self {
        Self { tree: tree.into(), conflicts: Vec::new(), dropped: Vec::new() }
    }

    pub fn is_clean(&self) -> bool {
        self.conflicts.is_empty() && self.dropped.is_empty()
    }
}

/// Whether the commit `holder` has all that `tip` has changed since they parted: by a merge, a squash or a rebase.
pub fn holds(checkout: &Checkout, holder: &str, tip: &str) -> bool {
    let tree = |commit: &str| checkout.line(&["rev-parse", &format!("{commit}^{{tree}}")]);
    let is_so = |fork: String| {
        let ours = tree(holder)?;
        let adds_nothing = |merged: Merged| merged.is_clean() && merged.tree == ours;
        Ok(fork == tip || adds_nothing(onto(checkout, &ours, &tree(&fork)?, &tree(tip)?)?))
    };
    checkout.line(&["merge-base", holder, tip]).and_then(is_so).unwrap_or(false)
}

/// `tree`, with each step's path set to its `to`.
pub fn with_steps(checkout: &Checkout, tree: &str, steps: &[Step]) -> Result<String> {
    if steps.is_empty() {
        return Ok(tree.into());
    }
    let (index, zeros) = (checkout.empty_index()?, "0".repeat(tree.len()));
    index.run(&["read-tree", tree], b"")?;
    let removed =
        steps.iter().filter(|step| step.to.is_none()).map(|step| (ABSENT_MODE, zeros.as_str(), step.path.as_path()));
    let set = steps
        .iter()
        .filter_map(|step| step.to.as_ref().map(|to| (to.mode.as_str(), to.object.as_str(), step.path.as_path())));
    index.set(removed.chain(set))?;
    index.write_tree()
}

/// What differs between `base` and `theirs`, carried over to `ours`.
pub fn onto(checkout: &Checkout, ours: &str, base: &str, theirs: &str) -> Result<Merged> {
    if ours == base || ours == theirs {
        return Ok(Merged::clean(theirs));
    }
    let (change, moved) = (Step::between(checkout, base, theirs)?, Step::between(checkout, base, ours)?);
    if !overlap(&change, &moved) {
        return with_steps(checkout, ours, &change).map(Merged::clean);
    }
    let ancestor = checkout.scratch_commit(base, &[], "Base")?;
    let our_commit = checkout.scratch_commit(ours, &[&ancestor], "Your branch")?;
    let their_commit = checkout.scratch_commit(theirs, &[&ancestor], "The approved change")?;
    let merged = merge_tree(checkout, &[], &our_commit, &their_commit)?;
    let drivers =
        checkout.bytes(&["config", "-z", "--name-only", "--get-regexp", r"^merge\..*\.driver$"]).unwrap_or_default();
    if drivers.is_empty() {
        return Ok(merged);
    }
    let plain = merge_tree(checkout, &git::entries(&drivers).collect::<Vec<_>>(), &our_commit, &their_commit)?;
    let (in_base, in_ours) = (Version::of(checkout, &plain.tree, base)?, Version::of(checkout, &plain.tree, ours)?);
    let in_theirs = Version::of(checkout, &plain.tree, theirs)?;
    let mut dropped = Vec::new();
    for step in Step::between(checkout, &plain.tree, &merged.tree)? {
        let sides = [in_base.at(&step), in_theirs.at(&step), in_ours.at(&step), &step.to];
        if !merged.conflicts.contains(&step.path) && !keeps_change(checkout, sides)? {
            dropped.push(step.path);
        }
    }
    Ok(if dropped.is_empty() { merged } else { Merged { dropped, ..plain } })
}

/// Whether both sides changed one path differently, or one has a file where the other has a folder.
fn overlap(ones: &[Step], others: &[Step]) -> bool {
    let by_path: HashMap<_, _> = others.iter().map(|step| (step.path.as_path(), &step.to)).collect();
    let present = || others.iter().filter(|step| step.to.is_some());
    let folders: HashSet<_> = present().flat_map(|step| step.path.ancestors().skip(1)).collect();
    let is_file = |path: &Path| by_path.get(path).is_some_and(|entry| entry.is_some());
    ones.iter().any(|Step { path, to, .. }| {
        by_path.get(path.as_path()).is_some_and(|other| *other != to)
            || (to.is_some() && (folders.contains(path.as_path()) || path.ancestors().skip(1).any(is_file)))
    })
}

/// Each of the settings in `replaced` becomes git's own merge of text.
fn merge_tree(checkout: &Checkout, replaced: &[&[u8]], ours: &str, theirs: &str) -> Result<Merged> {
    let mut git = checkout.git(&["-c", "merge.directoryRenames=false"]);
    for setting in replaced {
        git.arg("-c").arg(format!("{}=git merge-file -q %A %O %B", String::from_utf8_lossy(setting)));
    }
    let output = process::output(
        git.args(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs]),
        b"",
    )?;
    let mut entries = git::entries(&output.stdout);
    match (output.status.code(), entries.next()) {
        (Some(status @ (0 | 1)), Some(tree)) => {
            let mut conflicts: Vec<_> = entries.map(|path| git::path(path).to_owned()).collect();
            // Git can report a conflict that is in no one file.
            conflicts.extend((status == 1 && conflicts.is_empty()).then(|| ".".into()));
            Ok(Merged { conflicts, ..Merged::clean(String::from_utf8_lossy(tree)) })
        }
        _ => {
            let message = format!("git could not merge: {}", String::from_utf8_lossy(&output.stderr).trim());
            Err(Error::external("git_failed", message, "Merging two edits of one file needs git 2.38 or later."))
        }
    }
}

/// Whether a driver's result has each line that the change added, and lacks each that it removed.
fn keeps_change(checkout: &Checkout, sides: [&Option<Entry>; 4]) -> Result<bool> {
    let [Some(base), Some(theirs), Some(ours), Some(merged)] = sides else { return Ok(sides[1] == sides[3]) };
    if merged == theirs || merged == ours {
        return Ok(merged == theirs);
    }
    let texts = [base, theirs, ours, merged].map(|entry| checkout.blob(&entry.object));
    let mut counts: HashMap<&[u8], [usize; 4]> = HashMap::new();
    for (side, text) in texts.iter().enumerate() {
        let lines = text.as_ref().map_err(Error::clone)?.split(|byte| *byte == b'\n');
        lines.for_each(|line| counts.entry(line.trim_ascii()).or_default()[side] += 1);
    }
    Ok(counts.into_values().all(|[base, theirs, ours, merged]| match theirs.cmp(&base) {
        std::cmp::Ordering::Greater => merged > ours || merged >= theirs,
        std::cmp::Ordering::Less => merged < ours || merged <= theirs,
        std::cmp::Ordering::Equal => true,
    }))
}
