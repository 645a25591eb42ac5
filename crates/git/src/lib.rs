//! The user's git: its commands, snapshots of a checkout, and the files and history of trees.

pub mod blobs;
pub mod disk;
pub mod git;
mod git_file;
pub mod guard;
pub mod history;
pub mod hooks;
pub mod lent;
pub mod merge;
pub mod rewrite;
pub mod snapshot;
