//! Which run a command means.

use crate::land::side_branch;
use crate::operator::require_operator;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::view::RunView;

/// What the command line says of the run, which may be nothing.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    pub session: Option<&'a str>,
    pub run: Option<&'a str>,
}

impl Named<'_> {
    pub fn is_given(&self) -> bool {
        self.session.is_some() || self.run.is_some()
    }

    pub fn select(&self) -> Result<RunDir> {
        let select = || catalog::select(self.session, self.run);
        let is_in_place = |dir: &RunDir| dir.header().map_or(true, |header| header.project.exists());
        let dir = match select() {
            Ok(dir) if is_in_place(&dir) => dir,
            _ => crate::land::follow_moved_project().and_then(|()| select())?,
        };
        if let Some(workspace) = dir.header().ok().and_then(|header| header.workspace) {
            crate::custody::note_own_output(&dir, &workspace);
        }
        Ok(dir)
    }

    /// For a command that changes the run, which only a person may give.
    pub fn select_as_operator(&self, action: &str) -> Result<RunDir> {
        require_operator(action)?;
        let dir = self.select()?;
        dir.manifest().map(|_| dir)
    }

    /// As [`Self::select`], except that with no name given it passes over a landed run or a review for one that waits to be.
    /// With `publishes`, a branch that is not yet in its pull request still waits, so a second try means the same run.
    pub fn select_to_land(&self, publishes: bool) -> Result<RunDir> {
        let usual = self.select_as_operator("land");
        let looked_at = |dir: &RunDir| {
            let mut view = catalog::stored_view(dir).ok()?;
            crate::land::forget_lost_landing(dir, &mut view);
            Some(view)
        };
        let is_unpublished = |dir: &RunDir, view: &RunView| {
            let (side, landing) = (side_branch::latest(dir).ok().flatten(), view.run.landing.as_ref());
            let side = side.filter(|side| publishes && side.merged.is_none() && side.last_round == view.run.round);
            side.zip(landing).is_some_and(|(side, it)| side.url.is_none() || side.pushed.as_ref() != Some(&it.commit))
        };
        let is_landed = |dir: &RunDir| {
            looked_at(dir).is_some_and(|it| (it.is_landed() || !it.manifest.plan.writes()) && !is_unpublished(dir, &it))
        };
        let is_in_doubt = usual.as_ref().map_or_else(|error| error.code == "session_ambiguous", is_landed);
        if self.is_given() || !is_in_doubt {
            return usual;
        }
        // An earlier review is of the user's own edits, which they may have dropped since.
        let is_meant = |view: &RunView| {
            view.manifest.plan.writes() || usual.as_ref().map_or(true, |dir| dir.path == view.manifest.coord)
        };
        let waits = |view: &RunView| view.has_change_to_land() && view.run.undone.is_none() && is_meant(view);
        let here = agents_host::paths::project(None)?;
        let is_waiting =
            |dir: &RunDir| catalog::concerns(dir, &here) && catalog::stored_view(dir).is_ok_and(|it| waits(&it));
        if catalog::all().iter().any(is_waiting) { self.select_one_that("land", waits) } else { usual }
    }

    /// For a command that must not guess: with no name given, the project's only run that `fits`.
    pub fn select_one_that(&self, action: &str, fits: impl Fn(&RunView) -> bool) -> Result<RunDir> {
        require_operator(action)?;
        if self.is_given() {
            return self.select_as_operator(action);
        }
        let here = agents_host::paths::project(None)?;
        let mut runs = catalog::all();
        runs.retain(|dir| catalog::concerns(dir, &here) && catalog::stored_view(dir).is_ok_and(|view| fits(&view)));
        if runs.len() < 2 {
            return runs.pop().map_or_else(|| self.select_as_operator(action), Ok);
        }
        let names: Vec<_> = runs
            .iter()
            .map(|dir| {
                let title = catalog::stored_view(dir).and_then(|view| dir.title(&view)).unwrap_or_default();
                format!("{}  {}  {title}", dir.short_id(), dir.session())
            })
            .collect();
        let message = format!("`{action}` fits several runs, so nothing was done:\n  {}", names.join("\n  "));
        let sessions: Vec<_> = runs.iter().map(RunDir::session).collect();
        Err(Error::refused("session_ambiguous", message, "Name the one you mean.").with("sessions", sessions))
    }
}
