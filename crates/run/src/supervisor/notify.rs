//! Runs `--notify` once each time the run is approved or comes to need a person.

use agents_base::Result;
use agents_base::error::IoContext;
use agents_core::view::RunView;
use agents_core::workflow::{State, Status};
use agents_host::{files, process, shell};
use std::path::Path;
use std::thread::JoinHandle;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Notifier {
    latest: Option<(Status, u32)>,
    running: Vec<JoinHandle<()>>,
}

impl Notifier {
    pub fn observe(&mut self, view: &RunView) {
        let now = Some((view.status.clone(), view.run.round));
        let is_news = std::mem::replace(&mut self.latest, now.clone()) != now;
        let state = view.status.state;
        let Some(script) = view
            .manifest
            .plan
            .options
            .notify
            .clone()
            .filter(|_| is_news && !state.is_moving() && state != State::Stopped)
        else {
            return;
        };
        let view = view.clone();
        self.running.retain(|thread| !thread.is_finished());
        self.running.push(std::thread::spawn(move || drop(notify(&script, &view))));
    }

    pub fn finish(&mut self) {
        self.running.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn notify(script: &str, view: &RunView) -> Result<()> {
    let (plan, status) = (&view.manifest.plan, &view.status);
    let facts = [
        ("SESSION", plan.session.to_string()),
        ("PROJECT", plan.project.display().to_string()),
        ("STATE", status.state.to_string()),
        ("REASON", status.reason.map(|reason| reason.to_string()).unwrap_or_default()),
        ("MESSAGE", status.explanation.clone()),
        ("NEXT", status.next.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("ROUND", view.run.round.to_string()),
        ("TREE", view.approved_tree().unwrap_or_default().into()),
    ];
    run(script, &plan.project, &view.manifest.coord, &facts)
}

/// Its facts come through the environment, so none of them is ever read as shell. Its output is kept in `home`.
pub fn run(script: &str, project: &Path, home: &Path, facts: &[(&str, String)]) -> Result<()> {
    let (mut command, log) = (shell::command(script, project), home.join("notify.log"));
    let output = files::open_private(&log)?;
    command.stdout(output.try_clone().at("open", &log)?).stderr(output);
    command.envs(facts.iter().map(|(name, value)| (format!("PI_TMUX_AGENTS_{name}"), value)));
    process::wait_within(&mut process::spawn(&mut command)?, TIME_LIMIT);
    Ok(())
}
