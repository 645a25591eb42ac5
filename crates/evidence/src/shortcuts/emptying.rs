//! Empties the changed functions, to see which of them the tests need.

use super::changed::Changed;
use super::variants::{Asking, Edits, Fate, Variants};
use crate::crossing::Crossing;
use crate::progress::Stage;
use agents_base::Result;
use agents_base::emptied::{EmptiedFunctions, FunctionPlace};
use agents_base::observation::{ConcernCode, Observation};
use std::cmp::Reverse;

/// With fewer changed functions, "most" says little.
const LEAST: usize = 3;
/// How many times smaller the next group is, after one that the tests noticed.
const SHRINKING: usize = 4;

/// `None` if there is nothing to empty, or no test to notice it.
pub fn empty_each(crossing: &Crossing, changed: &Changed, variants: &Variants) -> Result<Option<EmptiedFunctions>> {
    let of_files = changed.files.iter().flat_map(|file| file.functions.iter().map(|it| (file.path.as_str(), it)));
    let mut all: Vec<_> = of_files.filter_map(|(path, it)| Some((path, it, it.emptying.as_ref()?))).collect();
    if all.is_empty() || variants.are_off() || variants.checks(crossing, Asking::Tests).is_empty() {
        return Ok(None);
    }
    all.sort_by_key(|(_, function, _)| Reverse(function.bytes));
    let mut found = EmptiedFunctions { changed: all.len(), ..EmptiedFunctions::default() };
    // One run settles a whole group that no test notices. A group that is noticed settles nothing.
    let (mut rest, mut size) = (&all[..], if all.len() < LEAST { 1 } else { all.len() });
    while !rest.is_empty() {
        let (group, others) = rest.split_at(size.min(rest.len()));
        let mut edits = Edits::new();
        group.iter().for_each(|(path, _, it)| edits.entry(path).or_default().extend(it.splices.iter().cloned()));
        match (variants.attempt(crossing, Stage::Emptying, Asking::Tests, &edits)?, group) {
            (Err(why), _) => {
                (found.untried, found.why_untried) = (rest.len(), Some(why.into()));
                break;
            }
            (Ok(Fate::Passes), _) => {
                found.unnoticed.extend(group.iter().map(|(path, function, _)| FunctionPlace {
                    path: path.to_string(),
                    line: *function.lines.start(),
                    name: agents_base::text::clip(&function.name, 100),
                }));
                size *= 2;
            }
            (Ok(Fate::Fails), [(_, _, emptying)]) if !emptying.aborts => found.noticed += 1,
            (Ok(_), [_]) => found.unclear += 1,
            (Ok(_), _) => {
                size = (group.len() / SHRINKING).max(1);
                continue;
            }
        }
        rest = others;
    }
    found.unnoticed.sort();
    Ok(Some(found))
}

pub fn observation(functions: &EmptiedFunctions) -> Option<Observation> {
    let (count, changed) = (functions.unnoticed.len(), functions.changed);
    let mut paths: Vec<_> = functions.unnoticed.iter().map(|function| function.path.clone()).collect();
    paths.dedup();
    let summary = format!(
        "{count} of {changed} changed functions can be emptied with no check failing: {}.",
        functions.unnoticed_in_brief()
    );
    (changed >= LEAST && 2 * count > changed)
        .then(|| Observation::of_paths(ConcernCode::UntestedChange, summary, paths))
}
