//! The paths of a tree.

use agents_base::Result;
use agents_git::git;
use agents_git::snapshot::{Checkout, SUBMODULE_MODE};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Listing {
    pub files: HashSet<PathBuf>,
    folders: HashSet<PathBuf>,
    /// With the commit of each.
    submodules: BTreeMap<PathBuf, String>,
}

impl Listing {
    pub fn of(source: &Checkout, tree: &str) -> Result<Self> {
        let mut listing = Self::default();
        for entry in git::entries(&source.bytes(&["ls-tree", "-r", "-t", "-z", "--full-tree", tree])?) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let (label, path) = (String::from_utf8_lossy(&entry[..tab]), git::path(&entry[tab + 1..]).to_owned());
            match label.split(' ').collect::<Vec<_>>()[..] {
                [SUBMODULE_MODE, _, commit] => drop(listing.submodules.insert(path, commit.into())),
                [_, "tree", _] => drop(listing.folders.insert(path)),
                _ => drop(listing.files.insert(path)),
            }
        }
        Ok(listing)
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.folders.contains(path)
    }

    pub fn has_submodules(&self) -> bool {
        !self.submodules.is_empty()
    }

    /// Whether it has a file, a link or a submodule there.
    pub fn has_entry(&self, path: &Path) -> bool {
        self.files.contains(path) || self.submodules.contains_key(path)
    }

    /// The submodules that `source` has checked out. One that lacks the tree's commit gives what it is at.
    pub fn filled_submodules(&self, source: &Checkout) -> Result<Vec<(&Path, Checkout, String)>> {
        let mut filled = Vec::new();
        for (path, commit) in self.submodules.iter().filter(|(path, _)| source.root.join(path).join(".git").exists()) {
            let inner = source.inner(path)?;
            let found = match inner.resolve(&format!("{commit}^{{commit}}"))? {
                None => inner.resolve("HEAD")?,
                found => found,
            };
            filled.extend(found.map(|commit| (path.as_path(), inner, commit)));
        }
        Ok(filled)
    }
}
