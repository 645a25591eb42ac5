//! Each task has a process of its own, since a supervisor ends all of its descendants when it goes.

use crate::store::batch::{self, Done, Target};
use agents_base::{Error, Result};
use agents_core::manifest::{Brief, Plan};
use agents_host::{paths, process};
use nix::sys::signal::{Signal, kill};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::time::Duration;

/// What the process is to do. It comes on standard input, so that no text is in a command line.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub plan: Plan,
    pub brief: Brief,
    pub target: Target,
    pub lands: bool,
    /// Holds what earlier tasks installed, unless each task stands alone.
    pub installed: Option<PathBuf>,
}

/// While this lives the task goes on. However the batch ends, the pipe closes and the task stops.
pub struct Leash(#[expect(dead_code, reason = "it is only held")] ChildStdin);

/// Starts the process. On another thread, `said` gets each line of its progress, and then `ended` its answer.
pub fn start(
    home: &Path,
    order: &Order,
    said: impl FnMut(String) + Send + 'static,
    ended: impl FnOnce(Result<Done>) + Send + 'static,
) -> Result<Leash> {
    let mut command = Command::new(paths::executable()?);
    command.arg("_task").arg(home).current_dir(&order.plan.project).process_group(0);
    let mut child = process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let (mut stdin, stderr) = child.stdin.take().zip(child.stderr.take()).expect("they are piped");
    // If it died at once, its answer says so.
    let _ = writeln!(stdin, "{}", serde_json::to_string(order).expect("plain data"));
    std::thread::spawn(move || {
        BufReader::new(stderr).lines().map_while(std::io::Result::ok).for_each(said);
        let answer = child.wait_with_output().ok().and_then(|output| serde_json::from_slice(&output.stdout).ok());
        ended(answer.unwrap_or_else(|| Err(interrupted())));
    });
    Ok(Leash(stdin))
}

pub const INTERRUPTED: &str = "interrupted";

pub fn interrupted() -> Error {
    Error::refused(INTERRUPTED, "It was interrupted.", "Give the same command again.")
}

/// The process's own side: takes the order, does `work`, and answers.
pub fn serve(home: &Path, work: impl FnOnce(Order) -> Result<Done>) -> Result<()> {
    let _held = batch::hold_for_task(home)?;
    let mut line = String::new();
    let order = std::io::stdin().read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok());
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        // Each step watches for signals by itself, so one that falls between two steps must come again.
        while kill(nix::unistd::getpid(), Signal::SIGTERM).is_ok() {
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    let answer = order.ok_or_else(interrupted).and_then(work);
    let _ = writeln!(std::io::stdout(), "{}", serde_json::to_string(&answer).expect("plain data"));
    Ok(())
}
