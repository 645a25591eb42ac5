//! The rules for standing agents.
