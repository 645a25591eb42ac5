//! Has the engine check a tree that the checks have not seen.

use super::approved::Approved;
use super::obstacle::Cause;
use super::target::Branch;
use crate::custody;
use crate::person::Person;
use crate::trial::Inputs;
use agents_base::Result;
use agents_base::gate::GateOutcome;
use agents_base::limits::{CHECK_OUTPUT_BYTES, CONCERN_FACTS};
use agents_base::observation::{ConcernCode, Facts};
use agents_core::prompt::render;
use agents_core::texts::Texts;
use agents_evidence::judge::{Blame, Experiment};
use agents_evidence::runner::SETUP_FAILED;
use agents_evidence::{
    Candidate, Change, Checked, NEEDS_CHECKOUT, Progress, Question, Report, Stage, Subject, examine,
};
use agents_git::snapshot::Checkout;
use agents_host::shell::Workdir;

/// `None` if they pass, but for known failures that were waived. Ctrl-C gives the error `cancelled`.
pub fn failure(
    approved: &Approved,
    checkout: &Checkout,
    branch: &Branch,
    tree: &str,
    person: &dyn Person,
) -> Result<Option<Cause>> {
    let Approved { dir, view, repository, .. } = *approved;
    if view.run.checks(&view.manifest.plan).is_empty() {
        return Ok(None);
    }
    let in_copy = |tree: &str| report(approved, checkout, branch, Candidate::Tree(tree), person);
    let doubt = match in_copy(tree) {
        Ok(report) => {
            let Some(failed) = first_failure(&report) else {
                let said = || {
                    format!(
                        "The checks change {}, so what they pass on is not the tree to land.",
                        agents_base::paths::some_of(&report.unsettled)
                    )
                };
                return Ok((!report.unsettled.is_empty()).then(|| Cause::Checks(said())));
            };
            let needs_files = view.run.open_concerns().any(|concern| concern.code == ConcernCode::NeedsIgnoredFiles);
            if needs_files || failed.blame.as_ref().is_some_and(Blame::is_worse) {
                return Ok(Some(Cause::Checks(describe(failed))));
            }
            describe(failed)
        }
        Err(error) if error.code == SETUP_FAILED && view.run.tree().is_some_and(|own| in_copy(own).is_ok()) => {
            return Ok(Some(Cause::Checks(error.message)));
        }
        Err(error) if [SETUP_FAILED, NEEDS_CHECKOUT].contains(&&*error.code) => error.message,
        Err(error) => return Err(error),
    };
    if !approved.worked_in(&checkout.root) || !custody::look(dir, repository).is_ok_and(|files| files == tree) {
        return Ok(Some(Cause::NotEstablished(doubt)));
    }
    // Some checks pass only where they passed before.
    let directory = view.manifest.workspace.directory.clone();
    let workdir = &Workdir { root: repository.root.clone(), directory, ..Workdir::default() };
    let files = Candidate::Files { workdir, claimed: &[] };
    let check = || report(approved, &custody::workspace(dir, repository)?, branch, files, person);
    let report = custody::Witness::open(dir, &view.manifest)?.during(&custody::Call::Checks, check)?;
    let rewritten = || report.rewritten.then(|| "The checks changed the files that were to land.".to_owned());
    Ok(first_failure(&report).map(describe).or_else(rewritten).map(Cause::Checks))
}

fn report(
    approved: &Approved,
    source: &Checkout,
    branch: &Branch,
    candidate: Candidate,
    person: &dyn Person,
) -> Result<Report> {
    let Approved { dir, view, .. } = *approved;
    let (run, inputs) =
        (&view.run, Inputs::of(dir, &view.manifest, view.run.checks(&view.manifest.plan))?.for_landing());
    let known = run.open_concerns().find(|concern| concern.code == ConcernCode::KnownFailures);
    let known = known.filter(|_| run.waives_known_failures()).map(|concern| dir.json::<Facts>(&concern.facts));
    let waived = known.transpose()?.unwrap_or_default().tests;
    // A concern's list is cut at its limit, and the waiver was of all that lay behind it too.
    let is_waived =
        |test: &String| waived.contains(test) || (waived.len() == CONCERN_FACTS && Some(test) > waived.last());
    // Old failures are those of the base, or of the branch if tests have left it. Else the approved tree should pass.
    let first = if waived.is_empty() { run.tree() } else { run.base.as_ref() };
    let second = if waived.is_empty() { &run.base } else { &branch.commit };
    let bases: Vec<_> = first.into_iter().chain(second).map(String::as_str).collect();
    let (base, other_bases) = bases.split_first().expect("a run in git has a base and a tree");
    let question = Question::Passes { other_bases, is_accepted: &|tests| tests.iter().all(is_waived) };
    let (repository, head) = (&inputs.repository(source), branch.commit.as_deref());
    let change = Change { repository, scratch: &inputs.scratch, base, candidate, head, question };
    let progress = |progress: Progress| match progress {
        Progress::Began(Stage::Experiment(Experiment::Base)) => person.note("A check fails. Trying an earlier tree."),
        Progress::Began(Stage::Retry) => person.note("Trying that check once more."),
        _ => {}
    };
    inputs.with_copies(&progress, |runner| examine(runner, Subject::Change(change)))
}

/// The check that says most, if the checks do not hold.
fn first_failure(report: &Report) -> Option<&Checked> {
    let holds = matches!(report.outcome, GateOutcome::Passed | GateOutcome::KnownFailures);
    let failed = report.checks.iter().filter(|check| !holds && !matches!(check.blame, None | Some(Blame::Known(..))));
    failed.min_by_key(|check| !check.blame.as_ref().is_some_and(Blame::is_worse))
}

fn describe(Checked { ran, blame, .. }: &Checked) -> String {
    let output = render::fence("", &ran.excerpt(CHECK_OUTPUT_BYTES));
    let note = blame.as_ref().and_then(Blame::note).map(|note| format!("\n{note}")).unwrap_or_default();
    format!("`{}` {}:\n{output}{note}", ran.result.command, ran.result.describe())
}
