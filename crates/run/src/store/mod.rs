//! All SQL, and the files of the run directory.

pub mod batch;
pub mod catalog;
pub mod database;
mod database_upgrades;
pub mod engine;
pub mod run_dir;
pub mod spending;
