//! Other programs and the machine. Programs start by argv, never through a shell or typed keys.

pub mod ak;
pub mod checks;
pub mod clock;
pub mod environment;
pub mod git;
pub mod handover;
pub mod headless;
pub mod history;
pub mod models;
#[cfg(target_os = "linux")]
mod mounts;
pub mod panes;
pub mod pi;
pub mod process;
pub mod repo;
pub mod sandbox;
pub mod signals;
pub mod snapshot;
pub mod sweep;
pub mod terminal;
pub mod tmux;
pub mod worktree;

pub fn random_id() -> agents_core::ids::Id {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    agents_core::ids::Id::from_bytes(bytes)
}
