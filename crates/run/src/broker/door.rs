//! The broker's socket, and the private folders beside it. Cleaners of `/tmp` remove them, so they are made again.

use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_core::roles::RoleId;
use agents_host::files;
use notify::{RecursiveMode, Watcher};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Notify;

/// For a removal that is still under way, or for descriptors to come free.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Door {
    dir: RunDir,
    roles: Vec<RoleId>,
    listener: UnixListener,
    removals: Arc<Notify>,
    /// Absent where the system has no watch to spare.
    _watcher: Option<notify::RecommendedWatcher>,
}

impl Door {
    pub fn open(dir: RunDir, roles: Vec<RoleId>) -> Result<Self> {
        let (folder, socket) = (dir.runtime()?, dir.socket()?);
        roles.iter().try_for_each(|role| files::create_private_dir(&folder.join(role.as_str())))?;
        let _ = std::fs::remove_file(&socket);
        let removals = Arc::new(Notify::new());
        let removed = removals.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|event| event.kind.is_remove() || event.kind.is_modify()) {
                removed.notify_one();
            }
        });
        let watcher =
            watcher.and_then(|mut watcher| watcher.watch(&folder, RecursiveMode::NonRecursive).map(|()| watcher));
        let listener = UnixListener::bind(&socket).at("listen on", &socket)?;
        std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o600)).at("protect", &socket)?;
        Ok(Self { dir, roles, listener, removals, _watcher: watcher.ok() })
    }

    fn is_whole(&self) -> bool {
        let has_folders =
            |folder: std::path::PathBuf| self.roles.iter().all(|role| folder.join(role.as_str()).exists());
        self.dir.socket().is_ok_and(|socket| socket.exists()) && self.dir.runtime().is_ok_and(has_folders)
    }

    /// The next connection of this user's.
    pub async fn accept(&mut self) -> UnixStream {
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| peer.uid() == nix::unistd::geteuid().as_raw()) => return stream,
                    Ok(_) => {}
                    // Out of descriptors, most likely; connections that say nothing will time out.
                    Err(_) => tokio::time::sleep(PAUSE).await,
                },
                () = self.removals.notified() => while !self.is_whole() {
                    tokio::time::sleep(PAUSE).await;
                    match Self::open(self.dir.clone(), self.roles.clone()) {
                        Ok(door) => *self = door,
                        Err(error) => agents_host::trace::error("making the socket again", &error),
                    }
                },
            }
        }
    }
}
