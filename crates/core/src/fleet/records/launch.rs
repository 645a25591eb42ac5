//! A visible launch: its reservation, its receipt, and the owner's release.

use super::{BOUNDARY, Equipment, Origin, Pinned};
use crate::fleet::gates::{Disposition, Pair};
use crate::fleet::peer::{ReportBack, RunId};
use crate::fleet::task::Task;
use crate::fleet::without_nulls;
use crate::ids::Digest;
use crate::receipt::{DIGEST_KEY, digest, seal};
use crate::{PROGRAM, named_enum};
use serde::Serialize;
use serde_json::{Value, json};

pub const RECEIPT_SUFFIX: &str = ".launch-receipt.json";
pub const RESERVATION_SUFFIX: &str = ".reservation.json";
pub const RELEASE_SUFFIX: &str = ".release.json";
/// Where a reservation, a release or a message holds the digest of the rest of itself.
pub const SEAL_KEY: &str = "sha256";

named_enum!(Terminal { Tmux = "tmux", Ghostty = "ghostty" });
named_enum!(Admission { Admitted = "transport_admitted", NotAdmitted = "not_admitted", Unproven = "unproven" });

/// How the names of a pair's reservation and releases start.
pub fn stem(pair: &Pair) -> String {
    format!("pair-{}.ak-{}", pair.agent, pair.task)
}

/// An extension that the launched Pi loads.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bootstrap {
    pub package: String,
    pub entry: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest_sha256: Option<Digest>,
    pub entry_sha256: Digest,
}

/// Which inputs are still as they were at admission.
#[derive(Clone, Copy, Debug)]
pub struct Stability {
    pub agent_revision: bool,
    pub origin_revision: bool,
    pub inputs: bool,
    pub bootstrap: bool,
}

impl Stability {
    /// The first thing that moved, if any did.
    pub fn drift(self) -> Option<&'static str> {
        let all = [
            (self.agent_revision, "the agent's repository"),
            (self.origin_revision, "the task's repository"),
            (self.inputs, "the agent's manifest, persona or skills"),
            (self.bootstrap, "the extensions to load"),
        ];
        all.into_iter().find(|(stable, _)| !stable).map(|(_, what)| what)
    }
}

/// What the terminal did.
pub struct Transport {
    pub terminal: Terminal,
    pub admission: Admission,
    /// The tmux window or session, as a target.
    pub target: Option<String>,
    pub failure: Option<String>,
}

impl Transport {
    pub fn disposition(&self) -> Disposition {
        match self.admission {
            Admission::Admitted => Disposition::Settled,
            Admission::NotAdmitted => Disposition::NoEffects,
            Admission::Unproven => Disposition::Indeterminate,
        }
    }

    /// A launch whose inputs moved under it is no clean admission, whatever the terminal did.
    pub fn admission_given(&self, stability: Stability) -> Admission {
        if self.admission == Admission::Admitted && stability.drift().is_some() {
            Admission::Unproven
        } else {
            self.admission
        }
    }
}

pub struct Launch<'a> {
    pub pair: &'a Pair,
    pub run_id: &'a RunId,
    pub agent: &'a Pinned,
    pub equipment: &'a Equipment,
    pub task: &'a Task,
    pub origin: &'a Origin,
    pub bootstrap: &'a [Bootstrap],
    pub objective: &'a str,
    pub system_prompt: &'a str,
    pub brief: &'a str,
    pub argv: &'a [String],
    pub report_back: ReportBack,
    pub parent_peer_target: Option<&'a str>,
    pub cwd: &'a str,
}

impl Launch<'_> {
    pub fn title(&self) -> String {
        format!("{}-task-{}", self.pair.agent, self.pair.task)
    }

    /// `stamp` is the time as `YYYYMMDDThhmmssZ`.
    pub fn receipt_name(&self, stamp: &str) -> String {
        format!("visible-{}.{stamp}.{}{RECEIPT_SUFFIX}", self.pair.agent, self.run_id.suffix())
    }

    pub fn reservation(&self, recorded_at: &str) -> Value {
        let request =
            without_nulls(json!({"agent": self.pair.agent, "task": self.pair.task, "objective": self.objective,
            "reportBack": self.report_back, "parentPeerTarget": self.parent_peer_target, "cwd": self.cwd}));
        let reservation = json!({"schema": "pi-agent-registry.visible-launch-reservation/1", "agent": self.pair.agent,
            "task": self.pair.task, "runId": self.run_id, "requestSha256": digest(&request), "recordedAt": recorded_at});
        seal(&reservation, SEAL_KEY)
    }

    pub fn receipt(&self, transport: &Transport, stability: Stability, recorded_at: &str) -> Value {
        let mut agent = super::agent(self.agent, self.equipment);
        agent["declaredTools"] = json!(self.agent.manifest.tools);
        agent["systemPromptBlobOid"] = json!(self.agent.persona_blob_oid);
        agent["composedSystemPromptSha256"] = json!(Digest::of(self.system_prompt));
        let options = self.argv.iter().take_while(|word| *word != "--");
        let receipt = json!({
            "schema": "pi-agent-registry.visible-launch-receipt/1",
            "phase": "fleet_phase_3",
            "recordedAt": recorded_at,
            "agent": agent,
            "task": self.task,
            "bootstrap": self.bootstrap,
            "observation": {
                "agentRevisionStable": stability.agent_revision,
                "originRevisionStable": stability.origin_revision,
                "inputsStable": stability.inputs,
                "bootstrapStable": stability.bootstrap,
                "parentRepoRoot": self.origin.root,
                "parentCommit": self.origin.revision.commit,
                "parentStatusSha256": self.origin.revision.status_sha256,
                "boundary": format!("Only the moments around the launch were observed. {BOUNDARY}"),
            },
            "launch": without_nulls(json!({
                "runId": self.run_id,
                "sessionMode": "clean",
                "objective": self.objective,
                "objectiveSha256": Digest::of(self.objective),
                "promptSha256": Digest::of(self.brief),
                "composedArgvSha256": digest(&self.argv),
                "mutationPolicy": "read_only",
                "admission": transport.admission_given(stability),
                "sessionStarted": "unproven",
                "ack": "unproven",
                "taskCompletion": "unproven",
                "reportBack": self.report_back,
                "parentPeerTarget": self.parent_peer_target,
                "cwd": self.cwd,
                "title": self.title(),
                "argvFlags": options.filter(|word| word.starts_with("--")).collect::<Vec<_>>(),
                "argvCount": self.argv.len(),
                "skillDirCount": self.equipment.skills.len(),
            })),
            "transport": without_nulls(json!({
                "owner": PROGRAM,
                "terminal": transport.terminal,
                "launchMode": if transport.admission == Admission::Admitted { "window" } else { "unknown" },
                "target": transport.target,
                "effectDisposition": transport.disposition(),
                "ok": transport.admission == Admission::Admitted,
                "failure": transport.failure,
            })),
        });
        seal(&receipt, DIGEST_KEY)
    }
}

/// The owner's word that a pair may be launched again. `reservation` is null if it could not be read.
pub fn release(pair: &Pair, reservation: &Value, by: &str, reason: Option<&str>, recorded_at: &str) -> Value {
    let release = json!({"schema": "pi-tmux-agents.visible-launch-release/1", "agent": pair.agent, "task": pair.task,
        "runId": reservation["runId"].as_str(), "releasedBy": by, "reason": reason, "recordedAt": recorded_at});
    seal(&release, SEAL_KEY)
}
