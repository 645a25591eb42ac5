//! Hands the caller's environment to a process that tmux starts, which would otherwise get tmux's stale copy.
//! It holds API keys, so it goes through a socket that only this user can reach, and never to disk or argv.

use super::environment::Environment;
use agents_base::error::IoContext;
use agents_base::{Error, Result};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Offer {
    listener: UnixListener,
    folder: tempfile::TempDir,
}

/// The receiver's end. The offering process waits until it is dropped.
pub struct Taken(#[allow(dead_code, reason = "held for its drop")] UnixStream);

impl Offer {
    pub fn new() -> Result<Self> {
        let parent = agents_host::paths::runtime_dir()?;
        let folder = tempfile::tempdir_in(&parent).at("write in", &parent)?;
        let socket = folder.path().join("env");
        Ok(Self { listener: UnixListener::bind(&socket).at("listen on", &socket)?, folder })
    }

    /// What the receiver passes to [`take`].
    pub fn address(&self) -> PathBuf {
        self.folder.path().join("env")
    }

    /// Gives this process's environment to the first comer, and waits until that lets go of its [`Taken`].
    pub fn give(self) -> Result<()> {
        let mut waiting = [PollFd::new(self.listener.as_fd(), PollFlags::POLLIN)];
        if poll(&mut waiting, PollTimeout::try_from(TIMEOUT).unwrap_or(PollTimeout::MAX)) != Ok(1) {
            let message = format!("The terminal did not start our process within {} seconds.", TIMEOUT.as_secs());
            return Err(Error::external(
                "terminal_failed",
                message,
                "Check that it can open a window, then try again.",
            ));
        }
        let give = || {
            let (mut stream, _) = self.listener.accept()?;
            stream.write_all(Environment::current().pieces().concat().as_bytes())?;
            stream.shutdown(std::net::Shutdown::Write)?;
            stream.read(&mut [0]).map(drop)
        };
        give().at("hand the environment over through", &self.address())
    }
}

/// The offered environment, with this process's own terminal in place of the caller's.
pub fn take(address: &Path) -> Result<(Environment, Taken)> {
    let mut encoded = String::new();
    let mut stream = UnixStream::connect(address).at("fetch the environment from", address)?;
    stream.read_to_string(&mut encoded).at("fetch the environment from", address)?;
    Ok((Environment::decode(&encoded).in_this_terminal(), Taken(stream)))
}
