//! The commands for standing agents and their tasks.

mod ask;
mod authoring;
mod calls;
mod inspect;
mod lint;
mod peer;
mod task;

use crate::output::Outcome;
use agents_base::{Error, Result};
use agents_fleet::child::Child;
use agents_fleet::rules::peer::PeerKind;
use agents_fleet::spawn::WINDOW_COMMAND;
use std::path::PathBuf;

crate::outputs! {
    inspect::AgentList => ["agents list"],
    inspect::AgentDetails => ["agents show"],
    inspect::AgentValidations => ["agents validate"],
    agents_fleet::rules::lint::Report => ["agents lint"],
    authoring::AgentCreated => ["agents new"],
    authoring::AgentCompiled => ["agents compile"],
    agents_fleet::dispatch::Dispatched => ["agents dispatch", "agents ask"],
    ask::UnsettledAnswer => ["agents ask"],
    agents_fleet::spawn::Spawned => ["agents spawn"],
    agents_fleet::release::Released => ["agents release"],
    task::TaskOutput => ["task add", "task claim", "task done"],
    task::TaskDetails => ["task show"],
    task::TaskList => ["task list"],
    peer::Inbox => ["_inbox"],
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Keep standing agents, and call on them for read-only tasks
    #[command(
        subcommand,
        after_help = "\
Example:
  pi-tmux-agents agents new owl
  pi-tmux-agents agents ask owl \"Which errors are swallowed?\""
    )]
    Agents(Box<Agents>),
    /// Keep the tasks that authorize standing agents
    #[command(subcommand)]
    Task(task::Command),
    #[command(name = WINDOW_COMMAND, hide = true)]
    Window { dir: PathBuf, address: PathBuf },
    #[command(name = "_peer", hide = true)]
    Peer { dir: PathBuf, kind: PeerKind },
    #[command(name = "_inbox", hide = true)]
    Inbox { session: String, taken: Vec<String> },
}

#[derive(clap::Subcommand)]
pub enum Agents {
    /// List the agents, and any that cannot be loaded
    List,
    /// Show an agent's persona and skills, its receipts, and what it has reported
    #[command(after_help = "Example:\n  pi-tmux-agents agents show owl")]
    Show {
        /// The agent
        name: Option<String>,
    },
    /// Check that everything an agent names can be found; exit 1 if not
    Validate {
        /// One agent; all by default
        name: Option<String>,
    },
    Lint(lint::Lint),
    New(authoring::New),
    /// Rebuild an agent's prompt from its agent.json and persona files
    #[command(after_help = "Example:\n  pi-tmux-agents agents compile owl")]
    Compile {
        /// The agent
        name: String,
    },
    Ask(ask::Ask),
    Dispatch(calls::Dispatch),
    Spawn(calls::Spawn),
    Release(calls::Release),
}

impl Command {
    pub fn run(self, as_json: bool) -> Result<Outcome> {
        match self {
            Self::Agents(command) => command.run(as_json),
            Self::Task(command) => command.run(),
            Self::Window { dir, address } => {
                Child::load(&dir)?.live_in_window(&address, hold_open).map(|()| Outcome::new((), ""))
            }
            Self::Peer { dir, kind } => peer::send(&dir, kind),
            Self::Inbox { session, taken } => peer::inbox(&session, &taken),
        }
    }
}

impl Agents {
    fn run(self, as_json: bool) -> Result<Outcome> {
        match self {
            Self::List => inspect::list(),
            Self::Show { name } => inspect::show(name.as_deref()),
            Self::Validate { name } => inspect::validate(name.as_deref()),
            Self::Lint(command) => command.run(),
            Self::New(command) => command.run(),
            Self::Compile { name } => authoring::compile(&name),
            Self::Ask(command) => command.run(as_json),
            Self::Dispatch(command) => command.run(as_json),
            Self::Spawn(command) => command.run(),
            Self::Release(command) => command.run(),
        }
    }
}

fn parse_timeout(given: &str) -> Result<u64> {
    let seconds = Some(agents_core::duration::parse(given)?.as_secs()).filter(|seconds| (1..=86_400).contains(seconds));
    seconds.ok_or_else(|| {
        Error::refused("invalid_arguments", "The time-out is out of range.", "Give from a second to a day.")
    })
}

fn hold_open(ending: &str) {
    crate::output::note(&format!("{ending} Press Enter to close this window."));
    let _ = std::io::stdin().read_line(&mut String::new());
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
