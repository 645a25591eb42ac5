//! The refs that a run adds to a repository.

/// The prefix of the refs that keep a run's snapshots.
pub fn prefix(session: &str, run_id: &str) -> String {
    format!("refs/{}/{session}/{run_id}", agents_base::PROGRAM)
}
