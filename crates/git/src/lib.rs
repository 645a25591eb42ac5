//! The user's git: its commands, snapshots of a checkout, and the files and history of trees.

pub mod blobs;
pub mod disk;
pub mod git;
pub mod guard;
pub mod history;
pub mod merge;
pub mod rewrite;
pub mod snapshot;
