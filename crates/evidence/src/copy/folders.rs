//! Real copies of files and folders. A link to the user's would let `npm ci` in the copy empty theirs.

use super::relocation::Relocation;
use crate::ecosystems::lists;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::{files, paths};
use std::fs::{File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

const THREADS: usize = 4;

/// A file, or a folder with all that is in it, as it is on the disk now.
pub struct Folder {
    root: PathBuf,
    /// Relative to `root`, like the entries.
    pub path: PathBuf,
    /// A folder comes before what it holds.
    pub entries: Vec<(PathBuf, Metadata)>,
}

impl Folder {
    /// `wanted` is asked of each path below the top. A top that is a link to a folder counts as that folder.
    pub fn read(root: &Path, path: &Path, wanted: impl Fn(&Path) -> bool) -> Self {
        let whole = root.join(path);
        let top = whole.metadata().ok().filter(Metadata::is_dir).or_else(|| whole.symlink_metadata().ok());
        let mut entries = Vec::from_iter(top.map(|metadata| (path.to_owned(), metadata)));
        let mut next = 0;
        while let Some((parent, metadata)) = entries.get(next) {
            if metadata.is_dir() {
                let listing = root.join(parent).read_dir().into_iter().flatten().flatten();
                let inside = listing.map(|entry| (parent.join(entry.file_name()), entry));
                let inside = inside.filter(|(inner, _)| wanted(inner.strip_prefix(path).unwrap_or(inner)));
                let inside: Vec<_> =
                    inside.filter_map(|(inner, entry)| Some((inner, entry.metadata().ok()?))).collect();
                entries.extend(inside);
            }
            next += 1;
        }
        Self { root: root.into(), path: path.into(), entries }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.iter().map(|(_, metadata)| metadata.len()).sum()
    }

    /// Replaces its twin. Files keep their times, by which build tools know them to be current.
    pub fn copy(&self, relocation: &Relocation) -> Result<()> {
        self.copy_below(&relocation.to, relocation)
    }

    /// Whether its twin is there and, if it is a single file, has not been written since.
    pub fn has_twin(&self, relocation: &Relocation) -> bool {
        let (twin, top) = (relocation.to.join(&self.path).symlink_metadata().ok(), self.entries.first());
        twin.zip(top).is_some_and(|(twin, (_, own))| {
            twin.file_type() == own.file_type() && (!own.is_file() || twin.modified().ok() == own.modified().ok())
        })
    }

    pub fn copy_below(&self, to: &Path, relocation: &Relocation) -> Result<()> {
        let top: PathBuf = to.components().chain(self.path.components()).collect();
        files::remove_tree(&top)?;
        let (folders, rest): (Vec<_>, Vec<_>) = self.entries.iter().partition(|(_, metadata)| metadata.is_dir());
        std::fs::create_dir_all(top.parent().unwrap_or(&top)).at("create", &top)?;
        for (path, _) in folders {
            let folder = to.join(path);
            std::fs::create_dir(&folder).at("create", &folder)?;
        }
        let copy_all = |entries: &[&(PathBuf, Metadata)]| {
            entries.iter().try_for_each(|(path, metadata)| match self.copy_entry(path, metadata, to, relocation) {
                // It went while we worked, or is another user's. A check that needs it will say so.
                Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(()),
                outcome => outcome.at("copy", &self.root.join(path)),
            })
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREADS);
        std::thread::scope(|scope| {
            let shares = rest.chunks(rest.len().div_ceil(threads).max(64));
            let threads: Vec<_> = shares.map(|share| scope.spawn(move || copy_all(share))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("copying does not panic"))
        })
    }

    fn copy_entry(&self, path: &Path, metadata: &Metadata, to: &Path, relocation: &Relocation) -> std::io::Result<()> {
        let (from, to) = (self.root.join(path), to.join(path));
        if metadata.is_symlink() {
            return std::os::unix::fs::symlink(self.link_target(path, from.read_link()?, relocation), to);
        }
        if !metadata.is_file() {
            return Ok(());
        }
        // This shares the blocks where the disk can.
        std::fs::copy(&from, &to)?;
        if names_its_place(path, metadata) {
            relocation.rewrite(&to, metadata.mode())?;
        }
        File::open(&to)?.set_modified(metadata.modified()?)
    }

    /// A link into the checkout leads into the copy, and a link out of it leads where it did.
    fn link_target(&self, link: &Path, target: PathBuf, relocation: &Relocation) -> PathBuf {
        let folder = link.parent().unwrap_or(link);
        let climbs = target.components().take_while(|part| *part == Component::ParentDir).count();
        if target.is_relative() && climbs <= folder.components().count() {
            return target;
        }
        let whole = self.root.join(folder).join(&target);
        // A worktree that it climbs out of may be gone before the link is.
        relocation.twin(&whole).unwrap_or_else(|| if target.is_relative() { paths::resolved(&whole) } else { whole })
    }
}

/// Installers write the absolute path of the environment, or of an editable install, into these.
fn names_its_place(path: &Path, metadata: &Metadata) -> bool {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_script = || path.parent().is_some_and(|folder| lists(|it| it.script_folders, &name(folder)));
    metadata.len() < 64 << 10 && (is_script() || lists(|it| it.placed_files, &name(path)))
}
