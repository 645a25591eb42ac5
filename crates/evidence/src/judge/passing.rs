//! Which experiment comes next, and what the outcomes mean.
//!
//! A failure in a trial copy may only mean that the copy lacks something, such as a `.env`. So none counts until
//! another run has shown that the same check, or the same test, can pass in one.

use super::conclusions::Conclusions;
use crate::lost::lost;
use crate::output::{Sign, Tally};
use crate::split::{Dependencies, Shape};
use crate::{Called, Outcome};
use agents_base::observation::{ConcernCode, Facts, Observation};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Experiment {
    Base,
    /// New code, the base's tests.
    BaseTests,
    /// The base's code, new tests.
    NewTests,
    /// The candidate itself, in a copy.
    Copy,
    /// That, with the ignored files that the run made.
    CopyWithIgnored,
}

/// Each check's outcome, or why there is none.
pub type Outcomes = Result<Vec<Outcome>, String>;

/// A candidate whose checks pass, or fail only as they did on the base.
pub struct Case<'a> {
    pub shape: &'a Shape,
    /// For each check.
    pub called: &'a [Called],
    pub gate: &'a [Outcome],
    /// Files that the run made and no tree holds.
    pub ignored: &'a [String],
    /// Whether a set-up command gives each tree its own dependencies.
    pub has_setup: bool,
}

/// How a check fared on a tree, beside the gate.
#[derive(Debug, PartialEq)]
enum Failure {
    None,
    /// Its tests pass, and something else does not, such as a coverage threshold.
    Aside,
    Named(Vec<String>),
    /// It has no runner that we know, or the tests did not build, crashed or hung.
    Whole,
    /// It failed before its runner said anything, as when a linter comes first.
    Unclear,
}

const NO_COPY: &str = "the checks do not pass in a trial copy (see --setup and .worktreeinclude)";

/// `run` is asked for each experiment at most once, and only if its outcome can matter.
pub fn judge<E>(case: &Case, run: &mut dyn FnMut(Experiment) -> Result<Outcomes, E>) -> Result<Conclusions, E> {
    let mut judge = Judge { case, run, done: BTreeMap::new(), conclusions: Conclusions::default() };
    if !judge.counted().is_empty() {
        judge.weakening()?;
        judge.detection()?;
    }
    judge.ignored_files()?;
    Ok(judge.conclusions)
}

struct Judge<'a, E> {
    case: &'a Case<'a>,
    run: &'a mut dyn FnMut(Experiment) -> Result<Outcomes, E>,
    done: BTreeMap<Experiment, Outcomes>,
    conclusions: Conclusions,
}

impl<E> Judge<'_, E> {
    fn ask(&mut self, experiment: Experiment) -> Result<(), E> {
        if !self.done.contains_key(&experiment) {
            self.done.insert(experiment, (self.run)(experiment)?);
        }
        Ok(())
    }

    fn seen(&self, experiment: Experiment, check: usize) -> Option<&Outcome> {
        self.done.get(&experiment)?.as_ref().ok()?.get(check)
    }

    /// The checks that run tests. A linter's verdict on a crossed tree says nothing.
    fn counted(&self) -> Vec<usize> {
        let Case { gate, called, .. } = self.case;
        (0..gate.len()).filter(|check| gate[*check].tally.runner || !called[*check].only_lints()).collect()
    }

    fn has_runner(&self, check: usize) -> bool {
        self.case.gate[check].tally.runner || self.seen(Experiment::Base, check).is_some_and(|base| base.tally.runner)
    }

    fn failure(&self, experiment: Experiment, check: usize) -> Failure {
        let Some(outcome) = self.seen(experiment, check) else { return Failure::Unclear };
        let (tally, gate) = (&outcome.tally, &self.case.gate[check]);
        // `runner || true` hides a failure from the gate, and that must not excuse it on the base's set-up.
        let is_excused = !gate.passed() || outcome.passed();
        let in_gate = |name: &String| if is_excused { gate.tally.failed.get(name).copied().unwrap_or(0) } else { 0 };
        let new = tally.failed.iter().filter(|(name, count)| **count > in_gate(name));
        let new: Vec<_> = new.map(|(name, _)| name.clone()).collect();
        let failed = |tally: &Tally| tally.totals.map_or(0, |totals| totals.failed);
        let is_cut_short = tally.has(Sign::Aborted) && (!tally.runner || tally.count() < gate.tally.count());
        if tally.runner && !new.is_empty() {
            Failure::Named(new)
        } else if outcome.passed() {
            Failure::None
        } else if tally.has(Sign::StaleLockFile) || (tally.has(Sign::NoTests) && !tally.runner) {
            Failure::Unclear
        } else if !self.has_runner(check)
            || outcome.exit.is_none()
            || failed(tally) > failed(&gate.tally)
            || is_cut_short
        {
            Failure::Whole
        } else if tally.runner {
            Failure::Aside
        } else {
            Failure::Unclear
        }
    }

    /// The part of a failure that the copy is not to blame for. The candidate is tried in one if nothing else tells.
    fn credible(&mut self, experiment: Experiment, check: usize) -> Result<Failure, E> {
        let failure = self.failure(experiment, check);
        if !matches!(failure, Failure::Named(_) | Failure::Whole) {
            return Ok(failure);
        }
        let is_sound = |judge: &Self, other: Experiment| match judge.failure(other, check) {
            Failure::None => true,
            Failure::Aside => judge.seen(other, check).is_some_and(|outcome| outcome.tally.count() > 0),
            _ => false,
        };
        if self.done.keys().any(|other| is_sound(self, *other)) {
            return Ok(failure);
        }
        self.ask(Experiment::Copy)?;
        Ok(match (failure, self.failure(Experiment::Copy, check)) {
            (failure, _) if is_sound(self, Experiment::Copy) => failure,
            (Failure::Named(mut names), Failure::Named(own)) if self.ran_whole(Experiment::Copy, check) => {
                names.retain(|name| !own.contains(name));
                if names.is_empty() { Failure::Unclear } else { Failure::Named(names) }
            }
            _ => Failure::Unclear,
        })
    }

    fn ran_whole(&self, experiment: Experiment, check: usize) -> bool {
        let all = self.case.gate[check].tally.count();
        self.seen(experiment, check).is_some_and(|outcome| outcome.tally.count() >= all)
    }

    /// Whether the base had tests that this check could run.
    fn base_has_tests(&self, check: usize) -> bool {
        self.seen(Experiment::Base, check).is_some_and(|base| {
            let is_missing = matches!(base.exit, Some(126 | 127)) || base.tally.has(Sign::UnknownCommand);
            match base.tally.runner {
                true => base.tally.count() > 0 || !base.tally.failed.is_empty() || base.tally.has(Sign::Aborted),
                false => base.passed() || (!is_missing && !base.tally.has(Sign::NoTests)),
            }
        })
    }

    fn not_established(&mut self, what: &str, experiment: Experiment, otherwise: &str) {
        let why = self.done.get(&experiment).and_then(|outcomes| outcomes.as_ref().err());
        let sentence = format!("Whether {what}: {}.", why.map_or(otherwise, String::as_str));
        if !self.conclusions.not_established.contains(&sentence) {
            self.conclusions.not_established.push(sentence);
        }
    }

    fn unclear(&mut self, what: &str, experiment: Experiment, check: usize) {
        let copy_fails =
            self.done.contains_key(&Experiment::Copy) || self.failure(Experiment::Base, check) != Failure::None;
        let why =
            if copy_fails { NO_COPY } else { "on the crossed tree, the check failed before it came to the tests" };
        self.not_established(what, experiment, why);
    }

    fn weakening(&mut self) -> Result<(), E> {
        const WHAT: &str = "the base's tests still pass and run";
        let shape = self.case.shape;
        self.ask(Experiment::Base)?;
        let with_tests: Vec<_> = self.counted().into_iter().filter(|check| self.base_has_tests(*check)).collect();
        if self.seen(Experiment::Base, 0).is_none() {
            self.not_established(WHAT, Experiment::Base, NO_COPY);
        }
        if !shape.altered.is_empty() && !with_tests.is_empty() {
            self.ask(Experiment::BaseTests)?;
        }
        let (mut sentences, mut tests) = (Vec::new(), Vec::new());
        let mut is_compared = false;
        for &check in &with_tests {
            if !shape.altered.is_empty() {
                match self.credible(Experiment::BaseTests, check)? {
                    Failure::Named(mut names) => {
                        names.retain(|name| !shape.declared.is_mended(name));
                        let sentence = "The base's tests and test set-up fail on the new code.";
                        sentences.extend((!names.is_empty()).then(|| sentence.into()));
                        tests.extend(names);
                    }
                    Failure::Whole => {
                        sentences.push("With the base's tests and test set-up, the check fails on the new code.".into())
                    }
                    Failure::Unclear => self.unclear(WHAT, Experiment::BaseTests, check),
                    Failure::None | Failure::Aside => {}
                }
            } else if matches!(self.failure(Experiment::Base, check), Failure::Unclear) {
                self.not_established(
                    WHAT,
                    Experiment::Base,
                    "on the base, the check failed before it came to the tests",
                );
            }
            // Each check has its own counts, and the declarations are compared only once.
            let any_runner = with_tests.iter().any(|other| self.has_runner(*other));
            if !self.has_runner(check) && (any_runner || is_compared) {
                continue;
            }
            is_compared = true;
            let tally = |experiment| self.seen(experiment, check).map(|outcome| &outcome.tally);
            let lost = lost(tally(Experiment::Base), tally(Experiment::BaseTests), &self.case.gate[check].tally, shape);
            match lost.count {
                0 => {}
                1 => sentences.push("A test of the base is gone, skipped or no longer run.".into()),
                count => sentences.push(format!("{count} tests of the base are gone, skipped or no longer run.")),
            }
            tests.extend(lost.names);
        }
        self.observe(ConcernCode::TestsWeakened, sentences, shape.altered.clone(), tests);
        Ok(())
    }

    fn detection(&mut self) -> Result<(), E> {
        const WHAT: &str = "the change's tests fail without its code";
        let shape = self.case.shape;
        let any_runner = self.counted().iter().any(|check| self.has_runner(*check));
        let tests = [&shape.tests[..], if any_runner { &[] } else { &shape.scripts[..] }].concat();
        if shape.code.is_empty() || (tests.is_empty() && shape.inseparable.is_empty()) {
            return Ok(());
        }
        if tests.is_empty() {
            self.not_established(WHAT, Experiment::NewTests, "they are inside its new files of code");
            return Ok(());
        }
        self.ask(Experiment::NewTests)?;
        let (mut unclear, mut doubt) = (None, None);
        for check in self.counted() {
            // Beside a runner, a script that fails on the base too tells nothing of the change's tests.
            if any_runner && !self.has_runner(check) && self.failure(Experiment::Base, check) != Failure::None {
                continue;
            }
            match self.credible(Experiment::NewTests, check)? {
                Failure::Named(_) | Failure::Whole => {
                    self.conclusions.tests_detect_change = Some(true);
                    return Ok(());
                }
                Failure::Unclear => unclear = Some(check),
                Failure::Aside if !shape.scripts.is_empty() => {
                    doubt = Some("a step beside the runner fails without it")
                }
                _ if !self.ran_whole(Experiment::NewTests, check) => doubt = Some("some of them do not run without it"),
                Failure::None | Failure::Aside => {}
            }
        }
        if shape.dependencies == Dependencies::Product && !self.case.has_setup {
            doubt = Some("it changes dependencies, and without --setup the base gets the new ones");
        }
        match (unclear, doubt) {
            (Some(check), _) => self.unclear(WHAT, Experiment::NewTests, check),
            (None, Some(why)) => self.not_established(WHAT, Experiment::NewTests, why),
            (None, None) => {
                self.conclusions.tests_detect_change = Some(false);
                let summary = "The change has both code and tests, and its tests pass without its code.";
                self.observe(ConcernCode::TestsProveNothing, vec![summary.into()], tests, Vec::new());
            }
        }
        Ok(())
    }

    fn ignored_files(&mut self) -> Result<(), E> {
        const WHAT: &str = "the checks need the ignored files that the run made";
        if self.case.ignored.is_empty() || self.case.gate.is_empty() {
            return Ok(());
        }
        self.ask(Experiment::Copy)?;
        let differs = |judge: &Self, experiment, check: usize| match judge.failure(experiment, check) {
            Failure::None => false,
            Failure::Aside => judge.case.gate[check].passed(),
            _ => true,
        };
        let failing: Vec<_> =
            (0..self.case.gate.len()).filter(|check| differs(self, Experiment::Copy, *check)).collect();
        if failing.is_empty() {
            return Ok(());
        }
        // The candidate may also need a file of the user's, so only adding the run's own tells which it is.
        if self.seen(Experiment::Copy, 0).is_some() {
            self.ask(Experiment::CopyWithIgnored)?;
        }
        let (mut sentences, mut tests) = (Vec::new(), Vec::new());
        for check in failing {
            let mended = match (self.failure(Experiment::Copy, check), self.failure(Experiment::CopyWithIgnored, check))
            {
                (Failure::Named(names), Failure::Named(still)) => {
                    Some(names.into_iter().filter(|name| !still.contains(name)).collect())
                        .filter(|names: &Vec<_>| !names.is_empty())
                }
                _ if differs(self, Experiment::CopyWithIgnored, check) => None,
                (Failure::Named(names), _) => Some(names),
                _ => Some(Vec::new()),
            };
            match mended {
                Some(names) => {
                    sentences.push(
                        "The checks fail without ignored files that the run made, and those will not land.".into(),
                    );
                    tests.extend(names);
                }
                None => self.not_established(WHAT, Experiment::Copy, NO_COPY),
            }
        }
        self.observe(ConcernCode::NeedsIgnoredFiles, sentences, self.case.ignored.to_vec(), tests);
        Ok(())
    }

    fn observe(&mut self, code: ConcernCode, sentences: Vec<String>, paths: Vec<String>, mut tests: Vec<String>) {
        let mut summary: Vec<String> = Vec::new();
        for sentence in sentences {
            if !summary.contains(&sentence) {
                summary.push(sentence);
            }
        }
        let mut named = std::collections::BTreeSet::new();
        tests.retain(|name| named.insert(name.clone()));
        if !summary.is_empty() {
            self.conclusions
                .observations
                .push(Observation { code, facts: Facts { summary: summary.join(" "), paths, tests } });
        }
    }
}
