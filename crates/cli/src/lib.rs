//! The `pi-tmux-agents` executable: commands, the broker, and everything that touches the machine.

pub mod client;
pub mod commands;
pub mod fleet;
pub mod host;
pub mod output;
pub mod paths;
pub mod plan;
pub mod store;
