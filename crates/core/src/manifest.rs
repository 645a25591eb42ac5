//! What is fixed when a run starts. `manifest.json` holds no task, report or prompt text.

use crate::budget::Allowance;
use crate::options::{CheckOptions, RunOptions};
use crate::roles::{Contract, Flow, Kind, Model, RoleId, Thinking};
use agents_base::ids::{Digest, SessionName};
use agents_base::named_enum;
use agents_base::shell_policy::{Confinement, Protection};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

named_enum!(Transport { Tui = "tui", Rpc = "rpc" });
named_enum!(
    /// Whether a role's turns from earlier assignments stay in its requests.
    ContextMode { Prune = "prune", Retain = "retain" }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub run_id: String,
    /// RFC 3339.
    pub created_at: String,
    /// The run directory.
    pub coord: PathBuf,
    pub workspace: Workspace,
    /// The digest of the stored [`Brief`].
    pub brief: Digest,
    #[serde(flatten)]
    pub plan: Plan,
}

/// Where the workers work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// The workers' current directory: the project, or its twin in the run's own worktree.
    pub directory: PathBuf,
    /// Absent outside git, where approval is unbound.
    pub repository: Option<Repository>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    /// The top of the checkout that is written to and snapshotted.
    pub root: PathBuf,
    /// The top of the user's checkout; equal to `root` unless the run has its own worktree.
    pub origin: PathBuf,
    /// The commit at the start; absent in a repository with no commit.
    pub head: Option<String>,
    /// The branch made for the run's own worktree.
    pub worktree_branch: Option<String>,
}

impl Manifest {
    /// Where the checks run, in the folder that the workers work in.
    pub fn checks_directory(&self) -> &std::path::Path {
        above(&self.workspace.directory, self.plan.checks_above)
    }
}

pub fn above(folder: &std::path::Path, levels: usize) -> &std::path::Path {
    folder.ancestors().nth(levels).unwrap_or(folder)
}

impl Workspace {
    /// The folder in which only one run at a time may write.
    pub fn checkout(&self) -> &std::path::Path {
        self.repository.as_ref().map_or(&self.directory, |repository| &repository.root)
    }
}

/// The effective settings, after flags, configuration and defaults have been combined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub session: SessionName,
    /// Canonical.
    pub project: PathBuf,
    pub transport: Transport,
    /// Started by `run`: no tmux.
    pub headless: bool,
    /// `--approve-project` was given.
    pub approve_project: bool,
    /// Whether workers load the project's `.pi` resources. Always decided, so none stops at a dialog.
    pub trust_project: bool,
    pub check_models: bool,
    pub roles: BTreeMap<RoleId, RoleSpec>,
    pub custom_role_registry: Option<PathBuf>,
    pub execution_profile: ExecutionProfile,
    pub orchestration_config: ConfigFile,
    pub project_config: ProjectConfig,
    pub implementation_flow: Flow,
    /// As at the start. The run's state holds the one in force.
    pub allowance: Allowance,
    /// Its `junit` is from the folder that the checks run in.
    #[serde(flatten)]
    pub checking: CheckOptions,
    /// Its `writable` paths are absolute.
    #[serde(flatten)]
    pub options: RunOptions,
    /// Takes over a built-in role whose provider is down or at its limit.
    #[serde(default)]
    pub backup_model: Option<Model>,
    /// How long a role may wait for a provider's limit to lift.
    #[serde(default)]
    pub limit_wait_seconds: Option<u64>,
    /// How many folders above the project the checks run, and the set-up: a project file's commands run in its folder.
    #[serde(default)]
    pub checks_above: usize,
    #[serde(default)]
    pub setup_above: usize,
    /// Present if the run begins at the checks, on a change that was written elsewhere.
    #[serde(default)]
    pub review: Option<Review>,
    /// The commit whose files the run begins with, where those are not the checkout's or `HEAD`'s.
    #[serde(default)]
    pub start_commit: Option<String>,
    pub protection: Protection,
    /// Whether the system can keep commands out of the user's checkout.
    #[serde(default)]
    pub can_confine: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The commit that the change is measured from; absent if the change begins the history.
    pub base: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoleSpec {
    /// Absent when Pi is left to pick.
    #[serde(flatten)]
    pub model: Option<Model>,
    pub thinking: Thinking,
    /// Runs whatever its activation rule says.
    pub forced: bool,
    /// Absent means the default, pruning.
    pub context: Option<ContextMode>,
    /// From `--worker-skill`. A custom role's skills are in its definition.
    pub skills: Vec<Resource>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom_role: Option<CustomRole>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom_policy: Option<CustomPolicy>,
}

impl Plan {
    /// A specialist's contract. It comes from here alone, never from a frame or the environment.
    pub fn contract(&self, role: &RoleId) -> Option<Contract> {
        match &self.roles.get(role)?.custom_role {
            Some(custom) => Some(custom.contract),
            None => role.as_str().parse().ok(),
        }
    }

    /// The kind of report that a role gives outside the plan phase.
    pub fn kind(&self, role: &RoleId) -> Kind {
        match self.contract(role) {
            Some(contract) => contract.kind(),
            None if role.is_implementer() => Kind::Implementation,
            None => Kind::Review,
        }
    }

    /// False for a review without `--fix`, which has no implementer.
    pub fn writes(&self) -> bool {
        self.roles.contains_key(&RoleId::implementer())
    }

    pub fn confinement(&self) -> Confinement {
        match () {
            () if self.writes() && !self.options.worktree => Confinement::InPlace,
            () if !self.options.confine => Confinement::Off,
            () if !self.can_confine => Confinement::Unavailable,
            () => Confinement::Confined,
        }
    }

    /// The commit under review, if the checkout's files have nothing to do with this run.
    pub fn reviewed_commit(&self) -> Option<&str> {
        self.start_commit.as_deref().filter(|_| !self.writes())
    }

    pub fn has_custom_roles(&self) -> bool {
        self.roles.keys().any(RoleId::is_custom)
    }
}

/// A reviewed Markdown file, pinned by its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    pub path: PathBuf,
    pub sha256: Digest,
}

/// A read-only specialist of the user's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomRole {
    pub id: RoleId,
    pub contract: Contract,
    pub prompt: Resource,
    #[serde(default)]
    pub skills: Vec<Resource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct CustomPolicy {
    pub selection_source: String,
    pub thinking_source: String,
    pub activation_source: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ExecutionProfile {
    pub name: String,
    pub kind: String,
    pub source: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub version: u32,
}

/// What the project's entry in the configuration chose, if it has one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ProjectConfig {
    pub matched: bool,
    pub directory: Option<PathBuf>,
    pub profile: Option<String>,
    pub implementation_flow: Option<Flow>,
    pub model_defaults: bool,
    pub role_overrides: Vec<RoleId>,
    pub specialists: Option<Vec<Contract>>,
    pub workspace_capsule: Option<bool>,
}

/// The text that a run starts from. It is kept with the run's other texts, never in the manifest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub task: String,
    pub context_capsule: Option<String>,
    pub workspace_capsule: Option<WorkspaceCapsule>,
    /// What a built-in specialist should look at.
    pub role_tasks: BTreeMap<RoleId, String>,
    /// The repository's latest commit subjects, whose style the implementer follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent_subjects: Vec<String>,
    /// The GitHub issue that the task quotes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<IssueName>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueName {
    /// As `OWNER/NAME`.
    pub repository: String,
    pub number: u64,
    /// It was given by its number alone, so it is of the repository that `gh` takes for the project's.
    pub is_the_projects: bool,
}

/// Hints about the project's layout that save a worker its first look around.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceCapsule {
    pub schema_version: u32,
    pub root_sha256: Digest,
    pub head: String,
    pub dirty: bool,
    /// Project-relative instruction files.
    pub instructions: Vec<Resource>,
    pub markers: Vec<String>,
    pub relevant_paths: Vec<String>,
}
