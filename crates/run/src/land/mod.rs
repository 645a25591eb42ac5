//! Everything that changes or deletes what is the user's: `land`, `undo` and the removal of a run.
//!
//! Each works on trees alone until its last step, decides from git and the disk as they are now, and refuses
//! where that step would destroy an only copy.

mod approved;
pub mod aside;
pub mod batch_branch;
mod change;
pub mod contents;
mod doubtful;
pub mod hooks;
mod intent;
mod message;
mod moved;
mod obstacle;
pub mod private_names;
mod proposal;
pub mod pull_request;
mod pushed_files;
mod rebase;
mod recheck;
pub mod refusal;
pub mod removal;
pub mod repair;
mod room;
pub mod side_branch;
pub mod target;
mod turn;
pub mod undo;
mod way_back;

pub use approved::{Approved, approved};
pub use change::forget_lost_landing;
pub use intent::{close, recover};
pub use message::{Wording, recent_subjects};
pub use moved::{follow_moved_project, runs_of_repository};
pub use obstacle::Obstacle;
pub use proposal::{Attempt, Proposal, propose};
pub use rebase::{bring_files, start_follow_up};
pub use turn::take_turn;
