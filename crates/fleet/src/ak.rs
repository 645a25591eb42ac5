//! The external `ak` command, where it is the authority on tasks.

use crate::rules::limits::AK_SECONDS;
use crate::rules::records::dispatch::CHECK_TYPE;
use crate::rules::task::{self, Task};
use agents_base::{Error, Result};
use agents_host::process;
use serde_json::Value;
use std::process::Command;
use std::time::Duration;

const OUTPUT_BYTES: usize = 1 << 20;

pub fn show(id: u64) -> Result<Task> {
    let answer = run(&["task", "show", &id.to_string(), "-F", "json"])?;
    let answer = serde_json::from_str(&answer)
        .map_err(|cause| unavailable(&format!("ak failed: its answer is not JSON ({cause}).")).caused_by(cause))?;
    Task::from_ak(id, &answer).ok_or_else(|| {
        Error::refused("task_not_found", format!("ak has no task {id} with a repository."), "Check the number in ak.")
    })
}

/// Gives the new row's number, if `ak` names it.
pub fn record_evidence(id: u64, details: &Value) -> Result<Option<u64>> {
    let (id, details) = (id.to_string(), details.to_string());
    let said = run(&[
        "evidence",
        "record",
        "--task",
        &id,
        "--check-type",
        CHECK_TYPE,
        "--result",
        "pass",
        "--details",
        &details,
    ])?;
    Ok(task::ak_evidence_id(&said))
}

fn run(arguments: &[&str]) -> Result<String> {
    let answer =
        process::text_within(Command::new("ak").args(arguments), Duration::from_secs(AK_SECONDS), OUTPUT_BYTES);
    answer.map_err(|error| unavailable(&error.message).caused_by(error))
}

fn unavailable(message: &str) -> Error {
    let hint = "Check that ak works, or unset PI_AGENT_REGISTRY_TASKS to use the built-in ledger.";
    Error::external("ak_unavailable", message, hint)
}
