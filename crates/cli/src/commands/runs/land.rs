//! `land`.

use super::Target;
use super::listing::{ChangedFile, confirm_files};
use crate::land::target::{self, Branch};
use crate::land::{self, Attempt, Obstacle};
use crate::output::run::RunName;
use crate::output::{self, Outcome};
use crate::present::projection;
use crate::present::text::short;
use crate::store::run_dir::RunDir;
use crate::{client, host};
use agents_core::wire::Command;
use agents_core::workflow::Landing;
use agents_core::{PROGRAM, Result};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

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
    /// Null where `HEAD` is detached.
    branch: Option<String>,
    checkout: PathBuf,
    files: Vec<ChangedFile>,
    /// The commit's tree is not the approved one, and the checks passed on it too.
    checked_again: bool,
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

fn record(dir: &RunDir, landing: &Landing) -> Result<()> {
    client::command(dir, &host::random_id(), &Command::Land { landing: landing.clone() })?;
    land::close(dir)
}

/// Finishes or takes back a landing that was cut off.
pub fn settle(dir: &RunDir) -> Result<()> {
    let Some(repository) = dir.manifest()?.workspace.repository else { return Ok(()) };
    land::recover(dir, &repository)?.map_or(Ok(()), |landing| record(dir, &landing))
}

pub fn run(args: &Args) -> Result<Outcome> {
    land::follow_moved_project()?;
    let dir = args.target.select_as_operator("land")?;
    client::require_this_release(&dir)?;
    let runs_turn = land::take_turn(&dir.path)?;
    settle(&dir)?;
    let view = client::view(&dir)?;
    let approved = land::approved(&dir, &view)?;
    let checkout = target::checkout(&dir, approved.repository)?;
    let checkouts_turn = land::take_turn(checkout.git_dir())?;
    let branch = Branch::of(&checkout, approved.tree)?;
    let (session, place) = (dir.session(), format!("{} in {}", branch.describe(), checkout.root.display()));
    let blocked = |obstacle: &Obstacle| {
        if !args.repair {
            return Err(obstacle.explain());
        }
        output::confirm(args.yes, &format!("merge {place} into the files of {session}, and open a round on that"))?;
        let command = obstacle.prepare_repair()?;
        // A headless run goes on in this process, for as long as the round takes.
        let _ = (runs_turn.unlock(), checkouts_turn.unlock());
        super::resume::go_on(&dir, &host::random_id(), &command)
    };
    let (landing, proposal) = match land::propose(&approved, &checkout, &branch)? {
        Attempt::AlreadyThere(landing) => (landing, None),
        Attempt::Blocked(obstacle) => return blocked(&obstacle),
        Attempt::Ready(proposal) => {
            confirm_files(args.yes, &format!("commit the approved change of {session} to {place}"), &proposal.steps)?;
            if let Some(obstacle) = proposal.check()? {
                return blocked(&obstacle);
            }
            (proposal.land()?, Some(proposal))
        }
    };
    record(&dir, &landing)?;
    let files = ChangedFile::all(proposal.as_ref().map_or(&[], |proposal| &proposal.steps));
    let done = match proposal {
        Some(_) => format!("Landed as {} on {place}:\n{}", short(&landing.commit), ChangedFile::lines(&files)),
        None => format!("Nothing to do: {place} has the change already, at {}.", short(&landing.commit)),
    };
    let data = Landed {
        name: projection::name(&dir),
        landed: true,
        commit: landing.commit,
        tree: landing.tree,
        duplicate: proposal.is_none(),
        branch: branch.short_name().map(Into::into),
        checkout: checkout.root.clone(),
        files,
        checked_again: proposal.is_some_and(|proposal| proposal.needs_check()),
    };
    let tidy = if view.running { "stop" } else { "clean" };
    Ok(Outcome::new(data, format!("{done}\nWhen you are done with the run: {PROGRAM} {tidy} {session} --yes")))
}
