//! `stop`.

use super::Target;
use crate::output::run::{RunFolder, RunName};
use crate::output::{self, Outcome};
use crate::present::projection;
use agents_base::{PROGRAM, Result};
use agents_run::launch;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Stopped {
    #[serde(flatten)]
    name: RunName,
    stopped: bool,
    state_retained: bool,
    registry_finalization: Finalization,
    paths: RunFolder,
}

crate::constant_output! { Finalization { failed_roles: [String; 0] = [] } }
crate::outputs! { Stopped => ["stop"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.named().select_as_operator("stop")?;
    let session = dir.session();
    output::confirm(args.yes, &format!("end every process of {session}"))?;
    launch::stop(&dir, &agents_host::random_id())?;
    let data = Stopped {
        name: projection::name(&dir),
        stopped: true,
        state_retained: true,
        registry_finalization: Finalization::default(),
        paths: RunFolder { coordination: dir.path.clone() },
    };
    Ok(Outcome::new(data, format!("Stopped {session}. Its files stay: `{PROGRAM} report {session}` shows them.")))
}
