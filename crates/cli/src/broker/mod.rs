//! The broker: one event loop that feeds the workflow, and acts on a step only after it is committed.

mod connection;
mod jobs;
mod launcher;
mod peers;

use crate::files;
use crate::host::environment::Environment;
use crate::host::panes::Session;
use crate::host::{checks, clock, sweep};
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use agents_core::error::{ErrorKind, IoContext};
use agents_core::manifest::Brief;
use agents_core::prompt::Texts;
use agents_core::roles::RoleId;
use agents_core::view::Live;
use agents_core::wire::{FromBroker, Peer, ToBroker};
use agents_core::workflow::{Effect, Fault, FaultKind, Input, Step};
use agents_core::{Error, Result};
use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, watch};

/// What the broker tells its supervisor, as JSON lines on stdout.
#[derive(serde::Serialize, serde::Deserialize)]
pub enum Notice {
    Listening,
    /// `resume` has brought a newer one, which the next broker must have too.
    Environment(String),
    Failed(Error),
}

impl Notice {
    pub fn send(&self) {
        let _ = writeln!(std::io::stdout(), "{}", serde_json::to_string(self).expect("plain data"));
    }
}

type ConnectionId = u64;

/// Everything that wakes the loop.
enum Signal {
    Joined { id: ConnectionId, peer: Peer, outbox: mpsc::UnboundedSender<FromBroker> },
    Frame { id: ConnectionId, message: ToBroker },
    Left { id: ConnectionId },
    Input(Input),
    Job { id: u64, result: Result<agents_core::workflow::JobOutcome> },
    LaunchFailed { role: RoleId, generation: u32, error: Error },
    SupervisorGone,
}

struct Broker {
    engine: Engine,
    brief: Brief,
    environment: Environment,
    peers: BTreeMap<ConnectionId, peers::Attached>,
    observers: watch::Sender<Arc<Live>>,
    jobs: jobs::Jobs,
    launcher: launcher::Launcher,
}

/// Serves the run until its supervisor is gone. An error means that the state cannot be read or stored.
pub async fn serve(dir: RunDir) -> Result<()> {
    let engine = Engine::open(&dir)?;
    let (signals, mut inbox) = mpsc::channel(64);
    let session = (!engine.manifest.plan.headless).then(|| Session::find(None, &dir.path)).flatten();
    let tmux_socket = session.as_ref().and_then(|session| session.tmux.socket.clone());
    if engine.run().job.is_some() {
        // The last broker's checks would run beside ours.
        sweep::end_marked(&dir.path, Some(checks::PART));
    }
    let mut broker = Broker {
        brief: dir.json(&engine.manifest.brief)?,
        environment: Environment::current(),
        peers: BTreeMap::new(),
        observers: watch::Sender::new(Arc::new(engine.live())),
        jobs: jobs::Jobs::new(signals.clone()),
        launcher: launcher::Launcher::start(&engine.manifest, session, signals.clone())?,
        engine,
    };

    let socket = dir.socket()?;
    files::create_private_dir(&dir.runtime()?)?;
    let _ = std::fs::remove_file(&socket);
    let listener = tokio::net::UnixListener::bind(&socket).at("listen on", &socket)?;
    std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o600)).at("protect", &socket)?;
    broker.feed(Input::Boot { tmux_socket })?;
    broker.publish()?;
    tokio::spawn(connection::accept(listener, dir.control_token()?, signals.clone(), broker.observers.subscribe()));
    std::thread::spawn(move || {
        // The supervisor holds the other end, and never writes.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        let _ = signals.blocking_send(Signal::SupervisorGone);
    });
    Notice::Listening.send();

    loop {
        let deadline = broker.engine.run().next_deadline(&broker.engine.manifest.plan);
        let wait = Duration::from_millis(deadline.unwrap_or_default().saturating_sub(clock::now()));
        let signal = tokio::select! {
            signal = inbox.recv() => signal.unwrap_or(Signal::SupervisorGone),
            () = tokio::time::sleep(wait), if deadline.is_some() => Signal::Input(Input::Tick),
        };
        if matches!(signal, Signal::SupervisorGone) {
            sweep::end_marked(&dir.path, Some(checks::PART));
            return Ok(());
        }
        broker.handle(signal)?;
        broker.publish()?;
    }
}

impl Broker {
    fn handle(&mut self, signal: Signal) -> Result<()> {
        let (connection, result) = match signal {
            Signal::Joined { id, peer, outbox } => (Some(id), self.joined(id, peer, outbox)),
            Signal::Frame { id, message } => (Some(id), self.frame(id, message)),
            Signal::Left { id } => (None, self.left(id)),
            Signal::Input(input) => (None, self.feed(input).map(drop)),
            Signal::Job { id, result } => {
                let failed = |error| {
                    self.engine.dir.put_json(&error).map(|error| agents_core::workflow::JobOutcome::Failed { error })
                };
                (
                    None,
                    result.or_else(failed).and_then(|outcome| self.feed(Input::JobDone { job: id, outcome }).map(drop)),
                )
            }
            Signal::LaunchFailed { role, generation, error } => {
                (None, self.exited(role, generation, FaultKind::Refused, &error))
            }
            Signal::SupervisorGone => (None, Ok(())),
        };
        match (result, connection) {
            // A refusal costs its connection and nothing else.
            (Err(error), Some(id)) if error.kind == ErrorKind::Refused => {
                self.tell(id, FromBroker::Refused { error });
                self.left(id)
            }
            (result, _) => result,
        }
    }

    fn feed(&mut self, input: Input) -> Result<Step> {
        let step = self.engine.feed(input, clock::now())?;
        self.perform(&step)?;
        Ok(step)
    }

    fn perform(&mut self, step: &Step) -> Result<()> {
        for effect in &step.effects {
            match effect {
                Effect::Launch { role, generation } => self.launcher.launch(role.clone(), *generation),
                Effect::Abort { role } => self.tell_worker(role, FromBroker::Abort {}),
                Effect::StartJob { id, job } => self.jobs.start(*id, *job, &self.engine)?,
                Effect::CancelJob => self.jobs.cancel(&self.engine.dir),
            }
        }
        Ok(())
    }

    fn exited(&mut self, role: RoleId, generation: u32, kind: FaultKind, error: &Error) -> Result<()> {
        let fault = Fault { kind, detail: Some(self.engine.dir.put_json(error)?) };
        self.feed(Input::Exited { role, generation, fault }).map(drop)
    }

    /// Brings workers and observers up to date. An observer gets only the latest, so a slow one delays nobody.
    fn publish(&mut self) -> Result<()> {
        self.brief_workers()?;
        let live = self.engine.live();
        if **self.observers.borrow() != live {
            self.observers.send_replace(Arc::new(live));
        }
        Ok(())
    }
}
