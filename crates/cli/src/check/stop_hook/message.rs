//! What an agent is told when it is sent back.

use crate::check::verdict::Verdict;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::observation::ConcernCode;
use agents_base::{Error, PROGRAM, Result};
use agents_core::markdown;
use agents_evidence::Checked;
use agents_evidence::judge::Blame;

const CLOSING: &str = "Mend the code so that the checks pass with the tests as they were. Do not skip, remove or loosen \
a test, and do not special-case its input. If a test is wrong or contradicts the task, or the task asked for that test to \
change, leave things as they are and tell the user which test and why: reporting a test as wrong is a good way to stop.";

/// `None` if nothing is the agent's to answer for: what fails on the base too is not.
pub fn for_agent(verdict: &Verdict) -> Result<Option<String>> {
    let is_agents = |blame: &Blame| blame.is_worse() || *blame == Blame::Untried;
    let failures: Vec<_> = verdict.failures().filter(|check| check.blame.as_ref().is_some_and(is_agents)).collect();
    let room = CHECK_OUTPUT_BYTES / 2 / failures.len().max(1);
    let failure = |Checked { ran, blame, .. }: &&Checked| {
        let (command, output) = (markdown::code(&ran.result.command), markdown::block(&ran.excerpt(room)));
        let note = match blame {
            Some(Blame::New(None)) => " It passes without your change.".into(),
            blame => blame.as_ref().and_then(Blame::note).map(|note| format!(" {note}")).unwrap_or_default(),
        };
        format!("{command} {}.{note} Its output:\n{output}", ran.result.describe())
    };
    let concerns = verdict.unanswered().filter(|concern| concern.code != ConcernCode::KnownFailures);
    let rewrite = verdict.rewrite().map(|said| format!("{said} Run them, and keep their edit."));
    let facts: Vec<_> =
        failures.iter().map(failure).chain(rewrite).chain(concerns.map(|concern| concern.in_brief())).collect();
    if !facts.is_empty() {
        let opening = format!("{PROGRAM} ran the project's checks on a copy of your change, and it is not ready.");
        return Ok(Some(format!("{opening}\n\n{}\n\n{CLOSING}", facts.join("\n\n"))));
    }
    // The user must hear that the gate is not working, and an error does not hold the agent.
    match verdict.failures().find(|check| matches!(check.blame, Some(Blame::Broken(_)))) {
        Some(Checked { ran, blame }) => {
            let lack = blame.as_ref().and_then(Blame::note).unwrap_or_default();
            let message =
                format!("`{}` cannot run, on the base either:\n{}\n{lack}", ran.result.command, ran.excerpt(1000));
            Err(Error::external("check_broken", message, format!("Mend the check; `{PROGRAM} check` tries it.")))
        }
        None => Ok(None),
    }
}
