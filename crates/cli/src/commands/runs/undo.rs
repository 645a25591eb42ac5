//! `undo`.

use super::Target;
use super::listing::{ChangedFile, confirm_files};
use crate::land::{self, undo};
use crate::output::Outcome;
use crate::output::run::RunName;
use crate::present::projection;
use crate::present::text::short;
use crate::store::catalog;
use crate::{client, custody, launch};
use agents_base::{PROGRAM, Result};
use agents_core::wire::Command;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct Undone {
    #[serde(flatten)]
    name: RunName,
    undone: bool,
    checkout: PathBuf,
    /// What `undo` did to each.
    files: Vec<ChangedFile>,
    /// What changed under the run and stays: nothing of the run's accounts for it, or no tree holds it.
    left: Vec<String>,
    /// The commit that the run began on, if the implementer moved the branch from there.
    moved_from: Option<String>,
}

crate::outputs! { Undone => ["undo"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    land::follow_moved_project()?;
    let dir = args.target.select_one_that("undo", |view| view.running && view.run.landing.is_none())?;
    let _turn = land::take_turn(&dir.path)?;
    super::land::settle(&dir)?;
    let (session, before) = (dir.session(), client::view(&dir)?);
    let mut undoing = undo::plan(&dir, &before)?;
    undoing.require_no_writer(&dir)?;
    confirm_files(
        args.yes,
        &format!("end {session} and take its change out of {}", undoing.root.display()),
        &undoing.steps,
    )?;
    if before.running {
        launch::stop(&dir, &agents_host::random_id())?;
        if before.status.state.is_moving() {
            undoing = undo::plan(&dir, &catalog::stored_view(&dir)?)?;
        }
    } else {
        launch::end_processes(&dir);
    }
    // Stored first: from here on, the run's store has the only copy of its change.
    client::command(&dir, &agents_host::random_id(), &Command::Undo { tree: undoing.tree.clone() })?;
    undoing.carry_out(&dir)?;
    let stashes = custody::put_back_stashes(&dir)?;

    let (files, place) = (ChangedFile::all(&undoing.steps), undoing.root.display());
    let mut words = vec![match files.is_empty() {
        true => format!("Ended {session}. Nothing of its change is in {place}."),
        false => format!("Ended {session}, and took its change out of {place}:\n{}", ChangedFile::lines(&files)),
    }];
    words.extend(stashes.iter().map(|stash| format!("Put back the stash entry \"{}\".", stash.message)));
    words.extend((!undoing.left.is_empty()).then(|| format!("Left as they are: {}.", land::some_of(&undoing.left))));
    words.extend(undoing.moved_from.as_deref().map(|commit| {
        format!("The implementer moved your branch, and it stays moved. `git reset {}` puts it back.", short(commit))
    }));
    words.push(format!("`{PROGRAM} diff {session}` shows the change until `{PROGRAM} clean {session} --force`."));
    let data = Undone {
        name: projection::name(&dir),
        undone: true,
        left: land::names(&undoing.left),
        checkout: undoing.root.clone(),
        files,
        moved_from: undoing.moved_from.clone(),
    };
    Ok(Outcome::new(data, words.join("\n")))
}
