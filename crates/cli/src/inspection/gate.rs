//! The user's checks on the run's files.

use super::Subject;
use crate::files;
use crate::host::checks;
use crate::host::snapshot::{Checkout, Survey};
use agents_core::concern::Observation;
use agents_core::limits::{CHECK_OUTPUT_BYTES, CHECK_PASSES};
use agents_core::policy::results;
use agents_core::workflow::{CheckResult, GateOutcome};
use agents_core::{Result, text};
use std::path::PathBuf;
use std::time::Duration;

pub struct Gate {
    /// The files as the checks left them; absent outside git.
    pub survey: Option<Survey>,
    pub checks: Vec<CheckResult>,
    /// For each check, the useful part of its output if it failed.
    pub check_output: Vec<String>,
    /// The checks changed files.
    pub rewritten: bool,
    /// The files that they still changed on the last pass.
    pub unsettled: Vec<PathBuf>,
    pub outcome: GateOutcome,
    pub observations: Vec<Observation>,
    pub tests_detect_change: Option<bool>,
    pub not_established: Vec<String>,
}

/// Runs the checks until they leave the tree alone, so that the tree under review is the one they passed on.
pub fn run(subject: &Subject) -> Result<Gate> {
    let look = || subject.checkout.map(Checkout::survey).transpose();
    let (mut survey, mut outcomes) = (look()?, Vec::new());
    let (mut rewritten, mut unsettled) = (false, Vec::new());
    for pass in (1..=CHECK_PASSES).take_while(|_| !subject.run.checks(&subject.manifest.plan).is_empty()) {
        outcomes = run_checks(subject)?;
        let before = std::mem::replace(&mut survey, look()?);
        let (Some(checkout), Some(before), Some(after)) = (subject.checkout, before, &survey) else { break };
        if before.tree == after.tree {
            break;
        }
        rewritten = true;
        if pass == CHECK_PASSES {
            unsettled = checkout.changes(&before.tree, &after.tree)?.into_iter().map(|change| change.path).collect();
        }
    }
    let check_output = explain_failures(subject, &outcomes)?;
    let checks: Vec<_> = outcomes.into_iter().map(|(result, _)| result).collect();
    Ok(Gate {
        survey,
        outcome: if checks.iter().all(CheckResult::passed) { GateOutcome::Passed } else { GateOutcome::Failed },
        checks,
        check_output,
        rewritten,
        unsettled,
        observations: Vec::new(),
        tests_detect_change: None,
        not_established: Vec::new(),
    })
}

fn run_checks(subject: &Subject) -> Result<Vec<(CheckResult, String)>> {
    let (plan, directory) = (&subject.manifest.plan, &subject.manifest.workspace.directory);
    let wanted = subject.run.checks(plan).iter().take_while(|_| (subject.is_wanted)());
    wanted
        .map(|check| checks::run(check, directory, &subject.dir.path, Duration::from_secs(plan.check_seconds)))
        .collect()
}

fn explain_failures(subject: &Subject, outcomes: &[(CheckResult, String)]) -> Result<Vec<String>> {
    let room = CHECK_OUTPUT_BYTES / outcomes.iter().filter(|(result, _)| !result.passed()).count().max(1);
    let explain = |(number, (result, output)): (usize, &(CheckResult, String))| {
        if result.passed() {
            return Ok(String::new());
        }
        let plain = text::without_escapes(output);
        let excerpt = results::excerpt(&plain, room);
        if excerpt == plain.trim_end() {
            return Ok(excerpt);
        }
        let log = subject.dir.shared().join(format!("round-{}-check-{number}.log", subject.run.round));
        files::replace(&log, output).map(|()| format!("{excerpt}\n[The whole output is in {}]", log.display()))
    };
    (1..).zip(outcomes).map(explain).collect()
}
