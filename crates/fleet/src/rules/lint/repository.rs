//! One agent's repository, judged from the bytes that it has committed.

use super::codes::{Code, Findings};
use super::report::{
    Lifecycle, LintedManifest, LintedProfile, LintedPrompt, LintedRepository, LintedRevision, LintedTemplate,
};
use super::template::{self, Templates};
use super::{Policy, Recheck, source};
use crate::rules::limits::{MANIFEST_BYTES, PROMPT_BYTES};
use crate::rules::manifest::{self, AgentManifest, FILE};
use crate::rules::persona::{self, COMPILED, COMPILER_CONTRACT};
use crate::rules::{Revision, roots};
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::read::plain_text;
use agents_base::receipt::digest;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// A commit that touches one of these shows that the agent is in use.
pub const ACTIVITY_PATHS: [&str; 2] = ["diary", "docs/learnings"];
const DAY_MILLIS: i64 = 86_400_000;

pub struct Activity {
    pub millis: i64,
    pub rfc3339: String,
}

#[derive(serde::Serialize)]
struct PromptInput {
    path: String,
    sha256: Digest,
}

pub struct Checkout<'a> {
    pub revision: &'a Revision,
    pub files: &'a dyn Committed,
    pub templates: &'a dyn Templates,
    pub manifest_on_disk: bool,
    pub activity: Option<Activity>,
}

pub struct Repository {
    pub(super) repo: String,
    folder: String,
    revision: LintedRevision,
    pub(super) manifest: LintedManifest,
    profile: Option<LintedProfile>,
    prompt: LintedPrompt,
    template: LintedTemplate,
    pub(super) lifecycle: Lifecycle,
    pub(super) findings: Findings,
}

impl Repository {
    fn blank(path: &Path) -> Self {
        let repo = roots::label(path);
        Self {
            findings: Findings::new(&repo),
            repo,
            folder: path.file_name().unwrap_or_default().to_string_lossy().into(),
            revision: LintedRevision { status: "invalid", ..Default::default() },
            manifest: LintedManifest::default(),
            profile: None,
            prompt: LintedPrompt { status: "unverifiable", compiler_contract: COMPILER_CONTRACT, ..Default::default() },
            template: LintedTemplate { mode: "unknown", provenance_status: "unbound", ..Default::default() },
            lifecycle: Lifecycle { signal: "unknown", authority_effect: "none", latest_activity_at: None },
        }
    }

    /// A repository that could not be read at all.
    pub fn unread(path: &Path, code: Code, message: &str) -> Self {
        let mut repository = Self::blank(path);
        repository.findings.add(code, None, message);
        repository
    }

    pub fn lint(path: &Path, checkout: &Checkout, policy: &Policy) -> Self {
        let mut this = Self::blank(path);
        let revision = checkout.revision;
        this.revision = LintedRevision {
            status: if revision.is_clean() { "clean_observed" } else { "dirty" },
            observed: Some(revision.clone()),
            snapshot_sha256: Some(digest(revision)),
        };
        if !revision.is_clean() {
            this.findings.add(
                Code::WorktreeDirty,
                None,
                "There are uncommitted changes, which the lint does not read.",
            );
        }
        if let Some((manifest, bytes)) = this.read_manifest(checkout) {
            this.judge_manifest(&manifest);
            this.profile = Some(source::skills(&manifest, checkout.files, policy.profiles, &mut this.findings));
            this.prompt.status = this.judge_prompt(checkout.files, &bytes);
        }
        this.template = template::judge(checkout.files, checkout.templates, &mut this.findings);
        this.judge_activity(checkout.activity.as_ref(), policy);
        this
    }

    pub fn finalize(&mut self, recheck: Recheck) {
        let (status, code, message) = match recheck {
            Recheck::Unchanged => return,
            Recheck::Moved => {
                ("concurrent_change", Code::ConcurrentChange, "HEAD or the status changed during the lint.")
            }
            Recheck::Failed => ("invalid", Code::FinalizeFailed, "The repository could not be read again."),
        };
        self.revision.status = status;
        self.findings.add(code, None, message);
    }

    fn read_manifest(&mut self, checkout: &Checkout) -> Option<(AgentManifest, Vec<u8>)> {
        match checkout.files.blob(FILE, MANIFEST_BYTES) {
            Blob::Found { oid, bytes } => {
                self.manifest.present = true;
                self.manifest.blob_oid = Some(oid);
                self.manifest.sha256 = Some(Digest::of(&bytes));
                match AgentManifest::parse(&bytes) {
                    Ok(manifest) => return Some((manifest, bytes)),
                    Err(error) => self.findings.add(Code::ManifestInvalid, FILE, error.message),
                };
            }
            Blob::Absent if checkout.manifest_on_disk => {
                self.findings.add(Code::ManifestBlobInvalid, FILE, "agent.json is not committed as a regular file.");
            }
            Blob::Absent => {
                self.findings.add(Code::ManifestMissing, FILE, "There is no agent.json.");
            }
            Blob::TooLarge | Blob::Unreadable => {
                self.manifest.present = true;
                self.findings.uncaptured(Code::ManifestCapture, FILE, MANIFEST_BYTES);
            }
        }
        None
    }

    fn judge_manifest(&mut self, manifest: &AgentManifest) {
        let mut report = |code, message: String| {
            self.findings.add(code, FILE, message);
        };
        self.manifest.schema = Some(manifest::SCHEMA);
        self.manifest.name = Some(manifest.name.to_string());
        for key in &manifest.ignored_keys {
            report(Code::AdditiveField, format!("The unknown key {key:?} is ignored."));
        }
        if manifest.name.as_str() != self.folder {
            report(
                Code::NameRepoMismatch,
                format!("The agent {} is in a folder named {}.", manifest.name, self.folder),
            );
        }
        match &manifest.role {
            None => report(Code::RoleMissing, "The agent has no role.".into()),
            Some(role) if role.contains(['/', '\\', '~']) => {
                report(Code::RoleNotReportable, "The role may hold a path, so the report leaves it out.".into());
            }
            Some(role) => self.manifest.role = Some(role.clone()),
        }
        match &manifest.creation_task {
            None => report(Code::CreationTaskMissing, "The agent has no creation_task.".into()),
            Some(task) => self.manifest.creation_task = Some(task.clone()),
        }
        if manifest.system_prompt_file != COMPILED {
            report(Code::PromptNoncanonical, format!("system_prompt_file is not {COMPILED}."));
        }
    }

    /// Gives the prompt's status.
    fn judge_prompt(&mut self, files: &dyn Committed, manifest_bytes: &[u8]) -> &'static str {
        let unproven = |findings: &mut Findings, path: &str, problem: &str| {
            findings.add(Code::FreshnessUnproven, path, format!("{path} {problem}."));
            "unverifiable"
        };
        let unusable = format!("is not committed as UTF-8 text of at most {PROMPT_BYTES} bytes");
        let compiled = match files.blob(COMPILED, PROMPT_BYTES) {
            Blob::Found { bytes, .. } => bytes,
            Blob::Absent => {
                self.findings.add(Code::CompiledMissing, COMPILED, "The compiled prompt is not committed.");
                return "missing";
            }
            _ => return unproven(&mut self.findings, COMPILED, &unusable),
        };
        self.prompt.actual_sha256 = Some(Digest::of(&compiled));
        let manifest = serde_json::from_slice(manifest_bytes).unwrap_or_default();
        if holds_number(&manifest) {
            return unproven(&mut self.findings, FILE, "holds a number, which compilers write in different ways");
        }
        let mut inputs = BTreeMap::from([(FILE.to_owned(), Digest::of(manifest_bytes))]);
        let mut bodies = Vec::new();
        for path in persona::PARTS.map(|part| format!("{}/{part}", persona::FOLDER)) {
            let Blob::Found { bytes, .. } = files.blob(&path, PROMPT_BYTES) else {
                return unproven(&mut self.findings, &path, &unusable);
            };
            let Some(body) = plain_text(&bytes) else { return unproven(&mut self.findings, &path, &unusable) };
            bodies.push(body);
            inputs.insert(path, Digest::of(bytes));
        }
        let inputs: Vec<_> = inputs.into_iter().map(|(path, sha256)| PromptInput { path, sha256 }).collect();
        self.prompt.input_sha256 = Some(digest(&inputs));
        if plain_text(&compiled).is_some_and(|prompt| persona::is_current(&prompt, &manifest, &bodies)) {
            return "current";
        }
        self.findings.add(Code::CompiledStale, COMPILED, "The compiled prompt differs from its inputs.");
        "stale"
    }

    fn judge_activity(&mut self, activity: Option<&Activity>, policy: &Policy) {
        let Some(Activity { millis, rfc3339 }) = activity else {
            self.findings.add(Code::ActivityUnknown, None, "No commit touches diary/ or docs/learnings/.");
            return;
        };
        let days = policy.stale_after_days;
        let stale = policy.observed_at - millis > i64::from(days) * DAY_MILLIS;
        if stale {
            self.findings.add(Code::StaleCandidate, None, format!("The last activity is more than {days} days old."));
        }
        self.lifecycle.signal = if stale { "stale_candidate" } else { "recent_activity" };
        self.lifecycle.latest_activity_at = Some(rfc3339.clone());
    }

    pub(super) fn into_report(self) -> LintedRepository {
        let Self { repo, folder: repo_name, revision, manifest, profile, prompt, template, lifecycle, findings } = self;
        let mut diagnostics = findings.list;
        diagnostics.sort();
        LintedRepository { repo, repo_name, revision, manifest, profile, prompt, template, lifecycle, diagnostics }
    }
}

fn holds_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_number),
        Value::Object(fields) => fields.values().any(holds_number),
        other => other.is_number(),
    }
}
