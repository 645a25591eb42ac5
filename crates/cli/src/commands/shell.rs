//! `_shell`: the body of the read-only `shell` tool. Its input comes through the environment, so nothing is quoted.

use crate::output::{self, Outcome};
use crate::present::person::AtTerminal;
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Error, Result};
use agents_evidence::caches;
use agents_host::sandbox;
use agents_run::store::run_dir::RunDir;
use agents_run::trial::shell::{self, COMMAND_VARIABLE, PLACE_VARIABLE, POLICY_VARIABLE};

/// As shells say of a command that they could not start.
const DID_NOT_RUN: i32 = 126;

pub fn run() -> Result<Outcome> {
    let policy: Option<ShellPolicy> =
        std::env::var(POLICY_VARIABLE).ok().and_then(|json| serde_json::from_str(&json).ok());
    let (Some(policy), Some(script)) = (policy, std::env::var_os(COMMAND_VARIABLE)) else {
        return Err(Error::refused(
            "invalid_arguments",
            "_shell got no policy or command.",
            "Only our extensions call it.",
        ));
    };
    let spot = std::env::var(PLACE_VARIABLE).as_deref().unwrap_or("change").parse()?;
    let status = match &policy.run {
        Some(run) => shell::run(&RunDir::new(run), policy.clone(), &spot, &script, &AtTerminal::UNASKED),
        None => caches::place(&policy, None).and_then(|place| sandbox::run(&policy, &place, &script)),
    };
    std::process::exit(status.unwrap_or_else(|error| {
        output::note(&error.to_string());
        DID_NOT_RUN
    }))
}
