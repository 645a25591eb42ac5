//! Bringing a run's processes up, for the first time or again, and taking them down.

mod create;
mod unshelve;

pub use create::{Prepared, admit, create, create_with};
pub use unshelve::unshelve;

use crate::client;
use crate::land::removal;
use crate::panes::Session;
use crate::person::Display;
use crate::store::catalog;
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use crate::supervisor::Supervisor;
use agents_base::ids::Id;
use agents_base::{Error, PROGRAM, Result};
use agents_core::prompt::Texts;
use agents_core::versions;
use agents_core::view::RunView;
use agents_core::wire::Command;
use agents_core::workflow::{Admission, End, FaultKind, Input};
use agents_host::liveness::Lock;
use agents_host::{clock, paths, process, sweep};
use agents_pi::handover::Offer;
use agents_pi::pi;
use std::time::{Duration, Instant};

const STOP_TIMEOUT: Duration = Duration::from_secs(40);

impl Prepared {
    /// Readies a run whose processes are gone, with the operator's `command` stored. `None` if that was a repeat.
    pub fn again(dir: &RunDir, id: &Id, command: &Command) -> Result<Option<Self>> {
        let (manifest, launcher) = (dir.manifest()?, dir.lock(Lock::Launcher)?);
        drop(dir.lock(Lock::Supervisor)?);
        end_processes(dir);
        let mut engine = Engine::open(dir)?;
        if engine.database.command(id)?.is_some() {
            return Ok(None);
        }
        manifest
            .plan
            .roles
            .keys()
            .try_for_each(|role| crate::resources::verify_resources(&manifest.plan, role).map(drop))?;
        engine.feed(Input::Halted, clock::now())?;
        engine.command(id.clone(), command.clone(), clock::now())?;
        Ok(Some(Self { dir: dir.clone(), manifest, launcher }))
    }

    /// Starts the run in tmux, and returns once its team is admitted.
    pub fn in_tmux(self) -> Result<RunView> {
        let Self { dir, manifest, launcher } = self;
        let open = || {
            let offer = Offer::new()?;
            let monitor =
                [paths::executable()?.into(), "_monitor".into(), dir.path.clone().into(), offer.address().into()];
            Session::create(manifest.plan.session.as_str(), &dir.path, &monitor)?;
            offer.give()
        };
        let opened = open();
        drop(launcher);
        let admitted = opened.and_then(|()| {
            client::follow(&dir, None, |live| live.run.admission == Admission::Admitted || live.run.end.is_some())
        });
        conclude(&dir, admitted.and_then(|view| view.map_or_else(|| client::view(&dir), Ok)))
    }

    /// Supervises the run in this process, until it no longer moves.
    pub fn in_foreground(self, display: &mut dyn Display) -> Result<RunView> {
        let supervisor = Supervisor::take_over(&self.dir);
        drop(self.launcher);
        conclude(&self.dir, supervisor.and_then(|supervisor| supervisor.supervise(display)))
    }
}

/// A run whose team never came together is rolled back, and the cause becomes the error.
fn conclude(dir: &RunDir, outcome: Result<RunView>) -> Result<RunView> {
    let cause = match &outcome {
        Ok(view) => startup_failure(dir, view),
        Err(error) => Some(error.clone()),
    };
    let Some(cause) = cause else { return outcome };
    let stored = catalog::stored_view(dir);
    if stored.as_ref().is_ok_and(|view| view.run.admission != Admission::Admitted) {
        wait_until_gone(dir, Duration::from_secs(5));
        end_processes(dir);
        // A refused custom role may mean tampering, so that run stays as evidence.
        if !stored.is_ok_and(|view| view.manifest.plan.has_custom_roles() && view.run.end.is_some()) {
            removal::remove(dir)?;
        }
    }
    Err(cause)
}

fn startup_failure(dir: &RunDir, view: &RunView) -> Option<Error> {
    let Some(End::Failed { role, fault }) = &view.run.end else { return dir.broker_failure() };
    let said = fault.detail.as_ref().and_then(|digest| dir.json(digest).ok());
    // Only now is it worth more start-ups of Pi, to ask for its version and its models.
    let version = process::line(pi::command().arg("--version")).unwrap_or_default();
    if let Err(too_old) = versions::require("pi", &version, versions::PI) {
        return Some(too_old);
    }
    let plan = &view.manifest.plan;
    let maybe_model = plan.check_models && matches!(fault.kind, FaultKind::Model | FaultKind::Exited);
    let of_models = maybe_model
        .then(|| crate::resources::check_models(plan).err())
        .flatten()
        .filter(|error| !error.code.starts_with("pi_"));
    let hint = if fault.kind == FaultKind::Model {
        "Log in with /login in Pi, or choose another --model.".into()
    } else {
        format!("Run `{PROGRAM} doctor`.")
    };
    let plain = Error::external(fault.kind.as_str(), view.status.explanation.clone(), hint);
    Some(of_models.or(said).unwrap_or(plain).with("role", role.as_str()))
}

/// Whether the run has processes that will stay. A supervisor that is about to leave is waited for.
pub fn has_team(dir: &RunDir) -> bool {
    let leaving = |view: RunView| view.run.is_over() || (view.manifest.plan.headless && view.is_at_rest());
    if catalog::stored_view(dir).is_ok_and(leaving) {
        wait_until_gone(dir, STOP_TIMEOUT);
    }
    dir.is_running()
}

fn wait_until_gone(dir: &RunDir, timeout: Duration) {
    let deadline = Instant::now() + timeout;
    while dir.is_held(Lock::Supervisor) && Instant::now() < deadline {
        std::thread::sleep(client::RECONNECT_PAUSE);
    }
}

/// Ends what is left of the run's processes, and its tmux session; nothing else.
pub fn end_processes(dir: &RunDir) {
    sweep::end_marked(&dir.path, None);
    if dir.manifest().is_ok_and(|manifest| manifest.plan.headless) {
        return;
    }
    let socket = catalog::stored_view(dir).ok().and_then(|view| view.run.tmux_socket);
    if let Some(session) = Session::find(socket.as_deref(), &dir.path) {
        session.kill();
    }
}

/// Stores the stop first, so that nothing is restarted. The processes are ended even if that fails.
pub fn stop(dir: &RunDir, id: &Id) -> Result<()> {
    let stored = client::command(dir, id, &Command::Stop {});
    if stored.is_ok() {
        wait_until_gone(dir, STOP_TIMEOUT);
    }
    end_processes(dir);
    stored.or_else(|_| client::command(dir, id, &Command::Stop {}))?;
    wait_until_gone(dir, STOP_TIMEOUT);
    dir.remove_runtime();
    Ok(())
}
