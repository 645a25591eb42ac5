//! What the engine is doing, for a caller that shows it.

use crate::judge::Experiment;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress<'a> {
    /// What follows is about this tree. A tree whose result is known has no stage.
    Began(Stage),
    Copying,
    SettingUp(&'a str),
    Running(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Candidate,
    Retry,
    Search,
    Committed,
    Experiment(Experiment),
    Helpers,
    Suspects,
    Emptying,
}

impl Stage {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Candidate => "running the checks on the change",
            Self::Retry => "trying a failed check once more",
            Self::Experiment(Experiment::Base) => "running the checks on the base",
            Self::Experiment(Experiment::BaseTests) => "running the base's tests on the new code",
            Self::Experiment(Experiment::NewTests) => "running the new tests on the base's code",
            Self::Experiment(Experiment::BaseSettings) => "running the checks with the base's settings",
            Self::Helpers => "seeing whether a changed file only serves the tests",
            Self::Suspects => "taking suspect lines out",
            Self::Emptying => "emptying the changed functions",
            Self::Search => "finding the ignored files that a copy needs",
            Self::Committed => "running the checks that ask git on the commit to be",
            Self::Experiment(Experiment::CodeUnloadable) => "seeing whether the tests load the changed code",
            Self::Experiment(Experiment::TestsUnloadable) => "seeing whether the checks run the new tests",
            Self::Experiment(Experiment::Copy | Experiment::CopyWithIgnored) => "running the checks in a clean copy",
        }
    }
}
