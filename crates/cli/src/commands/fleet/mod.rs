//! The commands for standing agents and their tasks.

use crate::output::Outcome;
use agents_core::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _as_json: bool) -> Result<Outcome> {
        match self {}
    }
}
