//! Runs a command that the user wrote, such as a check: the one place where we use a shell.

use super::process::{self, Capture};
use super::{signals, sweep};
use agents_core::error::IoContext;
use agents_core::workflow::CheckResult;
use agents_core::{Error, Result};
use nix::sys::signal::{Signal, killpg};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The part of a run that its checks are marked with.
pub const PART: &str = "checks";
const OUTPUT_BYTES: usize = 2 << 20;

pub fn shell(script: &str, directory: &Path) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "--", script]).current_dir(directory).stdin(Stdio::null()).process_group(0);
    shell
}

/// Gives the result and the output. Whatever the command started is ended with it.
pub fn run(script: &str, directory: &Path, owner: &Path, limit: Duration) -> Result<(CheckResult, String)> {
    let started = Instant::now();
    let (reader, writer) = std::io::pipe().at("run a command in", directory)?;
    let mut child = {
        let mut command = shell(script, directory);
        command.stdout(writer.try_clone().at("run a command in", directory)?).stderr(writer);
        process::spawn(sweep::mark(&mut command, owner, PART))?
    };
    let output = Capture::start(reader, OUTPUT_BYTES);
    let status = process::wait_within(&mut child, limit);
    let millis = started.elapsed().as_millis() as u64;
    let _ = killpg(process::pid(&child), Signal::SIGKILL);
    sweep::end_marked(owner, Some(PART));
    let exit = status.map(|status| status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
    Ok((CheckResult { command: script.into(), exit, millis }, output.finish()))
}

/// Like [`run`], for a caller at a terminal: Ctrl-C ends the command and becomes an error, so the caller can tidy up.
pub fn run_in_foreground(
    script: &str,
    directory: &Path,
    owner: &Path,
    limit: Duration,
) -> Result<(CheckResult, String)> {
    let running = Arc::new(AtomicBool::new(true));
    let (watched, marked) = (running.clone(), owner.to_owned());
    let _watch = signals::watch(&signals::ENDING, move |_| {
        if watched.swap(false, Ordering::SeqCst) {
            sweep::end_marked(&marked, Some(PART));
        }
    });
    let outcome = run(script, directory, owner, limit);
    if running.swap(false, Ordering::SeqCst) {
        return outcome;
    }
    Err(Error::refused(
        "cancelled",
        format!("Interrupted during `{script}`; nothing was changed."),
        "Give the command again.",
    ))
}
