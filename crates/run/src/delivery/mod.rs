//! `land` and `undo` from start to end: each takes its turn, asks, changes the user's files, and tells the run.

mod deliver;
mod push;
mod take_back;

pub use deliver::{Delivered, Ending, Request, deliver, place, recover};
pub use take_back::take_back;
