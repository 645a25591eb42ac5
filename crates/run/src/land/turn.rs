//! The locks by which commands that change a checkout keep out of each other's way.

use crate::person::Person;
use crate::store::catalog;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_git::rewrite::{POLL, cancelled};
use agents_host::signals::Watch;
use std::fs::{File, TryLockError};
use std::path::Path;

/// Waits until no other `land`, `undo` or `clean` is at work on a run's folder or a checkout's git folder. The lock
/// is on the folder itself, so it leaves nothing behind.
pub fn take_turn(folder: &Path, person: &dyn Person) -> Result<File> {
    let opened = File::open(folder).at("open", folder)?;
    // A disk that cannot lock a folder still has git's own locks.
    if let Err(TryLockError::WouldBlock) = opened.try_lock() {
        person.note("Waiting for another `land`, `undo` or `clean` to finish.");
        opened.lock().at("lock", folder)?;
    }
    Ok(opened)
}

/// Keeps every run from starting in the checkout. Ctrl-C ends the wait.
pub(super) fn lock_runs(watch: &Watch) -> Result<std::fs::File> {
    let (sender, lock) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(catalog::lock()));
    loop {
        match lock.recv_timeout(POLL) {
            _ if watch.interrupted() => return Err(cancelled()),
            Ok(lock) => return lock,
            Err(_) => {}
        }
    }
}
