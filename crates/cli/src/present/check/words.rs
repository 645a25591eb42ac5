//! The sentences that every format of `check` shares.

use crate::check::Verdict;
use crate::present::text::counted;
use agents_base::PROGRAM;
use agents_base::gate::GateOutcome;
use agents_evidence::Checked;
use agents_evidence::judge::Blame;

pub fn outcome(verdict: &Verdict) -> String {
    if let Some(rewrite) = verdict.rewrite().filter(|_| verdict.failures().next().is_none()) {
        return rewrite;
    }
    let checks = match verdict.report.outcome {
        GateOutcome::Passed => "The checks pass",
        GateOutcome::KnownFailures => "The checks fail only where they fail on the base",
        GateOutcome::Failed => "The checks fail",
        GateOutcome::Broken => "A check cannot run, on the base either",
    };
    match verdict.unanswered().count() {
        0 if verdict.passes() => format!("{checks}, and no concern needs an answer."),
        0 => format!("{checks}."),
        1 => format!("{checks}, and 1 concern needs an answer."),
        count => format!("{checks}, and {} need an answer.", counted(count as u64, "concern")),
    }
}

/// Completes "COMMAND: …".
pub fn result(check: &Checked) -> String {
    check.ran.result.describe_with_counts()
}

/// What the base says of a failure.
pub fn blame(check: &Checked) -> Option<&str> {
    match check.blame.as_ref()? {
        Blame::New(None) => Some("It passes on the base."),
        Blame::Untried => Some("It was not compared with the base."),
        blame => blame.note(),
    }
}

/// What the tests detect, with whether that is good if it was established.
pub fn evidence(verdict: &Verdict) -> Vec<(String, Option<bool>)> {
    let report = &verdict.report;
    let detection = report.tests_detect_change.map(|detect| {
        let what =
            if detect { "The tests fail without the change's code." } else { "The tests pass without its code." };
        (what.to_owned(), Some(detect))
    });
    let doubts = report.not_established.iter().map(|what| (format!("Not established: {what}"), None));
    let said: Vec<_> = detection.into_iter().chain(doubts).collect();
    let otherwise = match () {
        () if !verdict.settings.checks.experiments => "The experiments are turned off.",
        () if verdict.failures().next().is_some() || !report.unsettled.is_empty() => {
            "The experiments wait until the checks pass."
        }
        () => "No test was seen to detect the change.",
    };
    let said = if said.is_empty() { vec![(otherwise.into(), None)] } else { said };
    let functions = report.functions.iter().map(|functions| (functions.describe(), functions.is_good()));
    // A check that cannot run has said what its copy lacks.
    let copies = report.brought.iter().chain(report.lack.iter().filter(|_| report.outcome != GateOutcome::Broken));
    said.into_iter().chain(functions).chain(copies.map(|sentence| (sentence.clone(), None))).collect()
}

pub fn proposal(verdict: &Verdict) -> Option<String> {
    let said = || format!("No check is set, so these are what `{PROGRAM} init` would propose.");
    verdict.settings.is_proposed.then(said)
}

pub fn next(verdict: &Verdict) -> Option<String> {
    if verdict.report.outcome == GateOutcome::Broken {
        return Some("Give it what it needs, or name another with --check COMMAND.".into());
    }
    if verdict.failures().any(|check| !check.blame.as_ref().is_some_and(Blame::is_worse)) {
        let lack = "Run them in your checkout. If they fail there too, mend that first. If not, a copy lacks \
            something: see --setup and .worktreeinclude.";
        return Some(lack.into());
    }
    let allow: String = verdict.unanswered().map(|concern| format!(" --allow {}", concern.code)).collect();
    match () {
        () if verdict.passes() => None,
        () if verdict.rewrite().is_some() => {
            Some("Run them in your checkout, keep their edit, and check again.".into())
        }
        () if verdict.failures().next().is_some() => Some("Mend the change, and check it again.".into()),
        () => Some(format!("Mend it; or, if it is meant, add{allow}")),
    }
}
