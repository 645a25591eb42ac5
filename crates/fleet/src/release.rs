//! The owner's recorded word that a reserved pair may be launched again.

use super::{admission, now, spawn, user_name};
use crate::rules::gates::Pair;
use crate::rules::records::launch as record;
use crate::rules::records::launch::{RELEASE_SUFFIX, RESERVATION_SUFFIX};
use crate::store::records::Records;
use agents_base::error::IoContext;
use agents_base::{Error, PROGRAM, Result};
use agents_host::{clock, files};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Released {
    agent: String,
    task: u64,
    /// Null if the reservation could not be read.
    run_id: Option<String>,
    pub release_path: PathBuf,
}

/// `confirm` is asked once there is something to release. The old reservation is kept under another name.
pub fn run(pair: &Pair, reason: Option<&str>, confirm: impl FnOnce() -> Result<()>) -> Result<Released> {
    admission::refuse_recursion("recursive_launch")?;
    let (records, stem, Pair { agent, task }) = (Records::of_launches(), record::stem(pair), pair);
    let reservation = format!("{stem}{RESERVATION_SUFFIX}");
    let check_reserved = || {
        records.has(&reservation).then_some(()).ok_or_else(|| {
            let message = format!("No launch of {agent} on task {task} is reserved.");
            Error::refused("not_reserved", message, format!("See `{PROGRAM} agents show {agent}`."))
        })
    };
    check_reserved()?;
    let _lock = files::try_lock(&spawn::lock_path(&records, pair))?.ok_or_else(|| {
        Error::refused(
            "launch_in_progress",
            format!("{agent} is being launched on task {task} now."),
            "Let that end first.",
        )
    })?;
    check_reserved()?;
    confirm()?;
    let run_id = records.read(&reservation)["runId"].as_str().map(String::from);
    let release = record::release(pair, run_id.as_deref(), &user_name(), reason, &now());
    let stem = format!("{stem}.{}", clock::format(clock::now(), "%Y%m%dT%H%M%S%3fZ"));
    // The record comes first: after a crash in between, the pair is still reserved.
    let path = records.publish_new(&format!("{stem}{RELEASE_SUFFIX}"), &release)?;
    let old = records.path(&reservation);
    std::fs::rename(&old, records.path(&format!("{stem}.released"))).at("move", &old)?;
    Ok(Released { agent: agent.to_string(), task: *task, run_id, release_path: path })
}
