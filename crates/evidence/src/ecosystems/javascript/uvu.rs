//! uvu.

use crate::ecosystems::ecosystem::Listener;
use crate::tally::{Sign, Tally};

#[derive(Default)]
pub struct Uvu {
    /// The tests that ran, and then those of them that passed.
    counts: Vec<u64>,
}

impl Listener for Uvu {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(name) = line.strip_prefix("   FAIL  ").filter(|name| name.ends_with('"')) {
            tally.note_failure(name);
            return Some(());
        }
        let (label, number) = line.strip_prefix("  ")?.split_once(":  ")?;
        let number: u64 = number.trim().parse().ok()?;
        match (label, &self.counts[..]) {
            ("Total", _) => self.counts = vec![number],
            ("Passed", [_]) => self.counts.push(number),
            ("Skipped", &[ran, passed]) => {
                tally.add_totals(passed, ran.saturating_sub(passed), number);
                // It ends with the first suite that fails, and does not say whether others were left.
                tally.signs.extend((ran > passed).then_some(Sign::StoppedEarly));
                self.counts.clear();
            }
            _ => return None,
        }
        Some(())
    }
}
