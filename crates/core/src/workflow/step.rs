//! What goes into the workflow, and what comes out.

use super::state::*;
use crate::command::{Command, DialogState, Ending, Greeting, Rebase};
use crate::concern::Observed;
use crate::provider::{Failure, Trouble};
use crate::report::{Report, Severity, Verdict};
use crate::reproduction::Reproduction;
use crate::roles::{Kind, Model, RoleId};
use crate::usage::Usage;
use agents_base::Result;
use agents_base::ids::{Digest, Id};
use agents_base::observation::Facts;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A broker has started. Whatever the last one had only in memory is gone.
    Boot {
        tmux_socket: Option<PathBuf>,
    },
    /// Every process of the run is known to be gone.
    Halted,
    Tick,
    /// The machine stood still for this long since the last input.
    Slept {
        millis: u64,
    },
    Placed {
        role: RoleId,
        pane: String,
    },
    Connected {
        role: RoleId,
        generation: u32,
        greeting: Greeting,
    },
    Disconnected {
        role: RoleId,
        generation: u32,
    },
    Exited {
        role: RoleId,
        generation: u32,
        fault: Fault,
    },
    Progress {
        role: RoleId,
        activity: Activity,
    },
    Request {
        role: RoleId,
        generation: u32,
        seq: u64,
        request: WorkerRequest,
    },
    JobPhase {
        job: u64,
        phase: &'static str,
    },
    JobDone {
        job: u64,
        outcome: JobOutcome,
    },
    Command(Command<Digest>),
}

/// A worker's request, with its text stored and replaced by digests.
#[derive(Clone, Debug, PartialEq)]
pub enum WorkerRequest {
    Acknowledge { delivery: Id },
    // `batch` is given once the runs of its batch have together reached that limit.
    Permit { assignment: Option<Id>, batch: Option<BatchLimit> },
    Spend { usage: Usage },
    Report { assignment: Id, seen: u32, report: ReportFacts },
    Ask { assignment: Id, seen: u32, question: Digest },
    Settle { assignment: Id, wake: u32, seen: u32, ending: TurnEnd, last_words: Digest },
    Refresh,
    Switch { model: Model },
    Dialog { state: DialogState, title: Digest },
    Typed { text: Digest },
    Inquire { question: Digest },
    Reply { inquiry: Id, text: Digest, failed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TurnEnd {
    Completed,
    Aborted,
    Looping,
    Failed(Failure),
}

impl TurnEnd {
    pub fn of(ending: &Ending, last_words: &str, now: u64) -> Self {
        match ending {
            Ending::Completed {} => Self::Completed,
            Ending::Aborted {} => Self::Aborted,
            Ending::Looping {} => Self::Looping,
            Ending::Failed { status, signs } => Self::Failed(Failure::classify(*status, last_words, signs, now)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReportFacts {
    pub kind: Kind,
    pub digest: Digest,
    pub verdict: Option<Verdict>,
    pub findings: Vec<RaisedFinding>,
    pub has_unmet: bool,
    /// For a specialist: the stored facts of each high or critical finding.
    pub grave: Vec<Digest>,
    /// For a reviewer: each concern's id, and the stored reason to waive it.
    pub waivers: Vec<(String, Digest)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RaisedFinding {
    /// The id that the reviewer claims for it.
    pub id: Option<String>,
    pub severity: Severity,
    pub fingerprint: Digest,
    /// Its stored command.
    pub reproducer: Option<Digest>,
}

impl ReportFacts {
    /// `store` keeps a text, and gives its digest.
    pub fn of(role: &RoleId, report: &Report, mut store: impl FnMut(&str) -> Result<Digest>) -> Result<Self> {
        let digest = store(&serde_json::to_string(report).expect("plain data"))?;
        let mut grave = Vec::new();
        for finding in
            report.details.findings.iter().filter(|found| role.is_specialist() && found.severity <= Severity::High)
        {
            let summary = format!("{role} found ({}): {}", finding.severity, finding.summary.trim());
            let facts = Facts { summary, paths: finding.path.iter().cloned().collect(), tests: Vec::new() };
            grave.push(store(&serde_json::to_string(&facts).expect("plain data"))?);
        }
        let reasoned = report.details.waivers.iter().filter(|waived| !waived.reason.trim().is_empty());
        let waivers = reasoned.map(|waived| Ok((waived.id.trim().to_uppercase(), store(&waived.reason)?)));
        let waivers = waivers.collect::<Result<_>>()?;
        let findings = report.details.findings.iter().map(|finding| {
            let fingerprint = Digest::of(format!("{:?}{}", finding.path, finding.summary.trim().to_lowercase()));
            let reproducer = finding.reproduce.as_deref().map(&mut store).transpose()?;
            Ok(RaisedFinding { id: finding.id.clone(), severity: finding.severity, fingerprint, reproducer })
        });
        let (findings, has_unmet) = (findings.collect::<Result<_>>()?, report.details.has_unmet());
        Ok(Self { kind: report.kind, digest, verdict: report.verdict, findings, has_unmet, grave, waivers })
    }
}

/// Slow work. Each can be run again after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Snapshot,
    /// Bring the run's files up to the user's branch, and record a new start.
    FollowUp,
    /// Snapshot, run the checks, and describe the change.
    Inspect,
    /// Run the reproducers that the latest review gave.
    Reproduce,
    PublishReceipt,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobOutcome {
    Snapshot {
        tree: Option<String>,
    },
    /// The files are no longer the candidate. `paths` is the digest of their names.
    Moved {
        paths: Digest,
    },
    /// `onto` is absent if the user's branch lacks the landed change after all.
    FollowedUp {
        onto: Option<Rebase>,
    },
    /// The checkout has gone to another branch, so the change is to be measured from that.
    Switched {
        onto: Rebase,
    },
    /// They are still the candidate, and the reviewer who approved did not see all of it.
    PartlyReviewed {
        facts: Digest,
    },
    Inspected {
        candidate: Candidate,
        tried: Vec<Reproduction>,
    },
    Reproduced {
        tried: Vec<Reproduction>,
        observed: Vec<Observed>,
    },
    Published {
        receipt: Digest,
    },
    Failed {
        error: Digest,
    },
}

/// What the driver must do, and only after the step is committed.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// End the role's older processes and start this generation.
    Launch {
        role: RoleId,
        generation: u32,
    },
    Abort {
        role: RoleId,
    },
    StartJob {
        id: u64,
        job: Job,
    },
    CancelJob,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Given by the store.
    pub sequence: u64,
    pub at: u64,
    pub event: String,
    pub status: String,
    pub role: Option<RoleId>,
    pub round: u32,
    pub generation: Option<u32>,
    pub assignment_id: Option<Id>,
    pub delivery_id: Option<Id>,
}

/// The history that `report` and the receipt are made from. It is kept outside the state, which so stays small.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Report(Reported),
    /// `unchanged`: a repair left the tree as it was.
    Candidate {
        round: u32,
        base: Option<String>,
        candidate: Candidate,
        unchanged: bool,
    },
    Activation {
        role: RoleId,
        activation: Activation,
    },
    Reproduced {
        round: u32,
        tried: Vec<Reproduction>,
    },
    /// The tree changed under the reviewer, so the verdict before this record does not count.
    Void {
        round: u32,
        paths: Option<Digest>,
    },
    Question {
        round: u32,
        role: RoleId,
        text: Digest,
    },
    /// With no screen to show it on, a dialog of one of the user's extensions was answered with no.
    Declined {
        round: u32,
        role: RoleId,
        title: Digest,
    },
    /// The backup model took the role over.
    Takeover {
        round: u32,
        role: RoleId,
        from: Option<Model>,
        to: Model,
        cause: Trouble,
    },
    /// A role answered a person's question. With `failed`, the answer is why it could not.
    Reply {
        round: u32,
        role: RoleId,
        question: Digest,
        answer: Digest,
        failed: bool,
    },
    /// The rounds before this one were landed, and the change now starts from the commit `head`.
    FollowUp {
        round: u32,
        head: String,
    },
    Message(Message),
    Approval(Approval),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub events: Vec<Event>,
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
    /// For a worker's request.
    pub answer: Option<Answer>,
}

impl Record {
    pub fn report(&self) -> Option<&Reported> {
        if let Self::Report(reported) = self { Some(reported) } else { None }
    }

    pub fn round(&self) -> u32 {
        match self {
            Self::Report(Reported { round, .. })
            | Self::Candidate { round, .. }
            | Self::Activation { activation: Activation { round, .. }, .. }
            | Self::Reproduced { round, .. }
            | Self::Void { round, .. }
            | Self::Question { round, .. }
            | Self::Declined { round, .. }
            | Self::Takeover { round, .. }
            | Self::Reply { round, .. }
            | Self::FollowUp { round, .. }
            | Self::Message(Message { round, .. })
            | Self::Approval(Approval { round, .. }) => *round,
        }
    }
}
