//! `_shell`: the body of the read-only `shell` tool. Its input comes through the environment, so nothing is quoted.

use crate::output::Outcome;
use crate::present::person::AtTerminal;
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Error, Result};
use agents_host::sandbox;
use agents_run::store::run_dir::RunDir;
use agents_run::trial;

pub fn run() -> Result<Outcome> {
    let policy: Option<ShellPolicy> =
        std::env::var("PI_TMUX_AGENTS_SHELL_POLICY").ok().and_then(|json| serde_json::from_str(&json).ok());
    let (Some(policy), Some(script)) = (policy, std::env::var_os("PI_TMUX_AGENTS_SHELL_COMMAND")) else {
        return Err(Error::refused(
            "invalid_arguments",
            "_shell got no policy or command.",
            "Only our extensions call it.",
        ));
    };
    let status = match &policy.run {
        Some(run) => trial::shell::run(&RunDir::new(run), policy.clone(), &script, &AtTerminal::UNASKED)?,
        None => sandbox::run(&policy, &agents_evidence::caches::place(&policy, None)?, &script)?,
    };
    std::process::exit(status)
}
