//! A plan, with all that is said of it before it runs.

use super::warnings::Warning;
use agents_core::manifest::{Brief, Plan};
use agents_core::options::Origins;

pub struct Planned {
    pub plan: Plan,
    pub brief: Brief,
    /// The user chose the session's name, so it is never replaced.
    pub named_session: bool,
    pub origins: Origins,
    /// For a review: a sentence on what it looks at.
    pub change: Option<String>,
    pub issue: Option<agents_run::github::issue::Issue>,
    /// What does not stop the run, but may not be what the user meant.
    pub warnings: Vec<Warning>,
}
