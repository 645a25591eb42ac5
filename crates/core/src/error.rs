//! The one error type: a code for scripts, the cause, and the next step.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Something outside failed: Pi, tmux, git, the disk.
    External,
    /// Wrong usage, or a rule said no.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub code: String,
    pub message: String,
    pub hint: String,
    /// Further keys for the JSON envelope's `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Map<String, Value>>>,
}

impl Error {
    pub fn refused(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Refused, code: code.into(), message: message.into(), hint: hint.into(), details: None }
    }

    pub fn external(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::External, ..Self::refused(code, message, hint) }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.get_or_insert_default().insert(key.into(), value.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.message, self.hint)
    }
}

impl std::error::Error for Error {}

/// Turns an I/O failure into an error that names what was being done to which path.
pub trait IoContext<T> {
    fn at(self, verb: &str, path: &std::path::Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn at(self, verb: &str, path: &std::path::Path) -> Result<T> {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        self.map_err(|cause| {
            let message = format!("Cannot {verb} {}: {cause}.", path.display());
            match cause.kind() {
                StorageFull | QuotaExceeded => {
                    Error::external("disk_full", message, "Free some space, then try again.")
                }
                _ => Error::external("io_failed", message, "Check that path and its permissions, then try again."),
            }
        })
    }
}
