//! The progress of `run` on stderr: a plain line for each step, and on a terminal a live line below them.

use super::{conversation, fit, text};
use crate::output;
use agents_core::view::RunView;
use agents_core::workflow::{Activity, Event, State};
use agents_run::person::Display;
use agents_run::store::run_dir::RunDir;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::{Duration, Instant};

pub struct Progress {
    live_line: ProgressBar,
    started: Instant,
    /// The latest event that has been shown, or that came before this process.
    shown: u64,
}

/// An event in words, unless it is only of interest to programs.
pub fn describe(event: &Event) -> Option<String> {
    let role = event.role.as_ref().map_or("", |role| role.as_str());
    let status = event.status.replace('_', " ");
    Some(match (event.event.as_str(), event.status.as_str()) {
        ("assignment_created", _) => format!("{role} starts its {status}"),
        ("report_accepted", "plan" | "implementation" | "probe") => format!("{role} has reported"),
        ("report_accepted" | "worker_exited", _)
        | ("worker_settled", "no_report" | "provider_error" | "aborted" | "looping") => {
            format!("{role}: {status}")
        }
        ("checks_finished", "known_failures") => "checks fail, but only where they failed before".into(),
        ("checks_finished", "broken") => "a check cannot run".into(),
        ("concern_raised", code) => format!("concern: {code}"),
        ("concern_waived", code) => {
            format!("{code} is waived by {}", if role.is_empty() { "you" } else { "the reviewer" })
        }
        ("verdict_void", "critical_finding") => "an approval with a critical finding does not stand".into(),
        ("verdict_void", "unmet_requirement") => "an approval with an unmet requirement does not stand".into(),
        ("verdict_void", "finding_reproduces") => "an approval with a finding that reproduces does not stand".into(),
        ("reproducer_finished", _) => status.replacen(' ', ": ", 1),
        ("checks_finished", _) => format!("checks {status}"),
        ("specialist_activation", "skipped") => format!("{role} is not needed"),
        ("verdict_void", _) => "the files changed during review; the verdict is void".into(),
        ("worker_woken", "reminder") => format!("{role} is reminded to report"),
        ("backup_model", _) => format!("the backup model takes over as {role} ({status})"),
        ("model_unpriced", _) => format!("warning: the model of {role} reports no cost, so --max-cost cannot stop it"),
        ("worker_dialog", "declined") => format!("a dialog of one of your extensions was declined for {role}"),
        ("worker_dialog", "open") => format!("{role} waits at a dialog"),
        ("worker_question", _) => format!("{role} asks a question"),
        ("operator_question", "asked") => format!("question for {role}"),
        ("operator_question", "answered") => format!("{role} has answered"),
        ("operator_message", _) => format!("message for {role}"),
        ("budget_threshold", _) => format!("{role} reached the budget {}", event.status),
        ("workflow_state", "ready" | "needs_attention" | "uncertain" | "stalled" | "stopped") => status,
        _ => return None,
    })
}

/// It is hidden where stderr is no terminal.
pub fn live_line() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3}  {wide_msg}").expect("the template is valid");
    let live_line = ProgressBar::new_spinner().with_style(style);
    if !live_line.is_hidden() {
        live_line.enable_steady_tick(Duration::from_millis(120));
    }
    live_line
}

impl Progress {
    pub fn after(latest_event: u64) -> Self {
        Self { live_line: live_line(), started: Instant::now(), shown: latest_event }
    }
}

impl Display for Progress {
    fn show(&mut self, view: &RunView) {
        let seconds = self.started.elapsed().as_secs();
        for event in view.recent.iter().filter(|event| event.sequence > self.shown) {
            if let Some(words) = describe(event) {
                self.live_line.suspend(|| {
                    output::note(&format!("[{:02}:{:02}] round {}: {words}", seconds / 60, seconds % 60, event.round))
                });
            }
        }
        self.shown = self.shown.max(view.recent.last().map_or(0, |event| event.sequence));
        let busy = view.run.roles.iter().filter(|(_, role)| role.assignment.is_some() || role.inquiry.is_some());
        let dir = RunDir::new(&view.manifest.coord);
        let busy = busy.map(|(id, role)| {
            let uses_tool = role.activity == Some(Activity::Tool) && !self.live_line.is_hidden();
            let call = uses_tool.then(|| conversation::latest_call(&dir, id)).flatten();
            format!("{id}: {}", call.map_or_else(|| text::doing(view, id), |call| fit::one_row(&call, 48)))
        });
        let busy: Vec<_> = busy.collect();
        let now = if (view.status.state == State::Active || view.run.is_answering()) && !busy.is_empty() {
            busy.join(", ")
        } else {
            view.status.explanation.clone()
        };
        self.live_line.set_message(format!("{now}  ({})", text::spending(&view.run.usage())));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.live_line.finish_and_clear();
    }
}
