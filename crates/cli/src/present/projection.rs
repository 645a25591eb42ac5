//! A [`RunView`] in the predecessor's JSON shapes, with our own keys beside its keys. Metadata only.

use crate::host::clock::rfc3339;
use crate::host::panes::Pane;
use crate::plan;
use crate::store::run_dir::RunDir;
use agents_core::budget::{Enforcement, Level, Metric, Scope};
use agents_core::roles::RoleId;
use agents_core::usage::Usage;
use agents_core::view::RunView;
use agents_core::workflow::{Reported, Stage};
use serde_json::{Value, json};

/// `base` with the keys of `more` added or replaced.
pub fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}

pub fn usage(usage: &Usage) -> Value {
    let derived = json!({
        "actual_provider_usage_only": true,
        "operational_tokens": usage.operational_tokens(),
        "context_percent": usage.context_percent(),
    });
    merged(json!(usage), derived)
}

pub fn assignment_usage(report: &Reported) -> Value {
    json!({"assignment_id": report.assignment, "kind": report.kind, "round": report.round, "usage": usage(&report.usage)})
}

/// The token count at which a warning is given, and whether `usage` has reached it.
fn soft_limit(view: &RunView, scope: Scope, usage: &Usage) -> (u64, bool) {
    let threshold = view.run.allowance.budget_policy.get(Level::Warning, scope, Metric::OperationalTokens);
    let tokens = threshold.and_then(serde_json::Number::as_u64);
    (tokens.unwrap_or(0), tokens.is_some_and(|tokens| usage.operational_tokens() >= tokens))
}

pub fn role_state(view: &RunView, id: &RoleId) -> Value {
    let role = &view.run.roles[id];
    let (assignment, activity) = (role.assignment.as_ref(), role.activity.filter(|_| view.running));
    let state = json!({
        "role": id,
        "state": view.role_state(id),
        "connected": view.is_connected(role),
        "generation": role.generation,
        "activity": activity,
        "activity_at": activity.map(|_| rfc3339(role.activity_at)),
        "activity_sequence": role.activity_sequence,
        "assignment": assignment.map(|open| json!({"id": open.id, "kind": open.kind, "round": open.round, "state": open.state})),
        "assignment_guardrails": assignment.map_or(&[][..], |open| &open.guardrails),
        "latest_assignment_usage": role.last_report.as_ref().map(assignment_usage),
        "soft_budget_exceeded": soft_limit(view, Scope::Role, &role.usage).1,
        "total_tokens": role.usage.operational_tokens(),
        "updated_at": rfc3339(role.activity_at),
    });
    merged(usage(&role.usage), state)
}

/// The role as it is now: `restart` may have changed its model, and Pi may have picked one.
pub fn role(view: &RunView, id: &RoleId) -> Value {
    let role = &view.run.roles[id];
    let now = json!({"pane_id": role.pane, "thinking": role.thinking});
    merged(merged(plan::public_role(&view.manifest.plan, id), now), json!(role.model))
}

pub fn roles(view: &RunView, more: impl Fn(&RoleId) -> Value) -> Vec<Value> {
    view.run.roles.keys().map(|id| merged(role(view, id), more(id))).collect()
}

pub fn workflow(view: &RunView) -> Value {
    let (run, plan, status) = (&view.run, &view.manifest.plan, &view.status);
    let awaits_repair = matches!(run.stage, Stage::RepairLimit | Stage::NoProgress);
    let contexts = plan.roles.iter().filter_map(|(id, spec)| Some((id.to_string(), json!(spec.context?))));
    json!({
        "state": status.state,
        "stage": run.stage,
        "round": run.round,
        "reason": status.reason,
        "next": status.next.as_ref().map(ToString::to_string),
        "explanation": status.explanation,
        "waiting_role": status.role,
        "outcome_id": agents_core::observer::outcome_id(run, status),
        "open_findings": run.findings.len(),
        "implementation_flow": plan.implementation_flow,
        "forced_specialists": plan.roles.iter().filter(|(_, spec)| spec.forced).map(|(id, _)| id).collect::<Vec<_>>(),
        "continuation": {
            "version": 1,
            "max_repair_rounds": run.allowance.max_repair_rounds,
            "repair_rounds_admitted": run.repairs,
            "pause_reason": status.reason.as_ref().filter(|_| awaits_repair),
            "pending_repair_round": awaits_repair.then_some(run.round),
        },
        "worker_context_policy": {"version": 1, "overrides": contexts.collect::<serde_json::Map<_, _>>()},
        "updated_at": rfc3339(run.updated_at),
    })
}

pub fn total_usage(view: &RunView) -> Value {
    let total = view.run.usage();
    let (soft_total_tokens, exceeded) = soft_limit(view, Scope::Run, &total);
    let against_limits = json!({
        "total_tokens": total.operational_tokens(),
        "soft_total_tokens": soft_total_tokens,
        "soft_role_tokens": soft_limit(view, Scope::Role, &total).0,
        "soft_total_budget_exceeded": exceeded,
        "working_seconds": view.run.moving_millis / 1000,
    });
    merged(usage(&total), against_limits)
}

pub fn guardrails(view: &RunView) -> Value {
    let hard = view.run.allowance.budget_policy.enforcement == Enforcement::Hard;
    json!({"mode": if hard { "enforced" } else { "observational" }, "payload_bodies_included": false})
}

pub fn event_cursor(view: &RunView) -> Value {
    json!({"earliest_retained": 1, "latest": view.recent.last().map_or(0, |event| event.sequence)})
}

/// What every shape that describes a run begins with.
pub fn identity(view: &RunView) -> Value {
    let (manifest, plan) = (&view.manifest, &view.manifest.plan);
    json!({
        "session": plan.session,
        "run_id": manifest.run_id,
        "created_at": manifest.created_at,
        "project": plan.project,
        "transport": plan.transport,
        "execution_profile": plan.execution_profile,
        "orchestration_config": plan.orchestration_config,
        "project_config": plan.project_config,
        "headless": plan.headless,
        "paths": {"coordination": manifest.coord, "observer_socket": RunDir::new(&manifest.coord).socket().ok()},
        "roles": roles(view, |_| Value::Null),
    })
}

fn approval(view: &RunView) -> Option<Value> {
    let approval = view.run.approval.as_ref()?;
    Some(json!({
        "tree": approval.tree,
        "current": view.approval_current,
        "bound": approval.tree.is_some(),
        "round": approval.round,
        "receipt": RunDir::new(&view.manifest.coord).receipt_path(&approval.receipt),
        "landed": view.run.landing.as_ref().filter(|_| view.is_landed()).map(|landing| &landing.commit),
    }))
}

pub fn status(view: &RunView, panes: &[Pane]) -> Value {
    let (manifest, run) = (&view.manifest, &view.run);
    let activations = run.roles.iter().filter_map(|(id, role)| {
        let (round, rule) = role.activation.map(|activation| (activation.round, activation.rule))?;
        let forced = manifest.plan.roles[id].forced;
        Some(json!({"role": id, "round": round, "decision": rule.decision(), "rule_id": rule.id(id), "forced": forced}))
    });
    let checks = run.candidate.iter().flat_map(|candidate| &candidate.checks);
    let checks = manifest.plan.checks.iter().zip(checks).map(|(command, result)| {
        merged(
            json!(agents_core::stored::form::Stored::to_form(result)),
            json!({"command": command, "passed": result.passed()}),
        )
    });
    let own = json!({
        "running": view.running,
        "approval": approval(view),
        "protection": manifest.plan.protection,
        "workspace": manifest.workspace,
        "limits": merged(json!(run.allowance.ceilings), json!({"max_repair_rounds": run.allowance.max_repair_rounds})),
        "checks": checks.collect::<Vec<_>>(),
        "roles": roles(view, |id| json!({"broker_state": role_state(view, id)})),
        "panes": panes,
        "files": [],
        "truncated": {"files": false, "panes": false},
        "broker": {
            "workflow": workflow(view),
            "roles": run.roles.keys().map(|id| role_state(view, id)).collect::<Vec<_>>(),
            "usage": total_usage(view),
            "guardrails": guardrails(view),
            "event_cursor": event_cursor(view),
            "specialist_activations": activations.collect::<Vec<_>>(),
        },
    });
    merged(identity(view), own)
}

/// One entry of `list`.
pub fn summary(view: &RunView) -> Value {
    let connected = view.run.roles.values().filter(|role| view.is_connected(role)).count();
    let dashboard = json!({
        "available": true,
        "roles": {"connected": connected, "total": view.run.roles.len()},
        "usage": usage(&view.run.usage()),
        "workflow": workflow(view),
    });
    merged(
        identity(view),
        json!({"valid": true, "running": view.running, "approval": approval(view), "dashboard": dashboard}),
    )
}
