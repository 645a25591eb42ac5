//! A run of the predecessor's in `status` and `list`.

use super::projection::RoleCount;
use super::supervisor_api::{ListedRun, Recorded};
use super::text;
use crate::output::predecessor::{PredecessorStatus, PredecessorWorkflow};
use crate::output::run::RoleWithState;
use crate::output::table;
use crate::output::usage::{TotalUsage, UsageFigures};
use crate::predecessor::Retained;
use agents_base::Result;
use agents_core::workflow::Reason;
use agents_host::tmux::Tmux;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

/// Its entry in `list`.
#[derive(Serialize, JsonSchema)]
pub struct PredecessorSummary {
    #[serde(flatten)]
    run: ListedRun,
    #[schemars(extend("const" = true))]
    valid: bool,
    running: bool,
    dashboard: PredecessorDashboard,
}

#[derive(Serialize, JsonSchema)]
struct PredecessorDashboard {
    available: bool,
    roles: RoleCount,
    usage: Option<TotalUsage>,
    workflow: Option<PredecessorWorkflow>,
}

/// Its `status`. The predecessor's workers live in a tmux session, and without it nothing recorded as moving moves.
pub fn status(dir: &RunDir) -> Result<PredecessorStatus> {
    let mut status = Retained::open(dir)?.status()?;
    let latest = agents_run::store::catalog::of_session(dir.session()).first() == Some(dir);
    status.running = latest && Tmux::default().has_session(dir.session());
    if let Some(workflow) = status.broker.as_mut().map(|broker| &mut broker.workflow)
        && !status.running
        && !matches!(workflow.state.as_deref(), None | Some("ready" | "needs_attention" | "uncertain"))
    {
        workflow.recorded_state = workflow.state.replace("interrupted".into());
        workflow.reason = Some(Reason::NoProcess);
    }
    Ok(status)
}

pub fn state(status: &PredecessorStatus) -> &str {
    status.broker.as_ref().and_then(|broker| broker.workflow.state.as_deref()).unwrap_or("retained")
}

pub fn round(status: &PredecessorStatus) -> String {
    text::or_dash(status.broker.as_ref().and_then(|broker| broker.workflow.round))
}

pub fn cost(usage: Option<&UsageFigures>) -> String {
    text::or_dash(usage.and_then(|usage| usage.spending.cost_total).map(|cost| format!("${cost:.2}")))
}

pub fn words(status: &PredecessorStatus) -> String {
    let row = |RoleWithState { role, broker_state }: &RoleWithState| {
        let state = broker_state.as_ref();
        vec![
            role.planned.name.to_string(),
            text::or_dash(state.map(|state| &state.state)),
            format!("{}/{}", role.planned.provider, role.planned.model),
            text::or_dash(state.map(|state| format!("{} tokens", text::tokens(state.total_tokens)))),
            cost(state.map(|state| &state.usage)),
        ]
    };
    format!(
        "{}: {}, round {}\nMade by pi-tmux-orchestrator (manifest {}), so it can only be read.\n\nProject  {}\nFiles    {}\n\n{}",
        status.identity.name.session,
        state(status),
        round(status),
        status.manifest_version,
        status.identity.project.display(),
        status.paths.folder.coordination.display(),
        table(&status.roles.iter().map(row).collect::<Vec<_>>()),
    )
}

pub fn summary(status: PredecessorStatus) -> PredecessorSummary {
    let (running, broker) = (status.running, status.broker.as_ref());
    let states = status.roles.iter().filter_map(|role| role.broker_state.as_ref());
    let connected = states.filter(|state| running && state.connected).count();
    let dashboard = PredecessorDashboard {
        available: broker.is_some(),
        roles: RoleCount { connected, total: status.roles.len() },
        usage: broker.map(|broker| broker.record.usage.clone()),
        workflow: broker.map(|broker| broker.workflow.clone()),
    };
    PredecessorSummary { run: Recorded::from(status).listed(), valid: true, running, dashboard }
}
