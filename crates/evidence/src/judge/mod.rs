//! The one judge: what a failing check means, and what the experiments show of a passing one.

mod conclusions;
mod dependence;
mod failing;
mod passing;
mod settings;
#[cfg(test)]
mod tests;
mod trials;

pub use conclusions::Conclusions;
pub use failing::{Blame, Failing, gate_outcome};
pub use passing::judge;
pub use trials::{Case, Experiment, Failure, Outcomes};
