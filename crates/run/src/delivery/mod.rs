//! `land` and `undo` from start to end: each takes its turn, asks, changes the user's files, and tells the run. And
//! the way back from a pull request to the run.

mod catch_up;
mod deliver;
mod feedback;
mod push;
mod settling;
mod take_back;

pub use deliver::{Delivered, Ending, Request, deliver, place, users_edits};
pub use feedback::{TakenFeedback, take_feedback};
pub use push::Offer;
pub use settling::{before_message, recover, settle};
pub use take_back::{TakenBack, take_back};
