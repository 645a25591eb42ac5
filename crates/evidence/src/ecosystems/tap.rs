//! TAP, which `node --test`, tap, tape and bats print, and the totals that Node prints in either of its styles.

use super::ecosystem::{Ecosystem, Listener};
use super::javascript::is_source;
use crate::tally::{Sign, Status, Tally};

pub const TAP: Ecosystem = Ecosystem { listeners: || vec![Box::<Tap>::default()], ..Ecosystem::NONE };

/// Subtests that are open at once.
const DEPTH: usize = 32;

#[derive(Default)]
pub struct Tap {
    /// By indentation, the subtests that were announced and have no result yet.
    announced: Vec<usize>,
    /// Node's counts so far: passed, failed and skipped.
    counts: [u64; 3],
    /// The last point, if it failed.
    failure: Option<String>,
}

impl Listener for Tap {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let bare = line.trim_start();
        let indent = line.len() - bare.len();
        if bare.starts_with("# Subtest") {
            self.announced.retain(|open| *open < indent);
            self.announced.truncate(DEPTH);
            self.announced.push(indent);
        } else if let Some(rest) = bare.strip_prefix("ok ") {
            self.point(true, rest, indent, tally)?;
        } else if let Some(rest) = bare.strip_prefix("not ok ") {
            self.point(false, rest, indent, tally)?;
        } else if let Some(last) = line.strip_prefix("1..") {
            last.split(' ').next()?.parse::<u64>().ok()?;
            tally.runner = true;
        } else if line.starts_with("TAP version ") {
            tally.runner = true;
        } else if let Some(location) = bare.strip_prefix("location: '") {
            tally.note_place(location.rsplitn(3, ':').last()?, &self.failure.take()?);
        } else if bare.starts_with("Bail out!") {
            tally.signs.insert(Sign::StoppedEarly);
        } else {
            self.total(line.strip_prefix("# ").or(line.strip_prefix("ℹ "))?, tally)?;
        }
        Some(())
    }
}

impl Tap {
    fn point(&mut self, ok: bool, rest: &str, indent: usize, tally: &mut Tally) -> Option<()> {
        let (number, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        number.parse::<u64>().ok()?;
        let rest = format!(" {}", rest.strip_prefix("- ").unwrap_or(rest));
        let (name, directive) = rest.split_once(" # ").unwrap_or((&rest, ""));
        let is_subtest = self.announced.contains(&indent);
        self.announced.retain(|open| *open < indent);
        let directive = directive.to_ascii_lowercase();
        let is_skipped = directive.starts_with("skip") || directive.starts_with("todo");
        self.failure = (!ok && !is_skipped).then(|| name.trim().into());
        if is_skipped {
            tally.note(Status::Skipped, name);
        } else if ok {
            tally.note(Status::Passed, name);
        } else if is_subtest && !is_source(name) {
            tally.note(Status::Failed, name);
        } else {
            // An assertion that fails, or a file that throws, may be called something else when it passes.
            tally.note_failure(name);
        }
        Some(())
    }

    fn total(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let (key, number) = line.split_once(' ')?;
        let slot = match key {
            "pass" => 0,
            "fail" | "cancelled" => 1,
            "skipped" | "todo" => 2,
            "duration_ms" => {
                let [passed, failed, skipped] = std::mem::take(&mut self.counts);
                tally.add_totals(passed, failed, skipped);
                return Some(());
            }
            _ => return None,
        };
        self.counts[slot] = self.counts[slot].saturating_add(number.trim().parse().ok()?);
        Some(())
    }
}
