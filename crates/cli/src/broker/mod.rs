//! The broker's process: its socket, its clock and its threads, around the event loop in [`Broker`].

mod connection;
mod event_loop;
mod jobs;
mod launcher;
mod peers;

pub use event_loop::{Broker, ConnectionId, Host, Signal};

use crate::files;
use crate::host::panes::Session;
use crate::host::{checks, clock, sweep};
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use agents_core::error::IoContext;
use agents_core::roles::RoleId;
use agents_core::workflow::{Input, Job};
use agents_core::{Error, Result};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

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

/// Serves the run until its supervisor is gone. An error means that the state cannot be read or stored.
pub async fn serve(dir: RunDir) -> Result<()> {
    crate::trace::start(&dir.path);
    let engine = Engine::open(&dir)?;
    let (signals, mut inbox) = mpsc::channel(64);
    let session = (!engine.manifest.plan.headless).then(|| Session::find(None, &dir.path)).flatten();
    let tmux_socket = session.as_ref().and_then(|session| session.tmux.socket.clone());
    if engine.run().job.is_some() {
        // The last broker's checks would run beside ours.
        sweep::end_marked(&dir.path, Some(checks::PART));
    }
    let jobs = jobs::Jobs::new(signals.clone());
    let launcher = launcher::Launcher::start(&engine.manifest, session, signals.clone())?;
    let mut broker = Broker::new(engine, Machine { jobs, launcher })?;

    let socket = dir.socket()?;
    files::create_private_dir(&dir.runtime()?)?;
    let _ = std::fs::remove_file(&socket);
    let listener = tokio::net::UnixListener::bind(&socket).at("listen on", &socket)?;
    std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o600)).at("protect", &socket)?;
    broker.step(Signal::Input(Input::Boot { tmux_socket }))?;
    tokio::spawn(connection::accept(listener, dir.control_token()?, signals, broker.observe()));
    let (supervised, mut supervisor_gone) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        // The supervisor holds the other end, and never writes.
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        drop(supervised);
    });
    Notice::Listening.send();

    loop {
        let deadline = broker.next_deadline();
        let wait = Duration::from_millis(deadline.unwrap_or_default().saturating_sub(clock::now()));
        let signal = tokio::select! {
            Some(signal) = inbox.recv() => signal,
            () = tokio::time::sleep(wait), if deadline.is_some() => Signal::Input(Input::Tick),
            _ = &mut supervisor_gone => break,
        };
        broker.step(signal)?;
    }
    sweep::end_marked(&dir.path, Some(checks::PART));
    Ok(())
}
