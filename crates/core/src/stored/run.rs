//! The JSON of a run's state, events and history in the latest run database. Observers get the same.
//! Whoever changes a key here adds a step to the database's chain.

use super::form::{Stored, enum_form, own_form, struct_form};
use crate::activation::{PathCounts, Rule};
use crate::budget::{Allowance, Crossing};
use crate::concern::{Concern, Observed};
use crate::provider::Trouble;
use crate::report::{Severity, Verdict};
use crate::reproduction::{Reproduction, ReproductionState};
use crate::roles::{Kind, Model, RoleId, Thinking};
use crate::usage::Usage;
use crate::workflow::*;
use agents_base::gate::{CheckResult, Counts, GateOutcome};
use agents_base::ids::{Digest, Id};
use agents_base::observation::{ConcernCode, Waiver};
use std::collections::BTreeMap;
use std::path::PathBuf;

own_form!(BatchLimit, ConcernCode, Counts, GateOutcome, ReproductionState, Trouble, Waiver);
own_form!(Id, Digest, RoleId, Model, Usage, Allowance, Crossing, PathCounts, Landing, Next, (u64, Answer));
own_form!(
    Activity, Cause, Delivery, FaultKind, Handoff, Kind, Nudge, Reason, Rule, Severity, Stage, State, Thinking, Verdict
);

struct_form!(Run {
    "seed" => seed: Id,
    "serial" => serial: u64,
    "round" => round: u32,
    "cause" => cause: Cause,
    "stage" => stage: Stage,
    "admission" => admission: Admission,
    "roles" => roles: BTreeMap<RoleId, Role>,
    "allowance" => allowance: Allowance,
    "repairs" => repairs: u32,
    "idle_repairs" => idle_repairs: u32,
    "voided" => voided: u32,
    "base" => base: Option<String>,
    "head" => head: Option<String>,
    "plan" => plan: Option<Digest>,
    "candidate" => candidate: Option<Candidate>,
    "findings" => findings: Vec<OpenFinding>,
    "findings_raised" => findings_raised: u32,
    #[serde(default)]
    "reproductions" => reproductions: Vec<Reproduction>,
    #[serde(default)]
    "has_unmet" => has_unmet: bool,
    "concerns" => concerns: Vec<Concern>,
    "concerns_raised" => concerns_raised: u32,
    "unreviewed" => unreviewed: Vec<Unreviewed>,
    "moved" => moved: Option<Digest>,
    "new_checks" => new_checks: Option<Vec<String>>,
    "messages" => messages: Vec<Message>,
    "hold" => hold: Option<Hold>,
    "end" => end: Option<End>,
    "job" => job: Option<u64>,
    "job_phase" => job_phase: Option<String>,
    "approval" => approval: Option<Approval>,
    "landing" => landing: Option<Landing>,
    "follow_up" => follow_up: Option<u32>,
    "undone" => undone: Option<String>,
    "moving_millis" => moving_millis: u64,
    "updated_at" => updated_at: u64,
    "tmux_socket" => tmux_socket: Option<PathBuf>,
});

enum_form!(Admission {
    "waiting" => Waiting,
    "stable_at" => StableAt(value: u64),
    "admitted" => Admitted,
});

struct_form!(Role {
    "generation" => generation: u32,
    "link" => link: Link,
    "pane" => pane: Option<String>,
    "model" => model: Option<Model>,
    "thinking" => thinking: Thinking,
    "respawns" => respawns: u32,
    "handover" => handover: bool,
    "outdated" => outdated: bool,
    "dialog" => dialog: Option<Digest>,
    "assignment" => assignment: Option<Assignment>,
    "inquiry" => inquiry: Option<Inquiry>,
    "last_report" => last_report: Option<Reported>,
    "activation" => activation: Option<Activation>,
    "seen" => seen: u32,
    "usage" => usage: Usage,
    "answered" => answered: (u64, Answer),
    "activity" => activity: Option<Activity>,
    "activity_at" => activity_at: u64,
    "activity_sequence" => activity_sequence: u64,
});

struct_form!(Inquiry {
    "id" => id: Id,
    "question" => question: Digest,
});

enum_form!(Link by "is" {
    "unstarted" => Unstarted,
    "launching" => Launching { "deadline" => deadline: u64 },
    "connected" => Connected,
    "away" => Away { "deadline" => deadline: u64 },
    "down" => Down { "fault" => fault: Fault },
});

struct_form!(Fault {
    "kind" => kind: FaultKind,
    "detail" => detail: Option<Digest>,
});

struct_form!(Assignment {
    "id" => id: Id,
    "delivery" => delivery: Id,
    "kind" => kind: Kind,
    "round" => round: u32,
    "state" => state: Handoff,
    "wake" => wake: u32,
    "nudge" => nudge: Option<Nudge>,
    "block" => block: Option<Block>,
    "reminded" => reminded: bool,
    "challenged" => challenged: bool,
    "retries" => retries: usize,
    "limited_since" => limited_since: Option<u64>,
    "usage" => usage: Usage,
    "guardrails" => guardrails: Vec<Crossing>,
});

enum_form!(Block by "is" {
    "question" => Question { "text" => text: Digest },
    "no_report" => NoReport { "text" => text: Digest },
    "aborted" => Aborted,
    "provider" => Provider {
        "status" => status: Option<u16>,
        "text" => text: Digest,
        "retry_at" => retry_at: Option<u64>,
        "trouble" => trouble: Option<Trouble>,
        "resets_at" => resets_at: Option<u64>,
    },
    "looping" => Looping { "text" => text: Digest },
    "held" => Held,
    "stalled" => Stalled,
    "silent" => Silent,
});

struct_form!(Reported {
    "assignment" => assignment: Id,
    "role" => role: RoleId,
    "kind" => kind: Kind,
    "round" => round: u32,
    "digest" => digest: Digest,
    "verdict" => verdict: Option<Verdict>,
    "tree" => tree: Option<String>,
    "base" => base: Option<String>,
    "finding_ids" => finding_ids: Vec<String>,
    "model" => model: Option<Model>,
    "usage" => usage: Usage,
});

struct_form!(Activation {
    "round" => round: u32,
    "rule" => rule: Rule,
});

struct_form!(Candidate {
    "tree" => tree: Option<String>,
    "head" => head: Option<String>,
    "committed" => committed: Option<String>,
    "paths" => paths: PathCounts,
    "checks" => checks: Vec<CheckResult>,
    "gate" => gate: GateOutcome,
    "rewritten" => rewritten: bool,
    "unsettled" => unsettled: bool,
    "observed" => observed: Vec<Observed>,
    "tests_detect_change" => tests_detect_change: Option<bool>,
    "evidence" => evidence: Digest,
});

struct_form!(Observed {
    "code" => code: ConcernCode,
    "facts" => facts: Digest,
});

struct_form!(Concern {
    "id" => id: String,
    "code" => code: ConcernCode,
    "facts" => facts: Digest,
    "open" => open: bool,
    "role" => role: Option<RoleId>,
    "waived_by" => waived_by: Option<Waiver>,
    "reason" => reason: Option<Digest>,
});

struct_form!(Unreviewed {
    "round" => round: u32,
    "report" => report: Digest,
});

struct_form!(CheckResult {
    "command" => command: String,
    "exit" => exit: Option<i32>,
    "millis" => millis: u64,
    "counts" => counts: Option<Counts>,
    "base_counts" => base_counts: Option<Counts>,
});

struct_form!(OpenFinding {
    "id" => id: String,
    "severity" => severity: Severity,
    "fingerprint" => fingerprint: Digest,
});

struct_form!(Reproduction {
    "id" => id: String,
    "command" => command: Digest,
    "round" => round: u32,
    "state" => state: Option<ReproductionState>,
    "first_tree" => first_tree: Option<String>,
    "seen" => seen: Option<Digest>,
});

struct_form!(Message {
    "role" => role: RoleId,
    "round" => round: u32,
    "text" => text: Digest,
    "delivery" => delivery: Delivery,
    "typed" => typed: bool,
    "answers" => answers: Option<Digest>,
});

enum_form!(Hold by "is" {
    "limit" => Limit { "limit" => limit: Limit },
    "job_failed" => JobFailed { "error" => error: Digest },
    "tree_unstable" => TreeUnstable,
    "check_broken" => CheckBroken,
    "batch" => Batch { "limit" => limit: BatchLimit },
});

enum_form!(Limit {
    "calls" => Calls(value: u64),
    "tokens" => Tokens(value: u64),
    "cost" => Cost(value: f64),
    "seconds" => Seconds(value: u64),
    "budget" => Budget(value: Crossing),
});

enum_form!(End by "is" {
    "stopped" => Stopped,
    "failed" => Failed { "role" => role: RoleId, "fault" => fault: Fault },
});

struct_form!(Approval {
    "round" => round: u32,
    "tree" => tree: Option<String>,
    "receipt" => receipt: Digest,
});

struct_form!(Event {
    "sequence" => sequence: u64,
    "at" => at: u64,
    "event" => event: String,
    "status" => status: String,
    "role" => role: Option<RoleId>,
    "round" => round: u32,
    "generation" => generation: Option<u32>,
    "assignment_id" => assignment_id: Option<Id>,
    "delivery_id" => delivery_id: Option<Id>,
});

enum_form!(Record by "record" {
    "report" => Report(value: Reported),
    "candidate" => Candidate {
        "round" => round: u32,
        "base" => base: Option<String>,
        "candidate" => candidate: Candidate,
        "unchanged" => unchanged: bool,
    },
    "activation" => Activation { "role" => role: RoleId, "activation" => activation: Activation },
    "reproduced" => Reproduced { "round" => round: u32, "tried" => tried: Vec<Reproduction> },
    "void" => Void { "round" => round: u32, "paths" => paths: Option<Digest> },
    "question" => Question { "round" => round: u32, "role" => role: RoleId, "text" => text: Digest },
    "declined" => Declined { "round" => round: u32, "role" => role: RoleId, "title" => title: Digest },
    "takeover" => Takeover {
        "round" => round: u32,
        "role" => role: RoleId,
        "from" => from: Option<Model>,
        "to" => to: Model,
        "cause" => cause: Trouble,
    },
    "reply" => Reply {
        "round" => round: u32,
        "role" => role: RoleId,
        "question" => question: Digest,
        "answer" => answer: Digest,
        "failed" => failed: bool,
    },
    "follow_up" => FollowUp { "round" => round: u32, "head" => head: String },
    "message" => Message(value: Message),
    "approval" => Approval(value: Approval),
});

struct_form!(Status {
    "state" => state: State,
    "reason" => reason: Option<Reason>,
    "role" => role: Option<RoleId>,
    "explanation" => explanation: String,
    "next" => next: Option<Next>,
    "waits_until" => waits_until: Option<u64>,
    "detail" => detail: Option<Digest>,
});
