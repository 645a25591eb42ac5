//! `controller`.

use crate::controller::{CONVERSATION, ControllerPane, SESSION, State, TARGET, WINDOW, pane, root, start, state, stop};
use crate::output::{self, Outcome};
use agents_base::{Error, PROGRAM, Result};
use agents_host::tmux::Tmux;
use agents_run::operator::require_operator;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct ControllerStatus {
    session: &'static str,
    window: &'static str,
    pi_session_id: &'static str,
    running: bool,
    tmux_session_exists: bool,
    pane: Option<ControllerPane>,
    state_retained: bool,
    created_at: Option<String>,
    last_started_at: Option<String>,
    paths: ControllerPaths,
    /// Only from `stop`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stopped: bool,
}

#[derive(Serialize, JsonSchema)]
struct ControllerPaths {
    root: PathBuf,
    session_dir: PathBuf,
    workspace: PathBuf,
}

crate::outputs! { ControllerStatus => ["controller start", "controller status", "controller attach", "controller stop"] }

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start it, detached, with the conversation that it last had
    Start,
    /// Say whether it runs, and where its files are
    Status,
    /// Show it in this terminal
    Attach,
    /// End its Pi; the conversation stays, and so do the runs that it started
    Stop {
        /// Do not ask
        #[arg(long, visible_alias = "yes")]
        confirm: bool,
    },
}

impl Command {
    pub fn run(self, as_json: bool) -> Result<Outcome> {
        let tmux = Tmux::default();
        let absent = || {
            Error::refused(
                "not_running",
                "The controller is not running.",
                format!("Run `{PROGRAM} controller start`."),
            )
        };
        match self {
            Self::Start => start(&tmux).map(|()| answer(&tmux, false)),
            Self::Status => Ok(answer(&tmux, false)),
            Self::Attach if as_json => Err(Error::refused(
                "invalid_arguments",
                "Attaching cannot be combined with --json.",
                "Leave --json out.",
            )),
            Self::Attach => {
                pane(&tmux).ok_or_else(absent)?;
                tmux.attach(TARGET).map(|()| Outcome::new((), ""))
            }
            Self::Stop { confirm } => {
                require_operator("controller stop")?;
                pane(&tmux).ok_or_else(absent)?;
                output::confirm(confirm, "end the controller's Pi")?;
                stop(&tmux)?;
                Ok(answer(&tmux, true))
            }
        }
    }
}

fn answer(tmux: &Tmux, stopped: bool) -> Outcome {
    let (root, state, pane) = (root(), state(), pane(tmux));
    let running = pane.as_ref().is_some_and(|pane| !pane.dead);
    let words = match (running, pane.is_some()) {
        (true, _) => format!("The controller is running. Show it with `{PROGRAM} controller attach`."),
        (false, true) => format!("The controller's Pi has ended; `{PROGRAM} controller attach` shows its last screen."),
        (false, false) => format!("The controller is not running. Start it with `{PROGRAM} controller start`."),
    };
    let state_retained = state.is_some();
    let State { created_at, last_started_at, .. } = state.unwrap_or_default();
    let words = format!("{words}\nIts files: {}", root.display());
    let data = ControllerStatus {
        session: SESSION,
        window: WINDOW,
        pi_session_id: CONVERSATION,
        running,
        tmux_session_exists: pane.is_some() || tmux.has_session(SESSION),
        pane,
        state_retained,
        created_at,
        last_started_at,
        paths: ControllerPaths { session_dir: root.join("sessions"), workspace: root.join("workspace"), root },
        stopped,
    };
    Outcome::new(data, words)
}
