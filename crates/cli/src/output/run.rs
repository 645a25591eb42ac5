//! The parts of an answer that our runs and the predecessor's have in common.

use super::usage::{AssignmentUsage, TotalUsage, UsageFigures};
use agents_core::manifest::{ContextMode, Plan, Transport, Workspace};
use agents_core::roles::{Flow, RoleId};
use agents_core::workflow::Next;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunName {
    pub session: String,
    pub run_id: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunIdentity {
    #[serde(flatten)]
    pub name: RunName,
    /// RFC 3339.
    pub created_at: String,
    pub project: PathBuf,
    pub transport: Transport,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunFolder {
    /// The run's folder.
    pub coordination: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct RunPaths {
    #[serde(flatten)]
    pub folder: RunFolder,
    pub observer_socket: Option<PathBuf>,
}

/// Where the workers work.
#[derive(Serialize, JsonSchema)]
pub struct RunWorkspace {
    /// Their current directory: the project, or its twin in the run's own worktree.
    directory: PathBuf,
    /// Null outside git.
    repository: Option<RunRepository>,
}

#[derive(Serialize, JsonSchema)]
struct RunRepository {
    /// The top of the checkout that the run writes to.
    root: PathBuf,
    /// The top of the user's checkout.
    origin: PathBuf,
    /// The commit at the start.
    head: Option<String>,
    worktree_branch: Option<String>,
}

impl From<&Workspace> for RunWorkspace {
    fn from(workspace: &Workspace) -> Self {
        let repository = workspace.repository.as_ref().map(|repository| RunRepository {
            root: repository.root.clone(),
            origin: repository.origin.clone(),
            head: repository.head.clone(),
            worktree_branch: repository.worktree_branch.clone(),
        });
        Self { directory: workspace.directory.clone(), repository }
    }
}

/// The command that moves a run on, if one does.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct NextStep {
    /// For a person to type.
    pub next: Option<String>,
    /// The next command in parts, for a program.
    pub next_command: Option<Next>,
}

impl From<Option<Next>> for NextStep {
    fn from(next: Option<Next>) -> Self {
        Self { next: next.as_ref().map(ToString::to_string), next_command: next }
    }
}

/// A member of a team.
#[derive(Clone, Serialize, JsonSchema)]
pub struct PlannedRole {
    pub name: RoleId,
    /// Empty, like `model`, where Pi is left to pick.
    pub provider: String,
    pub model: String,
    pub thinking: String,
    pub transport: Transport,
    pub tool_policy: &'static str,
    #[serde(flatten)]
    pub custom: Option<CustomRoleOrigin>,
}

/// What only a custom role has.
#[derive(Clone, Serialize, JsonSchema)]
pub struct CustomRoleOrigin {
    pub specialist_contract: String,
    pub resource_verification: &'static str,
    pub activation_state: &'static str,
    pub activation_source: String,
    pub selection_source: Option<String>,
    pub thinking_source: Option<String>,
}

pub fn tool_policy(role: &RoleId) -> &'static str {
    if role.is_implementer() {
        "default"
    } else if role.is_custom() {
        "custom-read-only-no-shell"
    } else {
        "workflow-read-only-with-bash"
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunRole {
    #[serde(flatten)]
    pub planned: PlannedRole,
    pub pane_id: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RoleWithState {
    #[serde(flatten)]
    pub role: RunRole,
    /// Null only in a run of the predecessor's that had no broker.
    pub broker_state: Option<RoleState>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RoleState {
    pub role: RoleId,
    pub state: String,
    pub connected: bool,
    pub generation: Option<u32>,
    pub activity: Option<String>,
    pub activity_at: Option<String>,
    pub activity_sequence: Option<u64>,
    pub assignment: Option<OpenAssignment>,
    pub assignment_guardrails: Vec<ThresholdReached>,
    pub latest_assignment_usage: Option<AssignmentUsage>,
    pub soft_budget_exceeded: bool,
    pub total_tokens: u64,
    pub updated_at: String,
    #[serde(flatten)]
    pub usage: UsageFigures,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct OpenAssignment {
    pub id: String,
    pub kind: String,
    pub round: u32,
    pub state: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ThresholdReached {
    pub level: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    pub metric: String,
    pub observed: f64,
    pub threshold: f64,
}

/// All of `broker` but its workflow.
#[derive(Serialize, JsonSchema)]
pub struct BrokerRecord {
    pub roles: Vec<RoleState>,
    pub usage: TotalUsage,
    pub guardrails: Guardrails,
    pub event_cursor: EventRange,
    pub specialist_activations: Vec<SpecialistActivation>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Guardrails {
    /// `enforced` if a hard threshold pauses the run, or else `observational`.
    mode: &'static str,
    payload_bodies_included: bool,
}

impl Guardrails {
    pub fn new(enforced: bool) -> Self {
        Self { mode: if enforced { "enforced" } else { "observational" }, payload_bodies_included: false }
    }
}

/// The sequence numbers of the stored events.
#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
pub struct EventRange {
    pub earliest_retained: Option<u64>,
    pub latest: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct SpecialistActivation {
    pub role: String,
    pub round: u32,
    pub decision: String,
    pub rule_id: String,
    pub forced: bool,
}

/// How a team works through its rounds.
#[derive(Clone, Serialize, JsonSchema)]
pub struct WorkflowPolicy {
    pub implementation_flow: Flow,
    pub forced_specialists: Vec<RoleId>,
    pub worker_context_policy: ContextPolicy,
}

impl From<&Plan> for WorkflowPolicy {
    fn from(plan: &Plan) -> Self {
        let forced = plan.roles.iter().filter(|(_, spec)| spec.forced).map(|(id, _)| id.clone());
        let overrides = plan.roles.iter().filter_map(|(id, spec)| Some((id.clone(), spec.context?)));
        Self {
            implementation_flow: plan.implementation_flow,
            forced_specialists: forced.collect(),
            worker_context_policy: ContextPolicy { version: 1, overrides: overrides.collect() },
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ContextPolicy {
    pub version: u32,
    pub overrides: BTreeMap<RoleId, ContextMode>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct RepairPolicy {
    pub version: u32,
    /// Null lifts the cap.
    pub max_repair_rounds: Option<u32>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Continuation {
    #[serde(flatten)]
    pub policy: RepairPolicy,
    pub repair_rounds_admitted: u32,
    pub pause_reason: Option<agents_core::workflow::Reason>,
    /// The round that waits for `continue`.
    pub pending_repair_round: Option<u32>,
}

crate::constant_output! {
    /// Neither list is ever cut, and `files` is always empty.
    FileListing { files: [String; 0] = [], truncated: Truncation = Truncation::default() }
    Truncation { files: bool = false, panes: bool = false }
}
