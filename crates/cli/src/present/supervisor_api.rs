//! The shapes of Supervisor API version 2, cut from a run's `status`. They say what is stored, never what is alive.

use super::broker_state::Workflow;
use super::projection::RunStatus;
use crate::output::predecessor::{PredecessorSettings, PredecessorStatus, PredecessorWorkflow};
use crate::output::run::{
    BrokerRecord, EventRange, Guardrails, RoleState, RoleWithState, RunFolder, RunIdentity, RunName, RunRole,
};
use crate::output::usage::{AssignmentUsage, ContextUse, Spending, TotalUsage};
use crate::plan::Settings;
use agents_core::manifest::Transport;
use agents_core::roles::RoleId;
use schemars::JsonSchema;
use serde::Serialize;

crate::constant_output! {
    ApiVersion { api_version: &'static str = "2" }
    Runtime { liveness: &'static str = "not-observed", source: &'static str = "retained-broker-state" }
    UsageSemantics {
        assignment: &'static str = "what one assignment used; fixed once its report is accepted",
        cost: &'static str = "as the provider reported it",
        cumulative: &'static str = "all that a role has used in this run",
        operational_tokens: &'static str =
            "the sum of input, output, cache read and cache write tokens; no price follows from it",
        payload_bodies_included: bool = false,
    }
}

/// What every answer about one run begins with.
#[derive(Serialize, JsonSchema)]
pub struct RunAddress {
    #[serde(flatten)]
    pub name: RunName,
    pub paths: RunFolder,
}

#[derive(Clone, Serialize, JsonSchema)]
struct StoredRun {
    #[serde(flatten)]
    identity: RunIdentity,
    #[serde(flatten)]
    settings: AnySettings,
    paths: RunFolder,
    durable_workers: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged)]
enum AnySettings {
    Ours(Settings),
    Predecessor(PredecessorSettings),
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(untagged)]
enum AnyWorkflow {
    Ours(Workflow),
    Predecessor(PredecessorWorkflow),
}

#[derive(Serialize, JsonSchema)]
pub struct ListedRun {
    #[serde(flatten)]
    run: StoredRun,
    roles: Vec<RunRole>,
}

#[derive(Serialize, JsonSchema)]
pub struct RunSnapshot {
    #[serde(flatten)]
    version: ApiVersion,
    #[serde(flatten)]
    run: StoredRun,
    coordination: Option<&'static str>,
    host_adapter: HostAdapter,
    roles: Vec<RoleSnapshot>,
    workflow: Option<AnyWorkflow>,
    usage: Option<TotalUsage>,
    guardrails: Option<Guardrails>,
}

#[derive(Serialize, JsonSchema)]
struct HostAdapter {
    name: &'static str,
    runtime_status: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct RoleSnapshot {
    #[serde(flatten)]
    role: RunRole,
    event_cursor: Option<EventRange>,
    runtime: RoleRuntime,
    worker: (),
}

#[derive(Serialize, JsonSchema)]
struct RoleRuntime {
    #[serde(flatten)]
    runtime: Runtime,
    state: Option<RoleState>,
}

#[derive(Serialize, JsonSchema)]
pub struct UsagePage {
    #[serde(flatten)]
    version: ApiVersion,
    #[serde(flatten)]
    address: RunAddress,
    available: bool,
    availability: &'static str,
    assignment_count: usize,
    assignment_usage_unavailable: usize,
    cumulative: Option<Spending>,
    roles: Vec<RoleUsage>,
    limit: usize,
    truncated: bool,
    semantics: UsageSemantics,
}

#[derive(Serialize, JsonSchema)]
struct RoleUsage {
    role: RoleId,
    cumulative: RoleSpending,
    assignments: Vec<AssignmentUsage>,
}

#[derive(Serialize, JsonSchema)]
struct RoleSpending {
    #[serde(flatten)]
    spending: Spending,
    #[serde(flatten)]
    context: ContextUse,
}

/// The status of a run of either program, as far as this API reads it.
pub struct Recorded {
    run: StoredRun,
    headless: bool,
    roles: Vec<RoleWithState>,
    workflow: Option<AnyWorkflow>,
    broker: Option<BrokerRecord>,
}

impl From<RunStatus> for Recorded {
    fn from(RunStatus { overview, roles, broker, .. }: RunStatus) -> Self {
        let run = StoredRun {
            identity: overview.identity,
            settings: AnySettings::Ours(overview.settings),
            paths: overview.paths.folder,
            durable_workers: true,
        };
        let workflow = Some(AnyWorkflow::Ours(broker.workflow));
        Self { run, headless: overview.headless, roles, workflow, broker: Some(broker.record) }
    }
}

impl From<PredecessorStatus> for Recorded {
    fn from(PredecessorStatus { identity, settings, paths, roles, broker, .. }: PredecessorStatus) -> Self {
        let run = StoredRun {
            durable_workers: broker.is_some() || identity.transport == Transport::Rpc,
            identity,
            settings: AnySettings::Predecessor(settings),
            paths: paths.folder,
        };
        let (workflow, broker) =
            broker.map(|broker| (AnyWorkflow::Predecessor(broker.workflow), broker.record)).unzip();
        Self { run, headless: false, roles, workflow, broker }
    }
}

impl Recorded {
    pub fn role_names(&self) -> Vec<RoleId> {
        self.roles.iter().map(|member| member.role.planned.name.clone()).collect()
    }

    /// Absent where the run had no broker.
    pub fn event_range(&self) -> Option<EventRange> {
        self.broker.as_ref().map(|broker| broker.event_cursor)
    }

    pub fn address(&self) -> RunAddress {
        RunAddress { name: self.run.identity.name.clone(), paths: self.run.paths.clone() }
    }

    pub fn listed(self) -> ListedRun {
        ListedRun { run: self.run, roles: self.roles.into_iter().map(|member| member.role).collect() }
    }

    pub fn snapshot(self) -> RunSnapshot {
        let event_cursor = self.event_range();
        let role = |RoleWithState { role, broker_state }| RoleSnapshot {
            role,
            event_cursor,
            runtime: RoleRuntime { runtime: Runtime::default(), state: broker_state },
            worker: (),
        };
        let coordination = self.broker.as_ref().map(|_| "broker-v1");
        let (usage, guardrails) = self.broker.map(|broker| (broker.usage, broker.guardrails)).unzip();
        RunSnapshot {
            version: ApiVersion::default(),
            run: self.run,
            coordination,
            host_adapter: HostAdapter {
                name: if self.headless { "none" } else { "tmux" },
                runtime_status: "not_observed",
            },
            roles: self.roles.into_iter().map(role).collect(),
            workflow: self.workflow,
            usage,
            guardrails,
        }
    }

    /// `assignments` are all of the run's, oldest first; the latest `limit` are given.
    pub fn usage(&self, assignments: &[(RoleId, AssignmentUsage)], limit: usize) -> UsagePage {
        let page = &assignments[assignments.len().saturating_sub(limit)..];
        let role = |state: &RoleState| RoleUsage {
            role: state.role.clone(),
            cumulative: RoleSpending { spending: state.usage.spending.clone(), context: state.usage.context.clone() },
            assignments: page.iter().filter(|(id, _)| *id == state.role).map(|(_, used)| used.clone()).collect(),
        };
        let available = self.broker.is_some();
        UsagePage {
            version: ApiVersion::default(),
            address: self.address(),
            available,
            availability: if available { "available" } else { "unavailable" },
            assignment_count: page.len(),
            assignment_usage_unavailable: page.iter().filter(|(_, assignment)| assignment.usage.is_none()).count(),
            cumulative: self.broker.as_ref().map(|broker| broker.usage.usage.spending.clone()),
            roles: self.broker.iter().flat_map(|broker| &broker.roles).map(role).collect(),
            limit,
            truncated: page.len() < assignments.len(),
            semantics: UsageSemantics::default(),
        }
    }
}
