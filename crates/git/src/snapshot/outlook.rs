//! What snapshots will be able to say of a project, before any is taken.

use super::start::too_large_to_copy;
use crate::git;
use agents_base::Result;
use agents_host::process;
use std::path::{Path, PathBuf};

pub enum Outlook {
    /// The project lies in a repository that ignores it.
    Ignored,
    /// The untracked files that are too large to copy.
    Watched(Vec<PathBuf>),
}

/// An error outside git.
pub fn preview(project: &Path) -> Result<Outlook> {
    let listing = git::bytes(project, &["ls-files", "-z", "--others", "--exclude-standard", "--", ":/"])?;
    if is_ignored(project)? {
        return Ok(Outlook::Ignored);
    }
    let size = |path: &Path| Some((project.join(path).symlink_metadata().ok()?.len(), path.to_owned()));
    Ok(Outlook::Watched(too_large_to_copy(git::entries(&listing).map(git::path).filter_map(size).collect())))
}

/// Whether the repository around a folder tracks nothing in it, and would ignore a new file there, as one for a home
/// folder's dotfiles does. Its trees would be the same whatever happened to the project.
pub fn is_ignored(project: &Path) -> Result<bool> {
    if project.join(".git").exists() {
        return Ok(false);
    }
    let ignores =
        process::output(&mut git::command(project, &["check-ignore", "-q", "--no-index", "any new file"]), b"")?;
    Ok(ignores.status.success() && git::bytes(project, &["ls-files", "-z"])?.is_empty())
}
