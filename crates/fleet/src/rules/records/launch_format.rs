//! Version 1 of a launch's reservation, receipt and release.

use super::AgentFacts;
use super::launch::{Admission, Bootstrap, Terminal};
use crate::rules::Revision;
use crate::rules::gates::{Disposition, Pair};
use crate::rules::peer::RunId;
use crate::rules::task::Task;
use agents_base::ids::Digest;
use agents_core::fleet_tools::ReportBack;
use serde::Serialize;

/// What was asked for. Only its digest is stored.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    #[serde(flatten)]
    pub pair: &'a Pair,
    pub objective: &'a str,
    pub report_back: ReportBack,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_peer_target: Option<&'a str>,
    pub cwd: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation<'a> {
    pub schema: &'static str,
    #[serde(flatten)]
    pub pair: &'a Pair,
    pub run_id: &'a RunId,
    pub request_sha256: Digest,
    pub recorded_at: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Release<'a> {
    pub schema: &'static str,
    #[serde(flatten)]
    pub pair: &'a Pair,
    pub run_id: Option<&'a str>,
    pub released_by: &'a str,
    pub reason: Option<&'a str>,
    pub recorded_at: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt<'a> {
    pub schema: &'static str,
    pub phase: &'static str,
    pub recorded_at: &'a str,
    pub agent: Agent<'a>,
    pub task: &'a Task,
    pub bootstrap: &'a [Bootstrap],
    pub observation: Observation<'a>,
    pub launch: Launch<'a>,
    pub transport: Transport<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent<'a> {
    #[serde(flatten)]
    pub facts: AgentFacts<'a>,
    pub agent_repo: &'a Revision,
    pub declared_tools: &'a [String],
    pub system_prompt_blob_oid: &'a str,
    pub composed_system_prompt_sha256: Digest,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation<'a> {
    pub agent_revision_stable: bool,
    pub origin_revision_stable: bool,
    pub inputs_stable: bool,
    pub bootstrap_stable: bool,
    pub parent_repo_root: &'a str,
    pub parent_commit: &'a str,
    pub parent_status_sha256: &'a Digest,
    pub boundary: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch<'a> {
    pub run_id: &'a RunId,
    pub session_mode: &'static str,
    pub objective: &'a str,
    pub objective_sha256: Digest,
    pub prompt_sha256: Digest,
    pub composed_argv_sha256: Digest,
    pub mutation_policy: &'static str,
    pub admission: Admission,
    pub session_started: &'static str,
    pub ack: &'static str,
    pub task_completion: &'static str,
    pub report_back: ReportBack,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_peer_target: Option<&'a str>,
    pub cwd: &'a str,
    pub title: String,
    pub argv_flags: Vec<&'a String>,
    pub argv_count: usize,
    pub skill_dir_count: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Transport<'a> {
    pub owner: &'static str,
    pub terminal: Terminal,
    pub launch_mode: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<&'a str>,
    pub effect_disposition: Disposition,
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<&'a str>,
}
