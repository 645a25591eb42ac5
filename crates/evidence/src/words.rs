//! The words that mark a script or a target as a check's.

use crate::ecosystems::every;

const TESTING: &[&str] = &["test", "tests", "runtests", "e2e"];
/// With those and the runners, the words that mark a script or a target as a check's and not the product's.
const CHECKING: &[&str] = &["check", "checks", "verify", "validate", "ci", "spec", "gate", "smoke", "qa", "selftest"];
const LINTING: &[&str] = &["lint", "typecheck", "fmt", "format"];

pub fn has_word(text: &str, fits: impl Fn(&str) -> bool) -> bool {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| fits(&word.to_ascii_lowercase()))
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
