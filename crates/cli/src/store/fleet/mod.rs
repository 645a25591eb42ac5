//! What standing agents leave on disk: the task ledger, receipts, and messages to parent sessions.

pub mod ledger;
pub mod mailbox;
pub mod records;

use agents_core::error::IoContext;
use agents_core::{Error, Result};
use std::io::Read;
use std::path::Path;

/// Reads a regular file of at most `limit` bytes. A pipe in its place would never end, so it is refused.
pub fn read_bounded(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let refusal = |problem: String| {
        Error::refused(
            "file_unreadable",
            format!("{} {problem}.", path.display()),
            "Put a regular file within the limit there.",
        )
    };
    let metadata = path.symlink_metadata().at("read", path)?;
    if !metadata.is_file() {
        return Err(refusal(format!(
            "is {}",
            if metadata.is_symlink() { "a symbolic link" } else { "not a regular file" }
        )));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)).at("read", path)?;
    if bytes.len() > limit { Err(refusal(format!("is over the limit of {limit} bytes"))) } else { Ok(bytes) }
}
