//! A run's SQLite database: its state, events, history and commands. It holds metadata only.

use super::database_upgrades::{FORMAT, intact_state};
use super::run_dir::damaged;
use agents_base::error::IoContext;
use agents_base::ids::{Digest, Id};
use agents_base::{Error, Result};
use agents_core::roles::RoleId;
use agents_core::stored::form::{self, Stored};
use agents_core::view::RECENT_EVENTS;
use agents_core::workflow::{Delivery, Event, Record, Run, Step};
use agents_sql::{Failure, Schema};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, params};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const SCHEMA: Schema = Schema { format: FORMAT, tables: TABLES, explain };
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
    /// The digest of the whole command, to tell a retry from another command under the same id.
    pub fingerprint: Digest,
    pub action: String,
    pub role: RoleId,
    pub delivery: Option<Delivery>,
    pub at: u64,
}

impl Stored for CommandRecord {
    type Form = Self;
    fn to_form(&self) -> Self {
        self.clone()
    }
    fn from_form(form: Self) -> Self {
        form
    }
}

fn explain(path: &Path, cause: impl Into<Failure>) -> Error {
    let cause = cause.into();
    let (code, hint) = match cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DiskFull) => ("disk_full", "Free some space, then resume the run."),
        Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::DatabaseBusy) => {
            ("io_failed", "Check that its disk has space and can be written to, then try again.")
        }
        _ => return damaged(path, cause),
    };
    Error::external(code, format!("Cannot use {}: {cause}.", path.display()), hint).caused_by(cause)
}

impl Database {
    /// Until its manifest exists a directory is no run, so this syncs once, at the end.
    pub fn create(path: &Path, run: &Run) -> Result<()> {
        let file = agents_host::files::open_private(path)?;
        let mut database = Self::connect(path)?;
        let settings = "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;";
        database.connection.execute_batch(settings).map_err(|cause| explain(path, cause))?;
        SCHEMA.bring_up_to_date(&mut database.connection, path)?;
        database.commit(run, &mut Step::default(), None)?;
        // Closing moves all that was written into the file itself.
        drop(database);
        file.sync_all().at("write", path)
    }

    /// For the holder of the writer's lock. An older database is upgraded.
    pub fn open(path: &Path) -> Result<Self> {
        let mut database = Self::connect(path)?.not_empty()?;
        SCHEMA.bring_up_to_date(&mut database.connection, path).map(|()| database)
    }

    /// Reads through `query`, and changes nothing. A database that nobody has open is read as a plain file, which is
    /// quicker and works on a full disk. A writer that comes meanwhile can only make that fail, and then SQLite's locks
    /// are used.
    pub fn read<T>(path: &Path, query: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let read = |database: Self| query(&database.readable()?);
        let as_plain_file = || {
            let escaped: String =
                path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).ok()?;
            read(Self { connection, path: path.into() }).ok()
        };
        let is_open = path.with_extension("sqlite3-wal").exists();
        (!is_open).then(as_plain_file).flatten().map_or_else(|| read(Self::connect(path)?), Ok)
    }

    /// For several queries by one who does not hold the writer's lock. An older database is upgraded in memory.
    pub fn open_to_read(path: &Path) -> Result<Self> {
        Self::connect(path)?.readable()
    }

    fn readable(self) -> Result<Self> {
        let Self { connection, path } = self.not_empty()?;
        Ok(Self { connection: SCHEMA.readable(connection, &path)?, path })
    }

    fn not_empty(self) -> Result<Self> {
        match SCHEMA.version(&self.connection, &self.path)? {
            0 => Err(damaged(&self.path, "it is empty")),
            _ => Ok(self),
        }
    }

    fn connect(path: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags).map_err(|cause| explain(path, cause))?;
        connection
            .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -256;")
            .map_err(|cause| explain(path, cause))?;
        Ok(Self { connection, path: path.into() })
    }

    /// Stores a state with its step, all or nothing, and numbers the step's events.
    pub fn commit(&mut self, run: &Run, step: &mut Step, command: Option<&CommandRecord>) -> Result<()> {
        let mut write = || {
            let transaction = self.connection.transaction()?;
            let execute = |sql, values: &[&dyn rusqlite::ToSql]| transaction.prepare_cached(sql)?.execute(values);
            let state = form::to_json(run);
            execute("REPLACE INTO state VALUES (1, ?, ?)", params![state, Digest::of(&state).as_str()])?;
            let latest: i64 = transaction
                .prepare_cached("SELECT ifnull(max(sequence), 0) FROM events")?
                .query_row([], |row| row.get(0))?;
            for (sequence, event) in (latest + 1..).zip(&mut step.events) {
                event.sequence = sequence as u64;
                execute(
                    "INSERT INTO events VALUES (?, ?, ?)",
                    params![sequence, event.role.as_ref().map(RoleId::as_str), form::to_json(event)],
                )?;
            }
            for record in &step.records {
                execute("INSERT INTO records (json) VALUES (?)", params![form::to_json(record)])?;
            }
            if let Some(command) = command {
                execute("INSERT INTO commands VALUES (?, ?)", params![command.id.as_str(), form::to_json(command)])?;
            }
            transaction.commit()
        };
        write().map_err(|cause| explain(&self.path, cause))
    }

    fn rows<T: Stored>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let read = || {
            self.connection.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<rusqlite::Result<_>>()
        };
        let rows: Vec<String> = read().map_err(|cause| explain(&self.path, cause))?;
        rows.iter().map(|row| form::from_json(row).map_err(|cause| damaged(&self.path, cause))).collect()
    }

    pub fn run(&self) -> Result<Run> {
        let state = intact_state(&self.connection).map_err(|cause| explain(&self.path, cause))?;
        form::from_json(&state).map_err(|cause| damaged(&self.path, cause))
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
