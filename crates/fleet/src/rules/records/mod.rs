//! Receipts and reservations: their names, their content, and what they allow next.
//!
//! The types in the `_format` modules are released formats. Records are never rewritten, so another shape needs
//! another `schema`, and the readers of the old one stay.

pub mod dispatch;
mod dispatch_format;
pub mod launch;
mod launch_format;
pub mod transcript;

use super::Revision;
use super::manifest::AgentManifest;
use agents_base::ids::Digest;
use agents_base::shell_policy::Protection;
use agents_core::roles::Thinking;
use serde::Serialize;
use serde_json::Value;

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
    /// The digest of the changed files' content: status alone misses a second edit to a file that was already changed.
    pub changes_sha256: Digest,
}

/// What Pi was given besides the persona.
pub struct Equipment {
    pub model: Option<String>,
    pub skills: Vec<String>,
    pub tools: Vec<&'static str>,
    pub protection: Protection,
}

/// A record that holds the digest of the rest of itself.
pub struct Sealed {
    pub json: Value,
    pub digest: Digest,
}

impl Sealed {
    fn new(record: &impl Serialize, key: &str) -> Self {
        Self { json: agents_base::receipt::seal(record, key), digest: agents_base::receipt::digest(record) }
    }
}

/// What both kinds of receipt say of the agent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AgentFacts<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'a str>,
    #[serde(rename = "creation_task")]
    #[serde(skip_serializing_if = "Option::is_none")]
    creation_task: Option<&'a str>,
    model: Option<&'a str>,
    thinking: Thinking,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_profile: Option<&'a str>,
    loaded_skills: &'a [String],
    effective_tools: &'a [&'static str],
    shell_protection: Protection,
    manifest_sha256: &'a Digest,
    manifest_blob_oid: &'a str,
    system_prompt_sha256: &'a Digest,
}

impl<'a> AgentFacts<'a> {
    fn of(pinned: &'a Pinned, equipment: &'a Equipment) -> Self {
        let manifest = &pinned.manifest;
        Self {
            name: manifest.name.as_str(),
            role: manifest.role.as_deref(),
            creation_task: manifest.creation_task.as_deref(),
            model: equipment.model.as_deref(),
            thinking: manifest.thinking,
            skill_profile: manifest.profile.as_deref(),
            loaded_skills: &equipment.skills,
            effective_tools: &equipment.tools,
            shell_protection: equipment.protection,
            manifest_sha256: &pinned.manifest_sha256,
            manifest_blob_oid: &pinned.manifest_blob_oid,
            system_prompt_sha256: &pinned.persona_sha256,
        }
    }
}
