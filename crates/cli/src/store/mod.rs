//! All SQL, and the files of the run directory.

pub mod catalog;
pub mod conversations;
pub mod database;
mod database_upgrades;
pub mod engine;
pub mod ledger;
pub mod mailbox;
pub mod predecessor;
pub mod records;
pub mod run_dir;
pub mod spending;
pub mod sqlite;
