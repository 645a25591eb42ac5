//! The approved change applied to the user's branch, as a tree. No file is touched.

use crate::host::snapshot::Checkout;
use crate::host::{git, process};
use agents_core::{Error, Result};
use std::path::Path;

pub struct Branch {
    /// Absent before the first commit.
    pub commit: Option<String>,
    pub tree: String,
}

pub struct Merged {
    /// With conflict markers in the files that conflict.
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Branch {
    /// `object` is any object of the repository, which tells its hash.
    pub fn of(origin: &Path, object: &str) -> Result<Self> {
        let commit = git::resolve(origin, "HEAD^{commit}")?;
        let tree = commit
            .as_ref()
            .map(|commit| git::line(origin, &["rev-parse", &format!("{commit}^{{tree}}")]))
            .transpose()?;
        Ok(Self { commit, tree: tree.unwrap_or_else(|| git::empty_tree(object).into()) })
    }
}

/// Only what differs between `base` and `tree` is carried over, so the user's earlier uncommitted work is not.
pub fn onto(origin: &Checkout, branch: &Branch, base: &str, tree: &str) -> Result<Merged> {
    if branch.tree == base {
        return Ok(Merged { tree: tree.into(), conflicts: Vec::new() });
    }
    let ancestor = origin.scratch_commit(base, &[], "Base")?;
    let ours = origin.scratch_commit(&branch.tree, &[&ancestor], "Your branch")?;
    let theirs = origin.scratch_commit(tree, &[&ancestor], "The approved change")?;
    let arguments = [
        "-c",
        "merge.directoryRenames=false",
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        "-z",
        &ours,
        &theirs,
    ];
    let output = process::output(&mut origin.git(&arguments), b"")?;
    let mut entries = git::entries(&output.stdout).map(|entry| String::from_utf8_lossy(entry).into_owned());
    match (output.status.code(), entries.next()) {
        (Some(0 | 1), Some(tree)) => Ok(Merged { tree, conflicts: entries.collect() }),
        _ => {
            let message = format!("git could not merge: {}", String::from_utf8_lossy(&output.stderr).trim());
            Err(Error::external("git_failed", message, "Merging needs git 2.38 or later."))
        }
    }
}
