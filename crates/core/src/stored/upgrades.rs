//! The steps from each older manifest and run state. They work on JSON, so that no later change of a type alters them.

use agents_base::format::{Format, JsonStep};
use serde_json::Value;

/// Versions 1 to 7 are the predecessor's, and are never upgraded.
pub const MANIFEST: Format<JsonStep> = Format { name: "manifest", first: 8, steps: &[manifest_8_to_9] };

/// The version alone keeps release 0.1, whose `clean --force` reads no other, from deleting a later run.
fn manifest_8_to_9(_: &mut Value) {}

/// `checks` are the manifest's, in whose order database 1 kept the results.
pub fn state_1_to_2(state: &mut Value, checks: &[String]) {
    // A key that may be null need not be added.
    candidate_1_to_2(&mut state["candidate"], checks);
    state["concerns"] = Value::Array(Vec::new());
    state["concerns_raised"] = 0.into();
    state["unreviewed"] = Value::Array(Vec::new());
    for role in state["roles"].as_object_mut().into_iter().flat_map(|roles| roles.values_mut()) {
        if let Some(role) = role.as_object_mut() {
            role.insert("outdated".into(), false.into());
        }
        if let Some(assignment) = role.get_mut("assignment").and_then(Value::as_object_mut) {
            assignment.insert("challenged".into(), false.into());
        }
    }
}

pub fn record_1_to_2(record: &mut Value, checks: &[String]) {
    if let Some(candidate) = record.get_mut("candidate") {
        candidate_1_to_2(candidate, checks);
    }
}

fn candidate_1_to_2(candidate: &mut Value, checks: &[String]) {
    let Some(candidate) = candidate.as_object_mut() else { return };
    let mut results = candidate.get("checks").and_then(Value::as_array).into_iter().flatten();
    let gate = if results.all(|result| result["exit"] == 0) { "passed" } else { "failed" };
    candidate.insert("gate".into(), gate.into());
    candidate.insert("observed".into(), Value::Array(Vec::new()));
    let results = candidate.get_mut("checks").and_then(Value::as_array_mut).into_iter().flatten();
    for (result, command) in results.filter_map(Value::as_object_mut).zip(checks) {
        result.insert("command".into(), command.as_str().into());
    }
}
