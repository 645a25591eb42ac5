//! `check` as the hook that another agent calls when it is about to stop.

mod decision;
mod event;
pub mod install;
mod memory;
mod message;

pub use decision::decide;
pub use event::{Agent, Event};
