//! Brings a run's record and files up to what has happened: a landing, one that was cut off, or a merge.

use super::catch_up;
use crate::client;
use crate::land::{self, target};
use crate::person::Person;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::ids::Id;
use agents_core::wire::Command;
use agents_core::workflow::Landing;

pub(super) fn record(dir: &RunDir, landing: &Landing) -> Result<()> {
    client::command(dir, &agents_host::random_id(), &Command::Land { landing: landing.clone() })?;
    land::close(dir)
}

/// Finishes or takes back a landing that was cut off. Of a repair, it gives the command that is still due.
pub(super) fn recover_files(dir: &RunDir) -> Result<Option<(Id, Command)>> {
    let Some(repository) = dir.manifest()?.workspace.repository else { return Ok(None) };
    land::recover(dir, &repository)?.map_or(Ok(()), |landing| record(dir, &landing))?;
    land::repair::recover(dir)
}

/// Deals with a landing or a repair that was cut off.
pub fn recover(dir: &RunDir) -> Result<()> {
    recover_files(dir)?.map_or(Ok(()), |(id, command)| client::command(dir, &id, &command).map(drop))
}

/// For a command that sets the run going, which must not take a half-made repair for somebody's edit.
pub fn settle(dir: &RunDir, person: &dyn Person) -> Result<()> {
    if !land::repair::is_noted(dir) {
        return Ok(());
    }
    let _turn = land::take_turn(&dir.path, person)?;
    recover(dir)
}

/// A follow-up starts from where the pull request has got to.
pub fn before_message(dir: &RunDir, person: &dyn Person) -> Result<()> {
    settle(dir, person)?;
    let view = catalog::stored_view(dir)?;
    let landed = view.manifest.workspace.repository.as_ref().filter(|_| view.is_landed());
    let Some((repository, _)) = landed.zip(catch_up::open_branch(dir)?) else { return Ok(()) };
    let _turn = land::take_turn(&dir.path, person)?;
    catch_up::as_far_as_known(dir, &target::checkout(dir, repository)?, person).map(drop)
}
