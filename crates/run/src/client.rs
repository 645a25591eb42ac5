//! Talking to a run's broker, and reading a run whether or not it has one.

use crate::store::catalog;
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use agents_base::ids::Id;
use agents_base::{Error, PROGRAM, Result};
use agents_core::view::{Live, RunView};
use agents_core::wire::frame::{self, Decoder};
use agents_core::wire::{Command, FromBroker, Peer, ToBroker, VERSION_MISMATCH};
use agents_core::workflow::{Next, NextCommand, Reason, State, Status};
use agents_host::clock;
use agents_host::liveness::Lock;
use agents_pi::environment::Environment;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// Between tries to reach a broker that is starting or restarting. Nothing polls while it is up.
pub const RECONNECT_PAUSE: Duration = Duration::from_millis(15);
/// Between looks at the store, for a run whose broker cannot be listened to.
pub const STORE_PAUSE: Duration = Duration::from_millis(250);
const VIEW_TIMEOUT: Duration = Duration::from_secs(2);
const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Connection {
    stream: UnixStream,
    decoder: Decoder,
}

/// What came of waiting for a message.
pub enum Received {
    Message(FromBroker),
    Closed,
    Nothing,
    /// The broker is of another release, and will not talk to this one.
    OtherRelease,
}

impl Connection {
    /// `None` if no broker is listening.
    pub fn open(dir: &RunDir, peer: &Peer) -> Result<Option<Self>> {
        let Ok(stream) = UnixStream::connect(dir.socket()?) else { return Ok(None) };
        let mut connection = Self { stream, decoder: Decoder::default() };
        connection.send(&peer.hello(peer.token(&dir.control_token()?)))?;
        Ok(Some(connection))
    }

    /// Waits for a broker for as long as the run has a supervisor to start one, or until the deadline.
    pub fn reach(dir: &RunDir, peer: &Peer, deadline: Option<Instant>) -> Result<Option<Self>> {
        loop {
            let connection = Self::open(dir, peer)?;
            if connection.is_some() || !dir.is_running() || deadline.is_some_and(|deadline| Instant::now() >= deadline)
            {
                return Ok(connection);
            }
            std::thread::sleep(RECONNECT_PAUSE);
        }
    }

    /// A lost connection is no error here: the next `receive` tells of it.
    pub fn send(&mut self, message: &ToBroker) -> Result<()> {
        let _ = self.stream.write_all(&frame::encode(message)?);
        Ok(())
    }

    /// Whether the broker was still there to be written to.
    pub fn deliver(&mut self, message: &ToBroker) -> bool {
        frame::encode(message).is_ok_and(|frame| self.stream.write_all(&frame).is_ok())
    }

    /// A second handle, for writing while another thread reads.
    pub fn try_clone(&self) -> Option<Self> {
        Some(Self { stream: self.stream.try_clone().ok()?, decoder: Decoder::default() })
    }

    /// A refusal comes back as the error that it carries.
    pub fn receive(&mut self, deadline: Option<Instant>) -> Result<Received> {
        let mut buffer = [0; 16 * 1024];
        loop {
            match self.decoder.pop()? {
                Some(FromBroker::Refused { error }) if error.code == VERSION_MISMATCH => {
                    return Ok(Received::OtherRelease);
                }
                Some(FromBroker::Refused { error }) => return Err(error),
                Some(message) => return Ok(Received::Message(message)),
                None => {}
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let _ = self.stream.set_read_timeout(left.map(|left| left.max(Duration::from_millis(1))));
            match self.stream.read(&mut buffer).map_err(|cause| cause.kind()) {
                Ok(count @ 1..) => self.decoder.push(&buffer[..count]),
                Err(ErrorKind::Interrupted) => {}
                Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Ok(Received::Nothing),
                Ok(0) | Err(_) => return Ok(Received::Closed),
            }
        }
    }
}

/// The run as it is now: from its broker if that answers, else from the store.
pub fn view(dir: &RunDir) -> Result<RunView> {
    let manifest = dir.manifest()?;
    let received = match Connection::open(dir, &Peer::Observer {})? {
        Some(mut connection) => connection.receive(Some(Instant::now() + VIEW_TIMEOUT)).unwrap_or(Received::Nothing),
        None => Received::Closed,
    };
    let session = manifest.plan.session.clone();
    let (state, reason, explanation, next) = match received {
        Received::Message(FromBroker::State { live }) => return Ok(RunView::new(manifest, *live, true)),
        Received::OtherRelease => return catalog::stored_view(dir),
        Received::Nothing => (
            State::Stalled,
            Reason::BrokerUnresponsive,
            "Its broker does not answer.",
            Next::on(NextCommand::Stop, &session).confirmed(),
        ),
        _ => (
            State::Recovering,
            Reason::BrokerRestarting,
            "Its broker is starting.",
            Next::on(NextCommand::Wait, &session),
        ),
    };
    let mut view = catalog::stored_view(dir)?;
    if view.status.state.is_moving() && view.status.state != State::Starting {
        view.status = Status::waiting(state, reason, explanation, next);
    }
    Ok(view)
}

/// Adds what lies outside the run's state: above all, whether its files are still the approved tree.
pub fn with_approval_checked(dir: &RunDir, mut view: RunView) -> RunView {
    crate::land::forget_lost_landing(dir, &mut view);
    if let Some(repository) = view.approved_tree().and(view.manifest.workspace.repository.as_ref()) {
        let tree = crate::custody::look(dir, repository);
        view.compare_worktree(tree.ok().as_deref());
    }
    view.land_refusal = crate::land::refusal::standing(dir, &view);
    view.alias = dir.is_shadowed().then(|| dir.short_id());
    view.status.next = view.status.next.take().map(|next| next.naming(view.name()));
    view
}

/// Follows a run, across broker restarts, until `enough` says so or its supervisor is gone. `None` at the deadline.
pub fn follow(dir: &RunDir, deadline: Option<Instant>, enough: impl Fn(&Live) -> bool) -> Result<Option<RunView>> {
    while let Some(mut connection) = Connection::reach(dir, &Peer::Observer {}, deadline)? {
        loop {
            match connection.receive(deadline)? {
                Received::Message(FromBroker::State { live }) if enough(&live) => {
                    return Ok(Some(RunView::new(dir.manifest()?, *live, true)));
                }
                Received::Message(_) => {}
                Received::Closed => break,
                Received::Nothing => return Ok(None),
                Received::OtherRelease => return follow_in_store(dir, deadline, enough),
            }
        }
    }
    Ok(Some(catalog::stored_view(dir)?).filter(|view| !view.status.state.is_moving()))
}

fn follow_in_store(dir: &RunDir, deadline: Option<Instant>, enough: impl Fn(&Live) -> bool) -> Result<Option<RunView>> {
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let RunView { manifest, run, status, recent, running, .. } = catalog::stored_view(dir)?;
        let live = Live { run, status, recent };
        if !running || enough(&live) {
            return Ok(Some(RunView::new(manifest, live, running)));
        }
        std::thread::sleep(STORE_PAUSE);
    }
    Ok(None)
}

fn other_release(dir: &RunDir) -> Error {
    let session = dir.session();
    Error::refused(
        VERSION_MISMATCH,
        format!("{session} is still run by another release of {PROGRAM}. Nothing was changed."),
        format!(
            "Use `{PROGRAM} stop {session} --yes`, which loses nothing, then repeat this. `{PROGRAM} resume {session} --yes` sets it going again."
        ),
    )
}

/// For a command that must not begin its work unless the run can then be told of it.
pub fn require_this_release(dir: &RunDir) -> Result<()> {
    let Some(mut connection) = Connection::open(dir, &Peer::Observer {})? else { return Ok(()) };
    match connection.receive(Some(Instant::now() + VIEW_TIMEOUT))? {
        Received::OtherRelease => Err(other_release(dir)),
        _ => Ok(()),
    }
}

/// Gives a command to the broker, or straight to the store if the run has none. True if it was a repeat.
pub fn command(dir: &RunDir, id: &Id, command: &Command) -> Result<bool> {
    let mut deadline = Instant::now() + COMMAND_TIMEOUT;
    // The id makes it safe to ask again when a broker dies before it answers.
    while let Some(mut connection) = Connection::reach(dir, &Peer::Operator {}, Some(deadline))? {
        if matches!(command, Command::Resume { .. }) {
            for piece in Environment::current().pieces() {
                connection.send(&ToBroker::Environment { piece })?;
            }
        }
        connection.send(&ToBroker::Command { id: id.clone(), command: command.clone() })?;
        match connection.receive(Some(deadline)) {
            // As long as a command that took the lock itself would wait.
            Err(error) if error.code == catalog::BUSY => {
                drop(catalog::lock()?);
                deadline = Instant::now() + COMMAND_TIMEOUT;
            }
            Err(error) => return Err(error),
            Ok(Received::Message(FromBroker::Done { duplicate })) => return Ok(duplicate),
            Ok(Received::OtherRelease) => return Err(other_release(dir)),
            _ if Instant::now() >= deadline => break,
            _ => {}
        }
    }
    if dir.is_held(Lock::Supervisor) {
        return Err(Error::external(
            "broker_unresponsive",
            format!("The broker of {} did not answer, so the command may or may not have been stored.", dir.session()),
            format!("Repeat it with --command-id {id}, which is safe, or `{PROGRAM} stop` the run and resume it."),
        ));
    }
    Ok(Engine::open(dir)?.command(id.clone(), command.clone(), clock::now())?.is_none())
}
