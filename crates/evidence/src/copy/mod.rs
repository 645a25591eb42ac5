//! The one way to stand a tree up: a folder that holds exactly that tree, with the project's dependencies to hand,
//! where commands see that tree's code and nothing else's. A worktree is prepared from the same parts.

mod dependencies;
mod folders;
mod listing;
mod relocation;
mod shell;
mod tree;
mod trial;
mod untracked;
mod worktree;

pub use shell::ReadOnlyShell;
pub use tree::View;
pub use trial::{Purpose, TrialCopy};
pub use untracked::Untracked;
pub use worktree::Worktree;
