//! The files that git ignores. No tree holds one: we note that it was there, and what it looked like.

use super::{Checkout, Name, Stamp, nul_separated};
use crate::git;
use agents_base::limits::IGNORED_FILES;
use agents_base::{Result, expendable};
use agents_host::process;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Default, Serialize, Deserialize)]
pub struct Ignored {
    pub files: BTreeMap<Name, Stamp>,
    /// Noted as a whole: caches, other repositories, and folders with more files than we list.
    pub folders: BTreeSet<Name>,
}

impl Ignored {
    pub fn covers(&self, path: &Path) -> bool {
        self.files.contains_key(path) || path.ancestors().any(|folder| self.folders.contains(folder))
    }
}

impl Checkout {
    /// Each file or folder that an ignore rule matches, but not what lies in such a folder.
    pub fn ignored_tops(&self) -> Result<Vec<PathBuf>> {
        // Unlike `ls-files`, this names a folder only if a rule matches the folder itself.
        let flags = ["--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"];
        let listing = self.bytes(&[&["-c", "status.renames=false", "status"], &flags[..]].concat())?;
        let entries = git::entries(&listing).filter_map(|entry| entry.strip_prefix(b"!! "));
        Ok(entries.map(|entry| git::path(entry.strip_suffix(b"/").unwrap_or(entry)).into()).collect())
    }

    pub(super) fn ignored(&self) -> Result<Ignored> {
        let mut ignored = Ignored::default();
        for path in self.ignored_tops()?.iter().map(PathBuf::as_path) {
            match self.files_at(path, IGNORED_FILES.saturating_sub(ignored.files.len()).max(1)) {
                Some(found) => {
                    ignored.files.extend(found.files);
                    ignored.folders.extend(found.folders);
                }
                None => drop(ignored.folders.insert(path.into())),
            }
        }
        Ok(ignored)
    }

    /// `None` if there are more than `room`.
    fn files_at(&self, top: &Path, room: usize) -> Option<Ignored> {
        let (mut found, mut unread) = (Ignored::default(), vec![top.to_owned()]);
        while let Some(path) = unread.pop() {
            let whole = self.root.join(&path);
            let Ok(metadata) = whole.symlink_metadata() else { continue };
            if !metadata.is_dir() {
                found.files.insert(path.into(), Stamp::of(&metadata));
            } else if expendable::is_cache(&path) || whole.join(".git").exists() || whole.join("pyvenv.cfg").exists() {
                found.folders.insert(path.into());
            } else {
                let entries = whole.read_dir().into_iter().flatten().flatten().take(room + 1);
                unread.extend(entries.map(|entry| path.join(entry.file_name())));
            }
            if found.files.len() + unread.len() > room {
                return None;
            }
        }
        Some(found)
    }

    /// Those of `paths` that the rules ignore now, tracked or not.
    pub fn among_ignored(&self, paths: &[&PathBuf]) -> Result<BTreeSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        // The prefix keeps a name that begins with a colon from being read as a pattern. Status 1 means "none".
        let input = nul_separated(paths.iter().map(|path| Path::new(".").join(path)));
        let output = process::output(&mut self.git(&["check-ignore", "--no-index", "-z", "--stdin"]), &input)?;
        Ok(git::entries(&output.stdout)
            .map(|entry| git::path(entry.strip_prefix(b"./").unwrap_or(entry)).into())
            .collect())
    }
}
