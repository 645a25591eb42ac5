//! What the judge makes of a change.

use super::failing::Blame;
use agents_base::emptied::EmptiedFunctions;
use agents_base::observation::{ConcernCode, Facts, Observation};

#[derive(Debug, Default, PartialEq)]
pub struct Conclusions {
    pub observations: Vec<Observation>,
    pub tests_detect_change: Option<bool>,
    pub functions: Option<EmptiedFunctions>,
    pub not_established: Vec<String>,
    /// The checks pass without loading the changed code.
    pub is_blind: bool,
    /// Fewer tests run than did, or a check passes although its tests fail.
    pub is_cut_short: bool,
}

impl Conclusions {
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
