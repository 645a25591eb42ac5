//! The ignored files that are too many to follow. They are listed on the disk and compared in one pass, so any number
//! of them takes the same memory.

use super::Record;
use super::journal::{Author, FileState, Reach, Time};
use agents_base::error::IoContext;
use agents_base::limits::CONCERN_FACTS;
use agents_base::{Result, expendable};
use agents_evidence::owned::{self, ToolsFolder};
use agents_git::git;
use agents_host::files;
use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const FILE: &str = "inventory";
/// The kinds of entry: a file; a repository's `.git`; a tool's folder; and a folder in one of packages, whose size is
/// the number of its entries.
const KINDS: [u8; 4] = *b"fgtd";

/// The first of some paths, with what stands for them all.
#[derive(Default)]
pub struct Tally {
    pub first: Vec<PathBuf>,
    pub count: usize,
    pub fingerprint: u64,
}

impl Tally {
    /// `version` tells it from another loss at the same path.
    pub fn add(&mut self, path: &Path, version: impl Hash) {
        self.first.extend((self.count < CONCERN_FACTS).then(|| path.into()));
        self.count += 1;
        self.fingerprint = self.fingerprint.wrapping_add(hash((path, version)));
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

struct Entry {
    kind: u8,
    identity: (u64, u64, Time),
    path: PathBuf,
}

fn entries(file: &Path) -> impl Iterator<Item = Entry> + use<> {
    let lines =
        File::open(file).into_iter().flat_map(|file| BufReader::new(file).split(0)).map_while(std::io::Result::ok);
    lines.filter_map(|line| {
        let mut fields = line.splitn(5, |byte| *byte == b' ');
        let kind = *fields.next()?.first()?;
        let mut number = || std::str::from_utf8(fields.next()?).ok()?.parse::<i128>().ok();
        let identity = (number()? as u64, number()? as u64, number()? as Time);
        Some(Entry { kind, identity, path: git::path(fields.next()?).into() })
    })
}

/// Gives `visit` each entry at or below `top`, and enters the folders for which it answers true.
pub fn walk(root: &Path, top: &Path, visit: &mut dyn FnMut(&Path, &Metadata) -> bool) {
    let mut open = Vec::new();
    let mut next = root.join(top).symlink_metadata().ok().map(|found| (top.to_owned(), found));
    while next.is_some() || !open.is_empty() {
        if let Some((path, _)) = next.take().filter(|(path, found)| visit(path, found) && found.is_dir()) {
            open.extend(root.join(&path).read_dir().ok().map(|entries| (path, entries)));
        }
        match open.last_mut().map(|(folder, entries)| (folder, entries.next())) {
            Some((folder, Some(Ok(entry)))) => {
                next = entry.metadata().ok().map(|it| (folder.join(entry.file_name()), it))
            }
            _ => drop(open.pop()),
        }
    }
}

/// The identity of a `.git`. Its size is 0 for a folder, which holds a history, and 1 for a file that names one.
fn repository(found: &Metadata) -> (u64, u64, Time) {
    (FileState::of(found).inode, u64::from(!found.is_dir()), 0)
}

fn entry_count(folder: &Path) -> u64 {
    folder.read_dir().into_iter().flatten().flatten().filter(|entry| !is_scratch(entry.file_name().as_ref())).count()
        as u64
}

/// Tools write such things among the packages as they run.
pub fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with('.') && name != ".pnpm") || name == "__pycache__"
}

impl Record {
    /// Lists all folders that are not followed anew.
    pub(super) fn take_inventory(&mut self) -> Result<()> {
        let (root, file) = (self.root(), self.folder.join(FILE));
        let bulk = self.state.folders.iter().filter(|(_, folder)| folder.reach == Reach::Bulk);
        let bulk: Vec<_> = bulk.map(|(path, _)| path.clone()).collect();
        let repositories = entries(&file).filter(|entry| entry.kind == KINDS[1]).map(|entry| entry.path);
        let repositories: Vec<_> = repositories
            .filter(|path| root.join(path).exists() && !bulk.iter().any(|it| path.starts_with(it)))
            .collect();
        files::remove_tree(&file)?;
        self.add_to_inventory(&bulk, &repositories)
    }

    pub(super) fn add_to_inventory(&self, folders: &[PathBuf], repositories: &[PathBuf]) -> Result<()> {
        if !self.state.keeps_copies || (folders.is_empty() && repositories.is_empty()) {
            return Ok(());
        }
        let (root, file, [of_file, of_git, of_tool, of_packages]) = (self.root(), self.folder.join(FILE), KINDS);
        let (mut output, mut outcome) = (BufWriter::new(files::open_private(&file)?), Ok(()));
        let mut write = |kind: u8, (inode, size, time): (u64, u64, Time), path: &Path| {
            let about = format!("{} {inode} {size} {time} ", char::from(kind));
            if let Err(cause) = output.write_all(&[about.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()) {
                outcome = Err(cause);
            }
        };
        let mut visit = |path: &Path, found: &Metadata| {
            let (whole, identity) = (root.join(path), FileState::of(found).identity());
            if path.ends_with(".git") {
                write(of_git, repository(found), path);
            } else if !found.is_dir() {
                if (found.is_file() || found.is_symlink()) && !expendable::is_litter(path) {
                    write(of_file, identity, path);
                }
            } else if self.checkout.is_other_worktree(path) {
                write(of_git, (0, 1, 0), &path.join(".git"));
            } else if let Some(kind) = owned::tools_folder(&whole) {
                write(of_tool, identity, path);
                walk(root, path, &mut |inner, found| {
                    let counts =
                        kind == ToolsFolder::Packages && found.is_dir() && (inner == path || !is_scratch(inner));
                    counts.then(|| {
                        write(of_packages, (0, entry_count(&root.join(inner)), FileState::of(found).written), inner)
                    });
                    counts
                });
            } else {
                return !self.is_ours(&whole);
            }
            false
        };
        repositories.iter().chain(folders).for_each(|top| walk(root, top, &mut visit));
        outcome.and_then(|()| output.flush()).at("write", &file)
    }

    /// The listed files that are lost, and the paths whose change is only to be shown. `copy` is the checks' own.
    pub fn compare_inventory(&self, copy: &Path) -> (Tally, Tally) {
        let (root, file, [of_file, of_git, of_tool, _]) = (self.root(), self.folder.join(FILE), KINDS);
        let now = |entry: &Entry| root.join(&entry.path).symlink_metadata().ok().map(|found| FileState::of(&found));
        let compare = |moved: &dyn Fn(&Entry) -> bool, missing: &mut HashSet<u64>| {
            let (mut lost, mut shown, mut tools) = (Tally::default(), Tally::default(), None);
            for entry in entries(&file).filter(|entry| !self.state.histories.contains_key(&entry.path)) {
                let (path, (_, size, written)) = (&entry.path, entry.identity);
                if entry.kind == of_tool {
                    tools = Some(path.clone());
                }
                match now(&entry) {
                    Some(now) if entry.kind == of_file => match self.overwritten(&entry, now, copy) {
                        Some(true) => lost.add(path, written),
                        Some(false) => shown.add(path, ()),
                        None => {}
                    },
                    None if entry.kind == of_file && !moved(&entry) => {
                        missing.insert(hash(entry.identity));
                        lost.add(path, written);
                    }
                    None if entry.kind == of_git && self.is_lost_repository(&entry) => lost.add(path, ()),
                    _ if [of_file, of_git].contains(&entry.kind) => {}
                    Some(now)
                        if entry.kind == of_tool || now.written == written || entry_count(&root.join(path)) >= size => {
                    }
                    _ => tools.take().into_iter().for_each(|top| shown.add(&top, ())),
                }
            }
            (lost, shown)
        };
        let mut missing = HashSet::new();
        let found = compare(&|_| false, &mut missing);
        let count = missing.len();
        walk(root, "".as_ref(), &mut |path, found| {
            missing.remove(&hash(FileState::of(found).identity()));
            !missing.is_empty() && !path.ends_with(".git")
        });
        if missing.len() == count {
            found
        } else {
            compare(&|it| !missing.contains(&hash(it.identity)), &mut HashSet::new())
        }
    }

    /// Whether a file that is there has been lost, if it has changed in a way that is worth a word.
    fn overwritten(
        &self,
        Entry { path, identity: (inode, bytes, written), .. }: &Entry,
        now: FileState,
        copy: &Path,
    ) -> Option<bool> {
        // A move to another disk keeps only whole seconds.
        let is_same_time =
            now.written == *written || (now.inode != *inode && now.written / 1_000_000_000 == written / 1_000_000_000);
        if now.bytes == *bytes && is_same_time {
            return None;
        }
        let is_made =
            || self.is_made_in(copy, path, &[*written, now.written]) || owned::is_compiled(&self.root().join(path));
        match self.author_at(now.changed) {
            Author::Command if !expendable::is_log(path) && !is_made() => Some(true),
            Author::Checks | Author::User if expendable::is_cache(path) => None,
            _ => Some(false),
        }
    }

    /// Not if its folder was only renamed, nor if it was a worktree that git has been told is gone.
    fn is_lost_repository(&self, Entry { path, identity, .. }: &Entry) -> bool {
        let (whole, mut is_elsewhere) = (self.root().join(path), false);
        walk(self.root(), "".as_ref(), &mut |path, found| {
            is_elsewhere |= path.ends_with(".git") && repository(found) == *identity;
            !is_elsewhere && !path.ends_with(".git")
        });
        let worktrees = self.checkout.line(&["worktree", "list", "--porcelain"]).unwrap_or_default();
        let is_listed = worktrees.lines().any(|line| line.strip_prefix("worktree ").map(Path::new) == whole.parent());
        !is_elsewhere && (identity.1 == 0 || is_listed)
    }
}
