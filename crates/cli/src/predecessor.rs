//! Reads the runs that pi-tmux-orchestrator left behind into the shapes that it printed.
//!
//! Nothing in their directories is ever opened for writing. Fields are picked by name, since the database
//! also holds tokens; one that an older version lacks reads as null.

use crate::output::events::{GivenCommand, RunEvent, WorkerProcess};
use crate::output::predecessor::{PredecessorBroker, PredecessorSettings, PredecessorStatus, PredecessorWorkflow};
use crate::output::run::*;
use crate::output::usage::{AssignmentUsage, ContextUse, Spending, TotalUsage, UsageFigures};
use agents_base::ids::Id;
use agents_base::{Error, Result};
use agents_core::manifest::Transport;
use agents_core::roles::{Flow, RoleId};
use agents_core::workflow::Reason;
use agents_run::store::run_dir::RunDir;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, params};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(serde::Deserialize)]
struct Roles {
    roles: BTreeMap<String, Value>,
}

/// What an RPC worker kept, with sequence numbers of its own.
pub struct Journal {
    pub process: WorkerProcess,
    pub commands: Vec<GivenCommand>,
    pub events: Vec<RunEvent>,
}

pub struct Retained {
    dir: RunDir,
    manifest: Value,
    roles: BTreeMap<RoleId, Value>,
    /// Absent before manifest 3, which had no broker.
    database: Option<(Connection, tempfile::TempDir)>,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    let message = format!("Cannot read {}, which pi-tmux-orchestrator wrote: {cause}.", path.display());
    Error::external("state_damaged", message, "Restore it from a backup, or delete that run's folder.")
}

fn read_json(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).map_err(|cause| unreadable(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| unreadable(path, cause))
}

/// `None` if the value is absent, or is not of this type.
fn field<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

fn string(value: &Value) -> String {
    field(value).unwrap_or_default()
}

/// What a manifest too old to have these settings shows in their place.
fn unknown_settings(nulls: &[&str], others: &[(&str, Value)]) -> Map<String, Value> {
    let nulls = nulls.iter().map(|key| (*key, Value::Null));
    nulls.chain(others.iter().cloned()).map(|(key, value)| (key.into(), value)).collect()
}

fn usage(row: &Value) -> UsageFigures {
    let tokens = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"]
        .map(|key| row[key].as_u64().unwrap_or(0));
    let [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens] = tokens;
    UsageFigures {
        spending: Spending {
            provider_calls: row["provider_calls"].as_u64(),
            input_tokens,
            output_tokens,
            cache_read_tokens,
            cache_write_tokens,
            reasoning_tokens: row["reasoning_tokens"].as_u64(),
            operational_tokens: tokens.into_iter().fold(0, u64::saturating_add),
            cost_total: row["cost_total"].as_f64(),
            actual_provider_usage_only: true,
        },
        context: ContextUse {
            context_tokens: row["context_tokens"].as_u64(),
            context_window: row["context_window"].as_u64(),
            context_percent: row["context_percent"].as_f64(),
        },
        peak_context_tokens: row["peak_context_tokens"].as_u64(),
    }
}

fn exceeds(tokens: u64, limit: &Value) -> bool {
    limit.as_u64().is_some_and(|limit| limit > 0 && tokens >= limit)
}

fn total_usage(roles: &[RoleState], meta: &Value) -> TotalUsage {
    let each = || roles.iter().map(|role| &role.usage.spending);
    let known = |count: fn(&Spending) -> Option<u64>| each().filter_map(count).reduce(u64::saturating_add);
    let sum = |count: fn(&Spending) -> u64| each().map(count).fold(0, u64::saturating_add);
    let total_tokens = sum(|spent| spent.operational_tokens);
    let spending = Spending {
        provider_calls: known(|spent| spent.provider_calls),
        input_tokens: sum(|spent| spent.input_tokens),
        output_tokens: sum(|spent| spent.output_tokens),
        cache_read_tokens: sum(|spent| spent.cache_read_tokens),
        cache_write_tokens: sum(|spent| spent.cache_write_tokens),
        reasoning_tokens: known(|spent| spent.reasoning_tokens),
        operational_tokens: total_tokens,
        cost_total: Some(each().filter_map(|spent| spent.cost_total).sum()),
        actual_provider_usage_only: true,
    };
    let context_percent = roles.iter().filter_map(|role| role.usage.context.context_percent).reduce(f64::max);
    let context = ContextUse { context_percent, ..ContextUse::default() };
    TotalUsage {
        usage: UsageFigures { spending, context, peak_context_tokens: None },
        total_tokens,
        soft_total_tokens: meta["soft_total_tokens"].as_u64(),
        soft_role_tokens: meta["soft_role_tokens"].as_u64(),
        soft_total_budget_exceeded: exceeds(total_tokens, &meta["soft_total_tokens"]),
        working_seconds: None,
    }
}

fn workflow(meta: &Value, assignments: &[Value]) -> PredecessorWorkflow {
    let repairs = assignments.iter().filter(|row| row["kind"] == "implementation" && row["round"].as_u64() > Some(1));
    let pending_repair_round = field(&meta["pending_repair_round"]);
    PredecessorWorkflow {
        state: field(&meta["workflow_state"]),
        recorded_state: None,
        round: field(&meta["round"]),
        reason: None,
        next: NextStep::default(),
        updated_at: field(&meta["updated_at"]),
        policy: WorkflowPolicy {
            implementation_flow: field(&meta["implementation_flow"]).unwrap_or(Flow::Single),
            forced_specialists: field(&meta["forced_specialists"]).unwrap_or_default(),
            worker_context_policy: field(&meta["worker_context_policy"])
                .unwrap_or(ContextPolicy { version: 1, overrides: BTreeMap::new() }),
        },
        continuation: Continuation {
            policy: RepairPolicy {
                version: 1,
                max_repair_rounds: field(&meta["continuation_policy"]["max_repair_rounds"]),
            },
            repair_rounds_admitted: repairs.count() as u32,
            pause_reason: pending_repair_round.map(|_| Reason::RepairRoundLimit),
            pending_repair_round,
        },
    }
}

fn role(id: &RoleId, spec: &Value, transport: Transport) -> RunRole {
    let policy = &spec["custom_policy"];
    let custom = id.is_custom().then(|| CustomRoleOrigin {
        specialist_contract: string(&spec["custom_role"]["contract"]),
        resource_verification: "not_checked",
        activation_state: "enabled",
        activation_source: field(&policy["activation_source"]).unwrap_or("legacy-always-run".into()),
        selection_source: field(&policy["selection_source"]),
        thinking_source: field(&policy["thinking_source"]),
    });
    let planned = PlannedRole {
        name: id.clone(),
        provider: string(&spec["provider"]),
        model: string(&spec["model"]),
        thinking: string(&spec["thinking"]),
        transport,
        tool_policy: tool_policy(id),
        custom,
    };
    RunRole { planned, pane_id: field(&spec["pane_id"]) }
}

/// Even a read-only connection writes beside a database in WAL mode, so SQLite gets a copy.
fn open_copy(path: &Path) -> std::result::Result<(Connection, tempfile::TempDir), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir_in(agents_host::paths::runtime_dir()?)?;
    let copy = folder.path().join("broker.sqlite3");
    std::fs::write(&copy, std::fs::read(path)?)?;
    match std::fs::read(path.with_extension("sqlite3-wal")) {
        Ok(log) => std::fs::write(copy.with_extension("sqlite3-wal"), log)?,
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
        Err(cause) => return Err(cause.into()),
    }
    let connection = Connection::open(copy)?;
    connection.query_row("SELECT count(*) FROM meta", [], |_| Ok(()))?;
    Ok((connection, folder))
}

impl Retained {
    pub fn open(dir: &RunDir) -> Result<Self> {
        let (manifest_path, path) = (dir.path.join("manifest.json"), dir.path.join("broker.sqlite3"));
        let manifest = read_json(&manifest_path)?;
        let Roles { roles } =
            serde_json::from_value(manifest.clone()).map_err(|cause| unreadable(&manifest_path, cause))?;
        // A later version may have roles that we have no name for.
        let roles = roles.into_iter().filter_map(|(id, spec)| Some((id.parse().ok()?, spec))).collect();
        let brokered = manifest["version"].as_u64() >= Some(3);
        let database = brokered.then(|| open_copy(&path).map_err(|cause| unreadable(&path, cause))).transpose()?;
        Ok(Self { dir: dir.clone(), manifest, roles, database })
    }

    /// `rest` follows `SELECT * FROM table`. A table that its version did not have yet has no rows.
    fn rows(&self, table: &str, rest: &str, values: impl Params) -> Result<Vec<Value>> {
        let Some((connection, _)) = &self.database else { return Ok(Vec::new()) };
        let read = || {
            if !connection.table_exists(None::<&str>, table)? {
                return Ok(Vec::new());
            }
            let mut statement = connection.prepare(&format!("SELECT * FROM {table} {rest}"))?;
            let names: Vec<String> = statement.column_names().map(Into::into).collect();
            let cell = |value: ValueRef| match value {
                ValueRef::Integer(number) => Value::from(number),
                ValueRef::Real(number) => number.into(),
                ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
                ValueRef::Null | ValueRef::Blob(_) => Value::Null,
            };
            let row =
                |row: &rusqlite::Row| (0..).zip(&names).map(|(at, name)| Ok((name, cell(row.get_ref(at)?)))).collect();
            statement.query_map(values, row)?.collect::<rusqlite::Result<_>>()
        };
        read().map_err(|cause| unreadable(&self.dir.path.join("broker.sqlite3"), cause))
    }

    /// Like [`Self::rows`], for a table whose columns are the fields of `T`.
    fn records<T: DeserializeOwned>(&self, table: &str, rest: &str, values: impl Params) -> Result<Vec<T>> {
        let rows = self.rows(table, rest, values)?;
        serde_json::from_value(rows.into()).map_err(|cause| unreadable(&self.dir.path.join("broker.sqlite3"), cause))
    }

    /// What `status` answers, as it was recorded.
    pub fn status(&self) -> Result<PredecessorStatus> {
        let (manifest, broker) = (&self.manifest, self.database.as_ref().map(|_| self.broker()).transpose()?);
        let transport = field(&manifest["transport"]).unwrap_or(Transport::Tui);
        let with_state = |(id, spec)| RoleWithState {
            role: role(id, spec, transport),
            broker_state: broker
                .iter()
                .flat_map(|broker| &broker.record.roles)
                .find(|state| state.role == *id)
                .cloned(),
        };
        let setting = |name: &str, nulls: &[&str], others: &[(&str, Value)]| {
            field(&manifest[name]).unwrap_or_else(|| unknown_settings(nulls, others))
        };
        let of_project = [
            "directory",
            "implementation_flow",
            "matched",
            "model_defaults",
            "profile",
            "specialists",
            "workspace_capsule",
        ];
        Ok(PredecessorStatus {
            identity: RunIdentity {
                name: RunName { session: self.dir.session().into(), run_id: self.dir.run_id().into() },
                created_at: string(&manifest["created_at"]),
                project: string(&manifest["project"]).into(),
                transport,
            },
            settings: PredecessorSettings {
                predecessor: true,
                execution_profile: setting(
                    "execution_profile",
                    &["name"],
                    &[("kind", "unavailable".into()), ("source", "legacy".into())],
                ),
                orchestration_config: setting("orchestration_config", &["path", "version"], &[]),
                project_config: setting("project_config", &of_project, &[("role_overrides", Value::Array(Vec::new()))]),
            },
            manifest_version: field(&manifest["version"]).unwrap_or_default(),
            running: false,
            paths: RunPaths { folder: RunFolder { coordination: self.dir.path.clone() }, observer_socket: None },
            roles: self.roles.iter().map(with_state).collect(),
            approval: (),
            panes: [],
            listing: FileListing::default(),
            broker,
        })
    }

    fn broker(&self) -> Result<PredecessorBroker> {
        let setting = |row: &Value| {
            let text = row["value"].as_str()?;
            Some((row["key"].as_str()?.to_owned(), serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))))
        };
        let meta: Value = self.rows("meta", "", [])?.iter().filter_map(setting).collect();
        let (assignments, reports) = (self.rows("assignments", "", [])?, self.assignments()?);
        let mut roles = Vec::new();
        for id in self.roles.keys() {
            let Some(row) = self.rows("roles", "WHERE role = ?", [id.as_str()])?.pop() else { continue };
            let (open, usage) = (&row["active_assignment_id"], usage(&row));
            let total_tokens = usage.spending.operational_tokens;
            roles.push(RoleState {
                role: id.clone(),
                state: string(&row["state"]),
                connected: row["connected"] == 1,
                generation: field(&row["generation"]),
                activity: field(&row["activity"]),
                activity_at: field(&row["activity_at"]),
                activity_sequence: field(&row["activity_sequence"]),
                assignment: assignments.iter().find(|assignment| assignment["id"] == *open).and_then(field),
                assignment_guardrails: self.records(
                    "assignment_guardrails",
                    "WHERE assignment_id = ?",
                    [open.as_str()],
                )?,
                latest_assignment_usage: reports.iter().rfind(|(role, _)| role == id).map(|(_, used)| used.clone()),
                soft_budget_exceeded: exceeds(total_tokens, &meta["soft_role_tokens"]),
                total_tokens,
                updated_at: string(&row["updated_at"]),
                usage,
            });
        }
        let activations = self.rows("specialist_activations", "WHERE round = ?", [meta["round"].as_i64()])?;
        let activations = activations.iter().map(|row| SpecialistActivation {
            role: string(&row["role"]),
            round: field(&row["round"]).unwrap_or_default(),
            decision: string(&row["decision"]),
            rule_id: string(&row["rule_id"]),
            forced: row["forced"] == 1,
        });
        let edge = |order| self.rows("events", order, []).map(|mut rows| field(&rows.pop()?["sequence"]));
        let record = BrokerRecord {
            usage: total_usage(&roles, &meta),
            roles,
            guardrails: Guardrails::new(false),
            event_cursor: EventRange {
                earliest_retained: edge("ORDER BY sequence LIMIT 1")?.or(Some(0)),
                latest: edge("ORDER BY sequence DESC LIMIT 1")?.unwrap_or(0),
            },
            specialist_activations: activations.collect(),
        };
        Ok(PredecessorBroker { workflow: workflow(&meta, &assignments), record })
    }

    /// The usage of each finished assignment, oldest first.
    pub fn assignments(&self) -> Result<Vec<(RoleId, AssignmentUsage)>> {
        let assignment = |row: &Value| {
            let used = AssignmentUsage {
                assignment_id: string(&row["assignment_id"]),
                kind: string(&row["kind"]),
                round: field(&row["round"]).unwrap_or_default(),
                usage: (!row["input_tokens"].is_null()).then(|| usage(row)),
            };
            Some((field(&row["role"])?, used))
        };
        Ok(self.rows("reports", "ORDER BY created_at", [])?.iter().filter_map(assignment).collect())
    }

    /// The broker's events.
    pub fn events(&self, role: Option<&RoleId>, after: u64, limit: u32) -> Result<Vec<RunEvent>> {
        let rest = "WHERE (?1 IS NULL OR role = ?1) AND sequence > ?2 ORDER BY sequence LIMIT ?3";
        self.records("events", rest, params![role.map(RoleId::as_str), i64::try_from(after).unwrap_or(i64::MAX), limit])
    }

    pub fn journal(&self, role: &RoleId) -> Result<Option<Journal>> {
        let folder = self.dir.path.join(".rpc").join(role.as_str());
        let (path, registry_path) = (folder.join("events.jsonl"), folder.join("registry.json"));
        if !path.exists() {
            return Ok(None);
        }
        let journal = std::fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
        // A crash may have left the last line unfinished.
        let lines = journal.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let events = lines.map(|line| serde_json::from_str(line).map_err(|cause| unreadable(&path, cause)));
        let registry = read_json(&registry_path)?;
        Ok(Some(Journal {
            commands: field(&registry["commands"]).unwrap_or_default(),
            process: serde_json::from_value(registry).map_err(|cause| unreadable(&registry_path, cause))?,
            events: events.collect::<Result<_>>()?,
        }))
    }

    pub fn command(&self, role: &RoleId, id: &Id) -> Result<Option<GivenCommand>> {
        if let Some(command) = self.records("control_commands", "WHERE id = ?", [id.as_str()])?.pop() {
            return Ok(Some(GivenCommand { other: Map::new(), ..command }));
        }
        let mut of_worker = self.journal(role)?.into_iter().flat_map(|journal| journal.commands);
        let found = of_worker.find(|command| command.id == id.as_str());
        Ok(found.map(|command| GivenCommand { role: role.to_string(), ..command }))
    }
}
