//! The list of ecosystems, and the questions that are put to all of them at once.

use super::ecosystem::{Ecosystem, UnsureEnd, Words};
use super::{go, javascript, others, python, rust};
use crate::output::Tally;
use agents_host::shell::Variables;
use wildmatch::WildMatch;

/// `init` proposes checks in this order.
pub static ALL: &[Ecosystem] = &[javascript::JAVASCRIPT, rust::RUST, python::PYTHON, go::GO, others::OTHERS];

/// One list of every ecosystem's, joined.
pub fn every(list: fn(&Ecosystem) -> Words) -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(list).copied()
}

/// Whether any ecosystem has `name` in this list.
pub fn lists(list: fn(&Ecosystem) -> Words, name: &str) -> bool {
    every(list).any(|pattern| fits(pattern, name))
}

pub fn fits(pattern: &str, name: &str) -> bool {
    if pattern.contains(['*', '?']) { WildMatch::new(pattern).matches(name) } else { pattern == name }
}

/// The runners in `tally` that may have left tests unrun.
pub fn unsure_ends(tally: &Tally) -> impl Iterator<Item = &'static UnsureEnd> {
    ALL.iter().filter_map(|it| it.unsure_end.as_ref()).filter(|end| tally.has(end.sign))
}

/// `variables`, and after them what every check is run with.
pub fn check_variables(mut variables: Variables) -> Variables {
    ALL.iter().for_each(|it| (it.check_variables)(&mut variables));
    variables
}
