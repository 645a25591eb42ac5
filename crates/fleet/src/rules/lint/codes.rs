//! Every diagnostic: its code, how grave it is, and the way out.

use agents_base::named_enum;
use serde::Serialize;

named_enum!(#[schemars(rename = "LintSeverity")] Severity { Error = "error", Warning = "warning", Info = "info" });

macro_rules! codes {
    ($($variant:ident = $code:literal, $severity:ident, $hint:expr;)+) => {
        named_enum!(Code { $($variant = $code),+ });

        impl Code {
            fn severity_and_hint(self) -> (Severity, &'static str) {
                match self { $(Self::$variant => (Severity::$severity, $hint)),+ }
            }
        }
    };
}

const AGAIN: &str = "Lint again once nothing else is using the repository.";
const FSCK: &str = "Check the repository with git status and git fsck.";
const CAPTURE: &str = "Commit a smaller file, or repair the repository (git fsck).";
const COMPILE: &str = "Run `pi-tmux-agents agents compile NAME`, and commit.";
const LEARN: &str = "Commit to diary/ or docs/learnings/ while the agent is in use.";
const PIN: &str = "Record the template's local path and full commit id in .copier-answers.yml.";

codes! {
    ManifestMissing = "fleet.manifest_missing", Error, "Commit an agent.json, or move the folder out of the root.";
    RepositoryLimit = "fleet.repository_limit_exceeded", Error, "Raise --max-repositories, or lint fewer roots.";
    ResolveFailed = "repository.resolve_failed", Error, "Mend or remove the link.";
    LintFailed = "repository.lint_failed", Error, FSCK;
    RevisionInvalid = "revision.invalid", Error, "Run git init in the folder, and commit.";
    WorktreeDirty = "revision.worktree_dirty", Error, "Commit or discard the changes.";
    ConcurrentChange = "revision.concurrent_change", Error, AGAIN;
    FinalizeFailed = "revision.finalize_failed", Error, FSCK;
    StaleCandidate = "lifecycle.stale_candidate", Warning, LEARN;
    ActivityUnknown = "lifecycle.activity_unknown", Warning, LEARN;
    ManifestCapture = "manifest.capture_failed", Error, CAPTURE;
    ManifestBlobInvalid = "manifest.committed_blob_invalid", Error, "Commit agent.json as a regular file.";
    ManifestInvalid = "manifest.invalid", Error, "Correct agent.json, and commit.";
    AdditiveField = "manifest.additive_field_ignored", Warning, "Check its spelling, or remove it.";
    NameRepoMismatch = "manifest.name_repo_mismatch", Error, "Rename the folder or the agent.";
    RoleMissing = "manifest.role_missing", Error, "Say in role what the agent is for.";
    RoleNotReportable = "manifest.role_not_reportable", Error, "Word the role without /, \\ and ~.";
    CreationTaskMissing = "manifest.creation_task_missing", Error, "Set creation_task to AK- and a task's number.";
    PromptNoncanonical = "manifest.system_prompt_file_noncanonical", Error, "Point it at the compiled prompt.";
    ProfileMissing = "profile.missing", Error, "Set skills.profile to one of the fleet's profiles.";
    ProfileUnknown = "profile.unknown", Error, "Name a profile of the file that --ec-profiles gives.";
    DeprecatedAlias = "profile.deprecated_alias", Warning, "Use the profile's current name.";
    MemberMissing = "profile.member_missing", Error, "Commit the skill beside the profiles file.";
    MemberCapture = "profile.member_capture_failed", Error, CAPTURE;
    LegacySchema = "profile.legacy_schema", Error, "Add schema, and move the map under profiles.";
    SourceDirty = "profile.source_dirty", Error, "Commit or discard the changes.";
    SourceInvalid = "profile.source_invalid", Error, "Commit the profiles file to a git repository.";
    SourceConcurrentChange = "profile.source_concurrent_change", Error, AGAIN;
    SourceFinalizeFailed = "profile.source_finalize_failed", Error, FSCK;
    ExtraUnbound = "skill.extra_revision_unbound", Error, "Commit it under .pi/skills, or beside the profiles file.";
    ExtraCapture = "skill.extra_capture_failed", Error, CAPTURE;
    CompiledMissing = "prompt.compiled_missing", Error, COMPILE;
    CompiledStale = "prompt.compiled_stale", Error, COMPILE;
    FreshnessUnproven = "prompt.freshness_unproven", Error, "Commit all six persona files as UTF-8, and keep numbers out of agent.json.";
    NameCollision = "name.exact_collision", Error, "Give each agent its own name.";
    RoleCollision = "role.exact_collision", Error, "Give each agent its own role.";
    ProvenanceMissing = "template.provenance_missing", Warning, "Nothing is needed unless your fleet uses a template.";
    AnswersInvalid = "template.answers_invalid", Error, PIN;
    OwnershipInvalid = "template.ownership_invalid", Error, "Restore the ownership file from the template.";
    TemplateCapture = "template.capture_failed", Error, FSCK;
    AnswersCapture = "template.answers_capture_failed", Error, CAPTURE;
    OwnershipCapture = "template.ownership_capture_failed", Error, CAPTURE;
    TemplateUnbound = "template.revision_unbound", Error, PIN;
    TemplateRevisionInvalid = "template.revision_invalid", Error, PIN;
    TemplateUnverifiable = "template.revision_unverifiable", Error, "Fetch that commit into the template's repository.";
}

/// The fields are in the order that diagnostics sort by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
pub struct Diagnostic {
    pub repo: String,
    pub code: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub message: String,
    pub severity: Severity,
    pub hint: &'static str,
}

/// The diagnostics of one repository.
#[derive(Debug)]
pub struct Findings {
    repo: String,
    pub list: Vec<Diagnostic>,
}

impl Findings {
    pub fn new(repo: &str) -> Self {
        Self { repo: repo.into(), list: Vec::new() }
    }

    pub fn add<'a>(
        &mut self,
        code: Code,
        path: impl Into<Option<&'a str>>,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        let (severity, hint) = code.severity_and_hint();
        let (repo, path) = (self.repo.clone(), path.into().map(String::from));
        self.list.push(Diagnostic { repo, code: code.as_str(), path, message: message.into(), severity, hint });
        self.list.last_mut().expect("it was just added")
    }

    pub fn uncaptured(&mut self, code: Code, path: &str, limit: usize) {
        self.add(code, path, format!("{path} is unreadable, or over the limit of {limit} bytes."));
    }
}
