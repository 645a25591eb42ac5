//! AVA.

use crate::ecosystems::ecosystem::Listener;
use crate::ecosystems::printed::untimed;
use crate::tally::{Sign, Status, Tally};
use agents_base::limits::TEST_NAMES;
use agents_base::text;
use std::collections::VecDeque;

/// Of a failure's line, which must hold its whole title.
const LINE_BYTES: usize = 1024;

#[derive(Default)]
pub struct Ava {
    /// Beside a failure it gives no count of passes.
    passed: u64,
    /// Each a title with a message after it. The title alone heads the explanation further down.
    failures: VecDeque<String>,
    /// Whether it has drawn the line below its list of tests.
    is_summing_up: bool,
}

impl Listener for Ava {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        // Another runner's ticks end with its summary.
        if line.starts_with(['>', 'ℹ']) || line.starts_with("Tests:") || line.contains(" passing (") {
            self.passed = 0;
        }
        let bare = line.strip_prefix("  ")?;
        let skipped = ["- [skip] ", "- [todo] ", "✔ [expected fail] "].iter().find_map(|mark| bare.strip_prefix(mark));
        if let Some(name) = skipped {
            tally.note(Status::Skipped, untimed(name));
        } else if bare.starts_with("✔ ") {
            (self.passed, self.is_summing_up) = (self.passed + 1, false);
            return None;
        } else if let Some(rest) = bare.strip_prefix("✘ ") {
            self.cross(rest, tally)?;
        } else if bare == "─" {
            self.is_summing_up = true;
        } else if !self.is_summing_up {
            return None;
        } else if self
            .failures
            .front()
            .and_then(|next| next.strip_prefix(bare))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        {
            self.failures.pop_front();
            tally.note(Status::Failed, bare);
        } else if bare.starts_with("`--fail-fast` is on") {
            tally.signs.insert(Sign::StoppedEarly);
        } else {
            self.total(bare, tally)?;
        }
        Some(())
    }
}

impl Ava {
    fn cross(&mut self, rest: &str, tally: &mut Tally) -> Option<()> {
        if let Some((_, failure)) = rest.strip_prefix('[').and_then(|rest| rest.split_once("]: ")) {
            if self.failures.len() < TEST_NAMES {
                self.failures.push_back(text::head(failure, LINE_BYTES).into());
            }
        } else if let Some((file, _)) = rest.split_once(" exited ") {
            tally.note_failure(file);
            tally.signs.insert(Sign::Aborted);
        } else if rest.starts_with("Timed out") {
            tally.signs.insert(Sign::StoppedEarly);
        } else {
            tally.signs.insert(rest.starts_with("No tests found in ").then_some(Sign::StrayError)?);
        }
        Some(())
    }

    fn total(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let (number, what) = line.split_once(' ')?;
        let number = number.parse().ok()?;
        match what.replacen("s ", " ", 1).trim_end_matches('s') {
            "test passed" => {
                self.passed = 0;
                tally.add_totals(number, 0, 0);
            }
            "test failed" => {
                tally.add_totals(std::mem::take(&mut self.passed), number, 0);
                self.failures.drain(..).for_each(|failure| tally.note_failure(&failure));
            }
            "test skipped" | "test todo" | "known failure" => tally.add_totals(0, 0, number),
            "hook failed" => drop(tally.signs.insert(Sign::StoppedEarly)),
            "uncaught exception" | "unhandled rejection" => drop(tally.signs.insert(Sign::StrayError)),
            _ => return None,
        }
        Some(())
    }
}
