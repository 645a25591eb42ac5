//! What was installed in one worktree, kept for the next: its dependency folders, and its own environment.

use super::environment::{self, Origin};
use super::folders::Folder;
use super::relocation::Relocation;
use super::untracked::Untracked;
use agents_base::Result;
use agents_git::snapshot::Name;
use agents_host::files;
use std::path::{Path, PathBuf};

/// A folder of the caller's. It need not exist.
#[derive(Clone, Copy)]
pub struct Installed<'a>(pub &'a Path);

/// One number for what is installed in a worktree whose scratch folder is `scratch`.
pub(super) fn state(untracked: &Untracked, scratch: &Path) -> Result<u64> {
    let relocation = Relocation::new(&[&untracked.source.root], PathBuf::new(), scratch.into());
    let environment = Folder::read(&relocation.environment_folder(), "".as_ref(), |_| true);
    Ok(untracked.state()?.wrapping_add(environment.fingerprint()))
}

impl Installed<'_> {
    fn tree(self) -> PathBuf {
        self.0.join("tree")
    }

    /// Written last, so that what was left half made counts as nothing.
    fn list(self) -> PathBuf {
        self.0.join("folders.json")
    }

    /// The dependency folders that it holds, if anything was kept.
    pub(super) fn folders(self) -> Option<Vec<PathBuf>> {
        let names: Vec<Name> = serde_json::from_slice(&std::fs::read(self.list()).ok()?).ok()?;
        Some(names.into_iter().map(PathBuf::from).collect())
    }

    pub(super) fn keep(self, untracked: &Untracked, scratch: &Path) -> Result<()> {
        files::remove_tree(&self.list())?;
        files::remove_tree(self.0)?;
        let (source, paths) = (&untracked.source.root, untracked.dependency_paths()?);
        let mut relocation = Relocation::new(&[source], self.tree(), self.0.into());
        environment::bring(&Origin { source, worktree_scratch: Some(scratch) }, &mut relocation)?;
        paths.iter().try_for_each(|path| untracked.folder(path).copy(&relocation))?;
        let names: Vec<_> = paths.into_iter().map(Name).collect();
        files::write_scratch(&self.list(), serde_json::to_vec(&names).expect("plain data"))
    }

    pub(super) fn give(self, folders: &[PathBuf], relocation: &mut Relocation) -> Result<()> {
        let source = &self.tree();
        relocation.from.insert(0, source.clone());
        environment::bring(&Origin { source, worktree_scratch: Some(self.0) }, relocation)?;
        let copied = folders.iter().try_for_each(|path| Folder::read(source, path, |_| true).copy(relocation));
        relocation.from.remove(0);
        copied
    }
}
