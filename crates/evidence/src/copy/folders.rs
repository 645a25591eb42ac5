//! Real copies of files and folders. A link to the user's would let `npm ci` in the copy empty theirs.

use super::relocation::Relocation;
use crate::ecosystems::{every, lists};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::{files, paths};
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

const THREADS: usize = 4;

type Entry = (PathBuf, Metadata);

/// A file, or a folder with all that is in it, as it is on the disk now.
pub struct Folder {
    root: PathBuf,
    /// Relative to `root`, like the entries.
    pub path: PathBuf,
    /// A folder comes before what it holds.
    pub entries: Vec<Entry>,
    fingerprint: OnceLock<u64>,
}

impl Folder {
    /// `wanted` is asked of each path below the top. A top that is a link to a folder counts as that folder.
    pub fn read(root: &Path, path: &Path, wanted: impl Fn(&Path) -> bool + Sync) -> Self {
        let whole = root.join(path);
        let top = whole.metadata().ok().filter(Metadata::is_dir).or_else(|| whole.symlink_metadata().ok());
        let mut entries = Vec::from_iter(top.map(|metadata| (path.to_owned(), metadata)));
        let inside = |parent: &PathBuf| {
            let listing = root.join(parent).read_dir().into_iter().flatten().flatten();
            let inside = listing.map(|entry| (parent.join(entry.file_name()), entry));
            let inside = inside.filter(|(inner, _)| wanted(inner.strip_prefix(path).unwrap_or(inner)));
            inside.filter_map(|(inner, entry)| Some((inner, entry.metadata().ok()?))).collect::<Vec<_>>()
        };
        let mut read = 0;
        while read < entries.len() {
            let level: Vec<_> = entries[read..].iter().filter(|(_, it)| it.is_dir()).map(|(path, _)| path).collect();
            let below = in_shares(&level, 16, |share| share.iter().map(|parent| inside(parent)).collect::<Vec<_>>());
            read = entries.len();
            entries.extend(below.into_iter().flatten().flatten());
        }
        Self { root: root.into(), path: path.into(), entries, fingerprint: OnceLock::new() }
    }

    /// A number that changes when any of its files does.
    pub fn fingerprint(&self) -> u64 {
        let hash = |(path, metadata): &Entry| {
            let mut hasher = DefaultHasher::new();
            (path.as_os_str(), metadata.len(), metadata.mode(), metadata.mtime(), metadata.mtime_nsec())
                .hash(&mut hasher);
            hasher.finish()
        };
        let counts = |(path, metadata): &&Entry| !metadata.is_dir() && !is_scratch(&self.path, path);
        let sum = |share: &[Entry]| share.iter().filter(counts).map(hash).fold(0, u64::wrapping_add);
        *self.fingerprint.get_or_init(|| in_shares(&self.entries, 4096, sum).into_iter().fold(0, u64::wrapping_add))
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
        let copy_all = |entries: &[&Entry]| {
            entries.iter().try_for_each(|(path, metadata)| match self.copy_entry(path, metadata, to, relocation) {
                // It went while we worked, or is another user's. A check that needs it will say so.
                Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(()),
                outcome => outcome.at("copy", &self.root.join(path)),
            })
        };
        in_shares(&rest, 64, copy_all).into_iter().collect()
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

/// What tools write among the dependencies as they run.
pub fn is_scratch(top: &Path, path: &Path) -> bool {
    static NAMES: OnceLock<Vec<&str>> = OnceLock::new();
    let scratch = NAMES.get_or_init(|| every(|it| it.scratch_names).collect());
    let inner = path.as_os_str().as_encoded_bytes().get(top.as_os_str().len()..).unwrap_or_default();
    inner.split(|byte| *byte == b'/').any(|name| match name.starts_with(b".") {
        true => !lists(|it| it.hidden_content, &String::from_utf8_lossy(name)),
        false => scratch.iter().any(|it| it.as_bytes() == name),
    })
}

/// Does `work` on parts of `items`, side by side if there are more than `least`.
fn in_shares<T: Sync, R: Send>(items: &[T], least: usize, work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    if items.len() <= least {
        return vec![work(items)];
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREADS);
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads).max(least));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        threads.into_iter().map(|thread| thread.join().expect("looking at files does not panic")).collect()
    })
}
