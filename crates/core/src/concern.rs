//! A concern is a fact that the engine saw, not a verdict: a true one may well be a legitimate change.
//! So it cannot be a hard gate. It must be answered, by id and with a reason, and it stays in sight afterwards.

use crate::ids::Digest;
use crate::limits::CONCERN_NAMES;
use crate::named_enum;
use crate::roles::RoleId;
use crate::text::one_line;
use serde::{Deserialize, Serialize};

named_enum!(ConcernCode {
    TestsWeakened = "tests_weakened",
    TestsProveNothing = "tests_prove_nothing",
    NeedsIgnoredFiles = "needs_ignored_files",
    /// Git stores something else than what the checks read.
    AlteredByGit = "altered_by_git",
    SpecialistFinding = "specialist_finding",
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
            UserWorkLost | WroteOutside | KnownFailures => Some(Waiver::Operator),
            _ if strict => Some(Waiver::Operator),
            TestsWeakened | TestsProveNothing | NeedsIgnoredFiles | AlteredByGit | SpecialistFinding => {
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
            Self::NeedsIgnoredFiles => "it needs a file that git ignores",
            Self::AlteredByGit => "git stores other bytes than were checked",
            Self::SpecialistFinding => "a specialist's grave finding is open",
            Self::UserWorkLost => "uncommitted work of yours is gone",
            Self::WroteOutside => "the run changed your checkout or stash",
            Self::KnownFailures => "tests fail that failed before",
            Self::HistoryChanged => "the implementer changed git's history",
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

/// An [`Observation`] whose facts are stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    pub code: ConcernCode,
    pub facts: Digest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Concern {
    pub id: String,
    pub code: ConcernCode,
    pub facts: Digest,
    /// Whether it is true of the latest candidate. A closed one is kept, in case the same facts come back.
    pub open: bool,
    /// The specialist whose finding it is.
    pub role: Option<RoleId>,
    pub waived_by: Option<Waiver>,
    /// The digest of the waiver's reason.
    pub reason: Option<Digest>,
}

/// A concern with its texts, as reports and receipts give it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FullConcern {
    pub id: String,
    pub code: ConcernCode,
    /// Whether it needs a waiver; false for one that is only shown.
    pub blocking: bool,
    pub summary: String,
    pub paths: Vec<String>,
    pub tests: Vec<String>,
    pub waived_by: Option<Waiver>,
    /// Why it was waived.
    pub reason: Option<String>,
}

impl Concern {
    pub fn holds_back(&self) -> bool {
        self.open && self.code.is_blocking() && self.waived_by.is_none()
    }

    pub fn in_full(&self, texts: &impl crate::texts::Texts) -> crate::Result<FullConcern> {
        let Facts { summary, paths, tests } = texts.json(&self.facts)?;
        let reason = self.reason.as_ref().map(|digest| texts.text(digest)).transpose()?;
        let (id, code, waived_by) = (self.id.clone(), self.code, self.waived_by);
        Ok(FullConcern { id, code, blocking: code.is_blocking(), summary, paths, tests, waived_by, reason })
    }
}

impl FullConcern {
    /// Its id, code and facts on one line.
    pub fn in_brief(&self) -> String {
        let facts = Facts { summary: self.summary.clone(), paths: self.paths.clone(), tests: self.tests.clone() };
        format!("{} {}: {}", self.id, self.code, facts.in_brief())
    }

    /// Who waived it and why.
    pub fn waiver(&self) -> Option<String> {
        let reason = self.reason.as_ref().map(|reason| format!(": {}", one_line(reason))).unwrap_or_default();
        self.waived_by.map(|by| format!("Waived by the {by}{reason}"))
    }
}
