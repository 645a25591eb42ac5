//! Git as the witness: the worktree as a tree, and the difference between two trees.
//!
//! Snapshots go through a throwaway copy of the user's index, so the real one is never written.

use super::{git, process};
use agents_core::Result;
use agents_core::activation::PathCounts;
use agents_core::error::IoContext;
use agents_core::limits::DEFAULT_SILENCE_SECONDS;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// The subject of a commit that stands for a submodule's uncommitted work.
pub const UNCOMMITTED_SUBJECT: &str = "Uncommitted work, as pi-tmux-agents saw it";
pub const SUBMODULE_MODE: &str = "160000";

#[derive(Clone)]
pub struct Checkout {
    pub root: PathBuf,
    index: PathBuf,
    /// How long git may take to read the files.
    timeout: Duration,
}

/// An index of our own, which git can change freely.
pub struct PrivateIndex<'a> {
    root: &'a Path,
    folder: tempfile::TempDir,
}

/// One changed path. The mode of a side that lacks it is all zeros.
pub struct Change {
    pub path: PathBuf,
    pub old_mode: String,
    pub new_mode: String,
    pub new_object: String,
}

impl PrivateIndex<'_> {
    pub fn command(&self, arguments: &[&str]) -> Command {
        // Nobody else reads this index, so its checksum is not worth computing.
        let mut git = git::command(self.root, &[&["-c", "index.skipHash=true"], arguments].concat());
        git.env("GIT_INDEX_FILE", self.folder.path().join("index"));
        git
    }

    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        process::stdout(&mut self.command(arguments), input)
    }

    pub fn write_tree(&self) -> Result<String> {
        process::line(&mut self.command(&["write-tree"]))
    }

    /// This runs the user's filters, and one that hangs must not hang the run.
    fn add_everything(&self, timeout: Duration) -> Result<()> {
        let arguments = ["-c", "core.sparseCheckout=false", "add", "--all", "--no-warn-embedded-repo"];
        process::succeed_within(&mut self.command(&arguments), timeout)
    }

    /// Clears the marks that tell git not to look at a file. A file outside a sparse checkout keeps its mark.
    fn unmask(&self, listing: &[u8]) -> Result<bool> {
        let (mut assumed, mut skipped) = (Vec::new(), Vec::new());
        for (tag, _, path) in index_entries(listing) {
            if tag.is_ascii_lowercase() {
                assumed.extend([path, b"\0"].concat());
            }
            if tag.eq_ignore_ascii_case(&b'S') && self.root.join(git::path(path)).symlink_metadata().is_ok() {
                skipped.extend([path, b"\0"].concat());
            }
        }
        for (flag, paths) in [("--no-assume-unchanged", &assumed), ("--no-skip-worktree", &skipped)] {
            if !paths.is_empty() {
                self.run(&["update-index", flag, "-z", "--stdin"], paths)?;
            }
        }
        Ok(!assumed.is_empty() || !skipped.is_empty())
    }
}

/// The tag, whether it is a submodule, and the path of each entry of `ls-files -v --stage -z`.
fn index_entries(listing: &[u8]) -> impl Iterator<Item = (u8, bool, &[u8])> {
    git::entries(listing).filter_map(|entry| {
        let tab = entry.iter().position(|byte| *byte == b'\t')?;
        Some((entry[0], entry[2..].starts_with(SUBMODULE_MODE.as_bytes()), &entry[tab + 1..]))
    })
}

impl Checkout {
    pub fn open(root: &Path) -> Result<Self> {
        let index = match root.join(".git") {
            git_dir if git_dir.is_dir() => git_dir.join("index"),
            _ => root.join(git::line(root, &["rev-parse", "--git-path", "index"])?),
        };
        Ok(Self { root: root.into(), index, timeout: Duration::from_secs(DEFAULT_SILENCE_SECONDS) })
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn empty_index(&self) -> Result<PrivateIndex<'_>> {
        let parent = crate::paths::runtime_dir()?;
        Ok(PrivateIndex { root: &self.root, folder: tempfile::tempdir_in(&parent).at("write in", &parent)? })
    }

    /// The copy keeps the original's time, by which git knows which entries it must read again.
    pub fn copy_of_index(&self) -> Result<PrivateIndex<'_>> {
        let private = self.empty_index()?;
        let copy = || {
            let mut original = std::fs::File::open(&self.index)?;
            let mut copy = std::fs::File::create(private.folder.path().join("index"))?;
            std::io::copy(&mut original, &mut copy)?;
            copy.set_modified(original.metadata()?.modified()?)
        };
        if self.index.exists() {
            copy().at("copy", &self.index)?;
        }
        Ok(private)
    }

    /// Everything that git does not ignore, untracked files included, as a tree.
    pub fn snapshot(&self) -> Result<String> {
        let index = self.copy_of_index()?;
        index.add_everything(self.timeout)?;
        // Most checkouts have no masked file and no submodule, so the tree is written while we look for those.
        let (listing, tree) = std::thread::scope(|scope| {
            let listing = scope.spawn(|| index.run(&["ls-files", "-v", "--stage", "-z"], b""));
            let tree = index.write_tree();
            (listing.join().expect("listing does not panic"), tree)
        });
        let listing = listing?;
        let mut outdated = index.unmask(&listing)?;
        if outdated {
            index.add_everything(self.timeout)?;
        }
        for (.., path) in index_entries(&listing).filter(|(_, is_submodule, _)| *is_submodule) {
            if let Some(commit) = uncommitted_work(&self.root.join(git::path(path)))? {
                let entry = [format!("{SUBMODULE_MODE} {commit}\t").as_bytes(), path, b"\0"].concat();
                index.run(&["update-index", "-z", "--index-info"], &entry)?;
                outdated = true;
            }
        }
        if outdated { index.write_tree() } else { tree }
    }

    /// Keeps a tree from being pruned.
    pub fn keep(&self, refs: &str, tree: &str) -> Result<()> {
        git::line(&self.root, &["update-ref", &format!("{refs}/{tree}"), tree]).map(drop)
    }

    fn diff_tree(&self, flags: &[&str], from: &str, to: &str) -> Result<Vec<u8>> {
        let fixed = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "-O/dev/null"];
        let mut git = git::command(
            &self.root,
            &[&["-c", "core.attributesFile=/dev/null"], &fixed[..], flags, &[from, to]].concat(),
        );
        // No attribute may pass source off as binary, and so keep it from the reviewer.
        process::stdout(git.env("GIT_ATTR_SOURCE", git::empty_tree(from)), b"")
    }

    /// Both ends of a rename count as changed.
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let raw = self.diff_tree(&["--raw", "-z", "--no-renames", "--no-abbrev"], from, to)?;
        let mut entries = git::entries(&raw);
        let change = |(status, path)| {
            let status = String::from_utf8_lossy(status);
            let [old_mode, new_mode, _, new_object, _] = status[1..].split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Change {
                path: git::path(path).into(),
                old_mode: old_mode.into(),
                new_mode: new_mode.into(),
                new_object: new_object.into(),
            })
        };
        Ok(std::iter::from_fn(|| entries.next().zip(entries.next())).filter_map(change).collect())
    }

    pub fn path_counts(&self, from: &str, to: &str) -> Result<PathCounts> {
        let mut counts = PathCounts::default();
        for change in self.changes(from, to)? {
            let plain =
                [&change.old_mode, &change.new_mode].iter().all(|mode| matches!(mode.as_str(), "100644" | "000000"));
            counts.add(&change.path.to_string_lossy(), plain);
        }
        Ok(counts)
    }

    /// The diffstat and the patch, for reading.
    pub fn describe(&self, from: &str, to: &str) -> Result<(String, String)> {
        let output = self.diff_tree(
            &["-M", "--stat=100,70,40", "--stat-graph-width=10", "--patch", "--submodule=diff"],
            from,
            to,
        )?;
        let output = String::from_utf8_lossy(&output);
        let (stat, patch) = output.split_once("\n\n").unwrap_or((&output, ""));
        Ok((stat.into(), patch.into()))
    }

    /// A patch that `git apply` takes, binary files included.
    pub fn patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        self.diff_tree(&["-M", "--patch", "--binary", "--full-index", "--submodule=short"], from, to)
    }
}

/// A tree records only a submodule's commit. Its uncommitted work becomes a commit of its own, the same
/// one for the same files, so that the tree changes whenever those files do.
fn uncommitted_work(submodule: &Path) -> Result<Option<String>> {
    if !submodule.join(".git").exists() {
        return Ok(None);
    }
    let tree = Checkout::open(submodule)?.snapshot()?;
    if git::resolve(submodule, "HEAD^{tree}")?.as_ref() == Some(&tree) {
        return Ok(None);
    }
    git::scratch_commit(submodule, &tree, &["HEAD"], UNCOMMITTED_SUBJECT).map(Some)
}
