//! `cargo test` and nextest.

use crate::ecosystems::ecosystem::Listener;
use crate::ecosystems::printed::{count, starts};
use crate::tally::{Sign, Status, Tally};

#[derive(Default)]
pub struct Cargo {
    /// Since the last `failures:`. Only the list just before a binary's result is the runner's own.
    failures: Option<Vec<String>>,
    /// nextest quotes what each failing test's binary printed, and repeats its failures after the summary.
    in_nextest: bool,
    /// `--no-fail-fast` prints what cargo prints when it stops, and goes on.
    went_on: bool,
    /// Whether a binary has announced its tests and given no result yet.
    has_begun: bool,
    /// The name of the binary that is running, unless cargo is quiet.
    binary: Option<String>,
    /// The last binary's failures, until cargo says which package's and target's they are.
    unplaced: Vec<String>,
}

impl Listener for Cargo {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let bare = line.trim_start();
        if bare.starts_with("Starting ") && bare.contains(" across ") {
            self.in_nextest = true;
            return Some(());
        }
        if self.in_nextest { self.nextest(bare, tally) } else { self.libtest(line, tally) }
    }
}

impl Cargo {
    fn libtest(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(result) = line.strip_prefix("test result: ") {
            let summary = result.split_once(". ")?.1;
            self.unplaced = self.failures.take().unwrap_or_default();
            self.unplaced.iter().for_each(|name| tally.note_failure(name));
            self.has_begun = false;
            let skipped = count(summary, &["ignored", "filtered"]);
            tally.add_totals(count(summary, &["passed"]), count(summary, &["failed"]), skipped);
        } else if let Some((name, result)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
            let status = if result.starts_with("ignored") { Status::Skipped } else { Status::Passed };
            tally.note(status, &test_name(self.binary.as_deref(), name));
        } else if let Some(started) = line.strip_prefix("     Running ") {
            // `unittests src/lib.rs (target/debug/deps/app-81c9f5d7)`, or with `-v` the command.
            let file = started.rsplit_once("deps/").and_then(|(_, file)| file.split_once('-'));
            (self.binary, self.failures) = (file.map(|(name, _)| name.into()), None);
        } else if line.starts_with("   Doc-tests ") {
            self.binary = None;
        } else if line.starts_with("running ") && (line.ends_with(" test") || line.ends_with(" tests")) {
            self.has_begun = true;
        } else if line == "failures:" {
            self.failures = Some(Vec::new());
        } else if let Some((failures, name)) = self.failures.as_mut().zip(line.strip_prefix("    ")) {
            if failures.len() < agents_base::limits::TEST_NAMES {
                failures.push(tally.plain(&test_name(self.binary.as_deref(), name)));
            }
        } else if let Some(target) = line.strip_prefix("error: test failed, to rerun") {
            // A binary that gave no result has crashed.
            tally.signs.extend(std::mem::take(&mut self.has_begun).then_some(Sign::StoppedEarly));
            self.unplaced.drain(..).for_each(|name| tally.note_place(target, &name));
            tally.signs.extend((!self.went_on).then_some(Sign::StoppedAtBinary));
        } else if line.starts_with("error: ") && (line.ends_with("target failed:") || line.ends_with("targets failed:"))
        {
            self.went_on = true;
            tally.signs.remove(&Sign::StoppedAtBinary);
        } else {
            return None;
        }
        Some(())
    }

    fn nextest(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let Some((word, rest)) = line.split_once(" [").and_then(|(word, rest)| Some((word, rest.split_once("] ")?.1)))
        else {
            return Some(());
        };
        // Later versions number each test: `(3/12)`.
        let name = rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, name)| name);
        match word {
            "Summary" => {
                let (run, summary) = rest.split_once(": ")?;
                if run.contains('/') {
                    tally.signs.insert(Sign::StoppedEarly);
                }
                let failed = count(summary, &["failed", "timed", "exec"]);
                tally.add_totals(count(summary, &["passed"]), failed, count(summary, &["skipped"]));
                self.in_nextest = false;
            }
            "PASS" | "LEAK" => tally.note(Status::Passed, name),
            "SKIP" => tally.note(Status::Skipped, name),
            "FAIL" | "TIMEOUT" | "ABORT" | "LEAK-FAIL" => tally.note(Status::Failed, name),
            _ if word.starts_with("SIG") => tally.note(Status::Failed, name),
            _ if word.starts_with("TRY ") && word.ends_with("PASS") => tally.note(Status::Passed, name),
            _ => {}
        }
        Some(())
    }
}

/// A doc-test's line moves with every edit above it.
fn test_name(binary: Option<&str>, printed: &str) -> String {
    let name = printed.split(" (line ").next().unwrap_or(printed);
    let name = name.trim_end_matches(" - should panic");
    binary.map_or(name.into(), |binary| format!("{binary}::{name}"))
}

pub fn sign(line: &str) -> Option<Sign> {
    if starts(line, &["error[E", "error: cannot find", "error: no rules expected", "error: made unloadable"])
        || (line.starts_with("process didn't exit successfully") && line.contains("(signal"))
    {
        Some(Sign::Aborted)
    } else if line.starts_with("error")
        && (line.contains("--locked was passed") || line.contains("--frozen was passed"))
    {
        Some(Sign::StaleLockFile)
    } else {
        starts(line, &["error: no such command", "error: no such subcommand", "error: 'cargo-"])
            .then_some(Sign::UnknownCommand)
    }
}
