//! Everything that changes or deletes what is the user's: `land`, `undo` and the removal of a run.
//!
//! Each works on trees alone until its last step, decides from git and the disk as they are now, and refuses
//! where that step would destroy an only copy.

mod change;
mod disk;
mod guard;
pub mod hooks;
mod intent;
mod merge;
mod message;
mod moved;
mod obstacle;
mod proposal;
pub mod pull_request;
mod rebase;
mod recheck;
pub mod refusal;
pub mod removal;
mod rewrite;
mod room;
pub mod side_branch;
pub mod target;
pub mod undo;

pub use change::forget_lost_landing;
pub use disk::Step;
pub use intent::{close, recover};
pub use message::{Wording, recent_subjects};
pub use moved::follow_moved_project;
pub use obstacle::Obstacle;
pub use proposal::{Attempt, Proposal, propose};
pub use rebase::start_follow_up;

use crate::output;
use crate::store::run_dir::RunDir;
use agents_base::error::IoContext;
use agents_base::ids::Digest;
use agents_base::{Error, Result};
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use std::fs::{File, TryLockError};
use std::path::Path;

/// An approval that names a tree, and whose receipt is intact.
pub struct Approved<'a> {
    dir: &'a RunDir,
    view: &'a RunView,
    pub repository: &'a Repository,
    pub receipt: &'a Digest,
    pub tree: &'a str,
    /// The files at the run's start.
    base: &'a str,
}

pub fn approved<'a>(dir: &'a RunDir, view: &'a RunView) -> Result<Approved<'a>> {
    let Some(approval) = &view.run.approval else {
        return Err(Error::refused(
            "not_approved",
            format!("{} is not approved. {}", dir.session(), view.status.explanation),
            view.status.next_hint(&view.manifest.plan),
        ));
    };
    if dir.receipt(&approval.receipt).is_none_or(|receipt| receipt.tree != approval.tree) {
        let message =
            format!("The receipt {} is missing or has been altered.", dir.receipt_path(&approval.receipt).display());
        return Err(Error::refused(
            "receipt_damaged",
            message,
            "Restore it, or `send` the implementer a message for a new review.",
        ));
    }
    match (&view.manifest.workspace.repository, &approval.tree, &view.run.base) {
        (Some(repository), Some(tree), Some(base)) => {
            Ok(Approved { dir, view, repository, receipt: &approval.receipt, tree, base })
        }
        _ => Err(Error::refused(
            "approval_unbound",
            "The run was outside git, so its approval names no tree.",
            "Use `git init` before the next run.",
        )),
    }
}

impl Approved<'_> {
    /// Whether the run wrote in the checkout at `root`.
    pub fn worked_in(&self, root: &Path) -> bool {
        self.repository.root == root
    }

    /// Of the whole change, however many landings it took.
    pub fn subject(&self, root: &Path, wording: Wording) -> Result<String> {
        let message = message::compose(self, root, self.base, Wording { signs_off: false, ..wording })?;
        Ok(message.lines().next().unwrap_or_default().trim().into())
    }
}

/// Waits until no other `land`, `undo` or `clean` is at work on a run's folder or a checkout's git folder. The lock
/// is on the folder itself, so it leaves nothing behind.
pub fn take_turn(folder: &Path) -> Result<File> {
    let opened = File::open(folder).at("open", folder)?;
    // A disk that cannot lock a folder still has git's own locks.
    if let Err(TryLockError::WouldBlock) = opened.try_lock() {
        output::note("Waiting for another `land`, `undo` or `clean` to finish.");
        opened.lock().at("lock", folder)?;
    }
    Ok(opened)
}

fn cancelled() -> Error {
    Error::refused("cancelled", "Interrupted; nothing was changed.", "Give the command again.")
}

pub fn names(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
    paths.into_iter().map(|path| path.as_ref().to_string_lossy().into()).collect()
}

/// A list for a message: its start, and how much more there is.
pub fn some_of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    agents_base::observation::some_of(&names(paths), 10)
}
