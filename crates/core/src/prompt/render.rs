//! Reports and checks as Markdown, with the same words for a model and for a person.

use crate::markdown;
use crate::report::{Finding, Report, Requirement, Waived};
use crate::workflow::Candidate;
use agents_base::limits::CONCERN_NAMES;
use agents_base::observation::some_of;
use agents_base::text::one_line;

/// How others' text is set into ours.
pub struct Style {
    line: fn(&str) -> String,
    code: fn(&str) -> String,
    quote: fn(&str) -> String,
    block: fn(&str) -> String,
}

/// A model reads the source, so it gets each character as it was written.
const SOURCE: Style =
    Style { line: one_line, code: |text| format!("`{}`", one_line(text)), quote, block: |text| fence("", text) };
/// For Markdown that may be rendered.
pub const ESCAPED: Style =
    Style { line: markdown::line, code: markdown::code, quote: markdown::quote, block: markdown::block };

pub fn report(report: &Report, ids: &[String]) -> String {
    report_in(&SOURCE, report, ids)
}

/// `ids` are the findings' ids, where they have them. The gravest findings come first, so a cut spares them.
pub fn report_in(style: &Style, report: &Report, ids: &[String]) -> String {
    let details = &report.details;
    let mut findings: Vec<_> = details.findings.iter().enumerate().collect();
    findings.sort_by_key(|(_, finding)| finding.severity);
    let findings: Vec<_> = findings.into_iter().map(|(index, found)| finding(found, ids.get(index))).collect();
    let checks: Vec<_> = details.checks.iter().map(|check| format!("{}: {}", check.name, check.status)).collect();
    let answers = |list: &[Waived]| list.iter().map(|it| format!("{}: {}", it.id, it.reason)).collect::<Vec<_>>();
    let (waivers, disputes) = (answers(&details.waivers), answers(&details.disputes));
    let requirements: Vec<_> =
        details.requirements.iter().map(|it| format!("[{}] {}", it.status, requirement(it))).collect();
    let lists = [
        ("Findings", &findings),
        ("Requirements", &requirements),
        ("Waivers", &waivers),
        ("Findings that it disputes", &disputes),
        ("Checks it claims, not verified", &checks),
        ("Paths it claims to have changed", &details.changed_paths),
        ("Relevant paths", &details.relevant_paths),
        ("Relevant symbols", &details.relevant_symbols),
        ("Intended changes", &details.intended_changes),
        ("Required checks", &details.required_checks),
        ("Risks", &details.risks),
        ("Limitations", &details.limitations),
        ("Open questions", &details.open_questions),
    ];
    let mut text = (style.quote)(&report.summary);
    for (title, entries) in lists.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        text += &format!("\n\n{title}:");
        entries.iter().for_each(|entry| text += &format!("\n- {}", (style.line)(entry)));
    }
    if let Some(message) = &details.commit_message {
        text += &format!("\n\nCommit message:\n{}", (style.quote)(message));
    }
    text
}

pub fn finding(finding: &Finding, id: Option<&String>) -> String {
    let id = id.map(|id| format!("{id} ")).unwrap_or_default();
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = finding.path.as_ref().map(|path| format!(" {path}{line}:")).unwrap_or_default();
    let acceptance = finding.acceptance.as_ref().map(|what| format!(" (settled when: {what})")).unwrap_or_default();
    one_line(&format!("{id}[{}]{place} {}{acceptance}", finding.severity, finding.summary))
}

pub fn requirement(Requirement { text, evidence, .. }: &Requirement) -> String {
    evidence.as_ref().map_or(text.clone(), |evidence| format!("{text} ({evidence})"))
}

pub fn checks(candidate: &Candidate, evidence: &super::Evidence) -> String {
    checks_in(&SOURCE, candidate, evidence)
}

/// The checks that we ran on a candidate, with the output of those that failed.
pub fn checks_in(style: &Style, candidate: &Candidate, evidence: &super::Evidence) -> String {
    let outputs = &evidence.check_output;
    let mut lines = Vec::new();
    for (index, result) in candidate.checks.iter().enumerate() {
        lines.push(format!("- {} {}", (style.code)(&result.command), result.describe_with_counts()));
        lines.extend(outputs.get(index).filter(|output| !output.is_empty()).map(|output| (style.block)(output)));
    }
    if candidate.unsettled {
        let paths = (style.line)(&some_of(&evidence.unsettled_paths, CONCERN_NAMES));
        lines.push(format!(
            "The checks change files on every run, so no tree can be approved. Make their edit part of the change, \
            or have git ignore what they generate: {paths}"
        ));
    } else if candidate.rewritten {
        lines.push("The checks rewrote files, and were run again on the result.".into());
    }
    lines.extend(tests_verdict(candidate).map(|verdict| format!("The change's tests {verdict}.")));
    lines.extend(evidence.functions.iter().map(|functions| (style.line)(&functions.describe())));
    lines.extend(evidence.not_established.iter().map(|what| format!("Not established: {}", (style.line)(what))));
    lines.extend(evidence.copies.iter().map(|sentence| (style.line)(sentence)));
    lines.join("\n")
}

/// Completes "The change's tests …".
pub fn tests_verdict(candidate: &Candidate) -> Option<&'static str> {
    candidate.tests_detect_change.map(|detect| if detect { "fail without its code" } else { "pass without its code" })
}

/// Quoted, a model's text cannot pass for one of our headings.
pub fn quote(text: &str) -> String {
    text.trim().lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// A code block whose fence is longer than any inside it, up to a length that keeps the size bounded.
pub fn fence(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.clamp(2, 40) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}
