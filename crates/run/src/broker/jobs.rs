//! The slow work: snapshots, checks and the receipt. Each job runs on its own thread and comes back as an input.

use super::Signal;
use crate::custody::Witness;
use crate::inspection::{self, Subject, reproducers, unread};
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use crate::{custody, land};
use agents_base::limits::CONCERN_NAMES;
use agents_base::observation::some_of;
use agents_base::{Error, PROGRAM, Result};
use agents_core::approval::Receipt;
use agents_core::manifest::Manifest;
use agents_core::prompt::Texts;
use agents_core::workflow::{Input, Job, JobOutcome, Rebase, Record, Run, Stage};
use agents_evidence::runner;
use agents_git::git;
use agents_host::{clock, sweep};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub struct Jobs {
    signals: tokio::sync::mpsc::Sender<Signal>,
    /// The job whose result is still wanted.
    wanted: Arc<AtomicU64>,
    /// Held by a job's thread, so that a cancelled job's clean-up cannot hit the next one's checks.
    turn: Arc<Mutex<()>>,
}

struct Work {
    id: u64,
    wanted: Arc<AtomicU64>,
    signals: tokio::sync::mpsc::Sender<Signal>,
    dir: RunDir,
    manifest: Manifest,
    run: Run,
}

impl Jobs {
    pub fn new(signals: tokio::sync::mpsc::Sender<Signal>) -> Self {
        Self { signals, wanted: Arc::default(), turn: Arc::default() }
    }

    pub fn start(&self, id: u64, job: Job, engine: &Engine) -> Result<()> {
        self.wanted.store(id, Ordering::SeqCst);
        let history = if job == Job::PublishReceipt { engine.database.history()? } else { Vec::new() };
        let work = Work {
            id,
            wanted: self.wanted.clone(),
            signals: self.signals.clone(),
            dir: engine.dir.clone(),
            manifest: engine.manifest.clone(),
            run: engine.run().clone(),
        };
        let turn = self.turn.clone();
        std::thread::spawn(move || {
            let _turn = turn.lock();
            let result = catch_unwind(AssertUnwindSafe(|| work.perform(job, &history))).unwrap_or_else(|_| {
                let hint = format!("Resume with PI_TMUX_AGENTS_TRACE=1 set, and report it to the makers of {PROGRAM}.");
                Err(Error::external("internal_error", "A fault of ours ended the inspection.", hint))
            });
            let _ = work.signals.blocking_send(Signal::Job { id, result });
        });
        Ok(())
    }

    pub fn cancel(&self, dir: &RunDir) {
        self.wanted.store(0, Ordering::SeqCst);
        let owner = dir.path.clone();
        std::thread::spawn(move || sweep::end_marked(&owner, Some(runner::PART)));
    }
}

impl Work {
    /// The tree that the change is measured from, given the `files` at the start.
    fn base(&self, files: String) -> Result<String> {
        match self.manifest.plan.review.as_ref().map(|review| &review.base) {
            None => Ok(files),
            Some(None) => Ok(git::empty_tree(&files).into()),
            Some(Some(commit)) => {
                git::line(self.manifest.workspace.checkout(), &["rev-parse", &format!("{commit}^{{tree}}")])
            }
        }
    }

    fn inspect(&self, subject: &Subject, mut witness: Witness) -> Result<JobOutcome> {
        if let Some(onto) = self.switched(&mut witness)? {
            return Ok(JobOutcome::Switched { onto });
        }
        let mut candidate = inspection::inspect(subject, &mut witness)?;
        if let Some(onto) = self.switched(&mut witness.looked()?)? {
            return Ok(JobOutcome::Switched { onto });
        }
        let due: Vec<_> = self.run.reproductions.iter().filter(|it| it.is_due()).collect();
        let (tried, observed) = reproducers::run(subject, candidate.tree.as_deref(), &due)?;
        candidate.observed.extend(observed);
        Ok(JobOutcome::Inspected { candidate, tried })
    }

    fn reproduce(&self, subject: &Subject) -> Result<JobOutcome> {
        let untried: Vec<_> = self.run.reproductions.iter().filter(|it| it.state.is_none()).collect();
        let (tried, observed) = reproducers::run(subject, self.run.tree().map(String::as_str), &untried)?;
        Ok(JobOutcome::Reproduced { tried, observed })
    }

    /// The files are still those that were reviewed. An approval says how much of them was.
    fn unmoved(&self) -> Result<JobOutcome> {
        let unread = self.run.reviewer_approves().then(|| unread::facts(&self.dir, &self.run)).transpose()?;
        Ok(match unread.flatten() {
            Some(facts) => JobOutcome::PartlyReviewed { facts: self.dir.put_json(&facts)? },
            None => JobOutcome::Snapshot { tree: self.run.tree().cloned() },
        })
    }

    /// What the change is to be measured from, if the checkout that the run writes in has been put on another branch.
    fn switched(&self, witness: &mut Witness) -> Result<Option<Rebase>> {
        let (Some(record), Some(base), Some(head)) = (witness.of(&self.manifest), &self.run.base, &self.run.head)
        else {
            return Ok(None);
        };
        Ok(record.switched_base(base, head)?.map(|(base, head)| Rebase { base, head }))
    }

    fn perform(&self, job: Job, history: &[Record]) -> Result<JobOutcome> {
        let repository = self.manifest.workspace.repository.as_ref();
        let timeout = Duration::from_secs(self.manifest.plan.options.silence_seconds);
        let open =
            |repository| custody::workspace(&self.dir, repository).map(|checkout| checkout.with_timeout(timeout));
        match job {
            Job::Snapshot if self.run.stage == Stage::Preparing => {
                let tree =
                    repository.map(|repository| custody::begin(&self.dir, &self.manifest, repository)).transpose()?;
                Ok(JobOutcome::Snapshot { tree: tree.map(|files| self.base(files)).transpose()? })
            }
            // Its checks and its patch were of a snapshot, which no writer beside it can move.
            Job::Snapshot if !self.manifest.plan.writes() => self.unmoved(),
            Job::Snapshot => {
                let (Some(checkout), Some(reviewed)) = (repository.map(open).transpose()?, self.run.tree()) else {
                    return Ok(JobOutcome::Snapshot { tree: None });
                };
                let tree = checkout.snapshot()?;
                if tree == *reviewed {
                    return self.unmoved();
                }
                let moved: Vec<_> = checkout.changes(reviewed, &tree)?.into_iter().map(|change| change.path).collect();
                Ok(JobOutcome::Moved {
                    paths: self.dir.put_text(&some_of(&agents_base::paths::names(&moved), CONCERN_NAMES))?,
                })
            }
            Job::FollowUp => {
                let start = |repository| land::start_follow_up(&self.dir, repository);
                Ok(JobOutcome::FollowedUp { onto: repository.map(start).transpose()?.flatten() })
            }
            Job::Inspect | Job::Reproduce => {
                repository.into_iter().try_for_each(custody::take_git_back)?;
                // Before the checkout is opened: a run of an earlier release may only now be given its start.
                let witness =
                    (job == Job::Inspect).then(|| Witness::open(&self.dir, &self.manifest)?.looked()).transpose()?;
                let checkout = repository.map(open).transpose()?;
                let on_phase =
                    |phase| drop(self.signals.blocking_send(Signal::Input(Input::JobPhase { job: self.id, phase })));
                let subject = Subject {
                    dir: &self.dir,
                    manifest: &self.manifest,
                    run: &self.run,
                    checkout: checkout.as_ref(),
                    is_wanted: &|| self.wanted.load(Ordering::SeqCst) == self.id,
                    on_phase: &on_phase,
                };
                witness.map_or_else(|| self.reproduce(&subject), |witness| self.inspect(&subject, witness))
            }
            Job::PublishReceipt => {
                let receipt = Receipt::of(&self.manifest, &self.run, history, clock::rfc3339(clock::now()), &self.dir)?;
                // A receipt must not vouch for texts that can no longer be read.
                let texts = receipt.reports.iter().map(|report| &report.sha256).chain(&receipt.message_sha256);
                texts.chain([&receipt.brief_sha256]).try_for_each(|digest| self.dir.text(digest).map(drop))?;
                Ok(JobOutcome::Published { receipt: self.dir.publish_receipt(&receipt)? })
            }
        }
    }
}
