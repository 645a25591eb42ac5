//! For `init`: whether the checks fare in a copy as they do in the checkout, and a set-up with which they do.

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
use std::path::Path;

pub struct Rehearsal {
    /// The one with which the copy came closest.
    pub setup: Option<String>,
    /// Or why the checks did not come to run there.
    pub report: std::result::Result<Report, String>,
    pub is_alike: bool,
}

/// `in_checkout` is how the checks fared in `folder`. Gives `None` outside git, where there are no copies.
pub fn rehearse(
    folder: &Path,
    checks: Checks,
    build: Option<&str>,
    in_checkout: &[CheckResult],
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Option<Rehearsal>> {
    let Some(root) = git::toplevel(folder)?.filter(|_| snapshot::is_ignored(folder) == Ok(false)) else {
        return Ok(None);
    };
    let mut slot = Slot::take(&root)?;
    slot.is_used = true;
    let source = &Checkout::open(&root, &slot.store())?;
    let (tree, head) = (&source.snapshot()?, source.resolve("HEAD")?);
    let within = folder.strip_prefix(&root).unwrap_or("".as_ref());
    let repository = &Repository { source, origin: &root, worktree: None, within };
    let attempt = |setup: Option<String>| {
        let (candidate, question) = (Candidate::Tree(tree), Question::Copy { only_to_search: false });
        let change =
            Change { repository, scratch: &slot.scratch, base: tree, candidate, head: head.as_deref(), question };
        let checks = Checks { setup: setup.clone(), ..checks.clone() };
        let report =
            match runner::interruptible(&checks, &slot.path, progress, |it| examine(it, Subject::Change(change))) {
                Err(error) if [SETUP_FAILED, NEEDS_CHECKOUT].contains(&&*error.code) => Err(error.message),
                report => Ok(report?),
            };
        let is_alike = report.as_ref().is_ok_and(|report| is_alike(report, in_checkout));
        Ok::<_, agents_base::Error>(Rehearsal { setup, report, is_alike })
    };
    let first = attempt(checks.setup.clone())?;
    // A checkout in which no test runs is no measure of a copy.
    let is_measure = in_checkout.iter().any(|result| result.passed() || result.counts.is_some_and(|it| it.passed > 0));
    if first.is_alike || !is_measure {
        return Ok(Some(first));
    }
    // An install that fails, or that installs less than the user has, is not needed where the copy can take theirs.
    let can_do_without = checks.setup.is_some() && Untracked::of(source, &paths::needs_root()).has_dependencies()?;
    let mut setups = Vec::from_iter(can_do_without.then_some(None));
    if let Some(build) = build {
        setups.extend(checks.setup.iter().filter(|_| first.report.is_ok()).map(|it| Some(format!("{it} && {build}"))));
        setups.extend((can_do_without || checks.setup.is_none()).then(|| Some(build.into())));
    }
    for setup in setups {
        let next = attempt(setup)?;
        if next.is_alike {
            return Ok(Some(next));
        }
    }
    Ok(Some(first))
}

fn is_alike(report: &Report, in_checkout: &[CheckResult]) -> bool {
    let facts = |result: &CheckResult| (result.passed(), result.counts);
    report.checks.iter().map(|check| facts(&check.ran.result)).eq(in_checkout.iter().map(facts))
}
