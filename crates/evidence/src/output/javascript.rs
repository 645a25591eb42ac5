//! Jest, Vitest, Mocha, and the `spec` style of `node --test`.

use super::tally::{Sign, Status, Tally};
use super::{count, counts, is_file_name, untimed};

#[derive(Default)]
pub struct State {
    /// The file whose failures Jest is listing.
    file: Option<String>,
    /// Jest and Node list their failures a second time.
    repeating: bool,
    /// Mocha has given its count of passes, and explains its failures now.
    after_mocha: bool,
    /// Numbered lines, which are failures if Mocha turns out to be speaking.
    numbered: Vec<String>,
}

impl State {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let bare = line.trim_start();
        let (first, rest) = bare.split_once(' ')?;
        let rest = rest.trim_start();
        match first {
            "Summary" if rest == "of all failing tests" => self.repeating = true,
            "✖" if rest == "failing tests:" => self.repeating = true,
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
            "FAIL" => self.file = Some(tally.plain(untimed(rest))),
            "PASS" => self.file = None,
            "●" if !self.repeating && rest != "Console" => {
                let file = self.file.as_ref()?;
                if rest == "Test suite failed to run" {
                    tally.note_failure(file);
                    tally.signs.insert(Sign::Aborted);
                } else {
                    tally.note_failure(&format!("{file} › {rest}"));
                }
            }
            "Test" if rest.starts_with("Suites:") && rest.contains(" of ") && !rest.contains("skipped") => {
                tally.signs.insert(Sign::StoppedEarly);
            }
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
            _ => self.mocha(first, rest, tally).filter(|()| line.starts_with("  "))?,
        }
        Some(())
    }

    fn tick(&mut self, mark: &str, rest: &str, tally: &mut Tally) -> Option<()> {
        let (name, directive) = rest
            .rsplit_once(") # ")
            .map_or((rest, None), |(name, directive)| (rest.get(..=name.len()).unwrap_or(name), Some(directive)));
        let (timed, name) = (name, untimed(name));
        // Vitest's line for a whole file: `✓ a.test.js (3 tests) 2ms`.
        let is_whole_file =
            name.split_once(" (").is_some_and(|(file, rest)| is_file_name(file) && rest.contains(" test"));
        self.after_mocha = false;
        match mark {
            _ if is_whole_file => {}
            "✖" | "⚠" if self.repeating => {}
            // ESLint's last line starts with this mark too.
            "✖" | "⚠" if name == timed => return None,
            _ if directive.is_some() => tally.note(Status::Skipped, name),
            "○" | "✎" => tally.note(Status::Skipped, name.split_once(' ')?.1),
            "↓" | "﹣" => tally.note(Status::Skipped, name),
            "✖" if is_file_name(name) => tally.note_failure(name),
            "✖" => tally.note(Status::Failed, name),
            // Jest and Vitest name their failures in full further down.
            _ => tally.note_ran(name),
        }
        if matches!(mark, "✔" | "✓") {
            self.repeating = false;
        }
        Some(())
    }

    fn mocha(&mut self, first: &str, rest: &str, tally: &mut Tally) -> Option<()> {
        if let Some(number) = first.strip_suffix(')').and_then(|number| number.parse::<usize>().ok()) {
            if number == self.numbered.len() + 1 && number <= agents_base::limits::TEST_NAMES && !self.after_mocha {
                self.numbered.push(tally.plain(rest));
            }
            return Some(());
        }
        let number = first.parse().ok()?;
        match rest {
            "pending" if self.after_mocha => tally.add_totals(0, 0, number),
            "failing" if self.after_mocha => {
                tally.add_totals(0, number, 0);
                for name in self.numbered.drain(..) {
                    // A hook that fails keeps the tests after it from running.
                    if name.contains("\" hook") {
                        tally.note_failure(&name);
                        tally.signs.insert(Sign::StoppedEarly);
                    } else {
                        tally.note(Status::Failed, &name);
                    }
                }
            }
            _ if rest.starts_with("passing (") => {
                tally.add_totals(number, 0, 0);
                self.after_mocha = true;
            }
            _ => return None,
        }
        Some(())
    }
}
