//! Reads a repository that someone else may have written, and runs nothing that it names.

use crate::host::{git, process};
use agents_core::fleet::lint::{ACTIVITY_PATHS, Activity, Recheck};
use agents_core::fleet::{Blob, Committed, Revision};
use agents_core::ids::Digest;
use agents_core::{Error, Result};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

/// Git with no transport: a partial clone would otherwise fetch through a command of its own choosing.
pub fn command(dir: &Path, arguments: &[&str]) -> Command {
    let mut git = git::command(dir, arguments);
    git.env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
    git
}

/// The root, commit and tree of the checkout that holds `dir`.
pub fn head(dir: &Path) -> Result<(PathBuf, String, String)> {
    let lines = process::line(&mut command(dir, &["rev-parse", "--show-toplevel", "HEAD^{commit}", "HEAD^{tree}"]))?;
    let mut last_first = lines.rsplitn(3, '\n').map(String::from);
    let mut next = || last_first.next().unwrap_or_default();
    let (tree, commit) = (next(), next());
    Ok((next().into(), commit, tree))
}

pub const STATUS: [&str; 4] = ["status", "--porcelain=v1", "-z", "--untracked-files=all"];

pub struct Repo {
    pub root: PathBuf,
    pub revision: Revision,
    /// Options that switch off each content filter, which `git status` would run.
    unfiltered: Vec<String>,
}

impl Repo {
    /// The repository whose root is `dir`, or `None` if `dir` is not the root of one with a commit.
    pub fn at(dir: &Path) -> Result<Option<Self>> {
        Self::open(dir, |root| root == dir)
    }

    pub fn holding(dir: &Path) -> Result<Option<Self>> {
        Self::open(dir, |_| true)
    }

    fn open(dir: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Option<Self>> {
        let (root, commit, tree_oid) = match head(dir) {
            Ok(head) if wanted(&head.0) => head,
            Err(error) if error.code != "git_failed" || error.message.contains("dubious ownership") => {
                return Err(error);
            }
            _ => return Ok(None),
        };
        let unfiltered = without_filters(&root)?;
        let revision = Revision { commit, tree_oid, status_sha256: status(&root, &unfiltered)? };
        Ok(Some(Self { root, revision, unfiltered }))
    }

    pub fn recheck(&self) -> Recheck {
        let Revision { commit, status_sha256, .. } = &self.revision;
        // A filter may have been added since the first look.
        let status = without_filters(&self.root).and_then(|now| Ok((status(&self.root, &now)?, now)));
        match (status, head(&self.root)) {
            (Ok((status, filters)), Ok((_, now, _)))
                if (&status, &now, &filters) == (status_sha256, commit, &self.unfiltered) =>
            {
                Recheck::Unchanged
            }
            (Ok(_), Ok(_)) => Recheck::Moved,
            _ => Recheck::Failed,
        }
    }

    pub fn files(&self) -> Result<Files> {
        let listing = process::stdout(&mut command(&self.root, &["ls-tree", "-r", "-z", &self.revision.commit]), b"")?;
        let regular = |entry| {
            let (mode_and_id, path) = str::from_utf8(entry).ok()?.split_once('\t')?;
            let oid = mode_and_id.strip_prefix("100")?.rsplit(' ').next()?;
            Some((path.to_owned(), oid.to_owned()))
        };
        Ok(Files {
            root: self.root.clone(),
            oids: git::entries(&listing).filter_map(regular).collect(),
            reader: Mutex::default(),
        })
    }

    pub fn latest_activity(&self) -> Result<Option<Activity>> {
        let mut git = command(&self.root, &["rev-list", "-1", "--timestamp", &self.revision.commit, "--"]);
        let line = process::line(git.args(ACTIVITY_PATHS))?;
        let time = line.split(' ').next().and_then(|seconds| jiff::Timestamp::from_second(seconds.parse().ok()?).ok());
        Ok(time.map(|time| Activity { millis: time.as_millisecond(), rfc3339: format!("{time:.3}") }))
    }
}

const EMPTY_VARIABLE: &str = "PI_TMUX_AGENTS_EMPTY";

fn without_filters(root: &Path) -> Result<Vec<String>> {
    let keys = process::stdout(&mut command(root, &["config", "-z", "--name-only", "--list"]), b"")?;
    // Unlike -c, --config-env allows '=' in a filter's name.
    let switch_off = |key| match str::from_utf8(key) {
        Ok(key) => Ok(format!("--config-env={key}={EMPTY_VARIABLE}")),
        Err(_) => {
            Err(Error::external("git_failed", "A git filter's name is not UTF-8.", "Remove it from .git/config."))
        }
    };
    git::entries(&keys).filter(|key| key.starts_with(b"filter.")).map(switch_off).collect()
}

fn status(root: &Path, unfiltered: &[String]) -> Result<Digest> {
    let mut git = command(root, &[]);
    // Looking inside a submodule would run that one's filters.
    git.env(EMPTY_VARIABLE, "").args(unfiltered).args(STATUS).arg("--ignore-submodules=dirty");
    process::stdout(&mut git, b"").map(Digest::of)
}

/// The regular files of one commit, all read through one git process.
pub struct Files {
    root: PathBuf,
    oids: HashMap<String, String>,
    reader: Mutex<Option<Reader>>,
}

struct Reader(Child);

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Reader {
    fn start(root: &Path) -> Option<Self> {
        let mut git = command(root, &["cat-file", "--batch"]);
        git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok().map(Self)
    }

    fn read(&mut self, oid: &str, limit: usize) -> Option<Blob> {
        self.0.stdin.as_mut()?.write_all(format!("{oid}\n").as_bytes()).ok()?;
        let (mut output, mut header) = (BufReader::new(self.0.stdout.as_mut()?), String::new());
        output.read_line(&mut header).ok()?;
        let size: usize = header.trim_end().split_once(" blob ")?.1.parse().ok()?;
        if size > limit {
            return Some(Blob::TooLarge);
        }
        let mut bytes = vec![0; size + 1];
        output.read_exact(&mut bytes).ok()?;
        bytes.pop();
        Some(Blob::Found { oid: oid.into(), bytes })
    }
}

impl Committed for Files {
    fn blob(&self, path: &str, limit: usize) -> Blob {
        let Some(oid) = self.oids.get(path) else { return Blob::Absent };
        let Ok(mut slot) = self.reader.lock() else { return Blob::Unreadable };
        let mut reader = slot.take().or_else(|| Reader::start(&self.root));
        let blob = reader.as_mut().and_then(|reader| reader.read(oid, limit)).unwrap_or(Blob::Unreadable);
        // After anything but a whole answer, the rest of that answer is still in the pipe.
        *slot = reader.filter(|_| matches!(blob, Blob::Found { .. }));
        blob
    }
}

/// The tree of the subfolder `folder` at `commit`, if it holds each of `files`.
pub fn subtree(folder: &Path, commit: &str, files: &[&str]) -> Option<String> {
    let prefix = process::line(&mut command(folder, &["rev-parse", "--show-prefix"])).ok().filter(|p| !p.is_empty())?;
    let paths = [""].iter().chain(files).map(|file| format!("{commit}:{prefix}{file}\n"));
    let queries: String = [format!("{commit}\n")].into_iter().chain(paths).collect();
    let mut git = command(folder, &["cat-file", "--batch-check=%(objecttype) %(objectname)"]);
    let answers = String::from_utf8(process::stdout(&mut git, queries.as_bytes()).ok()?).ok()?;
    let mut answers = answers.lines();
    answers.next()?.strip_prefix("commit ")?;
    let tree = answers.next()?.strip_prefix("tree ")?;
    answers.all(|answer| answer.starts_with("blob ")).then(|| tree.into())
}

/// Commits all that is in `dir` as the first commit of a new repository.
pub fn create(dir: &Path, subject: &str) -> Result<String> {
    git::line(dir, &["init", "-q"])?;
    git::line(dir, &["add", "--force", "--all"])?;
    let mut commit = git::command(dir, &[]);
    // A fresh machine has no git identity yet.
    if git::line(dir, &["var", "GIT_COMMITTER_IDENT"]).is_err() {
        commit.args(["-c", &format!("user.name={}", agents_core::PROGRAM), "-c", "user.email="]);
    }
    process::line(commit.args(["commit", "-q", "--no-gpg-sign", "-m", subject]))?;
    head(dir).map(|(_, commit, _)| commit)
}
