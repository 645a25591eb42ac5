//! Reads a repository that someone else may have written, and runs nothing that it names.

pub mod origin;

use crate::rules::Revision;
use crate::rules::lint::{ACTIVITY_PATHS, Activity, Recheck};
use agents_base::ids::Digest;
use agents_base::{Error, Result};
use agents_git::blobs::Files;
use agents_git::git;
use agents_host::process;
use std::path::{Path, PathBuf};
use std::process::Command;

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
        self.recheck_through(&self.files())
    }

    /// Asks for HEAD through the git process that `files` already has.
    pub fn recheck_through(&self, files: &Files) -> Recheck {
        match (status(&self.root, &self.unfiltered), files.head()) {
            (Ok(status), Some(head)) if status == self.revision.status_sha256 && head == self.revision.commit => {
                Recheck::Unchanged
            }
            (Ok(_), Some(_)) => Recheck::Moved,
            _ => Recheck::Failed,
        }
    }

    pub fn files(&self) -> Files {
        let root = self.root.clone();
        Files::through(move |arguments| command(&root, arguments), &self.revision.tree_oid)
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
        commit.args(["-c", &format!("user.name={}", agents_base::PROGRAM), "-c", "user.email="]);
    }
    process::line(commit.args(["commit", "-q", "--no-gpg-sign", "-m", subject]))?;
    head(dir).map(|(_, commit, _)| commit)
}
