//! Bun's own runner.

use super::source::is_source;
use crate::ecosystems::ecosystem::Listener;
use crate::ecosystems::printed::count;
use crate::tally::{Sign, Status, Tally};

#[derive(Default)]
pub struct Bun {
    has_begun: bool,
    file: String,
    /// Its counts, which take a line each.
    summary: String,
}

impl Listener for Bun {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        self.has_begun |= line.starts_with("bun test v");
        if !self.has_begun {
            return None;
        }
        if let Some(file) = line.trim_start_matches("::group::").strip_suffix(':').filter(|file| is_source(file)) {
            self.file = tally.plain(file);
            return Some(());
        }
        let (first, rest) = line.trim_start().split_once(' ')?;
        let name = || format!("{} > {}", self.file, rest.rsplit_once(" [").map_or(rest, |(name, _)| name));
        match (first, rest) {
            ("(fail)" | "(skip)" | "(todo)", _) if self.file.is_empty() => {}
            ("(pass)" | "✓", _) => tally.note(Status::Passed, &name()),
            ("(fail)" | "✗", _) => tally.note(Status::Failed, &name()),
            ("(skip)" | "(todo)" | "»" | "✎", _) => tally.note(Status::Skipped, &name()),
            ("#", "Unhandled error between tests") => {
                tally.note_failure(&self.file);
                tally.signs.insert(Sign::StrayError);
            }
            ("Bailed", _) if rest.starts_with("out after ") => drop(tally.signs.insert(Sign::StoppedEarly)),
            // In a long run it lists these a second time.
            (_, "tests skipped:" | "tests todo:" | "tests failed:") => self.file.clear(),
            (_, "pass" | "fail" | "skip" | "todo") if self.summary.len() < 200 => self.summary += &format!("{line},"),
            ("Ran", _) if rest.contains(" across ") && !self.summary.is_empty() => {
                let summary = std::mem::take(self).summary;
                let [passed, failed] = [["pass"], ["fail"]].map(|word| count(&summary, &word));
                tally.add_totals(passed, failed, count(&summary, &["skip", "todo"]));
            }
            _ => return None,
        }
        Some(())
    }
}
