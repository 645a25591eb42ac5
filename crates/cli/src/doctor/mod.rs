//! What `doctor` looks at: whether a run would work here.

mod checks;
mod examination;
mod programs;

pub use examination::{Examination, ModelCheck, TmuxSettings, examine};
pub use programs::{Finding, Status};
