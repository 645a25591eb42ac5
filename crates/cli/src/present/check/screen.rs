//! The verdict in one screen, laid out as a run's closing screen is.

use super::words;
use crate::check::Verdict;
use crate::present::closing::{self, Closing};
use crate::present::fit::{Item, Section, Tone};
use agents_base::observation::some_of;
use agents_base::text::{clip, head};
use agents_evidence::Checked;

pub fn of(verdict: &Verdict) -> Closing {
    let tone = |is_good: bool| if is_good { Tone::Good } else { Tone::Bad };
    let check = |check: &Checked| {
        let line = format!("{}: {}", clip(&check.ran.result.command, 40), words::result(check));
        Item { more: words::blame(check).map(Into::into), ..Item::new(line, tone(check.ran.result.passed())) }
    };
    let mut checks: Vec<_> = verdict.report.checks.iter().collect();
    checks.sort_by_key(|check| check.ran.result.passed());
    let checks = checks.into_iter().map(check).chain(words::proposal(verdict).map(Item::plain));
    let failing = verdict.failures().filter(|check| check.ran.tally.runner).flat_map(|it| it.ran.tally.failed.keys());
    let evidence = words::evidence(verdict).into_iter().map(|(said, is_good)| match is_good {
        Some(false) => Item::warning(said),
        Some(true) => Item::new(said, Tone::Good),
        None => Item::plain(said),
    });
    let sections = [
        Section::new(closing::OUTCOME, 9, [Item::new(words::outcome(verdict), tone(verdict.passes()))]),
        Section::new(closing::CHECKS, 4, checks),
        Section::new("Failing", 2, [Item::new(some_of(&failing.collect::<Vec<_>>(), 20), Tone::Bad)]),
        Section::new("Evidence", 3, evidence),
        Section::new(closing::CONCERNS, 6, verdict.concerns.iter().map(closing::concern)),
        Section::new("Next", 9, words::next(verdict).map(Item::plain)),
    ];
    let state = if verdict.passes() { "passes" } else { "does not pass" };
    let headline = format!("Tree {} {state}.", head(&verdict.tree, 12));
    Closing::new(verdict.change.summary.clone(), headline, sections, "add --format markdown".into())
}
