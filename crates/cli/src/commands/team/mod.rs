//! The commands for setting a team up: its roles and what it needs.

mod doctor;
mod init;
mod models;
mod role;
mod role_registry;

use crate::output::{Outcome, Registry};
use agents_base::Result;

pub fn register(registry: &mut Registry) {
    for register in [doctor::register, init::register, models::register, role::register, role_registry::register] {
        register(registry);
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the project's checks, or approve those in its project file
    #[command(after_help = "Examples:\n  pi-tmux-agents init\n  pi-tmux-agents init --check \"make test\" --yes")]
    Init(init::Args),
    /// Try the programs, settings, models and checks that a run needs
    Doctor(doctor::Args),
    /// List the exact ids of the models that your Pi can use
    Models(models::Args),
    /// Add, approve, list and remove your own read-only specialists
    Role(role::Args),
    /// Validate the registry of custom specialists and every file that it pins; change nothing
    RoleRegistry(role_registry::Args),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::Doctor(args) => doctor::run(&args),
            Self::Init(args) => init::run(&args),
            Self::Models(args) => models::run(&args),
            Self::Role(args) => role::run(args),
            Self::RoleRegistry(args) => role_registry::run(&args),
        }
    }
}
