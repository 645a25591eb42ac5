//! The `pi-tmux-agents` executable: commands, the broker, and everything that touches the machine.

pub mod batch;
pub mod broker;
pub mod check;
pub mod client;
pub mod commands;
pub mod custody;
pub mod dashboard;
pub mod fleet;
pub mod host;
pub mod inspection;
pub mod keeper;
pub mod land;
pub mod launch;
mod operator;
pub mod output;
pub mod plan;
pub mod present;
pub mod store;
pub mod supervisor;
pub mod trial;
