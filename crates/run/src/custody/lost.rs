//! The versions of the user's files that the run has taken, and how much of each is gone.

use super::record::{Author, FileState, Record, Version};
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::limits::COPIED_FILE_BYTES;
use agents_base::{Result, expendable};
use agents_core::user_work;
use agents_evidence::owned;
use agents_git::blobs::Files;
use agents_git::history::is_on_a_branch;
use agents_git::snapshot::Checkout;
use agents_host::{files, process};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    /// A person must know.
    Lost,
    /// A tool has made it again, or keeps it. That is only shown.
    Remade,
    /// The run has built on it, and some of its lines are gone.
    Altered,
}

pub struct Loss {
    pub path: PathBuf,
    /// Its place in the file's history.
    pub index: usize,
    pub version: Version,
    pub harm: Harm,
    pub is_ignored: bool,
    /// Our copy, if it may hold something of a person's.
    pub copy: Option<PathBuf>,
}

impl Loss {
    /// Whether the user has yet to be given our copy.
    pub fn is_held(&self) -> bool {
        self.copy.is_some() && !self.version.is_rescued
    }
}

/// The files of commits, each read through one git.
struct Commits<'a> {
    checkout: &'a Checkout,
    read: HashMap<(PathBuf, String), Option<(Files, Checkout)>>,
    reachable: HashMap<String, bool>,
}

impl Commits<'_> {
    /// In a submodule, its own `HEAD` counts. With `like`, a file that differs from that is read as a checkout writes it.
    fn file(&mut self, commit: Option<&str>, path: &Path, like: Option<&[u8]>) -> Option<Vec<u8>> {
        let root = &self.checkout.root;
        let inner =
            path.ancestors().skip(1).find(|it| !it.as_os_str().is_empty() && root.join(it).join(".git").exists());
        let (top, commit) = inner.map_or((Path::new(""), commit), |top| (top, Some("HEAD")));
        let (commit, within) = (commit?, path.strip_prefix(top).ok()?.to_string_lossy());
        let open = || self.checkout.inner(top).ok().map(|checkout| (checkout.files(commit), checkout));
        let (files, checkout) = self.read.entry((top.into(), commit.into())).or_insert_with(open).as_ref()?;
        let Blob::Found { bytes, .. } = files.blob(&within, COPIED_FILE_BYTES as usize) else { return None };
        if like.is_none_or(|like| like == bytes) {
            return Some(bytes);
        }
        process::stdout(&mut checkout.git(&["cat-file", "--filters", &format!("{commit}:{within}")]), b"")
            .ok()
            .or(Some(bytes))
    }

    /// A commit that the implementer has taken off its branch keeps nothing safe.
    fn safe<'c>(&mut self, commit: Option<&'c String>, first: Option<&'c String>) -> Option<&'c str> {
        let is_safe = |commit: &&String| {
            Some(*commit) == first
                || *self
                    .reachable
                    .entry((*commit).clone())
                    .or_insert_with(|| is_on_a_branch(self.checkout, commit, None))
        };
        commit.filter(is_safe).or(first).map(String::as_str)
    }
}

struct Judge<'a> {
    record: &'a Record,
    commits: Commits<'a>,
    /// The paths at which the run has put each content, and each file.
    by_digest: HashMap<&'a Digest, Vec<&'a Path>>,
    by_identity: HashMap<(u64, u64, i64), &'a Path>,
}

/// As of the record's last look.
pub fn losses(record: &Record) -> Result<Vec<Loss>> {
    let commits = Commits { checkout: &record.checkout, read: HashMap::new(), reachable: HashMap::new() };
    let mut judge = Judge { record, commits, by_digest: HashMap::new(), by_identity: HashMap::new() };
    for (path, history) in &record.state.histories {
        for digest in history.iter().filter(|version| version.is_runs()).filter_map(|it| it.digest.as_ref()) {
            judge.by_digest.entry(digest).or_default().push(path);
        }
        judge.by_identity.extend(history.last().and_then(|last| Some((last.file?.identity(), path.as_path()))));
    }
    let (outputs, mut taken) = (record.checkout.outputs(), Vec::new());
    for (path, history) in record.state.histories.iter().filter(|(path, _)| !outputs.contains(*path)) {
        taken.extend((0..history.len()).filter_map(|index| Some((path, index, judge.harm(path, history, index)?))));
    }
    let ignored = record.checkout.among_ignored(&taken.iter().map(|(path, ..)| *path).collect::<Vec<_>>())?;
    let graded =
        taken.into_iter().filter_map(|(path, index, harm)| judge.grade(path, index, harm, ignored.contains(path)));
    Ok(graded.collect())
}

/// The versions after the one at `index`, up to the user's next.
fn after(history: &[Version], index: usize) -> &[Version] {
    let later = &history[index + 1..];
    &later[..later.iter().position(|version| version.author == Author::User).unwrap_or(later.len())]
}

impl Judge<'_> {
    fn bytes(&self, version: &Version) -> Option<Vec<u8>> {
        files::content(&self.record.copy_of(version).filter(|_| version.digest.is_some())?).ok()
    }

    fn present(&self, path: &Path) -> Option<Vec<u8>> {
        FileState::at(self.record.root(), path).filter(|file| file.bytes <= COPIED_FILE_BYTES)?;
        files::content(&self.record.root().join(path)).ok()
    }

    /// How much of one version is gone. It must be gone both when the run left off and now: the user may have put it
    /// back, or taken it out themselves.
    fn harm(&mut self, path: &Path, history: &[Version], index: usize) -> Option<Harm> {
        let (version, later, git) = (&history[index], after(history, index), &self.record.state.git);
        // What was saved under the checks or a command may be the user's too.
        let is_doubtful = matches!(version.author, Author::Command | Author::Checks);
        let may_be_users = is_doubtful && later.first().is_some_and(|it| it.author != Author::Checks);
        let is_same = |other: &Version| version.digest.is_some() && other.digest == version.digest;
        let comes_back = history[index + 1..].iter().any(|other| other.author == Author::User && is_same(other));
        if !(version.is_users() || may_be_users) || !later.iter().any(Version::is_runs) || comes_back {
            return None;
        }
        let (end, now) = (later.last()?, self.present(path));
        let head = self.commits.safe(version.head.as_ref(), git.first_commit.as_ref());
        let Some(file) = version.file else {
            let is_back = end.file.is_some() && now.is_some() && now == self.commits.file(head, path, now.as_deref());
            return (is_back && version.is_users()).then_some(Harm::Lost);
        };
        let Some(bytes) = self.bytes(version) else {
            let is_kept = self.by_identity.contains_key(&file.identity())
                || end.file.is_some_and(|it| it.identity() == file.identity());
            let is_copied_back =
                self.record.copy_of(version).is_some_and(|it| files::is_same(&it, &self.record.root().join(path)));
            return (!is_kept && !is_same(end) && !is_copied_back && version.is_users()).then_some(Harm::Lost);
        };
        if now.as_ref() == Some(&bytes) || is_same(end) {
            return None;
        }
        // What the user saved on top of the run's version is theirs only where it differs from that.
        let runs = history[..index].last().filter(|before| matches!(before.author, Author::Tool | Author::Command));
        let committed = self.commits.file(head, path, Some(&bytes));
        if committed.as_ref() == Some(&bytes) {
            return None;
        }
        let beneath = runs.and_then(|before| self.bytes(before)).or(committed).unwrap_or_default();
        let users_commit =
            self.commits.safe(git.users_commit.as_ref(), git.first_commit.as_ref()).filter(|it| Some(*it) != head);
        let moved = version.digest.as_ref().and_then(|digest| self.by_digest.get(digest)).into_iter().flatten();
        let mut places: Vec<_> = moved.take(20).filter_map(|other| self.present(other)).chain(now).collect();
        places.extend(self.bytes(end).into_iter().chain(self.commits.file(users_commit, path, None)));
        if places.iter().any(|place| *place == bytes || !user_work::is_incomplete(&beneath, &bytes, place)) {
            return None;
        }
        let is_lost = places.iter().all(|place| user_work::is_lost(&beneath, &bytes, place));
        Some(if is_lost && version.is_users() { Harm::Lost } else { Harm::Altered })
    }

    /// `None` for what tools do to their own files all the time.
    fn grade(&self, path: &Path, index: usize, harm: Harm, is_ignored: bool) -> Option<Loss> {
        let (root, history) = (self.record.root(), self.record.history(path));
        let (version, later, whole) = (&history[index], after(history, index), root.join(path));
        let (is_there, is_output) = (FileState::at(root, path).is_some(), expendable::is_cache(path));
        let by_checks_alone = later.iter().filter(|it| it.is_runs()).all(|it| it.author == Author::Checks);
        let is_untracked = version.author == Author::User
            || self.record.checkout.start().is_some_and(|it| it.untracked.contains(path));
        let copy = self.record.copy_of(version);
        let is_rebuilt = || is_ignored && owned::is_compiled(&whole) && copy.as_deref().is_none_or(owned::is_compiled);
        // A server that watches the sources writes its output whether or not a call runs.
        let is_served = is_output && history[1..].iter().filter(|it| it.author == Author::User).count() > 1;
        let is_made = self.record.state.made.contains(path) && (is_ignored || (by_checks_alone && is_untracked));
        let is_tools = path.ancestors().skip(1).any(|folder| {
            let had = |mark: &str| self.record.state.histories.contains_key(&folder.join(mark));
            !folder.as_os_str().is_empty()
                && (owned::tools_folder(&root.join(folder)).is_some() || had("pyvenv.cfg") || had("CACHEDIR.TAG"))
        });
        let is_tools = is_tools && (is_ignored || is_untracked);
        let is_remade = is_tools || (is_there && (is_made || is_served || expendable::is_log(path) || is_rebuilt()));
        let harm = match harm {
            Harm::Lost if is_remade && is_output && by_checks_alone => return None,
            Harm::Lost if is_remade => Harm::Remade,
            Harm::Altered if is_ignored && (is_output || !version.is_users()) => return None,
            harm => harm,
        };
        let is_nobodys = harm == Harm::Remade && (is_output || is_rebuilt());
        Some(Loss {
            path: path.into(),
            index,
            version: version.clone(),
            harm,
            is_ignored,
            copy: copy.clone().filter(|_| !is_nobodys),
        })
    }
}
