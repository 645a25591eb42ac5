//! `logs`.

use super::Target;
use crate::output::Outcome;
use crate::output::run::RunName;
use crate::present::{conversation, projection};
use agents_base::{Error, Result};
use agents_core::roles::RoleId;
use agents_pi::conversation::{Conversation, Entry, files_in};
use agents_run::store::catalog;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);
/// An envelope is one value, so it holds only the end.
const JSON_LINES: usize = 2000;

#[derive(Serialize, JsonSchema)]
struct Logs {
    #[serde(flatten)]
    name: RunName,
    /// The last 2,000.
    lines: VecDeque<LogLine>,
    /// How many came before those.
    omitted: usize,
}

#[derive(Serialize, JsonSchema)]
struct LogLine {
    at: String,
    role: RoleId,
    /// It begins with `<` for what the role was told, `|` for its words, `>` for a tool call and `!` for a failure.
    text: String,
}

crate::outputs! { Logs => ["logs"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Only this role
    #[arg(long)]
    role: Option<RoleId>,
    /// Go on printing until the run is approved or needs a person
    #[arg(long, short)]
    follow: bool,
}

/// The roles' conversations as one, in the order of time. It holds one entry of each.
struct Merged<'a> {
    dir: &'a RunDir,
    roles: Vec<RoleId>,
    sources: BTreeMap<PathBuf, (RoleId, Conversation, Option<Entry>)>,
}

impl Merged<'_> {
    /// Gives `show` each line that has been written since the last call.
    fn drain(&mut self, mut show: impl FnMut(LogLine) -> std::io::Result<()>) -> std::io::Result<()> {
        for role in &self.roles {
            for path in files_in(&self.dir.conversations(role)) {
                let opened = (!self.sources.contains_key(&path)).then(|| Conversation::open(&path)).flatten();
                self.sources.extend(opened.map(|opened| (path, (role.clone(), opened, None))));
            }
        }
        self.sources.values_mut().for_each(|(_, conversation, next)| *next = conversation.next());
        loop {
            let waiting = self.sources.values_mut().filter(|(.., next)| next.is_some());
            let earliest = waiting.min_by_key(|(.., next)| next.as_ref().map(|entry| entry.timestamp.clone()));
            let Some((role, conversation, next)) = earliest else { return Ok(()) };
            let entry = std::mem::replace(next, conversation.next()).unwrap_or_default();
            for text in conversation::lines(&entry) {
                show(LogLine { at: entry.timestamp.clone(), role: role.clone(), text })?;
            }
        }
    }
}

pub fn run(args: &Args, as_json: bool) -> Result<Outcome> {
    let dir = args.target.select()?;
    let run = catalog::stored_view(&dir)?.run;
    args.role.iter().try_for_each(|role| run.role(role).map(drop))?;
    let roles = args.role.clone().map_or_else(|| run.roles.into_keys().collect(), |role| vec![role]);
    let width = roles.iter().map(|role: &RoleId| role.as_str().len()).max().unwrap_or(0);
    let mut merged = Merged { dir: &dir, roles, sources: BTreeMap::new() };
    let mut data = Logs { name: projection::name(&dir), lines: VecDeque::new(), omitted: 0 };
    let (mut stdout, zone) = (BufWriter::new(std::io::stdout().lock()), jiff::tz::TimeZone::system());
    let mut is_empty = true;
    loop {
        // Asked first, so that nothing written before the end is missed.
        let is_last = !args.follow || catalog::stored_view(&dir).map(|view| !view.running || view.is_at_rest())?;
        let shown = merged.drain(|line| {
            is_empty = false;
            if as_json {
                data.omitted += usize::from(data.lines.len() == JSON_LINES && data.lines.pop_front().is_some());
                data.lines.push_back(line);
                return Ok(());
            }
            let time = line.at.parse().map(|time: jiff::Timestamp| time.to_zoned_datetime(zone.clone()));
            let time = time.map(|time| time.strftime("%H:%M:%S").to_string()).unwrap_or_default();
            writeln!(stdout, "{time:8} {:width$} {}", line.role.as_str(), line.text)
        });
        match shown.and_then(|()| stdout.flush()) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                return Err(Error::external(
                    "io_failed",
                    format!("Cannot write the output: {cause}."),
                    "Make room for it.",
                ));
            }
            Ok(()) if !is_last => std::thread::sleep(FOLLOW_PAUSE),
            _ => return Ok(Outcome::new(data, if is_empty { "Nothing has been said yet." } else { "" })),
        }
    }
}
