//! What a failing check means, given what it does on the base. A new failure is never excused by an old one.

use crate::called::Later;
use crate::ecosystems;
use crate::output::Sign;
use crate::{Called, Outcome};
use agents_base::gate::GateOutcome;
use agents_base::observation::some_of;

/// What a check's output can show to be wrong beside its failing tests.
const FAULTS: &[(Sign, &str)] = &[
    (Sign::StoppedEarly, "the run ended before all its tests had run"),
    (Sign::BelowCoverage, "its coverage is below the threshold"),
    (Sign::StrayError, "it has an error outside any test"),
    (Sign::MissingProgram, "the program of a test is missing"),
    (Sign::DamagedReport, "a part of its JUnit report cannot be read"),
];

pub struct Failing<'a> {
    pub called: &'a Called,
    pub gate: &'a Outcome,
    /// Absent if the base could not be tried.
    pub base: Option<&'a Outcome>,
    /// Whether the base ran with the dependencies that it asks for.
    pub same_dependencies: bool,
    /// A sentence on what the checkout has and the gate's folder lacked, if there is anything.
    pub lack: Option<&'a str>,
    /// Whether the tree has more tests than this many. Asked only when the runner may have left some unrun.
    pub has_more_tests: &'a dyn Fn(u64) -> bool,
}

#[derive(Debug, PartialEq)]
pub enum Blame {
    /// The base was not tried, or could not be.
    Untried,
    /// It cannot run, whatever the change. The note says what its copy lacks.
    Broken(Option<String>),
    /// It fails where the base does not, so it may be a flake. The note is for the implementer.
    New(Option<String>),
    /// It fails on the base too, but new failures may be hidden. The note says why.
    Unproven(String),
    /// It fails on the base too, but not in the same way: fewer tests run now, as after a crash, or others fail.
    Worse(String),
    /// Only these tests fail, and they failed on the base. The flag tells that linters after them never ran.
    Known(Vec<String>, bool),
}

impl Failing<'_> {
    pub fn blame(&self) -> Blame {
        let (gate, now) = (self.gate, &self.gate.tally);
        let Some(base) = self.base else { return Blame::Untried };
        let lack = || self.lack.map(|lack| format!("It fails in the same way on the base. {lack}"));
        if gate.could_not_run() && base.could_not_run() {
            let trust = "A copy has mise's trust only if the checkout does: run `mise trust` there.";
            return Blame::Broken(now.has(Sign::Untrusted).then(|| trust.into()).or_else(lack));
        }
        if base.passed() {
            return Blame::New(None);
        }
        let has_same_failures = now.failed == base.tally.failed;
        let is_unloaded = |outcome: &Outcome| outcome.tally.runner && outcome.tally.has(Sign::Aborted);
        let neither_ran = gate.ran_no_test() && base.ran_no_test();
        let is_stuck = (neither_ran && gate.ending == base.ending) || (is_unloaded(gate) && is_unloaded(base));
        if self.lack.is_some() && is_stuck && has_same_failures {
            return Blame::Broken(lack());
        }
        if neither_ran && now.runner && base.tally.runner && has_same_failures {
            return Blame::Unproven("No test comes to run, on the base either.".into());
        }
        if base.ran_no_test() && !gate.ran_no_test() && !now.failed.is_empty() {
            return Blame::Worse("It fails on the base too, but there no test came to run.".into());
        }
        let before = &base.tally;
        let fewer = || format!("{} ran there and {} run now", before.count(), if now.runner { now.count() } else { 0 });
        let is_cut_short = before.runner && before.count() > 0 && (!now.runner || now.count() < before.count());
        if is_cut_short && (!now.names_all_failures() || gate.could_not_run()) {
            return Blame::Worse(format!("It fails on the base too, but there it came to its tests: {}.", fewer()));
        }
        let mut faults = FAULTS.iter().filter(|(sign, _)| now.has(*sign));
        if let Some((_, what)) = faults.clone().find(|(sign, _)| before.runner && !before.has(*sign)) {
            return Blame::New(Some(format!("It fails on the base too, but only now {what}.")));
        }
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
        // A namesake in another file is another test.
        if !before.failed_in.is_empty() && now.failed_in.keys().any(|test| !before.failed_in.contains_key(test)) {
            return Blame::New(None);
        }
        match self.hidden().or(faults.next().map(|(_, what)| *what)) {
            _ if is_cut_short => Blame::Worse(format!("The same tests fail on the base, but {}.", fewer())),
            Some(why) => Blame::Unproven(format!("The same tests fail on the base, but {why}.")),
            None => Blame::Known(old, self.called.after_runner() == Later::Linters),
        }
    }

    /// Why a new failure could lie behind the old ones.
    fn hidden(&self) -> Option<&'static str> {
        let now = &self.gate.tally;
        let reported = now.totals.map_or(0, |totals| totals.ran.saturating_add(totals.skipped));
        if let Some(end) = ecosystems::unsure_ends(now).next().filter(|_| (self.has_more_tests)(reported)) {
            Some(end.note)
        } else if now.has(Sign::StoppedEarly) || self.called.fails_fast() {
            Some("the runner stopped there, so the other tests never ran. The operator can change the check to go on")
        } else if self.called.after_runner() == Later::More {
            Some("the check's later steps never ran. The operator can give each as a --check of its own")
        } else if self.called.after_runner() == Later::Unknown {
            Some("it is not known whether later steps never ran. The operator can give each as a plain --check")
        } else if !self.same_dependencies {
            Some("it ran with the change's dependencies, which may be the cause. With --setup it gets its own")
        } else {
            None
        }
    }
}

impl Blame {
    /// Whether the check was seen to fare worse than on the base.
    pub fn is_worse(&self) -> bool {
        matches!(self, Self::New(_) | Self::Worse(_))
    }

    /// Whether comparing with a further tree could tell no more.
    pub fn is_decided(&self) -> bool {
        matches!(self, Self::New(_) | Self::Known(..))
    }

    /// Adds the comparison with a further tree. An old failure excuses only tests whose failure `is_accepted`.
    pub fn or(self, next: Self, is_accepted: &dyn Fn(&[String]) -> bool) -> Self {
        let next = match next {
            Self::Known(tests, _) if !is_accepted(&tests) => {
                Self::Unproven("The same tests fail in a copy of an earlier tree.".into())
            }
            next => next,
        };
        let weight = |blame: &Self| (blame.is_decided(), blame.is_worse(), *blame != Self::Untried);
        if weight(&next) > weight(&self) && !self.is_decided() { next } else { self }
    }

    /// For whoever reads the check's output.
    pub fn note(&self) -> Option<&str> {
        match self {
            Self::New(note) | Self::Broken(note) => note.as_deref(),
            Self::Unproven(note) | Self::Worse(note) => Some(note),
            Self::Untried | Self::Known(..) => None,
        }
    }
}

/// `blames` has an entry for each check, which is `None` if it passed.
pub fn gate_outcome(blames: &[Option<Blame>]) -> GateOutcome {
    if blames.iter().all(Option::is_none) {
        GateOutcome::Passed
    } else if blames.iter().any(|blame| matches!(blame, Some(Blame::Broken(_)))) {
        GateOutcome::Broken
    } else if blames.iter().flatten().all(|blame| matches!(blame, Blame::Known(..))) {
        GateOutcome::KnownFailures
    } else {
        GateOutcome::Failed
    }
}
