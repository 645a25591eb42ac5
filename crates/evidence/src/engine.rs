//! The course of an examination: the checks, whose failure each is, a second try, and then the experiments.

use crate::copy::Untracked;
use crate::crossing::Crossing;
use crate::experiments::Experiments;
use crate::judge::{self, Blame, Case, Conclusions, Experiment, Failing, Outcomes};
use crate::outcome::Outcome;
use crate::outside_tree::{self, names};
use crate::progress::{Progress, Stage};
use crate::report::{Checked, Report};
use crate::request::{Candidate, Change, Question, Subject};
use crate::runner::{Ran, Runner};
use crate::split::{Dependencies, Side};
use agents_base::gate::GateOutcome;
use agents_base::limits::CHECK_PASSES;
use agents_base::observation::{ConcernCode, Facts, Observation};
use agents_base::{Error, Result};
use agents_git::snapshot::Survey;
use std::cell::RefCell;
use std::path::PathBuf;
use std::time::SystemTime;

/// The code of the error for a tree that can only be checked in a copy, with checks that cannot run in one.
pub const NEEDS_CHECKOUT: &str = "check_names_checkout";

/// Runs `runner`'s checks on `subject`, and the experiments that can tell more of it.
pub fn examine(runner: Runner, subject: Subject) -> Result<Report> {
    (runner.progress)(Progress::Began(Stage::Candidate));
    match subject {
        Subject::Folder(workdir) => {
            let ran = runner.run_all(&runner.checks.commands, workdir)?;
            let blames = untried(&ran);
            Ok(report(ran, blames, &[], Conclusions::default()))
        }
        Subject::Change(change) => {
            let untracked = Untracked::of(change.repository.source);
            Examination::begin(Experiments::new(change, runner, &untracked))?.finish()
        }
    }
}

/// For each check, whose failure it is if it failed.
type Blames = Vec<Option<Blame>>;

fn untried(ran: &[Ran]) -> Blames {
    ran.iter().map(|ran| (!ran.result.passed()).then_some(Blame::Untried)).collect()
}

fn report(ran: Vec<Ran>, blames: Blames, base: &[Outcome], conclusions: Conclusions) -> Report {
    let outcome = judge::gate_outcome(&blames);
    let checked = |(index, (mut ran, blame)): (usize, (Ran, _))| {
        ran.result.counts = ran.outcome().counts();
        ran.result.base_counts = base.get(index).and_then(Outcome::counts);
        Checked { ran, blame }
    };
    Report {
        files: None,
        checks: ran.into_iter().zip(blames).enumerate().map(checked).collect(),
        rewritten: false,
        unsettled: Vec::new(),
        outcome,
        observations: conclusions.observations,
        tests_detect_change: conclusions.tests_detect_change,
        not_established: conclusions.not_established,
    }
}

struct Examination<'a> {
    experiments: Experiments<'a>,
    began: SystemTime,
    tree: String,
    /// The latest look at files that are checked where they are.
    files: Option<Survey>,
    /// The checks' latest run on the candidate.
    ran: Vec<Ran>,
    rewritten: bool,
    unsettled: Vec<PathBuf>,
    /// The checks on the base, once they have been asked for.
    base: RefCell<Vec<Outcome>>,
}

impl<'a> Examination<'a> {
    fn begin(experiments: Experiments<'a>) -> Result<Self> {
        let (began, change) = (SystemTime::now(), experiments.change);
        let (tree, files) = match change.candidate {
            Candidate::Tree(tree) => (tree.into(), None),
            Candidate::Files { .. } => change.repository.source.survey().map(|it| (it.tree.clone(), Some(it)))?,
        };
        if let Some(why) = experiments.obstacle().filter(|_| files.is_none()) {
            let hint = "Write its paths from the project's folder.";
            return Err(Error::refused(NEEDS_CHECKOUT, format!("The checks did not run: {why}."), hint));
        }
        let (ran, unsettled, base) = Default::default();
        Ok(Self { experiments, began, tree, files, ran, rewritten: false, unsettled, base })
    }

    fn finish(mut self) -> Result<Report> {
        self.run_until_unchanged()?;
        let (mut blames, mut flaky) = (self.blames()?, None);
        let is_new = |blame: &Blame| matches!(blame, Blame::New(_));
        if blames.iter().flatten().any(is_new) && self.experiments.results().may_retry(&self.tree) {
            flaky = self.try_again(&mut blames)?;
        }
        let mut conclusions = Conclusions::default();
        let holds = matches!(judge::gate_outcome(&blames), GateOutcome::Passed | GateOutcome::KnownFailures);
        let is_old = |blame: &Blame| matches!(blame, Blame::Known(..) | Blame::Unproven(_));
        let goes_on = match self.change().question {
            Question::Everything { despite_old_failures } => {
                holds || (despite_old_failures && blames.iter().flatten().all(is_old))
            }
            Question::Passes { .. } => false,
        };
        if goes_on && self.unsettled.is_empty() {
            conclusions = self.conclusions()?;
            conclusions.note_known_failures(&blames);
        }
        conclusions.observations.splice(..0, flaky);
        self.experiments.leave()?;
        let Self { files, ran, rewritten, unsettled, base, .. } = self;
        Ok(Report { files, rewritten, unsettled, ..report(ran, blames, &base.into_inner(), conclusions) })
    }

    fn change(&self) -> Change<'a> {
        self.experiments.change
    }

    fn runner(&self) -> Runner<'a> {
        self.experiments.runner
    }

    fn run(&self, commands: &[String]) -> Result<Vec<Ran>> {
        match self.change().candidate {
            Candidate::Tree(tree) => self.experiments.run(commands, tree, &[]),
            Candidate::Files { workdir, .. } => {
                let ran = self.runner().run_all(commands, workdir);
                // The checks may have installed something.
                self.experiments.untracked.forget();
                ran
            }
        }
    }

    /// Takes a new look, and gives the files that changed since the last.
    fn changed_meanwhile(&mut self) -> Result<Vec<PathBuf>> {
        if self.files.is_none() {
            return Ok(Vec::new());
        }
        let source = self.change().repository.source;
        let after = self.files.insert(source.survey()?);
        let before = std::mem::replace(&mut self.tree, after.tree.clone());
        self.rewritten |= before != self.tree;
        Ok(source.changes(&before, &self.tree)?.into_iter().map(|change| change.path).collect())
    }

    /// Runs the checks until they leave the tree alone, so that the tree under review is the one they passed on.
    fn run_until_unchanged(&mut self) -> Result<()> {
        let commands = &self.runner().checks.commands;
        for _ in 0..if commands.is_empty() { 0 } else { CHECK_PASSES } {
            self.ran = self.run(commands)?;
            self.unsettled = self.changed_meanwhile()?;
            if self.unsettled.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn gate(&self) -> Vec<Outcome> {
        self.ran.iter().map(Ran::outcome).collect()
    }

    fn crossing(&self, base: &str) -> Result<Crossing<'a>> {
        Crossing::of(self.change().repository, self.runner().checks, base, &self.tree)
    }

    fn outcomes(&self, experiment: Experiment, crossing: &Crossing, ignored: &[PathBuf]) -> Result<Outcomes> {
        let tree = match experiment {
            Experiment::Base => Ok(crossing.base.clone()),
            Experiment::BaseTests => crossing.with_tests_of(Side::Base),
            Experiment::NewTests => crossing.with_tests_of(Side::New),
            Experiment::Copy | Experiment::CopyWithIgnored => Ok(self.tree.clone()),
        };
        let ran_in_copy = self.files.is_none();
        let outcomes = if tree.as_ref() == Ok(&self.tree) && (experiment < Experiment::Copy || ran_in_copy) {
            Ok(self.gate())
        } else {
            let added = if experiment == Experiment::CopyWithIgnored { ignored } else { &[] };
            self.experiments.outcomes(Stage::Experiment(experiment), tree, added)?
        };
        if experiment == Experiment::Base && crossing.base == self.change().base {
            self.base.replace(outcomes.clone().unwrap_or_default());
        }
        Ok(outcomes)
    }

    fn blames(&self) -> Result<Blames> {
        if !self.unsettled.is_empty() || self.ran.iter().all(|ran| ran.result.passed()) {
            return Ok(untried(&self.ran));
        }
        match self.change().question {
            Question::Everything { .. } if self.runner().checks.experiments => self.blames_against(self.change().base),
            Question::Everything { .. } => Ok(untried(&self.ran)),
            Question::Passes { other_bases, is_accepted } => {
                let mut blames = untried(&self.ran);
                for base in [self.change().base].iter().chain(other_bases).filter(|base| **base != self.tree) {
                    if !blames.iter().flatten().all(Blame::is_decided) {
                        let pairs = blames.into_iter().zip(self.blames_against(base)?);
                        blames = pairs.map(|(so_far, next)| Some(so_far?.or(next?, is_accepted))).collect();
                    }
                }
                Ok(blames)
            }
        }
    }

    fn blames_against(&self, base: &str) -> Result<Blames> {
        let (crossing, checks) = (self.crossing(base)?, self.runner().checks);
        let before = self.outcomes(Experiment::Base, &crossing, &[])?.unwrap_or_default();
        // Failures that were accepted were seen with the right dependencies.
        let same_dependencies = checks.setup.is_some()
            || crossing.split.shape.dependencies == Dependencies::Same
            || matches!(self.change().question, Question::Passes { .. });
        let blame = |(index, gate): (usize, &Outcome)| {
            let failing = Failing {
                called: &crossing.called[index],
                gate,
                base: before.get(index),
                same_dependencies,
                has_more_tests: &|reported| {
                    self.experiments.has_more_tests(&checks.commands[index], &self.tree, &gate.tally, reported)
                },
            };
            (!gate.passed()).then(|| failing.blame())
        };
        Ok(self.gate().iter().enumerate().map(blame).collect())
    }

    /// Before the change is blamed, runs once more each check that fails where the base does not.
    fn try_again(&mut self, blames: &mut Blames) -> Result<Option<Observation>> {
        (self.runner().progress)(Progress::Began(Stage::Retry));
        let mut first_failures = Vec::new();
        for index in (0..blames.len()).filter(|index| matches!(blames[*index], Some(Blame::New(_)))) {
            let again = self.run(&self.runner().checks.commands[index..=index])?.remove(0);
            first_failures.push((index, std::mem::replace(&mut self.ran[index], again)));
        }
        self.experiments.results().note_retry(&self.tree)?;
        if !self.changed_meanwhile()?.is_empty() {
            self.run_until_unchanged()?;
        }
        *blames = self.blames()?;
        first_failures.retain(|(index, _)| matches!(blames[*index], None | Some(Blame::Known(..))));
        let commands: Vec<_> = first_failures.iter().map(|(_, first)| format!("`{}`", first.result.command)).collect();
        let tests = first_failures.iter().flat_map(|(index, first)| {
            let still = &self.ran[*index].tally.failed;
            first.tally.failed.keys().filter(|name| first.tally.runner && !still.contains_key(*name)).cloned()
        });
        let summary = format!("{} failed, and then passed on the same tree.", commands.join(" and "));
        let facts = Facts { summary, paths: Vec::new(), tests: tests.collect() };
        Ok((!commands.is_empty()).then_some(Observation { code: ConcernCode::FlakyCheck, facts }))
    }

    fn conclusions(&self) -> Result<Conclusions> {
        let (Change { repository, base, candidate, .. }, checks) = (self.change(), self.runner().checks);
        let claimed = match candidate {
            Candidate::Files { claimed, .. } => outside_tree::claimed(repository.source, claimed, base, &self.tree)?,
            Candidate::Tree(_) => Vec::new(),
        };
        let mut conclusions = Conclusions::default();
        if checks.experiments && !self.ran.is_empty() {
            let (crossing, in_place) = (self.crossing(base)?, self.files.is_some());
            let ignored = if in_place { outside_tree::made(repository, checks, &claimed)? } else { Vec::new() };
            let case = Case {
                shape: &crossing.split.shape,
                called: &crossing.called,
                gate: &self.gate(),
                ignored: &names(&ignored),
                has_setup: checks.setup.is_some(),
            };
            conclusions = judge::judge(&case, &mut |experiment| self.outcomes(experiment, &crossing, &ignored))?;
            if in_place && !crossing.split.shape.touches_manifests {
                let edited = outside_tree::edited_dependencies(self.experiments.untracked, self.began)?;
                conclusions.observations.extend(edited);
            }
        }
        let is_raised = conclusions.observations.iter().any(|seen| seen.code == ConcernCode::NeedsIgnoredFiles);
        if !claimed.is_empty() && !is_raised {
            let summary = "The implementer lists files as its change that git ignores, so they will not land.";
            let observation = Observation::of_paths(ConcernCode::NeedsIgnoredFiles, summary, names(&claimed));
            conclusions.observations.push(observation);
        }
        Ok(conclusions)
    }
}
