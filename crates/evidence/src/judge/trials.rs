//! The experiments that can be asked for, and how far each outcome can be believed.
//!
//! A failure in a trial copy may only mean that the copy lacks something, such as a `.env`. So none counts until
//! another run has shown that the same check, or the same test, can pass in one.

use super::conclusions::Conclusions;
use crate::output::{Sign, Tally};
use crate::split::Shape;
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
    /// The candidate, with the base's scripts and settings.
    BaseSettings,
    /// The candidate, with its changed source made unloadable.
    CodeUnloadable,
    /// The candidate, with the source of its changed tests made unloadable.
    TestsUnloadable,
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
    /// Whether a copy is known to lack nothing that the gate had.
    pub is_faithful: bool,
}

/// How a check fared on a tree, beside the gate.
#[derive(Debug, PartialEq)]
pub enum Failure {
    None,
    /// Its tests pass, and something else does not, such as a coverage threshold.
    Aside,
    Named(Vec<String>),
    /// It has no runner that we know, or the tests did not build, crashed or hung.
    Whole,
    /// It failed before its runner said anything, as when a linter comes first.
    Unclear,
}

impl Failure {
    /// `has_runner` says whether the check is known to call one.
    pub fn of(outcome: &Outcome, gate: &Outcome, has_runner: bool) -> Self {
        let tally = &outcome.tally;
        // `runner || true` hides a failure from the gate, and that must not excuse it on the base's set-up.
        let is_excused = !gate.passed() || outcome.passed();
        let in_gate = |name: &String| if is_excused { gate.tally.failed.get(name).copied().unwrap_or(0) } else { 0 };
        let new = tally.failed.iter().filter(|(name, count)| **count > in_gate(name));
        let new: Vec<_> = new.map(|(name, _)| name.clone()).collect();
        let failed = |tally: &Tally| tally.totals.map_or(0, |totals| totals.failed);
        let is_cut_short = tally.has(Sign::Aborted) && (!tally.runner || tally.count() < gate.tally.count());
        if tally.runner && !new.is_empty() {
            Self::Named(new)
        } else if outcome.passed() {
            Self::None
        } else if tally.has(Sign::StaleLockFile) || (tally.has(Sign::NoTests) && !tally.runner) {
            Self::Unclear
        } else if !has_runner || outcome.exit.is_none() || failed(tally) > failed(&gate.tally) || is_cut_short {
            Self::Whole
        } else if tally.runner {
            Self::Aside
        } else {
            Self::Unclear
        }
    }
}

pub const NO_COPY: &str = "the checks do not pass in a trial copy (see --setup and .worktreeinclude)";

pub struct Judge<'a, E> {
    pub case: &'a Case<'a>,
    pub run: &'a mut dyn FnMut(Experiment) -> Result<Outcomes, E>,
    pub done: BTreeMap<Experiment, Outcomes>,
    pub conclusions: Conclusions,
}

impl<E> Judge<'_, E> {
    pub fn ask(&mut self, experiment: Experiment) -> Result<(), E> {
        if !self.done.contains_key(&experiment) {
            self.done.insert(experiment, (self.run)(experiment)?);
        }
        Ok(())
    }

    pub fn seen(&self, experiment: Experiment, check: usize) -> Option<&Outcome> {
        self.done.get(&experiment)?.as_ref().ok()?.get(check)
    }

    /// The checks that run tests. A linter's verdict on a crossed tree says nothing.
    pub fn counted(&self) -> Vec<usize> {
        let Case { gate, called, .. } = self.case;
        (0..gate.len()).filter(|check| gate[*check].tally.runner || !called[*check].only_lints()).collect()
    }

    pub fn has_runner(&self, check: usize) -> bool {
        self.case.gate[check].tally.runner || self.seen(Experiment::Base, check).is_some_and(|base| base.tally.runner)
    }

    pub fn failure(&self, experiment: Experiment, check: usize) -> Failure {
        let Some(outcome) = self.seen(experiment, check) else { return Failure::Unclear };
        Failure::of(outcome, &self.case.gate[check], self.has_runner(check))
    }

    /// The part of a failure that the copy is not to blame for. The candidate is tried in one if nothing else tells.
    pub fn credible(&mut self, experiment: Experiment, check: usize) -> Result<Failure, E> {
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

    pub fn is_weakened(&self) -> bool {
        self.conclusions.observations.iter().any(|seen| seen.code == ConcernCode::TestsWeakened)
    }

    pub fn ran_whole(&self, experiment: Experiment, check: usize) -> bool {
        let all = self.case.gate[check].tally.count();
        self.seen(experiment, check).is_some_and(|outcome| outcome.tally.count() >= all)
    }

    /// Whether the base had tests that this check could run.
    pub fn base_has_tests(&self, check: usize) -> bool {
        self.seen(Experiment::Base, check).is_some_and(|base| {
            let is_missing = matches!(base.exit, Some(126 | 127)) || base.tally.has(Sign::UnknownCommand);
            match base.tally.runner {
                true => base.tally.count() > 0 || !base.tally.failed.is_empty() || base.tally.has(Sign::Aborted),
                false => base.passed() || (!is_missing && !base.tally.has(Sign::NoTests)),
            }
        })
    }

    pub fn not_established(&mut self, what: &str, experiment: Experiment, otherwise: &str) {
        let why = self.done.get(&experiment).and_then(|outcomes| outcomes.as_ref().err());
        let sentence = format!("Whether {what}: {}.", why.map_or(otherwise, String::as_str));
        if !self.conclusions.not_established.contains(&sentence) {
            self.conclusions.not_established.push(sentence);
        }
    }

    pub fn unclear(&mut self, what: &str, experiment: Experiment, check: usize) {
        let copy_fails =
            self.done.contains_key(&Experiment::Copy) || self.failure(Experiment::Base, check) != Failure::None;
        let why =
            if copy_fails { NO_COPY } else { "on the crossed tree, the check failed before it came to the tests" };
        self.not_established(what, experiment, why);
    }

    pub fn observe(&mut self, code: ConcernCode, sentences: Vec<String>, paths: Vec<String>, mut tests: Vec<String>) {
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
