//! The lines of a record, and what they add up to. Every process that uses a record reads them all, and appends its own.

use agents_base::ids::Digest;
use agents_git::snapshot::{Name, Stash};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Nanoseconds, by the clock that stamps files.
pub type Time = i64;

/// What tells whether a file or a link has changed, without reading it.
#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
#[serde(from = "(u64, u64, Time, Time, u32)", into = "(u64, u64, Time, Time, u32)")]
pub struct FileState {
    pub inode: u64,
    pub bytes: u64,
    pub written: Time,
    /// No program can set this one.
    pub changed: Time,
    pub mode: u32,
}

impl From<(u64, u64, Time, Time, u32)> for FileState {
    fn from((inode, bytes, written, changed, mode): (u64, u64, Time, Time, u32)) -> Self {
        Self { inode, bytes, written, changed, mode }
    }
}

impl From<FileState> for (u64, u64, Time, Time, u32) {
    fn from(it: FileState) -> Self {
        (it.inode, it.bytes, it.written, it.changed, it.mode)
    }
}

impl FileState {
    pub fn of(found: &Metadata) -> Self {
        let time = |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        let (written, changed) = (time(found.mtime(), found.mtime_nsec()), time(found.ctime(), found.ctime_nsec()));
        Self { inode: found.ino(), bytes: found.len(), written, changed, mode: found.mode() }
    }

    /// `None` for anything but a file or a link.
    pub fn at(root: &Path, path: &Path) -> Option<Self> {
        agents_git::disk::metadata(root, path).filter(|it| it.is_file() || it.is_symlink()).map(|it| Self::of(&it))
    }

    /// What a rename keeps.
    pub fn identity(&self) -> (u64, u64, Time) {
        (self.inode, self.bytes, self.written)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// It was there at the start, and no commit has it.
    Start,
    /// It changed while no tool call ran.
    User,
    /// `write` or `edit` named it.
    Tool,
    /// It changed while a command of the implementer's ran. That may have been anybody.
    Command,
    /// The same for the checks.
    Checks,
    /// Nobody's work: git's own file, or one that we wrote or counted from anew.
    Nobody,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Whatever the tree that the run is measured from has at this path.
    InTree,
    Copied(u32),
    NotKept,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub author: Author,
    /// Absent where there was no file.
    pub file: Option<FileState>,
    pub digest: Option<Digest>,
    pub content: Content,
    /// The commit that the user had then.
    #[serde(skip)]
    pub head: Option<String>,
    /// Its loss belongs to a change that has landed.
    #[serde(skip)]
    pub is_past: bool,
    /// It has been handed to the user.
    #[serde(skip)]
    pub is_rescued: bool,
}

impl Version {
    pub fn new(author: Author, file: Option<FileState>, content: Content) -> Self {
        Self { author, file, digest: None, content, head: None, is_past: false, is_rescued: false }
    }

    pub fn is_users(&self) -> bool {
        matches!(self.author, Author::Start | Author::User)
    }

    pub fn is_runs(&self) -> bool {
        matches!(self.author, Author::Tool | Author::Command | Author::Checks)
    }
}

/// What the run is doing.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    /// `has_jobs` says that a command has left a process running.
    Idle {
        has_jobs: bool,
    },
    /// Only `write` and `edit` run, on these files.
    Tools(BTreeSet<Name>),
    Command,
    Checks,
}

/// How closely a folder is watched.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Followed,
    /// Git ignores it, and it is small enough to be followed too.
    Ignored,
    /// Its files are only in the inventory.
    Bulk,
    /// It is no part of the checkout.
    Apart,
}

pub struct Folder {
    pub reach: Reach,
    pub files: HashMap<OsString, FileState>,
    pub folders: HashSet<OsString>,
}

impl Folder {
    pub fn is_followed(&self) -> bool {
        matches!(self.reach, Reach::Followed | Reach::Ignored)
    }
}

/// What has become of the checkout's `HEAD`, stash and index.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GitState {
    /// Fingerprints of git's files for each of the three.
    pub marks: [u64; 3],
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub first_commit: Option<String>,
    /// Where the user, or a switch, last put `HEAD`.
    pub users_commit: Option<String>,
    /// Whether a command has moved it from there, and whether one has moved it or left the branch at all.
    pub is_moved: bool,
    pub was_moved: bool,
    pub was_switched: bool,
    /// From one commit to another, in order.
    pub switches: Vec<(String, String)>,
    /// The run's base and its commit before those.
    pub anchor: Option<(String, String)>,
    /// The tree that `undo` goes back to, and how many of the switches came before it.
    pub files: (String, usize),
    /// The landing after which those files were counted, if the checkout's branch lacks it.
    pub landed: Option<String>,
    /// The user's entries, newest first; those that went under a command; and those that have been put back.
    pub stashes: Vec<Stash>,
    pub dropped: Vec<Stash>,
    pub put_back: Vec<Stash>,
    /// The entries that came under a command.
    pub runs_stashes: Vec<Stash>,
    pub staged_by_user: bool,
    pub staged_by_run: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Begun {
        version: u32,
        at: Time,
        keeps_copies: bool,
    },
    Folder {
        path: Name,
        mode: u32,
        reach: Reach,
        files: Vec<(Name, FileState)>,
    },
    FolderGone(Name),
    File(Name, Version),
    /// It holds what it did.
    Restamped(Name, FileState),
    /// The checks or the set-up write this file.
    Made(Name),
    Period(Time, Period),
    Git(Box<GitState>),
    Past(Name, usize),
    Rescued(Name, usize),
}

#[derive(Default)]
pub struct State {
    pub began: Time,
    /// False for the run's own worktree, where nothing is the user's only copy.
    pub keeps_copies: bool,
    pub folders: HashMap<PathBuf, Folder>,
    /// As each was first seen.
    pub folder_modes: HashMap<PathBuf, u32>,
    /// Oldest first. A committed file that has not changed has none.
    pub histories: BTreeMap<PathBuf, Vec<Version>>,
    /// The files that have a history although their folder is not followed.
    pub singled_out: BTreeSet<PathBuf>,
    pub made: HashSet<PathBuf>,
    pub periods: Vec<(Time, Period)>,
    pub git: GitState,
    pub copies: u32,
    pub copied_bytes: u64,
    pub ignored_files: usize,
}

impl State {
    pub fn period(&self) -> &Period {
        self.periods.last().map_or(&Period::Idle { has_jobs: false }, |(_, period)| period)
    }

    pub fn has_jobs(&self) -> bool {
        let latest = self.periods.iter().rfind(|(_, period)| matches!(period, Period::Idle { .. }));
        latest.is_some_and(|(_, period)| *period == Period::Idle { has_jobs: true })
    }

    /// The folder that holds `path`, if that is followed.
    pub fn folder_of(&self, path: &Path) -> Option<&Folder> {
        self.folders.get(path.parent()?).filter(|folder| folder.is_followed())
    }

    /// As it was last seen.
    pub fn file(&self, path: &Path) -> Option<FileState> {
        match self.folder_of(path) {
            Some(folder) => folder.files.get(path.file_name()?).copied(),
            None => self.histories.get(path)?.last()?.file,
        }
    }

    pub fn set_file(&mut self, path: &Path, file: Option<FileState>) {
        let folder = path.parent().and_then(|parent| self.folders.get_mut(parent)).filter(|it| it.is_followed());
        let Some((folder, name)) = folder.zip(path.file_name()) else {
            self.singled_out.insert(path.into());
            return;
        };
        let before = match file {
            Some(file) => folder.files.insert(name.into(), file),
            None => folder.files.remove(name),
        };
        if folder.reach == Reach::Ignored {
            let count = self.ignored_files + usize::from(file.is_some());
            self.ignored_files = count.saturating_sub(before.is_some().into());
        }
    }

    fn forget_folder(&mut self, path: &Path) {
        let inner = self.folders.remove(path).into_iter().flat_map(|folder| folder.folders);
        inner.for_each(|name| self.forget_folder(&path.join(name)));
    }

    fn siblings(&mut self, path: &Path) -> Option<&mut HashSet<OsString>> {
        Some(&mut self.folders.get_mut(path.parent()?)?.folders)
    }

    fn version(&mut self, Name(path): &Name, index: usize) -> Option<&mut Version> {
        self.histories.get_mut(path)?.get_mut(index)
    }

    pub fn apply(&mut self, line: &Line) {
        match line {
            Line::Begun { at, keeps_copies, .. } => (self.began, self.keeps_copies) = (*at, *keeps_copies),
            Line::Folder { path: Name(path), mode, reach, files } => {
                self.forget_folder(path);
                self.siblings(path).into_iter().for_each(|names| names.extend(path.file_name().map(Into::into)));
                self.folder_modes.entry(path.clone()).or_insert(*mode);
                self.ignored_files += if *reach == Reach::Ignored { files.len() } else { 0 };
                let files = files.iter().map(|(Name(name), file)| (name.into(), *file)).collect();
                self.folders.insert(path.clone(), Folder { reach: *reach, files, folders: HashSet::new() });
            }
            Line::FolderGone(Name(path)) => {
                self.forget_folder(path);
                self.siblings(path).zip(path.file_name()).map(|(names, name)| names.remove(name));
            }
            Line::File(Name(path), version) => {
                let before = Version::new(Author::Nobody, self.file(path), Content::InTree);
                self.set_file(path, version.file);
                if let Content::Copied(number) = version.content {
                    self.copies = self.copies.max(number + 1);
                    let is_later = version.author != Author::Start;
                    self.copied_bytes += version.file.filter(|_| is_later).map_or(0, |file| file.bytes);
                }
                let history = self.histories.entry(path.clone()).or_default();
                if history.is_empty() && !matches!(version.author, Author::Start | Author::Nobody) {
                    history.push(before);
                }
                history.push(Version { head: self.git.users_commit.clone(), ..version.clone() });
            }
            Line::Restamped(Name(path), file) => {
                self.set_file(path, Some(*file));
                let last = self.histories.get_mut(path).and_then(|history| history.last_mut());
                last.into_iter().for_each(|version| version.file = Some(*file));
            }
            Line::Made(Name(path)) => drop(self.made.insert(path.clone())),
            Line::Period(at, period) => self.periods.push((*at, period.clone())),
            Line::Git(git) => self.git = (**git).clone(),
            Line::Past(path, index) => self.version(path, *index).into_iter().for_each(|it| it.is_past = true),
            Line::Rescued(path, index) => self.version(path, *index).into_iter().for_each(|it| it.is_rescued = true),
        }
    }
}
