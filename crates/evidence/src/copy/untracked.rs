//! What a checkout has beside its tree: the ignored files, and among them the installed dependencies.

use super::folders::{Folder, is_scratch};
use super::needs::{Kinds, Needs};
use super::spare::{Spare, is_litter};
use crate::ecosystems::{self, Ecosystem, Words, is_environment, lists};
use crate::owned::is_install_record as is_record;
use agents_base::Result;
use agents_git::git;
use agents_git::snapshot::{Checkout, Start, changed_at};
use agents_host::paths;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

const INCLUDE_FILE: &str = ".worktreeinclude";

/// Each thing is looked at once, when it is first asked for, however many trees then need it.
pub struct Untracked<'a> {
    pub source: &'a Checkout,
    /// They pick further untracked files, as `.worktreeinclude` does.
    patterns: &'a [&'a str],
    listed: RefCell<Option<Rc<Listed>>>,
    folders: RefCell<HashMap<PathBuf, Rc<Folder>>>,
    spare: RefCell<Option<Rc<Spare>>>,
    /// The kinds of spare files that a copy gets.
    pub(crate) needed: RefCell<Kinds>,
    /// Dependency folders that it does not get.
    pub(crate) withheld: RefCell<Vec<PathBuf>>,
}

pub(crate) struct Listed {
    /// Each file or folder that an ignore rule matches, but not what lies in such a folder.
    pub ignored: Vec<PathBuf>,
    /// What the user asked to have in every copy.
    pub included: Vec<PathBuf>,
}

impl<'a> Untracked<'a> {
    /// `needs` is the folder in which the engine remembers which ignored files a project needs.
    pub fn of(source: &'a Checkout, needs: &Path) -> Self {
        Self::including(source, needs, &[])
    }

    pub(super) fn including(source: &'a Checkout, needs: &Path, patterns: &'a [&'a str]) -> Self {
        let (listed, folders, spare, withheld) = Default::default();
        Self {
            source,
            patterns,
            listed,
            folders,
            spare,
            needed: Needs::read(needs, &source.root).needed.into(),
            withheld,
        }
    }

    /// The ignored files that are neither dependencies nor included. What was made since the source's start is no
    /// part of the project, and may be the very thing that a change needs and lacks.
    pub(crate) fn spare(&self) -> Result<Rc<Spare>> {
        if let Some(spare) = &*self.spare.borrow() {
            return Ok(spare.clone());
        }
        let (root, listed) = (&self.source.root, self.listed()?);
        let included: HashSet<_> = listed.included.iter().map(PathBuf::as_path).collect();
        let is_own =
            |path: &Path| !root.join(path).join(".git").exists() && !paths::agent_dir().starts_with(root.join(path));
        // A cache may ignore its own content, piece by piece.
        let in_cache = |path: &Path| path.ancestors().any(|it| it.file_name().is_some() && is_litter(root, it));
        let is_spare = |path: &&PathBuf| enclosing(root, path).is_none() && !in_cache(path) && is_own(path);
        let entries: Vec<_> = listed.ignored.iter().filter(is_spare).collect();
        let tracked = if entries.is_empty() { Vec::new() } else { self.source.bytes(&["ls-files", "-z"])? };
        let tracked: Vec<_> = git::entries(&tracked).map(git::path).collect();
        let is_users = |file: &Path| !included.contains(file) && !self.is_new(file);
        Ok(self.spare.borrow_mut().insert(Rc::new(Spare::among(self.source, &entries, &tracked, &is_users))).clone())
    }

    /// Whether an ignored file was made since the source's start.
    pub(crate) fn is_new(&self, file: &Path) -> bool {
        let root = &self.source.root;
        let is_later = |start: &&Start| changed_at(&root.join(file)).is_some_and(|at| at > start.at);
        self.source.start().filter(is_later).is_some_and(|start| !start.had_file(root, file))
    }

    /// The spare files that a copy gets.
    pub(crate) fn brought(&self) -> Result<Vec<PathBuf>> {
        let needed = self.needed.borrow();
        if needed.is_empty() {
            return Ok(Vec::new());
        }
        let spare = self.spare()?;
        Ok(needed.iter().filter_map(|kind| spare.kinds.get(kind)).flatten().cloned().collect())
    }

    pub(super) fn is_withheld(&self, path: &Path) -> bool {
        self.withheld.borrow().iter().any(|folder| path.starts_with(folder))
    }

    /// Folders that are named like those of dependencies, but that were filled by hand since the source's start.
    pub(crate) fn handmade_dependencies(&self) -> Result<Vec<PathBuf>> {
        let is_handmade = |path: &PathBuf| {
            let (folder, start) = (self.folder(path), self.source.start());
            start.is_some_and(|start| !start.ignored.covers(path))
                && !is_named(|it| it.recorded_folders, path)
                && !path.to_string_lossy().starts_with('.')
                && !is_environment(&self.source.root.join(path))
                && !folder.entries.iter().any(|(inner, _)| is_record(inner))
        };
        Ok(self.dependency_paths()?.into_iter().filter(is_handmade).collect())
    }

    /// An installed file that is named and placed like `path`.
    pub(crate) fn namesake(&self, path: &Path, is_same: &dyn Fn(&Path) -> bool) -> Result<Option<PathBuf>> {
        let folders: Vec<_> = self.dependency_paths()?.iter().map(|folder| self.folder(folder)).collect();
        let alike =
            folders.iter().flat_map(|folder| &folder.entries).filter(|(it, _)| it.file_name() == path.file_name());
        Ok(alike.map(|(installed, _)| installed.clone()).find(|it| is_same(&self.source.root.join(it))))
    }

    /// For after a command has run in the checkout.
    pub(crate) fn forget(&self) {
        self.listed.take();
        self.folders.take();
        self.spare.take();
    }

    pub(crate) fn listed(&self) -> Result<Rc<Listed>> {
        if let Some(listed) = &*self.listed.borrow() {
            return Ok(listed.clone());
        }
        let (source, patterns) = (self.source, self.patterns);
        let (ignored, included) = std::thread::scope(|scope| {
            let included = scope.spawn(|| included(source, patterns));
            (source.ignored_tops(), included.join().expect("git calls do not panic"))
        });
        Ok(self.listed.borrow_mut().insert(Rc::new(Listed { ignored: ignored?, included: included? })).clone())
    }

    pub(super) fn folder(&self, path: &Path) -> Rc<Folder> {
        let read = || Rc::new(Folder::read(&self.source.root, path, |_| true));
        self.folders.borrow_mut().entry(path.into()).or_insert_with(read).clone()
    }

    /// Whether any dependencies are installed in the checkout.
    pub fn has_dependencies(&self) -> Result<bool> {
        let has_environment = || ecosystems::ALL.iter().any(|it| (it.environment)(&self.source.root).is_some());
        Ok(!self.dependency_paths()?.is_empty() || has_environment())
    }

    /// One number for all that a copy is given, which changes when any of it does.
    pub(crate) fn state(&self) -> Result<u64> {
        let mut paths = self.dependency_paths()?;
        paths.extend(self.listed()?.included.iter().cloned());
        Ok(paths.iter().fold(0, |sum, path| sum.wrapping_add(self.folder(path).fingerprint())))
    }

    /// The files of installed dependencies that were last written between two times. After a whole new install, only
    /// those that were written after it.
    pub(crate) fn written_between(&self, from: SystemTime, to: SystemTime) -> Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        for folder in self.dependency_paths()?.iter().map(|path| self.folder(path)) {
            let files = folder.entries.iter().filter(|(_, metadata)| metadata.is_file());
            let times: Vec<_> = files.filter_map(|(path, metadata)| Some((path, metadata.modified().ok()?))).collect();
            let installed = times.iter().filter(|(path, _)| is_record(path)).map(|(_, time)| *time).max();
            let content = || times.iter().filter(|(path, _)| !is_record(path) && !is_scratch(&folder.path, path));
            let is_all_new = content().all(|(_, time)| *time > from);
            if is_all_new && installed.is_none() && !is_named(|it| it.recorded_folders, &folder.path) {
                continue;
            }
            let from = installed.filter(|_| is_all_new).map_or(from, |installed| installed.max(from));
            // An installer writes its scripts and links after its record.
            let is_script = |path: &Path| {
                is_all_new && (path.starts_with(folder.path.join("bin")) || is_named(|it| it.environment_marks, path))
            };
            let later = content().filter(|(path, time)| from < *time && *time < to && !is_script(path));
            let is_own =
                |path: &Path| ecosystems::ALL.iter().any(|it| (it.is_own_install)(&self.source.root.join(path)));
            // Each is a look at the disk, and the project's own install has few files.
            written.extend(
                later
                    .enumerate()
                    .filter(|(index, (path, _))| *index > 100 || !is_own(path))
                    .map(|(_, (path, _))| (*path).clone()),
            );
        }
        written.sort();
        Ok(written)
    }

    pub(super) fn dependency_paths(&self) -> Result<BTreeSet<PathBuf>> {
        let root = &self.source.root;
        let whole = |entry: &PathBuf| {
            let top = enclosing(root, entry).filter(|top| !is_named(|it| it.metadata_folders, top))?;
            // An environment may ignore its own content, piece by piece.
            Some(if is_environment(&root.join(top)) { top.to_owned() } else { entry.clone() })
        };
        Ok(self.listed()?.ignored.iter().filter_map(whole).collect())
    }
}

fn included(source: &Checkout, patterns: &[&str]) -> Result<Vec<PathBuf>> {
    let file = source.root.join(INCLUDE_FILE).is_file().then(|| format!("--exclude-from={INCLUDE_FILE}"));
    let rules: Vec<_> = patterns.iter().map(|pattern| format!("--exclude={pattern}")).chain(file).collect();
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let arguments = ["ls-files", "-z", "--others", "--ignored"].into_iter().chain(rules.iter().map(String::as_str));
    // An entry that ends in a slash is another repository.
    Ok(git::entries(&source.bytes(&arguments.collect::<Vec<_>>())?).map(without_slash).collect())
}

fn without_slash(entry: &[u8]) -> PathBuf {
    git::path(entry.strip_suffix(b"/").unwrap_or(entry)).into()
}

/// The outermost dependency folder that is, or holds, `path`.
pub(crate) fn enclosing<'p>(root: &Path, path: &'p Path) -> Option<&'p Path> {
    let folders = path.ancestors().filter(|folder| folder.file_name().is_some());
    folders.filter(|folder| is_dependency_folder(&root.join(folder))).last()
}

pub(super) fn is_dependency_folder(folder: &Path) -> bool {
    is_named(|it| it.dependency_folders, folder) || is_named(|it| it.metadata_folders, folder) || is_environment(folder)
}

fn is_named(list: fn(&Ecosystem) -> Words, path: &Path) -> bool {
    lists(list, &path.file_name().unwrap_or_default().to_string_lossy())
}
