//! One stored run, ours or the predecessor's, as `events` and the Supervisor API read it.

use crate::output::events::{EventPage, GivenCommand, RunEvent, WorkerProcess, WorkerRegistry};
use crate::output::run::EventRange;
use crate::output::usage::AssignmentUsage;
use crate::predecessor::{self, Retained};
use crate::present::supervisor_api::Recorded;
use crate::present::{broker_state, projection};
use agents_base::ids::Id;
use agents_base::{Error, Result};
use agents_core::roles::RoleId;
use agents_core::view::RunView;
use agents_core::workflow::{Block, Event, Record};
use agents_host::clock::rfc3339;
use agents_host::tmux::Tmux;
use agents_pi::conversation::Conversation;
use agents_run::panes;
use agents_run::store::catalog;
use agents_run::store::database::{CommandRecord, Database};
use agents_run::store::run_dir::RunDir;

enum Source {
    Ours(Box<RunView>, Database),
    Theirs(Retained),
}

pub struct Stored {
    pub recorded: Recorded,
    source: Source,
}

impl Stored {
    pub fn open(dir: &RunDir) -> Result<Self> {
        if dir.is_predecessors() {
            let retained = Retained::open(dir)?;
            return Ok(Self { recorded: retained.status()?.into(), source: Source::Theirs(retained) });
        }
        let view = catalog::stored_view(dir)?;
        Ok(Self {
            recorded: projection::status(&view, &[]).into(),
            source: Source::Ours(view.into(), Database::open_to_read(&dir.database())?),
        })
    }

    pub fn require(&self, role: &RoleId) -> Result<()> {
        let roles = self.recorded.role_names();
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
    pub fn page(&self, role: Option<&RoleId>, after: u64, limit: u32) -> Result<EventPage> {
        let Some(mut retained) = self.recorded.event_range() else {
            let journal = role.map(|role| self.journal_page(role, after, limit)).transpose()?.flatten();
            let empty = || EventPage::new(Vec::new(), EventRange::default(), after, limit);
            return Ok(journal.map_or_else(empty, |(page, _)| page));
        };
        let events = match &self.source {
            Source::Theirs(run) => run.events(role, after, limit + 1)?,
            Source::Ours(view, database) => {
                let events = database.events(role, after, limit + 1)?;
                // A live run may have added some since its status was read.
                retained.latest = retained.latest.max(events.last().map_or(0, |event| event.sequence));
                let commands = database.commands()?;
                events.iter().map(|event| describe(view, event, &commands)).collect()
            }
        };
        Ok(EventPage::new(events, retained, after, limit))
    }

    /// A page of the journal that the predecessor's RPC workers kept, with their registry.
    pub fn journal_page(&self, role: &RoleId, after: u64, limit: u32) -> Result<Option<(EventPage, WorkerRegistry)>> {
        let Source::Theirs(run) = &self.source else { return Ok(None) };
        Ok(run.journal(role)?.map(|predecessor::Journal { process, commands, mut events }| {
            let retained = EventRange {
                earliest_retained: events.first().map(|event| event.sequence),
                latest: events.last().map_or(0, |event| event.sequence),
            };
            events.retain(|event| event.sequence > after);
            (EventPage::new(events, retained, after, limit), WorkerRegistry::new(process, &commands))
        }))
    }

    /// What is known of the process behind one of our roles.
    pub fn registry(&self, id: &RoleId) -> Result<Option<WorkerRegistry>> {
        let Source::Ours(view, database) = &self.source else { return Ok(None) };
        let (role, dir) = (&view.run.roles[id], RunDir::new(&view.manifest.coord));
        let tmux = view.run.tmux_socket.clone().filter(|_| view.running).map(|socket| Tmux { socket: Some(socket) });
        let panes = tmux.and_then(|tmux| panes::list(&tmux, &dir.path).ok()).unwrap_or_default();
        let last_outcome = match role.assignment.as_ref().and_then(|open| open.block.as_ref()) {
            Some(Block::Aborted) => Some("aborted"),
            Some(Block::Provider { .. } | Block::NoReport { .. }) => Some("failed"),
            _ => role.last_report.as_ref().map(|_| "completed"),
        };
        let commands: Vec<_> = database.commands()?.iter().filter(|record| record.role == *id).map(command).collect();
        let process = WorkerProcess {
            worker_id: worker_id(view, id).to_string(),
            generation: role.generation,
            pid: panes.iter().find(|pane| pane.role == id.as_str() && !pane.dead).map(|pane| pane.pid),
            session_id: conversation_id(&dir, id),
            status: view.role_state(id).into(),
            last_outcome: last_outcome.map(Into::into),
            last_event_sequence: database.events(Some(id), 0, u32::MAX)?.last().map_or(0, |event| event.sequence),
            updated_at: rfc3339(role.activity_at),
            // A command takes effect in the commit that stores it, so none is ever in flight.
            active_command_ids: Vec::new(),
        };
        Ok(Some(WorkerRegistry::new(process, &commands)))
    }

    /// Oldest first.
    pub fn assignments(&self) -> Result<Vec<(RoleId, AssignmentUsage)>> {
        match &self.source {
            Source::Theirs(run) => run.assignments(),
            Source::Ours(_, database) => {
                let history = database.history()?;
                let reports = history.iter().filter_map(Record::report);
                Ok(reports.map(|report| (report.role.clone(), broker_state::assignment_usage(report))).collect())
            }
        }
    }

    pub fn command(&self, role: &RoleId, id: &Id) -> Result<Option<GivenCommand>> {
        let found = match &self.source {
            Source::Theirs(run) => run.command(role, id)?,
            Source::Ours(_, database) => database.command(id)?.as_ref().map(command),
        };
        Ok(found.filter(|command| command.role == role.as_str()))
    }
}

/// A role keeps this id through all its generations.
fn worker_id(view: &RunView, role: &RoleId) -> Id {
    view.run.seed.derive(&format!("worker/{role}"))
}

/// Pi's id for the role's latest conversation, from the first line of its file.
fn conversation_id(dir: &RunDir, role: &RoleId) -> Option<String> {
    let saved = dir.conversations(role).read_dir().ok()?.flatten();
    let latest = saved.max_by_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok())?;
    Conversation::open(&latest.path())?.next()?.id
}

fn command(record: &CommandRecord) -> GivenCommand {
    GivenCommand {
        id: record.id.to_string(),
        action: Some(record.action.clone()),
        role: record.role.to_string(),
        delivery: record.delivery.map(|delivery| delivery.to_string()),
        status: "accepted".into(),
        received_at: Some(rfc3339(record.at)),
        updated_at: Some(rfc3339(record.at)),
        other: Default::default(),
    }
}

fn describe(view: &RunView, event: &Event, commands: &[CommandRecord]) -> RunEvent {
    let caused = |record: &&CommandRecord| {
        event.event == "operator_command"
            && record.at == event.at
            && record.action == event.status
            && Some(&record.role) == event.role.as_ref()
    };
    let command = commands.iter().find(caused);
    RunEvent {
        sequence: event.sequence,
        timestamp: rfc3339(event.at),
        at: Some(event.at),
        event: event.event.clone(),
        status: Some(event.status.clone()),
        role: event.role.as_ref().map(RoleId::to_string),
        round: Some(event.round),
        generation: event.generation,
        assignment_id: event.assignment_id.as_ref().map(Id::to_string),
        delivery_id: event.delivery_id.as_ref().map(Id::to_string),
        worker_id: event.role.as_ref().map(|role| worker_id(view, role).to_string()),
        command: command.map(|record| record.action.clone()),
        command_id: command.map(|record| record.id.to_string()),
        delivery: command.and_then(|record| record.delivery).map(|delivery| delivery.to_string()),
    }
}
