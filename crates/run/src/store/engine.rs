//! The state machine joined to its database: an input counts only once it is committed.

use super::database::{CommandRecord, Database};
use super::run_dir::RunDir;
use super::spending;
use agents_base::error::IoContext;
use agents_base::ids::{Digest, Id};
use agents_base::{Error, Result, receipt};
use agents_core::manifest::Manifest;
use agents_core::prompt::{self, Texts};
use agents_core::usage::Spending;
use agents_core::view::{Live, RECENT_EVENTS};
use agents_core::wire::Command;
use agents_core::workflow::{Event, Input, Run, Stage, Step};
use agents_host::files;
use agents_host::liveness::Lock;

pub struct Engine {
    pub dir: RunDir,
    pub manifest: Manifest,
    pub database: Database,
    /// Whether it may wait for the catalogue's lock. A broker has others to answer, and refuses instead.
    pub may_wait: bool,
    run: Run,
    recent: Vec<Event>,
    _writer: std::fs::File,
}

fn is_finished(run: &Run) -> bool {
    run.end.is_some() || run.stage == Stage::Ready
}

impl Engine {
    pub fn open(dir: &RunDir) -> Result<Self> {
        // Read first, so that no lock file is made in a run that is not ours.
        dir.manifest()?;
        let writer = dir.lock(Lock::Writer)?;
        // The manifest goes first: by its version, an older release knows to leave the whole run alone.
        let manifest = dir.upgraded_manifest()?;
        let database = Database::open(&dir.database())?;
        let (run, recent) = (database.run()?, database.recent_events()?);
        let _ = spending::begin(dir, &run);
        Ok(Self { dir: dir.clone(), manifest, database, may_wait: true, run, recent, _writer: writer })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn live(&self) -> Live {
        Live { run: self.run.clone(), status: self.run.status(&self.manifest.plan, true), recent: self.recent.clone() }
    }

    /// On an error nothing has changed: a refusal comes from the workflow, anything else from the disk.
    pub fn feed(&mut self, input: Input, now: u64) -> Result<Step> {
        self.apply(input, now, None)
    }

    /// Gives `None` if this very command was accepted before.
    pub fn command(&mut self, id: Id, command: Command, now: u64) -> Result<Option<Step>> {
        let fingerprint = receipt::digest(&command);
        match self.database.command(&id)? {
            Some(earlier) if earlier.fingerprint == fingerprint => return Ok(None),
            Some(earlier) => {
                let message = format!("The command id {id} was used for a different {} command.", earlier.action);
                return Err(Error::refused(
                    "command_id_conflict",
                    message,
                    "Give a new --command-id, or leave it out.",
                ));
            }
            None => {}
        }
        if let Command::Send { role, text, .. } = &command {
            prompt::require_room(&self.run, &self.dir.json(&self.manifest.brief)?, role, text, &self.dir)?;
        }
        let delivery = if let Command::Send { delivery, .. } = command { Some(delivery) } else { None };
        let record =
            CommandRecord { id, fingerprint, action: command.action().into(), role: command.role(), delivery, at: now };
        let command: Command<Digest> = command.map_text(|text| self.dir.put_text(&text))?;
        self.apply(Input::Command(command), now, Some(record)).map(Some)
    }

    fn apply(&mut self, input: Input, now: u64, command: Option<CommandRecord>) -> Result<Step> {
        let is_progress = matches!(input, Input::Progress { .. });
        match &input {
            _ if is_progress => {}
            // It may hold a check, and that a key.
            Input::Command(command) => tracing::debug!(command = command.action(), role = %command.role()),
            // Any other holds digests in place of texts.
            _ => tracing::debug!(?input),
        }
        let mut next = self.run.clone();
        let mut step = next.handle(&self.manifest.plan, input, now)?;
        if !is_progress || !step.events.is_empty() {
            self.commit(&next, &mut step, command.as_ref())?;
        }
        for event in &step.events {
            let role = event.role.as_ref().map(tracing::field::display);
            tracing::info!(event.sequence, event.round, role, event.status, "{}", event.event);
        }
        self.run = next;
        self.recent.extend(step.events.iter().cloned());
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_EVENTS));
        Ok(step)
    }

    fn commit(&mut self, next: &Run, step: &mut Step, command: Option<&CommandRecord>) -> Result<()> {
        let marker = self.dir.finished_marker();
        let reopens = is_finished(&self.run) && !is_finished(next);
        // A run that writes again takes its checkout back, and no other may slip in between check and commit.
        let claim = || super::catalog::claim_checkout(&self.manifest.workspace, Some(&self.dir), self.may_wait);
        let _claim = (reopens && self.manifest.plan.writes()).then(claim).transpose()?;
        if reopens && marker.exists() {
            std::fs::remove_file(&marker).at("remove", &marker)?;
        }
        self.database.commit(next, step, command)?;
        if Spending::from(&next.usage()) != Spending::from(&self.run.usage()) {
            // The database has the totals, and the step stands without their time.
            let _ = spending::note(&self.dir, next);
        }
        if is_finished(next) && !is_finished(&self.run) {
            // Only a shortcut: without it, scans open the database.
            let _ = files::open_private(&marker);
        }
        Ok(())
    }
}
