//! The report contracts: what each kind of assignment must end with.

mod normalise;
mod shape;

pub use normalise::normalise;

use crate::roles::Kind;
use agents_base::limits::{KIB, REPORT_BYTES};
use agents_base::{Error, Result, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use shape::Shape::{self, Choice, Command, LineNumber, List, Object, RelativePath, Text};
use shape::{Field, optional, required};

named_enum!(Verdict {
    Approved = "approved",
    ChangesRequested = "changes_requested",
    Pass = "pass",
    Fail = "fail",
    AdvisoryApproved = "advisory_approved",
    IssuesFound = "issues_found",
});
named_enum!(Severity { Critical = "critical", High = "high", Medium = "medium", Low = "low", Info = "info" });
named_enum!(RequirementStatus { Unmet = "unmet", Unchecked = "unchecked", Met = "met" });
named_enum!(CheckStatus { Passed = "passed", Failed = "failed", Skipped = "skipped", Unknown = "unknown" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub kind: Kind,
    pub summary: String,
    pub verdict: Option<Verdict>,
    /// When present, the worker asks instead of reporting, and its assignment stays open.
    pub question: Option<String>,
    #[serde(flatten)]
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub changed_paths: Vec<String>,
    pub checks: Vec<ClaimedCheck>,
    pub findings: Vec<Finding>,
    pub risks: Vec<String>,
    pub limitations: Vec<String>,
    pub relevant_paths: Vec<String>,
    pub relevant_symbols: Vec<String>,
    pub intended_changes: Vec<String>,
    pub required_checks: Vec<String>,
    pub open_questions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Waived>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_message: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Requirement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Waived>,
}

/// One thing that the task asks, and the reviewer's verdict on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub text: String,
    pub status: RequirementStatus,
    pub evidence: Option<String>,
}

/// A reviewer's answer to a concern, or an implementer's to a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waived {
    pub id: String,
    pub reason: String,
}

/// A check that a model says it ran. We did not see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimedCheck {
    pub name: String,
    pub status: CheckStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: Option<String>,
    pub severity: Severity,
    pub summary: String,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub acceptance: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
}

const ENTRY: Shape = Text(500);
const ENTRIES: Shape = List(50, &ENTRY);
const PLAN_ENTRIES: Shape = List(12, &Text(300));
const CHECK: Shape = Object(&[required("name", ENTRY), required("status", Choice(CheckStatus::NAMES))]);
const REVIEW_FINDING: &[Field] = &[
    optional("id", Text(16)).about("Only for an earlier finding that is still open"),
    optional("reproduce", Command(4000)).about(
        "A self-contained shell command that fails now and exits 0 once the defect is gone. It is run for you, in a clean copy",
    ),
    required("severity", Choice(Severity::NAMES)),
    required("summary", ENTRY),
    optional("path", ENTRY),
    optional("line", LineNumber),
    optional("acceptance", ENTRY),
];
const FINDINGS_WITH_IDS: Shape = List(50, &Object(REVIEW_FINDING));
const FINDINGS: Shape = List(50, &Object(REVIEW_FINDING.split_at(2).1));
const ANSWERS: Shape = List(100, &Object(&[required("id", Text(40)), required("reason", ENTRY)]));
const REQUIREMENT: Shape = Object(&[
    required("text", ENTRY),
    required("status", Choice(RequirementStatus::NAMES)),
    optional("evidence", ENTRY),
]);
const PLAN: &[Field] = &[
    required("summary", Text(1000)),
    required("relevant_paths", List(12, &RelativePath(300))),
    required("relevant_symbols", PLAN_ENTRIES),
    required("intended_changes", PLAN_ENTRIES),
    required("required_checks", PLAN_ENTRIES),
    required("risks", PLAN_ENTRIES),
    required("open_questions", PLAN_ENTRIES),
];

fn fields(kind: Kind) -> Vec<Field> {
    let common = |findings: Shape, own: Option<Field>| {
        let lists =
            [("checks", List(50, &CHECK)), ("findings", findings), ("risks", ENTRIES), ("limitations", ENTRIES)];
        let summary = required("summary", Text(2000));
        let whole = "The whole change as it now stands, not only this round. Up to 2000 characters";
        [if kind == Kind::Implementation { summary.about(whole) } else { summary }]
            .into_iter()
            .chain(own)
            .chain(lists.map(|(name, list)| optional(name, list)))
            .collect()
    };
    let verdict = |choices| Some(required("verdict", Choice(choices)));
    let body: Vec<_> = match kind {
        Kind::Plan => PLAN.into(),
        Kind::Implementation => {
            let work: Vec<_> = common(FINDINGS, Some(optional("changed_paths", List(50, &RelativePath(500)))));
            let about = "Subject, blank line, then why; for the whole change as it now stands";
            let disputes = optional("disputes", ANSWERS).about("Findings that you hold to be wrong");
            [work, vec![optional("commit_message", Text(2000)).about(about), disputes]].concat()
        }
        Kind::Review => {
            let review: Vec<_> = common(FINDINGS_WITH_IDS, verdict(&["approved", "changes_requested"]));
            let requirements = optional("requirements", List(50, &REQUIREMENT));
            [review, vec![requirements, optional("waivers", ANSWERS).about("For each concern that is no defect")]]
                .concat()
        }
        Kind::Probe => common(FINDINGS, None),
        Kind::Playwright => common(FINDINGS, verdict(&["pass", "fail"])),
        Kind::Django => common(FINDINGS, verdict(&["advisory_approved", "issues_found"])),
    };
    let name = required("kind", Choice(&Kind::NAMES[kind as usize..=kind as usize]));
    let question = optional("question", Text(2000)).about(
        "Pauses to ask the operator instead of reporting: only when blocked, or when a test contradicts the task",
    );
    [name].into_iter().chain(body).chain([question]).collect()
}

pub fn schema(kind: Kind) -> Value {
    shape::object_schema(&fields(kind))
}

/// The schema that a model is given. It has no bounds, since llama.cpp cannot make a grammar of large ones and
/// Gemini may refuse them; what is too long is cut by [`normalise`].
pub fn offered_schema(kind: Kind) -> Value {
    fn unbound(schema: &mut Value) {
        let Some(keywords) = schema.as_object_mut() else { return };
        keywords.remove("maxItems");
        if let Some(most) = keywords.remove("maxLength").filter(|most| most.as_u64() >= Some(1000)) {
            keywords.entry("description").or_insert(format!("Up to {most} characters").into());
        }
        keywords.values_mut().for_each(unbound);
    }
    let mut schema = schema(kind);
    unbound(&mut schema);
    schema
}

/// `value` without unused optional fields, or an error that names each faulty field and its limit.
pub fn validate(kind: Kind, value: &Value) -> Result<Value> {
    let mut problems = Vec::new();
    let clean = shape::check_object(&fields(kind), value, "", &mut problems);
    let bytes = clean.to_string().len();
    if bytes > REPORT_BYTES {
        problems.push(format!("the whole report has {bytes} bytes; the limit is {} KiB", REPORT_BYTES / KIB));
    }
    if problems.is_empty() {
        return Ok(clean);
    }
    problems.truncate(10);
    Err(invalid(&problems.join("; ")))
}

fn invalid(problem: &str) -> Error {
    Error::refused(
        "invalid_report",
        format!("Invalid report: {problem}."),
        "Mend that and call orchestrator_report again.",
    )
}

impl Details {
    pub fn has_unmet(&self) -> bool {
        self.requirements.iter().any(|requirement| requirement.status == RequirementStatus::Unmet)
    }
}

impl Report {
    /// Validates a report against the kind that it claims. The workflow compares that with the assignment.
    pub fn parse(value: &Value) -> Result<Self> {
        let kind =
            value["kind"].as_str().and_then(|kind| kind.parse().ok()).ok_or_else(|| invalid("kind is unknown"))?;
        serde_json::from_value(validate(kind, value)?).map_err(|cause| invalid(&cause.to_string()))
    }
}
