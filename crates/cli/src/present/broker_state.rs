//! The `broker` of a run's status: its workflow, and the state and usage of each role.

use crate::output::run::{
    BrokerRecord, Continuation, EventRange, Guardrails, NextStep, OpenAssignment, RepairPolicy, RoleState,
    SpecialistActivation, ThresholdReached, WorkflowPolicy,
};
use crate::output::usage::{AssignmentUsage, TotalUsage};
use agents_base::ids::Digest;
use agents_core::budget::{Crossing, Enforcement, Level, Metric, Scope};
use agents_core::roles::RoleId;
use agents_core::usage::Usage;
use agents_core::view::RunView;
use agents_core::workflow::{Reason, Reported, Stage, State};
use agents_host::clock::rfc3339;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Broker {
    pub workflow: Workflow,
    #[serde(flatten)]
    pub record: BrokerRecord,
}

/// Where a run stands, why, and what to type.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Workflow {
    state: State,
    stage: Stage,
    round: u32,
    reason: Option<Reason>,
    #[serde(flatten)]
    next: NextStep,
    /// A sentence. It quotes no user or model.
    explanation: String,
    waiting_role: Option<RoleId>,
    /// When it will try its provider again by itself. RFC 3339.
    waits_until: Option<String>,
    /// Names the approval, pause or question that the run rests on, for as long as that lasts.
    outcome_id: Option<Digest>,
    open_findings: usize,
    #[serde(flatten)]
    policy: WorkflowPolicy,
    continuation: Continuation,
    updated_at: String,
}

pub fn assignment_usage(report: &Reported) -> AssignmentUsage {
    AssignmentUsage {
        assignment_id: report.assignment.to_string(),
        kind: report.kind.to_string(),
        round: report.round,
        usage: Some((&report.usage).into()),
    }
}

/// The token count at which a warning is given.
fn soft_limit(view: &RunView, scope: Scope) -> Option<u64> {
    view.run.allowance.budget_policy.get(Level::Warning, scope, Metric::OperationalTokens)?.as_u64()
}

fn exceeds_soft_limit(view: &RunView, scope: Scope, usage: &Usage) -> bool {
    soft_limit(view, scope).is_some_and(|tokens| usage.operational_tokens() >= tokens)
}

fn threshold_reached(crossing: &Crossing) -> ThresholdReached {
    ThresholdReached {
        level: crossing.level.to_string(),
        scope: Some(crossing.scope.to_string()),
        metric: crossing.metric.to_string(),
        observed: crossing.observed,
        threshold: crossing.threshold,
    }
}

pub fn role(view: &RunView, id: &RoleId) -> RoleState {
    let role = &view.run.roles[id];
    let activity = role.activity.filter(|_| view.running);
    RoleState {
        role: id.clone(),
        state: view.role_state(id).into(),
        connected: view.is_connected(role),
        generation: Some(role.generation),
        activity: activity.map(|activity| activity.to_string()),
        activity_at: activity.map(|_| rfc3339(role.activity_at)),
        activity_sequence: Some(role.activity_sequence),
        assignment: role.assignment.as_ref().map(|open| OpenAssignment {
            id: open.id.to_string(),
            kind: open.kind.to_string(),
            round: open.round,
            state: open.state.to_string(),
        }),
        assignment_guardrails: role
            .assignment
            .iter()
            .flat_map(|open| &open.guardrails)
            .map(threshold_reached)
            .collect(),
        latest_assignment_usage: role.last_report.as_ref().map(assignment_usage),
        soft_budget_exceeded: exceeds_soft_limit(view, Scope::Role, &role.usage),
        total_tokens: role.usage.operational_tokens(),
        updated_at: rfc3339(role.activity_at),
        usage: (&role.usage).into(),
    }
}

pub fn workflow(view: &RunView) -> Workflow {
    let (run, status) = (&view.run, &view.status);
    let awaits_repair = matches!(run.stage, Stage::RepairLimit | Stage::NoProgress);
    Workflow {
        state: status.state,
        stage: run.stage,
        round: run.round,
        reason: status.reason,
        next: status.next.clone().into(),
        explanation: status.explanation.clone(),
        waiting_role: status.role.clone(),
        waits_until: status.waits_until.map(rfc3339),
        outcome_id: agents_core::observer::outcome_id(run, status),
        open_findings: run.findings.len(),
        policy: (&view.manifest.plan).into(),
        continuation: Continuation {
            policy: RepairPolicy { version: 1, max_repair_rounds: run.allowance.max_repair_rounds },
            repair_rounds_admitted: run.repairs,
            pause_reason: status.reason.filter(|_| awaits_repair),
            pending_repair_round: awaits_repair.then_some(run.round),
        },
        updated_at: rfc3339(run.updated_at),
    }
}

pub fn total_usage(view: &RunView) -> TotalUsage {
    let total = view.run.usage();
    TotalUsage {
        usage: (&total).into(),
        total_tokens: total.operational_tokens(),
        soft_total_tokens: Some(soft_limit(view, Scope::Run).unwrap_or(0)),
        soft_role_tokens: Some(soft_limit(view, Scope::Role).unwrap_or(0)),
        soft_total_budget_exceeded: exceeds_soft_limit(view, Scope::Run, &total),
        working_seconds: Some(view.run.moving_millis / 1000),
    }
}

pub fn broker(view: &RunView) -> Broker {
    let run = &view.run;
    let activations = run.roles.iter().filter_map(|(id, role)| {
        role.activation.map(|activation| SpecialistActivation {
            role: id.to_string(),
            round: activation.round,
            decision: activation.rule.decision().into(),
            rule_id: activation.rule.id(id),
            forced: view.manifest.plan.roles[id].forced,
        })
    });
    let latest = view.recent.last().map_or(0, |event| event.sequence);
    let record = BrokerRecord {
        roles: run.roles.keys().map(|id| role(view, id)).collect(),
        usage: total_usage(view),
        guardrails: Guardrails::new(run.allowance.budget_policy.enforcement == Enforcement::Hard),
        event_cursor: EventRange { earliest_retained: Some(1), latest },
        specialist_activations: activations.collect(),
    };
    Broker { workflow: workflow(view), record }
}
