//! A [`RunView`] as `status` and `list` print it: the predecessor's keys, with ours beside them. Metadata only.

use super::broker_state::{self, Broker, Workflow};
use super::concerns::{self, ConcernState, EvidenceState};
use crate::output::run::{
    FileListing, RoleWithState, RunFolder, RunIdentity, RunName, RunPaths, RunRole, RunWorkspace,
};
use crate::output::usage::UsageFigures;
use crate::plan::{self, Settings};
use agents_base::gate::{CheckResult, Counts};
use agents_base::shell_policy::{Confinement, Protection};
use agents_core::budget::Ceilings;
use agents_core::roles::RoleId;
use agents_core::view::RunView;
use agents_run::panes::Pane;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

/// What `status` and `list` both say of a run.
#[derive(Serialize, JsonSchema)]
pub struct RunOverview {
    #[serde(flatten)]
    pub identity: RunIdentity,
    #[serde(flatten)]
    pub settings: Settings,
    pub headless: bool,
    pub paths: RunPaths,
    /// Whether its supervisor is running.
    running: bool,
    approval: Option<ApprovalState>,
}

#[derive(Serialize, JsonSchema)]
struct ApprovalState {
    tree: Option<String>,
    /// Whether the files are still that tree; null if this command did not look.
    current: Option<bool>,
    /// False outside git, where nothing ties the approval to the files.
    bound: bool,
    round: u32,
    receipt: PathBuf,
    /// The commit that `land` made of it.
    landed: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct RunStatus {
    #[serde(flatten)]
    pub overview: RunOverview,
    protection: Protection,
    confinement: Confinement,
    workspace: RunWorkspace,
    limits: Limits,
    /// On the latest candidate.
    checks: Vec<CheckOutcome>,
    concerns: Vec<ConcernState>,
    evidence: EvidenceState,
    reproductions: Vec<concerns::ReproducerState>,
    pub roles: Vec<RoleWithState>,
    panes: Vec<Pane>,
    #[serde(flatten)]
    listing: FileListing,
    pub broker: Broker,
}

#[derive(Serialize, JsonSchema)]
struct Limits {
    #[serde(flatten)]
    ceilings: Ceilings,
    max_repair_rounds: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct CheckOutcome {
    command: String,
    passed: bool,
    /// Null if it was killed at its time limit.
    exit: Option<i32>,
    millis: u64,
    /// Absent if no runner was heard.
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
    /// The base's counts; absent also if the base was not tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    base_counts: Option<Counts>,
}

impl From<&CheckResult> for CheckOutcome {
    fn from(result: &CheckResult) -> Self {
        let CheckResult { command, exit, millis, counts, base_counts } = result.clone();
        Self { command, passed: result.passed(), exit, millis, counts, base_counts }
    }
}

/// One entry of `list`.
#[derive(Serialize, JsonSchema)]
pub struct RunSummary {
    #[serde(flatten)]
    overview: RunOverview,
    #[schemars(extend("const" = true))]
    valid: bool,
    /// It names the run in any command.
    id: String,
    /// Of its task.
    title: String,
    roles: Vec<RunRole>,
    dashboard: Dashboard,
}

#[derive(Serialize, JsonSchema)]
struct Dashboard {
    available: bool,
    roles: RoleCount,
    usage: UsageFigures,
    workflow: Workflow,
}

#[derive(Serialize, JsonSchema)]
pub struct RoleCount {
    pub connected: usize,
    pub total: usize,
}

pub fn name(dir: &RunDir) -> RunName {
    RunName { session: dir.session().into(), run_id: dir.run_id().into() }
}

/// The role as it is now: `restart` may have changed its model, and Pi may have picked one.
pub fn role(view: &RunView, id: &RoleId) -> RunRole {
    let role = &view.run.roles[id];
    let mut planned = plan::public_role(&view.manifest.plan, id);
    planned.thinking = role.thinking.to_string();
    if let Some(model) = role.model.clone() {
        planned.provider = model.provider;
        planned.model = model.model;
    }
    RunRole { planned, pane_id: role.pane.clone() }
}

fn overview(view: &RunView) -> RunOverview {
    let (manifest, plan) = (&view.manifest, &view.manifest.plan);
    let dir = RunDir::new(&manifest.coord);
    let approval = view.run.approval.as_ref().map(|approval| ApprovalState {
        tree: approval.tree.clone(),
        current: view.approval_current,
        bound: approval.tree.is_some(),
        round: approval.round,
        receipt: dir.receipt_path(&approval.receipt),
        landed: view.run.landing.as_ref().filter(|_| view.is_landed()).map(|landing| landing.commit.clone()),
    });
    RunOverview {
        identity: RunIdentity {
            name: RunName { session: plan.session.to_string(), run_id: manifest.run_id.clone() },
            created_at: manifest.created_at.clone(),
            project: plan.project.clone(),
            transport: plan.transport,
        },
        settings: plan.into(),
        headless: plan.headless,
        paths: RunPaths { observer_socket: dir.socket().ok(), folder: RunFolder { coordination: dir.path } },
        running: view.running,
        approval,
    }
}

pub fn status(view: &RunView, panes: &[Pane]) -> RunStatus {
    let (manifest, run) = (&view.manifest, &view.run);
    let results = run.candidate.iter().flat_map(|candidate| &candidate.checks);
    let checks = results.map(CheckOutcome::from);
    let with_state = |id| RoleWithState { role: role(view, id), broker_state: Some(broker_state::role(view, id)) };
    RunStatus {
        overview: overview(view),
        protection: manifest.plan.protection,
        confinement: manifest.plan.confinement(),
        workspace: (&manifest.workspace).into(),
        limits: Limits { ceilings: run.allowance.ceilings, max_repair_rounds: run.allowance.max_repair_rounds },
        checks: checks.collect(),
        concerns: concerns::states(view),
        evidence: concerns::evidence(view),
        reproductions: concerns::reproductions(view),
        roles: run.roles.keys().map(with_state).collect(),
        panes: panes.to_vec(),
        listing: FileListing::default(),
        broker: broker_state::broker(view),
    }
}

pub fn summary(view: &RunView, id: String, title: String) -> RunSummary {
    let connected = view.run.roles.values().filter(|role| view.is_connected(role)).count();
    RunSummary {
        overview: overview(view),
        valid: true,
        id,
        title,
        roles: view.run.roles.keys().map(|id| role(view, id)).collect(),
        dashboard: Dashboard {
            available: true,
            roles: RoleCount { connected, total: view.run.roles.len() },
            usage: (&view.run.usage()).into(),
            workflow: broker_state::workflow(view),
        },
    }
}
