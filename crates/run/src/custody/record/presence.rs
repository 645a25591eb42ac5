//! Whether the process that opened a period is still there, and if not, when it last was. A period that a kill left
//! open must not claim all that the user has done since.

use super::journal::{FileState, Time};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::files;
use std::fs::File;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

const FILE: &str = "presence";
const PULSE: Duration = Duration::from_millis(500);

pub struct Presence {
    lock: File,
    _ends_pulse: mpsc::Sender<()>,
}

fn touch(file: &File) -> std::io::Result<()> {
    file.set_modified(SystemTime::now())
}

/// By the clock that stamps files, which may lag behind ours.
pub fn now(folder: &Path) -> Result<Time> {
    let (file, path) = (files::open_private(&folder.join("clock"))?, folder.join("clock"));
    touch(&file).and_then(|()| file.metadata()).map(|found| FileState::of(&found).changed).at("write", &path)
}

/// The latest time at which a holder may have lived, if there is none now.
pub fn ended(folder: &Path) -> Option<Time> {
    let Ok(file) = File::open(folder.join(FILE)) else { return Some(0) };
    file.try_lock().and_then(|()| file.unlock().map_err(std::fs::TryLockError::Error)).ok()?;
    Some(FileState::of(&file.metadata().ok()?).changed + 2 * PULSE.as_nanos() as Time)
}

impl Presence {
    pub fn begin(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let (lock, pulsed) = (files::open_private(&path)?, files::open_private(&path)?);
        lock.lock_shared().and_then(|()| touch(&lock)).at("lock", &path)?;
        let (_ends_pulse, ended) = mpsc::channel();
        std::thread::spawn(move || {
            while ended.recv_timeout(PULSE) == Err(RecvTimeoutError::Timeout) && touch(&pulsed).is_ok() {}
        });
        Ok(Self { lock, _ends_pulse })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}
