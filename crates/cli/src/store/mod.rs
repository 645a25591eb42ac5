//! All SQL, and the files of the run directory.

pub mod files;
pub mod fleet;
