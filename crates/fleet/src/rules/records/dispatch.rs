//! A dispatch: the receipt, the evidence, and whether a pair may be tried again.

use super::transcript::{RunStatus, Transcript};
use super::{AgentFacts, BOUNDARY, Equipment, Origin, Pinned, Sealed, dispatch_format as format};
use crate::rules::gates::{Disposition, Pair};
use crate::rules::limits::{DISPATCH_ATTEMPTS, STARTUP_SECONDS};
use crate::rules::task::Task;
use crate::rules::to_json;
use agents_base::ids::{Digest, Id};
use agents_base::receipt::{DIGEST_KEY, intact_digest};
use agents_base::{Error, PROGRAM, Result};
use serde_json::Value;

const SCHEMA: &str = "pi-agent-registry.dispatch-receipt/1";
const PHASE: &str = "fleet_phase_2";
pub const RECEIPT_SUFFIX: &str = ".dispatch-receipt.json";
pub const ATTEMPT_SUFFIX: &str = ".attempt.json";
pub const CHECK_TYPE: &str = "standing-agent-dispatch";

/// How the names of all of a pair's files start.
pub fn prefix(pair: &Pair) -> String {
    format!("ak-{}.{}.", pair.task, pair.agent)
}

pub fn stem(pair: &Pair, index: u32) -> String {
    format!("{}{index:02}", prefix(pair))
}

/// Whether `receipt` is unchanged, and is the one that belongs under the name `file`.
pub fn is_sound(file: &str, receipt: &Value) -> bool {
    let (task, agent) = (&receipt["task"]["id"], receipt["agent"]["name"].as_str().unwrap_or_default());
    let index = receipt["dispatch"]["attemptIndex"].as_u64().unwrap_or_default();
    receipt["schema"] == SCHEMA
        && intact_digest(receipt, DIGEST_KEY).is_some()
        && file == format!("ak-{task}.{agent}.{index:02}{RECEIPT_SUFFIX}")
}

/// The number of the next attempt, given the names of the pair's files and a way to read one.
pub fn next_attempt(pair: &Pair, files: &[String], read: impl Fn(&str) -> Value) -> Result<u32> {
    let Pair { agent, task } = pair;
    let again = format!("To ask again, add and claim a new task: `{PROGRAM} task add TITLE`.");
    for file in files.iter().filter(|file| file.ends_with(RECEIPT_SUFFIX)) {
        let receipt = read(file);
        let (message, hint) = if !is_sound(file, &receipt) {
            let message = format!("The receipt {file} is corrupt, so task {task} may already have {agent}'s answer.");
            (message, format!("Restore the receipt from a backup. {again}"))
        } else if receipt["dispatch"]["settlement"] == "settled" {
            (
                format!("{agent} has already answered task {task}."),
                format!("`{PROGRAM} agents show {agent}` says where the answer is. {again}"),
            )
        } else {
            continue;
        };
        return Err(Error::refused("dispatch_already_recorded", message, hint).with("receiptName", file.as_str()));
    }
    let index = |file: &String| {
        let stem = file.strip_suffix(RECEIPT_SUFFIX).or(file.strip_suffix(ATTEMPT_SUFFIX))?;
        stem.strip_prefix(&prefix(pair))?.parse::<u32>().ok()
    };
    match files.iter().filter_map(index).max().unwrap_or(0) {
        used if used < DISPATCH_ATTEMPTS => Ok(used + 1),
        _ => {
            let message = format!("{agent} has used its {DISPATCH_ATTEMPTS} attempts at task {task}.");
            Err(Error::refused("dispatch_attempts_exhausted", message, again))
        }
    }
}

/// One attempt, as it is known before Pi starts.
pub struct Attempt<'a> {
    pub pair: &'a Pair,
    pub index: u32,
    pub id: Id,
    pub agent: &'a Pinned,
    pub equipment: &'a Equipment,
    pub task: &'a Task,
    pub objective: &'a str,
    pub origin: &'a Origin,
    pub session_file: String,
    pub timeout_seconds: u64,
}

/// What was seen once Pi had ended.
pub struct Ending<'a> {
    pub status: RunStatus,
    pub exit_code: Option<i32>,
    pub transcript: &'a Transcript,
    pub origin: &'a Origin,
    pub agent_stable: bool,
}

impl Attempt<'_> {
    pub fn correlation_id(&self) -> String {
        format!("pi-agent-registry:{}:{}", self.pair, &self.agent.manifest_sha256.as_str()[..16])
    }

    /// Stored before Pi starts, so that an attempt that leaves no receipt still counts.
    pub fn marker(&self, recorded_at: &str) -> Value {
        to_json(&format::Marker {
            schema: "pi-tmux-agents.dispatch-attempt/1",
            pair: self.pair,
            attempt_index: self.index,
            attempt_id: &self.id,
            recorded_at,
        })
    }

    /// Pi answered, with our extension in place.
    pub fn completed(&self, ending: &Ending) -> bool {
        ending.status == RunStatus::Done && ending.transcript.echo == Some(self.correlation_id())
    }

    pub fn left_no_change(&self, ending: &Ending) -> bool {
        ending.agent_stable && ending.origin == self.origin
    }

    fn session(&self, ending: &Ending) -> format::Session<'_> {
        format::Session {
            dispatch_id: self.pair.to_string(),
            attempt_id: &self.id,
            session_name: stem(self.pair, self.index),
            effect_disposition: if self.completed(ending) { Disposition::Settled } else { Disposition::Indeterminate },
        }
    }

    pub fn receipt(&self, ending: &Ending, recorded_at: &str) -> Sealed {
        let Self { task, origin, .. } = self;
        let (transcript, manifest) = (ending.transcript, &self.agent.manifest);
        let settled = self.completed(ending) && self.left_no_change(ending);
        let receipt = format::Receipt {
            schema: SCHEMA,
            phase: PHASE,
            recorded_at,
            agent: format::Agent {
                facts: AgentFacts::of(self.agent, self.equipment),
                tools: &manifest.tools,
                extensions: &manifest.extensions,
                agent_repo: format::AgentRepo {
                    revision: &self.agent.revision,
                    status: "clean_observed",
                    revision_stable: ending.agent_stable,
                },
            },
            task: format::Task {
                id: task.id,
                repo: &task.repo,
                title: &task.title,
                status: &task.status,
                claimed_by: task.claimed_by.as_deref(),
                lease_expires_at: task.lease_expires_at.as_deref(),
            },
            dispatch: format::Dispatch {
                attempt_index: self.index,
                settlement: if settled { "settled" } else { "not_settled" },
                objective: self.objective,
                objective_sha256: Digest::of(self.objective),
                output_sha256: Digest::of(&transcript.answer),
                output_chars: transcript.answer.chars().count(),
                mutation_policy: "read_only",
                allowed_paths: &manifest.scope.repos,
                forbidden_paths: &manifest.scope.forbidden,
                effect_correlation_id: self.correlation_id(),
                execution_timeout_seconds: self.timeout_seconds,
                startup_timeout_seconds: STARTUP_SECONDS,
                runner: format::Runner {
                    session: self.session(ending),
                    session_file: &self.session_file,
                    status: ending.status,
                    exit_code: ending.exit_code,
                    requested_model: self.equipment.model.as_deref(),
                    effective_model: transcript.model.as_deref(),
                    usage: &transcript.usage,
                },
            },
            observation: format::Observation {
                parent_repo_root: &origin.root,
                parent_head: &origin.revision.commit,
                pre_status_sha256: &origin.revision.status_sha256,
                post_status_sha256: &ending.origin.revision.status_sha256,
                pre_changes_sha256: &origin.changes_sha256,
                post_changes_sha256: &ending.origin.changes_sha256,
                head_stable: ending.origin.revision.commit == origin.revision.commit,
                no_mutation_observed: self.left_no_change(ending),
                boundary: BOUNDARY,
            },
        };
        Sealed::new(&receipt, DIGEST_KEY)
    }

    /// The details of the evidence row, each of which the receipt holds too.
    pub fn evidence(&self, ending: &Ending, receipt: &Sealed) -> Value {
        to_json(&format::Evidence {
            schema: SCHEMA,
            phase: PHASE,
            pair: self.pair,
            agent_repo_commit: &self.agent.revision.commit,
            attempt_index: self.index,
            session: self.session(ending),
            effect_correlation_id: self.correlation_id(),
            effect_correlation_echo_verified: self.completed(ending),
            no_mutation_observed: self.left_no_change(ending),
            manifest_sha256: &self.agent.manifest_sha256,
            output_sha256: Digest::of(&ending.transcript.answer),
            receipt_sha256: &receipt.digest,
            receipt_name: stem(self.pair, self.index) + RECEIPT_SUFFIX,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use agents_base::receipt::seal;
    use serde_json::json;

    fn next(files: &[&str], index: u32, settlement: &str) -> std::result::Result<u32, String> {
        let pair = Pair { agent: "owl".parse().unwrap(), task: 7 };
        let receipt = json!({"schema": SCHEMA, "agent": {"name": "owl"}, "task": {"id": 7},
            "dispatch": {"attemptIndex": index, "settlement": settlement}});
        let files: Vec<_> = files.iter().map(|file| format!("ak-7.owl.{file}")).collect();
        next_attempt(&pair, &files, |_| seal(&receipt, DIGEST_KEY)).map_err(|error| error.code)
    }

    #[test]
    fn attempts_count_with_or_without_a_receipt() {
        let (first, recorded) = ("01.dispatch-receipt.json", Err("dispatch_already_recorded".into()));
        assert_eq!(next(&["lock"], 0, ""), Ok(1));
        assert_eq!(next(&[first, "02.attempt.json"], 1, "not_settled"), Ok(3));
        assert_eq!(next(&["03.attempt.json"], 0, ""), Err("dispatch_attempts_exhausted".into()));
        assert_eq!(next(&[first], 1, "settled"), recorded);
        assert_eq!(next(&[first], 2, "not_settled"), recorded, "a renamed receipt is corrupt");
    }
}
