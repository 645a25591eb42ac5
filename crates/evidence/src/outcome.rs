//! One check on one tree, as the judge sees it.

use crate::{ecosystems, output};
use agents_base::gate::Counts;
use agents_base::ids::Digest;
use serde::{Deserialize, Serialize};

/// One check on one tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Absent if it was killed at its time limit.
    pub exit: Option<i32>,
    pub tally: output::Tally,
    /// Of its last words, to tell whether two runs ended with the same error.
    pub ending: Option<Digest>,
    /// Whether it ran in a copy whose set-up builds something of the tree.
    #[serde(default)]
    pub follows_build: bool,
    /// The useful part, for a failure on another tree than the candidate.
    #[serde(default)]
    pub output: String,
    /// What its output points at, if it failed on another tree than the candidate.
    #[serde(default)]
    pub places: Vec<output::Place>,
}

impl Outcome {
    pub fn counts(&self) -> Option<Counts> {
        let (ran, failed, skipped) = self.tally.counted_tests()?;
        Some(Counts { passed: ran.saturating_sub(failed), failed, skipped })
    }

    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }

    /// Whether no test came to run, as far as a runner said.
    pub fn ran_no_test(&self) -> bool {
        let none_passed = self.counts().is_none_or(|counts| counts.passed == 0);
        // Node counts a file that throws as one test, which fails under the file's name.
        let is_file = |name: &String| ecosystems::unloadable(name).is_some() && !self.tally.ran.contains_key(name);
        let only_files_fail = !self.tally.failed.is_empty() && self.tally.failed.keys().all(is_file);
        let is_unloaded = self.tally.has(output::Sign::Aborted) || only_files_fail;
        !self.tally.runner || self.tally.count() == 0 || (none_passed && is_unloaded)
    }

    /// It was not found, could not be started, or never ended.
    pub fn could_not_run(&self) -> bool {
        let signs = [output::Sign::UnknownCommand, output::Sign::Untrusted];
        let is_unknown = !self.passed() && !self.tally.runner && signs.into_iter().any(|sign| self.tally.has(sign));
        matches!(self.exit, None | Some(126 | 127)) || is_unknown
    }
}
