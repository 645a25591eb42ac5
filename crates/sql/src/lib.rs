//! Upgrade chains for SQLite files, whose version is `user_version`. Readers and writers run the same steps.

use agents_base::format::Format;
use agents_base::{Error, Result};
use rusqlite::{Connection, TransactionBehavior};
use std::path::Path;

pub type Failure = Box<dyn std::error::Error + Send + Sync>;
/// Gets the database and its file's path. It runs inside a transaction, and need not set the version.
pub type Step = fn(&Connection, &Path) -> std::result::Result<(), Failure>;

pub struct Schema {
    pub format: Format<Step>,
    /// Makes the tables of the latest version.
    pub tables: &'static str,
    /// Puts a failure in the words of this file's users.
    pub explain: fn(&Path, Failure) -> Error,
}

impl Schema {
    /// 0 for a file that has no tables yet.
    pub fn version(&self, connection: &Connection, path: &Path) -> Result<u32> {
        connection
            .query_row("PRAGMA user_version", [], |row| row.get(0))
            .map_err(|cause| (self.explain)(path, cause.into()))
    }

    /// For a writer: makes the tables, or upgrades them. A kill at any point leaves the old file or the new.
    pub fn bring_up_to_date(&self, connection: &mut Connection, path: &Path) -> Result<()> {
        let (current, explain) = (self.format.current(), |cause: rusqlite::Error| (self.explain)(path, cause.into()));
        if self.version(connection, path)? == current {
            return Ok(());
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(explain)?;
        // Read again under the lock: another writer may have come first.
        match self.version(&transaction, path)? {
            0 => transaction.execute_batch(self.tables).map_err(explain)?,
            version => {
                for step in self.format.steps_from(path, version.into())? {
                    step(&transaction, path).map_err(|cause| (self.explain)(path, cause))?;
                }
                tracing::info!(format = self.format.name, from = version, to = current, "upgraded");
            }
        }
        transaction.pragma_update(None, "user_version", current).and_then(|()| transaction.commit()).map_err(explain)
    }

    /// For a reader: the connection itself if it is up to date, or else an upgraded copy in memory.
    pub fn readable(&self, connection: Connection, path: &Path) -> Result<Connection> {
        if self.version(&connection, path)? == self.format.current() {
            return Ok(connection);
        }
        let copy = || {
            let mut memory = Connection::open_in_memory()?;
            rusqlite::backup::Backup::new(&connection, &mut memory)?.run_to_completion(
                i32::MAX,
                std::time::Duration::from_millis(5),
                None,
            )?;
            Ok(memory)
        };
        let mut memory = copy().map_err(|cause: rusqlite::Error| (self.explain)(path, cause.into()))?;
        self.bring_up_to_date(&mut memory, path).map(|()| memory)
    }
}
