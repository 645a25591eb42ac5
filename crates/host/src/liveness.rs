//! Whether a run has processes, which the locks in its folder tell.

use crate::files;
use std::path::{Path, PathBuf};

/// Each is held for as long as its holder lives, so none can go stale.
#[derive(Clone, Copy)]
pub enum Lock {
    /// By `start` or `resume`, until the supervisor is up.
    Launcher,
    Supervisor,
    /// By whoever writes the database: the broker, or a command while there is none.
    Writer,
}

impl Lock {
    pub fn path(self, run: &Path) -> PathBuf {
        run.join(["launcher.lock", "supervisor.lock", "writer.lock"][self as usize])
    }
}

pub fn is_running(run: &Path) -> bool {
    // The launcher lets go only after the supervisor has its lock, so this order misses neither.
    [Lock::Launcher, Lock::Supervisor].into_iter().any(|lock| files::is_locked(&lock.path(run)))
}
