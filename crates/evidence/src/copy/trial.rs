//! A trial copy: a disposable folder that is shown one tree after another.

use super::dependencies::{self, Given};
use super::environment::{self, Origin};
use super::folders::Folder;
use super::listing::Listing;
use super::neighbours;
use super::relocation::Relocation;
use super::tree::{TreeFolder, View};
use super::untracked::Untracked;
use crate::progress::Progress;
use crate::request::{Repository, Scratch};
use crate::runner::Runner;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::limits::{CACHED_COPY_BYTES, CACHED_COPY_FILES};
use agents_git::git;
use agents_git::snapshot::{Checkout, Name};
use agents_host::files;
use agents_host::shell::Workdir;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const BUILT_NOTE: &str = "built";

/// A scratch folder has at most one copy for each. A read-only role can write in its own, so no check may trust that.
#[derive(Clone, Copy)]
pub enum Purpose {
    Checks,
    Shell,
    /// For the tools that read, where the commit under review is not in the checkout.
    Reading,
    BaseShell,
    /// The reviewer may edit it.
    Scratch,
    Reproducer,
}

/// Of their folders, in that order.
pub(super) const NAMES: [&str; 6] = ["checks", "shell", "reading", "base", "scratch", "reproducer"];

impl Purpose {
    /// The top of that copy of `origin`, if there is one.
    pub fn root(self, scratch: &Scratch, origin: &Path) -> PathBuf {
        neighbours::place(&scratch.copies.join(NAMES[self as usize]).join("tree"), origin)
    }
}

/// It is made when it is first shown a tree and then reused. It is locked for as long as this lives.
pub struct TrialCopy<'a> {
    runner: Runner<'a>,
    pub(super) source: &'a Checkout,
    /// Holds the copy, and beside it its git folder and our notes on it.
    pub(super) home: PathBuf,
    pub workdir: Workdir,
    pub(super) relocation: Relocation,
    pub(super) origin: &'a Path,
    pub(super) needs: PathBuf,
    /// Until the environment and the neighbours have been brought up to date, which is done once.
    surroundings: Option<Origin<'a>>,
    /// The paths of the tree that it was last shown.
    shown: Option<Listing>,
    _lock: File,
}

/// They are absent while the copy changes, so one that was left half made is begun again.
#[derive(Serialize, Deserialize)]
struct Notes {
    source: Name,
    /// No file of the tree was written before this.
    written: SystemTime,
    /// Absent while it holds nothing but a tree.
    given: Option<Given>,
}

impl<'a> TrialCopy<'a> {
    /// Waits while another process uses the copy.
    pub fn open(repository: &Repository<'a>, scratch: &Scratch, purpose: Purpose, runner: Runner<'a>) -> Result<Self> {
        let name = NAMES[purpose as usize];
        let lock = loop {
            runner.require_wanted()?;
            if let Some(lock) = files::try_lock(&scratch.lock(name))? {
                break lock;
            }
        };
        let home = scratch.copies.join(name);
        let Repository { source, origin, worktree, within } = *repository;
        let root = purpose.root(scratch, origin);
        let directory = root.components().chain(within.components()).collect();
        let known: Vec<_> = [origin, &*source.root].into_iter().chain(worktree.map(|(top, _)| top)).collect();
        let relocation =
            Relocation::new(&known, root.clone(), home.clone()).within(repository.checks_folder(runner.checks));
        let workdir = Workdir { root, directory, ..Workdir::default() };
        let worktree_scratch = worktree.filter(|(top, _)| *top == source.root).map(|(_, scratch)| scratch);
        let surroundings = Some(Origin { source: &source.root, worktree_scratch });
        let needs = scratch.needs.clone();
        Ok(Self { runner, source, origin, home, needs, workdir, relocation, surroundings, shown: None, _lock: lock })
    }

    /// Makes the copy hold `view` and nothing that an earlier tree or command left, then runs the set-up command.
    /// `added` are files of the source that no tree holds.
    pub fn show(&mut self, view: View, untracked: &Untracked, added: &[PathBuf]) -> Result<()> {
        self.shown = Some(self.write(view, untracked)?);
        for path in added {
            Folder::read(&self.source.root, path, |_| true).copy(&self.relocation)?;
        }
        self.set_up(view)
    }

    /// As [`Self::show`], but the set-up is left to the caller.
    pub fn show_without_set_up(&mut self, view: View, untracked: &Untracked) -> Result<()> {
        self.shown = Some(self.write(view, untracked)?);
        Ok(())
    }

    /// The folders that are the copy's own, without our notes on it.
    pub fn own_folders(&self) -> Result<Vec<PathBuf>> {
        let build = self.relocation.build_folder();
        files::create_private_dir(&build)?;
        Ok(vec![self.workdir.root.clone(), self.relocation.environment_folder(), build])
    }

    /// A number that changes when a command alters the dependencies that the copy was given.
    pub fn state_of_dependencies(&self) -> u64 {
        let notes = std::fs::read(self.home.join("copied.json")).unwrap_or_default();
        let given = serde_json::from_slice::<Notes>(&notes).ok().and_then(|notes| notes.given).unwrap_or_default();
        let environment = Folder::read(&self.relocation.environment_folder(), "".as_ref(), |_| true);
        let folders = given.keys().map(|path| Folder::read(&self.workdir.root, &path.0, |_| true));
        folders.chain([environment]).map(|folder| folder.fingerprint()).fold(0, u64::wrapping_add)
    }

    /// Writes the files of `commit` alone, once, for tools that only read.
    pub fn show_files(&self, commit: &str) -> Result<()> {
        let written = self.home.join("written");
        if written.exists() {
            return Ok(());
        }
        files::create_private_dir(&self.workdir.directory)?;
        let view = View { tree: commit, head: Some(commit), staged: true };
        self.folder().write(view, &Listing::of(self.source, commit)?)?;
        files::write_scratch(&written, "")
    }

    /// Removes the copy, but for the files of a tree that has many and is not too large.
    pub fn strip(self) -> Result<()> {
        let listing = self.shown.as_ref().filter(|listing| listing.files.len() >= CACHED_COPY_FILES);
        let Some((listing, notes)) = listing.zip(self.take_notes()?) else { return files::remove_tree(&self.home) };
        let size = |path: &PathBuf| self.workdir.root.join(path).symlink_metadata().map_or(0, |it| it.len());
        if listing.has_submodules() || listing.files.iter().map(size).sum::<u64>() > CACHED_COPY_BYTES {
            return files::remove_tree(&self.home);
        }
        self.folder().remove_strays(listing, None)?;
        neighbours::clear(&self.workdir.root, self.origin, true)?;
        let is_kept = |path: &PathBuf| self.workdir.root.starts_with(path) || *path == self.git_dir();
        let beside = self.home.read_dir().at("list", &self.home)?.flatten().map(|entry| entry.path());
        beside.filter(|path| !is_kept(path)).try_for_each(|path| files::remove_tree(&path))?;
        self.put_notes(&Notes { given: None, ..notes })
    }

    /// Frees its room on the disk.
    pub fn discard(self) {
        let _ = files::remove_tree(&self.home);
    }

    /// The files of the tree that a command has changed or removed.
    pub fn altered(&self) -> Result<Vec<PathBuf>> {
        self.folder().altered()
    }

    /// Whether the set-up was seen to make files beside the dependencies, as a build does.
    pub fn has_built(&self) -> bool {
        self.home.join(BUILT_NOTE).exists()
    }

    /// The place in the copy of a path that leads into a checkout.
    pub fn twin(&self, path: &Path) -> Option<PathBuf> {
        self.relocation.twin(path)
    }

    fn take_notes(&self) -> Result<Option<Notes>> {
        let file = self.home.join("copied.json");
        let notes = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Notes>(&bytes).ok());
        let notes = notes.filter(|notes| notes.source.0 == self.source.root);
        notes.iter().try_for_each(|_| std::fs::remove_file(&file).at("remove", &file))?;
        Ok(notes)
    }

    fn put_notes(&self, notes: &Notes) -> Result<()> {
        files::write_scratch(&self.home.join("copied.json"), serde_json::to_vec(notes).expect("plain data"))
    }

    pub(super) fn write(&mut self, view: View, untracked: &Untracked) -> Result<Listing> {
        (self.runner.progress)(Progress::Copying);
        let (earlier, source) = (self.take_notes()?, self.source);
        if earlier.is_none() {
            files::remove_tree(&self.home)?;
            self.relocation.environments.clear();
        }
        files::create_private_dir(&self.workdir.root)?;
        neighbours::clear(&self.workdir.root, self.origin, false)?;
        if let Some(origin) = self.surroundings.take() {
            environment::bring(&origin, &mut self.relocation)?;
            self.relocation.link_neighbours();
        }
        let (folder, given) = (self.folder(), earlier.as_ref().and_then(|notes| notes.given.as_ref()));
        let listing = std::thread::scope(|scope| {
            let listing = scope.spawn(|| Listing::of(source, view.tree));
            untracked.listed().and(listing.join().expect("git calls do not panic"))
        })?;
        let wanted = dependencies::find(untracked, &listing, given)?;
        folder.remove_strays(&listing, Some(&wanted.paths()))?;
        let mut written = earlier.as_ref().map(|notes| notes.written);
        // Build tools skip sources that are older than what was copied after them, or than their own record of a
        // build whose output has just been removed.
        let are_too_old = || self.has_built() || wanted.latest_write(given) >= written;
        if written.is_some() && (are_too_old() || wanted.displaces_files(&self.relocation, given)) {
            folder.write_files(git::empty_tree(view.tree))?;
            written = None;
        }
        let given = Some(wanted.copy(&self.relocation, given)?);
        let written = written.unwrap_or_else(SystemTime::now);
        folder.write(view, &listing)?;
        files::create_private_dir(&self.workdir.directory)?;
        self.relocation.prepare()?;
        self.workdir.variables = self.relocation.variables();
        self.workdir.fence = self.relocation.fence();
        self.put_notes(&Notes { source: Name(source.root.clone()), written, given })?;
        Ok(listing)
    }

    pub(super) fn set_up(&self, view: View) -> Result<()> {
        if self.runner.checks.setup.is_none() {
            return Ok(());
        }
        let before = self.folder().strays()?;
        let outcome = self.runner.set_up(&self.workdir);
        if self.folder().strays()?.iter().any(|path| !before.contains(path)) {
            files::write_scratch(&self.home.join(BUILT_NOTE), "")?;
        }
        // It may have rewritten a tracked file, such as a lock file.
        self.folder().write_files(view.tree).and(outcome)
    }

    fn folder(&self) -> TreeFolder<'a> {
        TreeFolder { source: self.source, root: self.workdir.root.clone(), git_dir: self.git_dir() }
    }

    pub(super) fn git_dir(&self) -> PathBuf {
        self.home.join("git")
    }
}
