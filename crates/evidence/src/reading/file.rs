//! What is read in one version of one file.

use super::cases::{self, Case};
use super::functions::{self, Function};
use super::signs;
use super::source::{Source, dense};
use super::suspect::Suspect;
use crate::ecosystems;
use crate::syntax::{Parsed, Splice, parts, spliced};

#[derive(Default)]
pub struct Reading {
    pub functions: Vec<Function>,
    pub cases: Vec<Case>,
    pub suspects: Vec<Suspect>,
}

/// `None` for a language that we do not read, or a text that takes too long to parse.
fn with_source<T>(path: &str, text: &str, work: impl FnOnce(&Source) -> T) -> Option<T> {
    let (ecosystem, grammar) = ecosystems::of_source(path)?;
    let parsed = Parsed::new(grammar, text)?;
    let tests = ecosystem.inline_tests.as_ref().map_or(Vec::new(), |inline| (inline.ranges)(&parsed));
    Some(work(&Source::new(&parsed, ecosystem.dialect?, tests)))
}

impl Reading {
    pub fn of_code(path: &str, text: &str) -> Option<Self> {
        with_source(path, text, |source| {
            let nodes = functions::nodes(source);
            let suspects = [functions::suspects(source, &nodes), signs::suspects(source)].concat();
            Self { functions: functions::functions(source, &nodes), cases: cases::cases(source), suspects }
        })
    }

    /// A test may do all else, but it is linted too.
    pub fn of_test(path: &str, text: &str) -> Option<Self> {
        let (words, dense) = (ecosystems::dialect(path)?.suppressions, dense(text));
        if !words.iter().any(|word| dense.contains(word)) {
            return Some(Self::default());
        }
        with_source(path, text, |source| Self { suspects: signs::suppressions(source), ..Self::default() })
    }
}

impl Suspect {
    /// Whether `before`, the text of the base, let out the error that this drops.
    pub fn was_unguarded_in(&self, before: &str) -> bool {
        let before = dense(before);
        self.clues.iter().any(|code| before.contains(code))
    }
}

/// Makes every function of a file do nothing, and say yes.
pub fn accepting(path: &str, text: &str) -> Vec<Splice> {
    let all = |source: &Source| {
        let emptied =
            functions::nodes(source).into_iter().filter_map(|(it, _)| (source.dialect.empty)(source.parsed, it, true));
        emptied.flat_map(|emptying| emptying.splices).collect()
    };
    with_source(path, text, all).unwrap_or_default()
}

/// Whether a file of tests does anything by which those in other files could run otherwise.
pub fn reaches_other_tests(path: &str, text: &str) -> bool {
    let reaches = |source: &Source| {
        let mut statements = parts(source.parsed.root()).into_iter().filter_map(|statement| statement.named_child(0));
        source.dialect.reaching.iter().any(|word| text.contains(word))
            || statements
                .any(|it| it.kind().starts_with("assignment") && source.parsed.field(it, "left").contains(['.', '[']))
    };
    with_source(path, text, reaches).unwrap_or(false)
}

fn documentation(path: &str, text: &str) -> Vec<(String, std::ops::Range<usize>)> {
    with_source(path, text, |source| (source.dialect.examples)(source.parsed)).unwrap_or_default()
}

/// The documentation in a file of code that a runner may run as tests.
pub fn examples(path: &str, text: &str) -> String {
    documentation(path, text).into_iter().flat_map(|(_, range)| [&text[range], "\n"]).collect()
}

/// `code`, with that documentation as `other` has it.
pub fn with_examples_of(path: &str, code: &str, other: &str) -> String {
    let mut theirs = documentation(path, other);
    let swap = |(name, range)| {
        let (_, twin) = theirs.remove(theirs.iter().position(|(other, _)| *other == name)?);
        Some(Splice { range, text: other[twin].into() })
    };
    spliced(code, &documentation(path, code).into_iter().filter_map(swap).collect::<Vec<_>>())
}
