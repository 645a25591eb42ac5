//! Starts keepers, in panes or in the background, on a thread of its own so that tmux never blocks the loop.

use super::Signal;
use crate::panes::Session;
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Manifest;
use agents_core::roles::RoleId;
use agents_core::workflow::Input;
use agents_host::{paths, process};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;

pub struct Launcher(mpsc::Sender<(RoleId, u32)>);

impl Launcher {
    pub fn start(
        manifest: &Manifest,
        session: Option<Session>,
        signals: tokio::sync::mpsc::Sender<Signal>,
    ) -> Result<Self> {
        let (requests, queue) = mpsc::channel::<(RoleId, u32)>();
        let (executable, run_dir, headless) = (paths::executable()?, manifest.coord.clone(), manifest.plan.headless);
        let team: Vec<_> = manifest.plan.roles.keys().cloned().collect();
        std::thread::spawn(move || {
            for (role, generation) in queue {
                let program: [OsString; 5] = [
                    executable.clone().into(),
                    "_run-agent".into(),
                    run_dir.clone().into(),
                    role.as_str().into(),
                    generation.to_string().into(),
                ];
                let placed = match &session {
                    Some(session) => session.place(&run_dir, &team, &role, &program).map(Some),
                    None if headless => in_background(&program).map(|()| None),
                    None => Err(Error::external(
                        "tmux_failed",
                        "The run's tmux session is gone.",
                        format!("`{PROGRAM} stop` it, then resume it."),
                    )),
                };
                let signal = match placed {
                    Ok(Some(pane)) => Signal::Input(Input::Placed { role, pane }),
                    Ok(None) => continue,
                    Err(error) => Signal::LaunchFailed { role, generation, error },
                };
                let _ = signals.blocking_send(signal);
            }
        });
        Ok(Self(requests))
    }

    pub fn launch(&self, role: RoleId, generation: u32) {
        let _ = self.0.send((role, generation));
    }
}

/// In a process group of its own, so that it outlives this broker.
fn in_background(program: &[OsString]) -> Result<()> {
    let mut command = Command::new(&program[0]);
    command.args(&program[1..]).stdin(Stdio::null()).stdout(Stdio::null()).process_group(0);
    let mut keeper = process::spawn(&mut command)?;
    std::thread::spawn(move || keeper.wait());
    Ok(())
}
