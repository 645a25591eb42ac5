//! The failures on other trees that a reader needs, to judge a change or a concern.

use crate::judge::Experiment;
use crate::outcome::Outcome;
use agents_base::excerpt::excerpt;
use agents_base::limits::{CHECK_OUTPUT_BYTES, CONCERN_FACTS};
use agents_base::observation::{ConcernCode, Exhibit, Observation};
use agents_base::text::clip;
use std::collections::BTreeMap;

/// `tried` has the outcomes of `commands` in each experiment that was made.
pub fn of(commands: &[String], tried: &BTreeMap<Experiment, Vec<Outcome>>, seen: &[Observation]) -> Vec<Exhibit> {
    let is_raised = |code| seen.iter().any(|seen| seen.code == code);
    let place = |experiment| match experiment {
        Experiment::Base => Some("on the base, before the change"),
        Experiment::NewTests => Some("with the new tests on the base's code"),
        Experiment::BaseTests if is_raised(ConcernCode::TestsWeakened) => Some("with the base's tests on the new code"),
        Experiment::BaseSettings if is_raised(ConcernCode::TestsWeakened) => Some("with the base's settings"),
        Experiment::Copy if is_raised(ConcernCode::NeedsIgnoredFiles) => Some("without the run's ignored files"),
        _ => None,
    };
    let mut exhibits = Vec::new();
    for (place, outcomes) in tried.iter().filter_map(|(experiment, outcomes)| Some((place(*experiment)?, outcomes))) {
        for (command, outcome) in commands.iter().zip(outcomes).filter(|(_, outcome)| !outcome.passed()) {
            let tests = outcome.tally.failed.keys().filter(|_| outcome.tally.runner).take(CONCERN_FACTS);
            let title = format!("`{}` fails {place}", clip(command, 100));
            exhibits.push(Exhibit { title, tests: tests.cloned().collect(), output: outcome.output.clone() });
        }
    }
    let share = CHECK_OUTPUT_BYTES / exhibits.len().max(1);
    exhibits.iter_mut().for_each(|exhibit| exhibit.output = excerpt(&exhibit.output, share));
    exhibits
}
