//! Gives the judge of experiments its facts about a candidate, and runs the experiments that it asks for.

use super::Subject;
use crate::custody::names;
use crate::experiments::crossing::Crossing;
use crate::experiments::{self, Lab};
use crate::host::checks::{Ran, Runner};
use crate::trial::dependencies;
use agents_base::Result;
use agents_base::observation::{ConcernCode, Observation};
use agents_core::report::Report;
use agents_core::roles::RoleId;
use agents_core::texts::Texts;
use agents_evidence::Outcome;
use agents_evidence::judge::{self, Blame, Case, Experiment, Failing, Findings, Outcomes};
use agents_evidence::split::{Dependencies, Side};
use agents_git::snapshot::changed_at;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub struct Inquiry<'a> {
    subject: &'a Subject<'a>,
    pub lab: Lab<'a>,
    base: &'a str,
    pub tree: &'a str,
    gate: Vec<Outcome>,
}

impl<'a> Inquiry<'a> {
    /// `None` outside git, where there are no trees.
    pub fn of(subject: &'a Subject<'a>, runner: Runner<'a>, tree: &'a str, ran: &[Ran]) -> Option<Self> {
        let Subject { dir, manifest, run, .. } = *subject;
        let (source, checks, head) = (subject.checkout?, run.checks(&manifest.plan), run.head.as_deref());
        let lab = Lab { dir, manifest, source, checks, runner, head };
        Some(Self {
            subject,
            lab,
            base: run.base.as_ref()?,
            tree,
            gate: ran.iter().map(experiments::outcome).collect(),
        })
    }

    fn crossing(&self) -> Result<Crossing<'a>> {
        Crossing::of(self.lab.source, self.lab.manifest, self.lab.checks, self.base, self.tree)
    }

    fn run(&self, experiment: Experiment, crossing: &Crossing, ignored: &[PathBuf]) -> Result<Outcomes> {
        let attempt = || {
            let (tree, phase) = match experiment {
                Experiment::Base => (self.base.into(), "running the checks on the base"),
                Experiment::BaseTests => {
                    (crossing.with_tests_of(Side::Base)?, "running the base's tests on the new code")
                }
                Experiment::NewTests => {
                    (crossing.with_tests_of(Side::New)?, "running the new tests on the base's code")
                }
                Experiment::Copy | Experiment::CopyWithIgnored => {
                    (self.tree.into(), "running the checks in a clean copy")
                }
            };
            // A review's gate ran in a copy.
            if tree == self.tree && (experiment < Experiment::Copy || !self.lab.manifest.plan.writes()) {
                return Ok(Ok(self.gate.clone()));
            }
            let added = if experiment == Experiment::CopyWithIgnored { ignored } else { &[] };
            self.lab.outcomes(&tree, added, &|| self.subject.progress(phase))
        };
        // A copy that cannot be made, as on a full disk, costs the evidence and not the run.
        attempt().or_else(|error: agents_base::Error| {
            self.lab.runner.require_wanted()?;
            agents_host::trace::error("experiment", &error);
            Ok(Err(format!("no trial copy could be made ({})", error.message.trim_end_matches('.'))))
        })
    }

    /// For each check that failed, whose failure it is.
    pub fn blames(&self) -> Result<Vec<Option<Blame>>> {
        let crossing = self.crossing()?;
        let base = self.run(Experiment::Base, &crossing, &[])?.unwrap_or_default();
        let has_setup = self.lab.manifest.plan.setup.is_some();
        let blame = |(index, gate): (usize, &Outcome)| {
            let failing = Failing {
                called: &crossing.called[index],
                gate,
                base: base.get(index),
                same_dependencies: has_setup || crossing.split.shape.dependencies == Dependencies::Same,
                has_more_tests: &|reported| self.lab.has_more_rust_tests(&self.lab.checks[index], self.tree, reported),
            };
            (!gate.passed()).then(|| failing.blame())
        };
        Ok(self.gate.iter().enumerate().map(blame).collect())
    }

    /// `checked_from` is when the checks began, after which they may have written among the dependencies.
    pub fn findings(&self, checked_from: SystemTime) -> Result<Findings> {
        let plan = &self.lab.manifest.plan;
        let claimed = self.claimed_outside_tree()?;
        let mut findings = Findings::default();
        if plan.experiments && !self.gate.is_empty() {
            let crossing = self.crossing()?;
            let ignored = self.made_outside_tree(&claimed)?;
            let case = Case {
                shape: &crossing.split.shape,
                called: &crossing.called,
                gate: &self.gate,
                ignored: &names(&ignored),
                has_setup: plan.setup.is_some(),
            };
            findings = judge::judge(&case, &mut |experiment| self.run(experiment, &crossing, &ignored))?;
            findings.observations.extend(self.edited_dependencies(&crossing, checked_from)?);
        }
        let is_raised = findings.observations.iter().any(|seen| seen.code == ConcernCode::NeedsIgnoredFiles);
        if !claimed.is_empty() && !is_raised {
            let summary = "The implementer lists files as its change that git ignores, so they will not land.";
            findings.observations.push(Observation::of_paths(ConcernCode::NeedsIgnoredFiles, summary, names(&claimed)));
        }
        Ok(findings)
    }

    fn made_outside_tree(&self, claimed: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let (source, manifest) = (self.lab.source, self.lab.manifest);
        if source.start().is_none() || !manifest.plan.writes() {
            return Ok(Vec::new());
        }
        let reports = manifest.plan.junit.as_ref().map(|path| manifest.checks_directory().join(path));
        let is_report =
            |path: &PathBuf| reports.as_ref().is_some_and(|reports| source.root.join(path).starts_with(reports));
        let mut paths = source.new_ignored()?;
        let ours = agents_host::paths::agent_dir();
        paths.retain(|path| !is_report(path) && !source.root.join(path).starts_with(&ours) && !claimed.contains(path));
        Ok([paths, claimed.into()].concat())
    }

    /// The files that the implementer's report lists, that the run made, and that the tree lacks.
    fn claimed_outside_tree(&self) -> Result<Vec<PathBuf>> {
        let (source, workspace) = (self.lab.source, &self.lab.manifest.workspace);
        let reported = self.subject.run.roles.get(&RoleId::implementer()).and_then(|role| role.last_report.as_ref());
        let (Some(reported), Some(start)) = (reported, source.start()) else { return Ok(Vec::new()) };
        let mut claimed = Vec::new();
        for path in self.lab.dir.json::<Report>(&reported.digest)?.details.changed_paths {
            let whole = agents_host::paths::resolved(&workspace.directory.join(path));
            let Ok(path) = whole.strip_prefix(&source.root) else { continue };
            let is_new =
                whole.is_file() && changed_at(&whole) >= Some(start.at) && !start.ignored.files.contains_key(path);
            let is_repository = |folder: &Path| start.submodules.contains_key(folder);
            if is_new && !path.ancestors().any(is_repository) {
                claimed.push(path.to_owned());
            }
        }
        if !claimed.is_empty() {
            let changes = source.changes(self.base, self.tree)?;
            claimed.retain(|path| !changes.iter().any(|change| change.path == *path));
        }
        let mut lacking = Vec::new();
        for path in claimed {
            lacking.extend(source.resolve(&format!("{}:{}", self.tree, path.display()))?.is_none().then_some(path));
        }
        Ok(lacking)
    }

    fn edited_dependencies(&self, crossing: &Crossing, until: SystemTime) -> Result<Option<Observation>> {
        let source = self.lab.source;
        let is_suspect = self.lab.manifest.plan.writes() && !crossing.split.shape.touches_manifests;
        let Some(start) = source.start().filter(|_| is_suspect) else { return Ok(None) };
        let from = SystemTime::UNIX_EPOCH + Duration::from_millis(start.at + 1);
        let written = dependencies::written_between(source, from, until)?;
        let summary = "Installed dependencies changed during the run while no manifest did, so that will not land.";
        Ok((!written.is_empty())
            .then(|| Observation::of_paths(ConcernCode::NeedsIgnoredFiles, summary, names(&written))))
    }
}
