//! The check before landing: a tree that no check has seen, in a trial copy, for a caller at a terminal.

use super::crossing::Crossing;
use super::{Lab, outcome};
use crate::host::checks::{self, Ran, Runner, SETUP_FAILED};
use crate::output;
use crate::store::run_dir::RunDir;
use crate::trial::{Purpose, TrialCopy, View};
use agents_base::Result;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::observation::ConcernCode;
use agents_core::prompt::render;
use agents_core::view::RunView;
use agents_evidence::Outcome;
use agents_evidence::judge::{Blame, Failing};
use agents_git::snapshot::Checkout;
use agents_host::shell::Workdir;
use agents_host::sweep;

pub enum Verdict {
    /// But for known failures that were waived.
    Passed,
    /// With the command and its output.
    Failed(String),
    /// The checks fail in a copy of the approved tree and of the base too, so this failure says nothing.
    NotEstablished(String),
}

/// Tries `tree` with `head` as the copy's `HEAD`, and `source`'s dependencies. Ctrl-C gives the error `cancelled`.
pub fn verdict(dir: &RunDir, view: &RunView, source: &Checkout, tree: &str, head: Option<&str>) -> Result<Verdict> {
    let checks = view.run.checks(&view.manifest.plan);
    if checks.is_empty() {
        return Ok(Verdict::Passed);
    }
    with_runner(dir, view, |runner| {
        let lab = Lab { dir, manifest: &view.manifest, source, checks, runner, head };
        if let Some(why) = lab.obstacle() {
            return Ok(Verdict::NotEstablished(format!("The checks did not run: {why}.")));
        }
        match lab.run(tree, &[]) {
            Ok(ran) => weigh(&lab, view, tree, &ran),
            Err(error) if error.code == SETUP_FAILED => {
                let can_pass = controls(&lab, view, tree)?.next().is_some();
                Ok(if can_pass { Verdict::Failed(error.message) } else { Verdict::NotEstablished(error.message) })
            }
            Err(error) => Err(error),
        }
    })
}

/// Does `work` in a trial copy that holds `shown`, set up as for the checks.
pub fn in_copy<T>(
    dir: &RunDir,
    view: &RunView,
    source: &Checkout,
    shown: View,
    work: impl FnOnce(Runner, &Workdir) -> Result<T>,
) -> Result<T> {
    with_runner(dir, view, |runner| {
        let mut copy = TrialCopy::open(dir, &view.manifest, source, Purpose::Checks, runner)?;
        copy.show(shown, &[])?;
        work(runner, &copy.site)
    })
}

fn with_runner<T>(dir: &RunDir, view: &RunView, work: impl FnOnce(Runner) -> Result<T>) -> Result<T> {
    // A command that was killed may have left its check running in the copy.
    sweep::end_marked(&dir.path, Some(checks::PART));
    let outcome = checks::in_foreground(&view.manifest.plan, &dir.path, work);
    // No supervisor is left to do it.
    if !dir.is_running() {
        dir.remove_copies();
    }
    outcome
}

fn weigh(lab: &Lab, view: &RunView, tree: &str, ran: &[Ran]) -> Result<Verdict> {
    let mut verdict = Verdict::Passed;
    for (index, ran) in ran.iter().enumerate().filter(|(_, ran)| !ran.result.passed()) {
        let now = outcome(ran);
        if is_waived(lab, view, tree, index, &now)? {
            continue;
        }
        let (result, excerpt) = (&ran.result, ran.excerpt(CHECK_OUTPUT_BYTES));
        let said = format!("`{}` {}:\n{}", result.command, result.describe(), render::fence("", &excerpt));
        let fares_better = |control: &Outcome| {
            let names_more = now.tally.failed.keys().any(|name| !control.tally.failed.contains_key(name));
            let runs_more = control.tally.count() > now.tally.count();
            control.passed() || (control.tally.runner && control.tally.count() > 0 && (names_more || runs_more))
        };
        let needs_files = view.run.open_concerns().any(|concern| concern.code == ConcernCode::NeedsIgnoredFiles);
        if needs_files || controls(lab, view, tree)?.any(|outcomes| fares_better(&outcomes[index])) {
            return Ok(Verdict::Failed(said));
        }
        verdict = Verdict::NotEstablished(said);
    }
    Ok(verdict)
}

/// The checks in a copy of the approved tree, and of the base unless they pass there.
fn controls(lab: &Lab, view: &RunView, tree: &str) -> Result<std::vec::IntoIter<Vec<Outcome>>> {
    let mut found: Vec<Vec<Outcome>> = Vec::new();
    for control in view.run.tree().into_iter().chain(&view.run.base).filter(|control| *control != tree) {
        if !found.iter().any(|outcomes| outcomes.iter().all(Outcome::passed)) {
            found
                .extend(lab.outcomes(control, &[], &|| output::note("Trying whether the checks can pass in a copy."))?);
        }
    }
    Ok(found.into_iter())
}

fn is_waived(lab: &Lab, view: &RunView, tree: &str, index: usize, now: &Outcome) -> Result<bool> {
    let Some(base) = view.run.base.as_ref().filter(|_| view.run.waives_known_failures()) else { return Ok(false) };
    let Ok(before) = lab.outcomes(base, &[], &|| output::note("Finding what failed on the base."))? else {
        return Ok(false);
    };
    let failing = Failing {
        called: &Crossing::of(lab.source, lab.manifest, lab.checks, base, tree)?.called[index],
        gate: now,
        base: before.get(index),
        // The waiver is of failures that were seen with the right ones.
        same_dependencies: true,
        has_more_tests: &|reported| lab.has_more_rust_tests(&lab.checks[index], tree, reported),
    };
    Ok(matches!(failing.blame(), Blame::Known(..) | Blame::Fewer(_)))
}
