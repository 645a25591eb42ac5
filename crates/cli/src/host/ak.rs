//! The external `ak` command, where it is the authority on tasks.

use crate::host::process::{self, Capture};
use agents_core::fleet::limits::AK_SECONDS;
use agents_core::fleet::records::dispatch::CHECK_TYPE;
use agents_core::fleet::task::{self, Task};
use agents_core::{Error, Result, text};
use serde_json::Value;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

const OUTPUT_BYTES: usize = 1 << 20;

pub fn show(id: u64) -> Result<Task> {
    let answer = run(&["task", "show", &id.to_string(), "-F", "json"])?;
    let answer =
        serde_json::from_str(&answer).map_err(|cause| unavailable(format!("its answer is not JSON ({cause})")))?;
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
    let mut ak = Command::new("ak");
    ak.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = ak.spawn().map_err(|cause| unavailable(format!("it cannot be started ({cause})")))?;
    let stdout = child.stdout.take().map(|pipe| Capture::start(pipe, OUTPUT_BYTES));
    let stderr = child.stderr.take().map(|pipe| Capture::start(pipe, OUTPUT_BYTES));
    let status = process::wait_within(&mut child, Duration::from_secs(AK_SECONDS));
    let [stdout, stderr] = [stdout, stderr].map(|capture| capture.map(Capture::finish).unwrap_or_default());
    match status {
        Some(status) if status.success() => Ok(stdout),
        Some(status) => Err(unavailable(format!("{} ({status})", text::tail(stderr.trim(), 2000)))),
        None => Err(unavailable(format!("it gave no answer within {AK_SECONDS} seconds"))),
    }
}

fn unavailable(cause: String) -> Error {
    let hint = "Check that ak works, or unset PI_AGENT_REGISTRY_TASKS to use the built-in ledger.";
    Error::external("ak_unavailable", format!("ak failed: {cause}."), hint)
}
