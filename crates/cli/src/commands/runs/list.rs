//! `list`.

use crate::output::{Outcome, table};
use crate::present::{projection, retained, text};
use crate::store::run_dir::RunDir;
use crate::store::{catalog, predecessor};
use agents_core::view::RunView;
use agents_core::{PROGRAM, Result};
use serde_json::{Value, json};

/// Only so many finished runs are opened, so the time taken does not grow with the history.
const RECENT: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Show every finished run, not only the latest 20
    #[arg(long)]
    all: bool,
}

struct Entry {
    json: Value,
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
    Entry { json: projection::summary(view), row, current: view.running || view.holds_checkout() }
}

fn of_predecessor(status: &Value) -> Entry {
    let row = vec![
        retained::shown(&status["session"]),
        format!("{} (predecessor)", retained::state(status)),
        retained::shown(&status["broker"]["workflow"]["round"]),
        retained::cost(&status["broker"]["usage"]),
        started(status["created_at"].as_str().unwrap_or_default()),
        retained::shown(&status["project"]),
    ];
    Entry { json: retained::summary(status), row, current: status["running"] == true }
}

fn started(created_at: &str) -> String {
    let local = created_at.parse().map(|time: jiff::Timestamp| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    local.map_or_else(|_| String::new(), |time| time.strftime("%Y-%m-%d %H:%M").to_string())
}

/// A run that cannot be read is shown as such, and hides no other.
fn entry(dir: &RunDir) -> Entry {
    let read = if predecessor::made(dir) {
        retained::status(dir).map(|status| of_predecessor(&status))
    } else {
        catalog::stored_view(dir).map(|view| of_view(&view))
    };
    read.unwrap_or_else(|error| Entry {
        row: vec![dir.session().into(), format!("unreadable ({})", error.code)],
        json: json!({"session": dir.session(), "run_id": dir.run_id(), "valid": false, "error": error, "paths": {"coordination": dir.path}}),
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
    let json = |entries: &[Entry]| entries.iter().map(|entry| entry.json.clone()).collect::<Vec<_>>();
    let data = json!({"sessions": json(&current), "total_sessions": current.len(), "truncated": false, "retained": json(&retained), "retained_not_shown": older});
    Ok(Outcome::new(data, words))
}
