//! `restart`.

use super::{Acknowledgement, Idempotency, Target};
use crate::output::run::RunRole;
use crate::output::{self, Outcome};
use crate::present::projection;
use crate::{client, plan};
use agents_base::{Error, PROGRAM, Result};
use agents_core::roles::{Model, RoleId, Thinking};
use agents_core::wire::Command;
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
    let dir = args.target.select_as_operator("restart")?;
    let (view, role) = (client::view(&dir)?, &args.role);
    if !view.running && (view.run.end.is_some() || (args.provider.is_none() && args.model.is_none())) {
        let hint = format!("`{PROGRAM} resume {} --yes` starts every role again.", dir.session());
        return Err(Error::refused("not_running", format!("{} is not running.", dir.session()), hint));
    }
    let present = view.run.role(role)?.model.as_ref();
    let part = |given: &Option<String>, kept: Option<&String>| given.as_ref().or(kept).cloned().unwrap_or_default();
    let (provider, id) = (
        part(&args.provider, present.map(|model| &model.provider)),
        part(&args.model, present.map(|model| &model.model)),
    );
    let model = (args.provider.is_some() || args.model.is_some()).then(|| Model::new(&provider, &id)).transpose()?;
    plan::verify_resources(&view.manifest.plan, role)?;
    if model.is_some() && !args.skip_model_check {
        let mut only = view.manifest.plan.clone();
        only.roles.retain(|id, _| id == role);
        only.roles.values_mut().for_each(|spec| spec.model = model.clone());
        plan::check_models(&only)?;
    }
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
