//! The words that mark a script or a target as a check's.

#[rustfmt::skip]
pub const RUNNERS: &[&str] = &[
    "test", "tests", "pytest", "unittest", "jest", "vitest", "mocha", "tap", "ava", "nextest", "tox", "nox", "rspec",
    "bats", "ctest", "phpunit", "gotestsum", "runtests", "e2e",
];
/// With those, the words that mark a script or a target as a check's and not the product's.
const CHECKING: &[&str] = &["check", "checks", "verify", "validate", "ci", "spec", "gate", "smoke", "qa", "selftest"];

pub fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| words.contains(&&*word.to_ascii_lowercase()))
}

/// Whether a script, target or variable of this name belongs to the checks.
pub fn is_checking(name: &str) -> bool {
    has_word(name, RUNNERS) || has_word(name, CHECKING) || ["pretest", "posttest"].contains(&name)
}
