//! Pi's session files, read a line at a time while Pi may still be writing them.

use crate::message::CallUsage;
use serde::Deserialize;
use serde_json::Value;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// A longer entry is skipped, so that memory stays flat whatever a model wrote.
const ENTRY_BYTES: u64 = 4 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: Option<String>,
    /// RFC 3339 in UTC, so it sorts as text.
    pub timestamp: String,
    pub message: Value,
    pub custom_type: String,
    pub details: Value,
    /// What a compaction used.
    pub usage: Value,
}

impl Entry {
    pub fn millis(&self) -> Option<u64> {
        Some(self.timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond() as u64)
    }

    /// What the model call behind it used, if it is a reply or a compaction.
    pub fn call_usage(&self) -> Option<CallUsage> {
        CallUsage::read(if self.message["role"] == "assistant" { &self.message["usage"] } else { &self.usage })
    }
}

/// The kind of an entry that was too long to read.
pub const SKIPPED: &str = "skipped";

pub struct Conversation {
    file: BufReader<File>,
    /// What has been read of a line that has no end yet.
    line: Vec<u8>,
    is_too_long: bool,
    entry_bytes: u64,
}

/// Oldest first, since a file's name begins with its time.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).collect();
    paths.sort();
    paths
}

impl Conversation {
    pub fn open(path: &Path) -> Option<Self> {
        Self::open_end(path, u64::MAX)
    }

    /// Only its last `bytes`.
    pub fn open_end(path: &Path, bytes: u64) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(bytes))).ok()?;
        Some(Self { file: BufReader::new(file), line: Vec::new(), is_too_long: false, entry_bytes: ENTRY_BYTES })
    }

    /// Skips no entry, however long: a call that writes a large file is still evidence of who wrote it.
    pub fn without_skipping(self) -> Self {
        Self { entry_bytes: u64::MAX, ..self }
    }
}

/// After `None` it gives whatever has been written since.
impl Iterator for Conversation {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while self.file.by_ref().take(self.entry_bytes).read_until(b'\n', &mut self.line).ok()? > 0 {
            if self.line.ends_with(b"\n") {
                let entry = match std::mem::take(&mut self.is_too_long) {
                    true => Some(Entry { kind: SKIPPED.into(), ..Entry::default() }),
                    false => serde_json::from_slice(&self.line).ok(),
                };
                self.line.clear();
                if entry.is_some() {
                    return entry;
                }
            } else if self.line.len() as u64 >= self.entry_bytes {
                self.is_too_long = true;
                self.line.clear();
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_entry_is_skipped_only_by_a_reader_that_may() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let long = serde_json::json!({"type": "message", "message": "x".repeat(ENTRY_BYTES as usize)});
        std::fs::write(&file, format!("{long}\n{{\"type\":\"last\"}}\n")).unwrap();
        let kinds = |reader: Conversation| reader.map(|entry| entry.kind).collect::<Vec<_>>();
        assert_eq!(kinds(Conversation::open(file.path()).unwrap()), [SKIPPED, "last"]);
        assert_eq!(kinds(Conversation::open(file.path()).unwrap().without_skipping()), ["message", "last"]);
    }
}
