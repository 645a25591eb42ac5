//! The controller: one lasting Pi conversation that belongs to no project. Its names are the predecessor's,
//! so a conversation begun there goes on here.

use crate::output::{self};
use agents_base::error::IoContext;
use agents_base::{Error, PROGRAM, Result};
use agents_host::tmux::{Script, Tmux};
use agents_host::{clock, files, paths};
use agents_pi::handover::{self, Offer};
use agents_pi::pi;
use agents_run::operator::require_operator;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

pub const SESSION: &str = "pi-orchestrator-controller";
pub const TARGET: &str = "=pi-orchestrator-controller:";
pub const WINDOW: &str = "controller";
pub const CONVERSATION: &str = "pi-tmux-orchestrator-controller-v1";
/// Tells our pane from those of any other session of that name.
const MARK: &str = "@pi_tmux_agents_controller";
const PROMPT: &str = "You are the user's controller for teams of coding agents. Your own folder is no project: \
    name the project whenever you start a run with tmux_orchestrator, and leave all edits to the teams.";

#[derive(Serialize, JsonSchema)]
pub struct ControllerPane {
    pub id: String,
    pub pid: u32,
    pub dead: bool,
    pub command: String,
    pub title: String,
}

/// `controller.json`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub version: u32,
    pub created_at: Option<String>,
    pub last_started_at: Option<String>,
}

pub fn root() -> PathBuf {
    paths::agent_dir().join("orchestrator-controller")
}

/// Ours, or else the predecessor's `state.json`, which is only read.
pub fn state() -> Option<State> {
    let read = |name| serde_json::from_slice(&std::fs::read(root().join(name)).ok()?).ok();
    ["controller.json", "state.json"].into_iter().find_map(read)
}

pub fn pane(tmux: &Tmux) -> Option<ControllerPane> {
    let format =
        format!("#{{{MARK}}}\t#{{pane_id}}\t#{{pane_pid}}\t#{{pane_dead}}\t#{{pane_current_command}}\t#{{pane_title}}");
    let listing = tmux.run(Script::of(["list-panes", "-s", "-t", TARGET, "-F", &format])).ok()?;
    listing.lines().find_map(|line| match line.splitn(6, '\t').collect::<Vec<_>>()[..] {
        ["1", id, pid, dead, command, title] => Some(ControllerPane {
            id: id.into(),
            pid: pid.parse().ok()?,
            dead: dead == "1",
            command: command.into(),
            title: title.into(),
        }),
        _ => None,
    })
}

pub fn stop(tmux: &Tmux) -> Result<()> {
    tmux.run(Script::of(["kill-session", "-t", TARGET])).map(drop)
}

pub fn start(tmux: &Tmux) -> Result<()> {
    require_operator("controller start")?;
    pi_command()?;
    which::which("pi").map_err(|_| {
        Error::external("pi_not_found", "There is no `pi` on PATH.", format!("Run `{PROGRAM} doctor`."))
    })?;
    ["sessions", "workspace"].iter().try_for_each(|name| files::create_private_dir(&root().join(name)))?;
    let _only_starter = files::lock(&root().join("start.lock"))?;
    match pane(tmux) {
        Some(pane) if pane.dead => stop(tmux)?,
        Some(_) => {
            let hint = format!("Show it with `{PROGRAM} controller attach`.");
            return Err(Error::refused("already_running", "The controller is running already.", hint));
        }
        None if tmux.has_session(SESSION) => {
            let message = format!("A tmux session named {SESSION} exists, and {PROGRAM} did not start it.");
            return Err(Error::refused("session_exists", message, "Quit the Pi in it, or rename that session."));
        }
        None => {}
    }
    let offer = Offer::new()?;
    let script = Script::of(["new-session", "-d", "-s", SESSION, "-n", WINDOW, "--"])
        .with([paths::executable()?, "_controller".into(), offer.address()])
        .then(["set-option", "-t", TARGET, "destroy-unattached", "off"])
        .then(["set-option", "-p", "-t", TARGET, "remain-on-exit", "on"])
        .then(["set-option", "-p", "-t", TARGET, MARK, "1"]);
    tmux.run(script)?;
    offer.give()?;
    let now = Some(clock::rfc3339(clock::now()));
    let created_at = state().and_then(|earlier| earlier.created_at).or(now.clone());
    let state = output::to_json(State { version: 1, created_at, last_started_at: now });
    files::replace(&root().join("controller.json"), state.to_string())
}

fn pi_command() -> Result<std::process::Command> {
    let launch = pi::Launch {
        discovery: pi::Discovery::NoExtensionsOrContextFiles,
        appended_prompt: Some(PROMPT),
        tools: Some(vec!["tmux_orchestrator", "read", "bash", "grep", "find", "ls"]),
        extensions: vec![paths::packaged("extension/parent/index.js")?],
        skills: vec![paths::packaged("extension/skills")?],
        name: Some(WINDOW.into()),
        session_dir: Some(root().join("sessions")),
        session_id: Some(CONVERSATION),
        ..pi::Launch::default()
    };
    let mut command = launch.command();
    command.current_dir(root().join("workspace")).env("PI_TMUX_AGENTS_CONTROLLER", "1");
    Ok(command)
}

/// The controller's pane: it takes the environment of whoever started it, never tmux's stale copy.
pub fn become_pi(address: &Path) -> Result<std::convert::Infallible> {
    let (environment, _starter_waits) = handover::take(address)?;
    // SAFETY: no thread has been started yet.
    unsafe { environment.adopt() };
    Err(pi_command()?.exec()).at("run", "pi".as_ref())
}
