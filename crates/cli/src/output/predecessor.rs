//! A run of the predecessor's as `status` prints it.

use super::run::{
    BrokerRecord, Continuation, FileListing, NextStep, RoleWithState, RunIdentity, RunPaths, WorkflowPolicy,
};
use agents_core::workflow::Reason;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Serialize, JsonSchema)]
pub struct PredecessorStatus {
    #[serde(flatten)]
    pub identity: RunIdentity,
    #[serde(flatten)]
    pub settings: PredecessorSettings,
    pub manifest_version: u32,
    pub running: bool,
    pub paths: RunPaths,
    pub roles: Vec<RoleWithState>,
    pub approval: (),
    pub panes: [String; 0],
    #[serde(flatten)]
    pub listing: FileListing,
    /// Null before manifest 3, which had no broker.
    pub broker: Option<PredecessorBroker>,
}

/// As its manifest has them.
#[derive(Clone, Serialize, JsonSchema)]
pub struct PredecessorSettings {
    #[schemars(extend("const" = true))]
    pub predecessor: bool,
    pub execution_profile: Map<String, Value>,
    pub orchestration_config: Map<String, Value>,
    pub project_config: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct PredecessorBroker {
    pub workflow: PredecessorWorkflow,
    #[serde(flatten)]
    pub record: BrokerRecord,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct PredecessorWorkflow {
    pub state: Option<String>,
    /// What was stored, where `state` is `interrupted` because nothing runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_state: Option<String>,
    pub round: Option<u32>,
    pub reason: Option<Reason>,
    #[serde(flatten)]
    pub next: NextStep,
    pub updated_at: Option<String>,
    #[serde(flatten)]
    pub policy: WorkflowPolicy,
    pub continuation: Continuation,
}
