//! Receipts and reservations: their names, their content, and what they allow next.

pub mod dispatch;
pub mod launch;
pub mod transcript;

use super::manifest::AgentManifest;
use super::{Revision, without_nulls};
use crate::ids::Digest;
use serde_json::{Value, json};

/// What comparing a checkout before and after cannot see.
const BOUNDARY: &str = "HEAD, git status and the content of changed files were compared. Ignored files, the inside \
    of .git, anything outside the two repositories, and a change that was undone in between were not observed.";

/// An agent as it was committed when it was called on.
#[derive(Clone, Debug, PartialEq)]
pub struct Pinned {
    pub manifest: AgentManifest,
    pub revision: Revision,
    pub manifest_sha256: Digest,
    pub manifest_blob_oid: String,
    pub persona: String,
    pub persona_sha256: Digest,
    pub persona_blob_oid: String,
}

/// The repository that a task belongs to, at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub root: String,
    pub revision: Revision,
    /// Of the changed files' content: status alone misses a second edit to a file that was already changed.
    pub changes_sha256: Digest,
}

/// What Pi was given besides the persona.
pub struct Equipment {
    pub model: Option<String>,
    pub skills: Vec<String>,
    pub tools: Vec<&'static str>,
    pub protection: crate::policy::sandbox::Protection,
}

fn agent(pinned: &Pinned, equipment: &Equipment) -> Value {
    let manifest = &pinned.manifest;
    let mut agent = without_nulls(json!({
        "name": manifest.name,
        "role": manifest.role,
        "creation_task": manifest.creation_task,
        "thinking": manifest.thinking,
        "skillProfile": manifest.profile,
        "loadedSkills": equipment.skills,
        "effectiveTools": equipment.tools,
        "shellProtection": equipment.protection,
        "manifestSha256": pinned.manifest_sha256,
        "manifestBlobOid": pinned.manifest_blob_oid,
        "systemPromptSha256": pinned.persona_sha256,
        "agentRepo": pinned.revision,
    }));
    agent["model"] = json!(equipment.model);
    agent
}
