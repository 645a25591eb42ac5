//! The verdict in full, as Markdown in which no text of the project's is markup.

use super::words;
use crate::check::Verdict;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::text::head;
use agents_core::concern::FullConcern;
use agents_core::markdown::{block, code, line};
use agents_evidence::Checked;

/// Of each list of a concern. All concerns together then stay within what a job's summary may hold.
const NAMES: usize = 100;

pub fn of(verdict: &Verdict) -> String {
    let state = if verdict.passes() { "passes" } else { "does not pass" };
    let result = |check: &Checked| {
        let blame = words::blame(check).map(|note| format!(". {}", line(note))).unwrap_or_default();
        format!("- {}: {}{blame}", code(&check.ran.result.command), words::result(check))
    };
    let room = CHECK_OUTPUT_BYTES / verdict.failures().count().max(1);
    let output = |Checked { ran, .. }: &Checked| {
        format!("The output of {}:\n\n{}", code(&ran.result.command), block(&ran.excerpt(room)))
    };
    let mut parts = vec![
        format!("## Tree {} {state}", head(&verdict.tree, 12)),
        line(&format!("{} {}", words::outcome(verdict), verdict.change.summary)),
        "### Checks".into(),
        verdict.report.checks.iter().map(result).collect::<Vec<_>>().join("\n"),
    ];
    parts.extend(words::proposal(verdict));
    parts.extend(verdict.failures().map(output));
    parts.push("### Evidence".into());
    parts.extend(words::evidence(verdict).iter().map(|(said, _)| line(said)));
    parts.extend((!verdict.concerns.is_empty()).then(|| "### Concerns".into()));
    parts.extend(verdict.concerns.iter().map(concern));
    parts.join("\n\n") + "\n"
}

fn concern(concern: &FullConcern) -> String {
    let answer = concern.waiver().unwrap_or(if concern.blocking { "Needs an answer" } else { "Only shown" }.into());
    let mut lines =
        vec![format!("**{} {}**: {} {}.\n", concern.id, concern.code, line(&concern.summary), line(&answer))];
    for (kind, names) in [("Test", &concern.tests), ("Path", &concern.paths)] {
        lines.extend(names.iter().take(NAMES).map(|name| format!("- {kind} {}", code(name))));
        lines.extend((names.len() > NAMES).then(|| format!("- and {} more", names.len() - NAMES)));
    }
    lines.join("\n").trim_end().into()
}
