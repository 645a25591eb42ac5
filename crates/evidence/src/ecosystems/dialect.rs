//! What the reader of changed source must know of a language.

use crate::syntax::{Node, Parsed, Splice};
use std::ops::Range;

type Words = &'static [&'static str];

/// The name of what it documents, and where it lies.
pub type Documentation = (String, Range<usize>);

pub struct Dialect {
    /// They run as the project is built, and are no part of what is tested.
    pub build_files: Words,

    // Kinds of node.
    pub functions: Words,
    pub strings: Words,
    pub numbers: Words,
    /// Lists, tuples and sets.
    pub collections: Words,
    /// A key with its value.
    pub pairs: Words,
    /// They give a value a name.
    pub bindings: Words,
    /// The cases of a switch or a match.
    pub arms: Words,

    // Functions.
    /// `None` for one that has no name.
    pub name: fn(&Parsed, function: Node) -> Option<String>,
    /// Whether something else may dictate its parameters, as an interface does.
    pub is_method: fn(function: Node) -> bool,
    /// Makes it give a trivial value at once, which is `truth` if that can be a boolean. The rest of the body stays,
    /// so that no import or parameter becomes unused.
    pub empty: fn(&Parsed, function: Node, truth: bool) -> Option<Emptying>,
    /// The documentation of each function that holds examples which a runner may run.
    pub examples: fn(&Parsed) -> Vec<Documentation>,
    pub swallow: for<'p> fn(&'p Parsed, Node<'p>) -> Option<Swallow<'p>>,

    // Pieces of code.
    /// Added to a file, it changes nothing, but has a compiler build that anew.
    pub touch: &'static str,
    /// After a condition, these make it false and true.
    pub forced: [&'static str; 2],
    /// Around a call, these keep it from being made.
    pub skipped: [&'static str; 2],
    /// Names that a constant may be written with.
    pub plain_words: Words,
    /// Calls that compare two values whole, and those that look for one in another.
    pub equalities: Words,
    pub searches: Words,
    /// A body that starts so was left to be written.
    pub unfinished: Words,
    pub exits: Words,
    /// In a comment or an attribute, these silence a linter, a type checker or a count of coverage.
    pub suppressions: Words,
    pub runner: RunnerSigns,
    /// Code that starts so puts something else in the place of an assertion.
    pub shadows: Words,
    /// Only code that serves tests imports these.
    pub frameworks: Words,
    /// With these a file of tests can alter how those in other files run.
    pub reaching: Words,
    /// Its tools print these when source does not compile.
    pub unbuilt: Words,
}

/// How code can learn that it is being tested.
pub struct RunnerSigns {
    /// Each asks that by itself.
    pub questions: Words,
    /// These tell who is calling.
    pub callers: Words,
    /// These tell of the process: its variables, arguments and modules.
    pub surroundings: Words,
    /// What they hold under a runner, in lower case.
    pub answers: Words,
}

pub struct Emptying {
    pub splices: Vec<Splice>,
    /// Its type has no trivial value, so it aborts. A check that then fails has only called it.
    pub aborts: bool,
}

/// A place where an error is dropped.
pub struct Swallow<'p> {
    pub node: Node<'p>,
    /// The code whose error that is, as it would be written to pass the error on. Any one will do.
    pub unguarded: Vec<String>,
    /// Lets the error out.
    pub undo: Vec<Splice>,
}

/// For a body in braces.
pub fn after_brace(body: Node, statement: String) -> Vec<Splice> {
    vec![Splice::insert(body.start_byte() + 1, format!(" {statement}"))]
}
