//! `land` and `undo` from start to end: each takes its turn, asks, changes the user's files, and tells the run.

mod deliver;
mod push;
mod take_back;

pub use deliver::{Delivered, Ending, Request, deliver, place, recover, users_edits};
pub use take_back::{TakenBack, take_back};
