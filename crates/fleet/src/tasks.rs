//! The authority on tasks: the built-in ledger, or `ak`.

use crate::ak;
use crate::rules::gates::reason;
use crate::rules::records::dispatch::CHECK_TYPE;
use crate::rules::task::Task;
use crate::store::ledger::Ledger;
use agents_base::{Error, Result};
use serde_json::Value;

const VARIABLE: &str = "PI_AGENT_REGISTRY_TASKS";

pub enum Authority {
    Ledger(Ledger),
    Ak,
}

pub fn lease_is_live(task: &Task) -> bool {
    let expiry = task.lease_expires_at.as_ref().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    expiry.is_some_and(|expiry| expiry > jiff::Timestamp::now())
}

/// The task, if it lets an agent work in `repo` now.
pub fn authorized(id: u64, repo: &str) -> Result<Task> {
    let task = Authority::open().and_then(|authority| authority.task(id));
    let mut task =
        task.map_err(|error| if error.code == "task_not_found" { error } else { reason("ak_unavailable")(error) })?;
    // Git names a root without links; `ak` may not.
    if std::fs::canonicalize(&task.repo).is_ok_and(|real| task.repo.starts_with('/') && real.as_os_str() == repo) {
        task.repo = repo.into();
    }
    task.authorize(repo, lease_is_live(&task)).map(|()| task)
}

impl Authority {
    pub fn open() -> Result<Self> {
        match std::env::var(VARIABLE).unwrap_or_default().trim().to_lowercase().as_str() {
            "" | "builtin" => Ok(Self::Ledger(Ledger)),
            "ak" => Ok(Self::Ak),
            other => Err(Error::refused(
                "invalid_value",
                format!("{VARIABLE} is {other:?}."),
                "Set it to ak, or unset it for the built-in ledger.",
            )),
        }
    }

    pub fn ledger(&self) -> Result<&Ledger> {
        match self {
            Self::Ledger(ledger) => Ok(ledger),
            Self::Ak => Err(Error::refused(
                "task_authority_external",
                format!("With {VARIABLE}=ak, tasks are kept in ak."),
                "Use ak for this, or unset the variable for the built-in ledger.",
            )),
        }
    }

    pub fn task(&self, id: u64) -> Result<Task> {
        match self {
            Self::Ledger(ledger) => ledger.get(id),
            Self::Ak => ak::show(id),
        }
    }

    pub fn record_evidence(&self, id: u64, details: &Value) -> Result<Option<u64>> {
        match self {
            Self::Ledger(ledger) => ledger.record_evidence(id, CHECK_TYPE, details, &super::now()).map(Some),
            Self::Ak => ak::record_evidence(id, details),
        }
    }
}
