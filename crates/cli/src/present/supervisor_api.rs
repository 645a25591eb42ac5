//! The shapes of Supervisor API version 2, cut from a run's `status`. They say what is stored, never what is alive.

use super::projection::merged;
use agents_core::limits::{MESSAGES_PER_RUN, PAGE_ITEMS};
use agents_core::roles::RoleId;
use serde_json::{Value, json};

pub const VERSION: &str = "2";

pub fn pick(from: &Value, keys: &[&str]) -> Value {
    keys.iter().filter_map(|key| Some((*key, from.get(key)?.clone()))).collect()
}

fn roles(status: &Value) -> impl Iterator<Item = &Value> {
    status["roles"].as_array().into_iter().flatten()
}

fn without_state(role: &Value) -> Value {
    let fields = role.as_object().into_iter().flatten().filter(|(key, _)| *key != "broker_state");
    fields.map(|(key, value)| (key, value.clone())).collect()
}

/// What every answer about one run begins with.
pub fn address(status: &Value) -> Value {
    json!({"session": status["session"], "run_id": status["run_id"], "paths": pick(&status["paths"], &["coordination"])})
}

pub fn identity(status: &Value) -> Value {
    let settings = [
        "created_at",
        "project",
        "transport",
        "execution_profile",
        "orchestration_config",
        "project_config",
        "predecessor",
    ];
    let own = json!({
        "durable_workers": !status["broker"].is_null() || status["transport"] == "rpc",
        "roles": roles(status).map(without_state).collect::<Vec<_>>(),
    });
    merged(merged(address(status), pick(status, &settings)), own)
}

pub fn runtime() -> Value {
    json!({"liveness": "not-observed", "source": "retained-broker-state"})
}

pub fn snapshot(status: &Value) -> Value {
    let broker = &status["broker"];
    let role = |role: &Value| {
        let runtime = merged(runtime(), json!({"state": role["broker_state"]}));
        merged(without_state(role), json!({"event_cursor": broker["event_cursor"], "runtime": runtime, "worker": null}))
    };
    let own = json!({
        "coordination": (!broker.is_null()).then_some("broker-v1"),
        "host_adapter": {"name": if status["headless"] == true { "none" } else { "tmux" }, "runtime_status": "not_observed"},
        "roles": roles(status).map(role).collect::<Vec<_>>(),
        "workflow": broker["workflow"],
        "usage": broker["usage"],
        "guardrails": broker["guardrails"],
    });
    merged(identity(status), own)
}

/// `assignments` are all of the run's, oldest first; the latest `limit` are given.
pub fn usage(status: &Value, assignments: &[(RoleId, Value)], limit: usize) -> Value {
    let counts = ["provider_calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
    let totals =
        [&counts[..], &["reasoning_tokens", "operational_tokens", "cost_total", "actual_provider_usage_only"]].concat();
    let of_role = [&totals[..], &["context_tokens", "context_window", "context_percent"]].concat();
    let page = &assignments[assignments.len().saturating_sub(limit)..];
    let role = |role: &Value| {
        let own = page.iter().filter(|(id, _)| role["name"] == id.as_str()).map(|(_, assignment)| assignment);
        json!({"role": role["name"], "cumulative": pick(&role["broker_state"], &of_role), "assignments": own.collect::<Vec<_>>()})
    };
    let available = !status["broker"].is_null();
    let own = json!({
        "available": available,
        "availability": if available { "available" } else { "unavailable" },
        "assignment_count": page.len(),
        "assignment_usage_unavailable": page.iter().filter(|(_, assignment)| assignment["usage"].is_null()).count(),
        "cumulative": available.then(|| pick(&status["broker"]["usage"], &totals)),
        "roles": roles(status).filter(|_| available).map(role).collect::<Vec<_>>(),
        "limit": limit,
        "truncated": page.len() < assignments.len(),
        "semantics": {
            "assignment": "what one assignment used; fixed once its report is accepted",
            "cost": "as the provider reported it",
            "cumulative": "all that a role has used in this run",
            "operational_tokens": "the sum of input, output, cache read and cache write tokens; no price follows from it",
            "payload_bodies_included": false,
        },
    });
    merged(address(status), own)
}

/// `events` are those after `after`, and one more than `limit` if there is one. `retained` is an event cursor.
pub fn page(mut events: Vec<Value>, retained: &Value, after: u64, limit: u32) -> Value {
    let truncated = events.len() > limit as usize;
    events.truncate(limit as usize);
    let cursor = json!({
        "after": after,
        "next": events.last().map_or(after.into(), |event| event["sequence"].clone()),
        "earliest_retained": retained["earliest_retained"],
        "latest": retained["latest"].as_u64().unwrap_or(0),
        "gap": retained["earliest_retained"].as_u64().is_some_and(|earliest| earliest > after.saturating_add(1)),
        "truncated": truncated,
    });
    json!({"cursor": cursor, "events": events})
}

/// A worker's registry as `events` gives it: with its `commands` counted instead of listed.
pub fn registry(worker: &Value) -> Value {
    let commands = worker["commands"].as_array().map_or(&[][..], Vec::as_slice);
    let statuses = ["received", "accepted", "started", "completed", "failed", "aborted", "rejected", "uncertain"];
    let count = |status: &str| commands.iter().filter(|command| command["status"] == status).count();
    let counted = json!({
        "active_commands_truncated": false,
        "command_count": commands.len(),
        "command_status_counts": statuses.iter().map(|status| (*status, count(status))).collect::<Value>(),
    });
    let kept = [
        "active_command_ids",
        "generation",
        "last_event_sequence",
        "last_outcome",
        "pid",
        "session_id",
        "status",
        "updated_at",
        "worker_id",
    ];
    merged(pick(worker, &kept), counted)
}

pub fn capabilities() -> Value {
    // Events and commands are never dropped, and every run is scanned: this is the most that JSON counts exactly.
    const UNBOUNDED: u64 = (1 << 53) - 1;
    let usage_accounting = json!({
        "assignment_result_immutable": true,
        "bounded_assignment_usage_page": true,
        "budget_routing_gates": true,
        "cumulative_role_usage": true,
        "guardrail_metadata": true,
        "guardrail_mode": "observational-or-enforced",
        "in_assignment_guardrails": true,
        "latest_assignment_usage": true,
        "legacy_assignment_usage": "unavailable",
        "provider_reported_only": true,
    });
    json!({
        "envelope_schema_version": "1",
        "metadata_only": true,
        "state_plane": "metadata-only-sqlite",
        "worker_transport": "tui-or-rpc-with-shared-bridge",
        "read_operations": ["capabilities", "sessions", "runs", "snapshot", "usage", "events", "command"],
        "control_commands": {
            "abort": {"command": "abort", "exact_run_option": "--run"},
            "continue": {"command": "continue", "confirmation": "--yes", "idempotency_key": "--command-id", "scope": "one-additional-repair-round"},
            "send": {"command": "send", "deliveries": agents_core::workflow::Delivery::NAMES, "exact_run_option": "--run"},
        },
        "control_semantics": {
            "acknowledgement": "acceptance-or-queueing",
            "completion_observed_via": ["events", "command"],
            "crash_ambiguity": "uncertain",
            "exactly_once": false,
        },
        "coordination_protocol": {"name": "broker-v1", "payload_files": false, "polling": false, "transport": "owner-only-unix-socket"},
        "event_cursor": {"argument": "--cursor ROLE=SEQUENCE", "initial": 0, "retention_gap_reported": true, "scope": "role"},
        "execution_profiles": {"legacy": "unavailable", "manifest_metadata_since": 4, "provider_usage_and_quality_evidence": "unavailable"},
        "project_configuration": {"legacy": "unavailable", "manifest_metadata_since": 5, "matching": "exact-canonical-directory"},
        "host_adapter": {"attachment": "terminal-only", "name": "tmux", "runtime_observed_by_read_api": false},
        "limits": {
            "page_items": PAGE_ITEMS,
            "events_per_role": PAGE_ITEMS,
            "messages_per_run": MESSAGES_PER_RUN,
            "commands_per_role": UNBOUNDED,
            "state_scan_entries": UNBOUNDED,
        },
        "usage_accounting": usage_accounting,
    })
}
