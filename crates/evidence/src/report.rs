//! What the engine saw.

use crate::judge::Blame;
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
}
