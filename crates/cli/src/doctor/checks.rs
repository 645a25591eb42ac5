//! `doctor`'s try of the project's checks. They run in a copy, since one may rewrite files.

use super::programs::{Finding, Status};
use crate::check::rehearsal::Present;
use crate::check::tryout::trouble;
use agents_base::{PROGRAM, Result};
use agents_core::manifest::Plan;
use agents_evidence::runner::Ran;
use agents_evidence::{Checks, Progress, Report};

const CHECK: &str = "check";

/// Any that is not `Ok` leaves it open whether a run could pass.
pub fn examine(plan: &Plan, progress: &(dyn Fn(Progress) + Sync)) -> Vec<Finding> {
    if plan.checking.checks.is_empty() {
        return Vec::new();
    }
    in_copies(plan, progress).unwrap_or_else(|error| vec![Finding::problem(CHECK, Status::Warn, &error)])
}

fn in_copies(plan: &Plan, progress: &(dyn Fn(Progress) + Sync)) -> Result<Vec<Finding>> {
    let doubt = |name, status, detail: &str, hint: &str| Finding::ok(name, "").but(status, detail.trim_end(), hint);
    let Some(present) = Present::of(&plan.project, progress)? else {
        return Ok(vec![doubt(
            CHECK,
            Status::Warn,
            "not tried: outside git there is no copy",
            "Run `git init` there.",
        )]);
    };
    let checks = agents_run::trial::for_engine(&plan.checking, plan.checks_above, plan.setup_above);
    // A run in place gets no set-up, but what the checkout has installed.
    let apart = checks.setup.as_ref().filter(|_| !plan.options.worktree);
    let mend = match apart {
        Some(setup) => format!("Run `{setup}` here, or install what it needs."),
        None => format!("Install what it needs, or mend it and approve the project file again: {PROGRAM} init"),
    };
    let mut findings = Vec::new();
    let as_in_run = Checks { setup: checks.setup.clone().filter(|_| apart.is_none()), ..checks.clone() };
    match present.in_copy(&as_in_run)? {
        Ok(report) => {
            let lack = report.lack.as_deref().filter(|_| !plan.options.worktree);
            findings.extend(report.checks.iter().map(|check| of_check(&check.ran, lack, &mend)));
        }
        Err(why) if plan.options.worktree => findings.push(doubt(CHECK, Status::Fail, &why, &mend)),
        Err(why) => findings.push(doubt(CHECK, Status::Warn, &why, "Write its paths from the project's folder.")),
    }
    if let Some(setup) = apart {
        let (commands, checks_above) = (vec![setup.clone()], checks.setup_above);
        let alone = Checks { commands, checks_above, setup: None, experiments: false, ..checks.clone() };
        let failure = |report: Report| {
            let ran = &report.checks[0].ran;
            (!ran.result.passed()).then(|| format!("`{setup}` {}", trouble(ran)))
        };
        findings.push(match present.in_copy(&alone)?.map_or_else(Some, failure) {
            None => Finding::ok("set-up", format!("`{setup}` works in a copy")),
            Some(why) => doubt("set-up", Status::Warn, &why, "Mend \"setup\": every copy and worktree needs it."),
        });
    }
    Ok(findings)
}

/// `lack` is what the copy was without, and the run would have.
fn of_check(ran: &Ran, lack: Option<&str>, mend: &str) -> Finding {
    let (outcome, command) = (ran.outcome(), &ran.result.command);
    let found = Finding::ok(CHECK, format!("`{command}` {}", ran.result.describe_with_counts()));
    let detail = format!("`{command}` {}", trouble(ran));
    match lack {
        // To mend a red test may be the very task.
        _ if outcome.passed() || !outcome.ran_no_test() => found,
        Some(lack) => found.but(Status::Warn, &detail, lack),
        None if outcome.could_not_run() => found.but(Status::Fail, &detail, mend),
        None => found.but(Status::Warn, &detail, &format!("Only a run that mends this can pass. {mend}")),
    }
}
