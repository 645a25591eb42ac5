//! A git folder that is lent to the commands in a linked worktree.
//!
//! A linked worktree shares its repository's settings, hooks, branches, stash and objects. While it has the lent folder
//! it shares none of them, so git works there although nothing of the user's can be written. When that folder is taken
//! back, its index and its `HEAD` become the worktree's, which is again one that the user can commit in and merge.

use crate::git;
pub use crate::git_file::own_git_dir;
use crate::git_file::{LENT, named, own, point_at};
use crate::snapshot::{Checkout, copy_index};
use agents_base::error::IoContext;
use agents_base::{PROGRAM, Result};
use agents_host::{files, process};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SETTINGS: &str = "[include]\npath = ../../../config\npath = ../config.worktree\n\
    [core]\nrepositoryFormatVersion = 1\nbare = false\nfsmonitor = false\nsplitIndex = false\n\
    [gc]\nauto = 0\n[maintenance]\nauto = false\n";

pub struct LentFolder {
    root: PathBuf,
    /// The worktree's own git folder.
    own: PathBuf,
    pub path: PathBuf,
}

impl LentFolder {
    /// `None` unless `root` is the top of a linked worktree.
    pub fn of(root: &Path) -> Option<Self> {
        let own = own_git_dir(root).filter(|own| own.join("commondir").exists())?;
        Some(Self { root: root.into(), path: own.join(LENT), own })
    }

    /// For a worktree whose repository has moved, and now has `common` for its git folder.
    pub fn follow(root: &Path, common: &Path) -> Result<()> {
        let Some(named) = named(root).filter(|named| own(named) != named) else { return Ok(()) };
        point_at(root, &common.join("worktrees").join(own(&named).file_name().unwrap_or_default()).join(LENT))?;
        Self::of(root).map_or(Ok(()), |folder| folder.take_back())
    }

    fn lock(&self) -> Result<File> {
        let folder = File::open(&self.own).at("open", &self.own)?;
        folder.lock().at("lock", &self.own).map(|()| folder)
    }

    pub fn lend(&self) -> Result<()> {
        let _alone = self.lock()?;
        let Some(named) = named(&self.root).filter(|named| own(named) == named) else { return Ok(()) };
        let (common, (commit, branch)) = (self.own.join("../.."), Checkout::open(&self.root, &self.path)?.position()?);
        let write = |name: &str, bytes: &[u8]| files::write_scratch(&self.path.join(name), bytes);
        ["refs", "hooks", "info"].iter().try_for_each(|name| files::create_private_dir(&self.path.join(name)))?;
        if !self.path.join("config").exists() {
            let is_long = commit.as_ref().is_some_and(|commit| commit.len() > 40);
            write("objects/info/alternates", b"../../../../objects\n")?;
            write(
                "config",
                [SETTINGS, if is_long { "[extensions]\nobjectFormat = sha256\n" } else { "" }].concat().as_bytes(),
            )?;
        }
        let refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
        write("packed-refs", &git::bytes(&self.root, &refs)?)?;
        let head = branch.as_ref().map(|name| format!("ref: {name}")).or(commit).unwrap_or_default();
        write("HEAD", format!("{head}\n").as_bytes())?;
        // A loose ref would hide the packed one, and a command that was killed leaves its lock.
        for stale in branch.iter().map(String::as_str).chain(["index.lock"]) {
            files::remove_tree(&self.path.join(stale))?;
        }
        let shared = ["info/exclude", "info/attributes", "shallow"].map(|name| (&common, name));
        for (folder, name) in shared.into_iter().chain([(&self.own, "info/sparse-checkout")]) {
            std::fs::read(folder.join(name)).iter().try_for_each(|bytes| write(name, bytes))?;
        }
        for entry in self.own.read_dir().at("list", &self.own)?.flatten() {
            if entry.file_name() == "index" || entry.file_name().as_bytes().starts_with(b"sharedindex.") {
                copy_index(&entry.path(), &self.path.join(entry.file_name()))?;
            }
        }
        if common.join("git-crypt").is_dir() {
            let _ = std::os::unix::fs::symlink("../../../git-crypt", self.path.join("git-crypt"));
        }
        point_at(&self.root, &named.join(LENT))
    }

    pub fn take_back(&self) -> Result<()> {
        let _alone = self.lock()?;
        let Some(named) = named(&self.root).filter(|named| own(named) != named) else { return Ok(()) };
        // A command may have ruined the lent folder. The files are what counts, and they stay.
        if let Err(error) = self.carry_over() {
            agents_host::trace::error("taking a git folder back", &error);
        }
        point_at(&self.root, own(&named))
    }

    fn carry_over(&self) -> Result<()> {
        let in_own = |arguments: &[&str]| {
            let mut git = git::command(&self.root, &["--git-dir"]);
            git.arg(&self.own).args(arguments);
            git
        };
        let (before, now) = (git::resolve_with(in_own(&["rev-parse"]), "HEAD")?, git::resolve(&self.root, "HEAD")?);
        let objects = self.path.join("objects");
        if objects.read_dir().at("list", &objects)?.flatten().any(|entry| entry.file_name() != "info") {
            let folder = tempfile::tempdir_in(&self.path).at("write in", &self.path)?;
            let wanted = now.iter().cloned().chain(before.iter().map(|commit| format!("^{commit}")));
            let flags = ["--revs", "--indexed-objects", "--local", "--missing=allow-any", "--window=0", "-q"];
            let mut pack = git::command(&self.root, &["-c", "pack.packSizeLimit=0", "pack-objects"]);
            let input: String = wanted.map(|revision| revision + "\n").collect();
            let name = process::stdout(pack.args(flags).arg(folder.path().join("p")), input.as_bytes())?;
            let pack = folder.path().join(format!("p-{}.pack", String::from_utf8_lossy(&name).trim()));
            process::stdout_from(&mut in_own(&["unpack-objects", "-q"]), File::open(&pack).at("read", &pack)?)?;
        }
        if let Some(commit) = now.as_ref().filter(|_| now != before) {
            process::line(&mut in_own(&["update-ref", "-m", PROGRAM, "HEAD", commit]))?;
        }
        let index = self.own.join("index");
        copy_index(&self.path.join("index"), &index.with_extension("new"))?;
        std::fs::rename(index.with_extension("new"), &index).at("write", &index)
    }
}
