//! `_run-agent`: owns one worker's Pi. It starts it, says why it ended, and ends whatever it left behind.

mod calls;
mod confinement;
mod pi_command;
mod rpc;

use crate::client::{Connection, Received};
use crate::store::run_dir::RunDir;
use agents_base::{Error, PROGRAM, Result, text};
use agents_core::manifest::{Manifest, Transport};
use agents_core::roles::{Model, RoleId, Thinking};
use agents_core::wire::{Exit, FromBroker, Peer, ToBroker};
use agents_host::process::{self, Capture};
use agents_host::{signals, sweep};
use agents_pi::environment::Environment;
use calls::Calls;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const STDERR_BYTES: usize = 1500;
const EXIT_REPORT_TIMEOUT: Duration = Duration::from_secs(5);

struct Keeper {
    dir: RunDir,
    manifest: Manifest,
    role: RoleId,
    generation: u32,
}

enum KeeperEvent {
    PiEnded(String),
    Signalled(Signal),
    /// The run has ended, or has replaced this generation.
    Dismissed,
}

pub fn keep(dir: RunDir, role: RoleId, generation: u32) -> Result<()> {
    agents_host::trace::start(&dir.path);
    process::adopt_orphans();
    let keeper = Keeper { manifest: dir.manifest()?, dir, role, generation };
    let Some((connection, model, thinking)) = keeper.launch_settings()? else { return Ok(()) };
    if generation > 1 {
        // There is one writer only once the last one is gone, with all that it started.
        sweep::end_marked(&keeper.dir.path, Some(keeper.role.as_str()));
    }
    // Held to the end: the broker takes its closing for this process's death.
    let mut line = connection.try_clone();
    let Some((how, error)) =
        keeper.run_pi(connection, model, thinking).unwrap_or_else(|error| Some((Exit::Refused, error)))
    else {
        return Ok(());
    };
    keeper.tell_exit(line.as_mut(), &ToBroker::Exited { how, error: error.clone() });
    Err(error)
}

impl Keeper {
    fn peer(&self) -> Peer {
        Peer::Keeper { role: self.role.clone(), generation: self.generation }
    }

    /// Fetches the model and the caller's environment, and makes that this process's own.
    fn launch_settings(&self) -> Result<Option<(Connection, Option<Model>, Thinking)>> {
        while let Some(mut connection) = Connection::reach(&self.dir, &self.peer(), None)? {
            let mut encoded = String::new();
            loop {
                let message = match connection.receive(None)? {
                    Received::Message(message) => message,
                    Received::OtherRelease => return Ok(None),
                    _ => break,
                };
                match message {
                    FromBroker::Environment { piece } => encoded += &piece,
                    FromBroker::Launch { model, thinking } => {
                        // SAFETY: no thread has been started yet.
                        unsafe { Environment::decode(&encoded).in_this_terminal().adopt() };
                        return Ok(Some((connection, model, thinking)));
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    /// Gives why Pi ended, unless the run itself no longer wants it.
    fn run_pi(
        &self,
        connection: Connection,
        model: Option<Model>,
        thinking: Thinking,
    ) -> Result<Option<(Exit, Error)>> {
        let command = pi_command::prepare(self, model.as_ref(), thinking)?;
        let listener = if self.role.is_implementer() { calls::listen(&self.dir, &self.manifest)? } else { None };
        let (events, inbox) = mpsc::channel();
        let signalled = events.clone();
        signals::watch(&signals::ENDING, move |signal| drop(signalled.send(KeeperEvent::Signalled(signal))))
            .until_exit();
        if self.manifest.plan.transport == Transport::Tui {
            // On Ctrl-Z, Pi waits for a shell's `fg`, and its pane has no shell.
            let go_on = |_| nix::sys::signal::killpg(nix::unistd::getpgrp(), Signal::SIGCONT).unwrap_or_default();
            signals::watch(&[Signal::SIGTSTP], go_on).until_exit();
        }
        let (mut pi, _fenced) = self.start(&command, self.manifest.plan.transport == Transport::Rpc)?;
        let stderr = pi.stderr.take().map(|pipe| Capture::start(pipe, STDERR_BYTES));
        if let Some((input, output)) = pi.stdin.take().zip(pi.stdout.take()) {
            rpc::follow_events(input, output, (!self.manifest.plan.headless).then(|| self.role.clone()));
        }
        let (ended, pid) = (events.clone(), process::pid(&pi));
        let calls = Calls::new(&self.dir, &self.manifest);
        listener.into_iter().for_each(|listener| calls.clone().serve(listener, pid));
        let beside = calls.clone();
        std::thread::spawn(move || ended.send(KeeperEvent::PiEnded(reap_until(pid, &beside))));
        let (dir, peer) = (self.dir.clone(), self.peer());
        std::thread::spawn(move || {
            stay_until_dismissed(connection, &dir, &peer);
            events.send(KeeperEvent::Dismissed)
        });

        let event = inbox.recv().unwrap_or(KeeperEvent::Dismissed);
        sweep::end_descendants();
        calls.close();
        // When a pane closes, Pi may hear of it before we do.
        let event = inbox.try_iter().find(|later| matches!(later, KeeperEvent::Signalled(_))).unwrap_or(event);
        let (how, cause) = match event {
            KeeperEvent::Dismissed => return Ok(None),
            KeeperEvent::Signalled(Signal::SIGTERM) => (Exit::Crashed, "was told to end".into()),
            KeeperEvent::Signalled(_) => (Exit::Closed, "lost its pane".into()),
            KeeperEvent::PiEnded(cause) => (Exit::Crashed, cause),
        };
        let said = stderr.map(Capture::finish).unwrap_or_default();
        let message = format!("Pi for {} {cause}.\n{}", self.role, text::without_escapes(&said));
        Ok(Some((
            how,
            Error::external(
                "pi_failed",
                message.trim(),
                format!("Mend what it reports; `{PROGRAM} doctor` checks Pi."),
            ),
        )))
    }

    fn tell_exit(&self, line: Option<&mut Connection>, exited: &ToBroker) {
        let deadline = Some(Instant::now() + EXIT_REPORT_TIMEOUT);
        if line.is_some_and(|line| line.deliver(exited)) {
            return;
        }
        // That connection was to a broker that has since been replaced.
        if let Ok(Some(mut connection)) = Connection::reach(&self.dir, &self.peer(), deadline) {
            connection.deliver(exited);
            while let Ok(Received::Message(FromBroker::Environment { .. } | FromBroker::Launch { .. })) =
                connection.receive(deadline)
            {}
        }
    }
}

/// Reaps adopted orphans too, so that a shell which asks after a finished job is not told that it lives.
fn reap_until(pi: nix::unistd::Pid, calls: &Calls) -> String {
    loop {
        let ended = process::next_ended().unwrap_or(pi);
        // It may be a git of our own, whose status is for the thread that started it.
        let _paused = (ended != pi).then(|| calls.pause());
        match waitpid(ended, (ended != pi).then_some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, status)) if pid == pi => return format!("exited with status {status}"),
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == pi => return format!("was killed by {signal}"),
            Err(nix::Error::ECHILD) if ended == pi => return "is gone".into(),
            _ => {}
        }
    }
}

fn stay_until_dismissed(mut connection: Connection, dir: &RunDir, peer: &Peer) {
    loop {
        match connection.receive(None) {
            Ok(Received::Closed) => match Connection::reach(dir, peer, None) {
                Ok(Some(next)) => connection = next,
                _ => return,
            },
            Ok(Received::OtherRelease) | Err(_) => return,
            Ok(_) => {}
        }
    }
}
