//! The programs that only standing agents need.
