//! `land`.

use super::Target;
use crate::land::{self, Attempt};
use crate::output::{self, Outcome};
use crate::present::text::short;
use crate::{client, host};
use agents_core::wire::Command;
use agents_core::{PROGRAM, Result};
use serde_json::json;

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
    let data = json!({"session": session, "run_id": dir.run_id(), "landed": true, "commit": landing.commit, "tree": landing.tree, "duplicate": !fresh});
    let done = if fresh { "Landed as" } else { "Nothing to do: your branch has the change already, at" };
    let tidy = if view.running {
        format!("{PROGRAM} stop {session} --yes")
    } else {
        format!("{PROGRAM} clean {session} --yes")
    };
    Ok(Outcome::new(data, format!("{done} {}.\nWhen you are done with the run: {tidy}", short(&landing.commit))))
}
