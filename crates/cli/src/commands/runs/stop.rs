//! `stop`.

use super::Target;
use crate::output::{self, Outcome};
use crate::{host, launch};
use agents_core::{PROGRAM, Result};
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.select_as_operator("stop")?;
    let session = dir.session();
    output::confirm(args.yes, &format!("end every process of {session}"))?;
    launch::stop(&dir, &host::random_id())?;
    let data = json!({
        "session": session,
        "run_id": dir.run_id(),
        "stopped": true,
        "state_retained": true,
        "registry_finalization": {"failed_roles": []},
        "paths": {"coordination": dir.path},
    });
    Ok(Outcome::new(data, format!("Stopped {session}. Its files stay: `{PROGRAM} report {session}` shows them.")))
}
