//! How the checks fared on a tree.

use crate::named_enum;

named_enum!(GateOutcome {
    Passed = "passed",
    Failed = "failed",
    /// A check fails, but only in tests that failed on the base.
    KnownFailures = "known_failures",
    /// A check could not run, on the base either.
    Broken = "broken",
});

#[derive(Clone, PartialEq)]
pub struct CheckResult {
    pub command: String,
    /// Absent if it was killed at its time limit.
    pub exit: Option<i32>,
    pub millis: u64,
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }

    pub fn describe(&self) -> String {
        match self.exit {
            Some(0) => "passed".into(),
            Some(status) => format!("failed with exit status {status}"),
            None => format!("was stopped at its time limit, after {} s", self.millis / 1000),
        }
    }
}

/// A command may hold a secret, so no trace may show it.
impl std::fmt::Debug for CheckResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit {:?} after {} ms", self.exit, self.millis)
    }
}
