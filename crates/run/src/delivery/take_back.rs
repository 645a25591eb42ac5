//! The whole of `undo`.

use super::settling::recover;
use crate::custody::rescue::Rescued;
use crate::land;
use crate::land::undo::{self, Undoing};
use crate::person::{Person, Question};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use crate::{client, custody, launch};
use agents_base::Result;
use agents_core::wire::Command;
use agents_git::snapshot::Stash;
use agents_host::files;

pub struct TakenBack {
    pub undoing: Undoing,
    /// The user's entries that were put back.
    pub stashes: Vec<Stash>,
    pub rescued: Option<Rescued>,
    /// The side branch that has the change. Then the run has not ended.
    pub kept_on: Option<String>,
}

/// Ends the run, and takes its change out of the user's files.
pub fn take_back(dir: &RunDir, person: &dyn Person) -> Result<TakenBack> {
    let _turn = land::take_turn(&dir.path, person)?;
    recover(dir)?;
    let (session, before) = (dir.session(), client::view(dir)?);
    if let Some(left) = land::aside::find(dir, &before)? {
        let action = format!("take out of {} what {} has", left.root().display(), left.branch);
        person.confirm(Question { action: &action, files: Some(&left.steps), warning: "" })?;
        left.take_out(dir, &before)?;
        let undoing = Undoing::only(left.root(), left.steps.clone());
        return Ok(TakenBack { undoing, stashes: Vec::new(), rescued: None, kept_on: Some(left.branch) });
    }
    let mut undoing = undo::plan(dir, &before)?;
    undoing.require_no_writer(dir)?;
    let action = format!("end {session} and take its change out of {}", undoing.root.display());
    person.confirm(Question { action: &action, files: Some(&undoing.steps), warning: "" })?;
    if before.running {
        launch::stop(dir, &agents_host::random_id())?;
        if before.status.state.is_moving() {
            undoing = undo::plan(dir, &catalog::stored_view(dir)?)?;
        }
    } else {
        launch::end_processes(dir);
    }
    let stashes = custody::after_the_end(dir)?;
    files::replace(&dir.undoing_marker(), "")?;
    // Stored first: from here on, the run's store has the only copy of its change.
    client::command(dir, &agents_host::random_id(), &Command::Undo { tree: undoing.tree.clone() })?;
    let rescued = undoing.carry_out(dir)?;
    files::remove_tree(&dir.undoing_marker())?;
    Ok(TakenBack { undoing, stashes, rescued, kept_on: None })
}
