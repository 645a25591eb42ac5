//! What a runner said of its tests.

use agents_base::ids::Digest;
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
    /// Failures once more, each with its file or suite, from runners that tell those only afterwards.
    #[serde(default)]
    pub failed_in: Names,
    pub skipped: Names,
    pub signs: BTreeSet<Sign>,
    #[serde(skip)]
    root: String,
    /// The package of a workspace whose runner is speaking.
    #[serde(skip)]
    pub(crate) scope: String,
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
    /// The runner gave up after a failing binary, which may have been its last.
    StoppedAtBinary,
    /// The runner's last test was its only failure, as when it is set to stop at one.
    EndedAtFailure,
    BelowCoverage,
    /// An error outside any test, such as a rejection that nothing handled.
    StrayError,
    /// A test's program does not exist.
    MissingProgram,
    /// A part of a JUnit report could not be read.
    DamagedReport,
    NoTests,
    /// A launcher such as npm or make has no such script or target.
    UnknownCommand,
    /// mise will not read the project's settings.
    Untrusted,
    StaleLockFile,
    /// The names are those of packages.
    PackagesOnly,
    TooManyNames,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

impl Tally {
    pub(crate) fn under(root: &str) -> Self {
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

    /// As if the tests of these names had not run.
    pub(crate) fn without(&self, names: &Names) -> Self {
        let mut rest = self.clone();
        rest.ran.retain(|name, _| !names.contains_key(name));
        rest
    }

    /// With a JUnit report's names and counts in place of those that were printed.
    pub fn replaced_by(mut self, mut reported: Self) -> Self {
        self.signs.retain(|sign| !matches!(sign, Sign::PackagesOnly | Sign::TooManyNames));
        reported.signs.extend(self.signs);
        reported
    }

    pub(crate) fn note(&mut self, status: Status, name: &str) {
        match status {
            Status::Skipped => self.add(|tally| &mut tally.skipped, name),
            Status::Passed => self.note_ran(name),
            Status::Failed => {
                self.note_ran(name);
                self.note_failure(name);
            }
        }
    }

    pub(crate) fn note_ran(&mut self, name: &str) {
        self.add(|tally| &mut tally.ran, name);
    }

    pub(crate) fn note_failure(&mut self, name: &str) {
        self.add(|tally| &mut tally.failed, name);
    }

    pub(crate) fn add_totals(&mut self, passed: u64, failed: u64, skipped: u64) {
        let totals = self.totals.get_or_insert_default();
        totals.ran = totals.ran.saturating_add(passed).saturating_add(failed);
        totals.failed = totals.failed.saturating_add(failed);
        totals.skipped = totals.skipped.saturating_add(skipped);
        self.runner = true;
    }

    pub(crate) fn note_place(&mut self, place: &str, name: &str) {
        // A path that the root was not taken from, as behind a link, differs from one copy to the next.
        if !self.plain(place).trim_start_matches("file://").starts_with('/') {
            self.add(|tally| &mut tally.failed_in, &format!("{place}::{name}"));
        }
    }

    /// Whether a failure was named in this package of a workspace.
    pub(crate) fn has_failure_in(&self, scope: &str) -> bool {
        let start = format!("{}::", self.plain(scope));
        self.failed.range(start.clone()..).next().is_some_and(|(name, _)| name.starts_with(&start))
    }

    /// `name` without the root, and within bounds. A long one ends in a digest, which tells it from its likes.
    pub(crate) fn plain(&self, name: &str) -> String {
        let name = if self.root.len() > 1 { name.replace(&self.root, "") } else { name.into() };
        let name = text::printable(name.trim());
        if name.len() <= TEST_NAME_BYTES {
            return name;
        }
        let end = format!("…{}", &Digest::of(&name).as_str()[..12]);
        format!("{}{end}", text::head(&name, TEST_NAME_BYTES - end.len()))
    }

    /// `name` as it is kept.
    pub(crate) fn kept(&self, name: &str) -> String {
        if self.scope.is_empty() { self.plain(name) } else { self.plain(&format!("{}::{name}", self.scope)) }
    }

    fn add(&mut self, list: fn(&mut Self) -> &mut Names, name: &str) {
        let name = self.kept(name);
        let names = list(self);
        if names.len() < TEST_NAMES || names.contains_key(&name) {
            *names.entry(name).or_default() += 1;
        } else {
            self.signs.insert(Sign::TooManyNames);
        }
    }
}
