//! Who may give a command.

use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_host::sweep;

/// Operator commands are a person's. A worker's shell, a check and a set-up command all carry our mark.
pub fn require_operator(action: &str) -> Result<()> {
    let ours = |owner: &std::path::PathBuf| owner.starts_with(agents_host::paths::agent_dir());
    let owner =
        std::env::var_os(sweep::OWNER_VARIABLE).map(Into::into).or_else(|| sweep::enclosing_owner().filter(ours));
    // The user's shell has a worker's mark too, if that worker started the tmux server. It binds until the run ends.
    let is_check = std::env::var_os(sweep::PART_VARIABLE).is_some_and(|part| part == agents_evidence::runner::PART);
    let is_over =
        |dir: RunDir| !is_check && dir.path.starts_with(agents_host::paths::state_root()) && !dir.is_running();
    if owner.map(RunDir::new).is_none_or(is_over) {
        return Ok(());
    }
    Err(Error::refused(
        "operator_only",
        format!("`{action}` is the operator's command, and cannot be run from inside a run."),
        "Say in your report what you need, and the operator will decide.",
    ))
}
