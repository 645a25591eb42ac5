//! What `init` says of the checks in a copy.

use crate::check::rehearsal::Rehearsal;
use agents_base::gate::CheckResult;
use agents_base::limits::CHECK_OUTPUT_BYTES;

const ADVICE: &str = "`check`, `review` and worktrees use copies. Have \"setup\" make what they lack, or name ignored \
files in .worktreeinclude.";

/// `proposed` is the set-up that was tried first.
pub fn describe(rehearsal: &Rehearsal, proposed: Option<&str>, in_checkout: &[CheckResult]) -> Vec<String> {
    let report = match &rehearsal.report {
        Ok(report) => report,
        Err(why) => return vec![format!("warning: The checks did not run in a copy. {why}"), ADVICE.into()],
    };
    let mut lines = Vec::new();
    if rehearsal.is_alike {
        lines.push(match (rehearsal.setup.as_deref(), proposed) {
            (None, Some(proposed)) => {
                format!("They fare the same in a copy without `{proposed}`, so that is left out.")
            }
            (Some(setup), _) if Some(setup) != proposed => format!("They fare the same in a copy after `{setup}`."),
            _ => "They fare the same in a copy.".into(),
        });
    }
    let mut is_worse = false;
    for (check, here) in report.checks.iter().zip(in_checkout) {
        let there = &check.ran.result;
        let passed = |result: &CheckResult| (result.passed(), result.counts.map(|counts| counts.passed));
        let said = format!("In a copy, `{}` {}.", there.command, there.describe_with_counts());
        if passed(there) < passed(here) {
            let output = if there.passed() { String::new() } else { check.ran.excerpt(CHECK_OUTPUT_BYTES / 8) };
            lines.push(format!("warning: {said}\n{output}").trim_end().into());
            is_worse = true;
        } else if (there.passed(), there.counts) != (here.passed(), here.counts) {
            lines.push(said);
        }
    }
    lines.extend(report.brought.iter().chain(report.lack.iter().filter(|_| is_worse)).cloned());
    lines.extend(is_worse.then(|| ADVICE.into()));
    lines
}
