//! `list`.

use crate::output::predecessor::PredecessorStatus;
use crate::output::run::{RunFolder, RunName};
use crate::output::{Outcome, table, terminal};
use crate::present::{fit, projection, retained, text};
use agents_base::{Error, PROGRAM, Result};
use agents_core::usage::Spending;
use agents_core::view::RunView;
use agents_core::workflow::{Reason, State};
use agents_host::{clock, paths};
use agents_run::store::run_dir::RunDir;
use agents_run::store::{catalog, spending};
use schemars::JsonSchema;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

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
    /// With --since: by every project's runs, cleaned ones too, and by standing agents.
    spent: Option<Spending>,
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
    /// Also total what runs and standing agents spent in this time, such as 7d
    #[arg(long, value_name = "TIME", value_parser = agents_core::duration::parse_with_unit)]
    since: Option<std::time::Duration>,
}

struct Entry {
    data: ListEntry,
    row: Vec<String>,
    /// Live, or waiting to be resumed.
    current: bool,
    dir: RunDir,
}

/// The state by the name that every screen gives it, and what more there is to know.
fn outcome(view: &RunView) -> String {
    let state = view.status.state;
    match (state, view.status.reason) {
        _ if view.is_landed() => format!("{state}: landed"),
        (State::Stopped, None) => format!("{state}: not landed"),
        (_, Some(reason)) if state == State::NeedsAttention || reason == Reason::Undone => format!("{state}: {reason}"),
        _ => state.to_string(),
    }
}

fn of_view(dir: &RunDir, view: &RunView) -> Entry {
    let title = dir.title(view).unwrap_or_default();
    let cost = format!("${:.2}", view.run.usage().cost_total);
    Entry {
        row: vec![outcome(view), age(&view.manifest.created_at), cost, title.clone()],
        data: ListEntry::Ours(projection::summary(view, dir.short_id(), title).into()),
        current: view.running || view.holds_checkout(),
        dir: dir.clone(),
    }
}

fn of_predecessor(dir: &RunDir, status: PredecessorStatus) -> Entry {
    let row = vec![
        format!("{} (predecessor)", retained::state(&status)),
        age(&status.identity.created_at),
        retained::cost(status.broker.as_ref().map(|broker| &broker.record.usage.usage)),
        status.identity.project.display().to_string(),
    ];
    Entry {
        current: status.running,
        data: ListEntry::Predecessor(retained::summary(status).into()),
        row,
        dir: dir.clone(),
    }
}

fn age(created_at: &str) -> String {
    let millis =
        created_at.parse().map(|time: jiff::Timestamp| clock::now().saturating_sub(time.as_millisecond() as u64));
    millis.map(text::span).unwrap_or_default()
}

/// A run that cannot be read is shown as such, and hides no other.
fn entry(dir: &RunDir) -> Entry {
    let read = if dir.is_predecessors() {
        retained::status(dir).map(|status| of_predecessor(dir, status))
    } else {
        catalog::stored_view(dir).map(|view| of_view(dir, &view))
    };
    let mut entry = read.unwrap_or_else(|error| Entry {
        row: vec![format!("unreadable ({})", error.code)],
        data: ListEntry::Unreadable(Box::new(UnreadableRun {
            name: projection::name(dir),
            valid: false,
            error,
            paths: RunFolder { coordination: dir.path.clone() },
        })),
        current: dir.is_running(),
        dir: dir.clone(),
    });
    entry.row.splice(..0, [dir.short_id(), dir.session().into()]);
    entry
}

/// On a terminal the titles give way, and then the names, so that each run has one row. Its id still names it.
fn fitted(mut rows: Vec<Vec<String>>) -> String {
    const SESSION: usize = 1;
    const OUTCOME: usize = 2;
    const TITLE: usize = 5;
    const LEAST: usize = 12;
    for column in [TITLE, SESSION, OUTCOME].into_iter().filter(|_| terminal::is_present()) {
        let excess =
            table(&rows).lines().map(|line| line.width()).max().unwrap_or(0).saturating_sub(terminal::size().0);
        let widest = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0);
        let room = widest.saturating_sub(excess).max(LEAST);
        rows.iter_mut().filter_map(|row| row.get_mut(column)).for_each(|cell| *cell = fit::one_row(cell, room));
    }
    table(&rows)
}

pub fn run(args: &Args) -> Result<Outcome> {
    let runs = catalog::all();
    let since = args.since.map(|period| clock::now().saturating_sub(period.as_millis().try_into().unwrap_or(u64::MAX)));
    let spent = since.map(|since| [spending::of_runs(&runs, since), agents_fleet::spending::since(since)]);
    let (open, finished): (Vec<_>, Vec<_>) =
        runs.into_iter().partition(|dir| catalog::may_be_unfinished(dir) || dir.is_running());
    let shown = if args.all { finished.len() } else { finished.len().min(RECENT) };
    let (current, retained): (Vec<_>, Vec<_>) =
        open.iter().chain(&finished[..shown]).map(entry).partition(|entry| entry.current);
    let header = ["ID", "SESSION", "STATE", "AGE", "COST", "TITLE"].map(String::from).to_vec();
    let (mut listed, here): (Vec<_>, _) = (current.iter().chain(&retained).collect(), paths::project(None).ok());
    listed.sort_by_cached_key(|entry| !here.as_ref().is_some_and(|here| catalog::concerns(&entry.dir, here)));
    let rows: Vec<_> = [header].into_iter().chain(listed.iter().map(|entry| entry.row.clone())).collect();
    let older = finished.len() - shown;
    let mut words = match older {
        _ if rows.len() == 1 => format!("No runs yet. Start one with `{PROGRAM} run \"TASK\"`."),
        0 => fitted(rows),
        _ => format!("{}\n{} not shown; add --all.\n", fitted(rows), text::counted(older as u64, "older run")),
    };
    let total = spent.map(|parts| parts.into_iter().sum::<Spending>());
    if let Some((total, [_, agents])) = total.zip(spent) {
        words = format!("{}\n\nSpent in that time: {}.", words.trim_end(), text::spending(total));
        words.extend((agents.calls > 0).then(|| format!("\nBy standing agents: {}.", text::spending(agents))));
    }
    let data = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.data).collect();
    let data = RunList {
        total_sessions: current.len(),
        sessions: data(current),
        truncated: false,
        retained: data(retained),
        retained_not_shown: older,
        spent: total,
    };
    Ok(Outcome::new(data, words))
}
