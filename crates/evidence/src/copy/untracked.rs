//! What a checkout has beside its tree: the ignored files, and among them the installed dependencies.

use super::folders::Folder;
use crate::ecosystems::{self, BuildOutput, Ecosystem, Words, every, lists};
use agents_base::Result;
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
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
}

pub(super) struct Listed {
    /// Each file or folder that an ignore rule matches, but not what lies in such a folder.
    pub ignored: Vec<PathBuf>,
    /// What the user asked to have in every copy.
    pub included: Vec<PathBuf>,
}

impl<'a> Untracked<'a> {
    pub fn of(source: &'a Checkout) -> Self {
        Self::including(source, &[])
    }

    pub(super) fn including(source: &'a Checkout, patterns: &'a [&'a str]) -> Self {
        Self { source, patterns, listed: RefCell::default(), folders: RefCell::default() }
    }

    /// For after a command has run in the checkout.
    pub(crate) fn forget(&self) {
        self.listed.take();
        self.folders.take();
    }

    pub(super) fn listed(&self) -> Result<Rc<Listed>> {
        if let Some(listed) = &*self.listed.borrow() {
            return Ok(listed.clone());
        }
        let (source, patterns) = (self.source, self.patterns);
        let (ignored, included) = std::thread::scope(|scope| {
            let included = scope.spawn(|| included(source, patterns));
            (ignored(source), included.join().expect("git calls do not panic"))
        });
        Ok(self.listed.borrow_mut().insert(Rc::new(Listed { ignored: ignored?, included: included? })).clone())
    }

    pub(super) fn folder(&self, path: &Path) -> Rc<Folder> {
        let read = || Rc::new(Folder::read(&self.source.root, path, |_| true));
        self.folders.borrow_mut().entry(path.into()).or_insert_with(read).clone()
    }

    /// Whether any dependencies are installed in the checkout.
    pub fn has_dependencies(&self) -> Result<bool> {
        Ok(!self.dependency_paths()?.is_empty())
    }

    /// One number for all that a copy is given, which changes when any of it does.
    pub(crate) fn state(&self) -> Result<u64> {
        let mut paths = self.dependency_paths()?;
        paths.extend(self.listed()?.included.iter().cloned());
        Ok(paths.iter().fold(0, |sum, path| sum.wrapping_add(fingerprint(&self.folder(path)))))
    }

    /// The files of installed dependencies that were last written between two times. After a whole new install, only
    /// those that were written after it.
    pub(crate) fn written_between(&self, from: SystemTime, to: SystemTime) -> Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        for folder in self.dependency_paths()?.iter().map(|path| self.folder(path)) {
            let files = folder.entries.iter().filter(|(_, metadata)| metadata.is_file());
            let times: Vec<_> = files.filter_map(|(path, metadata)| Some((path, metadata.modified().ok()?))).collect();
            let is_record = |path: &Path| every(|it| it.install_records).any(|name| path.ends_with(name));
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
            written.extend(later.map(|(path, _)| (*path).clone()));
        }
        written.sort();
        Ok(written)
    }

    fn dependency_paths(&self) -> Result<BTreeSet<PathBuf>> {
        let root = &self.source.root;
        let whole = |entry: &PathBuf| {
            let top = enclosing(root, entry).filter(|top| !is_named(|it| it.metadata_folders, top))?;
            // An environment may ignore its own content, piece by piece.
            Some(if is_environment(&root.join(top)) { top.to_owned() } else { entry.clone() })
        };
        Ok(self.listed()?.ignored.iter().filter_map(whole).collect())
    }
}

fn ignored(source: &Checkout) -> Result<Vec<PathBuf>> {
    let flags = ["--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"];
    let listing = source.bytes(&[&["-c", "status.renames=false", "status"], &flags[..]].concat())?;
    Ok(git::entries(&listing).filter_map(|entry| entry.strip_prefix(b"!! ")).map(without_slash).collect())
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
pub(super) fn enclosing<'p>(root: &Path, path: &'p Path) -> Option<&'p Path> {
    let folders = path.ancestors().filter(|folder| folder.file_name().is_some());
    folders.filter(|folder| is_dependency_folder(&root.join(folder))).last()
}

pub(super) fn is_dependency_folder(folder: &Path) -> bool {
    is_named(|it| it.dependency_folders, folder) || is_named(|it| it.metadata_folders, folder) || is_environment(folder)
}

/// How to treat a folder of compiled code, if it is one.
pub(super) fn build_output(folder: &Path) -> Option<&'static BuildOutput> {
    ecosystems::ALL.iter().filter_map(|it| it.build_output.as_ref()).find(|output| (output.is_at)(folder))
}

fn is_environment(folder: &Path) -> bool {
    every(|it| it.environment_marks).any(|mark| folder.join(mark).is_file())
}

fn is_named(list: fn(&Ecosystem) -> Words, path: &Path) -> bool {
    lists(list, &path.file_name().unwrap_or_default().to_string_lossy())
}

/// What tools write among the dependencies as they run.
fn is_scratch(top: &Path, path: &Path) -> bool {
    let mut names = path.strip_prefix(top).unwrap_or(path).iter().map(|name| name.to_string_lossy());
    names.any(|name| match name.starts_with('.') {
        true => !lists(|it| it.hidden_content, &name),
        false => every(|it| it.scratch_names).any(|scratch| scratch == name),
    })
}

pub(super) fn fingerprint(folder: &Folder) -> u64 {
    let files = folder.entries.iter().filter(|(path, metadata)| !metadata.is_dir() && !is_scratch(&folder.path, path));
    let hash = |(path, metadata): &(PathBuf, std::fs::Metadata)| {
        let mut hasher = DefaultHasher::new();
        (path, metadata.len(), metadata.mode(), metadata.mtime(), metadata.mtime_nsec()).hash(&mut hasher);
        hasher.finish()
    };
    files.map(hash).fold(0, u64::wrapping_add)
}
