//! The ignored files that a copy needs: dependency folders, and what `.worktreeinclude` lists. Other ignored files
//! are the user's data, or were built from another tree's code.

use super::folders::Folder;
use super::relocation::Relocation;
use super::tree::Listing;
use agents_base::limits::COPIED_BUILD_BYTES;
use agents_base::{Result, expendable};
use agents_git::git;
use agents_git::snapshot::{Checkout, Name};
use agents_host::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const INCLUDE_FILE: &str = ".worktreeinclude";
/// What an installer writes last.
const INSTALL_RECORDS: &[&str] =
    &[".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "RECORD", "modules.txt"];

/// What a copy was given, each with a fingerprint of how it looked then.
#[derive(Serialize, Deserialize)]
pub(super) struct Copied {
    source: Name,
    fingerprints: BTreeMap<Name, u64>,
}

impl Copied {
    pub fn is_from(&self, source: &Checkout) -> bool {
        self.source.0 == source.root
    }
}

pub(super) struct Wanted {
    root: PathBuf,
    folders: Vec<Folder>,
    /// Cargo's compiled dependencies. Only a new copy gets them: later, its own are the right ones.
    compiled: Vec<Folder>,
}

/// `patterns` pick further untracked files, as `.worktreeinclude` does. Nothing is taken that `tree` has.
pub(super) fn find(source: &Checkout, tree: &Listing, patterns: &[&str], earlier: Option<&Copied>) -> Result<Wanted> {
    let root = &source.root;
    let (ignored, included) = std::thread::scope(|scope| {
        let included = scope.spawn(|| included(source, patterns));
        (ignored(source), included.join().expect("git calls do not panic"))
    });
    let ignored = ignored?;
    let mut paths: BTreeSet<PathBuf> = included?.into_iter().collect();
    for entry in &ignored {
        // A folder that the tree has files in gives only what is ignored in it.
        paths.extend(enclosing(root, entry).map(|top| if tree.has_folder(top) { entry } else { top }.into()));
    }
    let is_inner = |path: &Path| path.ancestors().skip(1).any(|outer| paths.contains(outer));
    let is_free = |path: &Path| !tree.has_folder(path) && !path.ancestors().any(|outer| tree.has_entry(outer));
    let tops = paths.iter().filter(|path| !is_inner(path) && is_free(path));
    let compiled =
        ignored.iter().filter(|path| earlier.is_none() && is_cargo_output(&root.join(path)) && is_free(path));
    let compiled = compiled.filter(|path| !paths.iter().any(|other| other.starts_with(path)));
    let compiled = compiled.map(|path| Folder::read(root, path, |inner| is_compiled(&root.join(path), inner)));
    Ok(Wanted {
        root: root.clone(),
        folders: tops.map(|path| Folder::read(root, path, |_| true)).collect(),
        compiled: compiled.filter(|folder| folder.bytes() <= COPIED_BUILD_BYTES).collect(),
    })
}

impl Wanted {
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.folders.iter().map(|folder| folder.path.clone()).collect()
    }

    fn fingerprints(&self) -> BTreeMap<Name, u64> {
        self.folders.iter().map(|folder| (Name(folder.path.clone()), fingerprint(folder))).collect()
    }

    pub fn differ_from(&self, earlier: &Copied) -> bool {
        self.fingerprints() != earlier.fingerprints
    }

    /// Copies what is new or has changed since `earlier`, and removes what has gone.
    pub fn copy(&self, relocation: &Relocation, earlier: Option<&Copied>) -> Result<Copied> {
        let (now, none) = (self.fingerprints(), BTreeMap::new());
        let before = earlier.map_or(&none, |earlier| &earlier.fingerprints);
        for gone in before.keys().filter(|path| !now.contains_key(*path)) {
            files::remove_tree(&relocation.to.join(&gone.0))?;
        }
        for folder in &self.folders {
            let path = folder.path.as_path();
            // A set-up command or a check may have removed the copy's, or rewritten a single file.
            if before.get(path) != now.get(path) || !relocation.to.join(path).is_dir() {
                folder.copy(relocation)?;
            }
        }
        self.compiled.iter().try_for_each(|folder| folder.copy(relocation))?;
        Ok(Copied { source: Name(self.root.clone()), fingerprints: now })
    }
}

/// One number for all of the checkout's dependencies, which changes when any of them does.
pub fn state(source: &Checkout) -> Result<u64> {
    let folders = dependency_folders(source)?;
    Ok(folders.iter().fold(0, |sum, folder| sum.wrapping_add(fingerprint(folder))))
}

/// The files of installed dependencies that were last written between two times. After a whole new install, only
/// those that were written after it.
pub fn written_between(source: &Checkout, from: SystemTime, to: SystemTime) -> Result<Vec<PathBuf>> {
    let mut written = Vec::new();
    for folder in dependency_folders(source)? {
        let files = folder.entries.iter().filter(|(_, metadata)| metadata.is_file());
        let times: Vec<_> = files.filter_map(|(path, metadata)| Some((path, metadata.modified().ok()?))).collect();
        let is_record = |path: &Path| INSTALL_RECORDS.iter().any(|name| path.ends_with(name));
        let installed = times.iter().filter(|(path, _)| is_record(path)).map(|(_, time)| *time).max();
        let content = || times.iter().filter(|(path, _)| !is_record(path) && !is_scratch(&folder.path, path));
        let is_all_new = content().all(|(_, time)| *time > from);
        // Only npm's folder is known to have a record whenever an installer filled it.
        if is_all_new && installed.is_none() && !folder.path.ends_with("node_modules") {
            continue;
        }
        let from = installed.filter(|_| is_all_new).map_or(from, |installed| installed.max(from));
        // An installer writes its scripts and links after its record.
        let is_script =
            |path: &Path| is_all_new && (path.starts_with(folder.path.join("bin")) || path.ends_with("pyvenv.cfg"));
        let later = content().filter(|(path, time)| from < *time && *time < to && !is_script(path));
        written.extend(later.map(|(path, _)| (*path).clone()));
    }
    written.sort();
    Ok(written)
}

fn dependency_folders(source: &Checkout) -> Result<Vec<Folder>> {
    let ignored = ignored(source)?;
    let whole = |entry: &PathBuf| {
        let top = enclosing(&source.root, entry).filter(|top| top.extension() != Some("egg-info".as_ref()))?;
        // An environment may ignore its own content, piece by piece.
        Some(if source.root.join(top).join("pyvenv.cfg").exists() { top.to_owned() } else { entry.clone() })
    };
    let paths: BTreeSet<_> = ignored.iter().filter_map(whole).collect();
    Ok(paths.iter().map(|path| Folder::read(&source.root, path, |_| true)).collect())
}

/// Each file or folder that an ignore rule matches, but not what lies in such a folder.
pub(super) fn ignored(source: &Checkout) -> Result<Vec<PathBuf>> {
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
fn enclosing<'p>(root: &Path, path: &'p Path) -> Option<&'p Path> {
    let folders = path.ancestors().filter(|folder| folder.file_name().is_some());
    folders.filter(|folder| is_dependency_folder(&root.join(folder))).last()
}

pub(super) fn is_dependency_folder(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_named = expendable::is_dependency_folder(&name) || name.ends_with(".egg-info") || name.starts_with(".pnp.");
    is_named || folder.join("pyvenv.cfg").is_file()
}

pub(super) fn is_cargo_output(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file() && folder.with_file_name("Cargo.toml").is_file() && folder.ends_with("target")
}

/// The finished programs are left out: a check that ran one without building it would run the checkout's code.
fn is_compiled(target: &Path, inner: &Path) -> bool {
    let is_kept = |name: &std::ffi::OsStr| name == "deps" || name == "build" || name == ".fingerprint";
    inner.iter().skip(1).take(2).any(is_kept)
        || inner == Path::new("CACHEDIR.TAG")
        || (inner.iter().count() <= 2 && target.join(inner).is_dir())
}

/// What tools write among the dependencies as they run.
fn is_scratch(top: &Path, path: &Path) -> bool {
    let mut names = path.strip_prefix(top).unwrap_or(path).iter().map(|name| name.to_string_lossy());
    names.any(|name| name == "__pycache__" || (name.starts_with('.') && name != ".pnpm" && name != ".bin"))
}

fn fingerprint(folder: &Folder) -> u64 {
    let files = folder.entries.iter().filter(|(path, metadata)| !metadata.is_dir() && !is_scratch(&folder.path, path));
    let hash = |(path, metadata): &(PathBuf, std::fs::Metadata)| {
        let mut hasher = DefaultHasher::new();
        (path, metadata.len(), metadata.mode(), metadata.mtime(), metadata.mtime_nsec()).hash(&mut hasher);
        hasher.finish()
    };
    files.map(hash).fold(0, u64::wrapping_add)
}
