//! `list`.

use crate::output::predecessor::PredecessorStatus;
use crate::output::run::{RunFolder, RunName};
use crate::output::{Outcome, table};
use crate::present::{projection, retained, text};
use crate::store::run_dir::RunDir;
use crate::store::{catalog, predecessor};
use agents_core::view::RunView;
use agents_core::{Error, PROGRAM, Result};
use schemars::JsonSchema;
use serde::Serialize;

/// Only so many finished runs are opened, so the time taken does not grow with the history.
const RECENT: usize = 20;

#[derive(Serialize, JsonSchema)]
struct RunList {
    /// The runs that are live, or wait to be resumed.
    sessions: Vec<ListEntry>,
    total_sessions: usize,
    truncated: bool,
    /// The finished ones.
    retained: Vec<ListEntry>,
    retained_not_shown: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum ListEntry {
    Ours(Box<projection::RunSummary>),
    Predecessor(Box<retained::PredecessorSummary>),
    Unreadable(Box<UnreadableRun>),
}

#[derive(Serialize, JsonSchema)]
struct UnreadableRun {
    #[serde(flatten)]
    name: RunName,
    #[schemars(extend("const" = false))]
    valid: bool,
    error: Error,
    paths: RunFolder,
}

crate::outputs! { RunList => ["list"] }

#[derive(clap::Args)]
pub struct Args {
    /// Show every finished run, not only the latest 20
    #[arg(long)]
    all: bool,
}

struct Entry {
    data: ListEntry,
    row: Vec<String>,
    /// Live, or waiting to be resumed.
    current: bool,
}

fn of_view(view: &RunView) -> Entry {
    let (plan, status) = (&view.manifest.plan, &view.status);
    let note = status
        .reason
        .map(|reason| reason.as_str())
        .filter(|reason| *reason != status.state.as_str())
        .or(view.is_landed().then_some("landed"));
    let state = note.map_or(status.state.to_string(), |note| format!("{} ({note})", status.state));
    let spent = view.run.usage();
    let row = vec![
        plan.session.to_string(),
        state,
        view.run.round.to_string(),
        format!("${:.2}", spent.cost_total),
        started(&view.manifest.created_at),
        plan.project.display().to_string(),
    ];
    Entry {
        data: ListEntry::Ours(projection::summary(view).into()),
        row,
        current: view.running || view.holds_checkout(),
    }
}

fn of_predecessor(status: PredecessorStatus) -> Entry {
    let row = vec![
        status.identity.name.session.clone(),
        format!("{} (predecessor)", retained::state(&status)),
        retained::round(&status),
        retained::cost(status.broker.as_ref().map(|broker| &broker.record.usage.usage)),
        started(&status.identity.created_at),
        status.identity.project.display().to_string(),
    ];
    Entry { current: status.running, data: ListEntry::Predecessor(retained::summary(status).into()), row }
}

fn started(created_at: &str) -> String {
    let local = created_at.parse().map(|time: jiff::Timestamp| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    local.map_or_else(|_| String::new(), |time| time.strftime("%Y-%m-%d %H:%M").to_string())
}

/// A run that cannot be read is shown as such, and hides no other.
fn entry(dir: &RunDir) -> Entry {
    let read = if predecessor::made(dir) {
        retained::status(dir).map(of_predecessor)
    } else {
        catalog::stored_view(dir).map(|view| of_view(&view))
    };
    read.unwrap_or_else(|error| Entry {
        row: vec![dir.session().into(), format!("unreadable ({})", error.code)],
        data: ListEntry::Unreadable(Box::new(UnreadableRun {
            name: projection::name(dir),
            valid: false,
            error,
            paths: RunFolder { coordination: dir.path.clone() },
        })),
        current: dir.is_running(),
    })
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (open, finished): (Vec<_>, Vec<_>) =
        catalog::all().into_iter().partition(|dir| catalog::may_be_unsettled(dir) || dir.is_running());
    let shown = if args.all { finished.len() } else { finished.len().min(RECENT) };
    let (current, retained): (Vec<_>, Vec<_>) =
        open.iter().chain(&finished[..shown]).map(entry).partition(|entry| entry.current);
    let header = ["SESSION", "STATE", "ROUND", "COST", "STARTED", "PROJECT"].map(String::from).to_vec();
    let rows: Vec<_> =
        [header].into_iter().chain(current.iter().chain(&retained).map(|entry| entry.row.clone())).collect();
    let older = finished.len() - shown;
    let words = match older {
        _ if rows.len() == 1 => format!("No runs yet. Start one with `{PROGRAM} run \"TASK\"`."),
        0 => table(&rows),
        _ => format!("{}\n{} not shown; add --all.", table(&rows), text::counted(older as u64, "older run")),
    };
    let data = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.data).collect();
    let data = RunList {
        total_sessions: current.len(),
        sessions: data(current),
        truncated: false,
        retained: data(retained),
        retained_not_shown: older,
    };
    Ok(Outcome::new(data, words))
}
