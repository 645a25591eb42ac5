//! `supervisor`.

use super::events::Limit;
use super::stored::Stored;
use crate::commands::runs::Target;
use crate::output::Outcome;
use crate::present::projection::merged;
use crate::present::supervisor_api as api;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_core::ids::Id;
use agents_core::limits::PAGE_ITEMS;
use agents_core::roles::RoleId;
use agents_core::{Error, Result};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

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
        let data = match self {
            Self::Capabilities => api::capabilities(),
            Self::Sessions => sessions(),
            Self::Runs { session, page } => {
                runs(catalog::select(session.as_deref(), None)?.session(), page.limit as usize)
            }
            Self::Snapshot(target) => api::snapshot(&open(&target)?.status),
            Self::Usage { target, page } => {
                let run = open(&target)?;
                api::usage(&run.status, &run.assignments()?, page.limit as usize)
            }
            Self::Events { target, role, cursor, page } => events(&open(&target)?, role, cursor, page.limit)?,
            Self::Lookup { target, role, command_id } => command(&open(&target)?, &role, &command_id)?,
        };
        let data = merged(data, json!({"api_version": api::VERSION}));
        Ok(Outcome::new(&data, format!("{data:#}")))
    }
}

/// A run that cannot be read becomes an issue, and hides no other.
fn identity(dir: &RunDir, issues: &mut Vec<Value>) -> Option<Value> {
    let issue = |error: Error| json!({"session": dir.session(), "run_id": dir.run_id(), "code": error.code, "message": error.message});
    Stored::open(dir).map(|run| api::identity(&run.status)).map_err(|error| issues.push(issue(error))).ok()
}

fn sessions() -> Value {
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
            let passed_over = issues.iter().filter(|issue| issue["session"] == dir.session()).count();
            sessions.push(merged(run, json!({"run_issue_count": passed_over, "runs_truncated": false})));
            listed.insert(dir.session().to_owned());
        }
    }
    json!({"sessions": sessions, "issues": issues, "truncated": truncated})
}

fn runs(session: &str, limit: usize) -> Value {
    let (mut unread, mut issues) = (catalog::of_session(session).into_iter(), Vec::new());
    let runs: Vec<_> = unread.by_ref().filter_map(|dir| identity(&dir, &mut issues)).take(limit).collect();
    json!({"session": session, "runs": runs, "issues": issues, "truncated": unread.next().is_some()})
}

fn events(run: &Stored, wanted: Vec<RoleId>, given: Vec<(RoleId, u64)>, limit: u32) -> Result<Value> {
    wanted.iter().try_for_each(|role| run.require(role))?;
    let mut roles = if wanted.is_empty() { run.roles() } else { wanted };
    let mut seen = BTreeSet::new();
    roles.retain(|role| seen.insert(role.clone()));
    let mut cursors = BTreeMap::new();
    for (role, sequence) in given {
        run.require(&role)?;
        if !roles.contains(&role) || cursors.insert(role.clone(), sequence).is_some() {
            return Err(invalid_cursor(format!("The cursor of {role} is repeated, or that role is not included.")));
        }
    }
    let pages = roles.iter().map(|role| {
        let page = run.page(Some(role), cursors.get(role).copied().unwrap_or(0), limit)?;
        Ok(merged(page, json!({"role": role, "runtime": api::runtime(), "worker": null})))
    });
    Ok(merged(api::address(&run.status), json!({"roles": pages.collect::<Result<Vec<_>>>()?})))
}

fn command(run: &Stored, role: &RoleId, id: &Id) -> Result<Value> {
    run.require(role)?;
    let command = run.command(role, id)?.ok_or_else(|| {
        let hint = "Check the role and the id. A command that was never accepted can be given again under that id.";
        Error::refused("command_not_found", format!("This run has accepted no command {id} for {role}."), hint)
    })?;
    Ok(merged(api::address(&run.status), json!({"role": role, "command": command})))
}
