//! Reads user-owned files that a project must not be able to influence.
