//! Mocha.

use crate::ecosystems::ecosystem::Listener;
use crate::tally::{Sign, Status, Tally};
use agents_base::limits::TEST_NAMES;

#[derive(Default)]
pub struct Mocha {
    /// Numbered lines, which are failures if Mocha turns out to be speaking.
    numbered: Vec<String>,
    /// Whether a test was reported after the last of them.
    went_on: bool,
    /// It has given its count of passes.
    is_summing_up: bool,
    /// How many failures it has, and how many of them it has explained.
    failures: (usize, usize),
    /// Whether they were named as they ran, which the terser reporters do not do.
    were_named: bool,
    /// The suites and the name of the failure that it is explaining, which take a line each.
    title: Option<String>,
}

impl Listener for Mocha {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let bare = line.strip_prefix("  ")?.trim_start();
        if let Some(title) = self.title.take() {
            self.explain(&format!("{title} {bare}"), tally);
            return Some(());
        }
        let (first, rest) = bare.split_once(' ')?;
        if ["✔", "✓", "√", "-"].contains(&first) {
            self.went_on = true;
            self.is_summing_up = false;
            return None;
        }
        if let Some(number) = first.strip_suffix(')').and_then(|number| number.parse::<usize>().ok()) {
            let (all, explained) = self.failures;
            if explained < all && number == explained + 1 {
                self.failures.1 = number;
                self.explain(rest, tally);
            } else if explained == all && number == self.numbered.len() + 1 && number <= TEST_NAMES {
                self.numbered.push(tally.plain(rest));
                self.went_on = false;
            }
            return Some(());
        }
        let number = first.parse().ok()?;
        match rest {
            "pending" if self.is_summing_up => tally.add_totals(0, 0, number),
            "failing" if self.is_summing_up => self.sum_up(number, tally),
            _ if rest.starts_with("passing (") => {
                tally.add_totals(number, 0, 0);
                self.is_summing_up = true;
            }
            _ => return None,
        }
        Some(())
    }
}

impl Mocha {
    fn sum_up(&mut self, failures: u64, tally: &mut Tally) {
        tally.add_totals(0, failures, 0);
        (self.failures, self.were_named) = ((failures as usize, 0), !self.numbered.is_empty());
        tally.signs.extend((failures == 1 && !(self.were_named && self.went_on)).then_some(Sign::EndedAtFailure));
        self.numbered.drain(..).for_each(|name| note_failure(&name, tally));
    }

    fn explain(&mut self, title: &str, tally: &mut Tally) {
        match title.strip_suffix(':') {
            Some(title) if self.were_named => tally.note_place("", title),
            Some(title) => note_failure(title, tally),
            None => self.title = Some(tally.plain(title)),
        }
    }
}

fn note_failure(name: &str, tally: &mut Tally) {
    // A hook that fails keeps the tests after it from running.
    if name.contains("\" hook") {
        tally.note_failure(name);
        tally.signs.insert(Sign::StoppedEarly);
    } else {
        tally.note(Status::Failed, name);
    }
}
