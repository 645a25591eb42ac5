//! What changed during a run and is not in its tree, so that no approval binds it.

use super::{Change, Checkout, Snapshot, Stamp, changed_at, nul_separated};
use crate::git;
use agents_base::limits::{COPIED_FILE_BYTES, FILTERED_FILES};
use agents_base::{Result, expendable};
use agents_host::process;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

impl Checkout {
    /// The user's ignored and watched files that were written, and whatever else the snapshot left out.
    pub fn changed_outside_tree(&self, snapshot: &Snapshot) -> Vec<PathBuf> {
        let Some(start) = self.start() else { return Vec::new() };
        let is_newer = |path: &Path| changed_at(&self.root.join(path)).is_some_and(|at| at >= start.at);
        let written = (start.uncopied())
            .filter(|(path, stamp)| Stamp::at(&self.root.join(path)).is_some_and(|now| !now.is_like(stamp)))
            .filter(|(path, _)| start.watched.contains_key(*path) || !expendable::is_cache(path))
            .map(|(path, _)| path.to_owned());
        let is_known = |path: &Path| start.ignored.files.contains_key(path) || start.watched.contains_key(path);
        let left_out = snapshot.left_out.iter().filter(|path| !is_known(path) && is_newer(path)).cloned();
        // Git does not look into a submodule that is not checked out.
        let hollow = start.submodules.keys().map(|name| name.0.clone()).filter(|path| {
            let whole = self.root.join(path);
            !whole.join(".git").exists() && is_newer(path) && whole.read_dir().is_ok_and(|mut all| all.next().is_some())
        });
        written.chain(left_out).chain(hollow).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Files that the run wrote, and that a checkout of the tree would not give back: a filter, or a conversion of
    /// line endings, drops part of what the checks read. `changes` are the tree's, from the base.
    pub fn altered_by_git(&self, snapshot: &Snapshot, changes: &[Change]) -> Result<Vec<PathBuf>> {
        let Some(start) = self.start() else { return Ok(Vec::new()) };
        let written = |path: &&PathBuf| changed_at(&self.root.join(path)).is_some_and(|at| at >= start.at);
        let input = nul_separated(snapshot.read.iter().filter(written));
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let listing = process::stdout(&mut self.git(&["check-attr", "--all", "-z", "--stdin"]), &input)?;
        let in_change: BTreeSet<_> = changes.iter().map(|change| change.path.as_path()).collect();
        let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
        let mut converted = BTreeMap::new();
        for entry in fields.chunks_exact(3).filter(|entry| entry[2] != b"unset") {
            let path = git::path(entry[0]);
            let may_lose = match entry[1] {
                b"filter" => entry[2] != b"lfs",
                b"working-tree-encoding" => true,
                b"text" | b"eol" | b"ident" => !in_change.contains(path),
                _ => false,
            };
            if may_lose {
                converted.insert(path, in_change.contains(path));
            }
        }
        let lossy = |(path, in_change): &(&Path, bool)| !self.survives_checkout(&snapshot.tree, path, *in_change);
        Ok(converted.into_iter().take(FILTERED_FILES).filter(lossy).map(|(path, _)| path.into()).collect())
    }

    fn survives_checkout(&self, tree: &str, path: &Path, any_line_endings: bool) -> bool {
        let whole = self.root.join(path);
        if !whole.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= COPIED_FILE_BYTES) {
            return true;
        }
        let mut name = std::ffi::OsString::from(format!("{tree}:"));
        name.push(path);
        let checked_out = process::stdout_within(self.git(&["cat-file", "--filters"]).arg(name), b"", self.timeout);
        let (Ok(checked_out), Ok(on_disk)) = (checked_out, std::fs::read(whole)) else { return false };
        let counts = |byte: &u8| !any_line_endings || *byte != b'\r';
        checked_out.into_iter().filter(counts).eq(on_disk.into_iter().filter(counts))
    }
}
