//! The slow work: snapshots, checks and the receipt. Each job runs on its own thread and comes back as an input.

use super::Signal;
use crate::host::snapshot::Checkout;
use crate::host::{checks, clock, sweep};
use crate::store::engine::Engine;
use crate::store::run_dir::RunDir;
use crate::{custody, files};
use agents_core::Result;
use agents_core::approval::Receipt;
use agents_core::limits::{CHECK_OUTPUT_BYTES, CHECK_PASSES, DIFFSTAT_BYTES, PATCH_BYTES, PATCH_SINCE_BYTES};
use agents_core::manifest::Manifest;
use agents_core::policy::results;
use agents_core::prompt::{Diff, Evidence, Texts};
use agents_core::text;
use agents_core::workflow::{Candidate, CheckResult, Job, JobOutcome, Record, Run, Stage};
use std::collections::BTreeSet;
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
            dir: engine.dir.clone(),
            manifest: engine.manifest.clone(),
            run: engine.run().clone(),
        };
        let (signals, turn) = (self.signals.clone(), self.turn.clone());
        std::thread::spawn(move || {
            let _turn = turn.lock();
            let _ = signals.blocking_send(Signal::Job { id, result: work.perform(job, &history) });
        });
        Ok(())
    }

    pub fn cancel(&self, dir: &RunDir) {
        self.wanted.store(0, Ordering::SeqCst);
        let owner = dir.path.clone();
        std::thread::spawn(move || sweep::end_marked(&owner, Some(checks::PART)));
    }
}

impl Work {
    fn perform(&self, job: Job, history: &[Record]) -> Result<JobOutcome> {
        let repository = self.manifest.workspace.repository.as_ref();
        let checkout = repository.map(|repository| custody::workspace(&self.dir, repository)).transpose()?;
        let timeout = Duration::from_secs(self.manifest.plan.silence_seconds);
        let checkout = checkout.map(|checkout| checkout.with_timeout(timeout));
        match job {
            Job::Snapshot if self.run.stage == Stage::Preparing => {
                let tree = repository.map(|repository| custody::begin(&self.dir, repository, timeout)).transpose()?;
                Ok(JobOutcome::Snapshot { tree })
            }
            Job::Snapshot => Ok(JobOutcome::Snapshot { tree: checkout.as_ref().map(Checkout::snapshot).transpose()? }),
            Job::Inspect => self.inspect(checkout.as_ref()).map(JobOutcome::Inspected),
            Job::PublishReceipt => {
                let receipt = Receipt::of(&self.manifest, &self.run, history, clock::rfc3339(clock::now()));
                // A receipt must not vouch for texts that can no longer be read.
                let texts = receipt.reports.iter().map(|report| &report.sha256).chain(&receipt.message_sha256);
                texts.chain([&receipt.brief_sha256]).try_for_each(|digest| self.dir.text(digest).map(drop))?;
                Ok(JobOutcome::Published { receipt: self.dir.publish_receipt(&receipt)? })
            }
        }
    }

    /// Runs the checks until they leave the tree alone, so that the tree under review is the one they passed on.
    fn inspect(&self, checkout: Option<&Checkout>) -> Result<Candidate> {
        let snapshot = || checkout.map(Checkout::snapshot).transpose();
        let (mut tree, mut outcomes) = (snapshot()?, Vec::new());
        let (mut rewritten, mut unsettled) = (false, false);
        for pass in (1..=CHECK_PASSES).take_while(|_| !self.manifest.plan.checks.is_empty()) {
            outcomes = self.run_checks()?;
            let after = snapshot()?;
            if after == tree {
                break;
            }
            tree = after;
            rewritten = true;
            unsettled = pass == CHECK_PASSES;
        }
        let mut evidence = Evidence { check_output: self.explain_failures(&outcomes)?, ..Evidence::default() };
        let paths = match (checkout, &self.run.base, &tree) {
            (Some(checkout), Some(base), Some(tree)) => self.describe(checkout, base, tree, &mut evidence)?,
            _ => Default::default(),
        };
        let checks = outcomes.into_iter().map(|(result, _)| result).collect();
        Ok(Candidate { tree, paths, checks, rewritten, unsettled, evidence: self.dir.put_json(&evidence)? })
    }

    fn run_checks(&self) -> Result<Vec<(CheckResult, String)>> {
        let (plan, directory) = (&self.manifest.plan, &self.manifest.workspace.directory);
        let wanted = plan.checks.iter().take_while(|_| self.wanted.load(Ordering::SeqCst) == self.id);
        wanted
            .map(|check| checks::run(check, directory, &self.dir.path, Duration::from_secs(plan.check_seconds)))
            .collect()
    }

    fn explain_failures(&self, outcomes: &[(CheckResult, String)]) -> Result<Vec<String>> {
        let room = CHECK_OUTPUT_BYTES / outcomes.iter().filter(|(result, _)| !result.passed()).count().max(1);
        let explain = |(number, (result, output)): (usize, &(CheckResult, String))| {
            if result.passed() {
                return Ok(String::new());
            }
            let plain = text::without_escapes(output);
            let excerpt = results::excerpt(&plain, room);
            if excerpt == plain.trim_end() {
                return Ok(excerpt);
            }
            let log = self.dir.shared().join(format!("round-{}-check-{number}.log", self.run.round));
            files::replace(&log, output).map(|()| format!("{excerpt}\n[The whole output is in {}]", log.display()))
        };
        (1..).zip(outcomes).map(explain).collect()
    }

    /// The git calls do not depend on each other, and the next role is waiting, so they run side by side.
    fn describe(
        &self,
        checkout: &Checkout,
        base: &str,
        tree: &str,
        evidence: &mut Evidence,
    ) -> Result<agents_core::activation::PathCounts> {
        let looked_at: BTreeSet<_> =
            self.run.roles.values().filter_map(|role| role.last_report.as_ref()?.tree.as_ref()).collect();
        std::thread::scope(|scope| {
            let kept = scope.spawn(|| checkout.keep(tree, self.run.head.as_deref()));
            let paths = scope.spawn(|| {
                let mut counts = agents_core::activation::PathCounts::default();
                for change in checkout.changes(base, tree)? {
                    let plain = [&change.old_mode, &change.new_mode]
                        .iter()
                        .all(|mode| matches!(mode.as_str(), "100644" | "000000"));
                    counts.add(&change.path.to_string_lossy(), plain);
                }
                Ok(counts)
            });
            let since = scope.spawn(|| {
                let since =
                    |earlier: &String| Ok((earlier.clone(), self.diff(checkout, earlier, tree, PATCH_SINCE_BYTES)?));
                looked_at.into_iter().map(since).collect::<Result<_>>()
            });
            evidence.change = Some(self.diff(checkout, base, tree, PATCH_BYTES)?);
            evidence.since = since.join().expect("git calls do not panic")?;
            kept.join().expect("git calls do not panic")?;
            paths.join().expect("git calls do not panic")
        })
    }

    fn diff(&self, checkout: &Checkout, from: &str, to: &str, room: usize) -> Result<Diff> {
        let flags = ["-M", "--stat=100,70,40", "--stat-graph-width=10", "--patch", "--submodule=diff"];
        let output = crate::host::process::stdout(&mut checkout.diff_tree(&flags, from, to), b"")?;
        let output = String::from_utf8_lossy(&output);
        let (stat, patch) = output.split_once("\n\n").unwrap_or((&output, ""));
        let shown = text::head_in_json(patch, room).to_owned();
        let rest =
            (shown.len() < patch.len()).then(|| self.dir.shared().join(format!("{}-{}.patch", &from[..12], &to[..12])));
        if let Some(file) = &rest {
            files::replace(file, patch)?;
        }
        Ok(Diff { stat: text::clip(stat, DIFFSTAT_BYTES), patch: shown, rest })
    }
}
