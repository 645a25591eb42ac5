//! A round that resolves an obstacle, written down before its files are touched. Whoever comes next finishes it, so
//! that a half-made merge never passes for somebody's edit.

use super::rebase::bring_files;
use super::turn::lock_runs;
use crate::custody::{self, Witness};
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::{RunDir, damaged};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_base::ids::{Digest, Id};
use agents_core::roles::RoleId;
use agents_core::view::RunView;
use agents_core::wire::Command;
use agents_core::workflow::{Delivery, Rebase};
use agents_git::disk::{Disk, Step};
use agents_git::snapshot::Checkout;
use agents_git::{git, rewrite};
use agents_host::{files, signals};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const FORMAT: Format<JsonStep> = Format { name: "repair record", first: 1, steps: &[] };

#[derive(Serialize, Deserialize)]
pub struct Repair {
    /// What is to change in the run's files.
    pub steps: Vec<Step>,
    /// A tree that has those files.
    pub tree: String,
    /// The run's new base and its commit. A hook's edits leave the base as it is.
    pub onto: Option<(String, String)>,
    /// For the implementer.
    pub text: String,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// It holds for this approval alone.
    receipt: Digest,
    /// Of its command, so that the round is opened once.
    id: Id,
    repair: Repair,
}

fn path(dir: &RunDir) -> PathBuf {
    dir.path.join("repair.json")
}

impl Repair {
    /// Changes the files, and gives the command that opens the round.
    pub(super) fn begin(
        self,
        dir: &RunDir,
        view: &RunView,
        receipt: &Digest,
        workspace: &Checkout,
    ) -> Result<(Id, Command)> {
        // What stands in the way is found before anything is promised.
        bring_files(dir, workspace, &self.steps)?;
        let (version, id) = (FORMAT.current(), agents_host::random_id());
        let stored = Stored { version, receipt: receipt.clone(), id, repair: self };
        let write = || files::replace(&path(dir), serde_json::to_vec(&stored).expect("plain data"));
        Ok((stored.id.clone(), stored.repair.carry_out(dir, view, workspace, write)?))
    }

    fn carry_out(
        &self,
        dir: &RunDir,
        RunView { manifest, run, .. }: &RunView,
        workspace: &Checkout,
        first: impl FnOnce() -> Result<()>,
    ) -> Result<Command> {
        let watch = signals::catch();
        let _no_run_starts = lock_runs(&watch)?;
        catalog::require_no_writer(&workspace.root, Some(dir))?;
        let mut witness = Witness::open(dir, manifest)?.looked()?;
        first()?;
        // A file that is at neither end of its step has been edited since the first try.
        let (disk, mut due) = (Disk::at(workspace, &self.steps)?, self.steps.clone());
        due.retain(|step| disk.holds(&step.path, &step.from));
        let bring = || bring_files(dir, workspace, &due)?.carry_out(workspace, dir, &self.tree, &watch);
        let text = self.text.clone();
        let Some((base, head)) = self.onto.clone() else {
            witness.during(&custody::Call::Command, bring)?;
            return Ok(Command::Send { role: RoleId::implementer(), text, delivery: Delivery::Steer });
        };
        bring()?;
        let (written, record) = (self.steps.iter().map(|step| step.path.clone()).collect(), witness.of(manifest));
        if manifest.plan.options.worktree {
            git::line(&workspace.root, &["reset", "--quiet", "--mixed", &head])?;
            record.map(|record| record.count_from_here(&written)).transpose()?;
        } else {
            record.map(|record| record.rebase(&base, &written)).transpose()?;
        }
        workspace.keep(&base, run.head.as_deref())?;
        Ok(Command::Repair { onto: Rebase { base, head }, text })
    }
}

/// It may have been finished since.
pub fn is_noted(dir: &RunDir) -> bool {
    path(dir).exists()
}

/// Finishes the files of a repair that was cut off, and gives the command that opens its round.
pub fn recover(dir: &RunDir) -> Result<Option<(Id, Command)>> {
    if !is_noted(dir) {
        return Ok(None);
    }
    let bytes = std::fs::read(path(dir)).at("read", &path(dir))?;
    let Stored { version, receipt, id, repair } =
        serde_json::from_slice(&bytes).map_err(|cause| damaged(&path(dir), cause))?;
    FORMAT.steps_from(&path(dir), version.into())?;
    let view = catalog::stored_view(dir)?;
    let is_due = view.run.approval.as_ref().is_some_and(|approval| approval.receipt == receipt)
        && Database::read(&dir.database(), |database| database.command(&id))?.is_none();
    let Some(repository) = view.manifest.workspace.repository.as_ref().filter(|_| is_due) else {
        return files::remove_tree(&path(dir)).map(|()| None);
    };
    let workspace = custody::workspace(dir, repository)?;
    rewrite::tidy(&workspace, dir)?;
    Ok(Some((id, repair.carry_out(dir, &view, &workspace, || Ok(()))?)))
}
