//! The commands for setting a team up: its roles and what it needs.

use crate::output::Outcome;
use agents_core::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {}
    }
}
