//! The user's git: its commands, snapshots of a checkout, and the files and history of trees.

pub mod blobs;
pub mod git;
pub mod history;
pub mod snapshot;
