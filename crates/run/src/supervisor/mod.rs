//! The supervisor: it keeps a run's broker alive, shows the run, and ends all of its processes when it goes.
//! Under `start` it is the monitor pane; under `run` it is the command itself.

mod broker_process;
pub mod notify;

use crate::client;
use crate::person::Display;
use crate::store::catalog;
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::view::{Live, RunView};
use agents_core::workflow::{Input, Status};
use agents_host::liveness::Lock;
use agents_host::{clock, process, signals, sweep};
use agents_pi::environment::Environment;
use broker_process::BrokerProcess;
use nix::sys::signal::Signal;
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

/// This many brokers in a row may die young before the supervisor gives up.
const EARLY_DEATHS: u32 = 5;
const YOUNG: Duration = Duration::from_secs(2);

pub enum Event {
    State(Box<Live>),
    /// Something that a display shows has changed outside the run's state.
    Redraw,
    Signalled(Signal),
    Environment(Environment),
    BrokerEnded(Option<Error>),
}

pub struct Supervisor {
    dir: RunDir,
    pub events: mpsc::Sender<Event>,
    inbox: mpsc::Receiver<Event>,
    _lock: std::fs::File,
}

impl Supervisor {
    pub fn take_over(dir: &RunDir) -> Result<Self> {
        agents_host::trace::start(&dir.path);
        let lock = dir.lock(Lock::Supervisor)?;
        let (events, inbox) = mpsc::channel();
        let signalled = events.clone();
        let watched = [&signals::ENDING[..], &[Signal::SIGWINCH]].concat();
        signals::watch(&watched, move |signal| {
            let _ = signalled.send(if signal == Signal::SIGWINCH { Event::Redraw } else { Event::Signalled(signal) });
        })
        .until_exit();
        process::adopt_orphans();
        dir.set_broker_failure(None);
        Ok(Self { dir: dir.clone(), events, inbox, _lock: lock })
    }

    /// Returns once the run is stopped or interrupted or, if it is headless, no longer moves. No process is left.
    pub fn supervise(self, display: &mut dyn Display) -> Result<RunView> {
        // On a thread of its own, so that a terminal which takes no output cannot hold the run up.
        let (views, queue) = mpsc::sync_channel::<()>(1);
        let latest = Mutex::new(None::<RunView>);
        std::thread::scope(|scope| {
            let latest = &latest;
            scope.spawn(move || {
                for () in queue {
                    let view = latest.lock().expect("no holder panics").take();
                    view.iter().for_each(|view| display.show(view));
                }
            });
            self.keep_going(&move |view| {
                *latest.lock().expect("no holder panics") = Some(view.clone());
                let _ = views.try_send(());
            })
        })
    }

    fn keep_going(self, show: &dyn Fn(&RunView)) -> Result<RunView> {
        let (dir, mut notifier) = (self.dir.clone(), notify::Notifier::default());
        let mut view = catalog::stored_view(&dir)?;
        let mut broker = BrokerProcess::start(&dir, &Environment::current(), self.events.clone())?;
        let ended = self.follow_events(&mut view, &mut broker, &mut notifier, show);
        broker.kill();
        match &ended {
            Err(error) => {
                dir.set_broker_failure(Some(error));
                // From the last view that we heard, since the store may be the very thing that failed.
                view.status = Status::abandoned(&view.manifest.plan, error);
                notifier.observe(&view);
            }
            // The workers heard the signal too, and may have been taken for crashed.
            Ok(Some(_)) => drop(Engine::open(&dir).and_then(|mut engine| engine.feed(Input::Halted, clock::now()))),
            Ok(None) => {}
        }
        sweep::end_marked(&dir.path, None);
        // The implementer may have been cut off between dropping a stash entry and reporting.
        if let Err(error) = crate::custody::after_the_end(&dir) {
            agents_host::trace::error("closing the record", &error);
        }
        notifier.finish();
        sweep::end_descendants();
        dir.remove_runtime();
        drop(self);
        ended.and_then(|_| catalog::stored_view(&dir))
    }

    /// Gives the signal that ended it, if one did.
    fn follow_events(
        &self,
        view: &mut RunView,
        broker: &mut BrokerProcess,
        notifier: &mut notify::Notifier,
        show: &dyn Fn(&RunView),
    ) -> Result<Option<Signal>> {
        let (mut environment, mut early_deaths, mut born) = (Environment::current(), 0, Instant::now());
        for event in &self.inbox {
            match event {
                Event::Signalled(signal) => return Ok(Some(signal)),
                Event::Environment(newer) => environment = newer,
                Event::Redraw => show(view),
                Event::State(live) => {
                    view.run = live.run;
                    view.status = live.status;
                    view.recent = live.recent;
                    show(view);
                    notifier.observe(view);
                    if view.run.is_over() || (view.manifest.plan.headless && view.is_at_rest()) {
                        break;
                    }
                }
                Event::BrokerEnded(cause) => {
                    let cause = cause.unwrap_or_else(|| broker.unexplained_end());
                    agents_host::trace::error("the broker ended", &cause);
                    early_deaths = if born.elapsed() < YOUNG { early_deaths + 1 } else { 1 };
                    if catalog::stored_view(&self.dir).is_ok_and(|stored| stored.run.is_over()) {
                        break;
                    } else if early_deaths > EARLY_DEATHS {
                        return Err(cause);
                    }
                    std::thread::sleep(client::RECONNECT_PAUSE * early_deaths * early_deaths);
                    broker.kill();
                    *broker = BrokerProcess::start(&self.dir, &environment, self.events.clone())?;
                    born = Instant::now();
                }
            }
        }
        Ok(None)
    }
}
