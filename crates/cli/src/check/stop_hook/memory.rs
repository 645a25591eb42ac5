//! What the hook remembers: its judgement of each tree, and how often it has sent each conversation back.

use super::event::Event;
use agents_base::ids::Digest;
use agents_base::limits::SEND_BACKS;
use agents_base::{Result, VERSION};
use agents_host::files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The trees that one conversation is remembered to have been told of.
const TOLD_TREES: usize = 200;

/// A value in the cache. One that cannot be read counts as absent.
pub struct Note(PathBuf);

impl Note {
    pub fn new(folder: &Path, kind: &str, key: &str) -> Self {
        Self(folder.join(format!("{}.{kind}", Digest::of(format!("{VERSION}\n{key}")))))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub fn write(&self, value: &impl Serialize) -> Result<()> {
        files::write_scratch(&self.0, serde_json::to_vec(value).expect("plain data"))
    }
}

#[derive(Serialize, Deserialize)]
pub enum Judgement {
    MayStop,
    /// It holds while the checks' surroundings stay the same, since installing something may mend a failure.
    GoBack {
        reason: String,
        surroundings: u64,
    },
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The trees for which it was sent back, or let go for having been sent back too often.
    told: Vec<Digest>,
    in_a_row: u32,
    /// Whether it was let stop at its last try.
    has_stopped: bool,
}

impl Conversation {
    /// A new row begins after a stop, unless another hook has kept the agent going.
    pub fn at(mut self, event: &Event) -> Self {
        if self.has_stopped && !(event.was_sent_back() && self.in_a_row >= SEND_BACKS) {
            self.in_a_row = 0;
        }
        self
    }

    pub fn was_told_of(&self, tree: &Digest) -> bool {
        self.told.contains(tree)
    }

    pub fn is_at_limit(&self) -> bool {
        self.in_a_row >= SEND_BACKS
    }

    pub fn tell_of(&mut self, tree: Digest) {
        self.told.insert(0, tree);
        self.told.truncate(TOLD_TREES);
    }

    pub fn end_try(&mut self, is_sent_back: bool) {
        self.in_a_row += u32::from(is_sent_back);
        self.has_stopped = !is_sent_back;
    }
}
