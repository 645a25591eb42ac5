//! All SQL, and the files of the run directory.

pub mod catalog;
pub mod database;
mod database_upgrades;
pub mod engine;
pub mod files;
pub mod fleet;
pub mod predecessor;
pub mod run_dir;
pub mod sqlite;
