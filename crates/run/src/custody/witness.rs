//! A run's records: one of the folder that it writes in, and one of the user's checkout if it works elsewhere and
//! nothing keeps it out.

use super::adoption;
use super::record::{Earlier, Period, Record};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_core::manifest::Manifest;
use agents_git::snapshot::{Checkout, Name};
use agents_host::files;
use std::path::PathBuf;

/// Their folders, in the run's.
pub(super) const RECORDS: [&str; 2] = ["record", "origin-record"];

/// What the implementer, or the broker, is about to do.
pub enum Call {
    /// `write` or `edit`, on this file, with its links resolved.
    Tool(PathBuf),
    Command,
    Checks,
}

#[derive(Default)]
pub struct Witness {
    /// That of the workspace first. A run outside git, or one that only reviews, has none.
    records: Vec<Record>,
}

/// Each checkout that has a record, with that record's folder and whether the checkout is the user's.
fn places(dir: &RunDir, manifest: &Manifest) -> Result<Vec<(Checkout, PathBuf, bool)>> {
    let is_at_work = manifest.plan.writes() && !dir.shelved_marker().exists();
    let Some(repository) = manifest.workspace.repository.as_ref().filter(|_| is_at_work) else {
        return Ok(Vec::new());
    };
    let (in_place, mut places) = (repository.worktree_branch.is_none(), Vec::new());
    if repository.root.join(".git").exists() {
        places.push((super::workspace(dir, repository)?, dir.path.join(RECORDS[0]), in_place));
    }
    if manifest.plan.confinement().is_lacking() {
        places.push((super::origin(dir, repository)?, dir.path.join(RECORDS[1]), true));
    }
    Ok(places)
}

impl Witness {
    /// For a run whose checkouts have just recorded their start.
    pub(super) fn begin(dir: &RunDir, manifest: &Manifest) -> Result<()> {
        places(dir, manifest)?.into_iter().try_for_each(|(checkout, folder, is_users)| {
            let (head, files) =
                checkout.start().map(|it| (it.head.clone(), it.base.clone())).expect("it has just begun");
            Record::begin(checkout, &folder, (head.as_deref(), &files), is_users, &Earlier::default())
        })
    }

    /// For a run that has a base. It has looked at nothing yet.
    pub fn open(dir: &RunDir, manifest: &Manifest) -> Result<Self> {
        for (checkout, folder, is_users) in places(dir, manifest)?.into_iter().filter(|it| !Record::exists(&it.1)) {
            let _alone = files::lock(&folder.with_extension("lock"))?;
            if !Record::exists(&folder) {
                adoption::adopt(dir, &catalog::stored_view(dir)?, checkout, &folder, is_users)?;
            }
        }
        Self::existing(dir, manifest)
    }

    /// As [`Self::open`], but a run of an earlier release is given no record.
    pub fn existing(dir: &RunDir, manifest: &Manifest) -> Result<Self> {
        let places = places(dir, manifest)?.into_iter().filter(|(_, folder, _)| Record::exists(folder));
        Ok(Self { records: places.map(|(checkout, folder, _)| Record::open(checkout, &folder)).collect() })
    }

    /// For a process that stays, and is told of every call.
    pub fn watching(mut self) -> Self {
        self.records.iter_mut().for_each(Record::watch);
        self
    }

    pub fn looked(mut self) -> Result<Self> {
        self.records.iter_mut().try_for_each(Record::look).map(|()| self)
    }

    pub fn enter(&mut self, call: &Call) -> Result<()> {
        let period = match call {
            Call::Tool(path) => Period::Tools([Name(path.clone())].into()),
            Call::Command => Period::Command,
            Call::Checks => Period::Checks,
        };
        self.records.iter_mut().try_for_each(|record| record.enter(period.clone()))
    }

    /// No call runs any more. `has_jobs` says whether one has left a process running, if the caller can tell.
    pub fn leave(&mut self, has_jobs: Option<bool>) -> Result<()> {
        self.records.iter_mut().try_for_each(|record| record.leave(has_jobs))
    }

    pub fn during<T>(&mut self, call: &Call, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.enter(call)?;
        let outcome = work();
        self.leave(None).and(outcome)
    }

    /// The record of the user's checkout. Call it after a look.
    pub fn users(&mut self) -> Option<&mut Record> {
        self.records.iter_mut().find(|record| record.state.keeps_copies)
    }

    /// The record of the folder that the run writes in.
    pub fn of(&mut self, manifest: &Manifest) -> Option<&mut Record> {
        self.records.iter_mut().find(|record| record.root() == manifest.workspace.checkout())
    }
}
