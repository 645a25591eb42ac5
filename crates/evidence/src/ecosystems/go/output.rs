//! `go test`, with or without `-v` or `-json`.

use crate::ecosystems::ecosystem::{Interleaver, Listener, Part};
use crate::ecosystems::printed::untimed;
use crate::tally::{Sign, Status, Tally};
use agents_base::limits::TEST_NAMES;

/// The events of `-json`, each of which may carry a line of one package's.
pub struct Events;

impl Interleaver for Events {
    fn part(&mut self, line: &str, _: &mut Tally) -> Option<Part> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Event {
            #[serde(default)]
            package: String,
            output: String,
        }
        let is_event = line.starts_with("{\"Time\":") || line.starts_with("{\"Action\":");
        let event: Event = is_event.then(|| serde_json::from_str(line).ok())??;
        Some(Part { source: event.package, is_scope: false, line: event.output })
    }
}

#[derive(Default)]
pub struct GoTest {
    verbose: bool,
    /// Go names a package only after its tests.
    results: Vec<(Status, String)>,
    /// Whether the package's binary gave its own verdict, which one that dies does not.
    has_ended: bool,
}

impl Listener for GoTest {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if line.starts_with("=== RUN ") {
            (self.verbose, self.has_ended) = (true, false);
            tally.signs.remove(&Sign::PackagesOnly);
        } else if let Some((word, name)) = line.trim_start().strip_prefix("--- ").and_then(|rest| rest.split_once(": "))
        {
            let status = match word {
                "PASS" => Status::Passed,
                "SKIP" => Status::Skipped,
                "FAIL" => Status::Failed,
                _ => return None,
            };
            self.has_ended = false;
            if self.results.len() < TEST_NAMES || (status == Status::Failed && self.results.len() < 2 * TEST_NAMES) {
                self.results.push((status, tally.plain(untimed(name))));
            } else {
                tally.signs.insert(Sign::TooManyNames);
            }
        } else if line == "PASS" || line == "FAIL" {
            self.has_ended = true;
        } else {
            self.end_package(line, tally)?;
        }
        Some(())
    }

    fn finish(&mut self, tally: &mut Tally) {
        self.note_results("", tally);
    }
}

impl GoTest {
    fn end_package(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let (word, rest) = line.split_once('\t')?;
        let package = rest.split(['\t', ' ']).next()?;
        let named_failure = || self.results.iter().any(|(status, _)| *status == Status::Failed);
        let has_run = !rest.contains("[no tests to run]") && !rest.ends_with(" failed]");
        match word {
            "FAIL" if !named_failure() => {
                tally.note_failure(package);
                tally.signs.insert(Sign::Aborted);
            }
            "ok  " | "FAIL" if !self.verbose && has_run => tally.note_ran(package),
            "ok  " | "FAIL" | "?   " => {}
            _ => return None,
        }
        tally.signs.extend((word == "FAIL" && has_run && !self.has_ended).then_some(Sign::StoppedEarly));
        // Of a package without tests, or one that does not build, `-v` says no more.
        tally.signs.extend((!self.verbose && has_run && word != "?   ").then_some(Sign::PackagesOnly));
        self.note_results(&format!("{package}::"), tally);
        (self.has_ended, tally.runner) = (false, true);
        Some(())
    }

    fn note_results(&mut self, package: &str, tally: &mut Tally) {
        for (status, name) in self.results.drain(..) {
            match status {
                Status::Failed if !self.verbose => tally.note_failure(&format!("{package}{name}")),
                _ => tally.note(status, &format!("{package}{name}")),
            }
        }
    }
}
