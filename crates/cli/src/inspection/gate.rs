//! The user's checks on the run's files, and what their outcome means.

use super::Subject;
use super::evidence::Inquiry;
use crate::host::checks::{self, Ran, Runner};
use crate::trial::{self, Purpose, TrialCopy, View};
use agents_base::gate::{CheckResult, GateOutcome};
use agents_base::limits::{CHECK_OUTPUT_BYTES, CHECK_PASSES};
use agents_base::observation::{ConcernCode, Facts, Observation};
use agents_base::{Result, text};
use agents_evidence::judge::{self, Blame, Findings};
use agents_git::snapshot::{Checkout, Survey};
use agents_host::files;
use std::path::PathBuf;
use std::time::SystemTime;

pub struct Gate {
    /// The files as the checks left them; absent outside git.
    pub survey: Option<Survey>,
    pub checks: Vec<CheckResult>,
    /// For each check, the useful part of its output if it failed.
    pub check_output: Vec<String>,
    /// The checks changed files.
    pub rewritten: bool,
    /// The files that they still changed on the last pass.
    pub unsettled: Vec<PathBuf>,
    pub outcome: GateOutcome,
    pub observations: Vec<Observation>,
    pub tests_detect_change: Option<bool>,
    pub not_established: Vec<String>,
}

/// The checks' latest run on the run's own files.
struct Attempt<'a> {
    subject: &'a Subject<'a>,
    runner: Runner<'a>,
    /// The commit under the files.
    head: Option<&'a str>,
    survey: Option<Survey>,
    ran: Vec<Ran>,
    rewritten: bool,
    unsettled: Vec<PathBuf>,
}

pub fn run(subject: &Subject, head: Option<&str>) -> Result<Gate> {
    let (dir, manifest, began) = (subject.dir, subject.manifest, SystemTime::now());
    let runner = Runner { plan: &manifest.plan, owner: &dir.path, part: checks::PART, wanted: subject.is_wanted };
    let mut attempt =
        Attempt { subject, runner, head, survey: None, ran: Vec::new(), rewritten: false, unsettled: Vec::new() };
    attempt.survey = attempt.look()?;
    attempt.settle()?;
    let mut observations = Vec::new();
    let mut blames = attempt.blames()?;
    if blames.iter().flatten().any(|blame| matches!(blame, Blame::New(_))) && attempt.may_try_again() {
        observations.extend(attempt.try_again(&mut blames)?);
    }

    let outcome = judge::gate_outcome(&blames);
    let mut findings = Findings::default();
    if attempt.unsettled.is_empty() && matches!(outcome, GateOutcome::Passed | GateOutcome::KnownFailures) {
        findings = attempt.inquiry().map(|inquiry| inquiry.findings(began)).transpose()?.unwrap_or_default();
        findings.note_known_failures(&blames);
    }
    observations.extend(findings.observations);
    Ok(Gate {
        check_output: attempt.explain_failures(&blames)?,
        survey: attempt.survey,
        checks: attempt.ran.into_iter().map(|ran| ran.result).collect(),
        rewritten: attempt.rewritten,
        unsettled: attempt.unsettled,
        outcome,
        observations,
        tests_detect_change: findings.tests_detect_change,
        not_established: findings.not_established,
    })
}

impl Attempt<'_> {
    fn look(&self) -> Result<Option<Survey>> {
        let look = |checkout: &Checkout| match self.subject.manifest.plan.reviewed_commit() {
            Some(commit) => {
                let tree = checkout.line(&["rev-parse", &format!("{commit}^{{tree}}")])?;
                Ok(Survey { tree, read: Vec::new(), left_out: Vec::new() })
            }
            None => checkout.survey(),
        };
        self.subject.checkout.map(look).transpose()
    }

    /// On the run's files; or in a trial copy of them, if the run may not write.
    fn run(&self, checks: &[String]) -> Result<Vec<Ran>> {
        let Subject { dir, manifest, checkout, .. } = *self.subject;
        let Some((source, survey)) = checkout.zip(self.survey.as_ref()).filter(|_| !manifest.plan.writes()) else {
            return self.runner.run_all(checks, &trial::worktree::site(dir, manifest));
        };
        let mut copy = TrialCopy::open(dir, manifest, source, Purpose::Checks, self.runner)?;
        copy.show(View { tree: &survey.tree, head: self.head, staged: true }, &[])?;
        self.runner.run_all(checks, &copy.site)
    }

    fn checks(&self) -> &[String] {
        self.subject.run.checks(&self.subject.manifest.plan)
    }

    /// Takes a new look, and gives the files that changed since the last.
    fn changed_meanwhile(&mut self) -> Result<Vec<PathBuf>> {
        if !self.subject.manifest.plan.writes() {
            return Ok(Vec::new());
        }
        let after = self.look()?;
        let before = std::mem::replace(&mut self.survey, after);
        let (Some(checkout), Some(before), Some(after)) = (self.subject.checkout, before, &self.survey) else {
            return Ok(Vec::new());
        };
        self.rewritten |= before.tree != after.tree;
        Ok(checkout.changes(&before.tree, &after.tree)?.into_iter().map(|change| change.path).collect())
    }

    /// Runs the checks until they leave the tree alone, so that the tree under review is the one they passed on.
    fn settle(&mut self) -> Result<()> {
        for _ in 0..if self.checks().is_empty() { 0 } else { CHECK_PASSES } {
            self.ran = self.run(self.checks())?;
            self.unsettled = self.changed_meanwhile()?;
            if self.unsettled.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn inquiry(&self) -> Option<Inquiry<'_>> {
        Inquiry::of(self.subject, self.runner, &self.survey.as_ref()?.tree, &self.ran)
    }

    /// For each check that failed, whose failure it is.
    fn blames(&self) -> Result<Vec<Option<Blame>>> {
        let experiments = self.subject.manifest.plan.experiments && self.unsettled.is_empty();
        match self.inquiry().filter(|_| experiments && self.ran.iter().any(|ran| !ran.result.passed())) {
            Some(inquiry) => inquiry.blames(),
            None => Ok(self.ran.iter().map(|ran| (!ran.result.passed()).then_some(Blame::Untried)).collect()),
        }
    }

    fn retry_marker(&self) -> Option<PathBuf> {
        self.inquiry().map(|inquiry| inquiry.lab.file_for("retried", inquiry.tree, &[]))
    }

    fn may_try_again(&self) -> bool {
        self.retry_marker().is_some_and(|marker| !marker.exists())
    }

    /// Before the implementer is blamed, runs once more each check that fails where the base does not.
    fn try_again(&mut self, blames: &mut Vec<Option<Blame>>) -> Result<Option<Observation>> {
        self.subject.progress("trying a failed check once more");
        let marker = self.retry_marker();
        let mut first_failures = Vec::new();
        for index in (0..blames.len()).filter(|index| matches!(blames[*index], Some(Blame::New(_)))) {
            let again = self.run(&self.checks()[index..=index])?.remove(0);
            first_failures.push((index, std::mem::replace(&mut self.ran[index], again)));
        }
        marker.iter().try_for_each(|marker| files::write_scratch(marker, ""))?;
        if !self.changed_meanwhile()?.is_empty() {
            self.settle()?;
        }
        *blames = self.blames()?;
        first_failures.retain(|(index, _)| matches!(blames[*index], None | Some(Blame::Known(..))));
        let commands: Vec<_> = first_failures.iter().map(|(_, first)| format!("`{}`", first.result.command)).collect();
        let tests = first_failures.iter().flat_map(|(index, first)| {
            let still = &self.ran[*index].tally.failed;
            first.tally.failed.keys().filter(|name| first.tally.runner && !still.contains_key(*name)).cloned()
        });
        let summary = format!("{} failed, and then passed on the same tree.", commands.join(" and "));
        let facts = Facts { summary, paths: Vec::new(), tests: tests.collect() };
        Ok((!commands.is_empty()).then_some(Observation { code: ConcernCode::FlakyCheck, facts }))
    }

    fn explain_failures(&self, blames: &[Option<Blame>]) -> Result<Vec<String>> {
        let (dir, round) = (self.subject.dir, self.subject.run.round);
        let room = CHECK_OUTPUT_BYTES / blames.iter().flatten().count().max(1);
        let explain = |(number, (ran, blame)): (usize, (&Ran, &Option<Blame>))| {
            let Some(blame) = blame else { return Ok(String::new()) };
            let mut said = ran.excerpt(room);
            if said != text::without_escapes(&ran.output).trim_end() {
                let log = dir.shared().join(format!("round-{round}-check-{number}.log"));
                files::replace(&log, &ran.output)?;
                said += &format!("\n[The whole output is in {}]", log.display());
            }
            Ok(blame.note().map_or(said.clone(), |note| format!("{said}\n[{note}]").trim_start().into()))
        };
        (1..).zip(self.ran.iter().zip(blames)).map(explain).collect()
    }
}
