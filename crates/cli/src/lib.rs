//! The `pi-tmux-agents` executable: its arguments and its screens.

pub mod check;
pub mod commands;
mod controller;
pub mod dashboard;
mod doctor;
pub mod output;
pub mod plan;
pub mod predecessor;
pub mod present;
mod roles;
