//! A folder of write-once JSON records.

use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::{files, paths};
use serde_json::Value;
use std::io::ErrorKind;
use std::path::PathBuf;

const RECORD_BYTES: usize = 4 << 20;

pub struct Records(pub PathBuf);

impl Records {
    pub fn of_dispatches() -> Self {
        Self::located("PI_AGENT_REGISTRY_DISPATCH_RECEIPTS_DIR", "dispatch-receipts")
    }

    pub fn of_launches() -> Self {
        Self::located("PI_AGENT_REGISTRY_VISIBLE_LAUNCH_RECEIPTS_DIR", "visible-launch-receipts")
    }

    fn located(variable: &str, default: &str) -> Self {
        let path = paths::from_env(variable).unwrap_or_else(|| paths::agent_dir().join(default));
        Self(paths::resolved(&std::path::absolute(&path).unwrap_or(path)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The names that start with `prefix`, sorted. A folder that cannot be listed is never taken for empty.
    pub fn names(&self, prefix: &str) -> Result<Vec<String>> {
        let entries = match self.0.read_dir() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.and_then(Iterator::collect::<std::io::Result<Vec<_>>>).at("list", &self.0)?,
        };
        let names = entries.into_iter().filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| name.starts_with(prefix)).collect();
        names.sort();
        Ok(names)
    }

    /// Null if the record is absent, unreadable or not JSON.
    pub fn read(&self, name: &str) -> Value {
        let bytes = files::read_regular(&self.path(name), RECORD_BYTES).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// False if the name is taken.
    pub fn publish(&self, name: &str, record: &Value) -> Result<bool> {
        files::publish_once(&self.path(name), format!("{record:#}\n"))
    }

    /// For a name that nothing else may have taken.
    pub fn publish_new(&self, name: &str, record: &Value) -> Result<PathBuf> {
        let path = self.path(name);
        if self.publish(name, record)? { Ok(path) } else { Err(ErrorKind::AlreadyExists.into()).at("write", &path) }
    }
}
