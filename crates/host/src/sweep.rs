//! Finds and ends the processes that we started, and no others.
//!
//! A process is ours if it carries our mark in its environment, is one of our hidden subcommands working
//! for the marked directory, or descends from either. Stored process ids are never trusted.
//! A tmux server is the exception: whoever started it, the user may have opened a session on it since.

use super::tmux::{Script, Tmux};
use nix::sys::signal::{Signal, kill};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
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
    end(works_for(owner, part), None);
}

/// As [`end_marked`], but for `holder`, which keeps the orphans where they can be found. Its group gets no grace.
pub fn end_held(owner: &Path, part: &str, holder: u32) {
    let (is_marked, holder) = (works_for(owner, Some(part)), Pid::from_u32(holder));
    end(|process| process.pid() == holder || is_marked(process), Some(holder));
}

fn works_for(owner: &Path, part: Option<&str>) -> impl Fn(&Process) -> bool {
    move |process| {
        let marked = variable(process, OWNER_VARIABLE).is_some_and(|value| Path::new(&value) == owner)
            && part.is_none_or(|part| variable(process, PART_VARIABLE).is_some_and(|value| value == part));
        let subcommand = matches!(process.cmd(), [_, name, dir, rest @ ..]
            if name.as_encoded_bytes().starts_with(b"_") && dir == owner.as_os_str()
                && part.is_none_or(|part| rest.first().is_some_and(|first| first == part)));
        marked || subcommand
    }
}

/// Ends every descendant of the calling process.
pub fn end_descendants() {
    end(|process| process.pid() == own_pid(), None);
}

/// The owner named by the mark on this process or on its nearest marked ancestor.
pub fn enclosing_owner() -> Option<PathBuf> {
    let mut system = System::new().ok()?;
    let mut pid = own_pid();
    loop {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details());
        let process = system.process(pid)?;
        if let Some(owner) = variable(process, OWNER_VARIABLE) {
            return Some(owner.into());
        }
        // A keeper adopts what its worker left behind with an empty environment.
        if let [_, name, dir, ..] = process.cmd()
            && name == "_run-agent"
        {
            return Some(dir.into());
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

fn is_tmux_server(process: &Process) -> bool {
    let is_tmux = |word: &OsString| Path::new(word).file_name().is_some_and(|name| name == "tmux");
    // Only Linux lets it rename itself. Elsewhere a server is the tmux that leads a session of its own.
    let unnamed = cfg!(not(target_os = "linux"))
        && process.cmd().first().is_some_and(is_tmux)
        && process.session_id() == Some(process.pid());
    process.name().as_encoded_bytes().starts_with(b"tmux: server") || unnamed
}

/// Ends the sessions that we can tell are the run's, and gives whether any other is left. Those are the unattached
/// ones of a socket that was named for the purpose, and on the user's own socket the one that started the server.
fn outlives_our_sessions(server: &Process) -> bool {
    let option =
        |flag: &str| server.cmd().windows(2).take(3).find(|pair| pair[0] == flag).map(|pair| PathBuf::from(&pair[1]));
    let folder = PathBuf::from(variable(server, "TMUX_TMPDIR").unwrap_or("/tmp".into()));
    let in_folder = |name: PathBuf| folder.join(format!("tmux-{}", nix::unistd::getuid())).join(name);
    let named = option("-S").or(option("-L").map(in_folder));
    let socket = named.clone().unwrap_or_else(|| in_folder("default".into()));
    let tmux = Tmux { socket: Some(socket.clone()) };
    let format = "#{pid} #{session_id} #{session_attached} #{session_windows}";
    // Another of our sweeps may end this very client. In doubt, a server that the user can reach is theirs.
    let Ok(listing) = tmux.run(Script::of(["list-sessions", "-F", format])) else { return socket.exists() };
    let mut is_in_use = false;
    for line in listing.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            [pid, ..] if pid != server.pid().to_string() => return false,
            [_, id, "0", windows] if named.is_some() || (id, windows) == ("$0", "1") => {
                drop(tmux.run(Script::of(["kill-session", "-t", id])))
            }
            _ => is_in_use = true,
        }
    }
    for name in [OWNER_VARIABLE, PART_VARIABLE, "GIT_TRACE2"].iter().filter(|_| is_in_use) {
        let _ = tmux.run(Script::of(["set-environment", "-gu", name]));
    }
    is_in_use
}

/// Asks once with TERM, then insists with KILL, looking again until nothing is left.
fn end(is_root: impl Fn(&Process) -> bool, holder: Option<Pid>) {
    let started = Instant::now();
    // With the start time, an id that the system hands out again is not taken for the old process.
    let mut known: HashSet<(Pid, u64)> = HashSet::new();
    let mut is_users: HashMap<Pid, bool> = HashMap::new();
    while started.elapsed() < GIVE_UP {
        let Ok(mut system) = System::new() else { return };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details());
        let identity = |process: &Process| (process.pid(), process.start_time());
        let lineage = |process: &Process| {
            std::iter::successors(system.process(process.pid()), |child| system.process(child.parent()?)).take(256)
        };
        let ours = |process: &&Process| {
            lineage(process).any(|ancestor| is_root(ancestor) || known.contains(&identity(ancestor)))
        };
        let alive = |process: &&Process| {
            process.pid() != own_pid() && Some(process.pid()) != holder && process.status() != ProcessStatus::Zombie
        };
        let found: Vec<_> = system.processes().values().filter(alive).filter(ours).collect();
        for server in found.iter().filter(|process| is_tmux_server(process)) {
            is_users.entry(server.pid()).or_insert_with(|| outlives_our_sessions(server));
        }
        let spared = |pid: Pid| is_users.get(&pid) == Some(&true);
        // What the user started from a pane and left running has the server's id in its environment.
        let from_pane = |process: &Process| {
            let value = variable(process, "TMUX")?;
            let (rest, session) = value.to_str()?.rsplit_once(',')?;
            rest.rsplit(',').next()?.parse().ok().filter(|_| session != "0")
        };
        let is_target = |process: &&Process| {
            !lineage(process).any(|ancestor| spared(ancestor.pid())) && !from_pane(process).is_some_and(spared)
        };
        let targets: Vec<_> = found.into_iter().filter(is_target).map(identity).collect();
        if targets.is_empty() {
            return;
        }
        for target in targets {
            let pid = nix::unistd::Pid::from_raw(target.0.as_u32() as i32);
            let group = nix::unistd::getpgid(Some(pid)).ok().map(|group| Pid::from_u32(group.as_raw() as u32));
            if started.elapsed() > GRACE || (holder.is_some() && group == holder) {
                let _ = kill(pid, Signal::SIGKILL);
            } else if known.insert(target) {
                let _ = kill(pid, Signal::SIGTERM);
            }
        }
        std::thread::sleep(Duration::from_millis(15));
    }
}
