//! What was spent, and when. Each run has a journal of its totals, which holds no text and outlives the run.

use super::database::Database;
use super::run_dir::RunDir;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::ids::SessionName;
use agents_core::usage::Spending;
use agents_core::workflow::Run;
use agents_host::{files, paths};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

const VERSION: u32 = 1;

/// One line of a journal: the run's totals at a time.
#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    at: u64,
    total: Spending,
}

fn journal(dir: &RunDir) -> PathBuf {
    dir.path.join("spent.jsonl")
}

/// No session's name has a dot.
fn kept_journals() -> PathBuf {
    paths::state_root().join(".spent")
}

fn kept_name(dir: &RunDir) -> OsString {
    format!("{}-{}", dir.run_id(), dir.session()).into()
}

/// Appends the run's totals. Each line is whole in itself, so one that a crash loses is made good by the next.
pub fn note(dir: &RunDir, run: &Run) -> Result<()> {
    let line = Line { version: VERSION, at: run.updated_at, total: Spending::from(&run.usage()) };
    let line = format!("\n{}", serde_json::to_string(&line).expect("plain data"));
    let path = journal(dir);
    files::open_private(&path)?;
    std::fs::File::options()
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .at("write", &path)
}

/// Release 0.1 kept no journal, so what such a run spent counts at the time of its last change.
pub fn begin(dir: &RunDir, run: &Run) -> Result<()> {
    if journal(dir).exists() { Ok(()) } else { note(dir, run) }
}

/// Takes the journal out of a run that is about to be removed.
pub fn keep(dir: &RunDir) -> Result<()> {
    let mut lines = std::fs::read_to_string(journal(dir)).unwrap_or_default();
    if let Some(run) = stored_run(dir).filter(|run| Spending::from(&run.usage()) != in_journal(&lines, 0)) {
        note(dir, &run)?;
        lines = std::fs::read_to_string(journal(dir)).at("read", &journal(dir))?;
    }
    if in_journal(&lines, 0).calls == 0 {
        return Ok(());
    }
    files::create_private_dir(&kept_journals())?;
    files::replace(&kept_journals().join(kept_name(dir)), lines)
}

fn stored_run(dir: &RunDir) -> Option<Run> {
    Database::read(&dir.database(), Database::run).ok()
}

fn in_journal(journal: &str, since: u64) -> Spending {
    let read = |line| serde_json::from_str::<Line>(line).ok().filter(|line| line.version == VERSION);
    let total = journal.lines().rev().find_map(read).map(|line| line.total).unwrap_or_default();
    if journal.lines().find_map(read).is_none_or(|first| first.at >= since) {
        return total;
    }
    journal.lines().rev().filter_map(read).find(|line| line.at < since).map_or(total, |line| total.since(line.total))
}

/// The journals of removed runs, by their sessions.
pub fn of_removed_sessions() -> HashMap<String, PathBuf> {
    // A run's id has one dash.
    let session = |name: OsString| Some(name.to_str()?.splitn(3, '-').nth(2)?.to_owned());
    let kept = kept_journals().read_dir().into_iter().flatten().flatten();
    kept.filter_map(|file| Some((session(file.file_name())?, file.path()))).collect()
}

/// The totals of a session that has had one run, which may be among the `removed`.
pub fn of_session(session: &SessionName, removed: &HashMap<String, PathBuf>) -> Option<Spending> {
    let runs = paths::state_root().join(session.as_str()).read_dir().into_iter().flatten().flatten();
    let mut journals = runs.map(|run| journal(&RunDir::new(run.path()))).chain(removed.get(session.as_str()).cloned());
    journals.find_map(|path| std::fs::read_to_string(path).ok()).map(|lines| in_journal(&lines, 0))
}

/// What `runs` and the removed runs have spent since this time.
pub fn of_runs(runs: &[RunDir], since: u64) -> Spending {
    let of_journal = |path: &Path| {
        let lines = if files::changed_since(path, since)? { std::fs::read_to_string(path)? } else { String::new() };
        Ok::<_, std::io::Error>(in_journal(&lines, since))
    };
    let released = |dir| stored_run(dir).filter(|run| run.updated_at >= since).map(|run| Spending::from(&run.usage()));
    let present = runs.iter().filter_map(|dir| of_journal(&journal(dir)).ok().or_else(|| released(dir)));
    // A removal that was cut off leaves both.
    let names: HashSet<_> = runs.iter().map(kept_name).collect();
    let kept = kept_journals().read_dir().into_iter().flatten().flatten();
    let kept = kept.filter(|file| !names.contains(&file.file_name())).filter_map(|file| of_journal(&file.path()).ok());
    present.chain(kept).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_spent_in_the_period_counts_and_a_torn_line_loses_nothing() {
        let line = |at, calls| format!(r#"{{"version":1,"at":{at},"total":{{"calls":{calls},"tokens":0,"cost":0}}}}"#);
        let journal = [line(10, 2), line(20, 5), line(30, 6)[..20].into(), line(40, 9)].join("\n");
        assert_eq!([0, 10, 11, 35, 41].map(|since| in_journal(&journal, since).calls), [9, 9, 7, 4, 0]);
    }
}
