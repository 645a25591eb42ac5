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

#[derive(Clone, Default, PartialEq)]
pub struct CheckResult {
    pub command: String,
    /// Absent if it was killed at its time limit.
    pub exit: Option<i32>,
    pub millis: u64,
    /// Absent if no runner was heard, or it counted no single tests.
    pub counts: Option<Counts>,
    /// The tests' counts on the base, if that was tried.
    pub base_counts: Option<Counts>,
}

/// The counts of a runner's tests. These keys are stored, and printed.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

/// As in "12 passed, 1 skipped".
impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed", self.passed)?;
        let others = [(self.failed, "failed"), (self.skipped, "skipped")];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }

    /// With the tests' counts, and the base's where they differ.
    pub fn describe_with_counts(&self) -> String {
        let base = self.base_counts.filter(|base| Some(*base) != self.counts);
        match (self.counts, base) {
            (Some(counts), Some(base)) => format!("{} ({counts}; on the base, {base})", self.describe()),
            (Some(counts), None) => format!("{} ({counts})", self.describe()),
            (None, Some(base)) => format!("{} (no test was counted; on the base, {base})", self.describe()),
            (None, None) => self.describe(),
        }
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
