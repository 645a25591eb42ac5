//! The lint's report, as it is printed. A key that does not apply is left out.

use super::codes::Diagnostic;
use crate::rules::Revision;
use agents_base::ids::Digest;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "LintReport")]
pub struct Report {
    #[serde(flatten)]
    pub dated: Dated,
    /// Of everything else in the report.
    pub report_sha256: Digest,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dated {
    #[serde(flatten)]
    pub state: State,
    /// The digest of the report without its time and its digests.
    pub state_sha256: Digest,
    pub observed_at: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub schema: &'static str,
    pub kind: &'static str,
    pub authority_effect: &'static str,
    pub roots: Vec<String>,
    pub profile_source: Option<LintedProfiles>,
    pub policy: LintPolicy,
    pub repositories: Vec<LintedRepository>,
    pub collisions: Vec<Collision>,
    pub diagnostics: Vec<Diagnostic>,
    pub summary: LintSummary,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedProfiles {
    pub path: String,
    pub schema: String,
    pub raw_sha256: Digest,
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob_oid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub committed_sha256: Option<Digest>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintPolicy {
    pub stale_after_days: u32,
    pub lifecycle_authority: &'static str,
    pub dispatch_posture: &'static str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedRepository {
    pub repo: String,
    pub repo_name: String,
    pub revision: LintedRevision,
    pub manifest: LintedManifest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<LintedProfile>,
    pub prompt: LintedPrompt,
    pub template: LintedTemplate,
    pub lifecycle: Lifecycle,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedRevision {
    pub status: &'static str,
    #[serde(flatten)]
    pub observed: Option<Revision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_sha256: Option<Digest>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedManifest {
    pub present: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob_oid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creation_task: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedProfile {
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedPrompt {
    pub status: &'static str,
    pub compiler_contract: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_sha256: Option<Digest>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintedTemplate {
    pub mode: &'static str,
    pub provenance_status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ownership_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_tree_oid: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lifecycle {
    pub signal: &'static str,
    pub authority_effect: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_activity_at: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Collision {
    pub kind: &'static str,
    pub normalized_value: String,
    pub repositories: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LintSummary {
    pub status: &'static str,
    pub candidate_repositories: usize,
    pub included_repositories: usize,
    pub omitted_repositories: usize,
    pub manifests: usize,
    pub errors: usize,
    pub warnings: usize,
    pub infos: usize,
    pub recent_activity_signals: usize,
    pub stale_candidate_signals: usize,
    pub unknown_lifecycle_signals: usize,
}
