//! Lets `..` lead from a copy to what it leads to from the checkout. The copy stands at the checkout's own path below
//! a folder of ours, and each folder on the way holds links to what the real one holds.

use agents_base::Result;
use agents_base::limits::NEIGHBOURS;
use agents_host::{files, paths};
use std::path::{Path, PathBuf};

/// No project reaches for these by a relative path, and no tool that follows links should be led into them.
const NEVER: &[&str] = &["/proc", "/sys", "/dev"];

/// Where a copy of `origin` stands below `top`.
pub fn place(top: &Path, origin: &Path) -> PathBuf {
    top.components().chain(origin.components().skip(1)).collect()
}

/// The folders above `root`, nearest first, each with the one that it stands for. There are none if `root` is not a
/// [`place`] of `origin`.
fn levels<'p>(root: &'p Path, origin: &'p Path) -> impl Iterator<Item = (&'p Path, &'p Path)> {
    let is_placed = root != origin && root.ends_with(origin.strip_prefix("/").unwrap_or(origin));
    root.ancestors().zip(origin.ancestors()).skip(1).filter(move |_| is_placed)
}

/// The folder above `root` that stands for `real`, if that lies above `origin`.
pub fn stand_in(root: &Path, origin: &Path, real: &Path) -> Option<PathBuf> {
    levels(root, origin).find(|(_, other)| *other == real).map(|(ours, _)| ours.into())
}

/// A link, or one of the `checkouts`, leads to its `twin` if it has one.
pub fn link(root: &Path, origin: &Path, checkouts: &[PathBuf], twin: &dyn Fn(&Path) -> Option<PathBuf>) {
    // A tool that searches upwards would take the user's own settings, under another path, for a stranger's.
    let settings = paths::resolved(&paths::home()).join(".config");
    for (ours, real) in levels(root, origin) {
        let entries = real.read_dir().into_iter().flatten().flatten().take(NEIGHBOURS);
        for entry in entries.filter(|entry| entry.file_name() != ".git") {
            let path = entry.path();
            let may_lead_back = entry.file_type().is_ok_and(|kind| kind.is_symlink()) || checkouts.contains(&path);
            if path != settings && !NEVER.iter().any(|never| path == Path::new(never)) {
                // This fails, rightly, for the folder that leads to the copy.
                let target = may_lead_back.then(|| twin(&path)).flatten().unwrap_or(path);
                let _ = std::os::unix::fs::symlink(target, ours.join(entry.file_name()));
            }
        }
    }
}

/// Removes what a command made beside the copy, which may have been built from another tree; and the links if asked.
pub fn clear(root: &Path, origin: &Path, links_too: bool) -> Result<()> {
    let entries = levels(root, origin).flat_map(|(ours, _)| ours.read_dir().into_iter().flatten().flatten());
    let doomed = entries.filter(|entry| links_too || !entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    doomed
        .map(|entry| entry.path())
        .filter(|path| !root.starts_with(path))
        .try_for_each(|path| files::remove_tree(&path))
}

/// For a worktree that is gone: removes the links, and the folders that hold nothing else. Any other file may be an
/// only copy.
pub fn unlink(root: &Path, origin: &Path) {
    for (ours, _) in levels(root, origin) {
        let entries = ours.read_dir().into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        links.for_each(|link| drop(std::fs::remove_file(link.path())));
        let _ = std::fs::remove_dir(ours);
    }
}
