//! The state of a run. It holds metadata and digests, never a user's or a model's text.

use crate::activation::{PathCounts, Rule};
use crate::budget::{Allowance, Crossing};
use crate::command::{Delivery, Landing};
use crate::concern::{Concern, Observed};
use crate::provider::Trouble;
use crate::report::{Severity, Verdict};
use crate::reproduction::Reproduction;
use crate::roles::{Kind, Model, RoleId, Thinking};
use crate::usage::Usage;
use agents_base::gate::{CheckResult, GateOutcome};
use agents_base::ids::{Digest, Id};
use agents_base::named_enum;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// With `serial`, the source of ids.
    pub seed: Id,
    pub serial: u64,
    pub round: u32,
    /// Why this round was opened.
    pub cause: Cause,
    pub stage: Stage,
    pub admission: Admission,
    pub roles: BTreeMap<RoleId, Role>,
    pub allowance: Allowance,
    pub repairs: u32,
    /// Repairs in a row that left the tree as it was.
    pub idle_repairs: u32,
    /// Verdicts of this round that an edit made void.
    pub voided: u32,
    /// The tree that the change is measured from; absent outside git.
    pub base: Option<String>,
    /// The commit under `base`.
    pub head: Option<String>,
    /// The implementer's plan, in the phased flow.
    pub plan: Option<Digest>,
    pub candidate: Option<Candidate>,
    /// The reviewer's findings that are still open, in the order of its latest report.
    pub findings: Vec<OpenFinding>,
    pub findings_raised: u32,
    /// They outlast their findings, for as long as the change does.
    pub reproductions: Vec<Reproduction>,
    /// Whether the reviewer's latest report marks a requirement as unmet.
    pub has_unmet: bool,
    pub concerns: Vec<Concern>,
    pub concerns_raised: u32,
    /// The implementer's reports that no verdict has answered, oldest first.
    pub unreviewed: Vec<Unreviewed>,
    /// The digest of the names of the files whose change voided the latest verdict.
    pub moved: Option<Digest>,
    /// Set once `resume --check` has replaced the plan's.
    pub new_checks: Option<Vec<String>>,
    pub messages: Vec<Message>,
    pub hold: Option<Hold>,
    pub end: Option<End>,
    /// The serial of the slow work in progress.
    pub job: Option<u64>,
    /// What that work is doing, in our own words.
    pub job_phase: Option<String>,
    pub approval: Option<Approval>,
    pub landing: Option<Landing>,
    /// The round in which the present change began, if an earlier one was landed.
    pub follow_up: Option<u32>,
    /// The tree that `undo` took out of the checkout.
    pub undone: Option<String>,
    /// The time in which the run was moving, which `--max-time` bounds.
    pub moving_millis: u64,
    pub updated_at: u64,
    /// The tmux server that holds its panes.
    pub tmux_socket: Option<PathBuf>,
}

named_enum!(Cause { Task = "task", Review = "review", Checks = "checks", Operator = "operator" });

named_enum!(Stage {
    /// The base is being snapshotted, and the team is connecting.
    Preparing = "preparing",
    Prepared = "prepared",
    Planning = "planning",
    /// The plan waits for a person.
    PlanApproval = "plan_approval",
    /// The last change was landed, and the next is being given its base.
    FollowingUp = "following_up",
    Implementing = "implementing",
    Checking = "checking",
    Advising = "advising",
    Reviewing = "reviewing",
    /// The verdict is in, and its findings' commands are being run.
    Reproducing = "reproducing",
    /// The verdict is in, and the tree is being compared with the one that was reviewed.
    Comparing = "comparing",
    /// The reviewer approved, and a person must answer what is left.
    Concerns = "concerns",
    /// The receipt is being published.
    Sealing = "sealing",
    Ready = "ready",
    /// The next repair waits for `continue`.
    RepairLimit = "repair_limit",
    NoProgress = "no_progress",
    /// The change is not approved, and the run has no implementer to repair it.
    ChangesRequested = "changes_requested",
});

/// No work starts until the whole team has connected with usable models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Admission {
    Waiting,
    StableAt(u64),
    Admitted,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    /// Advances with every new process. Older ones are refused.
    pub generation: u32,
    pub link: Link,
    pub pane: Option<String>,
    pub model: Option<Model>,
    pub thinking: Thinking,
    pub respawns: u32,
    /// An operator's restart is under way, until the new process acknowledges or has nothing to take over.
    pub handover: bool,
    /// Its process has an older environment than the run, and is replaced once it is not at work.
    pub outdated: bool,
    /// The title of the dialog that its pane shows.
    pub dialog: Option<Digest>,
    pub assignment: Option<Assignment>,
    /// A person's question that it has yet to answer.
    pub inquiry: Option<Inquiry>,
    pub last_report: Option<Reported>,
    /// For a specialist: the decision on the latest candidate.
    pub activation: Option<Activation>,
    /// The latest operator message that it had seen when it last reported.
    pub seen: u32,
    pub usage: Usage,
    /// The latest request of this generation, and its answer, so that a repeat is answered and not redone.
    pub answered: (u64, Answer),
    pub activity: Option<Activity>,
    pub activity_at: u64,
    pub activity_sequence: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inquiry {
    pub id: Id,
    pub question: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    /// The next broker launches it.
    Unstarted,
    Launching {
        deadline: u64,
    },
    Connected,
    /// Disconnected, but perhaps alive.
    Away {
        deadline: u64,
    },
    Down {
        fault: Fault,
    },
}

/// Why a worker is not running. `detail` is the digest of a stored error.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub detail: Option<Digest>,
}

named_enum!(FaultKind {
    Exited = "worker_exited",
    Closed = "pane_closed",
    Refused = "worker_refused",
    Unreachable = "worker_unreachable",
    Model = "model_unavailable",
});

named_enum!(Activity { Thinking = "thinking", Streaming = "streaming", Tool = "tool", Reporting = "reporting" });

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub id: Id,
    pub delivery: Id,
    pub kind: Kind,
    pub round: u32,
    pub state: Handoff,
    pub wake: u32,
    pub nudge: Option<Nudge>,
    pub block: Option<Block>,
    pub reminded: bool,
    /// An approval that could not stand was refused once.
    pub challenged: bool,
    pub retries: usize,
    /// When it began to wait for a provider's limit to lift.
    pub limited_since: Option<u64>,
    pub usage: Usage,
    /// At most one of each level.
    pub guardrails: Vec<Crossing>,
}

named_enum!(
    /// How far an assignment has got toward its worker.
    Handoff { Pending = "pending", Sent = "delivering", Accepted = "accepted", Uncertain = "uncertain" }
);

named_enum!(
    /// Why a worker is woken for an assignment that it already had.
    Nudge { Reminder = "reminder", Message = "message", Restarted = "restarted", CarryOn = "carry_on" }
);

/// Why a worker with an open assignment is not working. Digests name its question or its last words.
#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Question {
        text: Digest,
    },
    NoReport {
        text: Digest,
    },
    Aborted,
    /// With `retry_at`, it will be tried again by itself.
    Provider {
        status: Option<u16>,
        text: Digest,
        retry_at: Option<u64>,
        /// Absent in a run of release 0.1.
        trouble: Option<Trouble>,
        resets_at: Option<u64>,
    },
    /// `text` is what it kept repeating.
    Looping {
        text: Digest,
    },
    /// The run's hold stopped it.
    Held,
    Stalled,
    Silent,
}

named_enum!(Answer {
    Yes = "yes",
    /// Yes, and tell the model that its assignment's budget runs low.
    Warn = "warn",
    /// Let the typed text through to Pi.
    Relay = "relay",
    NoAssignment = "no_assignment",
    WrongKind = "wrong_report_kind",
    Unread = "message_unread",
    Unanswered = "concern_unanswered",
    CriticalFinding = "approved_with_critical_finding",
    UnmetRequirement = "approved_with_unmet_requirement",
    Paused = "run_paused",
    TooManyMessages = "too_many_messages",
    StillAnswering = "still_answering",
});

#[derive(Clone, Debug, PartialEq)]
pub struct Reported {
    pub assignment: Id,
    pub role: RoleId,
    pub kind: Kind,
    pub round: u32,
    pub digest: Digest,
    pub verdict: Option<Verdict>,
    /// The tree that a reviewer or specialist looked at.
    pub tree: Option<String>,
    /// The base that it was measured from then; absent before release 0.3.
    pub base: Option<String>,
    /// For a review: the id of each finding, in the report's order.
    pub finding_ids: Vec<String>,
    pub model: Option<Model>,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Activation {
    pub round: u32,
    pub rule: Rule,
}

/// The worktree after an implementation, as git and the checks saw it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub tree: Option<String>,
    /// The commit that was checked out; absent before the first, and in release 0.1.
    pub head: Option<String>,
    /// In a review: the tree of the user's commit under it, which needs no landing.
    pub committed: Option<String>,
    pub paths: PathCounts,
    pub checks: Vec<CheckResult>,
    pub gate: GateOutcome,
    /// The checks changed files, and `tree` is the result.
    pub rewritten: bool,
    /// They changed files on every pass.
    pub unsettled: bool,
    pub observed: Vec<Observed>,
    /// Whether the change's tests failed without its code; absent if that was not established.
    pub tests_detect_change: Option<bool>,
    /// The digest of the stored [`crate::prompt::Evidence`].
    pub evidence: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unreviewed {
    pub round: u32,
    pub report: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OpenFinding {
    pub id: String,
    pub severity: Severity,
    /// Of its path and summary, to know it again when the reviewer leaves out its id.
    pub fingerprint: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: RoleId,
    pub round: u32,
    pub text: Digest,
    pub delivery: Delivery,
    /// Typed into the role's pane and passed straight to its Pi.
    pub typed: bool,
    /// The role's question, if it was waiting on one.
    pub answers: Option<Digest>,
}

/// Why the whole run is paused.
#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    Limit {
        limit: Limit,
    },
    /// `error` is the digest of a stored error.
    JobFailed {
        error: Digest,
    },
    TreeUnstable,
    CheckBroken,
    Batch {
        limit: BatchLimit,
    },
}

/// The limit on cost of the batch that a run belongs to.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct BatchLimit {
    pub cost: f64,
    /// The arguments by which `batch` finds that batch again.
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Calls(u64),
    Tokens(u64),
    Cost(f64),
    Seconds(u64),
    Budget(Crossing),
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Stopped,
    /// The team never came together.
    Failed {
        role: RoleId,
        fault: Fault,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub round: u32,
    /// Absent outside git, where approval is unbound.
    pub tree: Option<String>,
    /// The receipt's own digest, which also names its file.
    pub receipt: Digest,
}

impl Assignment {
    /// A person has acted, so its reminders, retries and waits count from nothing again.
    pub fn forget_setbacks(&mut self) {
        self.reminded = false;
        self.retries = 0;
        self.limited_since = None;
    }
}

impl Block {
    pub fn trouble(&self) -> Option<Trouble> {
        let Self::Provider { trouble, status, .. } = self else { return None };
        Some(trouble.unwrap_or_else(|| Trouble::of_status(*status)))
    }
}

impl Candidate {
    /// Whether it is worth a review.
    pub fn is_reviewable(&self) -> bool {
        !self.unsettled && matches!(self.gate, GateOutcome::Passed | GateOutcome::KnownFailures)
    }
}

impl Message {
    /// What is said to the implementer changes the task, so those who judge the work hear it too.
    pub fn reaches(&self, role: &RoleId) -> bool {
        self.role == *role || self.role.is_implementer()
    }
}
