//! What `init` says of the checks that it tried.

use crate::check::rehearsal::Rehearsal;
use crate::check::tryout::{Tryout, trouble};
use crate::output;
use agents_base::PROGRAM;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::observation::some_of;
use agents_evidence::Progress;
use agents_evidence::detect::UNRECOGNISED;
use agents_evidence::runner::Ran;

const ADVICE: &str = "`check`, `review` and worktrees use copies. Have \"setup\" make what they lack, or name ignored \
files in .worktreeinclude.";

/// `place` follows the command that is being tried.
pub fn announce(place: &str) -> impl Fn(Progress) + Sync {
    move |progress: Progress| match progress {
        Progress::Running(command) => output::note(&format!("Trying `{command}`{place}.")),
        Progress::SettingUp(setup) => output::note(&format!("Setting the copy up: {setup}")),
        _ => {}
    }
}

/// `proposed` is the set-up that was tried first.
pub fn describe(tryout: &Tryout, proposed: Option<&str>) -> Vec<String> {
    let said = |ran: &Ran| match ran.result.passed() {
        true => format!("`{}` {}.", ran.result.command, ran.result.describe_with_counts()),
        false => format!("warning: `{}` {}", ran.result.command, trouble(ran)),
    };
    let mut lines: Vec<_> = tryout.kept.iter().map(said).collect();
    lines.extend(tryout.rehearsal.iter().flat_map(|rehearsal| of_copy(rehearsal, proposed, &tryout.kept)));
    let (others, linters): (Vec<_>, Vec<_>) = tryout.left_out.iter().partition(|left| left.why == UNRECOGNISED);
    lines.extend(linters.iter().map(|left| format!("Left out `{}`: {}", left.command, left.why)));
    if !others.is_empty() {
        let commands: Vec<_> = others.iter().map(|left| format!("`{}`", left.command)).collect();
        lines.push(format!("CI also runs {}. Add any that only checks to \"checks\".", some_of(&commands, 10)));
    }
    lines.push(format!("Commit it for your team. After an edit, `{PROGRAM} init` approves it again."));
    let fares_better = |(check, here): (usize, &Ran)| tryout.in_copy(check).map(rank) > Some(rank(here));
    let first = match tryout.setup().filter(|_| tryout.kept.iter().enumerate().any(fares_better)) {
        Some(setup) => format!("Your checkout lacks what the set-up gives.\nNext: {setup}, and then"),
        None if tryout.kept.iter().all(|ran| ran.result.passed()) => format!("Next: {PROGRAM} check, or"),
        None => "A run must mend what fails, or else waits for you.\nNext:".into(),
    };
    lines.push(format!("{first} {PROGRAM} run \"TASK\""));
    lines
}

fn rank(ran: &Ran) -> (bool, Option<u64>) {
    (ran.result.passed(), ran.result.counts.map(|counts| counts.passed))
}

fn of_copy(rehearsal: &Rehearsal, proposed: Option<&str>, in_checkout: &[Ran]) -> Vec<String> {
    let report = match &rehearsal.report {
        Ok(report) => report,
        Err(why) => return vec![format!("warning: The checks did not run in a copy. {why}"), ADVICE.into()],
    };
    let mut lines = Vec::new();
    let may_need_setup = rehearsal.setup_failure.is_some() && in_checkout.iter().any(|ran| !ran.result.passed());
    if rehearsal.is_alike && !may_need_setup {
        lines.push(match (rehearsal.setup.as_deref(), proposed) {
            (None, Some(proposed)) => {
                format!("They fare the same in a copy without `{proposed}`, so that is left out.")
            }
            (Some(setup), _) if Some(setup) != proposed => format!("They fare the same in a copy after `{setup}`."),
            _ => "They fare the same in a copy.".into(),
        });
    } else if let Some((setup, why)) = proposed.zip(rehearsal.setup_failure.as_ref()) {
        lines.push(format!("Left out `{setup}`. {}", why.trim_end()));
    }
    let mut is_worse = false;
    for (check, here) in report.checks.iter().zip(in_checkout) {
        let there = &check.ran.result;
        let said = format!("In a copy, `{}` {}.", there.command, there.describe_with_counts());
        if rank(&check.ran) < rank(here) {
            let output = if there.passed() { String::new() } else { check.ran.excerpt(CHECK_OUTPUT_BYTES / 8) };
            lines.push(format!("warning: {said}\n{output}").trim_end().into());
            is_worse = true;
        } else if (there.passed(), there.counts) != (here.result.passed(), here.result.counts) {
            lines.push(said);
        }
    }
    lines.extend(report.brought.iter().chain(report.lack.iter().filter(|_| is_worse)).cloned());
    lines.extend(is_worse.then(|| ADVICE.into()));
    lines
}
