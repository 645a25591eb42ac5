//! Taking a snapshot: what differs from an index is listed, sorted into the run's and the user's, and read in.

use super::diff::RAW;
use super::start::{Name, Stamp, Start, TooLarge};
use super::{ABSENT_MODE, Change, Checkout, OUTPUTS_FILE, PrivateIndex, SUBMODULE_MODE, UNCOMMITTED_SUBJECT, joined};
use crate::git;
use agents_base::{Result, expendable};
use nix::unistd::{AccessFlags, access};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// A file may vanish between being listed and being read.
const TRIES: u32 = 5;

pub struct Snapshot {
    pub tree: String,
    /// The files that were read, because they are new or their size or time has changed.
    pub read: Vec<PathBuf>,
    /// New or changed files that git would take, and that the tree does not follow.
    pub left_out: Vec<PathBuf>,
}

/// What must be done to an index to make it the snapshot.
#[derive(Default)]
struct Work {
    changed: Vec<PathBuf>,
    /// Those of `changed` whose mode is not the index's.
    other_mode: Vec<PathBuf>,
    new: Vec<PathBuf>,
    gone: Vec<PathBuf>,
    /// Repositories that the index does not know.
    nested: Vec<PathBuf>,
    /// With the commit that the index has for each.
    submodules: BTreeMap<PathBuf, String>,
}

impl Work {
    fn add_untracked(&mut self, listing: &[u8]) {
        for entry in git::entries(listing) {
            match entry.strip_suffix(b"/") {
                Some(repository) => self.nested.push(git::path(repository).into()),
                None => self.new.push(git::path(entry).into()),
            }
        }
    }
}

const UNTRACKED: [&str; 4] = ["ls-files", "-z", "--others", "--exclude-standard"];

impl Checkout {
    /// The files as a tree: everything that git does not ignore, untracked files included.
    pub fn snapshot(&self) -> Result<String> {
        self.snapshot_in_full().map(|snapshot| snapshot.tree)
    }

    pub fn snapshot_in_full(&self) -> Result<Snapshot> {
        self.retrying(|| match self.start() {
            Some(start) => self.since(start),
            None => self.as_git_would(),
        })
    }

    pub(super) fn retrying<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        (1..TRIES).fold(attempt(), |result, _| match result {
            Err(_) if began.elapsed() < self.timeout => attempt(),
            result => result,
        })
    }

    /// With no record of a start, as release 0.1 took them: the trees that it approved must still match.
    fn as_git_would(&self) -> Result<Snapshot> {
        let index = self.copy_of_index()?;
        let (mut work, _) = self.unmasked(&index, &[])?;
        self.keep_users_repositories(&mut work);
        self.open_nested(&index, &mut work)?;
        self.apply(&index, work, &[], &BTreeSet::new())
    }

    pub(super) fn first_tree(&self, index: &PrivateIndex, start: &mut Start, too_large: TooLarge) -> Result<String> {
        let settings = self.mode_settings();
        let (mut work, absent) = self.unmasked(index, settings)?;
        start.spelt_otherwise = self.spelt_otherwise(index)?;
        start.absent = absent.into_iter().map(Name).collect();
        let trusts_modes = || self.line(&["config", "--type=bool", "--default=true", "core.fileMode"]);
        if !work.other_mode.is_empty() && trusts_modes()? == "false" {
            start.odd_modes = work.other_mode.iter().cloned().map(Name).collect();
        }
        self.keep_users_repositories(&mut work);
        self.open_nested(index, &mut work)?;
        let outputs = self.outputs();
        work.new.retain(|path| !outputs.contains(path));
        let stamp = |path: &Path| Stamp::at(&self.root.join(path));
        let sizes = work.new.iter().filter_map(|path| Some((stamp(path)?.bytes, path.clone()))).collect();
        let unreadable = work.new.iter().filter(|path| !self.can_read(path)).cloned();
        let watched = too_large(sizes).into_iter().chain(unreadable);
        start.watched = watched.filter_map(|path| stamp(&path).map(|stamp| (Name(path), stamp))).collect();
        work.new.retain(|path| !start.watched.contains_key(path.as_path()));
        start.untracked = work.new.iter().cloned().map(Name).collect();
        self.follow_submodules(index, &mut work)?;
        start.submodules =
            std::mem::take(&mut work.submodules).into_iter().map(|(path, commit)| (Name(path), commit)).collect();
        // Written anew, the copy no longer leans on a shared index that git may expire.
        index.run(&["update-index", "--force-write-index"], b"")?;
        Ok(self.apply(index, work, settings, &start.odd_modes)?.tree)
    }

    fn since(&self, start: &Start) -> Result<Snapshot> {
        let (index, settings) = (self.index_from(&self.start_index())?, self.mode_settings());
        index.update(&[], &["--no-skip-worktree"], &self.on_disk(start.absent.iter().map(|name| &name.0)))?;
        let (work, tracking) = std::thread::scope(|scope| {
            let tracking = scope.spawn(|| self.tracking_changes(start));
            (self.differences(&index, settings), joined(tracking))
        });
        let (mut work, tracking) = (work?, tracking?);
        work.submodules = start.submodules.iter().map(|(name, commit)| (name.0.clone(), commit.clone())).collect();
        if let Some(known) = &start.spelt_otherwise {
            for (old, new) in self.respelt(&index)?.into_iter().filter(|(_, new)| !known.contains(new.as_path())) {
                work.changed.retain(|path| *path != old);
                work.gone.push(old);
                work.new.push(new);
            }
        }
        self.follow_tracking(start, &tracking, &mut work)?;
        let mut left_out = work.nested.extract_if(.., |path| start.ignored.covers(path)).collect();
        self.open_nested(&index, &mut work)?;
        self.leave_users_files(start, &tracking, &mut work, &mut left_out)?;
        if work.changed.is_empty() && work.new.is_empty() && work.gone.is_empty() && work.submodules.is_empty() {
            return Ok(Snapshot { tree: start.base.clone(), read: Vec::new(), left_out });
        }
        Ok(Snapshot { left_out, ..self.apply(&index, work, settings, &start.odd_modes)? })
    }

    /// A mode that the run sets is part of its change whatever `core.fileMode` says, if the disk keeps modes at all.
    fn mode_settings(&self) -> &'static [&'static str] {
        let faked = self.git_dir.join("HEAD").metadata().is_ok_and(|head| head.permissions().mode() & 0o100 != 0);
        if faked { &[] } else { &["-c", "core.fileMode=true"] }
    }

    fn differences(&self, index: &PrivateIndex, settings: &[&str]) -> Result<Work> {
        let (changes, untracked) = std::thread::scope(|scope| {
            let untracked = scope.spawn(|| index.run(&UNTRACKED, b""));
            let compare = [settings, &["diff-files", "--ignore-submodules=all", "-O/dev/null"], &RAW].concat();
            (index.run(&compare, b""), joined(untracked))
        });
        let mut work = Work::default();
        work.add_untracked(&untracked?);
        for change in Change::parse(&changes?) {
            if change.new_mode == ABSENT_MODE {
                work.gone.push(change.path);
                continue;
            }
            if change.old_mode != change.new_mode && change.old_mode.starts_with("100") {
                work.other_mode.push(change.path.clone());
            }
            work.changed.push(change.path);
        }
        Ok(work)
    }

    /// The differences from a copy of the user's index, once the marks that tell git not to look at a file are
    /// cleared. A file outside a sparse checkout keeps its mark, and is given too.
    fn unmasked(&self, index: &PrivateIndex, settings: &[&str]) -> Result<(Work, Vec<PathBuf>)> {
        // Most checkouts have no such mark, so the files are compared while we look for them.
        let (work, special) = std::thread::scope(|scope| {
            let special = scope.spawn(|| index.special_entries());
            (self.differences(index, settings), joined(special))
        });
        let (mut work, mut special) = (work?, special?);
        let present = self.on_disk(&special.skipped);
        index.update(&[], &["--no-assume-unchanged"], &special.assumed_unchanged)?;
        index.update(&[], &["--no-skip-worktree"], &present)?;
        if !special.assumed_unchanged.is_empty() || !present.is_empty() {
            work = self.differences(index, settings)?;
        }
        work.submodules = special.submodules.into_iter().collect();
        let present: BTreeSet<_> = present.into_iter().collect();
        special.skipped.retain(|path| !present.contains(path));
        Ok((work, special.skipped))
    }

    /// A sparse checkout lacks whole folders, so each folder is looked for once.
    fn on_disk<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) -> Vec<PathBuf> {
        let mut folders = HashMap::new();
        let exists = |path: &Path| self.root.join(path).symlink_metadata().is_ok();
        let mut in_folder =
            |path: &'p Path| path.parent().is_none_or(|at| *folders.entry(at).or_insert_with(|| exists(at)));
        paths.into_iter().filter(|path| in_folder(path) && exists(path)).cloned().collect()
    }

    /// The files that our own commands print to.
    pub fn outputs(&self) -> BTreeSet<PathBuf> {
        let list = std::fs::read(self.store.join(OUTPUTS_FILE)).unwrap_or_default();
        git::entries(&list).map(|path| git::path(path).into()).collect()
    }

    fn can_read(&self, path: &Path) -> bool {
        let path = self.root.join(path);
        access(&path, AccessFlags::R_OK) != Err(nix::Error::EACCES) || path.is_symlink()
    }

    /// What the user's index has gained and lost since the start.
    fn tracking_changes(&self, start: &Start) -> Result<Vec<Change>> {
        if Stamp::at(&self.git_dir.join("index")) == start.index {
            return Ok(Vec::new());
        }
        let compare = ["diff-index", "--cached", "--diff-filter=AD", "--ignore-submodules=none", "-O/dev/null"];
        let before = start.staged.as_ref().unwrap_or(&start.base);
        Ok(Change::parse(&self.bytes(&[&compare[..], &RAW, &[before, "--"]].concat())?))
    }

    /// `git add --force` and `git submodule add` bring in what git would not list.
    fn follow_tracking(&self, start: &Start, tracking: &[Change], work: &mut Work) -> Result<()> {
        let listed: BTreeSet<_> =
            if tracking.is_empty() { BTreeSet::new() } else { work.new.iter().cloned().collect() };
        for Change { path, old_mode, new_mode, .. } in tracking {
            let whole = self.root.join(path);
            if new_mode == SUBMODULE_MODE && self.declares_submodule(path) {
                work.nested.retain(|nested| nested != path);
                work.submodules.entry(path.clone()).or_default();
            } else if old_mode == SUBMODULE_MODE && !whole.join(".git").exists() {
                // Its files are listed once the index no longer calls the folder a submodule.
                work.submodules.remove(path);
                work.nested.push(path.clone());
            } else if new_mode != ABSENT_MODE && !listed.contains(path) && !start.untracked.contains(path.as_path()) {
                let is_file = whole.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
                if is_file && !path.ancestors().skip(1).any(|folder| self.root.join(folder).is_symlink()) {
                    work.new.push(path.clone());
                }
            }
        }
        Ok(())
    }

    fn declares_submodule(&self, path: &Path) -> bool {
        let paths = self.bytes(&["config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"]);
        let names =
            |entry: &[u8]| entry.splitn(2, |byte| *byte == b'\n').nth(1).is_some_and(|value| git::path(value) == path);
        paths.is_ok_and(|paths| git::entries(&paths).any(names))
    }

    /// Takes out of the work what is the user's whatever the ignore rules say now, and what moves by itself.
    fn leave_users_files(
        &self,
        start: &Start,
        tracking: &[Change],
        work: &mut Work,
        left_out: &mut Vec<PathBuf>,
    ) -> Result<()> {
        let uncopied: HashMap<_, _> = start.uncopied().map(|(_, stamp)| (stamp.inode, stamp)).collect();
        let is_tracked =
            |path: &Path| tracking.iter().any(|change| change.path == path && change.new_mode != ABSENT_MODE);
        let outputs = self.outputs();
        work.new.retain(|path| !outputs.contains(path) || is_tracked(path));
        work.changed.retain(|path| !(outputs.contains(path) && start.untracked.contains(path.as_path())));
        left_out.extend(work.new.extract_if(.., |path| {
            let renamed = Stamp::at(&self.root.join(&*path)).is_some_and(|now| uncopied.get(&now.inode) == Some(&&now));
            let is_users = renamed || start.ignored.covers(path) || start.watched.contains_key(path.as_path());
            is_users || !self.can_read(path) || (expendable::is_editors(path) && !is_tracked(path))
        }));
        let was_untracked = |path: &Path| start.untracked.contains(path);
        work.gone.retain(|path| !(was_untracked(path) && expendable::is_editors(path)));
        // A file that is ignored from now on leaves the tree if it was tracked, and else stays in it as it was.
        let no_longer_tracked =
            tracking.iter().filter(|change| change.new_mode == ABSENT_MODE).map(|change| &change.path);
        let doubtful: Vec<_> =
            no_longer_tracked.chain(work.changed.iter().filter(|path| was_untracked(path))).collect();
        let ignored = self.among_ignored(&doubtful)?;
        left_out.extend(work.changed.extract_if(.., |path| {
            was_untracked(path) && (ignored.contains(path) || expendable::is_log(path) || expendable::is_editors(path))
        }));
        work.changed.retain(|path| !ignored.contains(path));
        work.gone.extend(ignored.into_iter().filter(|path| !was_untracked(path)));
        Ok(())
    }

    /// A repository that the user keeps inside this one is followed like a submodule, once it has a commit.
    fn keep_users_repositories(&self, work: &mut Work) {
        work.nested.retain(|path| !self.is_other_worktree(path));
        let has_commit = |path: &Path| git::resolve(&self.root.join(path), "HEAD").is_ok_and(|head| head.is_some());
        work.submodules.extend(work.nested.extract_if(.., |path| has_commit(path)).map(|path| (path, String::new())));
    }

    /// Lists the files of nested repositories as plain files: a link to a commit that only that folder holds would
    /// keep them out of the review and out of the landing. Git looks inside once the index has an entry there.
    fn open_nested(&self, index: &PrivateIndex, work: &mut Work) -> Result<()> {
        loop {
            let mut folders = std::mem::take(&mut work.nested);
            folders.retain(|path| !self.is_other_worktree(path));
            if folders.is_empty() {
                return Ok(());
            }
            let empty = self.line(&["hash-object", "-w", "--no-filters", "/dev/null"])?;
            let entries: Vec<_> = folders.iter().map(|folder| folder.join(".pi-tmux-agents-entry")).collect();
            index.set(entries.iter().map(|path| ("100644", empty.as_str(), path.as_path())))?;
            work.gone.extend(entries);
            let mut list = index.command(&[&["--literal-pathspecs"], &UNTRACKED[..], &["--"]].concat());
            work.add_untracked(&agents_host::process::stdout(list.args(&folders), b"")?);
        }
    }

    /// A tree records only a submodule's commit. Its uncommitted work becomes a commit of its own, the same
    /// one for the same files, so that the tree changes whenever those files do.
    fn follow_submodules(&self, index: &PrivateIndex, work: &mut Work) -> Result<()> {
        for (path, known) in std::mem::take(&mut work.submodules) {
            let whole = self.root.join(&path);
            match whole.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => {
                    let is_followed = whole.join(".git").exists() && !self.is_other_worktree(&path);
                    let now = if is_followed { self.inner(&path)?.commit_of_files()? } else { None };
                    if let Some(commit) = now.as_ref().filter(|now| **now != known) {
                        index.set([(SUBMODULE_MODE, commit.as_str(), path.as_path())])?;
                    }
                    work.submodules.insert(path, now.unwrap_or(known));
                }
                Ok(_) => work.changed.push(path),
                Err(_) => work.gone.push(path),
            }
        }
        Ok(())
    }

    fn commit_of_files(&self) -> Result<Option<String>> {
        let Some(head) = self.resolve("HEAD")? else { return Ok(None) };
        let tree = self.snapshot()?;
        if self.resolve("HEAD^{tree}")?.as_ref() == Some(&tree) {
            return Ok(Some(head));
        }
        self.scratch_commit(&tree, &[&head], UNCOMMITTED_SUBJECT).map(Some)
    }

    fn apply(
        &self,
        index: &PrivateIndex,
        mut work: Work,
        settings: &[&str],
        odd_modes: &BTreeSet<Name>,
    ) -> Result<Snapshot> {
        self.follow_submodules(index, &mut work)?;
        index.update(&[], &["--force-remove"], &work.gone)?;
        let read = [work.changed, work.new].concat();
        let (odd, plain): (Vec<_>, Vec<_>) = read.iter().cloned().partition(|path| odd_modes.contains(path.as_path()));
        let flags = ["--add", "--remove", "--replace"];
        index.update(settings, &flags, &plain)?;
        index.update(&["-c", "core.fileMode=false"], &flags, &odd)?;
        Ok(Snapshot { tree: index.write_tree()?, read, left_out: Vec::new() })
    }
}
