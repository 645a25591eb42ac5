//! Experiments on trees: which part of a change is tests, what a runner's output says, and what the outcomes mean.
//!
//! [`split`] makes the crossed trees of a change, [`output`] reads a check's output, and [`judge`] asks for the
//! experiments that it needs, one at a time, and says what they show.

pub mod caches;
mod called;
mod declared;
pub mod detect;
mod inline;
pub mod judge;
mod lost;
mod manifests;
pub mod output;
mod paths;
pub mod split;

pub use called::Called;

use serde::{Deserialize, Serialize};

/// One check on one tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Absent if it was killed at its time limit.
    pub exit: Option<i32>,
    pub tally: output::Tally,
}

impl Outcome {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }

    /// It was not found, could not be started, or never ended.
    pub fn could_not_run(&self) -> bool {
        let is_unknown = !self.passed() && !self.tally.runner && self.tally.has(output::Sign::UnknownCommand);
        matches!(self.exit, None | Some(126 | 127)) || is_unknown
    }
}
