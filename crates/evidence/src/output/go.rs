//! `go test`, with or without `-v` or `-json`.

use super::tally::{Sign, Status, Tally};
use super::untimed;

#[derive(Default)]
pub struct State {
    verbose: bool,
    /// Whether a test was named as failing since the last package ended.
    named_failure: bool,
}

/// The line that an event of `-json` carries.
pub fn printed_in_event(line: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Event {
        #[serde(rename = "Output")]
        output: String,
    }
    let is_event = line.starts_with("{\"Time\":") || line.starts_with("{\"Action\":");
    is_event.then(|| serde_json::from_str::<Event>(line).ok()).flatten().map(|event| event.output)
}

impl State {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if line.starts_with("=== RUN ") {
            self.verbose = true;
            tally.signs.remove(&Sign::PackagesOnly);
        } else if let Some((word, name)) = line.trim_start().strip_prefix("--- ").and_then(|rest| rest.split_once(": "))
        {
            match word {
                "PASS" => tally.note(Status::Passed, untimed(name)),
                "SKIP" => tally.note(Status::Skipped, untimed(name)),
                "FAIL" if self.verbose => tally.note(Status::Failed, untimed(name)),
                "FAIL" => tally.note_failure(untimed(name)),
                _ => return None,
            }
            self.named_failure |= word == "FAIL";
        } else if line.starts_with("panic: ") {
            // The package's other tests never run.
            tally.signs.insert(Sign::StoppedEarly);
        } else {
            let (word, rest) = line.split_once('\t')?;
            let package = rest.split(['\t', ' ']).next()?;
            match word {
                "FAIL" if !self.named_failure => {
                    tally.note_failure(package);
                    tally.signs.insert(Sign::Aborted);
                }
                "ok  " | "FAIL" if !self.verbose && !rest.contains("[no tests to run]") => tally.note_ran(package),
                "ok  " | "FAIL" | "?   " => {}
                _ => return None,
            }
            if !self.verbose {
                tally.signs.insert(Sign::PackagesOnly);
            }
            self.named_failure = false;
            tally.runner = true;
        }
        Some(())
    }
}
