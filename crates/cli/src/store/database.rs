//! A run's SQLite database: its state, events, history and commands. It holds metadata only.

use super::run_dir::{damaged, newer_format};
use agents_core::error::IoContext;
use agents_core::ids::{Digest, Id};
use agents_core::roles::RoleId;
use agents_core::view::RECENT_EVENTS;
use agents_core::workflow::{Delivery, Event, Record, Run, Step};
use agents_core::{Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, params};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::path::{Path, PathBuf};

/// Covers the tables and the JSON in them, and the run's texts.
const FORMAT_VERSION: u32 = 1;
const TABLES: &str = "
    CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL, sha256 TEXT NOT NULL);
    CREATE TABLE events (sequence INTEGER PRIMARY KEY, role TEXT, json TEXT NOT NULL);
    CREATE TABLE records (sequence INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE commands (id TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
";

pub struct Database {
    connection: Connection,
    path: PathBuf,
}

/// An operator's command that was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRecord {
    pub id: Id,
    /// Of the whole command, to tell a retry from another command under the same id.
    pub fingerprint: Digest,
    pub action: String,
    pub role: RoleId,
    pub delivery: Option<Delivery>,
    pub at: u64,
}

fn explain(path: &Path, cause: rusqlite::Error) -> Error {
    let message = format!("Cannot use {}: {cause}.", path.display());
    match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Error::external("disk_full", message, "Free some space, then resume the run."),
        Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::DatabaseBusy) => Error::external(
            "io_failed",
            message,
            "Check that its disk has space and can be written to, then try again.",
        ),
        _ => damaged(path, cause),
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

impl Database {
    /// Until its manifest exists a directory is no run, so this syncs once, at the end.
    pub fn create(path: &Path, run: &Run) -> Result<()> {
        let file = super::files::open_private(path)?;
        let mut database = Self::connect(path)?;
        let settings =
            format!("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA user_version = {FORMAT_VERSION};");
        database
            .connection
            .execute_batch(&format!("{settings} BEGIN; {TABLES} COMMIT;"))
            .map_err(|cause| explain(path, cause))?;
        database.commit(run, &mut Step::default(), None)?;
        // Closing moves all that was written into the file itself.
        drop(database);
        file.sync_all().at("write", path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::connect(path)?.of_our_format()
    }

    /// Reads through `query`. A database that nobody has open is read as a plain file, which is quicker and works
    /// on a full disk. A writer that comes meanwhile can only make that fail, and then SQLite's locks are used.
    pub fn read<T>(path: &Path, query: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let as_plain_file = || {
            let escaped: String =
                path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).ok()?;
            query(&Self { connection, path: path.into() }.of_our_format().ok()?).ok()
        };
        let is_open = path.with_extension("sqlite3-wal").exists();
        (!is_open).then(as_plain_file).flatten().map_or_else(|| query(&Self::open(path)?), Ok)
    }

    fn of_our_format(self) -> Result<Self> {
        let version = self.connection.query_row("PRAGMA user_version", [], |row| row.get(0));
        match version.map_err(|cause| explain(&self.path, cause))? {
            FORMAT_VERSION => Ok(self),
            0 => Err(damaged(&self.path, "it is empty")),
            version => Err(newer_format(&self.path, version)),
        }
    }

    fn connect(path: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags).map_err(|cause| explain(path, cause))?;
        connection
            .execute_batch("PRAGMA synchronous = FULL; PRAGMA cache_size = -256;")
            .map_err(|cause| explain(path, cause))?;
        Ok(Self { connection, path: path.into() })
    }

    /// Stores a state with its step, all or nothing, and numbers the step's events.
    pub fn commit(&mut self, run: &Run, step: &mut Step, command: Option<&CommandRecord>) -> Result<()> {
        let mut write = || {
            let transaction = self.connection.transaction()?;
            let execute = |sql, values: &[&dyn rusqlite::ToSql]| transaction.prepare_cached(sql)?.execute(values);
            let state = json(run);
            execute("REPLACE INTO state VALUES (1, ?, ?)", params![state, Digest::of(&state).as_str()])?;
            let latest: i64 = transaction
                .prepare_cached("SELECT ifnull(max(sequence), 0) FROM events")?
                .query_row([], |row| row.get(0))?;
            for (sequence, event) in (latest + 1..).zip(&mut step.events) {
                event.sequence = sequence as u64;
                execute(
                    "INSERT INTO events VALUES (?, ?, ?)",
                    params![sequence, event.role.as_ref().map(RoleId::as_str), json(event)],
                )?;
            }
            for record in &step.records {
                execute("INSERT INTO records (json) VALUES (?)", params![json(record)])?;
            }
            if let Some(command) = command {
                execute("INSERT INTO commands VALUES (?, ?)", params![command.id.as_str(), json(command)])?;
            }
            transaction.commit()
        };
        write().map_err(|cause| explain(&self.path, cause))
    }

    fn rows<T: DeserializeOwned>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let read = || {
            self.connection.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<rusqlite::Result<_>>()
        };
        let rows: Vec<String> = read().map_err(|cause| explain(&self.path, cause))?;
        rows.iter().map(|row| serde_json::from_str(row).map_err(|cause| damaged(&self.path, cause))).collect()
    }

    pub fn run(&self) -> Result<Run> {
        let row = self.connection.query_row("SELECT json, sha256 FROM state", [], |row| Ok((row.get(0)?, row.get(1)?)));
        let (state, digest): (String, String) = row.map_err(|cause| explain(&self.path, cause))?;
        // SQLite checks its own structure, not what is in a row.
        if Digest::of(&state).as_str() != digest {
            return Err(damaged(&self.path, "the state's digest does not match"));
        }
        serde_json::from_str(&state).map_err(|cause| damaged(&self.path, cause))
    }

    pub fn recent_events(&self) -> Result<Vec<Event>> {
        let sql = "SELECT json FROM events WHERE sequence > (SELECT max(sequence) FROM events) - ? ORDER BY sequence";
        self.rows(sql, [RECENT_EVENTS as i64])
    }

    /// A role's events, or all, after a sequence number, oldest first.
    pub fn events(&self, role: Option<&RoleId>, after: u64, limit: u32) -> Result<Vec<Event>> {
        let sql =
            "SELECT json FROM events WHERE (?1 IS NULL OR role = ?1) AND sequence > ?2 ORDER BY sequence LIMIT ?3";
        self.rows(sql, params![role.map(RoleId::as_str), i64::try_from(after).unwrap_or(i64::MAX), limit])
    }

    pub fn history(&self) -> Result<Vec<Record>> {
        self.rows("SELECT json FROM records ORDER BY sequence", [])
    }

    pub fn commands(&self) -> Result<Vec<CommandRecord>> {
        self.rows("SELECT json FROM commands", [])
    }

    pub fn command(&self, id: &Id) -> Result<Option<CommandRecord>> {
        Ok(self.rows("SELECT json FROM commands WHERE id = ?", [id.as_str()])?.pop())
    }
}
