//! A run's use of the engine's copies: what it gives the engine, its read-only shells and its worktree.

mod inputs;
pub mod shell;
pub mod worktree;

pub use inputs::{Inputs, for_engine};
