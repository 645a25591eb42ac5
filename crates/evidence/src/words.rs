//! Words in a text, and those that mark a script or a target as a check's.

use crate::ecosystems::every;

const TESTING: &[&str] = &["test", "tests", "runtests", "e2e"];
/// With those and the runners, the words that mark a script or a target as a check's and not the product's.
const CHECKING: &[&str] = &["check", "checks", "verify", "validate", "ci", "spec", "gate", "smoke", "qa", "selftest"];
const LINTING: &[&str] = &["lint", "typecheck", "fmt", "format"];

pub fn has_word(text: &str, fits: impl Fn(&str) -> bool) -> bool {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| fits(&word.to_ascii_lowercase()))
}

/// The start of each occurrence of `part` that does not lie inside a longer word.
pub fn whole_occurrences<'t>(text: &'t str, part: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_inner = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_joined = move |before: &str, after: &str| before.ends_with(is_inner) && after.starts_with(is_inner);
    let starts = text.match_indices(part).map(|(start, _)| start);
    starts.filter(move |start| !is_joined(&text[..*start], part) && !is_joined(part, &text[start + part.len()..]))
}

pub fn is_runner(word: &str) -> bool {
    TESTING.contains(&word) || every(|it| it.runners).any(|runner| runner == word)
}

pub fn is_linter(word: &str) -> bool {
    LINTING.contains(&word) || every(|it| it.linters).any(|linter| linter == word)
}

/// Whether a script, target or variable of this name belongs to the checks.
pub fn is_checking(name: &str) -> bool {
    has_word(name, |word| is_runner(word) || CHECKING.contains(&word)) || ["pretest", "posttest"].contains(&name)
}
