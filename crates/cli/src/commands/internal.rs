//! The hidden subcommands, which are a run's own processes. A sweep knows them by the run directory that follows.

use crate::dashboard;
use crate::output::Outcome;
use crate::plan::typed;
use crate::present::person::AtTerminal;
use agents_base::Result;
use agents_core::roles::RoleId;
use agents_git::snapshot::Checkout;
use agents_pi::handover;
use agents_run::keeper;
use agents_run::panes::Session;
use agents_run::store::run_dir::RunDir;
use agents_run::supervisor::Supervisor;
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// By file name.
#[derive(Serialize, JsonSchema)]
struct Schemas(BTreeMap<&'static str, serde_json::Value>);

#[derive(Serialize, JsonSchema)]
struct TreeId<'a>(&'a str);

crate::outputs! { Schemas => ["_schemas"], TreeId<'_> => ["_snapshot"], typed::TypedStart => ["_typed"] }

#[derive(clap::Subcommand)]
pub enum Command {
    /// The JSON Schemas of the files that users edit and of the output, by file name.
    #[command(name = "_schemas", hide = true)]
    Schemas,
    /// A checkout's tree, as a run would record it. The benchmark times this.
    #[command(name = "_snapshot", hide = true)]
    Snapshot { dir: PathBuf, store: Option<PathBuf> },
    /// Parts what was typed after `/or-start` into flags and the task.
    #[command(name = "_typed", hide = true)]
    Typed {
        #[arg(long)]
        line_file: PathBuf,
        #[arg(long, default_value = "start", value_parser = ["start", "review", "check"])]
        of: String,
    },
    #[command(name = "_monitor", hide = true)]
    Monitor { dir: PathBuf, environment: PathBuf },
    /// One task of the batch whose folder this is.
    #[command(name = "_task", hide = true)]
    Task { dir: PathBuf },
    #[command(name = "_run-agent", hide = true)]
    RunAgent { dir: PathBuf, role: RoleId, generation: u32 },
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::Schemas => {
                let schemas = agents_core::config::schemas().into_iter().chain(agents_fleet::rules::schemas());
                let schemas = schemas.chain([("output.json", super::output_schema())]);
                return Ok(Outcome::new(Schemas(schemas.collect()), ""));
            }
            Self::Snapshot { dir, store } => {
                let tree = snapshot(&dir, store.as_deref())?;
                return Ok(Outcome::new(TreeId(&tree), &tree));
            }
            Self::Typed { line_file, of } => {
                let line = agents_host::files::read_user_text("task", &line_file, agents_base::limits::TASK_BYTES)?;
                let command = <super::Cli as clap::CommandFactory>::command().find_subcommand(of).cloned();
                return Ok(Outcome::new(typed::split(&line, command.expect("it is one of ours"))?, ""));
            }
            Self::Monitor { dir, environment } => monitor(&RunDir::new(dir), &environment),
            Self::Task { dir } => agents_run::batch::task_process::serve(&dir, |order| {
                agents_run::batch::task::carry_out(order, &AtTerminal::UNASKED)
            }),
            Self::RunAgent { dir, role, generation } => keeper::keep(RunDir::new(dir), role, generation),
        }
        .map(|()| Outcome::new((), ""))
    }
}

/// As a run takes it: the first records the start in `store`. With no store, nothing is kept.
fn snapshot(dir: &Path, store: Option<&Path>) -> Result<String> {
    let Some(store) = store else { return Checkout::open(dir, "/dev/null".as_ref())?.disposable()?.snapshot() };
    let checkout = Checkout::open(dir, store)?.since_start()?;
    if checkout.start().is_some() { checkout } else { checkout.begin()? }.snapshot()
}

fn monitor(dir: &RunDir, address: &Path) -> Result<()> {
    let (environment, launcher_waits) = handover::take(address)?;
    // SAFETY: no thread has been started yet.
    unsafe { environment.adopt() };
    let supervisor = Supervisor::take_over(dir)?;
    drop(launcher_waits);
    let mut screen = dashboard::Screen::open(supervisor.events.clone());
    // After an error the session stays, so that the pane can show it.
    supervisor.supervise(&mut screen)?;
    if let Some(session) = Session::find(None, &dir.path) {
        session.kill();
    }
    Ok(())
}
