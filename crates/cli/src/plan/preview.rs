//! What `start` answers, as JSON. It holds no task but an issue's in a dry run, and never a prompt or a custom role's paths.

use super::warnings::Warning;
use super::{Planned, describe};
use crate::output::run::{CustomRoleOrigin, PlannedRole, RepairPolicy, WorkflowPolicy, tool_policy};
use agents_base::ids::{Digest, SessionName};
use agents_base::shell_policy::{Confinement, Protection};
use agents_core::budget::{BudgetPolicy, Ceilings};
use agents_core::manifest::{
    ConfigFile, CustomPolicy, ExecutionProfile, Plan, ProjectConfig, RoleSpec, Transport, WorkspaceCapsule,
};
use agents_core::options::{CheckOptions, Origins, RunOptions};
use agents_core::roles::RoleId;
use agents_host::paths;
use agents_run::capsule;
use agents_run::github::issue::Issue;
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A run's plan.
#[derive(Serialize, JsonSchema)]
pub struct Preview {
    session: SessionName,
    project: PathBuf,
    dry_run: bool,
    transport: Transport,
    headless: bool,
    roles: Vec<PlannedRole>,
    #[serde(flatten)]
    policy: WorkflowPolicy,
    #[serde(flatten)]
    settings: Settings,
    budget_policy: BudgetPolicy,
    continuation_policy: RepairPolicy,
    limits: Ceilings,
    context_capsule: ContextCapsuleSize,
    workspace_capsule: WorkspaceCapsuleSize,
    worker_resources: WorkerResources,
    #[serde(flatten)]
    coordination: Coordination,
    paths: PreviewPaths,
    trust: Trust,
    #[serde(flatten)]
    checking: CheckOptions,
    #[serde(flatten)]
    options: RunOptions,
    backup_model: Option<String>,
    wait_for_limits_seconds: Option<u64>,
    protection: Protection,
    confinement: Confinement,
    /// For a review: a sentence on what it looks at.
    #[serde(skip_serializing_if = "Option::is_none")]
    change_summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    issue: Option<Issue>,
    sources: Origins,
    warnings: Vec<String>,
    /// Each warning with its code.
    warning_details: Vec<Warning>,
    /// Lines that fit a small dialog.
    summary: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    custom_role_selection: Option<CustomRoleSelection>,
}

/// What the configuration chose.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Settings {
    execution_profile: ExecutionProfile,
    orchestration_config: ConfigFile,
    project_config: ProjectConfig,
}

impl From<&Plan> for Settings {
    fn from(plan: &Plan) -> Self {
        Self {
            execution_profile: plan.execution_profile.clone(),
            orchestration_config: plan.orchestration_config.clone(),
            project_config: plan.project_config.clone(),
        }
    }
}

crate::constant_output! {
    Coordination {
        coordination_protocol: CoordinationProtocol = Default::default(),
        monitor: Monitor = Default::default(),
        state_retained_on_stop: bool = true,
    }
    CoordinationProtocol {
        name: &'static str = "broker-v1",
        version: u32 = 1,
        payload_files: bool = false,
        polling: bool = false,
    }
    Monitor { kind: &'static str = "broker/status" }
}

#[derive(Serialize, JsonSchema)]
struct ContextCapsuleSize {
    present: bool,
    chars: usize,
}

#[derive(Serialize, JsonSchema)]
struct WorkspaceCapsuleSize {
    enabled: bool,
    validation: &'static str,
    schema_version: Option<u32>,
    bytes: usize,
    digest: Option<Digest>,
    instruction_count: usize,
    marker_count: usize,
    relevant_path_count: usize,
}

#[derive(Serialize, JsonSchema)]
struct WorkerResources {
    /// Whether the implementer is offered the skills that Pi finds. No other role is.
    skill_discovery: bool,
    /// The built-in roles' skills.
    skills: BTreeMap<RoleId, Vec<PathBuf>>,
}

#[derive(Serialize, JsonSchema)]
struct PreviewPaths {
    state_root: PathBuf,
    /// The run's folder; null in a dry run.
    coordination: Option<PathBuf>,
    observer_socket: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
struct Trust {
    /// `--approve-project` was given.
    child_bypass: bool,
    policy: &'static str,
    project_trusted: bool,
}

#[derive(Serialize, JsonSchema)]
struct CustomRoleSelection {
    launch_supported: bool,
    models: &'static str,
    resource_verification: &'static str,
    roles: BTreeMap<RoleId, SelectedRole>,
    skills: BTreeMap<RoleId, SelectedSkills>,
}

#[derive(Serialize, JsonSchema)]
struct SelectedRole {
    #[serde(flatten)]
    policy: CustomPolicy,
    state: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct SelectedSkills {
    count: usize,
    source: &'static str,
}

/// The `data` and the text of `start`. `launched` is the run's directory and its broker's socket.
pub fn preview(planned: &Planned, launched: Option<(&Path, &Path)>) -> (Preview, String) {
    let Planned { plan, brief, .. } = planned;
    let context_chars = brief.context_capsule.as_ref().map(|text| text.chars().count());
    let skills = by_role(plan, |id, spec| {
        (!id.is_custom()).then(|| spec.skills.iter().map(|skill| skill.path.clone()).collect())
    });
    let data = Preview {
        session: plan.session.clone(),
        project: plan.project.clone(),
        dry_run: launched.is_none(),
        transport: plan.transport,
        headless: plan.headless,
        roles: plan.roles.keys().map(|id| public_role(plan, id)).collect(),
        policy: plan.into(),
        settings: plan.into(),
        budget_policy: plan.allowance.budget_policy.clone(),
        continuation_policy: RepairPolicy { version: 1, max_repair_rounds: plan.allowance.max_repair_rounds },
        limits: plan.allowance.ceilings,
        context_capsule: ContextCapsuleSize { present: context_chars.is_some(), chars: context_chars.unwrap_or(0) },
        workspace_capsule: workspace_capsule(brief.workspace_capsule.as_ref()),
        worker_resources: WorkerResources { skill_discovery: plan.writes(), skills },
        coordination: Coordination::default(),
        paths: PreviewPaths {
            state_root: paths::state_root(),
            coordination: launched.map(|(folder, _)| folder.into()),
            observer_socket: launched.map(|(_, socket)| socket.into()),
        },
        trust: Trust {
            child_bypass: plan.approve_project,
            policy: if plan.approve_project { "approve" } else { "saved-or-global-policy" },
            project_trusted: plan.trust_project,
        },
        checking: plan.checking.clone(),
        options: plan.options.clone(),
        backup_model: plan.backup_model.as_ref().map(ToString::to_string),
        wait_for_limits_seconds: plan.limit_wait_seconds,
        protection: plan.protection,
        confinement: plan.confinement(),
        change_summary: planned.change.clone(),
        issue: planned
            .issue
            .clone()
            .map(|it| if launched.is_some() { Issue { task: String::new(), ..it } } else { it }),
        sources: planned.origins.clone(),
        warnings: planned.warnings.iter().map(ToString::to_string).collect(),
        warning_details: planned.warnings.clone(),
        summary: describe::summary(plan),
        custom_role_selection: plan.has_custom_roles().then(|| custom_role_selection(plan, launched.is_some())),
    };
    (data, if launched.is_some() { describe::started(planned) } else { describe::dry_run(planned) })
}

/// One element of the `roles` array. `id` is a role of the plan.
pub fn public_role(plan: &Plan, id: &RoleId) -> PlannedRole {
    let spec = &plan.roles[id];
    let (provider, model) = spec.model.clone().map(|model| (model.provider, model.model)).unwrap_or_default();
    let custom = spec.custom_role.as_ref().zip(spec.custom_policy.clone()).map(|(custom, policy)| CustomRoleOrigin {
        specialist_contract: custom.contract.to_string(),
        resource_verification: "not_checked",
        activation_state: "enabled",
        activation_source: policy.activation_source,
        selection_source: Some(policy.selection_source),
        thinking_source: Some(policy.thinking_source),
    });
    PlannedRole {
        name: id.clone(),
        provider,
        model,
        thinking: spec.thinking.to_string(),
        transport: plan.transport,
        tool_policy: tool_policy(id),
        custom,
    }
}

fn by_role<T>(plan: &Plan, value: impl Fn(&RoleId, &RoleSpec) -> Option<T>) -> BTreeMap<RoleId, T> {
    plan.roles.iter().filter_map(|(id, spec)| Some((id.clone(), value(id, spec)?))).collect()
}

fn custom_role_selection(plan: &Plan, launched: bool) -> CustomRoleSelection {
    CustomRoleSelection {
        launch_supported: true,
        models: "exact-project-or-explicit-with-optional-profile-thinking",
        resource_verification: if launched { "checked_at_selection_and_launch" } else { "checked_at_selection" },
        roles: by_role(plan, |_, spec| Some(SelectedRole { policy: spec.custom_policy.clone()?, state: "enabled" })),
        skills: by_role(plan, |_, spec| {
            Some(SelectedSkills { count: spec.custom_role.as_ref()?.skills.len(), source: "registry-bound" })
        }),
    }
}

fn workspace_capsule(capsule: Option<&WorkspaceCapsule>) -> WorkspaceCapsuleSize {
    let encoded = capsule.map(capsule::encode);
    WorkspaceCapsuleSize {
        enabled: capsule.is_some(),
        validation: if capsule.is_some() { "validated" } else { "disabled" },
        schema_version: capsule.map(|capsule| capsule.schema_version),
        bytes: encoded.as_ref().map_or(0, String::len),
        digest: encoded.as_ref().map(Digest::of),
        instruction_count: capsule.map_or(0, |capsule| capsule.instructions.len()),
        marker_count: capsule.map_or(0, |capsule| capsule.markers.len()),
        relevant_path_count: capsule.map_or(0, |capsule| capsule.relevant_paths.len()),
    }
}
