//! Runs the checks on other trees than the candidate, in one trial copy, and never twice on one.

use crate::copy::{Purpose, TrialCopy, Untracked, View};
use crate::ecosystems::{self, UnsureEnd};
use crate::judge::Outcomes;
use crate::outcome::Outcome;
use crate::output::{self, Tally};
use crate::progress::{Progress, Stage};
use crate::request::Change;
use crate::results::Results;
use crate::runner::{Ran, Runner, SETUP_FAILED};
use agents_base::blob::{Blob, Committed};
use agents_base::limits::{CROSSED_FILE_BYTES, EXHIBIT_BYTES};
use agents_base::{Error, Result, text};
use agents_git::blobs::Files;
use agents_git::git;
use agents_host::clock;
use agents_host::trace;
use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;

pub struct Experiments<'a> {
    pub change: Change<'a>,
    pub runner: Runner<'a>,
    pub untracked: &'a Untracked<'a>,
    /// Opened when it is first needed.
    copy: RefCell<Option<TrialCopy<'a>>>,
    /// The tree of the change's `head`, once it has been asked for.
    committed: OnceCell<Option<String>>,
    /// The fewest milliseconds in which the checks have passed in the copy.
    pub quickest: Cell<u64>,
}

impl<'a> Experiments<'a> {
    pub fn new(change: Change<'a>, runner: Runner<'a>, untracked: &'a Untracked<'a>) -> Self {
        Self {
            change,
            runner,
            untracked,
            copy: RefCell::default(),
            committed: OnceCell::new(),
            quickest: u64::MAX.into(),
        }
    }

    pub fn results(&self) -> Results<'_> {
        let Change { repository, scratch, .. } = self.change;
        Results { scratch, checks: self.runner.checks, within: repository.within, untracked: self.untracked }
    }

    /// The checks on `tree`, with `added` files of the source laid over it. A copy that cannot be
    /// made, as on a full disk, costs the evidence and nothing more.
    pub fn outcomes(&self, stage: Stage, tree: Result<String>, added: &[PathBuf]) -> Result<Outcomes> {
        if let Some(why) = self.obstacle() {
            return Ok(Err(why));
        }
        tree.and_then(|tree| self.kept_or_run(stage, &tree, added)).or_else(|error: Error| {
            self.runner.require_wanted()?;
            trace::error("experiment", &error);
            self.discard_copy();
            Ok(Err(format!("no trial copy could be made ({})", error.message.trim_end_matches('.'))))
        })
    }

    /// As [`Self::outcomes`], but the checks run whatever is known.
    pub fn fresh_outcomes(&self, stage: Stage, tree: &str) -> Result<Outcomes> {
        self.results().forget(tree)?;
        self.outcomes(stage, Ok(tree.into()), &[])
    }

    fn kept_or_run(&self, stage: Stage, tree: &str, added: &[PathBuf]) -> Result<Outcomes> {
        if let Some(kept) = self.results().find(tree, added)? {
            return Ok(kept);
        }
        (self.runner.progress)(Progress::Began(stage));
        tracing::info!(tree, added = added.len(), "experiment");
        let outcomes = match self.run(&self.runner.checks.commands, tree, added) {
            Ok(ran) => {
                let follows_build = self.copy.borrow().as_ref().is_some_and(TrialCopy::has_built);
                let outcome = |ran: &Ran| match ran.result.passed() {
                    true => ran.outcome(),
                    false => Outcome {
                        output: ran.excerpt(EXHIBIT_BYTES),
                        places: output::places(&ran.output),
                        ..ran.outcome()
                    },
                };
                Ok(ran.iter().map(|ran| Outcome { follows_build, ..outcome(ran) }).collect::<Vec<_>>())
            }
            Err(error) if error.code == SETUP_FAILED => {
                let said = text::one_line(text::tail(&error.message, 400));
                Err(format!("the --setup command fails in a trial copy ({})", said.trim_end_matches('.')))
            }
            Err(error) => return Err(error),
        };
        // A check that a signal ended, as when the machine shuts down, has said nothing of the tree.
        if outcomes.iter().flatten().any(|outcome| matches!(outcome.exit, Some(129 | 130 | 137 | 143))) {
            return Ok(Err("a signal ended a check in the trial copy".into()));
        }
        self.results().keep(tree, added, outcomes)
    }

    pub fn run(&self, commands: &[String], tree: &str, added: &[PathBuf]) -> Result<Vec<Ran>> {
        self.in_copy(tree, |copy, view| {
            copy.show(view, self.untracked, added)?;
            let ran = self.runner.run_all(commands, &copy.workdir)?;
            if commands.len() == self.runner.checks.commands.len() && ran.iter().all(|ran| ran.result.passed()) {
                let millis = ran.iter().map(|ran| ran.result.millis).sum();
                self.quickest.set(self.quickest.get().min(millis));
            }
            Ok(ran)
        })
    }

    /// `work` gets the copy, and the view of `tree` to show it.
    pub fn in_copy<T>(&self, tree: &str, work: impl FnOnce(&mut TrialCopy<'a>, View) -> Result<T>) -> Result<T> {
        let Change { repository, scratch, head, .. } = self.change;
        let mut opened = self.copy.borrow_mut();
        let copy = match &mut *opened {
            Some(copy) => copy,
            none => none.insert(TrialCopy::open(repository, scratch, Purpose::Checks, self.runner)?),
        };
        let commit = self.commit_of(tree, head)?;
        work(copy, View { tree, head: Some(&commit), staged: true })
    }

    /// `None` if no tree has been tried in the copy yet.
    pub fn with_open_copy<T>(&self, look: impl FnOnce(&TrialCopy<'a>) -> T) -> Option<T> {
        self.copy.borrow().as_ref().map(look)
    }

    /// For a copy that cannot be trusted any more. The next experiment makes another.
    pub fn discard_copy(&self) {
        self.copy.take().into_iter().for_each(TrialCopy::discard);
    }

    /// A check that asks git for the files must see `tree` as it will be once it is committed.
    fn commit_of(&self, tree: &str, head: Option<&str>) -> Result<String> {
        let source = self.change.repository.source;
        match head {
            Some(head) if self.is_committed(tree)? => Ok(head.into()),
            _ => source.scratch_commit_at(clock::now() / 1000, tree, head.as_slice(), "chore: try the change"),
        }
    }

    pub fn is_committed(&self, tree: &str) -> Result<bool> {
        let Change { repository, head, .. } = self.change;
        if self.committed.get().is_none() {
            let found = head.map(|head| repository.source.resolve(&format!("{head}^{{tree}}"))).transpose()?;
            self.committed.get_or_init(|| found.flatten());
        }
        Ok(self.committed.get().is_some_and(|committed| committed.as_deref() == Some(tree)))
    }

    /// The files of the tree that the checks have just changed in the copy.
    pub fn altered(&self) -> Result<Vec<PathBuf>> {
        self.copy.borrow().as_ref().map_or(Ok(Vec::new()), TrialCopy::altered)
    }

    /// For when the last tree has been tried.
    pub fn leave(&self) -> Result<()> {
        self.copy.take().filter(|_| self.change.scratch.is_shared).map_or(Ok(()), TrialCopy::strip)
    }

    /// A check that names the checkout would test the checkout, whichever tree stood in the copy.
    pub fn obstacle(&self) -> Option<String> {
        let reaches_code = |rest: &str| {
            let path = rest.split([' ', '"', '\'', ';', '&', '|', ')', ':']).next().unwrap_or_default();
            (path.is_empty() || path.starts_with('/'))
                && !path.split('/').any(|name| ecosystems::lists(|it| it.dependency_folders, name))
        };
        let origin = self.change.repository.origin.to_str()?;
        let names_it = self.runner.checks.commands.iter().any(|check| check.split(origin).skip(1).any(reaches_code));
        names_it.then(|| "a check names the checkout by its absolute path, so it cannot run in a copy".into())
    }

    /// Whether `tree` may declare more tests than the `reported` ones, for a runner whose `tally` leaves that open.
    pub fn has_more_tests(&self, check: &str, tree: &str, tally: &Tally, reported: u64) -> bool {
        ecosystems::unsure_ends(tally).any(|end| self.declared(end, check, tree).is_none_or(|count| count > reported))
    }

    fn declared(&self, end: &UnsureEnd, check: &str, tree: &str) -> Option<u64> {
        let Change { repository, .. } = self.change;
        let (source, folder) = (repository.source.clone(), repository.checks_folder(self.runner.checks));
        let listing = source.bytes(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", tree]).ok()?;
        let files = Files::through(move |arguments| source.git(arguments), tree);
        let paths = git::entries(&listing).map(git::path).filter(|path| path.starts_with(folder));
        let count = |path: &str| match files.blob(path, CROSSED_FILE_BYTES) {
            Blob::Found { bytes, .. } => (end.count)(path, &String::from_utf8_lossy(&bytes)),
            _ => None,
        };
        paths
            .map(|path| path.to_string_lossy())
            .filter(|path| (end.reaches)(check, path))
            .map(|path| count(&path))
            .sum()
    }
}
