//! A run's own git worktree and branch, and its refs.

use super::{git, process};
use agents_core::Result;
use agents_core::error::IoContext;
use agents_core::manifest::Repository;
use std::path::Path;

/// The prefix of the refs that keep a run's snapshots.
pub fn refs(session: &str, run_id: &str) -> String {
    format!("refs/{}/{session}/{run_id}", agents_core::PROGRAM)
}

pub fn remove(origin: &Path, path: &Path) -> Result<()> {
    // Git has nothing to remove if the worktree was never made, or if its repository is gone.
    let _ = process::line(git::command(origin, &["worktree", "remove", "--force", "--force"]).arg(path));
    if path.exists() { std::fs::remove_dir_all(path).at("remove", path) } else { Ok(()) }
}

/// Removes all that a run added to a repository: its worktree, its branch and its refs.
pub fn remove_traces(repository: &Repository, refs: &str) -> Result<()> {
    let origin = &repository.origin;
    if repository.worktree_branch.is_some() {
        remove(origin, &repository.root)?;
    }
    if !origin.join(".git").exists() {
        return Ok(());
    }
    if let Some(branch) = &repository.worktree_branch {
        // Git refuses if the user has checked the branch out somewhere, and then it is theirs.
        let _ = git::line(origin, &["branch", "--delete", "--force", "--", branch]);
    }
    let deletions = git::bytes(origin, &["for-each-ref", "--format=delete %(refname)", &format!("{refs}/")])?;
    process::stdout(&mut git::command(origin, &["update-ref", "--stdin"]), &deletions).map(drop)
}
