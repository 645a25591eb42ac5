//! `restart`.

use super::{Acknowledgement, Idempotency, Target};
use crate::output::run::RunRole;
use crate::output::{self, Outcome};
use crate::plan;
use crate::present::projection;
use agents_base::Result;
use agents_core::roles::{RoleId, Thinking};
use agents_core::wire::Command;
use agents_run::{client, steering};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Restarted {
    #[serde(flatten)]
    accepted: Acknowledgement<RunRole>,
    restarted: bool,
}

crate::outputs! { Restarted => ["restart"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The role to restart
    #[arg(long)]
    role: RoleId,
    /// Go on with this provider
    #[arg(long)]
    provider: Option<String>,
    /// Go on with this model id
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// Go on with this thinking level
    #[arg(long, value_name = "LEVEL", value_parser = plan::one_of::<Thinking>(Thinking::NAMES))]
    thinking: Option<Thinking>,
    /// Do not look a new model up in Pi's list first
    #[arg(long)]
    skip_model_check: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    idempotency: Idempotency,
}

pub fn run(args: Args) -> Result<Outcome> {
    let dir = args.target.named().select_as_operator("restart")?;
    let (view, role) = (client::view(&dir)?, &args.role);
    let model = steering::model_for_restart(&dir, &view, role, [&args.provider, &args.model], !args.skip_model_check)?;
    output::confirm(args.yes, &format!("replace the process of {role}, and hand its assignment to the new one"))?;
    let (id, command) =
        (args.idempotency.id(), Command::Restart { role: role.clone(), model, thinking: args.thinking });
    if !view.running {
        return super::resume::go_on(&dir, &id, &command);
    }
    let duplicate = client::command(&dir, &id, &command)?;
    let accepted = Acknowledgement::new(&dir, &id, projection::role(&client::view(&dir)?, role), duplicate);
    let data = Restarted { accepted, restarted: true };
    Ok(Outcome::new(data, format!("Restarting {role} on its own conversation.")))
}
