//! Which entries of some folders have changed since we last asked, so that the others need not be looked at.
//!
//! The answer must be whole at the moment of asking. Only Linux gives that: it queues an event before the write
//! returns. Elsewhere, and whenever events were dropped, the answer is "not known".

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify, WatchDescriptor};

#[derive(Default)]
pub struct Watch {
    #[cfg(target_os = "linux")]
    inner: Option<(Inotify, std::collections::HashMap<WatchDescriptor, PathBuf>)>,
}

#[cfg(target_os = "linux")]
impl Watch {
    /// The default one watches nothing.
    pub fn start() -> Self {
        let events = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
        Self { inner: events.map(|events| (events, Default::default())) }
    }

    /// Watches the entries of `folder`, which lies in `root`. Call it before they are read.
    pub fn add(&mut self, root: &Path, folder: &Path) {
        let Some((events, folders)) = &mut self.inner else { return };
        let written = Flags::IN_MODIFY | Flags::IN_ATTRIB | Flags::IN_CLOSE_WRITE;
        let flags = written | Flags::IN_CREATE | Flags::IN_DELETE | Flags::IN_MOVE | Flags::IN_ONLYDIR;
        match events.add_watch(&root.join(folder), flags) {
            Ok(descriptor) => drop(folders.insert(descriptor, folder.into())),
            // Its parent tells when that changes.
            Err(nix::Error::ENOENT | nix::Error::ENOTDIR | nix::Error::EACCES) => {}
            Err(_) => self.inner = None,
        }
    }

    pub fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
        let (events, folders) = self.inner.as_mut()?;
        let (mut changed, mut is_whole) = (BTreeSet::new(), !folders.is_empty());
        while let Ok(batch) = events.read_events() {
            for event in batch {
                is_whole &= !event.mask.contains(Flags::IN_Q_OVERFLOW);
                changed.extend(folders.get(&event.wd).zip(event.name).map(|(folder, name)| folder.join(name)));
                if event.mask.contains(Flags::IN_IGNORED) {
                    folders.remove(&event.wd);
                }
            }
        }
        is_whole.then_some(changed)
    }
}

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn start() -> Self {
        Self::default()
    }

    pub fn add(&mut self, _: &Path, _: &Path) {}

    pub fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
        None
    }
}
