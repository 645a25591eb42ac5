//! Commands for scripts and supervisors, the controller, and completions.

mod completions;
mod controller;
mod events;
mod supervisor;

use crate::output::{Outcome, Registry};
use agents_base::Result;

pub fn register(registry: &mut Registry) {
    for register in [completions::register, controller::register, events::register, supervisor::register] {
        register(registry);
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a run's events, a page at a time
    #[command(
        after_help = "Examples:\n  pi-tmux-agents events\n  pi-tmux-agents events --role reviewer --after 40 --json"
    )]
    Events(events::Args),
    /// Read stored runs as JSON, without tmux or a broker (Supervisor API version 2)
    #[command(
        subcommand,
        after_help = "Example:\n  pi-tmux-agents --json supervisor events my-run --cursor reviewer=40"
    )]
    Supervisor(supervisor::Command),
    /// Keep one Pi, in a tmux session of its own, for running teams in any project
    #[command(
        subcommand,
        after_help = "Example:\n  pi-tmux-agents controller start && pi-tmux-agents controller attach"
    )]
    Controller(controller::Command),
    /// Print a shell's completion script
    #[command(after_help = "Example, in ~/.bashrc:\n  source <(pi-tmux-agents completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(name = "_controller", hide = true)]
    ControllerPane { environment: std::path::PathBuf },
}

impl Command {
    pub fn run(self, as_json: bool) -> Result<Outcome> {
        match self {
            Self::Events(args) => events::run(&args),
            Self::Supervisor(command) => command.run(),
            Self::Controller(command) => command.run(as_json),
            Self::Completions { shell } => Ok(completions::run(shell)),
            Self::ControllerPane { environment } => {
                crate::controller::become_pi(&environment).map(|never| match never {})
            }
        }
    }
}
