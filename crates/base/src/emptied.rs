//! What the checks made of the changed functions, each with its body emptied.

use crate::limits::CONCERN_NAMES;
use crate::observation::some_of;
use serde::{Deserialize, Serialize};

/// The changed functions that have behaviour to test. These keys are stored, and printed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct EmptiedFunctions {
    pub changed: usize,
    /// With one of these emptied, a check fails.
    pub noticed: usize,
    /// With these emptied, none does.
    pub unnoticed: Vec<FunctionPlace>,
    /// Emptied, these do not compile or do not come to the tests, which shows nothing.
    pub unclear: usize,
    pub untried: usize,
    /// Completes "They were not tried: …".
    pub why_untried: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FunctionPlace {
    /// From the top of the repository.
    pub path: String,
    pub line: u32,
    pub name: String,
}

impl std::fmt::Display for FunctionPlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{} {}", self.path, self.line, self.name)
    }
}

impl EmptiedFunctions {
    pub fn unnoticed_in_brief(&self) -> String {
        some_of(&self.unnoticed.iter().map(ToString::to_string).collect::<Vec<_>>(), CONCERN_NAMES)
    }

    /// Whether that is good news or bad, if it is either.
    pub fn is_good(&self) -> Option<bool> {
        (self.noticed == self.changed || !self.unnoticed.is_empty()).then_some(self.unnoticed.is_empty())
    }

    pub fn describe(&self) -> String {
        let Self { changed, noticed, unclear, untried, .. } = *self;
        let functions = if changed == 1 { "1 changed function".into() } else { format!("{changed} changed functions") };
        let (verb, why) = (if untried == 1 { "was" } else { "were" }, self.why_untried.as_deref().unwrap_or_default());
        if untried == changed {
            return format!("{functions} {verb} not tried with an empty body: {why}.");
        }
        let mut said = format!("The tests notice {noticed} of {functions}.");
        if !self.unnoticed.is_empty() {
            said += &format!(" No check fails with an empty body in {}.", self.unnoticed_in_brief());
        }
        said.extend((unclear > 0).then(|| format!(" {unclear} could not be built and tested with an empty body.")));
        said.extend((untried > 0).then(|| format!(" {untried} {verb} not tried: {why}.")));
        said
    }
}
