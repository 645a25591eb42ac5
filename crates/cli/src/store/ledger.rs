//! The built-in task ledger.

use crate::files;
use agents_core::fleet::task::{self, Task};
use agents_core::{Error, Result};
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde_json::Value;
use std::path::PathBuf;
use std::time::Duration;

const FORMAT_VERSION: u32 = 1;
// AUTOINCREMENT never hands out a number twice, and receipts are named by it.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY AUTOINCREMENT, repo TEXT NOT NULL, title TEXT NOT NULL,
        status TEXT NOT NULL, claimed_by TEXT, lease_expires_at TEXT, created_at TEXT NOT NULL) STRICT;
    CREATE TABLE IF NOT EXISTS evidence (id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL REFERENCES tasks,
        check_type TEXT NOT NULL, result TEXT NOT NULL, details TEXT NOT NULL, recorded_at TEXT NOT NULL) STRICT;
    CREATE INDEX IF NOT EXISTS evidence_by_task ON evidence (task);";
const SELECT_TASKS: &str = "SELECT id, repo, title, status, claimed_by, lease_expires_at FROM tasks";

#[derive(Serialize)]
pub struct Evidence {
    pub id: i64,
    pub check_type: String,
    pub result: String,
    pub details: Value,
    pub recorded_at: String,
}

pub struct Ledger(Connection);

pub fn path() -> PathBuf {
    crate::paths::agent_dir().join("agent-tasks/ledger.sqlite3")
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::external(
        "ledger_unavailable",
        format!("Cannot use the task ledger {}: {cause}.", path().display()),
        "Check the file's permissions and the free space, or restore it from a backup.",
    )
}

impl Ledger {
    pub fn open() -> Result<Self> {
        let path = path();
        files::create_private_dir(path.parent().unwrap_or(&path))?;
        files::open_private(&path)?;
        let ledger = Self(Connection::open(&path).map_err(unusable)?);
        ledger.0.busy_timeout(Duration::from_secs(20)).map_err(unusable)?;
        match ledger.0.query_row("PRAGMA user_version", [], |row| row.get(0)).map_err(unusable)? {
            FORMAT_VERSION => {}
            0 => {
                let create = format!("BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;");
                ledger.0.execute_batch(&create).map_err(unusable)?;
            }
            newer => {
                let error = unusable(format!("its format is version {newer}, and this program reads {FORMAT_VERSION}"));
                return Err(Error { hint: "Use the newer program that wrote it.".into(), ..error });
            }
        }
        Ok(ledger)
    }

    pub fn add(&self, repo: &str, title: &str, now: &str) -> Result<Task> {
        let insert = "INSERT INTO tasks (repo, title, status, created_at) VALUES (?, ?, ?, ?)";
        self.0.execute(insert, [repo, title, task::OPEN, now]).map_err(unusable)?;
        self.get(self.0.last_insert_rowid() as u64)
    }

    pub fn get(&self, id: u64) -> Result<Task> {
        self.tasks("id = ?", [id as i64])?.pop().ok_or_else(|| task::not_found(id))
    }

    /// Those of one repository, or all.
    pub fn list(&self, repo: Option<&str>) -> Result<Vec<Task>> {
        self.tasks("?1 IS NULL OR repo = ?1", [repo])
    }

    /// Reads, changes and writes one task with every other writer kept out.
    pub fn update(&self, id: u64, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        let transaction = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate).map_err(unusable)?;
        let mut task = self.get(id)?;
        change(&mut task)?;
        let update = "UPDATE tasks SET status = ?, claimed_by = ?, lease_expires_at = ? WHERE id = ?";
        let values = params![task.status, task.claimed_by, task.lease_expires_at, id as i64];
        transaction.execute(update, values).and_then(|_| transaction.commit()).map_err(unusable)?;
        Ok(task)
    }

    pub fn finish(&self, id: u64) -> Result<Task> {
        self.update(id, |task| {
            task.finish();
            Ok(())
        })
    }

    /// Records a check that passed, and gives the row's number.
    pub fn record_evidence(&self, id: u64, check_type: &str, details: &Value, now: &str) -> Result<u64> {
        let insert =
            "INSERT INTO evidence (task, check_type, result, details, recorded_at) VALUES (?, ?, 'pass', ?, ?)";
        self.0.execute(insert, params![id as i64, check_type, details.to_string(), now]).map_err(unusable)?;
        Ok(self.0.last_insert_rowid() as u64)
    }

    pub fn evidence(&self, id: u64) -> Result<Vec<Evidence>> {
        let select = "SELECT id, check_type, result, details, recorded_at FROM evidence WHERE task = ? ORDER BY id";
        self.rows(select, [id as i64], |row| {
            let details = serde_json::from_str(&row.get::<_, String>(3)?).unwrap_or_default();
            Ok(Evidence {
                id: row.get(0)?,
                check_type: row.get(1)?,
                result: row.get(2)?,
                details,
                recorded_at: row.get(4)?,
            })
        })
    }

    fn tasks(&self, condition: &str, values: impl Params) -> Result<Vec<Task>> {
        self.rows(&format!("{SELECT_TASKS} WHERE {condition} ORDER BY id"), values, |row| {
            Ok(Task {
                id: row.get::<_, i64>(0)? as u64,
                repo: row.get(1)?,
                title: row.get(2)?,
                status: row.get(3)?,
                claimed_by: row.get(4)?,
                lease_expires_at: row.get(5)?,
            })
        })
    }

    fn rows<T>(&self, sql: &str, values: impl Params, read: impl Fn(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        self.0.prepare(sql).and_then(|mut query| query.query_map(values, read)?.collect()).map_err(unusable)
    }
}
