//! `supervisor`.

use super::events::Limit;
use super::stored::Stored;
use crate::commands::runs::Target;
use crate::output::events::{EventPage, GivenCommand, WorkerRegistry};
use crate::output::run::RunName;
use crate::output::{Outcome, Output, to_json};
use crate::present::capabilities::Capabilities;
use crate::present::projection;
use crate::present::supervisor_api::{ApiVersion, ListedRun, RunAddress, RunSnapshot, Runtime, UsagePage};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::ids::Id;
use agents_base::limits::PAGE_ITEMS;
use agents_base::{Error, Result};
use agents_core::roles::RoleId;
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
struct SessionList {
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
struct SessionRuns {
    #[serde(flatten)]
    version: ApiVersion,
    session: String,
    runs: Vec<ListedRun>,
    issues: Vec<RunIssue>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct EventsByRole {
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
struct CommandLookup {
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

crate::outputs! {
    Capabilities => ["supervisor capabilities"],
    SessionList => ["supervisor sessions"],
    SessionRuns => ["supervisor runs"],
    RunSnapshot => ["supervisor snapshot"],
    UsagePage => ["supervisor usage"],
    EventsByRole => ["supervisor events"],
    CommandLookup => ["supervisor command"],
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Describe this API and its limits
    Capabilities,
    /// List each session's latest run, newest first
    Sessions,
    /// List one session's runs, newest first
    Runs {
        /// The run's name [default: that of this project's run]
        session: Option<String>,
        #[command(flatten)]
        page: Limit,
    },
    /// Give a run's stored state
    Snapshot(Target),
    /// Give a run's usage by role and by assignment
    Usage {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        page: Limit,
    },
    /// Give a page of events for each role, each with its own cursor
    Events {
        #[command(flatten)]
        target: Target,
        /// A role to include; repeatable [default: all]
        #[arg(long)]
        role: Vec<RoleId>,
        /// Begin that role's page after this sequence number; repeatable
        #[arg(long, value_name = "ROLE=SEQUENCE", value_parser = cursor)]
        cursor: Vec<(RoleId, u64)>,
        #[command(flatten)]
        page: Limit,
    },
    /// Say whether a command was accepted
    #[command(name = "command")]
    Lookup {
        #[command(flatten)]
        target: Target,
        /// The role that it was for
        #[arg(long)]
        role: RoleId,
        /// The id that it was given, or that its answer named
        #[arg(long, value_name = "ID")]
        command_id: Id,
    },
}

fn invalid_cursor(message: String) -> Error {
    Error::refused("invalid_arguments", message, "Give each included role at most one --cursor ROLE=SEQUENCE.")
}

fn cursor(text: &str) -> Result<(RoleId, u64)> {
    let parts = text.split_once('=').and_then(|(role, sequence)| Some((role, sequence.parse().ok()?)));
    let (role, sequence) =
        parts.ok_or_else(|| invalid_cursor(format!("{text:?} is not a role, '=' and a whole number.")))?;
    Ok((role.parse()?, sequence))
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        let open = |target: &Target| Stored::open(&target.select()?);
        Ok(match self {
            Self::Capabilities => answer(Capabilities::default()),
            Self::Sessions => answer(sessions()),
            Self::Runs { session, page } => {
                answer(runs(catalog::select(session.as_deref(), None)?.session(), page.limit as usize))
            }
            Self::Snapshot(target) => answer(open(&target)?.recorded.snapshot()),
            Self::Usage { target, page } => {
                let run = open(&target)?;
                answer(run.recorded.usage(&run.assignments()?, page.limit as usize))
            }
            Self::Events { target, role, cursor, page } => answer(events(&open(&target)?, role, cursor, page.limit)?),
            Self::Lookup { target, role, command_id } => answer(command(&open(&target)?, role, &command_id)?),
        })
    }
}

/// This API has no other words than its JSON.
fn answer(data: impl Output) -> Outcome {
    Outcome::new(&data, format!("{:#}", to_json(&data)))
}

/// A run that cannot be read becomes an issue, and hides no other.
fn identity(dir: &RunDir, issues: &mut Vec<RunIssue>) -> Option<ListedRun> {
    let issue = |error: Error| RunIssue { name: projection::name(dir), code: error.code, message: error.message };
    Stored::open(dir).map(|run| run.recorded.listed()).map_err(|error| issues.push(issue(error))).ok()
}

fn sessions() -> SessionList {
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

fn runs(session: &str, limit: usize) -> SessionRuns {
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

fn events(run: &Stored, wanted: Vec<RoleId>, given: Vec<(RoleId, u64)>, limit: u32) -> Result<EventsByRole> {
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

fn command(run: &Stored, role: RoleId, id: &Id) -> Result<CommandLookup> {
    run.require(&role)?;
    let command = run.command(&role, id)?.ok_or_else(|| {
        let hint = "Check the role and the id. A command that was never accepted can be given again under that id.";
        Error::refused("command_not_found", format!("This run has accepted no command {id} for {role}."), hint)
    })?;
    let terminal = !matches!(command.status.as_str(), "received" | "accepted" | "started");
    let command = FoundCommand { command, terminal };
    Ok(CommandLookup { version: ApiVersion::default(), address: run.recorded.address(), role, command })
}
