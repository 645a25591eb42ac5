//! A visible launch: its reservation, its receipt, and the owner's release.

use super::{AgentFacts, BOUNDARY, Equipment, Origin, Pinned, Sealed, launch_format as format};
use crate::rules::gates::{Disposition, Pair};
use crate::rules::peer::RunId;
use crate::rules::task::Task;
use agents_base::ids::Digest;
use agents_base::receipt::{DIGEST_KEY, digest, seal};
use agents_base::{PROGRAM, named_enum};
use agents_core::fleet_tools::ReportBack;
use serde::Serialize;
use serde_json::Value;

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
        let Self { pair, run_id, objective, report_back, parent_peer_target, cwd, .. } = *self;
        let request_sha256 = digest(&format::Request { pair, objective, report_back, parent_peer_target, cwd });
        let schema = "pi-agent-registry.visible-launch-reservation/1";
        seal(&format::Reservation { schema, pair, run_id, request_sha256, recorded_at }, SEAL_KEY)
    }

    pub fn receipt(&self, transport: &Transport, stability: Stability, recorded_at: &str) -> Sealed {
        let options = self.argv.iter().take_while(|word| *word != "--");
        let admitted = transport.admission == Admission::Admitted;
        let receipt = format::Receipt {
            schema: "pi-agent-registry.visible-launch-receipt/1",
            phase: "fleet_phase_3",
            recorded_at,
            agent: format::Agent {
                facts: AgentFacts::of(self.agent, self.equipment),
                agent_repo: &self.agent.revision,
                declared_tools: &self.agent.manifest.tools,
                system_prompt_blob_oid: &self.agent.persona_blob_oid,
                composed_system_prompt_sha256: Digest::of(self.system_prompt),
            },
            task: self.task,
            bootstrap: self.bootstrap,
            observation: format::Observation {
                agent_revision_stable: stability.agent_revision,
                origin_revision_stable: stability.origin_revision,
                inputs_stable: stability.inputs,
                bootstrap_stable: stability.bootstrap,
                parent_repo_root: &self.origin.root,
                parent_commit: &self.origin.revision.commit,
                parent_status_sha256: &self.origin.revision.status_sha256,
                boundary: format!("Only the moments around the launch were observed. {BOUNDARY}"),
            },
            launch: format::Launch {
                run_id: self.run_id,
                session_mode: "clean",
                objective: self.objective,
                objective_sha256: Digest::of(self.objective),
                prompt_sha256: Digest::of(self.brief),
                composed_argv_sha256: digest(&self.argv),
                mutation_policy: "read_only",
                admission: transport.admission_given(stability),
                session_started: "unproven",
                ack: "unproven",
                task_completion: "unproven",
                report_back: self.report_back,
                parent_peer_target: self.parent_peer_target,
                cwd: self.cwd,
                title: self.title(),
                argv_flags: options.filter(|word| word.starts_with("--")).collect(),
                argv_count: self.argv.len(),
                skill_dir_count: self.equipment.skills.len(),
            },
            transport: format::Transport {
                owner: PROGRAM,
                terminal: transport.terminal,
                launch_mode: if admitted { "window" } else { "unknown" },
                target: transport.target.as_deref(),
                effect_disposition: transport.disposition(),
                ok: admitted,
                failure: transport.failure.as_deref(),
            },
        };
        Sealed::new(&receipt, DIGEST_KEY)
    }
}

/// The owner's word that a pair may be launched again. `run_id` is the reservation's, if that could be read.
pub fn release(pair: &Pair, run_id: Option<&str>, released_by: &str, reason: Option<&str>, recorded_at: &str) -> Value {
    let schema = "pi-tmux-agents.visible-launch-release/1";
    seal(&format::Release { schema, pair, run_id, released_by, reason, recorded_at }, SEAL_KEY)
}
