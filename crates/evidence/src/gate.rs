//! The checks on the candidate itself: where they run, and whether what they ran on is that tree.

use crate::experiments::Experiments;
use crate::git_use;
use crate::judge::Blame;
use crate::outcome::Outcome;
use crate::output::Tally;
use crate::progress::{Progress, Stage};
use crate::request::Candidate;
use crate::runner::{Ran, SETUP_FAILED};
use agents_base::gate::CheckResult;
use agents_base::limits::CHECK_PASSES;
use agents_base::{Error, Result};
use agents_git::snapshot::Snapshot;
use std::path::PathBuf;

/// The code of the error for a tree that can only be checked in a copy, with checks that cannot run in one.
pub const NEEDS_CHECKOUT: &str = "check_names_checkout";

/// For each check, whose failure it is if it failed.
pub type Blames = Vec<Option<Blame>>;

pub fn untried(ran: &[Ran]) -> Blames {
    ran.iter().map(|ran| (!ran.result.passed()).then_some(Blame::Untried)).collect()
}

pub struct Gate<'a> {
    experiments: &'a Experiments<'a>,
    pub tree: String,
    /// The latest look at files that are checked where they are.
    pub files: Option<Snapshot>,
    /// The checks' latest run.
    pub ran: Vec<Ran>,
    /// For each check that was run again on a commit in a copy: how it fared in place.
    pub in_place: Vec<Option<Ran>>,
    pub rewritten: bool,
    pub unsettled: Vec<PathBuf>,
}

impl<'a> Gate<'a> {
    pub fn new(experiments: &'a Experiments<'a>) -> Result<Self> {
        let change = experiments.change;
        let (tree, files) = match change.candidate {
            Candidate::Tree(tree) => (tree.into(), None),
            Candidate::Files { .. } => {
                change.repository.source.snapshot_in_full().map(|it| (it.tree.clone(), Some(it)))?
            }
        };
        if let Some(why) = experiments.obstacle().filter(|_| files.is_none()) {
            let hint = "Write its paths from the project's folder.";
            return Err(Error::refused(NEEDS_CHECKOUT, format!("The checks did not run: {why}."), hint));
        }
        let (ran, in_place, unsettled) = Default::default();
        Ok(Self { experiments, tree, files, ran, in_place, rewritten: false, unsettled })
    }

    fn commands(&self) -> &'a [String] {
        &self.experiments.runner.checks.commands
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        self.ran.iter().map(Ran::outcome).collect()
    }

    pub fn is_in_copy(&self, check: usize) -> bool {
        self.files.is_none() || self.in_place.get(check).is_some_and(Option::is_some)
    }

    /// In place they run until they leave the files alone, so that the tree is the one that they passed on.
    pub fn run(&mut self) -> Result<()> {
        let (runner, commands) = (self.experiments.runner, self.commands());
        if commands.is_empty() {
            return Ok(());
        }
        (runner.progress)(Progress::Began(Stage::Candidate));
        let Candidate::Files { workdir, .. } = self.experiments.change.candidate else {
            self.ran = self.experiments.run(commands, &self.tree, &[])?;
            self.unsettled = self.experiments.altered()?;
            return Ok(());
        };
        let mut asked_git = Vec::new();
        for _ in 0..CHECK_PASSES {
            let observed = commands.iter().map(|command| git_use::run_observed(runner, command, workdir));
            (self.ran, asked_git) = observed.collect::<Result<(Vec<_>, Vec<_>)>>()?;
            self.unsettled = self.changed_meanwhile()?;
            if self.unsettled.is_empty() {
                break;
            }
        }
        self.in_place = commands.iter().map(|_| None).collect();
        let can_differ =
            || Ok::<_, Error>(self.experiments.obstacle().is_none() && !self.experiments.is_committed(&self.tree)?);
        if self.unsettled.is_empty() && asked_git.contains(&true) && can_differ()? {
            self.run_on_commit(&(0..commands.len()).filter(|check| asked_git[*check]).collect::<Vec<_>>(), false)?;
        }
        Ok(())
    }

    /// Runs these checks again in a copy. Git knows nothing of a new file, or of the change as a commit, until the
    /// user's index or branch has it. `base_sets_up` says that the set-up was seen to work in a copy of the base.
    pub fn run_on_commit(&mut self, checks: &[usize], base_sets_up: bool) -> Result<()> {
        let runner = self.experiments.runner;
        (runner.progress)(Progress::Began(Stage::Committed));
        // An earlier check may prepare a later one.
        let last = checks.last().expect("there is one");
        let Ok(again) = self.run_in_copy(*last, base_sets_up) else { return runner.require_wanted() };
        self.unsettled = self.experiments.altered()?;
        for (check, ran) in again.into_iter().enumerate().filter(|(check, _)| checks.contains(check)) {
            self.in_place[check] = Some(std::mem::replace(&mut self.ran[check], ran));
        }
        // A hook that mends a file fails too, and its output says more than our word of it would.
        if self.ran.iter().any(|ran| !ran.result.passed()) {
            self.unsettled.clear();
        }
        Ok(())
    }

    /// Runs these failing checks in a copy, and gives those that get further there. The others keep their results.
    pub fn prefer_copy(&mut self, checks: &[usize]) -> Result<Vec<usize>> {
        if checks.is_empty() || !self.unsettled.is_empty() {
            return Ok(Vec::new());
        }
        self.run_on_commit(checks, true)?;
        let reach = |ran: &Ran| (ran.tally.count(), ran.result.passed(), !ran.outcome().could_not_run());
        for &check in checks {
            if let Some(in_place) = self.in_place[check].take_if(|in_place| reach(in_place) >= reach(&self.ran[check]))
            {
                self.ran[check] = in_place;
                self.unsettled.clear();
            }
        }
        Ok(checks.iter().copied().filter(|check| self.is_in_copy(*check)).collect())
    }

    /// A set-up that fails with the change alone fails its checks.
    fn run_in_copy(&self, last: usize, base_sets_up: bool) -> Result<Vec<Ran>> {
        let commands = &self.commands()[..=last];
        self.experiments.run(commands, &self.tree, &[]).or_else(|error| {
            let failed = |command: &String| Ran {
                result: CheckResult { command: command.clone(), exit: Some(1), ..CheckResult::default() },
                output: error.message.clone(),
                tally: Tally::default(),
            };
            let is_changes = base_sets_up && error.code == SETUP_FAILED;
            is_changes.then(|| commands.iter().map(failed).collect()).ok_or(error)
        })
    }

    /// Runs once more these checks, which fare better on the base, and gives their earlier runs. A run with fewer
    /// tests may have left out the one that failed, and so does not count.
    pub fn run_again(&mut self, checks: &[usize]) -> Result<Vec<Ran>> {
        let (runner, commands) = (self.experiments.runner, self.commands());
        (runner.progress)(Progress::Began(Stage::Retry));
        let last_in_copy = checks.iter().rfind(|check| self.is_in_copy(**check));
        // A copy is made anew, and an earlier check may prepare a later one.
        let in_copy = last_in_copy.map(|last| self.run_in_copy(*last, true)).transpose()?;
        let mut in_copy: Vec<_> = in_copy.into_iter().flatten().map(Some).collect();
        let mut earlier = Vec::new();
        for &check in checks {
            let again = match self.experiments.change.candidate {
                Candidate::Files { workdir, .. } if !self.is_in_copy(check) => runner.run(&commands[check], workdir)?,
                _ => in_copy[check].take().expect("it ran with those before it"),
            };
            let counts = again.tally.count() >= self.ran[check].tally.count();
            earlier.push(if counts { std::mem::replace(&mut self.ran[check], again) } else { self.ran[check].clone() });
        }
        if last_in_copy.is_some() && self.ran.iter().all(|ran| ran.result.passed()) {
            self.unsettled = self.experiments.altered()?;
        }
        if !self.changed_meanwhile()?.is_empty() {
            self.run()?;
        }
        Ok(earlier)
    }

    /// Takes a new look, and gives the files that changed since the last.
    fn changed_meanwhile(&mut self) -> Result<Vec<PathBuf>> {
        if self.files.is_none() {
            return Ok(Vec::new());
        }
        // The checks may have installed something.
        self.experiments.untracked.forget();
        let source = self.experiments.change.repository.source;
        let after = self.files.insert(source.snapshot_in_full()?);
        let before = std::mem::replace(&mut self.tree, after.tree.clone());
        self.rewritten |= before != self.tree;
        Ok(source.changes(&before, &self.tree)?.into_iter().map(|change| change.path).collect())
    }
}
