//! What the standing agents keep: tasks, receipts and messages.

pub mod ledger;
pub mod mailbox;
pub mod records;
