//! Version 1 of a dispatch's attempt marker, receipt and evidence.

use super::AgentFacts;
use super::transcript::{RunStatus, Spent};
use crate::rules::Revision;
use crate::rules::gates::{Disposition, Pair};
use agents_base::ids::{Digest, Id};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Marker<'a> {
    pub schema: &'static str,
    #[serde(flatten)]
    pub pair: &'a Pair,
    pub attempt_index: u32,
    pub attempt_id: &'a Id,
    pub recorded_at: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt<'a> {
    pub schema: &'static str,
    pub phase: &'static str,
    pub recorded_at: &'a str,
    pub agent: Agent<'a>,
    pub task: Task<'a>,
    pub dispatch: Dispatch<'a>,
    pub observation: Observation<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent<'a> {
    #[serde(flatten)]
    pub facts: AgentFacts<'a>,
    pub tools: &'a [String],
    pub extensions: &'a [String],
    pub agent_repo: AgentRepo<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentRepo<'a> {
    #[serde(flatten)]
    pub revision: &'a Revision,
    pub status: &'static str,
    pub revision_stable: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task<'a> {
    pub id: u64,
    pub repo: &'a str,
    pub title: &'a str,
    pub status: &'a str,
    pub claimed_by: Option<&'a str>,
    pub lease_expires_at: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatch<'a> {
    pub attempt_index: u32,
    pub settlement: &'static str,
    pub objective: &'a str,
    pub objective_sha256: Digest,
    pub output_sha256: Digest,
    pub output_chars: usize,
    pub mutation_policy: &'static str,
    pub allowed_paths: &'a [String],
    pub forbidden_paths: &'a [String],
    pub effect_correlation_id: String,
    pub execution_timeout_seconds: u64,
    pub startup_timeout_seconds: u64,
    #[serde(rename = "asc")]
    pub runner: Runner<'a>,
}

/// Which run of Pi it was, and what is known of its effects.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session<'a> {
    pub dispatch_id: String,
    pub attempt_id: &'a Id,
    pub session_name: String,
    pub effect_disposition: Disposition,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Runner<'a> {
    #[serde(flatten)]
    pub session: Session<'a>,
    pub session_file: &'a str,
    pub status: RunStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effective_model: Option<&'a str>,
    pub usage: &'a Spent,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation<'a> {
    pub parent_repo_root: &'a str,
    pub parent_head: &'a str,
    pub pre_status_sha256: &'a Digest,
    pub post_status_sha256: &'a Digest,
    pub pre_changes_sha256: &'a Digest,
    pub post_changes_sha256: &'a Digest,
    pub head_stable: bool,
    pub no_mutation_observed: bool,
    pub boundary: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence<'a> {
    pub schema: &'static str,
    pub phase: &'static str,
    #[serde(flatten)]
    pub pair: &'a Pair,
    pub agent_repo_commit: &'a str,
    pub attempt_index: u32,
    #[serde(flatten)]
    pub session: Session<'a>,
    pub effect_correlation_id: String,
    pub effect_correlation_echo_verified: bool,
    pub no_mutation_observed: bool,
    pub manifest_sha256: &'a Digest,
    pub output_sha256: Digest,
    pub receipt_sha256: &'a Digest,
    pub receipt_name: String,
}
