//! What a runner said of its tests.

use agents_base::limits::{TEST_NAME_BYTES, TEST_NAMES};
use agents_base::text;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Names repeat, so each has a count.
pub type Names = BTreeMap<String, u64>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// A runner that we know was heard. Without that, the names are only lines that looked like a runner's.
    pub runner: bool,
    pub totals: Option<Totals>,
    /// Tests that ran, under names that they keep whether they pass or fail.
    pub ran: Names,
    /// Tests, and also files that could not be loaded and single assertions.
    pub failed: Names,
    pub skipped: Names,
    pub signs: BTreeSet<Sign>,
    #[serde(skip)]
    root: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// Passed or failed.
    pub ran: u64,
    pub failed: u64,
    /// Also those deselected, or expected to fail.
    pub skipped: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    /// Something did not compile or load, or crashed.
    Aborted,
    /// The runner gave up at a failure.
    StoppedEarly,
    /// Cargo gave up after a failing binary, which may have been its last.
    StoppedAtBinary,
    NoTests,
    /// A launcher such as npm or make has no such script or target.
    UnknownCommand,
    StaleLockFile,
    /// Go without `-v`: the names are those of packages.
    PackagesOnly,
    TooManyNames,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Passed,
    Failed,
    Skipped,
}

impl Tally {
    pub(super) fn under(root: &str) -> Self {
        Self { root: format!("{}/", root.trim_end_matches('/')), ..Self::default() }
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.signs.contains(&sign)
    }

    /// Whether `ran` holds all that ran. Many runners name only their failures.
    pub fn lists_all(&self) -> bool {
        let named: u64 = self.ran.values().sum();
        self.runner && !self.has(Sign::TooManyNames) && self.totals.is_none_or(|totals| named >= totals.ran)
    }

    /// Whether `failed` holds all that failed, and there are some.
    pub fn names_all_failures(&self) -> bool {
        let named: u64 = self.failed.values().sum();
        let whole = self.totals.is_none_or(|totals| named >= totals.failed) && self.failed.len() < TEST_NAMES;
        self.runner && named > 0 && whole
    }

    pub fn count(&self) -> u64 {
        self.totals.map_or_else(|| self.ran.values().sum(), |totals| totals.ran)
    }

    /// The single tests that ran, that failed and that were skipped.
    pub fn counted_tests(&self) -> Option<(u64, u64, u64)> {
        let named = || (self.count(), self.failed.values().sum(), self.skipped.values().sum());
        let counts = self.totals.map_or_else(named, |totals| (totals.ran, totals.failed, totals.skipped));
        (self.runner && !self.has(Sign::PackagesOnly)).then_some(counts)
    }

    /// With a JUnit report's names and counts in place of those that were printed.
    pub fn replaced_by(mut self, mut reported: Self) -> Self {
        self.signs.retain(|sign| !matches!(sign, Sign::PackagesOnly | Sign::TooManyNames));
        reported.signs.extend(self.signs);
        reported
    }

    pub(super) fn note(&mut self, status: Status, name: &str) {
        match status {
            Status::Skipped => self.add(|tally| &mut tally.skipped, name),
            Status::Passed => self.note_ran(name),
            Status::Failed => {
                self.note_ran(name);
                self.note_failure(name);
            }
        }
    }

    pub(super) fn note_ran(&mut self, name: &str) {
        self.add(|tally| &mut tally.ran, name);
    }

    pub(super) fn note_failure(&mut self, name: &str) {
        self.add(|tally| &mut tally.failed, name);
    }

    pub(super) fn add_totals(&mut self, passed: u64, failed: u64, skipped: u64) {
        let totals = self.totals.get_or_insert_default();
        totals.ran = totals.ran.saturating_add(passed).saturating_add(failed);
        totals.failed = totals.failed.saturating_add(failed);
        totals.skipped = totals.skipped.saturating_add(skipped);
        self.runner = true;
    }

    /// `name` as it is kept.
    pub(super) fn plain(&self, name: &str) -> String {
        let name = if self.root.len() > 1 { name.replace(&self.root, "") } else { name.into() };
        text::printable(text::head(name.trim(), TEST_NAME_BYTES))
    }

    fn add(&mut self, list: fn(&mut Self) -> &mut Names, name: &str) {
        let name = self.plain(name);
        let names = list(self);
        if names.len() < TEST_NAMES || names.contains_key(&name) {
            *names.entry(name).or_default() += 1;
        } else {
            self.signs.insert(Sign::TooManyNames);
        }
    }
}
