//! One stored run, ours or the predecessor's, as `events` and the Supervisor API read it.

use crate::host::clock::rfc3339;
use crate::host::panes;
use crate::host::tmux::Tmux;
use crate::present::projection::{self, merged};
use crate::present::supervisor_api as api;
use crate::store::catalog;
use crate::store::database::{CommandRecord, Database};
use crate::store::predecessor::{self, Retained};
use crate::store::run_dir::RunDir;
use agents_core::ids::Id;
use agents_core::roles::RoleId;
use agents_core::view::RunView;
use agents_core::workflow::{Block, Event, Record};
use agents_core::{Error, Result};
use serde_json::{Value, json};

enum Source {
    Ours(Box<RunView>, Database),
    Theirs(Retained),
}

pub struct Stored {
    pub status: Value,
    source: Source,
}

impl Stored {
    pub fn open(dir: &RunDir) -> Result<Self> {
        if predecessor::made(dir) {
            let retained = Retained::open(dir)?;
            return Ok(Self { status: retained.status()?, source: Source::Theirs(retained) });
        }
        let view = catalog::stored_view(dir)?;
        Ok(Self {
            status: projection::status(&view, &[]),
            source: Source::Ours(view.into(), Database::open(&dir.database())?),
        })
    }

    pub fn roles(&self) -> Vec<RoleId> {
        let roles = self.status["roles"].as_array().into_iter().flatten();
        roles.filter_map(|role| role["name"].as_str()?.parse().ok()).collect()
    }

    pub fn require(&self, role: &RoleId) -> Result<()> {
        let roles = self.roles();
        if roles.contains(role) {
            return Ok(());
        }
        let names: Vec<_> = roles.iter().map(RoleId::as_str).collect();
        Err(Error::refused(
            "role_not_enabled",
            format!("This run has no role {role}."),
            format!("Its roles are {}.", names.join(", ")),
        ))
    }

    /// A page of the broker's events, or of a worker's journal where the run had no broker.
    pub fn page(&self, role: Option<&RoleId>, after: u64, limit: u32) -> Result<Value> {
        let mut retained = self.status["broker"]["event_cursor"].clone();
        let events = match &self.source {
            Source::Theirs(_) if retained.is_null() => {
                let journal = role.map(|role| self.journal_page(role, after, limit)).transpose()?.flatten();
                return Ok(journal.unwrap_or_else(|| api::page(Vec::new(), &retained, after, limit)));
            }
            Source::Theirs(run) => run.events(role, after, limit + 1)?,
            Source::Ours(view, database) => {
                let events = database.events(role, after, limit + 1)?;
                // A live run may have added some since its status was read.
                retained["latest"] = json!(retained["latest"].as_u64().max(events.last().map(|event| event.sequence)));
                let commands = database.commands()?;
                events.iter().map(|event| describe(view, event, &commands)).collect()
            }
        };
        Ok(api::page(events, &retained, after, limit))
    }

    /// A page of the journal that the predecessor's RPC workers kept, with their registry.
    pub fn journal_page(&self, role: &RoleId, after: u64, limit: u32) -> Result<Option<Value>> {
        let Source::Theirs(run) = &self.source else { return Ok(None) };
        Ok(run.journal(role)?.map(|(registry, mut events)| {
            let sequence = |event: Option<&Value>| event.map(|event| event["sequence"].clone());
            let retained = json!({"earliest_retained": sequence(events.first()), "latest": sequence(events.last())});
            events.retain(|event| event["sequence"].as_u64() > Some(after));
            merged(api::page(events, &retained, after, limit), json!({"registry": api::registry(&registry)}))
        }))
    }

    /// What is known of the process behind one of our roles.
    pub fn registry(&self, id: &RoleId) -> Result<Option<Value>> {
        let Source::Ours(view, database) = &self.source else { return Ok(None) };
        let (role, dir) = (&view.run.roles[id], RunDir::new(&view.manifest.coord));
        let tmux = view.run.tmux_socket.clone().filter(|_| view.running).map(|socket| Tmux { socket: Some(socket) });
        let panes = tmux.and_then(|tmux| panes::list(&tmux, &dir.path).ok()).unwrap_or_default();
        let last_outcome = match role.assignment.as_ref().and_then(|open| open.block.as_ref()) {
            Some(Block::Aborted) => Some("aborted"),
            Some(Block::Provider { .. } | Block::NoReport { .. }) => Some("failed"),
            _ => role.last_report.as_ref().map(|_| "completed"),
        };
        let commands = database.commands()?;
        Ok(Some(api::registry(&json!({
            "worker_id": worker_id(view, id),
            "generation": role.generation,
            "pid": panes.iter().find(|pane| pane.role == id.as_str() && !pane.dead).map(|pane| pane.pid),
            "session_id": conversation_id(&dir, id),
            "status": view.role_state(id),
            "last_outcome": last_outcome,
            "last_event_sequence": database.events(Some(id), 0, u32::MAX)?.last().map_or(0, |event| event.sequence),
            "updated_at": rfc3339(role.activity_at),
            // A command takes effect in the commit that stores it, so none is ever in flight.
            "active_command_ids": [],
            "commands": commands.iter().filter(|record| record.role == *id).map(command).collect::<Vec<_>>(),
        }))))
    }

    /// Oldest first.
    pub fn assignments(&self) -> Result<Vec<(RoleId, Value)>> {
        match &self.source {
            Source::Theirs(run) => run.assignments(),
            Source::Ours(_, database) => {
                let history = database.history()?;
                let reports = history.iter().filter_map(Record::report);
                Ok(reports.map(|report| (report.role.clone(), projection::assignment_usage(report))).collect())
            }
        }
    }

    pub fn command(&self, role: &RoleId, id: &Id) -> Result<Option<Value>> {
        let found = match &self.source {
            Source::Theirs(run) => run.command(role, id)?,
            Source::Ours(_, database) => database.command(id)?.as_ref().map(command),
        };
        let terminal =
            |command: &Value| !matches!(command["status"].as_str(), Some("received" | "accepted" | "started"));
        let found = found.filter(|command| command["role"] == role.as_str());
        Ok(found.map(|command| merged(json!({"terminal": terminal(&command)}), command)))
    }
}

/// The same for every generation of a role.
fn worker_id(view: &RunView, role: &RoleId) -> Id {
    view.run.seed.derive(&format!("worker/{role}"))
}

/// Pi's id for the role's latest conversation, from the first line of its file.
fn conversation_id(dir: &RunDir, role: &RoleId) -> Option<Value> {
    let saved = dir.role(role).join("sessions").read_dir().ok()?.flatten();
    let latest = saved.max_by_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok())?;
    let file = std::io::BufReader::new(std::fs::File::open(latest.path()).ok()?);
    serde_json::Deserializer::from_reader(file).into_iter::<Value>().next()?.ok()?.get("id").cloned()
}

fn command(record: &CommandRecord) -> Value {
    let at = rfc3339(record.at);
    json!({"id": record.id, "action": record.action, "role": record.role, "delivery": record.delivery, "status": "accepted", "received_at": at, "updated_at": at})
}

fn describe(view: &RunView, event: &Event, commands: &[CommandRecord]) -> Value {
    let caused = |record: &&CommandRecord| {
        event.event == "operator_command"
            && record.at == event.at
            && record.action == event.status
            && Some(&record.role) == event.role.as_ref()
    };
    let command = commands.iter().find(caused);
    let more = json!({
        "timestamp": rfc3339(event.at),
        "worker_id": event.role.as_ref().map(|role| worker_id(view, role)),
        "command": command.map(|record| &record.action),
        "command_id": command.map(|record| &record.id),
        "delivery": command.and_then(|record| record.delivery),
    });
    merged(json!(agents_core::stored::form::Stored::to_form(event)), more)
}
