//! The user's Pi, for runs and standing agents alike: its command line, its environment, its models and what it writes.

pub mod conversation;
pub mod environment;
pub mod handover;
pub mod keys;
pub mod message;
pub mod models;
pub mod pi;
