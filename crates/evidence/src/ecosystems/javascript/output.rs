//! Jest, Vitest and the `spec` style of `node --test`, and the ticks that Mocha and AVA print like them.

use super::source::is_source;
use crate::ecosystems::ecosystem::Listener;
use crate::ecosystems::printed::{count, counts, starts, untimed};
use crate::tally::{Sign, Status, Tally};

#[derive(Default)]
pub struct Ticks {
    /// The file whose tests Jest is listing.
    file: Option<String>,
    /// Jest and Node list their failures a second time.
    repeating: bool,
    /// The file of the failure that Node is about to repeat.
    place: Option<String>,
}

impl Listener for Ticks {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let bare = line.trim_start();
        let (first, rest) = bare.split_once(' ')?;
        let rest = rest.trim_start();
        match first {
            "Summary" if rest == "of all failing tests" => self.repeating = true,
            "✖" if rest == "failing tests:" => self.repeating = true,
            // pnpm's own last words.
            "×" if rest.starts_with("\"pnpm ") => {}
            // A new script or a new run of Node.
            ">" | "▶" if !line.starts_with(' ') => self.repeating = false,
            "✔" | "✓" | "√" | "✕" | "×" | "✖" | "○" | "✎" | "↓" | "﹣" | "⚠" => {
                self.tick(first, rest, tally)?
            }
            "FAIL" if rest.contains(" > ") => tally.note_failure(rest),
            "FAIL" if rest.ends_with(" ]") && rest.contains(" [ ") => {
                tally.note_failure(rest.split(" [ ").next()?);
                tally.signs.insert(Sign::Aborted);
            }
            "FAIL" | "PASS" => self.file = Some(tally.plain(untimed(rest))),
            "●" if !self.repeating && rest != "Console" => {
                let file = self.file.as_ref()?;
                if rest == "Test suite failed to run" {
                    tally.note_failure(file);
                    tally.signs.insert(Sign::Aborted);
                } else {
                    tally.note_failure(&format!("{file} › {rest}"));
                }
            }
            "Test" if has_unrun_files(rest) => drop(tally.signs.insert(Sign::StoppedEarly)),
            "Tests:" | "Tests" => {
                let is_summary = rest.ends_with(" total") || (rest.ends_with(')') && counts(rest).count() > 0);
                if !is_summary && rest != "no tests" {
                    return None;
                }
                let skipped = count(rest, &["skipped", "todo", "expected"]);
                tally.add_totals(count(rest, &["passed"]), count(rest, &["failed"]), skipped);
                self.repeating = false;
                self.file = None;
            }
            "test" if self.repeating => self.place = Some(rest.strip_prefix("at ")?.rsplitn(3, ':').last()?.into()),
            _ => return None,
        }
        Some(())
    }
}

impl Ticks {
    fn tick(&mut self, mark: &str, rest: &str, tally: &mut Tally) -> Option<()> {
        let (name, directive) = rest
            .rsplit_once(") # ")
            .map_or((rest, None), |(name, directive)| (rest.get(..=name.len()).unwrap_or(name), Some(directive)));
        let (timed, name) = (name, untimed(name));
        // Vitest's line for a whole file: `✓ a.test.js (3 tests) 2ms`.
        let is_whole_file = name.split_once(" (").is_some_and(|(file, rest)| is_source(file) && rest.contains(" test"));
        let in_file = |name: &str| {
            self.file.as_ref().filter(|file| is_source(file)).map_or(name.into(), |file| format!("{file} › {name}"))
        };
        match mark {
            _ if is_whole_file => {}
            "✖" | "⚠" if self.repeating => {
                self.place.take().into_iter().for_each(|file| tally.note_place(&file, name))
            }
            // ESLint's last line starts with this mark too.
            "✖" | "⚠" if name == timed => return None,
            _ if directive.is_some() => tally.note(Status::Skipped, name),
            "○" | "✎" => tally.note(Status::Skipped, &in_file(name.split_once(' ')?.1)),
            "↓" | "﹣" => tally.note(Status::Skipped, name),
            "✖" if is_source(name) => tally.note_failure(name),
            "✖" => tally.note(Status::Failed, name),
            // Jest and Vitest name their failures in full further down.
            _ => tally.note_ran(&in_file(name)),
        }
        if matches!(mark, "✔" | "✓") {
            self.repeating = false;
        }
        Some(())
    }
}

/// By Jest's `Suites: 1 failed, 1 of 3 total` or Vitest's `Files  1 failed (3)`.
fn has_unrun_files(summary: &str) -> bool {
    let jest = || summary.strip_prefix("Suites:")?.strip_suffix(" total")?.rsplit_once(" of ");
    let vitest = || summary.strip_prefix("Files ")?.strip_suffix(')')?.rsplit_once(" (");
    jest().or_else(vitest).is_some_and(|(ended, all)| {
        all.parse().is_ok_and(|all: u64| count(ended, &["passed", "failed", "skipped", "todo"]) < all)
    })
}

pub fn sign(line: &str) -> Option<Sign> {
    if starts(line, &["SyntaxError", "Error: Cannot find module", "Error [ERR_MODULE_NOT"]) {
        Some(Sign::Aborted)
    } else if starts(
        line,
        &["Error: no test specified", "No tests found", "No test files found", "Error: No test files found"],
    ) {
        Some(Sign::NoTests)
    } else if starts(line, &["Jest: ", "ERROR: Coverage for "]) && line.contains("threshold") {
        Some(Sign::BelowCoverage)
    } else if line.starts_with("Vitest caught ") || (line.starts_with('⎯') && line.contains(" Unhandled ")) {
        Some(Sign::StrayError)
    } else if (line.starts_with("npm ") && line.contains("Missing script"))
        || line.starts_with("error: Script not found")
    {
        Some(Sign::UnknownCommand)
    } else {
        // These searches are the costly part of reading a line.
        (line.contains(':') && (line.contains(": error TS") || line.contains(" - error TS"))).then_some(Sign::Aborted)
    }
}
