//! `undo`.

use super::Target;
use crate::output::Outcome;
use crate::output::run::RunName;
use crate::present::listing::ChangedFile;
use crate::present::person::AtTerminal;
use crate::present::projection;
use crate::present::text::short;
use agents_base::text::shell_words;
use agents_base::{PROGRAM, Result};
use agents_run::delivery;
use agents_run::land;
use agents_run::store::catalog;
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
    /// What changed under the run and stays: it may be the user's, or there is no copy to put back.
    left: Vec<String>,
    /// The commit that the user last had, if a command of the run's moved the branch from there.
    moved_from: Option<String>,
    /// The folder with what was taken back although anybody may have written it, and with the user's earlier versions.
    rescued: Option<PathBuf>,
    /// The side branch that has the change, if it had landed there. Then the run stays approved.
    kept_on: Option<String>,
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
    let dir = args.target.named().select_one_that("undo", |view| view.running && view.run.landing.is_none())?;
    let delivery::TakenBack { undoing, stashes, rescued, kept_on } =
        delivery::take_back(&dir, &AtTerminal { yes: args.yes })?;
    let session = dir.session();
    let (files, place) = (ChangedFile::all(&undoing.steps), undoing.root.display());
    let listed = ChangedFile::lines(&files);
    let mut words = vec![match (&kept_on, files.is_empty()) {
        (Some(branch), _) => format!("Took out of {place} what {branch} has:\n{listed}"),
        (None, true) => format!("Ended {session}. Nothing of its change is in {place}."),
        (None, false) => format!("Ended {session}, and took its change out of {place}:\n{listed}"),
    }];
    words.extend(stashes.iter().map(|stash| format!("Put back the stash entry \"{}\".", stash.message)));
    words.extend(
        (!undoing.left.is_empty())
            .then(|| format!("Left as they are: {}.", agents_base::paths::some_of(&undoing.left))),
    );
    words.extend(rescued.iter().map(|rescued| rescued.describe()));
    words.extend(undoing.moved_from.as_deref().map(|commit| {
        format!(
            "Your branch was moved under the implementer, and it stays moved. `git reset {}` puts it back.",
            short(commit)
        )
    }));
    let has_more = || catalog::stored_view(&dir).and_then(|view| land::aside::find(&dir, &view)).ok().flatten();
    words.push(match (&kept_on, has_more()) {
        (Some(branch), _) => format!("Now `{}` or `git pull` can go ahead.", shell_words(["git", "switch", branch])),
        (None, Some(left)) => {
            format!("Your files still hold what {} has. A second `undo` takes that out.", left.branch)
        }
        (None, None) => {
            format!("`{PROGRAM} diff {session}` shows the change until `{PROGRAM} clean {session} --force`.")
        }
    });
    let data = Undone {
        name: projection::name(&dir),
        undone: true,
        left: agents_base::paths::names(&undoing.left),
        checkout: undoing.root.clone(),
        files,
        moved_from: undoing.moved_from.clone(),
        rescued: rescued.map(|rescued| rescued.folder),
        kept_on,
    };
    Ok(Outcome::new(data, words.join("\n")))
}
