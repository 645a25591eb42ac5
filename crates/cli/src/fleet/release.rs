//! The owner's recorded word that a reserved pair may be launched again.

use super::{admission, now, spawn, user_name};
use crate::files;
use crate::host::clock;
use crate::store::records::Records;
use agents_core::error::IoContext;
use agents_core::fleet::gates::Pair;
use agents_core::fleet::records::launch::{self as record, RELEASE_SUFFIX, RESERVATION_SUFFIX};
use agents_core::{Error, PROGRAM, Result};
use serde_json::{Value, json};

/// `confirm` is asked once there is something to release. The old reservation is kept under another name.
pub fn run(pair: &Pair, reason: Option<&str>, confirm: impl FnOnce() -> Result<()>) -> Result<Value> {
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
    let release = record::release(pair, &records.read(&reservation), &user_name(), reason, &now());
    let stem = format!("{stem}.{}", clock::format(clock::now(), "%Y%m%dT%H%M%S%3fZ"));
    // The record comes first: after a crash in between, the pair is still reserved.
    let path = records.publish_new(&format!("{stem}{RELEASE_SUFFIX}"), &release)?;
    let old = records.path(&reservation);
    std::fs::rename(&old, records.path(&format!("{stem}.released"))).at("move", &old)?;
    Ok(json!({"agent": agent, "task": task, "runId": release["runId"], "releasePath": path}))
}
