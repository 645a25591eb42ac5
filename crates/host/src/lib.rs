//! The machine: files, processes, signals, tmux and the sandbox. Programs start by argv, never by typed keys.

pub mod clock;
pub mod contained;
pub mod fence;
pub mod files;
pub mod liveness;
#[cfg(target_os = "linux")]
mod mounts;
pub mod paths;
pub mod process;
pub mod sandbox;
pub mod shell;
pub mod signals;
pub mod sweep;
pub mod tmux;
pub mod trace;
pub mod watch;

pub fn random_id() -> agents_base::ids::Id {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    agents_base::ids::Id::from_bytes(bytes)
}
