//! Writes a tree's files into a folder, with a git folder of its own and its submodules filled.

use super::checkouts::common_dir;
use super::listing::Listing;
use super::spare::is_litter;
use super::untracked::is_dependency_folder;
use crate::ecosystems::build_output;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::ids::Digest;
use agents_base::limits::DEFAULT_SILENCE_SECONDS;
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::{files, process};
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What a copy holds, and what its git says of it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub tree: &'a str,
    /// The commit of `HEAD`.
    pub head: Option<&'a str>,
    /// Whether the index holds `tree`. If it holds `head`, `git diff` shows the difference.
    pub staged: bool,
}

/// A folder that holds one of `source`'s trees. Its git folder lies outside it, where a sandbox can protect it.
pub struct TreeFolder<'a> {
    pub source: &'a Checkout,
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl TreeFolder<'_> {
    pub fn write(&self, view: View, listing: &Listing) -> Result<()> {
        self.write_files(view.tree)?;
        self.write_git(view)?;
        for (path, source, commit) in listing.filled_submodules(self.source)? {
            let git_dir = self.git_dir.join("modules").join(&Digest::of(path.as_os_str().as_bytes()).as_str()[..16]);
            let inner = TreeFolder { source: &source, root: self.root.join(path), git_dir };
            let listing = Listing::of(&source, &commit)?;
            inner.remove_strays(&listing, Some(&BTreeSet::new()))?;
            inner.write(View { tree: &commit, head: Some(&commit), staged: true }, &listing)?;
        }
        Ok(())
    }

    /// Ours, so that whatever a check does to the copy's own index, we know what the folder holds.
    fn index(&self) -> PathBuf {
        self.git_dir.join("written-index")
    }

    /// Writes, with the present time, each file that differs from `tree`'s.
    pub fn write_files(&self, tree: &str) -> Result<()> {
        files::create_private_dir(&self.git_dir)?;
        write_files(self.source, &self.root, &self.index(), tree)
    }

    /// The files of the tree that it was last given which have changed or gone since.
    pub fn altered(&self) -> Result<Vec<PathBuf>> {
        let status = ["-c", "diff.autoRefreshIndex=true", "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff"];
        self.list(&[&status[..], &["--ignore-submodules=all", "--no-relative"]].concat())
    }

    /// What it holds beside the tree that the next tree will not find there, but for tools' litter.
    pub fn strays(&self) -> Result<Vec<PathBuf>> {
        let mut found = self.list(&["ls-files", "-z", "--others", "--directory", "--no-empty-directory"])?;
        found.retain(|path| !is_installed(&self.root.join(path)) && !is_litter(&self.root, path));
        Ok(found)
    }

    fn list(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let mut git = self.source.git(&[]);
        git.arg("--git-dir").arg(self.source.git_dir()).arg("--work-tree").arg(&self.root).args(arguments);
        git.current_dir(&self.root).env("GIT_INDEX_FILE", self.index());
        Ok(git::entries(&process::stdout(&mut git, b"")?).map(|path| git::path(path).into()).collect())
    }

    /// Removes all but the tree's files. With `kept`, those stay too, and what a command installed or compiled here.
    pub fn remove_strays(&self, listing: &Listing, kept: Option<&BTreeSet<PathBuf>>) -> Result<()> {
        let (spares_installed, none) = (kept.is_some(), BTreeSet::new());
        let kept = kept.unwrap_or(&none);
        let holders: BTreeSet<&Path> = kept.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let mut unread = vec![PathBuf::new()];
        while let Some(folder) = unread.pop() {
            let whole = self.root.join(&folder);
            files::make_writable(&whole);
            for entry in whole.read_dir().at("list", &whole)?.flatten() {
                let (path, whole) = (folder.join(entry.file_name()), entry.path());
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let stays = match is_folder {
                    false => listing.files.contains(&path) || kept.contains(&path),
                    true if listing.has_folder(&path) || holders.contains(path.as_path()) => {
                        unread.push(path);
                        true
                    }
                    true if listing.files.contains(&path) => false,
                    true => {
                        listing.has_entry(&path) || kept.contains(&path) || (spares_installed && is_installed(&whole))
                    }
                };
                if !stays {
                    files::remove_tree(&whole)?;
                }
            }
        }
        Ok(())
    }

    /// A repository that borrows the source's objects and settings, and has a copy of its branches and tags.
    fn write_git(&self, view: View) -> Result<()> {
        let (objects, common) = (self.source.object_dirs(), common_dir(&self.source.root));
        let write = |name: &str, bytes: &[u8]| files::write_scratch(&self.git_dir.join(name), bytes);
        let line = |path: &Path| [path.as_os_str().as_bytes(), b"\n"].concat();
        for name in ["refs", "index", "index.lock", "shallow"] {
            files::remove_tree(&self.git_dir.join(name))?;
        }
        files::create_private_dir(&self.git_dir.join("refs"))?;
        files::create_private_dir(&self.git_dir.join("lfs"))?;
        write("objects/info/alternates", &objects.iter().flat_map(|folder| line(folder)).collect::<Vec<_>>())?;
        write("HEAD", format!("{}\n", view.head.unwrap_or("ref: refs/heads/main")).as_bytes())?;
        write("config", configuration(&common, view.tree).as_bytes())?;
        let listing = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
        write("packed-refs", &if view.head.is_some() { self.source.bytes(&listing)? } else { Vec::new() })?;
        let users = |name: &str| std::fs::read(common.join(name)).unwrap_or_default();
        write("info/exclude", &users("info/exclude"))?;
        // No attribute may pass source off as binary.
        write("info/attributes", &[&users("info/attributes"), &b"\n* !diff\n"[..]].concat())?;
        if common.join("shallow").exists() {
            write("shallow", &users("shallow"))?;
        }
        share_filter_keys(&common, &self.git_dir)?;
        files::remove_tree(&self.root.join(".git"))?;
        files::write_scratch(&self.root.join(".git"), [b"gitdir: ", &line(&self.git_dir)[..]].concat())?;
        if self.index().exists() {
            agents_git::snapshot::copy_index(&self.index(), &self.git_dir.join("index"))?;
        }
        if !view.staged {
            // New files are marked as about to be added, or `git diff` would pass over them.
            git::line(&self.root, &["reset", "-q", "--intent-to-add"])?;
        }
        Ok(())
    }
}

fn is_installed(folder: &Path) -> bool {
    is_dependency_folder(folder) || build_output(folder).is_some()
}

/// Through the source's own repository, so that its filters, such as LFS, find their objects and keys.
pub fn write_files(source: &Checkout, root: &Path, index: &Path, tree: &str) -> Result<()> {
    let is_partial = source.lacks_the_rest();
    let run = |is_sparse: bool, arguments: &[&str], input: &[u8]| {
        let mut git = source.git(&["-c", "index.sparse=false"]);
        git.args(["-c", "core.sparseCheckout=false"].iter().filter(|_| !is_sparse));
        git.arg("--git-dir").arg(source.git_dir()).arg("--work-tree").arg(root).args(arguments);
        git.current_dir(root).env("GIT_INDEX_FILE", index);
        process::stdout_within(&mut git, input, Duration::from_secs(DEFAULT_SILENCE_SECONDS))
    };
    run(is_partial, &["read-tree", "--reset", "-u", "--no-recurse-submodules", tree], b"")?;
    if !is_partial {
        return Ok(());
    }
    // Of the files outside the sparse checkout it gets those that need no fetching, such as the change's own.
    let objects =
        source.bytes(&["rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=allow-any", tree])?;
    let present: BTreeSet<_> = objects.split(|byte| *byte == b'\n').collect();
    let entries = run(true, &["ls-files", "-z", "-t", "--stage"], b"")?;
    let wanted = git::entries(&entries).filter_map(|entry| {
        let (about, path) = entry.strip_prefix(b"S ")?.split_at(entry.iter().position(|byte| *byte == b'\t')? - 1);
        present.contains(about.split(|byte| *byte == b' ').nth(1)?).then(|| git::path(path))
    });
    let paths = agents_git::disk::nul_separated(wanted);
    run(false, &["update-index", "--no-skip-worktree", "-z", "--stdin"], &paths)?;
    run(false, &["checkout-index", "--force", "--index", "-z", "--stdin"], &paths).map(drop)
}

/// git-crypt looks for its key in the git folder of the checkout at hand, and only the first one has it.
pub fn share_filter_keys(from: &Path, to: &Path) -> Result<()> {
    let (keys, link) = (from.join("git-crypt"), to.join("git-crypt"));
    if !keys.is_dir() || link.symlink_metadata().is_ok() {
        return Ok(());
    }
    std::os::unix::fs::symlink(keys, &link).at("create", &link)
}

fn configuration(common: &Path, object: &str) -> String {
    let users = common.join("config").to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let hash = if object.len() == 40 { "" } else { "[extensions]\nobjectFormat = sha256\n" };
    format!(
        "[include]\npath = \"{users}\"\n[core]\nrepositoryFormatVersion = 1\nbare = false\nsparseCheckout = false\n\
        fsmonitor = false\nsplitIndex = false\n[index]\nsparse = false\n[gc]\nauto = 0\n{hash}"
    )
}
