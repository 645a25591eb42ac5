//! The `.git` file of a linked worktree, which may name a git folder that is lent to it.

use crate::git;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::paths;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The lent folder lies in the repository's folder for that worktree, so it moves and goes with that.
pub const LENT: &str = "lent";

/// The folder that a checkout's `.git` file names, as it is written there.
pub fn named(root: &Path) -> Option<PathBuf> {
    let text = std::fs::read(root.join(".git")).ok()?;
    Some(git::path(text.strip_prefix(b"gitdir: ")?.trim_ascii_end()).into())
}

pub fn own(named: &Path) -> &Path {
    let is_lent = named.ends_with(LENT) && named.ancestors().nth(2).is_some_and(|above| above.ends_with("worktrees"));
    named.parent().filter(|_| is_lent).unwrap_or(named)
}

/// The git folder that a `.git` file stands for, whether or not another is lent in its place.
pub fn own_git_dir(root: &Path) -> Option<PathBuf> {
    Some(paths::resolved(&root.join(own(&named(root)?))))
}

/// With one write, so that no git and no kill finds half of it. Git overlooks the newlines that pad it.
pub fn point_at(root: &Path, folder: &Path) -> Result<()> {
    let (file, mut text) = (root.join(".git"), [b"gitdir: ", folder.as_os_str().as_bytes(), b"\n"].concat());
    text.resize(text.len().max(file.metadata().map_or(0, |found| found.len() as usize)), b'\n');
    let opened = File::options().write(true).open(&file);
    opened.and_then(|mut opened| std::io::Write::write_all(&mut opened, &text)).at("write", &file)
}
