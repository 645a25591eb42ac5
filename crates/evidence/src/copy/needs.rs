//! What was found out about the ignored files that a project's checks need. If it cannot be read, it is found again.

use super::checkouts::common_dir;
use agents_base::Result;
use agents_base::ids::Digest;
use agents_host::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Kinds of ignored files, by their names.
pub type Kinds = BTreeSet<String>;

#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    pub needed: Kinds,
    /// The checks pass with these whatever the tree's code is, so they were built from it.
    pub built: Kinds,
    /// By the digest of the checks.
    pub searches: BTreeMap<String, Search>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Search {
    pub tried: Kinds,
    /// How many checks, and how many tests, were left failing or skipped at worst. More calls for a new search.
    pub shortfall: (u64, u64),
}

impl Needs {
    /// All checkouts of a repository share one, in `folder`.
    fn file(folder: &Path, top: &Path) -> PathBuf {
        folder.join(format!("{}.json", Digest::of(common_dir(top).as_os_str().as_bytes())))
    }

    pub fn read(folder: &Path, top: &Path) -> Self {
        serde_json::from_slice(&std::fs::read(Self::file(folder, top)).unwrap_or_default()).unwrap_or_default()
    }

    pub fn write(&self, folder: &Path, top: &Path) -> Result<()> {
        files::write_scratch(&Self::file(folder, top), serde_json::to_vec(self).expect("plain data"))
    }
}
