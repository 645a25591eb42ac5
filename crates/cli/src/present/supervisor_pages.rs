//! The Supervisor API's lists of sessions, runs and events, and its look-up of a command.

use super::stored::Stored;
use crate::output::events::{EventPage, GivenCommand, WorkerRegistry};
use crate::output::run::RunName;
use crate::present::projection;
use crate::present::supervisor_api::{ApiVersion, ListedRun, RunAddress, Runtime};
use agents_base::ids::Id;
use agents_base::limits::PAGE_ITEMS;
use agents_base::{Error, Result};
use agents_core::roles::RoleId;
use agents_run::store::catalog;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A run that cannot be read.
#[derive(Serialize, JsonSchema)]
struct RunIssue {
    #[serde(flatten)]
    name: RunName,
    code: String,
    message: String,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionList {
    #[serde(flatten)]
    version: ApiVersion,
    sessions: Vec<LatestRun>,
    issues: Vec<RunIssue>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct LatestRun {
    #[serde(flatten)]
    run: ListedRun,
    /// How many later runs of this name cannot be read.
    run_issue_count: usize,
    runs_truncated: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionRuns {
    #[serde(flatten)]
    version: ApiVersion,
    session: String,
    runs: Vec<ListedRun>,
    issues: Vec<RunIssue>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct EventsByRole {
    #[serde(flatten)]
    version: ApiVersion,
    #[serde(flatten)]
    address: RunAddress,
    roles: Vec<RoleEvents>,
}

#[derive(Serialize, JsonSchema)]
struct RoleEvents {
    role: RoleId,
    #[serde(flatten)]
    page: EventPage,
    /// Only with the journal of one of the predecessor's RPC workers.
    #[serde(skip_serializing_if = "Option::is_none")]
    registry: Option<WorkerRegistry>,
    runtime: Runtime,
    worker: (),
}

#[derive(Serialize, JsonSchema)]
pub struct CommandLookup {
    #[serde(flatten)]
    version: ApiVersion,
    #[serde(flatten)]
    address: RunAddress,
    role: RoleId,
    command: FoundCommand,
}

#[derive(Serialize, JsonSchema)]
struct FoundCommand {
    #[serde(flatten)]
    command: GivenCommand,
    terminal: bool,
}

pub fn invalid_cursor(message: String) -> Error {
    Error::refused("invalid_arguments", message, "Give each included role at most one --cursor ROLE=SEQUENCE.")
}

/// A run that cannot be read becomes an issue, and hides no other.
fn identity(dir: &RunDir, issues: &mut Vec<RunIssue>) -> Option<ListedRun> {
    let issue = |error: Error| RunIssue { name: projection::name(dir), code: error.code, message: error.message };
    Stored::open(dir).map(|run| run.recorded.listed()).map_err(|error| issues.push(issue(error))).ok()
}

pub fn sessions() -> SessionList {
    let (mut sessions, mut issues, mut listed, mut truncated) = (Vec::new(), Vec::new(), BTreeSet::new(), false);
    for dir in catalog::all() {
        if listed.contains(dir.session()) {
            continue;
        }
        truncated = sessions.len() == PAGE_ITEMS as usize;
        if truncated {
            break;
        }
        if let Some(run) = identity(&dir, &mut issues) {
            let run_issue_count = issues.iter().filter(|issue| issue.name.session == dir.session()).count();
            sessions.push(LatestRun { run, run_issue_count, runs_truncated: false });
            listed.insert(dir.session().to_owned());
        }
    }
    SessionList { version: ApiVersion::default(), sessions, issues, truncated }
}

pub fn runs(session: &str, limit: usize) -> SessionRuns {
    let (mut unread, mut issues) = (catalog::of_session(session).into_iter(), Vec::new());
    let runs: Vec<_> = unread.by_ref().filter_map(|dir| identity(&dir, &mut issues)).take(limit).collect();
    SessionRuns {
        version: ApiVersion::default(),
        session: session.into(),
        runs,
        issues,
        truncated: unread.next().is_some(),
    }
}

pub fn events(run: &Stored, wanted: Vec<RoleId>, given: Vec<(RoleId, u64)>, limit: u32) -> Result<EventsByRole> {
    wanted.iter().try_for_each(|role| run.require(role))?;
    let mut roles = if wanted.is_empty() { run.recorded.role_names() } else { wanted };
    let mut seen = BTreeSet::new();
    roles.retain(|role| seen.insert(role.clone()));
    let mut cursors = BTreeMap::new();
    for (role, sequence) in given {
        run.require(&role)?;
        if !roles.contains(&role) || cursors.insert(role.clone(), sequence).is_some() {
            return Err(invalid_cursor(format!("The cursor of {role} is repeated, or that role is not included.")));
        }
    }
    let pages = roles.into_iter().map(|role| {
        let page = run.page(Some(&role), cursors.get(&role).copied().unwrap_or(0), limit)?;
        let journal = if run.recorded.event_range().is_none() { run.journal_page(&role, 0, 0)? } else { None };
        let registry = journal.map(|(_, registry)| registry);
        Ok(RoleEvents { role, page, registry, runtime: Runtime::default(), worker: () })
    });
    Ok(EventsByRole {
        version: ApiVersion::default(),
        address: run.recorded.address(),
        roles: pages.collect::<Result<_>>()?,
    })
}

pub fn command(run: &Stored, role: RoleId, id: &Id) -> Result<CommandLookup> {
    run.require(&role)?;
    let command = run.command(&role, id)?.ok_or_else(|| {
        let hint = "Check the role and the id. A command that was never accepted can be given again under that id.";
        Error::refused("command_not_found", format!("This run has accepted no command {id} for {role}."), hint)
    })?;
    let terminal = !matches!(command.status.as_str(), "received" | "accepted" | "started");
    let command = FoundCommand { command, terminal };
    Ok(CommandLookup { version: ApiVersion::default(), address: run.recorded.address(), role, command })
}
