//! A finding's reproducer: a command that the reviewer says will exit 0 once the defect is gone. The reviewer claims,
//! and the engine runs.

use crate::texts::Texts;
use agents_base::ids::Digest;
use agents_base::{Result, named_enum};
use serde::{Deserialize, Serialize};

named_enum!(ReproductionState {
    Reproduced = "reproduced",
    Mended = "mended",
    /// It passed from the start, or could not run. It is not run again.
    NotReproduced = "not_reproduced",
});

#[derive(Clone, Debug, PartialEq)]
pub struct Reproduction {
    /// The finding's.
    pub id: String,
    pub command: Digest,
    /// The round of the review that gave the command.
    pub round: u32,
    /// Absent until it has been run.
    pub state: Option<ReproductionState>,
    /// The tree on which it first ran.
    pub first_tree: Option<String>,
    /// The digest of the latest [`Seen`].
    pub seen: Option<Digest>,
}

/// One run of a reproducer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// Completes "The reproducer of F1 …".
    pub words: String,
    /// Empty if it passed.
    pub output: String,
}

/// A reproduction with its texts, as receipts give it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FullReproduction {
    pub id: String,
    pub state: ReproductionState,
    pub command: String,
    pub result: String,
}

impl Reproduction {
    /// One that has failed runs again on every later tree, since a repair may undo an earlier one.
    pub fn is_due(&self) -> bool {
        self.state != Some(ReproductionState::NotReproduced)
    }

    /// With its output. `None` until it has been run.
    pub fn in_full(&self, texts: &impl Texts) -> Result<Option<(FullReproduction, String)>> {
        let Some((state, seen)) = self.state.zip(self.seen.as_ref()) else { return Ok(None) };
        let (Seen { words, output }, command) = (texts.json(seen)?, texts.text(&self.command)?);
        Ok(Some((FullReproduction { id: self.id.clone(), state, command, result: words }, output)))
    }
}

impl FullReproduction {
    pub fn sentence(&self) -> String {
        format!("The reproducer of {} {}.", self.id, self.result)
    }
}
