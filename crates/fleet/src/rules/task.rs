//! Tasks: what the ledger allows, and when a task authorizes an agent.

use agents_base::{Error, PROGRAM, Result, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const OPEN: &str = "open";
pub const CLAIMED: &str = "claimed";
pub const DONE: &str = "done";
/// The largest whole number that JavaScript, and so a receipt's reader, holds exactly.
const LARGEST_ID: u64 = (1 << 53) - 1;

/// The same six fields whether the ledger or `ak` answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Task {
    pub id: u64,
    pub repo: String,
    pub title: String,
    pub status: String,
    pub claimed_by: Option<String>,
    pub lease_expires_at: Option<String>,
}

pub fn parse_id(given: &str) -> Result<u64> {
    given.parse().ok().filter(|id| (1..=LARGEST_ID).contains(id)).ok_or_else(|| {
        Error::refused(
            "invalid_request",
            format!("The task {:?} is not a whole number from 1 to {LARGEST_ID}.", text::clip(given, 40)),
            format!("Give the task's number, as `{PROGRAM} task list` shows it."),
        )
    })
}

pub fn not_found(id: u64) -> Error {
    let hint = format!("See `{PROGRAM} task list`, or add one with `{PROGRAM} task add TITLE`.");
    Error::refused("task_not_found", format!("There is no task {id}."), hint)
}

impl Task {
    /// What `ak task show` printed, if it is about task `id`.
    pub fn from_ak(id: u64, answer: &Value) -> Option<Self> {
        let field = |key: &str| answer[key].as_str().filter(|value| !value.trim().is_empty()).map(String::from);
        Some(Self {
            id: answer["id"].as_u64().filter(|answered| *answered == id)?,
            repo: field("repo")?,
            title: field("title").unwrap_or_default(),
            status: field("status").unwrap_or_default(),
            claimed_by: field("claimed_by"),
            lease_expires_at: field("lease_expires_at"),
        })
    }

    /// Whether an agent may work on it in `repo`. `lease_is_live` says that its lease ends after now.
    pub fn authorize(&self, repo: &str, lease_is_live: bool) -> Result<()> {
        let Self { id, status, .. } = self;
        let claim = format!("Claim it with `{PROGRAM} task claim {id}`, or in ak if that holds your tasks.");
        if self.repo.trim_end_matches('/') != repo.trim_end_matches('/') {
            let message = format!("Task {id} belongs to {}, not to {repo}.", self.repo);
            Err(Error::refused("task_repo_mismatch", message, "Run the command in the task's repository."))
        } else if status != CLAIMED || self.claimed_by.is_none() {
            let hint = if status == DONE { format!("Add a new task with `{PROGRAM} task add TITLE`.") } else { claim };
            Err(Error::refused("task_not_claimed", format!("Task {id} has no claimant; it is {status}."), hint))
        } else if !lease_is_live {
            Err(Error::refused("task_lease_expired", format!("Task {id} has no live lease."), claim))
        } else {
            Ok(())
        }
    }

    /// The claimant renews a lease; anyone else waits until it has expired.
    pub fn claim(&mut self, claimant: &str, until: String, lease_is_live: bool) -> Result<()> {
        let id = self.id;
        if self.status == DONE {
            let hint = format!("Add a new task with `{PROGRAM} task add TITLE`.");
            return Err(Error::refused("task_already_done", format!("Task {id} is done."), hint));
        }
        if let Some(holder) = self.claimed_by.as_ref().filter(|holder| lease_is_live && *holder != claimant) {
            let until = self.lease_expires_at.as_deref().unwrap_or_default();
            let message = format!("{holder} holds task {id} until {until}.");
            return Err(Error::refused("task_already_claimed", message, "Wait for the lease to end, then claim it."));
        }
        self.status = CLAIMED.into();
        self.claimed_by = Some(claimant.into());
        self.lease_expires_at = Some(until);
        Ok(())
    }

    pub fn finish(&mut self) {
        self.status = DONE.into();
        self.lease_expires_at = None;
    }
}

/// The number of the row that `ak evidence record` says it made.
pub fn ak_evidence_id(stdout: &str) -> Option<u64> {
    [r"Recorded evidence\D*(\d+)", r"#(\d+)"]
        .into_iter()
        .find_map(|pattern| regex_lite::Regex::new(pattern).ok()?.captures(stdout)?[1].parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn open() -> Task {
        Task::from_ak(7, &json!({"id": 7, "repo": "/r/", "status": OPEN})).unwrap()
    }

    #[test]
    fn reasons_come_in_order() {
        let mut task = open();
        assert_eq!(task.authorize("/other", false).unwrap_err().code, "task_repo_mismatch");
        assert_eq!(task.authorize("/r", false).unwrap_err().code, "task_not_claimed");
        task.claim("ann", "later".into(), false).unwrap();
        assert_eq!(task.authorize("/r", false).unwrap_err().code, "task_lease_expired");
        assert_eq!(task.authorize("/r", true), Ok(()));
        assert_eq!(Task::from_ak(8, &json!({"id": 7, "repo": "/r"})), None);
        assert_eq!(Task::from_ak(7, &json!({"id": 7})), None);
    }

    #[test]
    fn a_live_lease_keeps_others_out() {
        let mut task = open();
        task.claim("ann", "1".into(), false).unwrap();
        assert_eq!(task.claim("bo", "2".into(), true).unwrap_err().code, "task_already_claimed");
        assert_eq!(task.claim("ann", "2".into(), true), Ok(()));
        assert_eq!(task.claim("bo", "3".into(), false), Ok(()));
        task.finish();
        assert_eq!(task.claim("bo", "4".into(), false).unwrap_err().code, "task_already_done");
    }

    #[test]
    fn the_evidence_id_is_not_the_tasks() {
        assert_eq!(ak_evidence_id("Task #7: Recorded evidence #31"), Some(31));
        assert_eq!(ak_evidence_id("stored as #12"), Some(12));
        assert_eq!(ak_evidence_id("ok"), None);
    }
}
