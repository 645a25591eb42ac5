//! A concern is a fact that the engine saw, not a verdict: a true one may well be a legitimate change.
//! So it cannot be a hard gate. It must be answered, by id and with a reason, and it stays in sight afterwards.

use crate::roles::RoleId;
use agents_base::ids::Digest;
use agents_base::observation::{ConcernCode, Facts, Waiver};
use agents_base::text::one_line;
use serde::{Deserialize, Serialize};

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

    pub fn in_full(&self, texts: &impl crate::texts::Texts) -> agents_base::Result<FullConcern> {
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
