//! The list of ecosystems, and the questions that are put to all of them at once.

use super::dialect::Dialect;
use super::ecosystem::{BuildOutput, Ecosystem, UnsureEnd, Words, fits};
use super::{cmake, go, javascript, make, mise, others, python, rust, tap};
use crate::syntax::Language;
use crate::tally::Tally;
use agents_host::paths;
use agents_host::shell::Variables;
use std::path::PathBuf;

/// `init` proposes checks in this order. Output is offered in reverse, since the first has the loosest listeners.
pub static ALL: &[Ecosystem] = &[
    javascript::JAVASCRIPT,
    rust::RUST,
    python::PYTHON,
    go::GO,
    make::MAKE,
    cmake::CMAKE,
    tap::TAP,
    mise::MISE,
    others::OTHERS,
];

/// One list of every ecosystem's, joined.
pub fn every(list: fn(&Ecosystem) -> Words) -> impl Iterator<Item = &'static str> {
    ALL.iter().flat_map(list).copied()
}

/// Whether any ecosystem has `name` in this list.
pub fn lists(list: fn(&Ecosystem) -> Words, name: &str) -> bool {
    every(list).any(|pattern| fits(pattern, name))
}

pub fn is_environment(folder: &std::path::Path) -> bool {
    every(|it| it.environment_marks).any(|mark| folder.join(mark).is_file())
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

/// The ecosystem whose source a file is, with the file's grammar.
pub fn of_source(path: &str) -> Option<(&'static Ecosystem, Language)> {
    ALL.iter().find_map(|it| Some((it, (it.grammar)(path)?)))
}

pub fn dialect(path: &str) -> Option<&'static Dialect> {
    of_source(path)?.0.dialect
}

pub fn dialects() -> impl Iterator<Item = &'static Dialect> {
    ALL.iter().filter_map(|it| it.dialect)
}

pub fn tool_caches() -> Vec<PathBuf> {
    let usual = paths::home().join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" });
    let users = [paths::from_env("XDG_CACHE_HOME").unwrap_or_else(|| paths::home().join(".cache")), usual];
    let folders = |name: &str| match name.split_at(1) {
        ("$", variable) => Vec::from_iter(paths::from_env(variable)),
        ("~", _) => vec![paths::expand_home(name.as_ref())],
        _ => users.iter().map(|cache| cache.join(name)).collect(),
    };
    // A variable may name the home itself, or a folder above it.
    let is_apart = |folder: &PathBuf| folder.is_absolute() && !paths::home().starts_with(folder);
    every(|it| it.tool_caches).flat_map(folders).filter(is_apart).map(|folder| paths::resolved(&folder)).collect()
}

/// A text that no test can load in place of a file of source, or `None` if the file is none.
pub fn unloadable(path: &str) -> Option<&'static str> {
    ALL.iter().find_map(|it| (it.unloadable)(path))
}

/// How to treat a folder of compiled code, if it is one.
pub fn build_output(folder: &std::path::Path) -> Option<&'static BuildOutput> {
    ALL.iter().filter_map(|it| it.build_output.as_ref()).find(|output| (output.is_at)(folder))
}
