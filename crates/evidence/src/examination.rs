//! The course of an examination: the checks, what a copy needs, whose failure each is, and then the experiments.

use crate::copy::spare::stem;
use crate::crossing::Crossing;
use crate::experiments::Experiments;
use crate::gate::{Blames, Gate, untried};
use crate::judge::{self, Blame, Case, Conclusions, Experiment, Failing, Outcomes};
use crate::outcome::Outcome;
use crate::outside_tree;
use crate::progress::Stage;
use crate::report::Report;
use crate::request::{Candidate, Change, Checks, Question};
use crate::runner::Ran;
use crate::search::{Search, shortfall};
use crate::shortcuts::Shortcuts;
use crate::split::{Dependencies, Side};
use crate::{blindness, ecosystems, exhibits};
use agents_base::Result;
use agents_base::gate::GateOutcome;
use agents_base::observation::{ConcernCode, Facts, Observation, some_of};
use agents_base::paths::names;
use agents_base::shell_policy::tells_of_denial;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

const FENCED: &str = "Away from your checkout, a check cannot write to it, and on some systems cannot make a new entry \
directly in a folder above it. Have it write in its own folder or in $TMPDIR, or give --no-confine.";

pub struct Examination<'a> {
    experiments: &'a Experiments<'a>,
    change: Change<'a>,
    checks: &'a Checks,
    began: SystemTime,
    gate: Gate<'a>,
    /// The checks on the base, once they have been asked for.
    base: RefCell<Vec<Outcome>>,
    /// Those of each experiment on this change.
    tried: RefCell<BTreeMap<Experiment, Vec<Outcome>>>,
    /// What was seen on the way, before the experiments.
    seen: Conclusions,
}

impl<'a> Examination<'a> {
    pub fn begin(experiments: &'a Experiments<'a>) -> Result<Self> {
        let (change, checks, began) = (experiments.change, experiments.runner.checks, SystemTime::now());
        let (base, tried, seen) = Default::default();
        Ok(Self { experiments, change, checks, began, gate: Gate::new(experiments)?, base, tried, seen })
    }

    pub fn finish(mut self) -> Result<Report> {
        self.gate.run()?;
        self.find_needs()?;
        self.excuse_habitual_rewrites()?;
        let mut blames = self.blames()?;
        if self.rerun_unprepared_checks()? {
            blames = self.blames()?;
        }
        if self.rerun_stale_checks(&blames)? {
            blames = self.blames()?;
        }
        if self.fall_back_to_checkout(&blames) || self.try_again(&blames)? {
            blames = self.blames()?;
        }
        if judge::gate_outcome(&blames) == GateOutcome::Broken {
            // The user is about to mend that, perhaps where nothing that we look at changes.
            self.experiments.results().forget(self.change.base)?;
        }
        let holds = matches!(judge::gate_outcome(&blames), GateOutcome::Passed | GateOutcome::KnownFailures);
        let is_old = |blame: &Blame| matches!(blame, Blame::Known(..) | Blame::Unproven(_));
        let goes_on = match self.change.question {
            Question::Everything { despite_old_failures, .. } => {
                holds || (despite_old_failures && blames.iter().flatten().all(is_old))
            }
            Question::Passes { .. } | Question::Copy { .. } => false,
        };
        let mut conclusions = Conclusions::default();
        if goes_on && self.gate.unsettled.is_empty() {
            conclusions = self.conclusions()?;
            conclusions.note_known_failures(&blames);
        }
        let (brought, lack) = self.copies()?;
        conclusions.observations.splice(..0, self.seen.observations);
        conclusions.not_established.extend(self.seen.not_established);
        let Gate { files, ran, rewritten, unsettled, .. } = self.gate;
        Ok(Report {
            files,
            rewritten,
            unsettled,
            brought,
            lack,
            exhibits: exhibits::of(&self.checks.commands, &self.tried.into_inner(), &conclusions.observations),
            ..Report::new(ran, blames, &self.base.into_inner(), conclusions)
        })
    }

    fn search(&self) -> Search<'a> {
        Search(self.experiments)
    }

    fn may_experiment(&self) -> bool {
        self.checks.experiments && !matches!(self.change.question, Question::Passes { .. })
    }

    /// Whether the checks ran elsewhere than in the user's checkout.
    fn is_away(&self) -> bool {
        self.gate.files.is_none() || self.change.repository.source.root != self.change.repository.origin
    }

    /// When the checks fail or skip tests in a copy, the checkout's small ignored files may be what they lack.
    fn find_needs(&mut self) -> Result<()> {
        let (gate, in_copy) = (self.gate.outcomes(), self.gate.files.is_none());
        let is_asked = matches!(self.change.question, Question::Copy { .. });
        let is_whole = in_copy && shortfall(&gate) == (0, 0) && !is_asked;
        if !self.may_experiment() || gate.is_empty() || is_whole || self.search().candidates()?.is_empty() {
            return Ok(());
        }
        let crossing = self.crossing(self.change.base)?;
        let Ok(base) = self.outcomes(Experiment::Base, &crossing, &[])? else { return Ok(()) };
        // What the checkout itself skips, no file will mend.
        let is_as_in_place = !in_copy && shortfall(&base) == shortfall(&gate);
        if is_as_in_place || !self.search().on_base(self.change.base, &base)? {
            return Ok(());
        }
        // The base's counts so far are those of a copy that lacked the files. The search has kept the true ones.
        self.outcomes(Experiment::Base, &crossing, &[])?.ok();
        if in_copy { self.gate.run() } else { Ok(()) }
    }

    /// A project may track a file that its checks always write, such as a report. That is no part of what they test.
    fn excuse_habitual_rewrites(&mut self) -> Result<()> {
        let paths = names(&self.gate.unsettled);
        if paths.is_empty() || self.gate.files.is_some() || paths.iter().any(|it| ecosystems::unloadable(it).is_some())
        {
            return Ok(());
        }
        let changes = self.change.repository.source.changes(self.change.base, &self.gate.tree)?;
        let is_untouched = !changes.iter().any(|change| self.gate.unsettled.contains(&change.path));
        let is_habit = || {
            let on_base = self.experiments.run(&self.checks.commands, self.change.base, &[]).ok()?;
            let as_good =
                on_base.iter().zip(&self.gate.ran).all(|(base, now)| base.result.passed() == now.result.passed());
            Some(as_good && self.experiments.altered().ok()? == self.gate.unsettled)
        };
        if is_untouched && (changes.is_empty() || is_habit() == Some(true)) {
            let what = some_of(&paths, 5);
            self.seen
                .not_established
                .push(format!("Whether it matters that the checks rewrite {what}, as on the base."));
            self.gate.unsettled.clear();
        }
        self.experiments.runner.require_wanted()
    }

    /// The base had the set-up, which never runs in the checkout. So a check that does not get as far there is not yet
    /// the change's failure. Gives whether any result changed.
    fn rerun_unprepared_checks(&mut self) -> Result<bool> {
        let (gate, base) = (self.gate.outcomes(), self.base.borrow().clone());
        let has_ended = |check: &usize| gate[*check].exit.is_some() && !base[*check].could_not_run();
        let has_failed = |check: &usize| !gate[*check].passed() && !self.gate.is_in_copy(*check);
        let mut checks: Vec<_> = (0..base.len()).filter(has_failed).filter(has_ended).collect();
        let Some(setup) = self.checks.setup.as_ref().filter(|_| !checks.is_empty()) else { return Ok(false) };
        let called = self.crossing(self.change.base)?.called;
        let has_fewer = |check: usize| gate[check].tally.count() < base[check].tally.count();
        checks.retain(|check| gate[*check].could_not_run() || has_fewer(*check) || called[*check].only_lints());
        let better = self.gate.prefer_copy(&checks)?;
        self.seen.not_established.extend(better.iter().map(|check| {
            let command = &self.checks.commands[*check];
            format!("Whether `{command}` can pass in the checkout, where it failed. It was judged in a copy, after `{setup}`.")
        }));
        Ok(!better.is_empty())
    }

    /// In place, a check may meet what the set-up built from an earlier tree, or a build tool that finds all up to date
    /// and runs no test. In a copy all is built anew. Gives whether anything ran.
    fn rerun_stale_checks(&mut self, blames: &Blames) -> Result<bool> {
        let is_silent = |check: usize| blames[check].is_none() && !self.gate.ran[check].tally.runner;
        let may_be_stale =
            |check: &usize| !self.gate.is_in_copy(*check) && (self.checks.setup.is_some() || is_silent(*check));
        let mut stale: Vec<_> = (0..blames.len()).filter(may_be_stale).collect();
        let holds = matches!(judge::gate_outcome(blames), GateOutcome::Passed | GateOutcome::KnownFailures);
        if stale.is_empty() || !holds || !self.may_experiment() || !self.gate.unsettled.is_empty() {
            return Ok(false);
        }
        let crossing = self.crossing(self.change.base)?;
        stale.retain(|check| !crossing.called[*check].only_lints());
        if !stale.is_empty() {
            let base = self.outcomes(Experiment::Base, &crossing, &[])?.unwrap_or_default();
            let has_code = !crossing.split.shape.code.is_empty();
            let is_stale = |check: usize, base: &Outcome| {
                (base.follows_build && has_code) || (is_silent(check) && !base.ran_no_test())
            };
            stale.retain(|check| base.get(*check).is_some_and(|base| is_stale(*check, base)));
        }
        if stale.is_empty() { Ok(false) } else { self.gate.run_on_commit(&stale, true).map(|()| true) }
    }

    /// A check that passed in place and fails on the commit to be counts only if it fares worse there than the base.
    fn fall_back_to_checkout(&mut self, blames: &Blames) -> bool {
        let mut has_changed = false;
        for (check, blame) in blames.iter().enumerate().filter_map(|(check, blame)| Some((check, blame.as_ref()?))) {
            let is_in_doubt = !blame.is_worse() && *blame != Blame::Untried;
            let Some(in_place) = self.gate.in_place.get_mut(check).filter(|_| is_in_doubt) else { continue };
            if let Some(ran) = in_place.take_if(|ran| ran.result.passed()) {
                self.seen.not_established.push(format!(
                    "Whether `{}` passes once the change is committed: it fails in a copy of the base too.",
                    ran.result.command
                ));
                (self.gate.ran[check], has_changed) = (ran, true);
            }
        }
        has_changed
    }

    /// Before the change is blamed, the checks that fail where the base does not get a second try, and in a copy also
    /// the checkout's ignored files. Gives whether anything ran.
    fn try_again(&mut self, blames: &Blames) -> Result<bool> {
        let checks: Vec<_> = (0..blames.len()).filter(|check| matches!(blames[*check], Some(Blame::New(_)))).collect();
        let is_worse = blames.iter().flatten().any(Blame::is_worse);
        if is_worse && self.gate.files.is_none() && self.may_experiment() {
            let needed = self.search().on_change(&self.gate.tree, &self.gate.outcomes())?;
            if !needed.is_empty() {
                let summary = "The change needs ignored files that its base does not, and those will not land.";
                let seen = Observation::of_paths(ConcernCode::NeedsIgnoredFiles, summary, Vec::from_iter(needed));
                self.seen.observations.push(seen);
                return self.gate.run().map(|()| true);
            }
        }
        let tree = self.gate.tree.clone();
        if checks.is_empty() || !self.experiments.results().may_retry(&tree) {
            return Ok(false);
        }
        let earlier = self.gate.run_again(&checks)?;
        self.experiments.results().note_retry(&tree)?;
        let blames = self.blames()?;
        let mended =
            checks.iter().zip(&earlier).filter(|(check, _)| matches!(blames[**check], None | Some(Blame::Known(..))));
        let commands: Vec<_> = mended.clone().map(|(_, first)| format!("`{}`", first.result.command)).collect();
        let tests = mended.flat_map(|(check, first)| {
            let still = &self.gate.ran[*check].tally.failed;
            first.tally.failed.keys().filter(|name| first.tally.runner && !still.contains_key(*name)).cloned()
        });
        let summary = format!("{} failed, and then passed on the same tree.", commands.join(" and "));
        let facts = Facts { summary, paths: Vec::new(), tests: tests.collect() };
        self.seen
            .observations
            .extend((!commands.is_empty()).then_some(Observation { code: ConcernCode::FlakyCheck, facts }));
        Ok(true)
    }

    fn crossing(&self, base: &str) -> Result<Crossing<'a>> {
        Crossing::of(self.change.repository, self.checks, base, &self.gate.tree)
    }

    fn outcomes(&self, experiment: Experiment, crossing: &Crossing, ignored: &[PathBuf]) -> Result<Outcomes> {
        let shape = &crossing.split.shape;
        let tree = match experiment {
            Experiment::Base => Ok(crossing.base.clone()),
            Experiment::BaseTests => crossing.with_tests_of(Side::Base),
            Experiment::NewTests => crossing.with_tests_of(Side::New),
            Experiment::BaseSettings => crossing.with_base_settings(),
            Experiment::CodeUnloadable => crossing.with_unloadable(shape.source()),
            Experiment::TestsUnloadable => crossing.with_unloadable(shape.tests.iter()),
            Experiment::Copy | Experiment::CopyWithIgnored => Ok(self.gate.tree.clone()),
        };
        let ran_in_copy = self.gate.files.is_none();
        let is_other_run = tree.as_ref() != Ok(&self.gate.tree) || (experiment >= Experiment::Copy && !ran_in_copy);
        let outcomes = if !is_other_run {
            Ok(self.gate.outcomes())
        } else {
            let added = if experiment == Experiment::CopyWithIgnored { ignored } else { &[] };
            self.experiments.outcomes(Stage::Experiment(experiment), tree, added)?
        };
        if experiment == Experiment::Base && crossing.base == self.change.base {
            self.base.replace(outcomes.clone().unwrap_or_default());
        }
        if let Some(outcomes) = outcomes.as_ref().ok().filter(|_| is_other_run && crossing.base == self.change.base) {
            self.tried.borrow_mut().insert(experiment, outcomes.clone());
        }
        Ok(outcomes)
    }

    /// The checks on the base. There are none if it cannot be tried.
    fn on_base(&self) -> Result<Vec<Outcome>> {
        if self.base.borrow().is_empty() {
            let outcomes = match self.change.base {
                base if base == self.gate.tree => Ok(self.gate.outcomes()),
                base => self.experiments.outcomes(Stage::Experiment(Experiment::Base), Ok(base.into()), &[])?,
            };
            self.base.replace(outcomes.unwrap_or_default());
        }
        Ok(self.base.borrow().clone())
    }

    fn blames(&self) -> Result<Blames> {
        let mut blames = untried(&self.gate.ran);
        if (!self.gate.unsettled.is_empty() && self.gate.files.is_some()) || blames.iter().all(Option::is_none) {
            return Ok(blames);
        }
        match self.change.question {
            Question::Everything { .. } if self.checks.experiments => return self.blames_against(self.change.base),
            Question::Everything { .. } | Question::Copy { .. } => {}
            Question::Passes { other_bases, is_accepted } => {
                for base in [self.change.base].iter().chain(other_bases).filter(|base| **base != self.gate.tree) {
                    if !blames.iter().flatten().all(Blame::is_decided) {
                        let pairs = blames.into_iter().zip(self.blames_against(base)?);
                        blames = pairs.map(|(so_far, next)| Some(so_far?.or(next?, is_accepted))).collect();
                    }
                }
            }
        }
        Ok(blames)
    }

    fn blames_against(&self, base: &str) -> Result<Blames> {
        let (crossing, checks) = (self.crossing(base)?, self.checks);
        let before = self.outcomes(Experiment::Base, &crossing, &[])?.unwrap_or_default();
        // Failures that were accepted were seen with the right dependencies.
        let same_dependencies = checks.setup.is_some()
            || crossing.split.shape.dependencies == Dependencies::Same
            || matches!(self.change.question, Question::Passes { .. });
        let lack = if self.is_away() { self.lack()? } else { None };
        let blame = |(index, gate): (usize, &Outcome)| {
            let failing = Failing {
                called: &crossing.called[index],
                gate,
                base: before.get(index),
                same_dependencies,
                lack: lack.as_deref(),
                has_more_tests: &|reported| {
                    self.experiments.has_more_tests(&checks.commands[index], &self.gate.tree, &gate.tally, reported)
                },
            };
            (!gate.passed()).then(|| failing.blame())
        };
        Ok(self.gate.outcomes().iter().enumerate().map(blame).collect())
    }

    fn conclusions(&self) -> Result<Conclusions> {
        let (Change { repository, base, candidate, .. }, tree) = (self.change, &self.gate.tree);
        let claimed = match candidate {
            Candidate::Files { claimed, .. } => outside_tree::claimed(repository.source, claimed, base, tree)?,
            Candidate::Tree(_) => Vec::new(),
        };
        let mut conclusions = Conclusions::default();
        if self.checks.experiments && !self.gate.ran.is_empty() {
            conclusions = self.judge(&claimed)?;
        }
        let is_raised = conclusions.observations.iter().any(|seen| seen.code == ConcernCode::NeedsIgnoredFiles);
        if !claimed.is_empty() && !is_raised {
            let summary = "The implementer lists files as its change that git ignores, so they will not land.";
            let observation = Observation::of_paths(ConcernCode::NeedsIgnoredFiles, summary, names(&claimed));
            conclusions.observations.push(observation);
        }
        Ok(conclusions)
    }

    fn judge(&self, claimed: &[PathBuf]) -> Result<Conclusions> {
        let (mut crossing, in_place) = (self.crossing(self.change.base)?, self.gate.files.is_some());
        let base = || self.on_base();
        let shortcuts = Shortcuts::new(self.experiments, &self.gate.ran, &base);
        shortcuts.find_set_up(&mut crossing)?;
        let (untracked, shape) = (self.experiments.untracked, &crossing.split.shape);
        let ignored = if in_place { outside_tree::made(self.experiments, claimed, self.began)? } else { Vec::new() };
        let case = Case {
            shape,
            called: &crossing.called,
            gate: &self.gate.outcomes(),
            ignored: &names(&ignored),
            has_setup: self.checks.setup.is_some(),
            is_faithful: !in_place || (ignored.is_empty() && (self.is_away() || self.search().lack()?.is_none())),
        };
        let mut conclusions = judge::judge(&case, &mut |experiment| self.outcomes(experiment, &crossing, &ignored))?;
        let new_tests = self.tried.borrow().get(&Experiment::NewTests).cloned().unwrap_or_default();
        let without_code: Vec<_> = new_tests.into_iter().flat_map(|outcome| outcome.places).collect();
        let task = if let Question::Everything { task, .. } = self.change.question { task } else { "" };
        shortcuts.read_code(&crossing, task, &without_code, &mut conclusions)?;
        if let Some(blind) = conclusions.observations.iter_mut().find(|seen| seen.code == ConcernCode::ChecksBlind) {
            let cause = blindness::cause(untracked, [self.change.base, &self.gate.tree], &blind.facts.paths)?;
            blind.facts.summary.extend(cause.map(|cause| format!(" {cause}")));
        }
        conclusions.observations.extend(self.old_build(&crossing)?);
        if in_place && !shape.touches_manifests {
            conclusions.observations.extend(outside_tree::edited_dependencies(untracked, self.began)?);
        }
        // What was built from source is never brought.
        let inputs = || shape.code.iter().filter(|changed| ecosystems::unloadable(changed).is_none());
        let is_stale = |file: &PathBuf| inputs().any(|changed| stem(changed.as_ref()) == stem(file));
        let stale: Vec<_> = untracked.brought()?.into_iter().filter(is_stale).collect();
        conclusions.not_established.extend((!stale.is_empty()).then(|| {
            let files = some_of(&names(&stale), 3);
            format!("Whether the ignored {files} must be made again from the changed files: --setup could do that.")
        }));
        Ok(conclusions)
    }

    /// The control, for tests that pass in place and come to nothing in a copy, which gets no build.
    fn old_build(&self, crossing: &Crossing) -> Result<Option<Observation>> {
        let (gate, base) = (self.gate.outcomes(), self.base.borrow().clone());
        let needs_more = |check: &usize| gate[*check].passed() && !base[*check].passed() && base[*check].ran_no_test();
        let checks: Vec<_> = (0..base.len()).filter(|check| gate[*check].tally.runner).collect();
        if self.is_away() || checks.is_empty() || !checks.iter().all(needs_more) {
            return Ok(None);
        }
        let source: Vec<_> = crossing.split.shape.source().cloned().collect();
        let old = blindness::outdated(&self.change.repository.source.root, self.search().builds()?, &source);
        if old.is_empty() {
            return Ok(None);
        }
        let stage = Stage::Experiment(Experiment::CodeUnloadable);
        let control = self.experiments.outcomes(stage, crossing.with_unloadable(source.iter()), &old)?;
        let passes = |control: &[Outcome], check: usize| {
            control[check].passed() && control[check].tally.count() >= gate[check].tally.count()
        };
        let summary = format!(
            "The tests still pass when the changed code cannot be loaded. They load {}, built before the change. Have \
            --setup or the check build it.",
            some_of(&names(&old), 3)
        );
        let is_blind = control.is_ok_and(|control| checks.iter().all(|check| passes(&control, *check)));
        let facts = Facts { summary, paths: source, tests: Vec::new() };
        Ok(is_blind.then_some(Observation { code: ConcernCode::ChecksBlind, facts }))
    }

    /// The files that a copy is without, and the rights.
    fn lack(&self) -> Result<Option<String>> {
        let is_denied = |ran: &Ran| !ran.result.passed() && tells_of_denial(&ran.output);
        let is_fenced = self.is_away() && self.checks.confine && self.gate.ran.iter().any(is_denied);
        let parts: Vec<_> = self.search().lack()?.into_iter().chain(is_fenced.then(|| FENCED.into())).collect();
        Ok((!parts.is_empty()).then(|| parts.join(" ")))
    }

    /// What a copy lacks is told only where it may matter: when tests failed or were skipped in one.
    fn copies(&self) -> Result<(Option<String>, Option<String>)> {
        let (gate, base) = (shortfall(&self.gate.outcomes()), self.base.borrow());
        let is_asked = matches!(self.change.question, Question::Copy { .. });
        let may_matter = match self.is_away() {
            true => gate != (0, 0) && (base.is_empty() || is_asked || shortfall(&base) != (0, 0)),
            false => base
                .iter()
                .zip(&self.gate.ran)
                .any(|(base, now)| base.ran_no_test() && !base.passed() && now.result.passed()),
        };
        let lack = if may_matter { self.lack()? } else { None };
        let uses_copies = self.is_away() || !base.is_empty();
        Ok((self.search().brought()?.filter(|_| uses_copies), lack))
    }
}
