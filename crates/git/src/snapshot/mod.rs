//! Git as the witness: a checkout's files as a tree, and the difference between two trees.
//!
//! Snapshots go through an index of our own and into a store of our own, so neither the user's index nor their
//! repository is written, and no ref of theirs can carry an untracked file away.

mod case;
mod diff;
mod ignored;
mod index;
mod objects;
mod outlook;
mod start;
mod take;
mod unbound;

pub use diff::Change;
pub use index::{PrivateIndex, copy_index};
pub use outlook::{Outlook, is_ignored, preview};
pub use start::{Name, Stamp, Start, Stash, changed_at};
pub use take::Snapshot;

use super::git;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::limits::DEFAULT_SILENCE_SECONDS;
use agents_host::process;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

/// The subject of a commit that stands for a submodule's uncommitted work.
pub const UNCOMMITTED_SUBJECT: &str = "Uncommitted work, as pi-tmux-agents saw it";
/// In a store: the untracked files that our own commands print to, which no snapshot follows.
pub const OUTPUTS_FILE: &str = "outputs";
pub const SUBMODULE_MODE: &str = "160000";
pub const ABSENT_MODE: &str = "000000";

#[derive(Clone)]
pub struct Checkout {
    pub root: PathBuf,
    git_dir: PathBuf,
    /// The repository's own objects.
    borrowed: PathBuf,
    /// The run's folder for objects and for the record of its start.
    store: PathBuf,
    /// Where objects go instead, when they are not to be kept.
    scratch: Option<Arc<tempfile::TempDir>>,
    start: Option<Arc<Start>>,
    /// How long git may take to read the files: it runs the user's filters, and one may hang.
    timeout: Duration,
}

impl Checkout {
    /// `store` need not exist until an object is written.
    pub fn open(root: &Path, store: &Path) -> Result<Self> {
        let plain = root.join(".git");
        let (git_dir, borrowed) = if plain.join("objects").is_dir() {
            (plain.clone(), plain.join("objects"))
        } else {
            let both = git::bytes(root, &["rev-parse", "--absolute-git-dir", "--git-path", "objects"])?;
            let mut paths = both.split(|byte| *byte == b'\n').map(|line| root.join(git::path(line)));
            (paths.next().unwrap_or_default(), paths.next().unwrap_or_default())
        };
        let timeout = Duration::from_secs(DEFAULT_SILENCE_SECONDS);
        Ok(Self { root: root.into(), git_dir, borrowed, store: store.into(), scratch: None, start: None, timeout })
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The same checkout, for looking only: the objects that it makes go when its last clone does.
    pub fn disposable(self) -> Result<Self> {
        Ok(Self { scratch: Some(Arc::new(temporary_folder()?)), ..self })
    }

    /// A repository inside this one, whose objects go to the same place.
    pub fn inner(&self, path: &Path) -> Result<Self> {
        let inner = Self::open(&self.root.join(path), &self.store)?;
        Ok(Self { scratch: self.scratch.clone(), timeout: self.timeout, ..inner })
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Whether the folder at `path` is another worktree of this repository.
    pub fn is_other_worktree(&self, path: &Path) -> bool {
        let common = || agents_host::paths::resolved(self.borrowed.parent().unwrap_or(&self.borrowed));
        let git_dir = crate::git_file::own_git_dir(&self.root.join(path));
        git_dir.is_some_and(|git_dir| git_dir.join("commondir").exists() && git_dir.starts_with(common()))
    }

    /// Whether it is a sparse checkout of a repository that fetches a file only when that is read.
    pub fn lacks_the_rest(&self) -> bool {
        let mut packs = self.borrowed.join("pack").read_dir().into_iter().flatten().flatten();
        self.git_dir.join("info/sparse-checkout").exists()
            && packs.any(|entry| entry.path().extension().is_some_and(|end| end == "promisor"))
    }

    /// The folders that together hold every tree of the run: its own, then the repository's.
    pub fn object_dirs(&self) -> Vec<PathBuf> {
        let own = self.store.join("objects");
        own.is_dir().then_some(own).into_iter().chain([self.borrowed.clone()]).collect()
    }

    fn written_objects(&self) -> PathBuf {
        self.scratch.as_ref().map_or_else(|| self.store.join("objects"), |scratch| scratch.path().into())
    }

    /// A git that sees the run's objects, and writes none into the repository.
    pub fn git(&self, arguments: &[&str]) -> Command {
        let written = self.written_objects();
        // Released runs have no store yet. If it cannot be made, git says so.
        let _ = agents_host::files::create_private_dir(&written);
        let mut git = git::command(&self.root, arguments);
        git.env("GIT_OBJECT_DIRECTORY", written)
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", path_list(&self.object_dirs()));
        git
    }

    pub fn line(&self, arguments: &[&str]) -> Result<String> {
        process::line(&mut self.git(arguments))
    }

    pub fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        process::stdout_within(&mut self.git(arguments), b"", self.timeout)
    }

    /// The object that `revision` names, if any.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        git::resolve_with(self.git(&["rev-parse"]), revision)
    }
}

fn temporary_folder() -> Result<tempfile::TempDir> {
    let parent = agents_host::paths::runtime_dir()?;
    tempfile::tempdir_in(&parent).at("write in", &parent)
}

/// Each is quoted as in C, since a colon would otherwise split it.
fn path_list(paths: &[PathBuf]) -> OsString {
    let quoted = |path: &PathBuf| {
        let escaped = path.as_os_str().as_bytes().iter().flat_map(|&byte| match byte {
            b'"' | b'\\' => vec![b'\\', byte],
            _ => vec![byte],
        });
        [b'"'].into_iter().chain(escaped).chain([b'"']).collect::<Vec<_>>()
    };
    OsString::from_vec(paths.iter().map(quoted).collect::<Vec<_>>().join(&b':'))
}

/// Paths as git reads them with `-z`.
fn nul_separated<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat()).collect()
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().expect("git calls do not panic")
}
