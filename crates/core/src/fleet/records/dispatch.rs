//! A dispatch: the receipt, the evidence, and whether a pair may be tried again.

use super::transcript::{RunStatus, Transcript};
use super::{BOUNDARY, Equipment, Origin, Pinned};
use crate::fleet::gates::{Disposition, Pair};
use crate::fleet::limits::{DISPATCH_ATTEMPTS, STARTUP_SECONDS};
use crate::fleet::task::Task;
use crate::fleet::without_nulls;
use crate::ids::{Digest, Id};
use crate::receipt::{DIGEST_KEY, intact_digest, seal};
use crate::{Error, PROGRAM, Result};
use serde_json::{Value, json};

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
        json!({"schema": "pi-tmux-agents.dispatch-attempt/1", "agent": self.pair.agent, "task": self.pair.task,
            "attemptIndex": self.index, "attemptId": self.id, "recordedAt": recorded_at})
    }

    /// Pi answered, with our extension in place.
    pub fn completed(&self, ending: &Ending) -> bool {
        ending.status == RunStatus::Done && ending.transcript.echo == Some(self.correlation_id())
    }

    pub fn left_no_change(&self, ending: &Ending) -> bool {
        ending.agent_stable && ending.origin == self.origin
    }

    pub fn receipt(&self, ending: &Ending, recorded_at: &str) -> Value {
        let Self { task, origin, .. } = self;
        let (transcript, manifest) = (ending.transcript, &self.agent.manifest);
        let settled = self.completed(ending) && self.left_no_change(ending);
        let mut agent = super::agent(self.agent, self.equipment);
        agent["tools"] = json!(manifest.tools);
        agent["extensions"] = json!(manifest.extensions);
        agent["agentRepo"]["status"] = "clean_observed".into();
        agent["agentRepo"]["revisionStable"] = ending.agent_stable.into();
        let runner = without_nulls(json!({
            "dispatchId": self.pair.to_string(),
            "attemptId": self.id,
            "sessionName": stem(self.pair, self.index),
            "sessionFile": self.session_file,
            "status": ending.status,
            "effectDisposition": if self.completed(ending) { Disposition::Settled } else { Disposition::Indeterminate },
            "exitCode": ending.exit_code,
            "requestedModel": self.equipment.model,
            "effectiveModel": transcript.model,
            "usage": transcript.usage,
        }));
        let receipt = json!({
            "schema": SCHEMA,
            "phase": PHASE,
            "recordedAt": recorded_at,
            "agent": agent,
            "task": {"id": task.id, "repo": task.repo, "title": task.title, "status": task.status,
                "claimedBy": task.claimed_by, "leaseExpiresAt": task.lease_expires_at},
            "dispatch": {
                "attemptIndex": self.index,
                "settlement": if settled { "settled" } else { "not_settled" },
                "objective": self.objective,
                "objectiveSha256": Digest::of(self.objective),
                "outputSha256": Digest::of(&transcript.answer),
                "outputChars": transcript.answer.chars().count(),
                "mutationPolicy": "read_only",
                "allowedPaths": manifest.scope.repos,
                "forbiddenPaths": manifest.scope.forbidden,
                "effectCorrelationId": self.correlation_id(),
                "executionTimeoutSeconds": self.timeout_seconds,
                "startupTimeoutSeconds": STARTUP_SECONDS,
                "asc": runner,
            },
            "observation": {
                "parentRepoRoot": origin.root,
                "parentHead": origin.revision.commit,
                "preStatusSha256": origin.revision.status_sha256,
                "postStatusSha256": ending.origin.revision.status_sha256,
                "preChangesSha256": origin.changes_sha256,
                "postChangesSha256": ending.origin.changes_sha256,
                "headStable": ending.origin.revision.commit == origin.revision.commit,
                "noMutationObserved": self.left_no_change(ending),
                "boundary": BOUNDARY,
            },
        });
        seal(&receipt, DIGEST_KEY)
    }

    /// The details of the evidence row, all drawn from the receipt.
    pub fn evidence(&self, ending: &Ending, receipt: &Value) -> Value {
        let (dispatch, runner) = (&receipt["dispatch"], &receipt["dispatch"]["asc"]);
        json!({
            "schema": SCHEMA,
            "phase": PHASE,
            "agent": self.pair.agent,
            "agentRepoCommit": self.agent.revision.commit,
            "task": self.pair.task,
            "attemptIndex": self.index,
            "dispatchId": runner["dispatchId"],
            "attemptId": runner["attemptId"],
            "sessionName": runner["sessionName"],
            "effectDisposition": runner["effectDisposition"],
            "effectCorrelationId": dispatch["effectCorrelationId"],
            "effectCorrelationEchoVerified": self.completed(ending),
            "noMutationObserved": self.left_no_change(ending),
            "manifestSha256": self.agent.manifest_sha256,
            "outputSha256": dispatch["outputSha256"],
            "receiptSha256": receipt[DIGEST_KEY],
            "receiptName": stem(self.pair, self.index) + RECEIPT_SUFFIX,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
