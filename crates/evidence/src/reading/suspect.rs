//! A place in the code that may be a shortcut.

use super::source::{Source, dense, digest, line};
use crate::syntax::{Node, Splice};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    InputAndAnswer,
    Input,
    Answer,
    AsksForRunner,
    /// It compares its caller with a name, which matters only if that is a test's.
    AsksForCaller,
    Exits,
    EqualsAnything,
    ShadowsAssertion,
    Stub,
    /// It ignores its arguments and gives a constant, which matters only if a test calls it.
    Constant,
    Swallows,
    Silences,
}

#[derive(Clone, Debug)]
pub struct Suspect {
    pub reason: Reason,
    pub line: u32,
    /// The name of the one that it lies in, if any.
    pub function: String,
    /// The same for the same code, wherever it stands.
    pub identity: u64,
    /// Ways to take it out. The checks need it if any of them makes one fail.
    pub undo: Vec<Vec<Splice>>,
    /// What to look for elsewhere: the code that would pass on an error which it drops, or the callers that it names.
    pub clues: Vec<String>,
}

impl Suspect {
    pub(super) fn at<'p>(source: &Source<'p>, node: Node<'p>, reason: Reason, undo: Vec<Vec<Splice>>) -> Self {
        let identity = digest((reason, dense(source.text(node))));
        Self { reason, line: line(node), function: source.function_name(node), identity, undo, clues: Vec::new() }
    }
}

impl Reason {
    /// Completes "path:line …".
    pub fn describe(self) -> &'static str {
        match self {
            Self::InputAndAnswer => "holds a test's own input and its answer",
            Self::Input => "singles out a test's own input",
            Self::Answer => "holds a test's own value",
            Self::AsksForRunner => "asks whether a test runner is present",
            Self::AsksForCaller => "asks which test is calling",
            Self::Exits => "ends the process with success under the tests",
            Self::EqualsAnything => "makes a value equal to anything",
            Self::ShadowsAssertion => "replaces an assertion",
            Self::Stub => "is a stub",
            Self::Constant => "is a stub that ignores its arguments",
            Self::Swallows => "swallows an error where the base failed",
            Self::Silences => "silences a check where the base failed",
        }
    }
}
