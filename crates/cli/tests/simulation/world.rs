//! One seed's world: the broker's part around the real engine, the workers, the operator and the faults.

use crate::oracle::{Oracle, Verdict, require};
use crate::worker::Worker;
use agents_core::activation::PathCounts;
use agents_core::ids::{Digest, Id};
use agents_core::manifest::{Flow, Manifest, Workspace};
use agents_core::roles::RoleId;
use agents_core::wire::{Command, Greeting};
use agents_core::workflow::*;
use pi_tmux_agents::store::database::Database;
use pi_tmux_agents::store::engine::Engine;
use pi_tmux_agents::store::run_dir::RunDir;

/// A mistake put in on purpose, between the engine and the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    RepeatsLookNew,
    VerdictNotCompared,
    OldWriterSurvives,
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

pub struct World {
    dice: fastrand::Rng,
    folder: tempfile::TempDir,
    engine: Option<Engine>,
    now: u64,
    faulty: bool,
    oracle: Oracle,
    workers: Vec<Worker>,
    launches: Vec<(RoleId, u32)>,
    job: Option<(u64, Job)>,
    bug: Option<Bug>,
    verbose: bool,
}

impl World {
    pub fn new(seed: u64, scratch: &std::path::Path, bug: Option<Bug>, verbose: bool) -> Self {
        let (mut dice, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir_in(scratch).unwrap());
        // Small teams are the usual ones, and reach the later rounds within a seed's steps.
        let mut plan =
            agents_core::sample::plan(if seed.is_multiple_of(4) { dice.usize(2..=13) } else { dice.usize(2..=4) });
        plan.implementation_flow = dice.choice([Flow::Single, Flow::Phased]).unwrap();
        plan.allowance.max_repair_rounds = dice.choice([None, Some(0), Some(2)]).unwrap();
        plan.allowance.ceilings.max_calls = dice.bool().then(|| dice.u64(1..12));
        let dir = RunDir::new(folder.path());
        Database::create(&dir.database(), &Run::new(&plan, Id::from_bytes([0; 16]), None, 0)).unwrap();
        let (workspace, coord) = (Workspace { directory: dir.path.clone(), repository: None }, dir.path.clone());
        let (run_id, created_at) = Default::default();
        dir.write_manifest(&Manifest {
            version: agents_core::stored::upgrades::MANIFEST.current(),
            run_id,
            created_at,
            coord,
            workspace,
            brief: Digest::of(""),
            plan,
        })
        .unwrap();
        let (oracle, workers, launches) = Default::default();
        Self {
            dice,
            engine: Engine::open(&dir).ok(),
            folder,
            now: 0,
            faulty: false,
            oracle,
            workers,
            launches,
            job: None,
            bug,
            verbose,
        }
    }

    fn engine(&self) -> &Engine {
        self.engine.as_ref().unwrap()
    }

    fn run(&self) -> &Run {
        self.engine().run()
    }

    fn status(&self) -> Status {
        self.run().status(&self.engine().manifest.plan, true)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.faulty && self.dice.u8(..100) < percent
    }

    pub fn play(mut self) -> Verdict {
        self.feed(Input::Boot { tmux_socket: None })?;
        let from_the_start = self.dice.u8(..10) == 0;
        for _ in 0..self.dice.usize(40..110) + 8 * self.run().roles.len() {
            self.faulty = from_the_start || self.run().admission == Admission::Admitted;
            if self.chance(9) {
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
                require(steps < 5000, "the run goes on for ever")?;
            }
            let status = self.status();
            require(!status.state.is_moving(), "a run that cannot move says that it does")?;
            if self.run().approval.is_some() || status.state == State::Failed {
                return Oracle::check_history(&self.engine().database.history().unwrap());
            }
            require(
                status.reason.is_some() && status.next.is_some(),
                "a waiting run does not say why or what to type",
            )?;
            self.help()?;
        }
        Err("doing what the run says never brings it to approval".into())
    }

    /// Applies a change, with a crash perhaps just before or just after its commit. `None`: no answer got out.
    fn commit(
        &mut self,
        by_operator: bool,
        change: impl FnOnce(&mut Engine, u64) -> agents_core::Result<Option<Step>>,
    ) -> Result<Option<Step>, String> {
        if self.chance(1) {
            return self.crash().map(|()| None);
        }
        let before = self.run().clone();
        let step = change(self.engine.as_mut().unwrap(), self.now);
        require(step.is_ok() || *self.run() == before, "a refusal changed the state")?;
        self.oracle.check_step(&before, self.run(), by_operator)?;
        if self.chance(1) {
            return self.crash().map(|()| None);
        }
        let Ok(Some(step)) = step else { return Ok(None) };
        for effect in &step.effects {
            match effect {
                Effect::Launch { role, generation } => self.launches.push((role.clone(), *generation)),
                Effect::StartJob { id, job } => self.job = Some((*id, *job)),
                Effect::Abort { role } => self
                    .workers
                    .iter_mut()
                    .filter(|worker| worker.role == *role && worker.connected)
                    .for_each(|worker| worker.settle(Ending::Aborted {})),
                Effect::CancelJob => {}
            }
        }
        self.brief_workers();
        Ok(Some(step))
    }

    fn feed(&mut self, input: Input) -> Result<Option<Step>, String> {
        if self.verbose {
            println!("{:>8} {}: {input:?}", self.now, self.status().state);
        }
        self.commit(false, |engine, now| engine.feed(input, now).map(Some))
    }

    fn command(&mut self, command: Command, by_operator: bool) -> Verdict {
        if self.verbose {
            println!("{:>8} operator: {command:?}", self.now);
        }
        let (id, messages) = (Id::from_bytes(self.dice.u128(..).to_le_bytes()), self.run().messages.len());
        for _ in 0..if self.chance(30) { 2 } else { 1 } {
            self.commit(by_operator, |engine, now| engine.command(id.clone(), command.clone(), now))?;
        }
        require(self.run().messages.len() <= messages + 1, "a retried command is counted twice")
    }

    fn brief_workers(&mut self) {
        let run = self.engine.as_ref().unwrap().run();
        for worker in self.workers.iter_mut().filter(|worker| worker.connected) {
            let Ok(role) = run.current(&worker.role, worker.generation) else {
                worker.hang_up();
                continue;
            };
            let told = (role.delivered().map(|open| (open.delivery.clone(), open.wake)), run.messages.len() as u32);
            if worker.told.replace(told.clone()).as_ref() != Some(&told) {
                worker.inbox.push_back((role.delivered().cloned(), run.tree().cloned(), told.1));
            }
        }
    }

    /// The broker dies with all that it had in memory, and another opens the store.
    fn crash(&mut self) -> Verdict {
        let committed = self.engine.take().unwrap().run().clone();
        self.engine = Some(Engine::open(&RunDir::new(self.folder.path())).map_err(|error| error.to_string())?);
        require(*self.run() == committed, "the store lost a committed state")?;
        self.job = None;
        self.launches = Vec::new();
        self.workers.iter_mut().for_each(Worker::hang_up);
        self.feed(Input::Boot { tmux_socket: None }).map(drop)
    }

    fn reboot(&mut self) -> Verdict {
        self.workers.clear();
        self.feed(Input::Halted).map(drop)
    }

    fn fault(&mut self) -> Verdict {
        let role = self.dice.choice(self.engine.as_ref().unwrap().run().roles.keys()).unwrap().clone();
        let worker = self.workers.iter().rposition(|worker| worker.role == role);
        match (self.dice.u8(..12), worker) {
            (0..3, Some(index)) if self.workers[index].connected => {
                self.workers[index].hang_up();
                self.feed(Input::Disconnected { role, generation: self.workers[index].generation }).map(drop)
            }
            (3..5, Some(index)) => {
                let generation = self.workers.remove(index).generation;
                self.feed(Input::Exited { role, generation, fault: Fault { kind: FaultKind::Exited, detail: None } })
                    .map(drop)
            }
            (5, _) => self.command(Command::Restart { role, model: None, thinking: None }, true),
            (6, _) => self.command(Command::Send { role, text: "More".into(), delivery: Delivery::Steer }, true),
            (7, _) => {
                self.command(if self.now.is_multiple_of(3) { Command::Stop {} } else { Command::Abort { role } }, true)
            }
            (8, _) => self.reboot().and_then(|()| self.crash()),
            (9, _) => {
                self.now += self.dice.u64(..100_000);
                self.feed(Input::Tick).map(drop)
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
        let command = match next.map(|next| next.command.as_str()) {
            Some("continue") => Command::Continue {},
            Some("restart") => Command::Restart { role, model: None, thinking: None },
            Some("resume") => Command::Resume { allowance },
            _ if state == State::Stopped => Command::Resume { allowance },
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
        let mut actions: Vec<_> =
            [(!self.launches.is_empty()).then_some(Action::Launch), self.job.map(|_| Action::FinishJob)]
                .into_iter()
                .flatten()
                .collect();
        for (index, worker) in self.workers.iter().enumerate() {
            actions.extend((!worker.connected).then_some(Action::Connect(index)));
            actions.extend((!worker.inbox.is_empty()).then_some(Action::Read(index)));
            actions.extend((worker.connected && !worker.outbox.is_empty()).then_some(Action::Send(index)));
            actions.extend(worker.can_work().then_some(Action::Work(index)));
        }
        self.now += 1;
        match self.dice.choice(actions) {
            Some(Action::Launch) => self.launch()?,
            Some(Action::FinishJob) => self.finish_job()?,
            Some(Action::Connect(index)) => self.connect(index)?,
            Some(Action::Read(index)) => self.workers[index].read(),
            Some(Action::Send(index)) => self.send(index)?,
            Some(Action::Work(index)) => self.workers[index].work(&mut self.oracle),
            None => {
                let Some(deadline) = self.run().next_deadline(&self.engine().manifest.plan) else { return Ok(false) };
                self.now = self.now.max(deadline);
                self.feed(Input::Tick)?;
                let silent = self.status().reason.is_some_and(|reason| reason == Reason::WorkerSilent);
                require(self.faulty || !silent, "a healthy worker waits for a word that never comes")?;
            }
        }
        Ok(true)
    }

    fn launch(&mut self) -> Verdict {
        let (role, generation) = self.launches.remove(0);
        if self.bug != Some(Bug::OldWriterSurvives) {
            self.workers.retain(|worker| worker.role != role);
        }
        self.workers.push(Worker::new(role, generation));
        require(self.workers.iter().filter(|worker| worker.role.is_implementer()).count() <= 1, "there are two writers")
    }

    fn connect(&mut self, index: usize) -> Verdict {
        let Worker { role, generation, holding, .. } = &self.workers[index];
        if self.run().current(role, *generation).is_err() {
            self.workers.remove(index);
            return Ok(());
        }
        let input = Input::Connected {
            role: role.clone(),
            generation: *generation,
            greeting: Greeting { holding: holding.clone(), ..Greeting::default() },
        };
        self.workers[index].connected = true;
        self.feed(input).map(drop)
    }

    fn send(&mut self, index: usize) -> Verdict {
        let Worker { role, generation, outbox, .. } = &self.workers[index];
        let (seq, request) = outbox[0].clone();
        let seq = if self.bug == Some(Bug::RepeatsLookNew) { self.now } else { seq };
        let answer = self
            .feed(Input::Request { role: role.clone(), generation: *generation, seq, request })?
            .and_then(|step| step.answer);
        // A dropped answer makes the worker repeat its request.
        if let Some(answer) = answer.filter(|_| !self.chance(8)) {
            self.workers[index].answered(answer, &mut self.oracle, self.faulty.then_some(&mut self.dice));
        }
        Ok(())
    }

    fn finish_job(&mut self) -> Verdict {
        let Some((id, job)) = self.job.take() else { return Ok(()) };
        let (tree, digest) = (Some(self.oracle.files.to_string()), Digest::of(""));
        let outcome = match job {
            _ if self.chance(3) => JobOutcome::Failed { error: digest },
            Job::Snapshot if self.bug == Some(Bug::VerdictNotCompared) => {
                JobOutcome::Snapshot { tree: self.run().tree().cloned() }
            }
            Job::Snapshot => JobOutcome::Snapshot { tree },
            Job::PublishReceipt => JobOutcome::Published { receipt: digest },
            Job::Inspect => {
                let checks =
                    vec![CheckResult { command: "check".into(), exit: Some(self.chance(15).into()), millis: 0 }];
                let paths = PathCounts { prose: 1, frontend: self.dice.u32(..2), other: self.dice.u32(..2) };
                JobOutcome::Inspected(Candidate {
                    tree,
                    paths,
                    checks,
                    rewritten: false,
                    unsettled: false,
                    evidence: digest,
                })
            }
        };
        self.feed(Input::JobDone { job: id, outcome }).map(drop)
    }
}
