//! What `start` answers, as JSON. It never holds a task, a prompt or a custom role's paths.

use super::{Planned, capsule, describe};
use crate::paths;
use agents_core::ids::Digest;
use agents_core::manifest::{Plan, RoleSpec, WorkspaceCapsule};
use agents_core::roles::RoleId;
use serde_json::{Map, Value, json};
use std::path::Path;

/// The `data` and the text of `start`. `launched` is the run's directory and its broker's socket.
pub fn preview(planned: &Planned, launched: Option<(&Path, &Path)>) -> (Value, String) {
    let Planned { plan, brief, .. } = planned;
    let (coordination, socket) = launched.unzip();
    let context_chars = brief.context_capsule.as_ref().map(|text| text.chars().count());
    let skills = by_role(plan, |id, spec| {
        (!id.is_custom()).then(|| json!(spec.skills.iter().map(|skill| &skill.path).collect::<Vec<_>>()))
    });
    let mut data = json!({
        "session": plan.session,
        "project": plan.project,
        "dry_run": launched.is_none(),
        "transport": plan.transport,
        "roles": plan.roles.keys().map(|id| public_role(plan, id)).collect::<Vec<_>>(),
        "forced_specialists": plan.roles.iter().filter(|(_, spec)| spec.forced).map(|(id, _)| id).collect::<Vec<_>>(),
        "implementation_flow": plan.implementation_flow,
        "execution_profile": plan.execution_profile,
        "orchestration_config": plan.orchestration_config,
        "project_config": plan.project_config,
        "budget_policy": plan.allowance.budget_policy,
        "continuation_policy": {"version": 1, "max_repair_rounds": plan.allowance.max_repair_rounds},
        "context_capsule": {"present": context_chars.is_some(), "chars": context_chars.unwrap_or(0)},
        "workspace_capsule": workspace_capsule(brief.workspace_capsule.as_ref()),
        "worker_context_policy": {"version": 1, "overrides": by_role(plan, |_, spec| spec.context.map(|mode| json!(mode)))},
        "worker_resources": {"skill_discovery": false, "skills": skills},
        "coordination_protocol": {"name": "broker-v1", "version": 1, "payload_files": false, "polling": false},
        "monitor": {"kind": "broker/status"},
        "paths": {"state_root": paths::state_root(), "coordination": coordination, "observer_socket": socket},
        "state_retained_on_stop": true,
        "trust": {
            "child_bypass": plan.approve_project,
            "policy": if plan.approve_project { "approve" } else { "saved-or-global-policy" },
            "project_trusted": plan.trust_project,
        },
    });
    let added = json!({
        "headless": plan.headless,
        "checks": plan.checks,
        "check_seconds": plan.check_seconds,
        "silence_seconds": plan.silence_seconds,
        "limits": plan.allowance.ceilings,
        "worktree": plan.worktree,
        "setup": plan.setup,
        "notify": plan.notify,
        "writable": plan.writable,
        "protection": plan.protection,
        "sources": planned.origins,
        "warnings": planned.warnings,
        "summary": describe::summary(plan),
    });
    for (key, value) in added.as_object().into_iter().flatten() {
        data[key] = value.clone();
    }
    if plan.has_custom_roles() {
        data["custom_role_selection"] = custom_role_selection(plan, launched.is_some());
    }
    (data, if launched.is_some() { describe::started(planned) } else { describe::dry_run(planned) })
}

/// One element of the `roles` array. The provider and the model are empty where Pi is left to pick.
pub fn public_role(plan: &Plan, id: &RoleId) -> Value {
    let Some(spec) = plan.roles.get(id) else { return Value::Null };
    let (provider, model) = spec.model.as_ref().map_or(("", ""), |model| (&model.provider, &model.model));
    let mut role = json!({
        "name": id,
        "provider": provider,
        "model": model,
        "thinking": spec.thinking,
        "transport": plan.transport,
        "tool_policy": if id.is_implementer() { "default" } else { "workflow-read-only-with-bash" },
    });
    if let (Some(custom), Some(policy)) = (&spec.custom_role, &spec.custom_policy) {
        for (key, text) in [
            ("tool_policy", "custom-read-only-no-shell"),
            ("specialist_contract", custom.contract.as_str()),
            ("resource_verification", "not_checked"),
            ("activation_state", "enabled"),
            ("activation_source", &policy.activation_source),
            ("selection_source", &policy.selection_source),
            ("thinking_source", &policy.thinking_source),
        ] {
            role[key] = text.into();
        }
    }
    role
}

fn by_role(plan: &Plan, value: impl Fn(&RoleId, &RoleSpec) -> Option<Value>) -> Map<String, Value> {
    plan.roles.iter().filter_map(|(id, spec)| Some((id.to_string(), value(id, spec)?))).collect()
}

fn custom_role_selection(plan: &Plan, launched: bool) -> Value {
    json!({
        "launch_supported": true,
        "models": "exact-project-or-explicit-with-optional-profile-thinking",
        "resource_verification": if launched { "checked_at_selection_and_launch" } else { "checked_at_selection" },
        "roles": by_role(plan, |_, spec| {
            let mut policy = json!(spec.custom_policy.as_ref()?);
            policy["state"] = "enabled".into();
            Some(policy)
        }),
        "skills": by_role(plan, |_, spec| {
            Some(json!({"count": spec.custom_role.as_ref()?.skills.len(), "source": "registry-bound"}))
        }),
    })
}

fn workspace_capsule(capsule: Option<&WorkspaceCapsule>) -> Value {
    let encoded = capsule.map(capsule::encode);
    json!({
        "enabled": capsule.is_some(),
        "validation": if capsule.is_some() { "validated" } else { "disabled" },
        "schema_version": capsule.map(|capsule| capsule.schema_version),
        "bytes": encoded.as_ref().map_or(0, String::len),
        "digest": encoded.as_ref().map(Digest::of),
        "instruction_count": capsule.map_or(0, |capsule| capsule.instructions.len()),
        "marker_count": capsule.map_or(0, |capsule| capsule.markers.len()),
        "relevant_path_count": capsule.map_or(0, |capsule| capsule.relevant_paths.len()),
    })
}
