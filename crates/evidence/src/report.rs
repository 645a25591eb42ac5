//! What the engine saw.

use crate::judge::Blame;
use crate::output::Tally;
use crate::runner::Ran;
use agents_base::gate::GateOutcome;
use agents_base::observation::Observation;
use agents_git::snapshot::Survey;
use std::path::PathBuf;

pub struct Report {
    /// The files as the checks left them, if they were checked where they are.
    pub files: Option<Survey>,
    pub checks: Vec<Checked>,
    /// The checks changed files.
    pub rewritten: bool,
    /// The files that they still changed on the last pass.
    pub unsettled: Vec<PathBuf>,
    pub outcome: GateOutcome,
    pub observations: Vec<Observation>,
    /// Whether the change's tests fail without its code, if that was established.
    pub tests_detect_change: Option<bool>,
    pub not_established: Vec<String>,
}

/// One check on the candidate.
pub struct Checked {
    pub ran: Ran,
    /// If it failed, whose failure that is.
    pub blame: Option<Blame>,
    /// On the base, if that was tried and a runner was heard.
    pub base_counts: Option<Counts>,
}

/// Of a runner's tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

impl Counts {
    /// `None` if no runner was heard, or it counted no single tests.
    pub fn of(tally: &Tally) -> Option<Self> {
        let (ran, failed, skipped) = tally.counted_tests()?;
        Some(Self { passed: ran.saturating_sub(failed), failed, skipped })
    }
}

/// As in "12 passed, 1 skipped".
impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed", self.passed)?;
        let others = [(self.failed, "failed"), (self.skipped, "skipped")];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

impl Checked {
    pub fn counts(&self) -> Option<Counts> {
        Counts::of(&self.ran.tally)
    }
}
