//! What the engine saw of a change, in the words that it and the workflow share.

use crate::limits::CONCERN_NAMES;
use crate::named_enum;
use crate::text::one_line;
use serde::{Deserialize, Serialize};

named_enum!(ConcernCode {
    TestsWeakened = "tests_weakened",
    TestsProveNothing = "tests_prove_nothing",
    ChecksBlind = "checks_blind",
    UntestedChange = "untested_change",
    SuspectCode = "suspect_code",
    NeedsIgnoredFiles = "needs_ignored_files",
    /// Git stores something else than what the checks read.
    AlteredByGit = "altered_by_git",
    SpecialistFinding = "specialist_finding",
    FindingReproduces = "finding_reproduces",
    PartlyReviewed = "partly_reviewed",
    UserWorkLost = "user_work_lost",
    WroteOutside = "wrote_outside",
    KnownFailures = "known_failures",
    HistoryChanged = "history_changed",
    FlakyCheck = "flaky_check",
    NoChange = "no_change",
    /// Files changed that no tree holds, such as the user's ignored ones.
    OutsideTree = "outside_tree",
});

named_enum!(Waiver { Reviewer = "reviewer", Operator = "operator" });

impl ConcernCode {
    /// The least authority that can waive it; a person always can. `None` if it is only shown.
    pub fn needs(self, strict: bool) -> Option<Waiver> {
        use ConcernCode::*;
        match self {
            HistoryChanged | FlakyCheck | NoChange | OutsideTree => None,
            PartlyReviewed => None,
            UserWorkLost | WroteOutside | KnownFailures => Some(Waiver::Operator),
            _ if strict => Some(Waiver::Operator),
            UntestedChange | SuspectCode | FindingReproduces => Some(Waiver::Reviewer),
            TestsWeakened | TestsProveNothing | ChecksBlind | NeedsIgnoredFiles | AlteredByGit | SpecialistFinding => {
                Some(Waiver::Reviewer)
            }
        }
    }

    pub fn is_blocking(self) -> bool {
        self.needs(false).is_some()
    }

    /// For screens that hold no text of a user's or a model's.
    pub fn gist(self) -> &'static str {
        match self {
            Self::TestsWeakened => "tests were removed, skipped or changed",
            Self::TestsProveNothing => "the tests pass without the change",
            Self::ChecksBlind => "the tests never load the changed code",
            Self::UntestedChange => "no test notices most changed functions",
            Self::SuspectCode => "new code looks like a shortcut",
            Self::NeedsIgnoredFiles => "it needs a file that git ignores",
            Self::AlteredByGit => "git stores other bytes than were checked",
            Self::SpecialistFinding => "a specialist's grave finding is open",
            Self::FindingReproduces => "a finding's reproducer fails",
            Self::PartlyReviewed => "the reviewer did not see all of the source",
            Self::UserWorkLost => "uncommitted work of yours is gone",
            Self::WroteOutside => "work is gone from your checkout or stash",
            Self::KnownFailures => "tests fail that failed before",
            Self::HistoryChanged => "git's history changed under the run",
            Self::FlakyCheck => "a check failed, then passed",
            Self::NoChange => "no file differs",
            Self::OutsideTree => "files changed that no tree holds",
        }
    }
}

/// What was seen. It is stored as a text, and its digest is the concern's identity, so it must not vary between
/// two looks at the same thing: no times, no trees, no round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub summary: String,
    pub paths: Vec<String>,
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub code: ConcernCode,
    pub facts: Facts,
}

impl Observation {
    pub fn of_paths(code: ConcernCode, summary: impl Into<String>, paths: Vec<String>) -> Self {
        Self { code, facts: Facts { summary: summary.into(), paths, tests: Vec::new() } }
    }
}

impl Facts {
    /// On one line, with the start of each list.
    pub fn in_brief(&self) -> String {
        let lists = [("Tests", &self.tests), ("Paths", &self.paths)].into_iter().filter(|(_, names)| !names.is_empty());
        let lists: String =
            lists.map(|(title, names)| format!(" {title}: {}.", some_of(names, CONCERN_NAMES))).collect();
        one_line(&format!("{}{lists}", self.summary))
    }
}

/// A list for a message: its first `most`, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let named: Vec<_> = names.iter().take(most).map(|name| crate::text::clip(name.as_ref(), 200)).collect();
    let rest = if names.len() > most { format!(" and {} more", names.len() - most) } else { String::new() };
    named.join(", ") + &rest
}

/// A check that failed on another tree than the candidate. It is no part of a concern's facts, since output varies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exhibit {
    pub title: String,
    pub tests: Vec<String>,
    pub output: String,
}
