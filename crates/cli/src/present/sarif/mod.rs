//! A run's open findings, its concerns and its failed checks, for code scanning.

mod fingerprint;
mod log;
mod places;

pub use log::Log;
pub use places::{Place, Places};

use super::{concerns, findings};
use agents_base::emptied::{EmptiedFunctions, FunctionPlace};
use agents_base::gate::{CheckResult, GateOutcome};
use agents_base::limits::CONCERN_FACTS;
use agents_base::observation::ConcernCode;
use agents_base::text::one_line;
use agents_base::{PROGRAM, Result};
use agents_core::concern::FullConcern;
use agents_core::prompt::{Evidence, Texts};
use agents_core::report::Severity;
use agents_core::view::RunView;
use agents_core::workflow::Stage;
use agents_run::store::run_dir::RunDir;
use log::{Alert, Driver, Fingerprints, Invocation, Rule, Run, Text, Tool};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const REVIEW_FINDING: &str = "review_finding";
const CHECK_FAILED: &str = "check_failed";
const UNNOTICED_FUNCTION: &str = "unnoticed_function";

/// One thing to report.
struct Entry {
    rule: &'static str,
    level: &'static str,
    message: String,
    place: Option<Place>,
    /// GitHub would show it as open, whatever the log says of it.
    is_waived: bool,
}

pub fn log(dir: &RunDir, view: &RunView) -> Result<Log> {
    let candidate = view.run.candidate.as_ref();
    let evidence: Evidence = candidate.map(|candidate| dir.json(&candidate.evidence)).transpose()?.unwrap_or_default();
    let (places, concerns) = (Places::of(dir, view, &evidence)?, concerns::in_full(dir, view)?);
    let (of_specialists, seen): (Vec<_>, Vec<_>) =
        concerns.iter().partition(|concern| concern.code == ConcernCode::SpecialistFinding);
    let mut entries: Vec<_> =
        findings::open(dir, view)?.iter().map(|finding| of_finding(finding, &of_specialists, &places)).collect();
    entries.extend(seen.into_iter().flat_map(|concern| of_concern(concern, &places)));
    entries.extend(of_functions(evidence.functions.as_ref(), &places));
    let failed = candidate.iter().filter(|candidate| candidate.gate != GateOutcome::KnownFailures);
    entries.extend(failed.flat_map(|candidate| &candidate.checks).filter(|result| !result.passed()).map(of_failure));
    // Without this, a run that never came to a verdict would read as one that found nothing.
    let has_verdict = !matches!(
        view.run.stage,
        Stage::Preparing | Stage::Prepared | Stage::Checking | Stage::Advising | Stage::Reviewing
    ) && candidate.is_some();
    Ok(of_entries(entries, &places, has_verdict))
}

/// For a change that no model has reviewed. `rewrite` says that the checks changed its files.
pub fn of_evidence(
    concerns: &[FullConcern],
    functions: Option<&EmptiedFunctions>,
    failed: &[&CheckResult],
    rewrite: Option<String>,
    places: &Places,
) -> Log {
    let rewrite =
        rewrite.map(|message| Entry { rule: CHECK_FAILED, level: "error", message, place: None, is_waived: false });
    let concerns =
        concerns.iter().flat_map(|concern| of_concern(concern, places)).chain(of_functions(functions, places));
    of_entries(concerns.chain(failed.iter().copied().map(of_failure)).chain(rewrite).collect(), places, true)
}

fn of_entries(entries: Vec<Entry>, places: &Places, has_verdict: bool) -> Log {
    let results = entries.into_iter().filter(|entry| !entry.is_waived).map(|entry| alert(entry, places)).collect();
    let driver = Driver { name: PROGRAM, version: env!("CARGO_PKG_VERSION"), rules: rules() };
    let run = Run { tool: Tool { driver }, invocations: [Invocation { execution_successful: has_verdict }], results };
    Log { schema: SCHEMA, version: "2.1.0", runs: vec![run] }
}

fn of_failure(result: &CheckResult) -> Entry {
    let message = format!("The check `{}` {}.", result.command, result.describe_with_counts());
    Entry { rule: CHECK_FAILED, level: "error", message, place: None, is_waived: false }
}

fn of_finding(finding: &findings::OpenFinding, of_specialists: &[&FullConcern], places: &Places) -> Entry {
    let place = finding.path.as_ref().and_then(|path| places.named(path, finding.line));
    let label = finding.label();
    let unplaced =
        finding.path.as_ref().filter(|_| place.is_none()).map(|path| format!(" {path}:")).unwrap_or_default();
    let settled = finding.acceptance.as_ref().map(|what| format!(" Settled when: {what}")).unwrap_or_default();
    let is_this = |concern: &&&FullConcern| {
        concern.summary.starts_with(finding.role.as_str()) && concern.summary.ends_with(finding.summary.trim())
    };
    Entry {
        rule: if finding.role.is_reviewer() { REVIEW_FINDING } else { ConcernCode::SpecialistFinding.as_str() },
        level: match finding.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low | Severity::Info => "note",
        },
        message: format!("{label} ({}):{unplaced} {}{settled}", finding.severity, finding.summary),
        place,
        is_waived: of_specialists.iter().find(is_this).is_some_and(|concern| concern.waived_by.is_some()),
    }
}

/// One for each suspect line, and one for any other concern.
fn of_concern(concern: &FullConcern, places: &Places) -> Vec<Entry> {
    let entry = |place| Entry {
        rule: concern.code.as_str(),
        level: if concern.blocking { "error" } else { "note" },
        message: concern.in_brief(),
        place,
        is_waived: concern.waived_by.is_some(),
    };
    let mut found = places.of_concern(concern).into_iter();
    let first = entry(found.next());
    [first].into_iter().chain(found.filter(|_| concern.code == ConcernCode::SuspectCode).map(Some).map(entry)).collect()
}

fn of_functions(functions: Option<&EmptiedFunctions>, places: &Places) -> Vec<Entry> {
    let entry = |function: &FunctionPlace| Entry {
        rule: UNNOTICED_FUNCTION,
        level: "note",
        message: format!("No check fails with an empty body in {}.", function.name),
        place: places.at(&function.path, Some(function.line)),
        is_waived: false,
    };
    functions.iter().flat_map(|functions| &functions.unnoticed).take(CONCERN_FACTS).map(entry).collect()
}

fn alert(Entry { rule, level, mut message, place, .. }: Entry, places: &Places) -> Alert {
    let place = match place {
        Some(place) if place.is_in_diff => place,
        // GitHub shows a remark beside a pull request only if its line is in the patch.
        Some(place) => {
            message += &format!(" (This is about {}:{}, a line that is not in the patch.)", place.path, place.line);
            places.nearest_change(&place)
        }
        None => {
            message += " (This is about the change as a whole, not about this line.)";
            places.fallback()
        }
    };
    let partial_fingerprints = Fingerprints { primary_location_line_hash: place.fingerprint.clone() };
    Alert { rule_id: rule, level, message: text(&message), locations: [place.location()], partial_fingerprints }
}

/// SARIF reads braces as placeholders, and `[words](target)` as a link.
fn text(plain: &str) -> Text {
    Text { text: one_line(plain).replace('{', "{{").replace('}', "}}").replace("](", "] (") }
}

fn rules() -> Vec<Rule> {
    let rule = |id, short: &str, full: &str, help: &str| Rule {
        id,
        short_description: text(short),
        full_description: text(full),
        help: text(help),
    };
    let of_concern = |code: &ConcernCode| {
        let gist = code.gist();
        let help = format!("It is a fact, not a verdict. `{PROGRAM} report` has its paths, its tests and any waiver.");
        rule(code.as_str(), &format!("Concern: {gist}"), &format!("The run saw that {gist}."), &help)
    };
    let own = [
        rule(
            REVIEW_FINDING,
            "Reviewer's finding",
            "The reviewer, a model, found this in the change.",
            "Mend it, and have the change reviewed again.",
        ),
        rule(
            CHECK_FAILED,
            "A check fails",
            "One of the project's checks fails on the change.",
            &format!("`{PROGRAM} report` has its output."),
        ),
        rule(
            UNNOTICED_FUNCTION,
            "No test notices a changed function",
            "The checks still pass when this function's body is emptied.",
            "Add a test that needs what it does.",
        ),
    ];
    own.into_iter().chain(ConcernCode::ALL.iter().map(of_concern)).collect()
}
