//! Other programs and the machine. Programs start by argv, never through a shell or typed keys.

pub mod ak;
pub mod environment;
pub mod handover;
pub mod headless;
pub mod models;
pub mod panes;
pub mod pi;
pub mod repo;
pub mod terminal;
pub mod worktree;
