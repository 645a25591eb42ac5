//! `agents dispatch`, `agents spawn` and `agents release`.

use crate::output::{self, Outcome};
use agents_base::read::plain_text;
use agents_base::{Error, PROGRAM, Result};
use agents_core::fleet_tools::ReportBack;
use agents_fleet::dispatch::{self, Request};
use agents_fleet::release;
use agents_fleet::rules::gates::{self, Disposition, Pair};
use agents_fleet::rules::limits::{DISPATCH_OBJECTIVE_CHARS, EXECUTION_SECONDS};
use agents_fleet::rules::manifest::AgentName;
use agents_fleet::rules::records::launch::Terminal;
use agents_fleet::rules::task;
use agents_fleet::spawn::{self, Placement};
use agents_host::{files, tmux};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
struct Call {
    /// The agent
    name: String,
    /// A claimed task of this repository
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    task: String,
    /// What to find out
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "objective_file")]
    objective: Option<String>,
    /// Read the objective from a file; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "objective")]
    objective_file: Option<PathBuf>,
    /// The model for an agent that names none; your default Pi model otherwise
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
}

impl Call {
    /// An error that says nothing of its effects came from a gate.
    fn make<T>(&self, call: impl FnOnce(&Request) -> Result<T>) -> Result<T> {
        let objective = self
            .objective_file
            .as_deref()
            .map_or_else(|| Ok(self.objective.clone().unwrap_or_default()), read_objective);
        let request = |objective: String| {
            call(&Request { agent: &self.name, task: &self.task, objective: &objective, model: self.model.as_deref() })
        };
        objective.and_then(request).map_err(|error| Disposition::NoEffects.mark(error))
    }
}

fn read_objective(path: &Path) -> Result<String> {
    let refusal = |cause: &dyn std::fmt::Display| {
        let message = format!("Cannot read the objective from {}: {cause}.", path.display());
        Error::refused("invalid_request", message, "Give a short file of UTF-8 text.")
    };
    let given = files::read_argument(path, 4 * DISPATCH_OBJECTIVE_CHARS + 3)
        .map_err(|cause| refusal(&cause).caused_by(cause))?;
    if given.over_limit {
        // Too long in any encoding: the gate words the refusal, with its own limit.
        return Ok(String::from_utf8_lossy(&given.bytes).into());
    }
    plain_text(&given.bytes).ok_or_else(|| refusal(&"it is not UTF-8"))
}

/// Run an agent once in headless Pi, read-only, and print its answer
#[derive(clap::Args)]
#[command(after_help = "\
An agent gets three attempts and one answer for each task. Leave the repository alone meanwhile: any change voids the attempt.

Example:
  pi-tmux-agents agents dispatch owl --task 2 --objective \"Which errors are swallowed?\"")]
pub struct Dispatch {
    #[command(flatten)]
    call: Call,
    /// Stop the agent after this long
    #[arg(long, value_name = "SECONDS", default_value_t = EXECUTION_SECONDS, value_parser = super::parse_timeout)]
    timeout: u64,
}

impl Dispatch {
    pub fn run(self, as_json: bool) -> Result<Outcome> {
        let settled = self.call.make(|request| dispatch::run(request, Duration::from_secs(self.timeout)))?;
        Ok(answered(&settled, as_json))
    }
}

pub fn answered(settled: &dispatch::Dispatched, as_json: bool) -> Outcome {
    if !as_json {
        output::note(&format!("Receipt: {}", settled.receipt_path.display()));
    }
    Outcome::new(settled, &settled.output)
}

/// Open an agent in a window of its own, read-only
#[derive(clap::Args)]
#[command(after_help = "\
An agent is launched once for each task, whatever comes of it; `agents release` permits another launch.

Examples:
  pi-tmux-agents agents spawn owl --task 2 --objective \"Map the retry logic\" --report-back manual
  pi-tmux-agents agents spawn owl --task 2 --objective-file ask.md \\
    --parent-peer-target \"session-$PI_SESSION_ID\"")]
pub struct Spawn {
    #[command(flatten)]
    call: Call,
    /// Where the answer goes: to a Pi session, to the window's reader, or nowhere
    #[arg(long, value_name = "intercom|manual|none", default_value = "intercom")]
    report_back: String,
    /// The Pi session to report to; intercom needs it
    #[arg(long, value_name = "session-UUID")]
    parent_peer_target: Option<String>,
    /// A folder of this repository to work in; its root by default
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// tmux opens a window, or a detached session outside tmux
    #[arg(long, value_name = "tmux|ghostty", default_value = "tmux")]
    terminal: String,
}

impl Spawn {
    pub fn run(self) -> Result<Outcome> {
        let launch = self.call.make(|request| {
            let placement = Placement {
                report_back: self.report_back.parse::<ReportBack>().map_err(gates::reason("invalid_request"))?,
                parent_peer_target: self.parent_peer_target.as_deref(),
                cwd: self.cwd.as_deref(),
                terminal: self.terminal.parse::<Terminal>().map_err(gates::reason("invalid_request"))?,
            };
            spawn::run(request, &placement)
        })?;
        let way_there = match launch.target.as_ref().and_then(|target| target.rsplit_once(':')) {
            Some((_, window)) if tmux::inside_tmux() => format!("Watch it: tmux select-window -t {window}\n"),
            Some((session, _)) => format!("Watch it: tmux attach -t {session}\n"),
            None => String::new(),
        };
        let (name, run, receipt) = (&launch.agent, &launch.run_id, launch.receipt_path.display());
        let text = format!(
            "Opened a window for {name}, run {run}.\n{way_there}Its reports: {PROGRAM} agents show {name}\nReceipt: {receipt}"
        );
        Ok(Outcome::new(&launch, text))
    }
}

/// Permit another launch of an agent on a task, and record that you did
#[derive(clap::Args)]
#[command(after_help = "\
It closes no window: make sure that the earlier launch has ended.

Example:
  pi-tmux-agents agents release owl --task 2 --reason \"The machine restarted\" --yes")]
pub struct Release {
    /// The agent
    name: String,
    /// The task
    #[arg(long, value_name = "ID", value_parser = task::parse_id)]
    task: u64,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl Release {
    pub fn run(self) -> Result<Outcome> {
        gates::check_agent_name(&self.name)?;
        let pair = Pair { agent: self.name.parse::<AgentName>()?, task: self.task };
        let action = format!("permit another launch of {} on task {}", pair.agent, pair.task);
        let release = release::run(&pair, self.reason.as_deref(), || output::confirm(self.yes, &action))?;
        let text = format!(
            "{} may be launched on task {} again.\nRecord: {}",
            pair.agent,
            pair.task,
            release.release_path.display()
        );
        Ok(Outcome::new(&release, text))
    }
}
