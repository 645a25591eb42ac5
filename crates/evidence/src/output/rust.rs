//! `cargo test` and nextest.

use super::count;
use super::tally::{Sign, Status, Tally};

#[derive(Default)]
pub struct State {
    /// Since the last `failures:`. Only the list just before a binary's result is the runner's own.
    failures: Option<Vec<String>>,
    /// nextest quotes what each failing test's binary printed, and repeats its failures after the summary.
    in_nextest: bool,
    /// `--no-fail-fast` prints what cargo prints when it stops, and goes on.
    went_on: bool,
}

impl State {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let bare = line.trim_start();
        if bare.starts_with("Starting ") && bare.contains(" across ") {
            self.in_nextest = true;
            return Some(());
        }
        if self.in_nextest { self.nextest(bare, tally) } else { self.libtest(line, tally) }
    }

    fn libtest(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(result) = line.strip_prefix("test result: ") {
            let summary = result.split_once(". ")?.1;
            self.failures.take().into_iter().flatten().for_each(|name| tally.note_failure(&name));
            let skipped = count(summary, &["ignored", "filtered"]);
            tally.add_totals(count(summary, &["passed"]), count(summary, &["failed"]), skipped);
        } else if let Some((name, result)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
            let status = if result.starts_with("ignored") { Status::Skipped } else { Status::Passed };
            tally.note(status, &test_name(name));
        } else if line == "failures:" {
            self.failures = Some(Vec::new());
        } else if let Some((failures, name)) = self.failures.as_mut().zip(line.strip_prefix("    ")) {
            if failures.len() < agents_base::limits::TEST_NAMES {
                failures.push(tally.plain(&test_name(name)));
            }
        } else if line.starts_with("error: test failed, to rerun") && !self.went_on {
            tally.signs.insert(Sign::StoppedAtBinary);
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
fn test_name(printed: &str) -> String {
    let name = printed.split(" (line ").next().unwrap_or(printed);
    name.trim_end_matches(" - should panic").into()
}
