//! For `init` and `doctor`: how checks fare in a copy of the files as they are, and a set-up with which they fare as in
//! the checkout.

use super::cache::Slot;
use agents_base::Result;
use agents_base::gate::CheckResult;
use agents_evidence::copy::Untracked;
use agents_evidence::runner::{self, SETUP_FAILED};
use agents_evidence::{
    Candidate, Change, Checks, NEEDS_CHECKOUT, Progress, Question, Report, Repository, Subject, examine,
};
use agents_git::git;
use agents_git::snapshot::{self, Checkout};
use agents_host::paths;
use std::path::{Path, PathBuf};

/// Or why the checks did not come to run there.
pub type InCopy = std::result::Result<Report, String>;

pub struct Rehearsal {
    /// The one with which the copy came closest.
    pub setup: Option<String>,
    pub report: InCopy,
    pub is_alike: bool,
    /// What became of the set-up that was proposed, if it failed.
    pub setup_failure: Option<String>,
}

/// The files of a project as they are now, ready to be copied.
pub struct Present<'a> {
    slot: Slot,
    source: Checkout,
    tree: String,
    head: Option<String>,
    within: PathBuf,
    progress: &'a (dyn Fn(Progress) + Sync),
}

impl<'a> Present<'a> {
    /// `None` outside git, where there are no copies.
    pub fn of(folder: &Path, progress: &'a (dyn Fn(Progress) + Sync)) -> Result<Option<Self>> {
        let Some(root) = git::toplevel(folder)?.filter(|_| snapshot::is_ignored(folder) == Ok(false)) else {
            return Ok(None);
        };
        let mut slot = Slot::take(&root)?;
        slot.is_used = true;
        let source = Checkout::open(&root, &slot.store())?;
        let within = folder.strip_prefix(&root).unwrap_or("".as_ref()).into();
        Ok(Some(Self { tree: source.snapshot()?, head: source.resolve("HEAD")?, slot, source, within, progress }))
    }

    pub fn in_copy(&self, checks: &Checks) -> Result<InCopy> {
        let Self { slot, source, tree, head, within, progress } = self;
        let repository = &Repository { source, origin: &source.root, worktree: None, within };
        let (candidate, question) = (Candidate::Tree(tree), Question::Copy { only_to_search: false });
        let change =
            Change { repository, scratch: &slot.scratch, base: tree, candidate, head: head.as_deref(), question };
        match runner::interruptible(checks, &slot.path, *progress, |it| examine(it, Subject::Change(change))) {
            Err(error) if [SETUP_FAILED, NEEDS_CHECKOUT].contains(&&*error.code) => Ok(Err(error.message)),
            report => report.map(Ok),
        }
    }

    /// `in_checkout` is how the checks fared there.
    pub fn rehearse(&self, checks: &Checks, build: Option<&str>, in_checkout: &[CheckResult]) -> Result<Rehearsal> {
        let attempt = |setup: Option<String>| {
            let report = self.in_copy(&Checks { setup: setup.clone(), ..checks.clone() })?;
            let is_alike = report.as_ref().is_ok_and(|report| is_alike(report, in_checkout));
            Ok::<_, agents_base::Error>(Rehearsal { setup, report, is_alike, setup_failure: None })
        };
        let mut best = attempt(checks.setup.clone())?;
        let setup_failure = best.report.as_ref().err().filter(|_| best.setup.is_some()).cloned();
        if setup_failure.is_some() {
            best = attempt(None)?;
        }
        // A checkout in which no test runs is no measure of a copy.
        let ran_tests = |result: &CheckResult| result.passed() || result.counts.is_some_and(|it| it.passed > 0);
        let mut setups = Vec::new();
        if !best.is_alike && in_checkout.iter().any(ran_tests) {
            // An install that gives less than the user has is not needed where the copy can take theirs.
            let can_do_without =
                best.setup.is_some() && Untracked::of(&self.source, &paths::needs_root()).has_dependencies()?;
            setups.extend(can_do_without.then_some(None));
            if let Some(build) = build {
                setups.extend(best.setup.iter().map(|setup| Some(format!("{setup} && {build}"))));
                setups.extend((can_do_without || best.setup.is_none()).then(|| Some(build.into())));
            }
        }
        for setup in setups {
            let next = attempt(setup)?;
            if next.is_alike {
                return Ok(Rehearsal { setup_failure, ..next });
            }
        }
        Ok(Rehearsal { setup_failure, ..best })
    }
}

fn is_alike(report: &Report, in_checkout: &[CheckResult]) -> bool {
    let facts = |result: &CheckResult| (result.passed(), result.counts);
    report.checks.iter().map(|check| facts(&check.ran.result)).eq(in_checkout.iter().map(facts))
}
