//! The ignored files that a copy is given: dependency folders, what `.worktreeinclude` lists, and what the checks
//! were seen to need. Other ignored files are the user's data, or were built from another tree's code.

use super::folders::Folder;
use super::listing::Listing;
use super::relocation::Relocation;
use super::untracked::{Untracked, enclosing};
use crate::ecosystems::build_output;
use agents_base::Result;
use agents_base::limits::COPIED_BUILD_BYTES;
use agents_git::snapshot::Name;
use agents_host::files;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

/// What a copy was given, each with a fingerprint of how it looked then.
pub(super) type Given = BTreeMap<Name, u64>;

pub(super) struct Wanted {
    folders: Vec<Rc<Folder>>,
    /// Compiled dependencies. Only a new copy gets them: later, its own are the right ones.
    compiled: Vec<Folder>,
}

/// Nothing is taken that `tree` has. `earlier` is absent for a copy that has been given nothing yet.
pub(super) fn find(untracked: &Untracked, tree: &Listing, earlier: Option<&Given>) -> Result<Wanted> {
    let (root, listed) = (&untracked.source.root, untracked.listed()?);
    let mut paths: BTreeSet<PathBuf> = listed.included.iter().cloned().chain(untracked.brought()?).collect();
    for entry in &listed.ignored {
        // A folder that the tree has files in gives only what is ignored in it.
        paths.extend(enclosing(root, entry).map(|top| if tree.has_folder(top) { entry } else { top }.into()));
    }
    let is_inner = |path: &Path| path.ancestors().skip(1).any(|outer| paths.contains(outer));
    let is_free = |path: &Path| !tree.has_folder(path) && !path.ancestors().any(|outer| tree.has_entry(outer));
    let tops = paths.iter().filter(|path| !is_inner(path) && is_free(path) && !untracked.is_withheld(path));
    let compiled = listed.ignored.iter().filter(|path| earlier.is_none() && is_free(path));
    let compiled = compiled.filter(|path| !paths.iter().any(|other| other.starts_with(path)));
    let compiled = compiled.filter_map(|path| {
        let whole = root.join(path);
        let output = build_output(&whole)?;
        Some(Folder::read(root, path, |inner| (output.is_reusable)(&whole, inner)))
    });
    Ok(Wanted {
        folders: tops.map(|path| untracked.folder(path)).collect(),
        compiled: compiled.filter(|folder| folder.bytes() <= COPIED_BUILD_BYTES).collect(),
    })
}

impl Wanted {
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.folders.iter().map(|folder| folder.path.clone()).collect()
    }

    /// When the latest of the files was written that are new or have changed since `earlier`.
    pub fn latest_write(&self, earlier: Option<&Given>) -> Option<SystemTime> {
        let is_given = |folder: &Folder| earlier.and_then(|it| it.get(&*folder.path)) == Some(&folder.fingerprint());
        let folders = self.folders.iter().map(|folder| &**folder).filter(|folder| !is_given(folder));
        let files = folders.chain(&self.compiled).flat_map(|folder| &folder.entries).filter(|(_, it)| !it.is_dir());
        files.filter_map(|(_, metadata)| metadata.modified().ok()).max()
    }

    /// Whether an earlier tree may have files where these go. Writing the next tree would then remove them.
    pub fn displaces_files(&self, relocation: &Relocation, earlier: Option<&Given>) -> bool {
        let is_new = |path: &&PathBuf| earlier.is_none_or(|given| !given.contains_key(path.as_path()));
        self.paths().iter().filter(is_new).any(|path| relocation.to.join(path).symlink_metadata().is_ok())
    }

    /// Copies what is new or has changed since `earlier`, and removes what has gone.
    pub fn copy(&self, relocation: &Relocation, earlier: Option<&Given>) -> Result<Given> {
        let now: Given = self.folders.iter().map(|folder| (Name(folder.path.clone()), folder.fingerprint())).collect();
        for gone in earlier.iter().flat_map(|before| before.keys()).filter(|path| !now.contains_key(*path)) {
            files::remove_tree(&relocation.to.join(&gone.0))?;
        }
        for folder in &self.folders {
            let path = folder.path.as_path();
            // A set-up command or a check may have removed the copy's, or rewritten a single file.
            if earlier.and_then(|before| before.get(path)) != now.get(path) || !folder.has_twin(relocation) {
                folder.copy(relocation)?;
            }
        }
        self.compiled.iter().try_for_each(|folder| folder.copy(relocation))?;
        Ok(now)
    }
}
