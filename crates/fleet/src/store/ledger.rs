//! The built-in task ledger.

use crate::rules::gates::reason;
use crate::rules::task::{self, Task};
use agents_base::format::Format;
use agents_base::{Error, Result};
use agents_host::files;
use agents_sql::{Failure, Schema};
use rusqlite::{Connection, Params, Row, TransactionBehavior, params};
use serde::Serialize;
use serde_json::Value;
use std::path::PathBuf;
use std::time::Duration;

const SCHEMA: Schema = Schema {
    format: Format { name: "task ledger", first: 1, steps: &[] },
    tables: TABLES,
    explain: |_, cause| unusable(cause),
};
// AUTOINCREMENT never hands out a number twice, and receipts are named by it.
const TABLES: &str = "
    CREATE TABLE tasks (id INTEGER PRIMARY KEY AUTOINCREMENT, repo TEXT NOT NULL, title TEXT NOT NULL,
        status TEXT NOT NULL, claimed_by TEXT, lease_expires_at TEXT, created_at TEXT NOT NULL) STRICT;
    CREATE TABLE evidence (id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL REFERENCES tasks,
        check_type TEXT NOT NULL, result TEXT NOT NULL, details TEXT NOT NULL, recorded_at TEXT NOT NULL) STRICT;
    CREATE INDEX evidence_by_task ON evidence (task);";
const UNAVAILABLE: &str = "ledger_unavailable";
const SELECT_TASKS: &str = "SELECT id, repo, title, status, claimed_by, lease_expires_at FROM tasks";

#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "TaskEvidence")]
pub struct Evidence {
    pub id: i64,
    pub check_type: String,
    pub result: String,
    pub details: Value,
    pub recorded_at: String,
}

/// Each call opens the file anew, and only one that changes it makes or upgrades it.
pub struct Ledger;

pub fn path() -> PathBuf {
    agents_host::paths::agent_dir().join("agent-tasks/ledger.sqlite3")
}

#[track_caller]
fn unusable(cause: impl Into<Failure>) -> Error {
    let cause = cause.into();
    Error::external(
        UNAVAILABLE,
        format!("Cannot use the task ledger {}: {cause}.", path().display()),
        "Check the file's permissions and the free space, or restore it from a backup.",
    )
    .caused_by(cause)
}

fn connect() -> Result<Connection> {
    let connection = Connection::open(path()).map_err(unusable)?;
    connection.busy_timeout(Duration::from_secs(20)).map_err(unusable)?;
    Ok(connection)
}

fn reader() -> Result<Connection> {
    let exists = path().try_exists().map_err(unusable)?;
    let connection = if exists { connect()? } else { Connection::open_in_memory().map_err(unusable)? };
    SCHEMA.readable(connection, &path()).map_err(reason(UNAVAILABLE))
}

fn writer() -> Result<Connection> {
    let path = path();
    files::create_private_dir(path.parent().unwrap_or(&path))?;
    files::open_private(&path)?;
    let mut connection = connect()?;
    SCHEMA.bring_up_to_date(&mut connection, &path).map_err(reason(UNAVAILABLE))?;
    Ok(connection)
}

impl Ledger {
    pub fn add(&self, repo: &str, title: &str, now: &str) -> Result<Task> {
        let insert = "INSERT INTO tasks (repo, title, status, created_at) VALUES (?, ?, ?, ?)";
        let db = writer()?;
        db.execute(insert, [repo, title, task::OPEN, now]).map_err(unusable)?;
        one_task(&db, db.last_insert_rowid() as u64)
    }

    pub fn get(&self, id: u64) -> Result<Task> {
        one_task(&reader()?, id)
    }

    /// The tasks of one repository, or of all.
    pub fn list(&self, repo: Option<&str>) -> Result<Vec<Task>> {
        tasks(&reader()?, "?1 IS NULL OR repo = ?1", [repo])
    }

    /// Reads, changes and writes one task with every other writer kept out.
    pub fn update(&self, id: u64, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        let mut db = writer()?;
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(unusable)?;
        let mut task = one_task(&transaction, id)?;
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
        let db = writer()?;
        db.execute(insert, params![id as i64, check_type, details.to_string(), now]).map_err(unusable)?;
        Ok(db.last_insert_rowid() as u64)
    }

    pub fn evidence(&self, id: u64) -> Result<Vec<Evidence>> {
        let select = "SELECT id, check_type, result, details, recorded_at FROM evidence WHERE task = ? ORDER BY id";
        rows(&reader()?, select, [id as i64], |row| {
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
}

fn one_task(db: &Connection, id: u64) -> Result<Task> {
    tasks(db, "id = ?", [id as i64])?.pop().ok_or_else(|| task::not_found(id))
}

fn tasks(db: &Connection, condition: &str, values: impl Params) -> Result<Vec<Task>> {
    rows(db, &format!("{SELECT_TASKS} WHERE {condition} ORDER BY id"), values, |row| {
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

fn rows<T>(
    db: &Connection,
    sql: &str,
    values: impl Params,
    read: impl Fn(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    db.prepare(sql).and_then(|mut query| query.query_map(values, read)?.collect()).map_err(unusable)
}
