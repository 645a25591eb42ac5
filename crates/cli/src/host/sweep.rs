//! Finds and ends the processes that we started, and no others.
//!
//! A process is ours if it carries our mark in its environment, is one of our hidden subcommands working
//! for the marked directory, or descends from either. Stored process ids are never trusted.

use nix::sys::signal::{Signal, kill};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Names the directory of the run or dispatch that a process works for. It is no secret.
pub const OWNER_VARIABLE: &str = "PI_TMUX_AGENTS_RUN";
/// Names the part of it: a role, or its checks.
pub const PART_VARIABLE: &str = "PI_TMUX_AGENTS_ROLE";
const GRACE: Duration = Duration::from_millis(1500);
const GIVE_UP: Duration = Duration::from_secs(10);

pub fn mark<'a>(command: &'a mut Command, owner: &Path, part: &str) -> &'a mut Command {
    command.env(OWNER_VARIABLE, owner).env(PART_VARIABLE, part)
}

/// Ends everything that works for `owner`, or for one part of it, except the calling process.
pub fn end_marked(owner: &Path, part: Option<&str>) {
    end(|process| {
        let marked = variable(process, OWNER_VARIABLE).is_some_and(|value| Path::new(&value) == owner)
            && part.is_none_or(|part| variable(process, PART_VARIABLE).is_some_and(|value| value == part));
        let subcommand = matches!(process.cmd(), [_, name, dir, rest @ ..]
            if name.as_encoded_bytes().starts_with(b"_") && dir == owner.as_os_str()
                && part.is_none_or(|part| rest.first().is_some_and(|first| first == part)));
        marked || subcommand
    });
}

/// Ends every descendant of the calling process.
pub fn end_descendants() {
    end(|process| process.pid() == own_pid());
}

/// The owner named by the mark on this process or on its nearest marked ancestor.
pub fn enclosing_owner() -> Option<std::path::PathBuf> {
    let mut system = System::new().ok()?;
    let mut pid = own_pid();
    loop {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details());
        let process = system.process(pid)?;
        if let Some(owner) = variable(process, OWNER_VARIABLE) {
            return Some(owner.into());
        }
        pid = process.parent()?;
    }
}

fn own_pid() -> Pid {
    Pid::from_u32(std::process::id())
}

fn details() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always)
}

fn variable(process: &Process, name: &str) -> Option<OsString> {
    let value = |entry: &OsString| Some(entry.to_str()?.strip_prefix(name)?.strip_prefix('=')?.into());
    process.environ().iter().find_map(value)
}

/// Asks once with TERM, then insists with KILL, looking again until nothing is left.
fn end(is_root: impl Fn(&Process) -> bool) {
    let started = Instant::now();
    // With the start time, an id that the system hands out again is not taken for the old process.
    let mut known: HashSet<(Pid, u64)> = HashSet::new();
    while started.elapsed() < GIVE_UP {
        let Ok(mut system) = System::new() else { return };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details());
        let identity = |process: &Process| (process.pid(), process.start_time());
        let ours = |process: &&Process| {
            let mut lineage = std::iter::successors(Some(*process), |child| system.process(child.parent()?)).take(256);
            lineage.any(|ancestor| is_root(ancestor) || known.contains(&identity(ancestor)))
        };
        let alive = |process: &&Process| process.pid() != own_pid() && process.status() != ProcessStatus::Zombie;
        let targets: Vec<_> = system.processes().values().filter(alive).filter(ours).map(identity).collect();
        if targets.is_empty() {
            return;
        }
        for target in targets {
            let pid = nix::unistd::Pid::from_raw(target.0.as_u32() as i32);
            if started.elapsed() > GRACE {
                let _ = kill(pid, Signal::SIGKILL);
            } else if known.insert(target) {
                let _ = kill(pid, Signal::SIGTERM);
            }
        }
        std::thread::sleep(Duration::from_millis(15));
    }
}
