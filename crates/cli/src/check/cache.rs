//! What `check` keeps between calls, all of which can be made again, and the folder in which one call works.

use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::ids::Digest;
use agents_base::limits::{CACHED_COPIES, CACHED_RESULT_BYTES, CACHED_RESULTS, CACHED_SECONDS};
use agents_evidence::{Scratch, runner};
use agents_host::{files, paths, signals, sweep};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const FOLDER: &str = "orchestration-checks";

/// Where the results are kept for the checkout whose top is `root`. Inside it, they would be part of its change.
pub fn results(root: &Path) -> Result<PathBuf> {
    let usual = paths::agent_dir();
    Ok(if usual.starts_with(root) { paths::runtime_dir()? } else { usual }.join(FOLDER).join("results"))
}

/// Every folder that may hold `results` or `copies`.
fn all_places() -> Vec<PathBuf> {
    paths::homes_for_copies().into_iter().map(|home| home.join(FOLDER)).collect()
}

/// One call's own folder, for its snapshot and its copy. Calls at the same time each get another.
pub struct Slot {
    pub path: PathBuf,
    pub scratch: Scratch,
    /// Whether the call came to its end, so that what the engine left of the copy is whole.
    pub is_finished: bool,
    /// Whether a check was started from here.
    pub is_used: bool,
    _claim: File,
    /// Until this goes, Ctrl-C cannot end the process before the folder is removed.
    pub watch: signals::Watch,
}

impl Slot {
    pub fn take(root: &Path) -> Result<Self> {
        let (watch, results) = (signals::catch(), results(root)?);
        let copies = paths::home_for_copies(&[root])?.join(FOLDER).join("copies");
        let name = Digest::of(root.as_os_str().as_bytes());
        for number in 1.. {
            let path = copies.join(format!("{}-{number}", &name.as_str()[..12]));
            // Another call may remove the empty folders above it meanwhile.
            (0..3)
                .fold(files::create_private_dir(&path), |made, _| made.or_else(|_| files::create_private_dir(&path)))?;
            let Some(claim) = claim(&path)? else { continue };
            if end_abandoned(&path) {
                path.read_dir().at("list", &path)?.flatten().try_for_each(|entry| files::remove_tree(&entry.path()))?;
            }
            let scratch = Scratch {
                copies: path.clone(),
                locks: path.join("store"),
                results,
                needs: paths::needs_root(),
                is_shared: true,
            };
            files::create_private_dir(&scratch.locks)?;
            return Ok(Self { path, scratch, is_finished: false, is_used: false, _claim: claim, watch });
        }
        unreachable!("only so many calls can be at work")
    }

    /// For the objects of this call's snapshot, which the repository never gets.
    pub fn store(&self) -> PathBuf {
        self.path.join("store")
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let is_whole = self.is_finished || !self.is_used;
        let _ = files::remove_tree(&if is_whole { self.store() } else { self.path.clone() });
        if self.is_used {
            prune(Duration::from_secs(CACHED_SECONDS));
        }
        remove_empty(&self.path);
    }
}

/// Locks a folder, unless another process has it or has just removed it.
fn claim(folder: &Path) -> Result<Option<File>> {
    let opened = match File::open(folder) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        opened => opened.at("open", folder)?,
    };
    match opened.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => return Ok(None),
        locked => locked.map_err(Into::into).at("lock", folder)?,
    }
    let inode = opened.metadata().at("inspect", folder)?.ino();
    Ok(folder.metadata().is_ok_and(|now| now.ino() == inode).then_some(opened))
}

/// Whether the call that last claimed `slot` was killed. If so, its check is ended too.
fn end_abandoned(slot: &Path) -> bool {
    let is_abandoned = slot.join("store").exists();
    if is_abandoned {
        sweep::end_marked(slot, Some(runner::PART));
    }
    is_abandoned
}

/// Removes `folder` if it is empty, and then those above it that are ours alone.
fn remove_empty(folder: &Path) {
    let is_ours = |above: &&Path| above.iter().any(|name| name == FOLDER) || *above == paths::visible_home();
    folder.ancestors().take_while(is_ours).for_each(|above| drop(std::fs::remove_dir(above)));
}

/// Removes what is older than `age`, and the oldest of what is over the limits. Gives how many things went.
pub fn prune(age: Duration) -> usize {
    let (mut removed, now) = (0, SystemTime::now());
    let is_old = |changed: SystemTime| now.duration_since(changed).unwrap_or_default() >= age;
    for place in all_places() {
        let mut total = 0;
        for (index, (changed, bytes, file)) in newest_first(&place.join("results")).into_iter().enumerate() {
            total += bytes;
            if is_old(changed) || index >= CACHED_RESULTS || total > CACHED_RESULT_BYTES {
                removed += usize::from(std::fs::remove_file(file).is_ok());
            }
        }
        for (index, (changed, _, copy)) in newest_first(&place.join("copies")).into_iter().enumerate() {
            let Ok(Some(_claim)) = claim(&copy) else { continue };
            if end_abandoned(&copy) || is_old(changed) || index >= CACHED_COPIES {
                removed += usize::from(files::remove_tree(&copy).is_ok());
            }
        }
        ["results", "copies"].iter().for_each(|name| remove_empty(&place.join(name)));
    }
    removed
}

fn newest_first(folder: &Path) -> Vec<(SystemTime, u64, PathBuf)> {
    let describe = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().filter_map(describe).collect();
    entries.sort_by(|first, second| second.cmp(first));
    entries
}
