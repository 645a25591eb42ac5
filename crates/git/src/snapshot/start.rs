//! The record of a checkout as a run found it. Later snapshots begin from it, so nothing that is done to the user's
//! index or ignore rules in between changes what they see, and an untracked file is read only once.

use super::ignored::Ignored;
use super::index::copy_index;
use super::{Checkout, joined};
use crate::git;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{COPIED_FILE_BYTES, COPIED_TOTAL_BYTES};
use agents_base::{Error, Result};
use agents_host::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: Format<JsonStep> = Format { name: "start record", first: 1, steps: &[] };

#[derive(Default, Serialize, Deserialize)]
pub struct Start {
    version: u32,
    /// In milliseconds, by the clock that stamps files.
    pub at: u64,
    /// The files as they were.
    pub base: String,
    pub head: Option<String>,
    /// Whether `base` differs from `head`.
    pub has_uncommitted: bool,
    /// The ref that `HEAD` named, if any.
    pub branch: Option<String>,
    /// The user's index as a tree; absent if it held a conflict.
    pub staged: Option<String>,
    pub(super) index: Option<Stamp>,
    /// The files of `base` that the user's index lacked.
    pub untracked: BTreeSet<Name>,
    pub ignored: Ignored,
    /// Untracked files that are not in `base`, being too large or unreadable.
    pub watched: BTreeMap<Name, Stamp>,
    /// Entries that git was told to skip, and that were not on the disk: the outside of a sparse checkout.
    pub(super) absent: Vec<Name>,
    /// Submodules and the user's nested repositories, with the commit that stands for each in `base`.
    pub submodules: BTreeMap<Name, String>,
    /// Files whose mode on the disk was not git's, in a repository that is set to overlook that.
    pub(super) odd_modes: BTreeSet<Name>,
    /// Where git ignores the case of letters: the files whose names on the disk were not spelt as in the index.
    #[serde(default)]
    pub(super) spelt_otherwise: Option<BTreeSet<Name>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: String,
    pub message: String,
}

/// What tells that a file is the same one, and unchanged, without reading it. A rename keeps it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &std::fs::Metadata) -> Self {
        Self { inode: metadata.ino(), bytes: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|metadata| Self::of(&metadata))
    }

    /// Whether it looks as `earlier` did, even if it was copied to another disk.
    pub fn is_like(&self, earlier: &Self) -> bool {
        (self.bytes, self.modified.0) == (earlier.bytes, earlier.modified.0)
            && (self.inode != earlier.inode || self.modified == earlier.modified)
    }
}

/// A path that need not be UTF-8. In JSON each of its bytes is one character.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Name(pub PathBuf);

impl From<String> for Name {
    fn from(text: String) -> Self {
        Self(OsString::from_vec(text.chars().map(|character| character as u8).collect()).into())
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.0.as_os_str().as_bytes().iter().map(|byte| char::from(*byte)).collect()
    }
}

impl From<PathBuf> for Name {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl From<&Path> for Name {
    fn from(path: &Path) -> Self {
        Self(path.into())
    }
}

impl From<Name> for PathBuf {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl std::borrow::Borrow<Path> for Name {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl Start {
    /// The user's files that no tree holds.
    pub fn uncopied(&self) -> impl Iterator<Item = (&Path, &Stamp)> {
        self.ignored.files.iter().chain(&self.watched).map(|(name, stamp)| (name.0.as_path(), stamp))
    }

    /// Whether this very file is known to have been there at the start, under this name or another.
    pub fn had_file(&self, root: &Path, path: &Path) -> bool {
        let renamed = |now: Stamp| self.uncopied().any(|(_, stamp)| *stamp == now);
        self.ignored.files.contains_key(path)
            || self.watched.contains_key(path)
            || self.untracked.contains(path)
            || Stamp::at(&root.join(path)).is_some_and(renamed)
    }
}

pub(super) type TooLarge = fn(Vec<(u64, PathBuf)>) -> Vec<PathBuf>;

/// Of untracked files with their sizes, those that are watched rather than copied: the largest.
pub fn too_large_to_copy(mut sizes: Vec<(u64, PathBuf)>) -> Vec<PathBuf> {
    sizes.sort();
    let mut total = 0;
    sizes.retain(|(bytes, _)| {
        total += bytes;
        *bytes > COPIED_FILE_BYTES || total > COPIED_TOTAL_BYTES
    });
    sizes.into_iter().map(|(_, path)| path).collect()
}

impl Checkout {
    pub fn start(&self) -> Option<&Start> {
        self.start.as_deref()
    }

    pub(super) fn start_index(&self) -> PathBuf {
        self.store.join("start.index")
    }

    /// Takes up the store's record of this checkout's start. A run of release 0.1 has none.
    pub fn since_start(self) -> Result<Self> {
        let path = self.store.join("start.json");
        if !path.exists() {
            return Ok(self);
        }
        let start: Start = serde_json::from_slice(&std::fs::read(&path).at("read", &path)?).map_err(|cause| {
            let message = format!("{} is damaged: {cause}.", path.display());
            Error::external("state_damaged", message, "Restore it from a backup, or start a new run.").caused_by(cause)
        })?;
        FORMAT.steps_from(&path, start.version.into())?;
        Ok(Self { start: Some(Arc::new(start)), ..self })
    }

    /// Removes the record of the start from a store, whose objects stay.
    pub fn forget_start(store: &Path) -> Result<()> {
        ["start.json", "start.index"].iter().try_for_each(|name| files::remove_tree(&store.join(name)))
    }

    /// Takes the first snapshot, and records the start in the store.
    pub fn begin(self) -> Result<Self> {
        self.begin_with(too_large_to_copy)
    }

    /// For a run of release 0.1 that is under way. Its trees hold untracked files of any size, and must still match.
    pub fn begin_late(self) -> Result<Self> {
        self.begin_with(|_| Vec::new())
    }

    fn begin_with(self, too_large: TooLarge) -> Result<Self> {
        let checkout = Self { start: None, ..self };
        let start = checkout.retrying(|| checkout.record_start(too_large))?;
        files::replace(&checkout.store.join("start.json"), serde_json::to_vec(&start).expect("plain data"))?;
        Ok(Self { start: Some(Arc::new(start)), ..checkout })
    }

    fn record_start(&self, too_large: TooLarge) -> Result<Start> {
        let mut start = Start { version: FORMAT.current(), ..Start::default() };
        start.index = Stamp::at(&self.git_dir.join("index"));
        let index = self.copy_of_index()?;
        start.at = changed_at(index.path().parent().unwrap_or(&self.root)).unwrap_or_default();
        std::thread::scope(|scope| {
            let ignored = scope.spawn(|| self.ignored());
            let position = scope.spawn(|| self.position());
            start.staged = index.write_tree().ok();
            start.base = self.first_tree(&index, &mut start, too_large)?;
            start.ignored = joined(ignored)?;
            let (head, branch) = joined(position)?;
            start.head = head;
            start.branch = branch;
            Ok::<_, Error>(())
        })?;
        start.has_uncommitted = self.keep(&start.base, start.head.as_deref())?;
        if let Some(staged) = start.staged.as_ref().filter(|staged| **staged != start.base) {
            self.keep(staged, start.head.as_deref())?;
        }
        copy_index(&index.path(), &self.start_index())?.sync_all().at("write", &self.start_index())?;
        Ok(start)
    }

    /// The commit of `HEAD`, and the ref that it names.
    pub fn position(&self) -> Result<(Option<String>, Option<String>)> {
        let Ok(both) = self.line(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"]) else {
            return Ok((None, Some(self.line(&["symbolic-ref", "HEAD"])?)));
        };
        let mut lines = both.lines().map(String::from);
        Ok((lines.next(), lines.next().filter(|name| name.starts_with("refs/"))))
    }

    /// Newest first.
    pub fn stashes(&self) -> Result<Vec<Stash>> {
        let listing = self.bytes(&[
            "log",
            "--ignore-missing",
            "-g",
            "-z",
            "--no-show-signature",
            "--format=%H %gs",
            "refs/stash",
            "--",
        ]);
        // With no stash and no commit, git complains of the missing commit.
        let listing =
            listing.or_else(|error| if self.resolve("refs/stash")?.is_none() { Ok(Vec::new()) } else { Err(error) })?;
        let stash = |entry| {
            let entry = String::from_utf8_lossy(entry);
            entry.split_once(' ').map(|(commit, message)| Stash { commit: commit.into(), message: message.into() })
        };
        Ok(git::entries(&listing).filter_map(stash).collect())
    }
}

/// When a file was last written, renamed or given another mode, in milliseconds.
pub fn changed_at(path: &Path) -> Option<u64> {
    path.symlink_metadata()
        .ok()
        .map(|metadata| metadata.ctime() as u64 * 1000 + metadata.ctime_nsec() as u64 / 1_000_000)
}
