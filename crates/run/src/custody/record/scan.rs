//! Finds the files whose stamps differ from the record's.

use super::Record;
use super::journal::{FileState, Line, Reach};
use agents_base::expendable;
use agents_base::limits::KEPT_IGNORED_FILES;
use agents_evidence::owned;
use agents_git::disk;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Of files in ignored folders that are followed. It leaves room for those that come after the start.
const IGNORED_FILES: usize = 2 * KEPT_IGNORED_FILES;

#[derive(Default)]
pub struct Found {
    /// Each with what is there now.
    pub changes: BTreeMap<PathBuf, Option<FileState>>,
    /// Folders that are gone. They stay in the record until their files have been noted.
    pub gone: Vec<PathBuf>,
    /// New folders that are too large to follow, or a tool's.
    pub bulk: Vec<PathBuf>,
    /// The `.git` of each repository inside the checkout that was read.
    pub repositories: Vec<PathBuf>,
}

pub struct Scan<'a> {
    record: &'a mut Record,
    /// At the start, the reach of each ignored folder has been chosen for it.
    chosen: Option<&'a BTreeMap<PathBuf, Reach>>,
    found: Found,
    unread: BTreeSet<PathBuf>,
    new_folders: BTreeMap<PathBuf, u32>,
    /// How many more files in ignored folders can be followed.
    room: usize,
}

/// How many files there are to follow in an ignored folder, or `None` if more than `most`.
pub fn count(root: &Path, top: &Path, most: usize) -> Option<usize> {
    let (mut unread, mut files, mut folders) = (vec![root.join(top)], 0, 0);
    while let Some(folder) = unread.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.file_name() != ".git") {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files += usize::from(!expendable::is_litter(entry.file_name().as_ref()));
            } else if owned::tools_folder(&entry.path()).is_none() {
                folders += 1;
                unread.push(entry.path());
            }
            if files.max(folders) > most {
                return None;
            }
        }
    }
    Some(files)
}

impl<'a> Scan<'a> {
    /// `suspects` are the only paths that can have changed, if that is known.
    pub fn of(
        record: &'a mut Record,
        suspects: Option<BTreeSet<PathBuf>>,
        chosen: Option<&'a BTreeMap<PathBuf, Reach>>,
    ) -> Found {
        let (room, (found, unread, new_folders)) =
            (IGNORED_FILES.saturating_sub(record.state.ignored_files), Default::default());
        let mut scan = Self { record, chosen, found, unread, new_folders, room };
        match suspects {
            Some(paths) => paths.into_iter().for_each(|path| scan.suspect(path)),
            None => drop(scan.unread.insert(PathBuf::new())),
        }
        while !scan.unread.is_empty() || !scan.new_folders.is_empty() {
            while let Some(folder) = scan.unread.pop_first() {
                scan.read(folder);
            }
            scan.admit_folders();
        }
        scan.found
    }

    fn suspect(&mut self, path: PathBuf) {
        let Some((folder, parent)) = self.record.state.folder_of(&path).zip(path.parent()) else { return };
        let found = disk::metadata(self.record.root(), &path);
        let name = path.file_name().unwrap_or_default();
        // On a disk that ignores case, a file also answers to a name that it no longer has.
        let may_be_alias = found.is_some() && !folder.files.contains_key(name) && !folder.folders.contains(name) && {
            let mut known = folder.files.keys().chain(&folder.folders);
            known.any(|other| other.eq_ignore_ascii_case(name))
        };
        if may_be_alias || (name == ".git" && !parent.as_os_str().is_empty()) {
            self.unread.insert(parent.into());
        } else if name != ".git" {
            self.visit(path, found);
        }
    }

    fn read(&mut self, path: PathBuf) {
        let Record { checkout, watch, state, .. } = &mut *self.record;
        let Some(known) = state.folders.get(&path).filter(|folder| folder.is_followed()) else { return };
        watch.add(&checkout.root, &path);
        // What cannot be listed is not known to have changed.
        let Ok(entries) = checkout.root.join(&path).read_dir() else { return };
        let (mut names, mut differing) = (HashSet::new(), Vec::new());
        for entry in entries.flatten() {
            let name = entry.file_name();
            match entry.metadata() {
                _ if name == ".git" => {}
                Ok(found) if known.files.get(&name) != Some(&FileState::of(&found)) => {
                    differing.push((path.join(&name), Some(found)))
                }
                _ => {}
            }
            names.insert(name);
        }
        if names.contains(std::ffi::OsStr::new(".git")) && !path.as_os_str().is_empty() {
            self.found.repositories.push(path.join(".git"));
            if checkout.is_other_worktree(&path) {
                return self.record.note(Line::Folder {
                    path: path.into(),
                    mode: 0,
                    reach: Reach::Apart,
                    files: Vec::new(),
                });
            }
        }
        let gone = known.files.keys().chain(&known.folders).filter(|name| !names.contains(*name));
        differing.extend(gone.map(|name| (path.join(name), None)));
        differing.into_iter().for_each(|(path, found)| self.visit(path, found));
    }

    fn visit(&mut self, path: PathBuf, found: Option<Metadata>) {
        let state = &self.record.state;
        let is_followed = |found: &&Metadata| (found.is_file() || found.is_symlink()) && !expendable::is_litter(&path);
        let (before, now) = (state.file(&path), found.as_ref().filter(is_followed).map(FileState::of));
        let takes_room = before.is_none() && state.folder_of(&path).is_some_and(|it| it.reach == Reach::Ignored);
        if before != now && (!takes_room || self.room > 0) {
            self.room -= usize::from(takes_room);
            self.found.changes.insert(path.clone(), now);
        }
        match (state.folders.contains_key(&path), found.filter(Metadata::is_dir)) {
            (true, Some(_)) => drop(self.unread.insert(path)),
            (false, Some(found)) => drop(self.new_folders.insert(path, found.mode())),
            (true, None) => {
                self.lose(&path);
                self.found.gone.push(path);
            }
            (false, None) => {}
        }
    }

    fn lose(&mut self, top: &Path) {
        let mut unread = vec![top.to_owned()];
        while let Some(path) = unread.pop() {
            let Some(folder) = self.record.state.folders.get(&path) else { continue };
            self.found.changes.extend(folder.files.keys().map(|name| (path.join(name), None)));
            unread.extend(folder.folders.iter().map(|name| path.join(name)));
        }
    }

    fn admit_folders(&mut self) {
        let folders = std::mem::take(&mut self.new_folders);
        let is_inner =
            |record: &Record, path: &Path| record.state.folder_of(path).is_some_and(|it| it.reach == Reach::Ignored);
        let asked: Vec<_> = folders.keys().filter(|it| self.chosen.is_none() && !is_inner(self.record, it)).collect();
        // If git cannot say, the folder is followed.
        let ignored = self.record.checkout.among_ignored(&asked).unwrap_or_default();
        for (path, mode) in folders {
            let (whole, is_inner) = (self.record.root().join(&path), is_inner(self.record, &path));
            let reach = match self.chosen.and_then(|chosen| chosen.get(&path)) {
                _ if self.record.is_ours(&whole) => Reach::Apart,
                Some(reach) => *reach,
                None if !is_inner && !ignored.contains(&path) => Reach::Followed,
                None if owned::tools_folder(&whole).is_some() => Reach::Bulk,
                None if self.chosen.is_none() && count(self.record.root(), &path, self.room).is_none() => Reach::Bulk,
                None => Reach::Ignored,
            };
            self.found.bulk.extend((reach == Reach::Bulk).then(|| path.clone()));
            self.record.note(Line::Folder { path: path.clone().into(), mode, reach, files: Vec::new() });
            self.unread.insert(path);
        }
    }
}

impl Record {
    /// Whether a folder is Pi's own, which holds the runs, or that of their copies. A home may be a checkout.
    pub(super) fn is_ours(&self, folder: &Path) -> bool {
        // The record lies in a run's folder, in its session's, in that of all runs.
        self.folder.ancestors().take(5).any(|above| above == folder)
            || (folder.ends_with("pi-worktrees") && folder == agents_host::paths::visible_home())
    }
}
