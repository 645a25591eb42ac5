//! The broker's event loop: it feeds the workflow, and acts on a step only after it is committed.
//! It has no socket, clock or thread of its own, so the simulation drives this very code.

use super::peers::Attached;
use crate::store::batch;
use crate::store::engine::Engine;
use agents_base::error::ErrorKind;
use agents_base::{Error, Result};
use agents_core::manifest::Brief;
use agents_core::prompt::Texts;
use agents_core::roles::RoleId;
use agents_core::view::Live;
use agents_core::wire::{FromBroker, Peer, ToBroker};
use agents_core::workflow::{Effect, Fault, FaultKind, Input, Job, JobOutcome, Step};
use agents_pi::environment::Environment;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::{mpsc, watch};

pub type ConnectionId = u64;

/// Everything that wakes the loop.
pub enum Signal {
    /// An authenticated peer. Dropping its outbox closes its connection.
    Joined {
        id: ConnectionId,
        peer: Peer,
        outbox: mpsc::UnboundedSender<FromBroker>,
    },
    Frame {
        id: ConnectionId,
        message: ToBroker,
    },
    Left {
        id: ConnectionId,
    },
    Input(Input),
    Job {
        id: u64,
        result: Result<JobOutcome>,
    },
    LaunchFailed {
        role: RoleId,
        generation: u32,
        error: Error,
    },
}

/// What the loop asks of the machine. None of it may block: results come back as signals.
pub trait Host {
    fn now(&self) -> u64;
    fn launch(&mut self, role: RoleId, generation: u32);
    fn start_job(&mut self, id: u64, job: Job, engine: &Engine) -> Result<()>;
    fn cancel_job(&mut self, engine: &Engine);
}

pub struct Broker<H> {
    pub engine: Engine,
    pub host: H,
    pub(super) brief: Brief,
    pub(super) batch: Option<batch::Home>,
    pub(super) environment: Environment,
    pub(super) peers: BTreeMap<ConnectionId, Attached>,
    observers: watch::Sender<Arc<Live>>,
}

impl<H: Host> Broker<H> {
    pub fn new(mut engine: Engine, host: H) -> Result<Self> {
        engine.may_wait = false;
        Ok(Self {
            brief: engine.dir.json(&engine.manifest.brief)?,
            batch: batch::of(&engine.manifest.plan).map(|(home, _)| home),
            environment: Environment::current(),
            peers: BTreeMap::new(),
            observers: watch::Sender::new(Arc::new(engine.live())),
            engine,
            host,
        })
    }

    pub fn observe(&self) -> watch::Receiver<Arc<Live>> {
        self.observers.subscribe()
    }

    /// When it must next get an [`Input::Tick`].
    pub fn next_deadline(&self) -> Option<u64> {
        self.engine.run().next_deadline(&self.engine.manifest.plan)
    }

    /// One turn of the loop. An error means that the state cannot be read or stored.
    pub fn step(&mut self, signal: Signal) -> Result<()> {
        let (connection, result) = match signal {
            Signal::Joined { id, peer, outbox } => (Some(id), self.joined(id, peer, outbox)),
            Signal::Frame { id, message } => (Some(id), self.frame(id, message)),
            Signal::Left { id } => (None, self.left(id)),
            Signal::Input(input) => (None, self.feed(input).map(drop)),
            Signal::Job { id, result } => (None, self.job_done(id, result)),
            Signal::LaunchFailed { role, generation, error } => {
                (None, self.exited(role, generation, FaultKind::Refused, &error))
            }
        };
        match (result, connection) {
            // A refusal costs its connection and nothing else.
            (Err(error), Some(id)) if error.kind == ErrorKind::Refused => {
                agents_host::trace::error("refused a peer", &error);
                self.tell(id, FromBroker::Refused { error });
                self.left(id)?;
            }
            (result, _) => result?,
        }
        self.publish()
    }

    fn job_done(&mut self, job: u64, result: Result<JobOutcome>) -> Result<()> {
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(error) => {
                agents_host::trace::error("a job failed", &error);
                JobOutcome::Failed { error: self.engine.dir.put_json(&error)? }
            }
        };
        self.feed(Input::JobDone { job, outcome }).map(drop)
    }

    pub(super) fn feed(&mut self, input: Input) -> Result<Step> {
        let step = self.engine.feed(input, self.host.now())?;
        self.perform(&step)?;
        Ok(step)
    }

    pub(super) fn perform(&mut self, step: &Step) -> Result<()> {
        for effect in &step.effects {
            match effect {
                Effect::Launch { role, generation } => self.host.launch(role.clone(), *generation),
                Effect::Abort { role } => self.tell_worker(role, FromBroker::Abort {}),
                Effect::StartJob { id, job } => self.host.start_job(*id, *job, &self.engine)?,
                Effect::CancelJob => self.host.cancel_job(&self.engine),
            }
        }
        Ok(())
    }

    pub(super) fn exited(&mut self, role: RoleId, generation: u32, kind: FaultKind, error: &Error) -> Result<()> {
        agents_host::trace::error("a worker ended", error);
        let fault = Fault { kind, detail: Some(self.engine.dir.put_json(error)?) };
        self.feed(Input::Exited { role, generation, fault }).map(drop)
    }

    /// Brings workers and observers up to date. An observer gets only the latest, so a slow one delays nobody.
    pub(super) fn publish(&mut self) -> Result<()> {
        self.brief_workers()?;
        let live = self.engine.live();
        if **self.observers.borrow() != live {
            self.observers.send_replace(Arc::new(live));
        }
        Ok(())
    }
}
