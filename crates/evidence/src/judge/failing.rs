//! What a failing check means, given what it does on the base. A new failure is never excused by an old one.

use super::Findings;
use crate::called::Later;
use crate::output::Sign;
use crate::{Called, Outcome};
use agents_base::gate::GateOutcome;
use agents_base::observation::{ConcernCode, Facts, Observation, some_of};

pub struct Failing<'a> {
    pub called: &'a Called,
    pub gate: &'a Outcome,
    /// Absent if the base could not be tried.
    pub base: Option<&'a Outcome>,
    /// Whether the base ran with the dependencies that it asks for.
    pub same_dependencies: bool,
    /// Whether the tree has more Rust tests than this many. Asked only when cargo stopped at a binary.
    pub has_more_tests: &'a dyn Fn(u64) -> bool,
}

#[derive(Debug, PartialEq)]
pub enum Blame {
    /// The base was not tried, or could not be.
    Untried,
    /// It cannot run, whatever the change.
    Broken,
    /// It fails where the base does not, so it may be a flake. The note is for the implementer.
    New(Option<String>),
    /// It fails on the base too, but new failures may be hidden. The note says why.
    Unproven(String),
    /// Only old failures, but fewer tests run than on the base.
    Fewer(String),
    /// Only these tests fail, and they failed on the base. The flag tells that linters after them never ran.
    Known(Vec<String>, bool),
}

impl Failing<'_> {
    pub fn blame(&self) -> Blame {
        let (gate, now) = (self.gate, &self.gate.tally);
        let Some(base) = self.base else { return Blame::Untried };
        if gate.could_not_run() && base.could_not_run() {
            return Blame::Broken;
        }
        if base.passed() {
            return Blame::New(None);
        }
        let before = &base.tally;
        if !now.names_all_failures() || !before.runner || gate.could_not_run() {
            return Blame::Unproven("It fails in a copy of the base too, with no test names to compare.".into());
        }
        let is_old = |(name, count): &(&String, &u64)| before.failed.get(*name).is_some_and(|old| old >= count);
        let (old, new): (Vec<_>, Vec<_>) = now.failed.iter().partition(is_old);
        let old: Vec<_> = old.into_iter().map(|(name, _)| name.clone()).collect();
        let failures = |outcome: &Outcome| outcome.tally.totals.map_or(0, |totals| totals.failed);
        if !new.is_empty() || failures(gate) > failures(base) {
            let note = format!("These failed before the change too, and need not be mended: {}.", some_of(&old, 10));
            return Blame::New((!old.is_empty()).then_some(note));
        }
        match self.hidden() {
            Some(why) => Blame::Unproven(format!("The same tests fail on the base, but {why}.")),
            None if now.count() < before.count() => Blame::Fewer(format!(
                "The same tests fail on the base, but {} ran there and {} run now.",
                before.count(),
                now.count()
            )),
            None => Blame::Known(old, self.called.after_runner() == Later::Linters),
        }
    }

    /// Why a new failure could lie behind the old ones.
    fn hidden(&self) -> Option<&'static str> {
        let now = &self.gate.tally;
        let reported = now.totals.map_or(0, |totals| totals.ran.saturating_add(totals.skipped));
        if now.has(Sign::StoppedAtBinary) && (self.has_more_tests)(reported) {
            Some("cargo stopped there, so the other tests never ran. The operator can add --no-fail-fast to the check")
        } else if now.has(Sign::StoppedEarly) || self.called.fails_fast() {
            Some("the runner stopped there, so the other tests never ran. The operator can change the check to go on")
        } else if self.called.after_runner() == Later::More {
            Some("the check's later steps never ran. The operator can give each as a --check of its own")
        } else if !self.same_dependencies {
            Some("it ran with the change's dependencies, which may be the cause. With --setup it gets its own")
        } else {
            None
        }
    }
}

impl Blame {
    /// For whoever reads the check's output.
    pub fn note(&self) -> Option<&str> {
        match self {
            Self::New(note) => note.as_deref(),
            Self::Unproven(note) | Self::Fewer(note) => Some(note),
            Self::Untried | Self::Broken | Self::Known(..) => None,
        }
    }
}

/// `blames` has an entry for each check, which is `None` if it passed.
pub fn gate_outcome(blames: &[Option<Blame>]) -> GateOutcome {
    if blames.iter().all(Option::is_none) {
        GateOutcome::Passed
    } else if blames.contains(&Some(Blame::Broken)) {
        GateOutcome::Broken
    } else if blames.iter().flatten().all(|blame| matches!(blame, Blame::Known(..))) {
        GateOutcome::KnownFailures
    } else {
        GateOutcome::Failed
    }
}

impl Findings {
    pub fn note_known_failures(&mut self, blames: &[Option<Blame>]) {
        let mut tests = std::collections::BTreeSet::new();
        for blame in blames.iter().flatten() {
            let Blame::Known(names, hides_linters) = blame else { continue };
            tests.extend(names.iter().cloned());
            if *hides_linters {
                self.not_established.push("Whether the linters after the failing tests pass: they never ran.".into());
            }
        }
        if !tests.is_empty() {
            let summary = "A check fails, but only in tests that failed on the base.".into();
            let facts = Facts { summary, paths: Vec::new(), tests: tests.into_iter().collect() };
            self.observations.push(Observation { code: ConcernCode::KnownFailures, facts });
        }
    }
}
