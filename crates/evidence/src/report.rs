//! What the engine saw.

use crate::judge::{Blame, Conclusions, gate_outcome};
use crate::outcome::Outcome;
use crate::runner::Ran;
use agents_base::emptied::EmptiedFunctions;
use agents_base::gate::GateOutcome;
use agents_base::observation::{Exhibit, Observation};
use agents_git::snapshot::Snapshot;
use std::path::PathBuf;

pub struct Report {
    /// The files as the checks left them, if they were checked where they are.
    pub files: Option<Snapshot>,
    pub checks: Vec<Checked>,
    /// The checks changed files.
    pub rewritten: bool,
    /// The files that they still changed on the last pass, or changed in a copy. They did not pass on this tree then.
    pub unsettled: Vec<PathBuf>,
    pub outcome: GateOutcome,
    pub observations: Vec<Observation>,
    /// Whether the change's tests fail without its code, if that was established.
    pub tests_detect_change: Option<bool>,
    pub functions: Option<EmptiedFunctions>,
    pub not_established: Vec<String>,
    /// A sentence on the ignored files that the copies got, because the checks need them.
    pub brought: Option<String>,
    /// One on what they lacked, if that may matter.
    pub lack: Option<String>,
    pub exhibits: Vec<Exhibit>,
}

impl Report {
    /// `base` has the checks' outcomes there, if they are known.
    pub(crate) fn new(ran: Vec<Ran>, blames: Vec<Option<Blame>>, base: &[Outcome], conclusions: Conclusions) -> Self {
        let outcome = gate_outcome(&blames);
        let checked = |(index, (mut ran, blame)): (usize, (Ran, _))| {
            ran.result.counts = ran.outcome().counts();
            ran.result.base_counts = base.get(index).and_then(Outcome::counts);
            Checked { ran, blame }
        };
        Self {
            files: None,
            checks: ran.into_iter().zip(blames).enumerate().map(checked).collect(),
            rewritten: false,
            unsettled: Vec::new(),
            outcome,
            observations: conclusions.observations,
            tests_detect_change: conclusions.tests_detect_change,
            functions: conclusions.functions,
            not_established: conclusions.not_established,
            brought: None,
            lack: None,
            exhibits: Vec::new(),
        }
    }

    /// What there is to say of the copies.
    pub fn copies(&self) -> Vec<String> {
        self.brought.iter().chain(&self.lack).cloned().collect()
    }
}

/// One check on the candidate.
pub struct Checked {
    pub ran: Ran,
    /// If it failed, whose failure that is.
    pub blame: Option<Blame>,
}
