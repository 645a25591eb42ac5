//! Reads the runs that pi-tmux-orchestrator left behind, manifests 1 to 7, into its own JSON shapes.
//!
//! Nothing in their directories is ever opened for writing. Fields are picked by name, since the database
//! also holds tokens; one that an older version lacks reads as null.

use super::run_dir::RunDir;
use agents_core::ids::Id;
use agents_core::roles::RoleId;
use agents_core::stored::upgrades::MANIFEST;
use agents_core::{Error, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, params};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::Path;

const TOKENS: [&str; 4] = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
const FIGURES: [&str; 6] =
    ["provider_calls", "reasoning_tokens", "cost_total", "context_tokens", "context_window", "context_percent"];

#[derive(serde::Deserialize)]
struct Roles {
    roles: BTreeMap<RoleId, Map<String, Value>>,
}

pub struct Retained {
    dir: RunDir,
    manifest: Value,
    roles: BTreeMap<RoleId, Map<String, Value>>,
    /// Absent before manifest 3, which had no broker.
    database: Option<(Connection, tempfile::TempDir)>,
}

pub fn made(dir: &RunDir) -> bool {
    dir.header().is_ok_and(|header| (1..MANIFEST.first).contains(&header.version))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    let message = format!("Cannot read {}, which pi-tmux-orchestrator wrote: {cause}.", path.display());
    Error::external("state_damaged", message, "Restore it from a backup, or delete that run's folder.")
}

fn read_json(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).map_err(|cause| unreadable(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| unreadable(path, cause))
}

fn pick(from: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| (*key, from[key].clone())).collect()
}

fn or(value: &Value, default: Value) -> Value {
    if value.is_null() { default } else { value.clone() }
}

fn usage(row: &Value) -> Value {
    let mut usage = pick(row, &[&TOKENS[..], &FIGURES].concat());
    usage["operational_tokens"] = TOKENS.iter().filter_map(|key| row[key].as_u64()).fold(0, u64::saturating_add).into();
    usage["actual_provider_usage_only"] = true.into();
    usage
}

/// Even a read-only connection writes beside a database in WAL mode, so SQLite gets a copy.
fn open_copy(path: &Path) -> std::result::Result<(Connection, tempfile::TempDir), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir_in(crate::paths::runtime_dir()?)?;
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
                ValueRef::Integer(number) => json!(number),
                ValueRef::Real(number) => json!(number),
                ValueRef::Text(text) => json!(String::from_utf8_lossy(text)),
                ValueRef::Null | ValueRef::Blob(_) => Value::Null,
            };
            let row =
                |row: &rusqlite::Row| (0..).zip(&names).map(|(at, name)| Ok((name, cell(row.get_ref(at)?)))).collect();
            statement.query_map(values, row)?.collect::<rusqlite::Result<_>>()
        };
        read().map_err(|cause| unreadable(&self.dir.path.join("broker.sqlite3"), cause))
    }

    /// What `status` answers, as it was recorded.
    pub fn status(&self) -> Result<Value> {
        let (manifest, broker) = (&self.manifest, self.database.as_ref().map(|_| self.broker()).transpose()?);
        let transport = or(&manifest["transport"], "tui".into());
        let role = |(id, spec): (&RoleId, &Map<String, Value>)| {
            let spec = json!(spec);
            let mut role = pick(&spec, &["provider", "model", "thinking", "pane_id"]);
            let states = broker.iter().filter_map(|broker| broker["roles"].as_array()).flatten();
            role["broker_state"] = json!(states.into_iter().find(|state| state["role"] == id.as_str()));
            role["name"] = json!(id);
            role["transport"] = transport.clone();
            role["tool_policy"] = if id.is_implementer() { "default" } else { "workflow-read-only-with-bash" }.into();
            if id.is_custom() {
                role["tool_policy"] = "custom-read-only-no-shell".into();
                role["specialist_contract"] = spec["custom_role"]["contract"].clone();
                role["resource_verification"] = "not_checked".into();
                role["activation_state"] = "enabled".into();
                role["activation_source"] = or(&spec["custom_policy"]["activation_source"], "legacy-always-run".into());
                for source in ["selection_source", "thinking_source"] {
                    role[source] = spec["custom_policy"][source].clone();
                }
            }
            role
        };
        let unknown = [
            "directory",
            "implementation_flow",
            "matched",
            "model_defaults",
            "profile",
            "specialists",
            "workspace_capsule",
        ];
        let mut no_project = pick(&Value::Null, &unknown);
        no_project["role_overrides"] = json!([]);
        Ok(json!({
            "predecessor": true,
            "manifest_version": manifest["version"],
            "session": self.dir.session(),
            "run_id": self.dir.run_id(),
            "created_at": manifest["created_at"],
            "project": manifest["project"],
            "transport": transport,
            "execution_profile": or(&manifest["execution_profile"], json!({"kind": "unavailable", "name": null, "source": "legacy"})),
            "orchestration_config": or(&manifest["orchestration_config"], json!({"path": null, "version": null})),
            "project_config": or(&manifest["project_config"], no_project),
            "paths": {"coordination": self.dir.path, "observer_socket": null},
            "roles": self.roles.iter().map(role).collect::<Vec<_>>(),
            "approval": null,
            "panes": [],
            "files": [],
            "truncated": {"files": false, "panes": false},
            "broker": broker,
        }))
    }

    fn broker(&self) -> Result<Value> {
        let setting = |row: &Value| {
            let text = row["value"].as_str()?;
            Some((row["key"].as_str()?.to_owned(), serde_json::from_str(text).unwrap_or_else(|_| json!(text))))
        };
        let meta: Value = self.rows("meta", "", [])?.iter().filter_map(setting).collect();
        let over = |tokens: &Value, limit: &str| {
            meta[limit].as_u64().is_some_and(|limit| limit > 0 && tokens.as_u64() >= Some(limit))
        };
        let (assignments, reports) = (self.rows("assignments", "", [])?, self.assignments()?);
        let mut roles = Vec::new();
        for id in self.roles.keys() {
            let Some(row) = self.rows("roles", "WHERE role = ?", [id.as_str()])?.pop() else { continue };
            let open = assignments.iter().find(|assignment| assignment["id"] == row["active_assignment_id"]);
            let guardrails =
                self.rows("assignment_guardrails", "WHERE assignment_id = ?", [row["active_assignment_id"].as_str()])?;
            let mut state = usage(&row);
            for key in ["role", "state", "generation", "activity", "activity_at", "activity_sequence", "updated_at"] {
                state[key] = row[key].clone();
            }
            state["connected"] = (row["connected"] == 1).into();
            state["assignment"] = json!(open.map(|open| pick(open, &["kind", "round", "state"])));
            state["assignment_guardrails"] =
                guardrails.iter().map(|row| pick(row, &["level", "metric", "observed", "threshold"])).collect();
            state["latest_assignment_usage"] =
                json!(reports.iter().rfind(|(role, _)| role == id).map(|(_, usage)| usage));
            state["total_tokens"] = state["operational_tokens"].clone();
            state["soft_budget_exceeded"] = over(&state["total_tokens"], "soft_role_tokens").into();
            roles.push(state);
        }
        let sum = |key: &str| roles.iter().filter_map(|role| role[key].as_u64()).reduce(u64::saturating_add);
        let counts = TOKENS.iter().chain(&["provider_calls", "reasoning_tokens"]);
        let mut total = usage(&counts.map(|key| (*key, json!(sum(key)))).collect());
        let most = |key: &str| roles.iter().filter_map(|role| role[key].as_f64()).reduce(f64::max);
        total["context_percent"] = json!(most("context_percent"));
        total["cost_total"] = roles.iter().filter_map(|role| role["cost_total"].as_f64()).sum::<f64>().into();
        total["total_tokens"] = total["operational_tokens"].clone();
        total["soft_total_budget_exceeded"] = over(&total["total_tokens"], "soft_total_tokens").into();
        for limit in ["soft_role_tokens", "soft_total_tokens"] {
            total[limit] = meta[limit].clone();
        }
        let repairs =
            assignments.iter().filter(|row| row["kind"] == "implementation" && row["round"].as_u64() > Some(1));
        let activations = self.rows("specialist_activations", "WHERE round = ?", [meta["round"].as_i64()])?;
        let activations = activations.iter().map(|row| {
            let mut activation = pick(row, &["role", "round", "decision", "rule_id"]);
            activation["forced"] = (row["forced"] == 1).into();
            activation
        });
        let edge = |order| Ok(self.rows("events", order, [])?.pop().map_or(0.into(), |row| row["sequence"].clone()));
        let (first, last): (Result<Value>, Result<Value>) =
            (edge("ORDER BY sequence LIMIT 1"), edge("ORDER BY sequence DESC LIMIT 1"));
        Ok(json!({
            "workflow": {
                "state": meta["workflow_state"],
                "round": meta["round"],
                "reason": null,
                "next": null,
                "updated_at": meta["updated_at"],
                "implementation_flow": or(&meta["implementation_flow"], "single".into()),
                "forced_specialists": or(&meta["forced_specialists"], json!([])),
                "worker_context_policy": or(&meta["worker_context_policy"], json!({"version": 1, "overrides": {}})),
                "continuation": {
                    "version": 1,
                    "max_repair_rounds": meta["continuation_policy"]["max_repair_rounds"],
                    "repair_rounds_admitted": repairs.count(),
                    "pending_repair_round": meta["pending_repair_round"].as_u64(),
                    "pause_reason": meta["pending_repair_round"].as_u64().map(|_| "repair_round_limit"),
                },
            },
            "roles": roles,
            "usage": total,
            "guardrails": {"mode": "observational", "payload_bodies_included": false},
            "event_cursor": {"earliest_retained": first?, "latest": last?},
            "specialist_activations": activations.collect::<Vec<_>>(),
        }))
    }

    /// The usage of each finished assignment, oldest first.
    pub fn assignments(&self) -> Result<Vec<(RoleId, Value)>> {
        let assignment = |row: &Value| {
            let (mut assignment, mut usage) = (pick(row, &["assignment_id", "kind", "round"]), usage(row));
            usage["peak_context_tokens"] = row["peak_context_tokens"].clone();
            assignment["usage"] = if row["input_tokens"].is_null() { Value::Null } else { usage };
            Some((row["role"].as_str()?.parse().ok()?, assignment))
        };
        Ok(self.rows("reports", "ORDER BY created_at", [])?.iter().filter_map(assignment).collect())
    }

    /// The broker's events.
    pub fn events(&self, role: Option<&RoleId>, after: u64, limit: u32) -> Result<Vec<Value>> {
        let rest = "WHERE (?1 IS NULL OR role = ?1) AND sequence > ?2 ORDER BY sequence LIMIT ?3";
        let rows = self.rows(
            "events",
            rest,
            params![role.map(RoleId::as_str), i64::try_from(after).unwrap_or(i64::MAX), limit],
        )?;
        let keys = ["sequence", "timestamp", "event", "role", "round", "assignment_id", "delivery_id", "status"];
        Ok(rows.iter().map(|row| pick(row, &keys)).collect())
    }

    /// The registry and the whole journal that an RPC worker kept, with sequence numbers of its own.
    pub fn journal(&self, role: &RoleId) -> Result<Option<(Value, Vec<Value>)>> {
        let folder = self.dir.path.join(".rpc").join(role.as_str());
        let path = folder.join("events.jsonl");
        if !path.exists() {
            return Ok(None);
        }
        let journal = std::fs::read_to_string(&path).map_err(|cause| unreadable(&path, cause))?;
        // A crash may have left the last line unfinished.
        let lines = journal.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let keys = [
            "sequence",
            "timestamp",
            "event",
            "role",
            "status",
            "generation",
            "worker_id",
            "command",
            "command_id",
            "delivery",
        ];
        let events =
            lines.map(|line| Ok(pick(&serde_json::from_str(line).map_err(|cause| unreadable(&path, cause))?, &keys)));
        Ok(Some((read_json(&folder.join("registry.json"))?, events.collect::<Result<_>>()?)))
    }

    pub fn command(&self, role: &RoleId, id: &Id) -> Result<Option<Value>> {
        let row = self.rows("control_commands", "WHERE id = ?", [id.as_str()])?.pop();
        let of_worker = |(registry, _): (Value, _)| {
            registry["commands"].as_array()?.iter().find(|command| command["id"] == id.as_str()).cloned()
        };
        Ok(match row {
            Some(row) => Some(pick(&row, &["id", "action", "role", "delivery", "status", "received_at", "updated_at"])),
            None => self.journal(role)?.and_then(of_worker).map(|mut command| {
                command["role"] = json!(role);
                command
            }),
        })
    }
}
