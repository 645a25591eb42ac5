//! `land`.

use super::Target;
use crate::land::{self, Attempt};
use crate::output::run::RunName;
use crate::output::{self, Outcome};
use crate::present::projection;
use crate::present::text::short;
use crate::{client, host};
use agents_core::wire::Command;
use agents_core::{PROGRAM, Result};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Landed {
    #[serde(flatten)]
    name: RunName,
    landed: bool,
    commit: String,
    /// The approved tree.
    tree: String,
    /// The branch had the change already.
    duplicate: bool,
}

crate::outputs! { Landed => ["land"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// If it conflicts with your branch or fails a check there, open a reviewed round to resolve that
    #[arg(long)]
    repair: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let dir = args.target.select_as_operator("land")?;
    let view = client::view(&dir)?;
    let approved = land::approved(&dir, &view)?;
    let (session, origin) = (dir.session(), approved.repository.origin.display());
    output::confirm(args.yes, &format!("commit the approved change of {session} in {origin}"))?;
    let (landing, fresh) = match land::attempt(&approved)? {
        Attempt::Landed(landing) => (landing, true),
        Attempt::AlreadyThere(landing) => (landing, false),
        Attempt::Blocked(obstacle) if args.repair => {
            return super::resume::go_on(&dir, &host::random_id(), &obstacle.prepare_repair(&approved)?);
        }
        Attempt::Blocked(obstacle) => return Err(obstacle.explain(&approved)),
    };
    client::command(&dir, &host::random_id(), &Command::Land { landing: landing.clone() })?;
    let data = Landed {
        name: projection::name(&dir),
        landed: true,
        commit: landing.commit.clone(),
        tree: landing.tree,
        duplicate: !fresh,
    };
    let done = if fresh { "Landed as" } else { "Nothing to do: your branch has the change already, at" };
    let tidy = if view.running {
        format!("{PROGRAM} stop {session} --yes")
    } else {
        format!("{PROGRAM} clean {session} --yes")
    };
    Ok(Outcome::new(data, format!("{done} {}.\nWhen you are done with the run: {tidy}", short(&landing.commit))))
}
