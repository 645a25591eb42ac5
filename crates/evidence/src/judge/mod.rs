//! The one judge: what a failing check means, and what the experiments show of a passing one.

mod conclusions;
mod failing;
mod passing;
#[cfg(test)]
mod tests;

pub use conclusions::Conclusions;
pub use failing::{Blame, Failing, gate_outcome};
pub use passing::{Case, Experiment, Outcomes, judge};
