//! The whole of `undo`.

use super::deliver::recover;
use crate::land;
use crate::land::undo::{self, Undoing};
use crate::person::{Person, Question};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use crate::{client, custody, launch};
use agents_base::Result;
use agents_core::wire::Command;
use agents_git::snapshot::Stash;

/// Ends the run, and takes its change out of the user's files. Gives what was done, and the stash entries put back.
pub fn take_back(dir: &RunDir, person: &dyn Person) -> Result<(Undoing, Vec<Stash>)> {
    let _turn = land::take_turn(&dir.path, person)?;
    recover(dir)?;
    let (session, before) = (dir.session(), client::view(dir)?);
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
    // Stored first: from here on, the run's store has the only copy of its change.
    client::command(dir, &agents_host::random_id(), &Command::Undo { tree: undoing.tree.clone() })?;
    undoing.carry_out(dir)?;
    let stashes = custody::put_back_stashes(dir)?;
    Ok((undoing, stashes))
}
