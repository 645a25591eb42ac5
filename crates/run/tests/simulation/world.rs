//! One seed's world around the real broker: its machine, the workers, the operator and the faults.

use crate::oracle::{Oracle, Permit, Verdict, require};
use crate::worker::{TREE_MARK, Worker};
use agents_base::gate::{CheckResult, GateOutcome};
use agents_base::ids::{Digest, Id};
use agents_core::activation::PathCounts;
use agents_core::manifest::{Brief, Manifest, Workspace};
use agents_core::prompt::{Diff, Evidence};
use agents_core::roles::{Flow, RoleId};
use agents_core::stored::upgrades::MANIFEST;
use agents_core::wire::{Command, FromBroker, Greeting, Peer, ToBroker};
use agents_core::workflow::*;
use agents_run::broker::{Broker, Host, Signal};
use agents_run::store::database::Database;
use agents_run::store::engine::Engine;
use agents_run::store::run_dir::RunDir;
use tokio::sync::mpsc::unbounded_channel;

/// A mistake put in on purpose, between the broker and the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    RepeatsLookNew,
    VerdictNotCompared,
    /// Connections are not checked against their token's generation.
    OldWriterPasses,
    ResumesByItself,
}

#[derive(Clone, Copy)]
enum Action {
    Launch,
    FinishJob,
    Connect(usize),
    Read(usize),
    Send(usize),
    Work(usize),
}

/// What the broker has asked for, and has not got yet.
#[derive(Default)]
struct Machine {
    now: u64,
    launches: Vec<(RoleId, u32)>,
    job: Option<(u64, Job)>,
}

impl Host for Machine {
    fn now(&self) -> u64 {
        self.now
    }

    fn launch(&mut self, role: RoleId, generation: u32) {
        self.launches.push((role, generation));
    }

    fn start_job(&mut self, id: u64, job: Job, _: &Engine) -> agents_base::Result<()> {
        self.job = Some((id, job));
        Ok(())
    }

    /// A cancelled job may still deliver its result.
    fn cancel_job(&mut self, _: &Engine) {}
}

pub struct World {
    dice: fastrand::Rng,
    broker: Option<Broker<Machine>>,
    folder: tempfile::TempDir,
    connections: u64,
    faulty: bool,
    oracle: Oracle,
    /// A replaced process lives on until the broker sends it away.
    workers: Vec<Worker>,
    bug: Option<Bug>,
    verbose: bool,
}

impl World {
    pub fn new(seed: u64, scratch: &std::path::Path, bug: Option<Bug>, verbose: bool) -> Self {
        let (mut dice, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir_in(scratch).unwrap());
        // Small teams are the usual ones, and reach the later rounds within a seed's steps.
        let size = if seed.is_multiple_of(4) { dice.usize(2..=13) } else { dice.usize(2..=4) };
        let mut plan = agents_core::sample::plan(size);
        plan.implementation_flow = dice.choice([Flow::Single, Flow::Phased]).unwrap();
        plan.allowance.max_repair_rounds = dice.choice([None, Some(0), Some(2)]).unwrap();
        plan.allowance.ceilings.max_calls = dice.bool().then(|| dice.u64(1..12));
        plan.limit_wait_seconds = dice.bool().then_some(3600);
        plan.backup_model = agents_core::roles::Model::new("other", "spare").ok().filter(|_| dice.bool());
        let dir = RunDir::new(folder.path());
        Database::create(&dir.database(), &Run::new(&plan, Id::from_bytes([0; 16]), None, 0)).unwrap();
        let manifest = Manifest {
            version: MANIFEST.current(),
            run_id: String::new(),
            created_at: String::new(),
            coord: dir.path.clone(),
            workspace: Workspace { directory: dir.path.clone(), repository: None },
            brief: dir.put_json(&Brief::default()).unwrap(),
            plan,
        };
        dir.write_manifest(&manifest).unwrap();
        let broker = Some(Broker::new(Engine::open(&dir).unwrap(), Machine::default()).unwrap());
        let oracle = Oracle::default();
        Self { dice, broker, folder, connections: 0, faulty: false, oracle, workers: Vec::new(), bug, verbose }
    }

    fn broker(&self) -> &Broker<Machine> {
        self.broker.as_ref().unwrap()
    }

    fn machine(&mut self) -> &mut Machine {
        &mut self.broker.as_mut().unwrap().host
    }

    fn run(&self) -> &Run {
        self.broker().engine.run()
    }

    /// As an observer hears it.
    fn status(&self) -> Status {
        self.broker().observe().borrow().status.clone()
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.faulty && self.dice.u8(..100) < percent
    }

    pub fn play(mut self) -> Verdict {
        self.feed(Input::Boot { tmux_socket: None })?;
        let from_the_start = self.dice.u8(..10) == 0;
        for _ in 0..self.dice.usize(60..170) + 12 * self.run().roles.len() {
            self.faulty = from_the_start || self.run().admission == Admission::Admitted;
            if self.chance(6) {
                self.fault()?;
            } else if !self.advance()? {
                self.help()?;
            }
        }
        self.faulty = false;
        for _ in 0..40 {
            let mut steps = 0;
            while self.advance()? {
                steps += 1;
                require(steps < 8000, "the run goes on for ever")?;
            }
            let status = self.status();
            require(!status.state.is_moving(), "a run that cannot move says that it does")?;
            if self.run().approval.is_some() || status.state == State::Failed {
                return Oracle::check_history(&self.broker().engine.database.history().unwrap());
            }
            require(
                status.reason.is_some() && status.next.is_some(),
                "a waiting run does not say why or what to type",
            )?;
            self.help()?;
        }
        Err("doing what the run says never brings it to approval".into())
    }

    /// One turn of the broker's loop, with a crash perhaps just before its commit, or before any word gets out.
    fn signal(&mut self, signal: Signal, by_operator: bool) -> Verdict {
        if self.chance(1) {
            return self.crash();
        }
        let before = self.run().clone();
        self.broker.as_mut().unwrap().step(signal).map_err(|error| format!("the broker failed: {error}"))?;
        for (role, generation) in self.machine().launches.clone() {
            self.oracle.launched.insert(role, generation);
        }
        self.oracle.check_step(&before, self.run(), by_operator)?;
        if self.chance(1) { self.crash() } else { self.carry_frames() }
    }

    /// Takes what the broker has just sent, and judges each permit as of this moment.
    fn carry_frames(&mut self) -> Verdict {
        let mut permitted = Vec::new();
        for (index, worker) in self.workers.iter_mut().enumerate() {
            while let Some(Ok(message)) = worker.socket.as_mut().map(|socket| socket.try_recv()) {
                match &message {
                    FromBroker::Assignment { assignment } => worker.told = assignment.clone(),
                    FromBroker::Refused { .. } => worker.told = None,
                    FromBroker::Answer { seq, refusal: None, .. } if worker.is_asking_for_a_permit(*seq) => {
                        permitted.push(index);
                    }
                    _ => {}
                }
                worker.inbox.push_back(message);
            }
        }
        for worker in permitted.into_iter().map(|index| &self.workers[index]) {
            self.oracle.check_permit(&Permit {
                role: &worker.role,
                generation: worker.generation,
                may_write: worker.may_write(),
                inspecting: self.run().job.is_some(),
                others_at_work: self.workers.iter().any(|other| other.role != worker.role && other.told.is_some()),
            })?;
        }
        Ok(())
    }

    fn feed(&mut self, input: Input) -> Verdict {
        self.note(&input);
        self.signal(Signal::Input(input), false)
    }

    fn note(&self, what: &impl std::fmt::Debug) {
        if self.verbose {
            println!("{:>8} {}: {what:?}", self.broker().host.now, self.status().state);
        }
    }

    fn command(&mut self, command: Command, by_operator: bool) -> Verdict {
        self.note(&command);
        let (command_id, messages) = (Id::from_bytes(self.dice.u128(..).to_le_bytes()), self.run().messages.len());
        for _ in 0..if self.chance(30) { 2 } else { 1 } {
            self.connections += 1;
            let (id, (outbox, _answers)) = (self.connections, unbounded_channel());
            self.signal(Signal::Joined { id, peer: Peer::Operator {}, outbox }, false)?;
            let message = ToBroker::Command { id: command_id.clone(), command: command.clone() };
            self.signal(Signal::Frame { id, message }, by_operator)?;
            self.signal(Signal::Left { id }, false)?;
        }
        require(self.run().messages.len() <= messages + 1, "a retried command is counted twice")
    }

    /// The broker dies with all that it had in memory, and another opens the store.
    fn crash(&mut self) -> Verdict {
        let (committed, now) = (self.run().clone(), self.machine().now);
        self.broker = None;
        let engine = Engine::open(&RunDir::new(self.folder.path())).map_err(|error| error.to_string())?;
        self.broker = Some(Broker::new(engine, Machine { now, ..Machine::default() }).unwrap());
        require(*self.run() == committed, "the store lost a committed state")?;
        self.workers.iter_mut().for_each(|worker| _ = worker.hang_up());
        self.feed(Input::Boot { tmux_socket: None })
    }

    fn reboot(&mut self) -> Verdict {
        self.workers.clear();
        self.feed(Input::Halted)
    }

    fn hang_up(&mut self, index: usize) -> Verdict {
        self.workers[index].hang_up().map_or(Ok(()), |id| self.signal(Signal::Left { id }, false))
    }

    fn fault(&mut self) -> Verdict {
        let roles: Vec<_> = self.run().roles.keys().cloned().collect();
        let role = self.dice.choice(roles).unwrap();
        let worker = self.workers.iter().rposition(|worker| worker.role == role);
        match (self.dice.u8(..12), worker) {
            (0..3, Some(index)) => self.hang_up(index),
            (3..5, Some(index)) => {
                self.hang_up(index)?;
                let generation = self.workers.remove(index).generation;
                self.feed(Input::Exited { role, generation, fault: Fault { kind: FaultKind::Exited, detail: None } })
            }
            // A custom role's prompt is no real file, and a restart would verify it.
            (5, _) if !role.is_custom() => self.command(Command::Restart { role, model: None, thinking: None }, true),
            (6, _) => self.command(Command::Send { role, text: "More".into(), delivery: Delivery::Steer }, true),
            (7, _) if self.dice.u8(..3) == 0 => self.command(Command::Stop {}, true),
            (7, _) => self.command(Command::Abort { role }, true),
            (8, _) => self.reboot().and_then(|()| self.crash()),
            (9, _) => {
                self.machine().now += self.dice.u64(..100_000);
                self.feed(Input::Tick)
            }
            _ => {
                self.oracle.files += 1;
                Ok(())
            }
        }
    }

    /// Does what a person would on reading `status`.
    fn help(&mut self) -> Verdict {
        let Status { next, role, state, .. } = self.status();
        let (role, mut allowance) = (role.unwrap_or(RoleId::implementer()), self.run().allowance.clone());
        allowance.ceilings.max_calls = allowance.ceilings.max_calls.map(|most| most * 2);
        let command = match next.map(|next| next.command) {
            Some(NextCommand::Continue) => Command::Continue {},
            Some(NextCommand::Restart) if !role.is_custom() => Command::Restart { role, model: None, thinking: None },
            Some(NextCommand::Restart | NextCommand::Resume) => Command::resume(allowance),
            _ if state == State::Stopped => Command::resume(allowance),
            _ => Command::Send { role, text: "Go on".into(), delivery: Delivery::Steer },
        };
        if state == State::Stopped {
            self.reboot()?;
        }
        self.command(command, self.bug != Some(Bug::ResumesByItself))?;
        if state == State::Stopped { self.crash() } else { Ok(()) }
    }

    /// Takes one of the steps that are possible, so that any message can be overtaken. False if there is none.
    fn advance(&mut self) -> Result<bool, String> {
        let machine = self.machine();
        machine.now += 1;
        let mut actions = Vec::from_iter((!machine.launches.is_empty()).then_some(Action::Launch));
        actions.extend(machine.job.map(|_| Action::FinishJob));
        for (index, worker) in self.workers.iter().enumerate() {
            let connected = worker.connection.is_some();
            actions.extend((!connected).then_some(Action::Connect(index)));
            actions.extend((!worker.inbox.is_empty()).then_some(Action::Read(index)));
            actions.extend((connected && !worker.sent && !worker.outbox.is_empty()).then_some(Action::Send(index)));
            actions.extend(worker.can_work().then_some(Action::Work(index)));
        }
        match self.dice.choice(actions) {
            Some(Action::Launch) => {
                let (role, generation) = self.machine().launches.remove(0);
                self.workers.push(Worker::new(role, generation));
            }
            Some(Action::FinishJob) => self.finish_job()?,
            Some(Action::Connect(index)) => self.connect(index)?,
            Some(Action::Read(index)) => self.read(index)?,
            Some(Action::Send(index)) => self.send(index)?,
            Some(Action::Work(index)) => self.workers[index].work(&mut self.oracle),
            None => {
                let Some(deadline) = self.broker().next_deadline() else { return Ok(false) };
                self.machine().now = self.machine().now.max(deadline);
                self.feed(Input::Tick)?;
                let silent = self.status().reason == Some(Reason::WorkerSilent);
                require(self.faulty || !silent, "a healthy worker waits for a word that never comes")?;
            }
        }
        Ok(true)
    }

    fn connect(&mut self, index: usize) -> Verdict {
        self.connections += 1;
        let (worker, (outbox, socket)) = (&mut self.workers[index], unbounded_channel());
        worker.connection = Some(self.connections);
        worker.socket = Some(socket);
        let generation =
            if self.bug == Some(Bug::OldWriterPasses) { self.oracle.launched[&worker.role] } else { worker.generation };
        let greeting = Greeting { holding: worker.holding.clone(), ..Greeting::default() };
        let peer = Peer::Worker { role: worker.role.clone(), generation, greeting };
        self.note(&peer);
        self.signal(Signal::Joined { id: self.connections, peer, outbox }, false)
    }

    fn read(&mut self, index: usize) -> Verdict {
        // A lost answer makes the worker repeat its request.
        if matches!(self.workers[index].inbox.front(), Some(FromBroker::Answer { .. })) && self.chance(8) {
            self.workers[index].inbox.pop_front();
            self.workers[index].sent = false;
        } else if !self.workers[index].read(&mut self.oracle, self.faulty.then_some(&mut self.dice)) {
            self.hang_up(index)?;
            if self.bug != Some(Bug::OldWriterPasses) || !self.faulty {
                self.workers.remove(index);
            }
        }
        Ok(())
    }

    fn send(&mut self, index: usize) -> Verdict {
        let now = self.machine().now;
        let worker = &mut self.workers[index];
        if self.bug == Some(Bug::RepeatsLookNew) {
            worker.outbox[0].0 = now;
        }
        worker.sent = true;
        let (id, (seq, request)) = (worker.connection.unwrap(), worker.outbox[0].clone());
        self.note(&(&self.workers[index].role, &request));
        self.signal(Signal::Frame { id, message: ToBroker::Request { seq, request } }, false)
    }

    fn finish_job(&mut self) -> Verdict {
        let Some((id, job)) = self.machine().job.take() else { return Ok(()) };
        let tree = Some(self.oracle.files.to_string());
        let result = match job {
            _ if self.chance(3) => Err(agents_base::Error::external("git_failed", "", "")),
            Job::Snapshot if self.bug == Some(Bug::VerdictNotCompared) => {
                Ok(JobOutcome::Snapshot { tree: self.run().tree().cloned() })
            }
            Job::Snapshot => Ok(JobOutcome::Snapshot { tree }),
            Job::FollowUp => Ok(JobOutcome::FollowedUp { onto: None }),
            Job::PublishReceipt => Ok(JobOutcome::Published { receipt: Digest::of("") }),
            Job::Inspect => Ok(JobOutcome::Inspected { candidate: self.candidate(), tried: Vec::new() }),
            Job::Reproduce => unreachable!("no simulated finding has a command"),
        };
        self.note(&result);
        self.signal(Signal::Job { id, result }, false)
    }

    fn candidate(&mut self) -> Candidate {
        let patch = format!("{TREE_MARK}{};", self.oracle.files);
        let change = Diff { patch, stat: "app".into(), ..Diff::default() };
        let evidence = Evidence { change: Some(change), ..Evidence::default() };
        let fails = self.chance(15);
        Candidate {
            paths: PathCounts { prose: 1, frontend: self.dice.u32(..2), other: self.dice.u32(..2) },
            checks: vec![CheckResult { command: "check".into(), exit: Some(fails.into()), ..CheckResult::default() }],
            gate: if fails { GateOutcome::Failed } else { GateOutcome::Passed },
            ..agents_core::sample::candidate(
                Some(self.oracle.files.to_string()),
                self.broker().engine.dir.put_json(&evidence).unwrap(),
            )
        }
    }
}
