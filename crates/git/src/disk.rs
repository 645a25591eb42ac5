//! What is at a few paths right now, on the disk and in the index. Nothing else is read, and nothing is stored.

use crate::git;
use crate::snapshot::{ABSENT_MODE, Change, Checkout, Name, SUBMODULE_MODE};
use agents_base::Result;
use agents_host::process;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const LINK_MODE: &str = "120000";

/// What a tree or an index has at a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: String,
    pub object: String,
}

/// One path, going from one entry to another. `None` is no entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredStep", into = "StoredStep")]
pub struct Step {
    pub path: PathBuf,
    pub from: Option<Entry>,
    pub to: Option<Entry>,
}

#[derive(Serialize, Deserialize)]
struct StoredStep(Name, Option<Entry>, Option<Entry>);

impl From<Step> for StoredStep {
    fn from(step: Step) -> Self {
        Self(step.path.into(), step.from, step.to)
    }
}

impl From<StoredStep> for Step {
    fn from(StoredStep(name, from, to): StoredStep) -> Self {
        Self { path: name.into(), from, to }
    }
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE_MODE
    }

    pub fn is_plain(&self) -> bool {
        !self.is_submodule() && self.mode != LINK_MODE
    }
}

/// The entry, if it is a file or a link. To the disk, a submodule is only a folder.
pub fn file(entry: &Option<Entry>) -> Option<&Entry> {
    entry.as_ref().filter(|entry| !entry.is_submodule())
}

impl From<Change> for Step {
    fn from(change: Change) -> Self {
        let entry = |mode: String, object| (mode != ABSENT_MODE).then_some(Entry { mode, object });
        Self {
            path: change.path,
            from: entry(change.old_mode, change.old_object),
            to: entry(change.new_mode, change.new_object),
        }
    }
}

impl Step {
    pub fn between(checkout: &Checkout, from: &str, to: &str) -> Result<Vec<Self>> {
        Ok(checkout.changes(from, to)?.into_iter().map(Self::from).collect())
    }

    pub fn with(&self, from: &Option<Entry>, to: &Option<Entry>) -> Self {
        Self { path: self.path.clone(), from: from.clone(), to: to.clone() }
    }

    pub fn reversed(&self) -> Self {
        self.with(&self.to, &self.from)
    }

    /// As in `git status`.
    pub fn letter(&self) -> char {
        match (&self.from, &self.to) {
            (None, _) => 'A',
            (_, None) => 'D',
            _ => 'M',
        }
    }
}

/// A third tree's entries at the paths of steps that start from a known tree.
pub struct Version(HashMap<PathBuf, Option<Entry>>);

impl Version {
    pub fn of(checkout: &Checkout, known: &str, tree: &str) -> Result<Self> {
        Ok(Self(Step::between(checkout, known, tree)?.into_iter().map(|step| (step.path, step.to)).collect()))
    }

    pub fn differs_at(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub fn at<'a>(&'a self, step: &'a Step) -> &'a Option<Entry> {
        self.0.get(&step.path).unwrap_or(&step.from)
    }
}

/// What is at `path` itself. Behind a link to a folder there is nothing, as for git.
pub fn metadata(root: &Path, path: &Path) -> Option<Metadata> {
    let is_link = |folder: &Path| !folder.as_os_str().is_empty() && root.join(folder).is_symlink();
    root.join(path).symlink_metadata().ok().filter(|_| !path.ancestors().skip(1).any(is_link))
}

/// A file's inode, size and time of last change, which differ whenever the file does. `None` where there is no file.
pub type ChangeMark = Option<(u64, u64, i64, i64)>;

pub fn change_mark(root: &Path, path: &Path) -> ChangeMark {
    let file = metadata(root, path).filter(|found| !found.is_dir())?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

pub fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// The files and links at some paths, as git would add them, whether it tracks, ignores or overlooks them.
pub struct Disk {
    entries: HashMap<PathBuf, Entry>,
    /// Each file's mark from before it was read.
    pub marks: HashMap<PathBuf, ChangeMark>,
    has_modes: bool,
}

impl Disk {
    pub fn at(checkout: &Checkout, steps: &[Step]) -> Result<Self> {
        let root = &checkout.root;
        let marks: HashMap<_, _> =
            steps.iter().map(|step| (step.path.clone(), change_mark(root, &step.path))).collect();
        // Where letter case is ignored, a file that is about to be renamed also answers to its new name.
        let folded = |path: &Path| path.to_string_lossy().to_lowercase();
        let leaving: HashMap<_, _> =
            steps.iter().filter(|step| step.to.is_none()).map(|step| (folded(&step.path), marks[&step.path])).collect();
        let is_alias =
            |step: &Step| step.from.is_none() && leaving.get(&folded(&step.path)) == Some(&marks[&step.path]);
        let present = steps.iter().filter(|step| marks[&step.path].is_some() && !is_alias(step));
        let (readable, odd): (Vec<_>, Vec<_>) = present.partition(|step| {
            let whole = root.join(&step.path);
            whole.is_symlink() || (whole.is_file() && std::fs::File::open(whole).is_ok())
        });
        let unknown = |step: &&Step| (step.path.clone(), Entry { mode: String::new(), object: String::new() });
        let mut entries: HashMap<_, _> = odd.iter().map(unknown).collect();
        if readable.is_empty() {
            return Ok(Self { entries, marks, has_modes: true });
        }
        // How git reads a file's line endings and mode depends on the entry that it has for it.
        let index = checkout.empty_index()?;
        index.set(readable.iter().filter_map(|step| {
            file(&step.from)
                .or(file(&step.to))
                .map(|entry| (entry.mode.as_str(), entry.object.as_str(), step.path.as_path()))
        }))?;
        let paths = nul_separated(readable.iter().map(|step| step.path.as_path()));
        index.run(&["update-index", "--add", "--replace", "--info-only", "-z", "--stdin"], &paths)?;
        let listing = index.run(&LIST_INDEX, b"")?;
        entries.extend(index_entries(&listing).map(|(path, staged)| (path.to_owned(), staged.entry)));
        let has_modes = checkout.line(&["config", "--type=bool", "--default=true", "core.fileMode"])? == "true";
        Ok(Self { entries, marks, has_modes })
    }

    pub fn is_absent(&self, path: &Path) -> bool {
        !self.entries.contains_key(path)
    }

    pub fn holds(&self, path: &Path, entry: &Option<Entry>) -> bool {
        match (self.entries.get(path), file(entry)) {
            (Some(found), Some(entry)) if !self.has_modes && found.is_plain() && entry.is_plain() => {
                found.object == entry.object
            }
            (found, entry) => found == entry,
        }
    }
}

const LIST_INDEX: [&str; 4] = ["ls-files", "-v", "--stage", "-z"];

pub struct Staged {
    pub entry: Entry,
    pub skip_worktree: bool,
    pub assume_unchanged: bool,
}

fn index_entries(listing: &[u8]) -> impl Iterator<Item = (&Path, Staged)> {
    git::entries(listing).filter_map(|line| {
        let tab = line.iter().position(|byte| *byte == b'\t')?;
        let mut fields = std::str::from_utf8(&line[2..tab]).ok()?.split(' ');
        let staged = Staged {
            entry: Entry { mode: fields.next()?.into(), object: fields.next()?.into() },
            skip_worktree: line[0].eq_ignore_ascii_case(&b'S'),
            assume_unchanged: line[0].is_ascii_lowercase(),
        };
        Some((git::path(&line[tab + 1..]), staged))
    })
}

/// The user's index at some paths.
pub struct Index {
    entries: HashMap<PathBuf, Staged>,
    /// Other entries that git would drop to make room for those paths: a file where a folder goes, or the reverse.
    pub displaced: Vec<PathBuf>,
}

impl Index {
    pub fn at(checkout: &Checkout, steps: &[Step]) -> Result<Self> {
        // Every entry of the index is looked up, and bytes compare many times faster than paths do.
        fn bytes(path: &Path) -> &[u8] {
            path.as_os_str().as_encoded_bytes()
        }
        let changed: BTreeSet<_> = steps.iter().map(|step| bytes(&step.path)).collect();
        let added = steps.iter().filter(|step| step.from.is_none()).map(|step| step.path.as_path());
        let folders: BTreeSet<_> = added.clone().flat_map(|path| path.ancestors().skip(1)).map(bytes).collect();
        let added: BTreeSet<_> = added.map(bytes).collect();
        let is_displaced = |path: &[u8]| {
            folders.contains(path) || (0..path.len()).any(|end| path[end] == b'/' && added.contains(&path[..end]))
        };
        let listing = process::stdout(&mut git::command(&checkout.root, &LIST_INDEX), b"")?;
        let mut index = Self { entries: HashMap::new(), displaced: Vec::new() };
        for (path, staged) in index_entries(&listing) {
            if changed.contains(bytes(path)) {
                index.entries.insert(path.into(), staged);
            } else if !added.is_empty() && is_displaced(bytes(path)) {
                index.displaced.push(path.into());
            }
        }
        Ok(index)
    }

    pub fn get(&self, path: &Path) -> Option<&Staged> {
        self.entries.get(path)
    }

    pub fn entry(&self, path: &Path) -> Option<Entry> {
        self.get(path).map(|staged| staged.entry.clone())
    }
}
