//! Events and commands as they are printed. A field is null where the kind of record does not have it.

use super::run::EventRange;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RunEvent {
    pub sequence: u64,
    /// RFC 3339.
    pub timestamp: String,
    /// When it happened, in milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<u64>,
    pub event: String,
    pub status: Option<String>,
    pub role: Option<String>,
    pub round: Option<u32>,
    pub generation: Option<u32>,
    pub assignment_id: Option<String>,
    pub delivery_id: Option<String>,
    pub worker_id: Option<String>,
    /// The action of the operator's command that caused it.
    pub command: Option<String>,
    pub command_id: Option<String>,
    pub delivery: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct EventPage {
    pub cursor: PageCursor,
    pub events: Vec<RunEvent>,
}

#[derive(Serialize, JsonSchema)]
pub struct PageCursor {
    pub after: u64,
    /// Where the next page begins.
    pub next: u64,
    #[serde(flatten)]
    pub retained: EventRange,
    /// Events between `after` and this page are no longer stored.
    pub gap: bool,
    /// More follow.
    pub truncated: bool,
}

impl EventPage {
    /// `events` are those after `after`, and one more than `limit` if there is one.
    pub fn new(mut events: Vec<RunEvent>, retained: EventRange, after: u64, limit: u32) -> Self {
        let truncated = events.len() > limit as usize;
        events.truncate(limit as usize);
        let cursor = PageCursor {
            after,
            next: events.last().map_or(after, |event| event.sequence),
            retained,
            gap: retained.earliest_retained.is_some_and(|earliest| earliest > after.saturating_add(1)),
            truncated,
        };
        Self { cursor, events }
    }
}

/// What is known of the process behind a role.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WorkerProcess {
    /// A role keeps this id through all its generations.
    pub worker_id: String,
    pub generation: u32,
    pub pid: Option<u32>,
    /// Pi's id for the role's latest conversation.
    pub session_id: Option<String>,
    pub status: String,
    pub last_outcome: Option<String>,
    pub last_event_sequence: u64,
    pub updated_at: String,
    pub active_command_ids: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct WorkerRegistry {
    #[serde(flatten)]
    process: WorkerProcess,
    active_commands_truncated: bool,
    command_count: usize,
    command_status_counts: BTreeMap<&'static str, usize>,
}

impl WorkerRegistry {
    pub fn new(process: WorkerProcess, commands: &[GivenCommand]) -> Self {
        let statuses = ["received", "accepted", "started", "completed", "failed", "aborted", "rejected", "uncertain"];
        let count = |status| (status, commands.iter().filter(|command| command.status == status).count());
        Self {
            process,
            active_commands_truncated: false,
            command_count: commands.len(),
            command_status_counts: statuses.map(count).into(),
        }
    }
}

/// An operator's command.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GivenCommand {
    pub id: String,
    pub action: Option<String>,
    pub role: String,
    pub delivery: Option<String>,
    pub status: String,
    pub received_at: Option<String>,
    pub updated_at: Option<String>,
    /// Whatever else one of the predecessor's RPC workers noted.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}
