//! The one error type: a code for scripts, the cause, and the next step.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Something outside failed: Pi, tmux, git, the disk.
    External,
    /// Wrong usage, or a rule said no.
    Refused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Error {
    pub kind: ErrorKind,
    pub code: String,
    pub message: String,
    pub hint: String,
    /// Further keys for the JSON envelope's `error`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Map<String, Value>>>,
    #[serde(skip)]
    pub origin: Origin,
}

/// Where an error was made, and from what. It stays in its process, and takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub place: Option<&'static Location<'static>>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Error {
    #[track_caller]
    pub fn refused(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        let origin = Origin { place: Some(Location::caller()), cause: None };
        Self {
            kind: ErrorKind::Refused,
            code: code.into(),
            message: message.into(),
            hint: hint.into(),
            details: None,
            origin,
        }
    }

    #[track_caller]
    pub fn external(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::External, ..Self::refused(code, message, hint) }
    }

    pub fn caused_by(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.origin.cause = Some(cause.into().into());
        self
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

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.origin.cause.as_deref()?)
    }
}

/// Turns an I/O failure into an error that names what was being done to which path.
pub trait IoContext<T> {
    fn at(self, verb: &str, path: &std::path::Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    #[track_caller]
    fn at(self, verb: &str, path: &std::path::Path) -> Result<T> {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        let cause = match self {
            Ok(value) => return Ok(value),
            Err(cause) => cause,
        };
        let (code, hint) = match cause.kind() {
            StorageFull | QuotaExceeded => ("disk_full", "Free some space, then try again."),
            _ => ("io_failed", "Check that path and its permissions, then try again."),
        };
        Err(Error::external(code, format!("Cannot {verb} {}: {cause}.", path.display()), hint).caused_by(cause))
    }
}
