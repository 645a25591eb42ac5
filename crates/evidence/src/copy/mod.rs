//! The one way to stand a tree up: a folder that holds exactly that tree, with the project's dependencies to hand,
//! where commands see that tree's code and nothing else's. A worktree is prepared from the same parts.

mod checkouts;
mod dependencies;
mod environment;
mod folders;
mod installed;
mod listing;
pub(crate) mod needs;
mod neighbours;
mod relocation;
mod secrets;
mod shell;
pub(crate) mod spare;
mod tree;
mod trial;
mod untracked;
mod worktree;

pub(crate) use checkouts::common_dir;
pub use installed::Installed;
pub use shell::{Access, CopyShell, Sight};
pub use tree::View;
pub use trial::{Purpose, TrialCopy};
pub use untracked::Untracked;
pub(crate) use untracked::enclosing;
pub use worktree::Worktree;
