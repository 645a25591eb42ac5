//! The broker's process: its socket, its clock and its threads, around the event loop in [`Broker`].

mod connection;
mod door;
mod event_loop;
mod jobs;
mod launcher;
mod peers;

pub use event_loop::{Broker, ConnectionId, Host, Signal};

use crate::panes::Session;
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::roles::RoleId;
use agents_core::workflow::{Input, Job};
use agents_evidence::runner;
use agents_host::{clock, sweep};
use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};

/// The first argument of the broker's process. The run's folder follows it.
pub const COMMAND: &str = "_broker";
/// How often it looks at the clock while `--max-time` runs, so that it knows when the machine stood still.
const PULSE_MILLIS: u64 = 2_000;
/// A timer does not run while a laptop sleeps, so a long wait is taken in steps.
const LONGEST_WAIT_MILLIS: u64 = 10 * 60_000;
/// A wake that is later than this was not merely delayed.
const LATE_MILLIS: u64 = 1_500;

/// What the broker tells its supervisor, as JSON lines on stdout.
#[derive(serde::Serialize, serde::Deserialize)]
pub enum Notice {
    Listening,
    /// `resume` has brought a newer environment, which the next broker must have too.
    Environment(String),
    Failed(Error),
}

impl Notice {
    pub fn send(&self) {
        let _ = writeln!(std::io::stdout(), "{}", serde_json::to_string(self).expect("plain data"));
    }
}

struct Machine {
    jobs: jobs::Jobs,
    launcher: launcher::Launcher,
}

impl Host for Machine {
    fn now(&self) -> u64 {
        clock::now()
    }

    fn launch(&mut self, role: RoleId, generation: u32) {
        self.launcher.launch(role, generation);
    }

    fn start_job(&mut self, id: u64, job: Job, engine: &Engine) -> Result<()> {
        self.jobs.start(id, job, engine)
    }

    fn cancel_job(&mut self, engine: &Engine) {
        self.jobs.cancel(&engine.dir);
    }
}

/// The run whose broker this process was started as, if it was.
pub fn asked_for() -> Option<RunDir> {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [command, dir] if command == COMMAND => Some(RunDir::new(dir)),
        _ => None,
    }
}

pub fn main(dir: RunDir) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime can be built");
    let Err(error) = runtime.block_on(serve(dir)) else { return ExitCode::SUCCESS };
    agents_host::trace::error(COMMAND, &error);
    // Its standard error is the run's `broker.log`.
    let _ = writeln!(std::io::stderr(), "error: {}\nhint: {}", error.message, error.hint);
    Notice::Failed(error).send();
    ExitCode::FAILURE
}

/// Serves the run until its supervisor is gone. An error means that the state cannot be read or stored.
async fn serve(dir: RunDir) -> Result<()> {
    agents_host::trace::start(&dir.path);
    let engine = Engine::open(&dir)?;
    let (signals, mut inbox) = mpsc::channel(64);
    let session = (!engine.manifest.plan.headless).then(|| Session::find(None, &dir.path)).flatten();
    let tmux_socket = session.as_ref().and_then(|session| session.tmux.socket.clone());
    if engine.run().job.is_some() {
        // The last broker's checks would run beside ours.
        sweep::end_marked(&dir.path, Some(runner::PART));
    }
    let jobs = jobs::Jobs::new(signals.clone());
    let launcher = launcher::Launcher::start(&engine.manifest, session, signals.clone())?;
    let mut broker = Broker::new(engine, Machine { jobs, launcher })?;

    let door = door::Door::open(dir.clone(), broker.engine.run().roles.keys().cloned().collect())?;
    broker.step(Signal::Input(Input::Boot { tmux_socket }))?;
    tokio::spawn(connection::accept(door, dir.control_token()?, signals, broker.observe()));
    let (supervised, mut supervisor_gone) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        // The supervisor holds the other end, and never writes.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        drop(supervised);
    });
    Notice::Listening.send();

    loop {
        let is_timed = broker.engine.run().time_deadline(&broker.engine.manifest.plan).is_some();
        let (deadline, began, uptime) = (broker.next_deadline(), clock::now(), Instant::now());
        let wait =
            deadline.map(|at| at.saturating_sub(began).min(if is_timed { PULSE_MILLIS } else { LONGEST_WAIT_MILLIS }));
        let signal = tokio::select! {
            Some(signal) = inbox.recv() => Some(signal),
            () = tokio::time::sleep(Duration::from_millis(wait.unwrap_or_default())), if wait.is_some() => None,
            _ = &mut supervisor_gone => break,
        };
        // Sleep stops the uptime; stopping our processes makes the timer late.
        let awake = (uptime.elapsed().as_millis() as u64).min(wait.unwrap_or(u64::MAX));
        let lost = clock::now().saturating_sub(began).saturating_sub(awake);
        if lost > LATE_MILLIS {
            broker.step(Signal::Input(Input::Slept { millis: lost }))?;
        }
        let is_due = || broker.next_deadline().is_some_and(|at| at <= clock::now());
        if let Some(signal) = signal.or_else(|| is_due().then_some(Signal::Input(Input::Tick))) {
            broker.step(signal)?;
        }
    }
    sweep::end_marked(&dir.path, Some(runner::PART));
    Ok(())
}
