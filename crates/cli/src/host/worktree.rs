//! A run's own git worktree and branch, and its refs.

use super::{git, process};
use agents_core::Result;
use agents_core::error::IoContext;
use agents_core::manifest::Repository;
use std::path::Path;

const INCLUDE_FILE: &str = ".worktreeinclude";

/// The prefix of the refs that keep a run's snapshots.
pub fn refs(session: &str, run_id: &str) -> String {
    format!("refs/{}/{session}/{run_id}", agents_core::PROGRAM)
}

/// Checks out `commit` at `path`, on a new branch or detached, and copies what `.worktreeinclude` lists.
pub fn add(origin: &Path, path: &Path, commit: &str, branch: Option<&str>) -> Result<()> {
    let placement = branch.map_or(vec!["--detach"], |branch| vec!["--no-track", "-b", branch]);
    process::line(git::command(origin, &["worktree", "add", "--quiet"]).args(placement).arg(path).arg(commit))?;
    copy_included(origin, path)
}

/// The file holds gitignore patterns. It picks among untracked files, since the tracked ones are there already.
fn copy_included(origin: &Path, worktree: &Path) -> Result<()> {
    if !origin.join(INCLUDE_FILE).is_file() {
        return Ok(());
    }
    let listing =
        git::bytes(origin, &["ls-files", "-z", "--others", "--ignored", &format!("--exclude-from={INCLUDE_FILE}")])?;
    // An entry that ends in a slash is another repository.
    for file in git::entries(&listing).filter(|entry| !entry.ends_with(b"/")).map(git::path) {
        let (from, to) = (origin.join(file), worktree.join(file));
        let copy = || {
            std::fs::create_dir_all(to.parent().unwrap_or(worktree))?;
            match from.read_link() {
                Ok(target) => std::os::unix::fs::symlink(target, &to),
                Err(_) => std::fs::copy(&from, &to).map(drop),
            }
        };
        copy().at("copy", &from)?;
    }
    Ok(())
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
