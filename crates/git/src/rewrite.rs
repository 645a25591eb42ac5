//! Changes a checkout's files and index at a few paths. All that is slow or needs room, such as a smudge filter,
//! happens in a folder of our own first. Then each file is renamed into place, so it is always the old or the new.

use super::disk::{self, ChangeMark, Disk, Entry, Index, Step, file};
use super::guard;
use crate::git;
use crate::snapshot::{ABSENT_MODE, Checkout};
use agents_base::error::IoContext;
use agents_base::paths::{names, some_of};
use agents_base::{Error, PROGRAM, Result};
use agents_host::process::{self, Capture};
use agents_host::signals::Watch;
use agents_host::{files, sweep};
use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The part of a run that a landing's programs are marked with.
pub const PART: &str = "landing";
pub const POLL: Duration = Duration::from_millis(2);
/// An editor's `git status` holds the index for a moment.
const INDEX_WAIT: Duration = Duration::from_secs(2);
const LOCK_PREFIX: &str = "Held by pi-tmux-agents for ";
/// Beside a file that lies on another disk than its repository.
const PARTIAL_NAME: &str = ".pi-tmux-agents-partial";

/// The run for which files are rewritten. What a kill leaves behind carries its name.
pub trait Owner {
    /// Its folder, by which its programs are marked.
    fn path(&self) -> &Path;
    fn session(&self) -> &str;
    fn run_id(&self) -> &str;
}

pub fn cancelled() -> Error {
    Error::refused("cancelled", "Interrupted; nothing was changed.", "Give the command again.")
}

/// What is to change, and how the files looked when that was decided.
#[derive(Default)]
pub struct Rewrite {
    pub files: Vec<Step>,
    pub index: Vec<Step>,
    pub marks: HashMap<PathBuf, ChangeMark>,
    /// Those of `files` that are to be exactly as they once were, of which git knows too little.
    pub exact: HashMap<PathBuf, Exact>,
    /// For folders that must be made.
    pub folder_modes: HashMap<PathBuf, u32>,
}

pub struct Exact {
    /// A file or a link to copy, in place of what git would write.
    pub source: Option<PathBuf>,
    pub mode: u32,
    /// Its size, which tells what line endings it had.
    pub bytes: u64,
}

impl Exact {
    fn make(&self, new: &Path) -> std::io::Result<()> {
        if let Some(source) = &self.source {
            std::fs::create_dir_all(new.parent().unwrap_or(new))?;
            files::copy_entry(source, new)?;
        }
        let found = new.symlink_metadata()?;
        if found.is_file() && found.len() != self.bytes {
            let text = std::fs::read(new)?;
            let lines: Vec<_> =
                text.split(|byte| *byte == b'\n').map(|it| it.strip_suffix(b"\r").unwrap_or(it)).collect();
            let mut spellings = [&b"\n"[..], b"\r\n"].into_iter().map(|ending| lines.join(ending));
            spellings.find(|text| text.len() as u64 == self.bytes).map_or(Ok(()), |text| std::fs::write(new, text))?;
        }
        if found.is_file() { files::set_mode(new, self.mode) } else { Ok(()) }
    }
}

/// A rewrite whose new files are ready.
pub struct Prepared<'a> {
    rewrite: &'a Rewrite,
    checkout: &'a Checkout,
    owner: &'a dyn Owner,
}

/// Git's own lock on the index. It says whose it is, so that one left by a kill can be told from any other.
pub struct IndexLock(PathBuf);

fn work_folder(checkout: &Checkout, owner: &dyn Owner) -> PathBuf {
    checkout.git_dir().join(format!("{PROGRAM}-{}", owner.run_id()))
}

fn lock_text(owner: &dyn Owner) -> String {
    format!("{LOCK_PREFIX}{} --run {}\n", owner.session(), owner.run_id())
}

/// Removes what an earlier rewrite of this run's left in the checkout's git folder.
pub fn tidy(checkout: &Checkout, owner: &dyn Owner) -> Result<()> {
    let (folder, lock) = (work_folder(checkout, owner), checkout.git_dir().join("index.lock"));
    if folder.exists() {
        sweep::end_marked(owner.path(), Some(PART));
        files::remove_tree(&folder)?;
    }
    if std::fs::read(&lock).is_ok_and(|text| text == lock_text(owner).as_bytes()) {
        std::fs::remove_file(&lock).at("remove", &lock)?;
    }
    Ok(())
}

impl Rewrite {
    /// The way back from `files` and `index`, for those of them that were done and have not been touched since.
    pub fn back(checkout: &Checkout, files: &[Step], index: &[Step]) -> Result<Self> {
        for step in files {
            let _ = std::fs::remove_file(checkout.root.join(&step.path).with_file_name(PARTIAL_NAME));
        }
        let mut files: Vec<_> = files.iter().map(Step::reversed).collect();
        let disk = Disk::at(checkout, &files)?;
        files.retain(|step| disk.holds(&step.path, &step.from));
        let leaving = guard::leaving(&files);
        let is_free = |step: &&Step| guard::in_the_way(&checkout.root, step, &leaving).is_empty();
        let files = files.iter().filter(is_free).cloned().collect();
        let mut index: Vec<_> = index.iter().map(Step::reversed).collect();
        let staged = Index::at(checkout, &index)?;
        index.retain(|step| staged.entry(&step.path) == step.from);
        Ok(Self { files, index, marks: disk.marks, ..Self::default() })
    }

    /// `tree` has the attributes that hold afterwards. Nothing of the user's is touched.
    pub fn prepare<'a>(
        &'a self,
        checkout: &'a Checkout,
        owner: &'a dyn Owner,
        tree: &str,
        watch: &Watch,
    ) -> Result<Prepared<'a>> {
        tidy(checkout, owner)?;
        let (prepared, folder) = (Prepared { rewrite: self, checkout, owner }, work_folder(checkout, owner));
        files::create_private_dir(&folder)?;
        let by_git = self.files.iter().filter(|step| self.exact.get(&step.path).is_none_or(|it| it.source.is_none()));
        let written = by_git.filter_map(|step| Some((file(&step.to)?, step.path.as_path())));
        let written: Vec<_> = written.map(|(entry, path)| (entry.mode.as_str(), entry.object.as_str(), path)).collect();
        if !written.is_empty() {
            let index = checkout.empty_index()?;
            index.set(written)?;
            let mut git = index.command(&["checkout-index", "--all", "--force", "--prefix"]);
            if self.files.iter().any(|step| step.path.ends_with(".gitattributes")) {
                git.env("GIT_ATTR_SOURCE", tree);
            }
            run_until_interrupted(git.arg(folder.join("files/")), owner, watch)?;
        }
        for (path, exact) in &self.exact {
            exact.make(&folder.join("files").join(path)).at("restore", &checkout.root.join(path))?;
        }
        Ok(prepared)
    }

    /// For a caller that has nothing to do in between.
    pub fn carry_out(&self, checkout: &Checkout, owner: &dyn Owner, tree: &str, watch: &Watch) -> Result<()> {
        if self.files.is_empty() && self.index.is_empty() {
            return tidy(checkout, owner);
        }
        let prepared = self.prepare(checkout, owner, tree, watch)?;
        let lock = prepared.lock()?;
        prepared.apply(&lock)
    }
}

fn run_until_interrupted(git: &mut Command, owner: &dyn Owner, watch: &Watch) -> Result<()> {
    let git = sweep::mark(git, owner.path(), PART).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = process::spawn(git)?;
    let said = child.stderr.take().map(|pipe| Capture::start(pipe, 1000));
    loop {
        let status = child.try_wait().at("wait for", "git".as_ref())?;
        match status {
            // A filter that Ctrl-C ended may have left its file half written, with git none the wiser.
            _ if watch.interrupted() => {
                sweep::end_marked(owner.path(), Some(PART));
                return Err(cancelled());
            }
            Some(status) if status.success() => return Ok(()),
            Some(_) => {
                let said = said.map(Capture::finish).unwrap_or_default();
                let message = format!("git could not write the new files, and nothing was changed: {}", said.trim());
                return Err(Error::external("git_failed", message, "Mend what it reports, then try again."));
            }
            None => std::thread::sleep(POLL),
        }
    }
}

impl Prepared<'_> {
    /// Keeps git out, and refuses if anything has changed since the rewrite was decided.
    pub fn lock(&self) -> Result<IndexLock> {
        let (Rewrite { files, index, marks, .. }, root) = (self.rewrite, &self.checkout.root);
        let lock = self.lock_index()?;
        let staged = Index::at(self.checkout, index)?;
        let mut changed = guard::all_in_the_way(root, files);
        let edited = files.iter().filter(|step| marks.get(&step.path) != Some(&disk::change_mark(root, &step.path)));
        let restaged = index.iter().filter(|step| staged.entry(&step.path) != step.from);
        changed.extend(edited.chain(restaged).map(|step| step.path.clone()));
        if changed.is_empty() {
            return Ok(lock);
        }
        let message = format!("These changed in the meantime: {}. Nothing was changed.", some_of(&changed));
        Err(Error::refused("dirty_overlap", message, "Give the command again.").with("paths", names(&changed)))
    }

    fn lock_index(&self) -> Result<IndexLock> {
        let (path, deadline) = (self.checkout.git_dir().join("index.lock"), Instant::now() + INDEX_WAIT);
        let mut lock = tempfile::NamedTempFile::new_in(work_folder(self.checkout, self.owner)).at("write", &path)?;
        lock.write_all(lock_text(self.owner).as_bytes()).and_then(|()| lock.as_file().sync_all()).at("write", &path)?;
        while Instant::now() < deadline {
            match lock.persist_noclobber(&path) {
                Ok(_) => return Ok(IndexLock(path)),
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => lock = failure.file,
                Err(failure) => return Err(failure.error).at("write", &path),
            }
            std::thread::sleep(10 * POLL);
        }
        let hint = match std::fs::read_to_string(&path).unwrap_or_default().strip_prefix(LOCK_PREFIX) {
            Some(run) => format!("A `land` or `undo` was cut off. Give it again first, for {}.", run.trim()),
            None => "Let that git command finish. If none is running, delete the file.".into(),
        };
        Err(Error::refused("git_busy", format!("{} exists. Nothing was changed.", path.display()), hint))
    }

    pub fn apply(&self, _: &IndexLock) -> Result<()> {
        let (root, steps) = (&self.checkout.root, &self.rewrite.files);
        let new_files = work_folder(self.checkout, self.owner).join("files");
        for path in guard::leaving(steps) {
            std::fs::remove_file(root.join(path)).at("remove", &root.join(path))?;
        }
        for Step { path, to, .. } in steps {
            let place = root.join(path);
            match to {
                Some(entry) if entry.is_submodule() => std::fs::create_dir_all(&place).at("create", &place)?,
                Some(entry) => {
                    self.make_folders_above(path).at("write", &place)?;
                    let by_git = Some(entry).filter(|_| !self.rewrite.exact.contains_key(path));
                    put(&new_files.join(path), &place, by_git).at("write", &place)?
                }
                None => {}
            }
        }
        let here = std::env::current_dir().unwrap_or_default();
        for step in steps.iter().filter(|step| step.to.is_none()) {
            let folders = step.path.ancestors().filter(|folder| !folder.as_os_str().is_empty());
            for folder in
                folders.filter(|folder| disk::metadata(root, folder).is_some()).map(|folder| root.join(folder))
            {
                // Only an empty one goes.
                let _ = (folder != here).then(|| std::fs::remove_dir(folder));
            }
        }
        self.update_index()
    }

    fn make_folders_above(&self, path: &Path) -> std::io::Result<()> {
        let Some((folder, whole)) = path.parent().map(|folder| (folder, self.checkout.root.join(folder))) else {
            return Ok(());
        };
        if whole.is_dir() {
            return Ok(());
        }
        self.make_folders_above(folder)?;
        std::fs::create_dir(&whole)?;
        self.rewrite.folder_modes.get(folder).map_or(Ok(()), |mode| files::set_mode(&whole, mode | 0o700))
    }

    /// Each entry keeps the flags by which the user told git to overlook its file.
    fn update_index(&self) -> Result<()> {
        let steps = &self.rewrite.index;
        let Some(object) = steps.iter().find_map(|step| step.from.as_ref().or(step.to.as_ref())) else { return Ok(()) };
        let (real, new) = (self.checkout.git_dir().join("index"), work_folder(self.checkout, self.owner).join("index"));
        let before = Index::at(self.checkout, steps)?;
        if real.exists() {
            crate::snapshot::copy_index(&real, &new)?;
        }
        let update = |flags: &[&str], input: &[u8]| {
            let mut git = git::command(&self.checkout.root, &[&["update-index"], flags].concat());
            // In a group of its own, Ctrl-C does not reach it.
            sweep::mark(&mut git, self.owner.path(), PART).env("GIT_INDEX_FILE", &new).process_group(0);
            process::stdout(&mut git, input)
        };
        let absent = Entry { mode: ABSENT_MODE.into(), object: "0".repeat(object.object.len()) };
        let (removed, set): (Vec<_>, Vec<_>) = steps.iter().partition(|step| step.to.is_none());
        let line = |step: &&Step| {
            let Entry { mode, object } = step.to.as_ref().unwrap_or(&absent);
            [format!("{mode} {object}\t").into_bytes(), disk::nul_separated([step.path.as_path()])].concat()
        };
        update(&["-z", "--index-info"], &removed.iter().chain(&set).flat_map(line).collect::<Vec<_>>())?;
        let flagged = |has: fn(&disk::Staged) -> bool| {
            disk::nul_separated(
                set.iter().map(|step| step.path.as_path()).filter(|path| before.get(path).is_some_and(has)),
            )
        };
        let skipped = ("--skip-worktree", flagged(|staged| staged.skip_worktree));
        for (flag, paths) in [skipped, ("--assume-unchanged", flagged(|staged| staged.assume_unchanged))] {
            if !paths.is_empty() {
                update(&[flag, "-z", "--stdin"], &paths)?;
            }
        }
        // It only spares the next git command some reading.
        let _ = update(&["-q", "--refresh"], b"");
        std::fs::File::open(&new)
            .and_then(|file| file.sync_all())
            .and_then(|()| std::fs::rename(&new, &real))
            .at("write", &real)
    }
}

/// `entry` is absent if the new file has its mode already.
fn put(new: &Path, place: &Path, entry: Option<&Entry>) -> std::io::Result<()> {
    match (place.symlink_metadata(), entry) {
        (Ok(old), _) if old.is_dir() => remove_empty_folders(place)?,
        // A file that the user had made private stays so.
        (Ok(old), Some(entry)) if old.is_file() && entry.is_plain() => {
            let mode = old.permissions().mode() & 0o666;
            let executable = if entry.mode == "100755" { (mode & 0o444) >> 2 } else { 0 };
            files::set_mode(new, mode | executable)?;
        }
        _ => {}
    }
    match std::fs::rename(new, place) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
            let partial = place.with_file_name(PARTIAL_NAME);
            files::copy_entry(new, &partial)?;
            std::fs::rename(partial, place)
        }
        done => done,
    }
}

/// Fails at the first file, so it can destroy nothing.
fn remove_empty_folders(folder: &Path) -> std::io::Result<()> {
    for entry in folder.read_dir()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        remove_empty_folders(&entry.path())?;
    }
    std::fs::remove_dir(folder)
}

impl Drop for Prepared<'_> {
    fn drop(&mut self) {
        let _ = files::remove_tree(&work_folder(self.checkout, self.owner));
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
