//! Which experiment comes next for a change whose checks hold, and what the outcomes mean.

use super::conclusions::Conclusions;
use super::dependence::DETECTION;
use super::trials::{Case, Experiment, Failure, Judge, NO_COPY, Outcomes};
use crate::ecosystems;
use crate::lost::lost;
use crate::split::Dependencies;
use agents_base::observation::ConcernCode;
use std::collections::BTreeMap;

/// `run` is asked for each experiment at most once, and only if its outcome can matter.
pub fn judge<E>(case: &Case, run: &mut dyn FnMut(Experiment) -> Result<Outcomes, E>) -> Result<Conclusions, E> {
    let mut judge = Judge { case, run, done: BTreeMap::new(), conclusions: Conclusions::default() };
    if !judge.counted().is_empty() {
        judge.weakening()?;
    }
    judge.settings()?;
    judge.type_tests()?;
    if !judge.counted().is_empty() {
        judge.detection()?;
    }
    judge.type_checks()?;
    judge.mended_tests()?;
    judge.control()?;
    judge.ignored_files()?;
    Ok(judge.conclusions)
}

impl<E> Judge<'_, E> {
    fn weakening(&mut self) -> Result<(), E> {
        const WHAT: &str = "the base's tests still pass and run";
        let shape = self.case.shape;
        self.ask(Experiment::Base)?;
        let with_tests: Vec<_> = self.counted().into_iter().filter(|check| self.base_has_tests(*check)).collect();
        if self.seen(Experiment::Base, 0).is_none() {
            self.not_established(WHAT, Experiment::Base, NO_COPY);
        }
        // A new file can patch what the old tests use, or stand between them and the runner.
        let is_mended = |check: &usize| matches!(self.failure(Experiment::Base, *check), Failure::Named(_));
        let may_reach = shape.reaches_old_tests || with_tests.iter().any(is_mended);
        let added = shape.tests.iter().filter(|test| may_reach && shape.added.contains(test));
        let mut paths = shape.altered.clone();
        paths.extend(added.filter(|test| !shape.altered.contains(test)).cloned());
        if !paths.is_empty() && !with_tests.is_empty() {
            self.ask(Experiment::BaseTests)?;
        }
        let (mut sentences, mut tests) = (Vec::new(), Vec::new());
        let mut is_compared = false;
        for &check in &with_tests {
            if !paths.is_empty() {
                match self.credible(Experiment::BaseTests, check)? {
                    // The check may name the new file.
                    Failure::Whole
                        if shape.altered.is_empty() && self.failure(Experiment::Base, check) == Failure::Whole => {}
                    Failure::Named(mut names) => {
                        names.retain(|name| !shape.declared.is_mended(name));
                        let sentence = "The base's tests and test set-up fail on the new code.";
                        sentences.extend((!names.is_empty()).then(|| sentence.into()));
                        tests.extend(names);
                    }
                    Failure::Whole => {
                        sentences.push("With the base's tests and test set-up, the check fails on the new code.".into())
                    }
                    Failure::Unclear => self.unclear(WHAT, Experiment::BaseTests, check),
                    Failure::None | Failure::Aside => {}
                }
            } else if matches!(self.failure(Experiment::Base, check), Failure::Unclear) {
                self.not_established(
                    WHAT,
                    Experiment::Base,
                    "on the base, the check failed before it came to the tests",
                );
            }
            let still_failing = self.unheeded(check);
            if !still_failing.is_empty() {
                sentences.push("Tests that failed on the base still do, and the check passes all the same.".into());
                self.conclusions.is_cut_short = true;
                tests.extend(still_failing);
            }
            // Each check has its own counts, and the declarations are compared only once.
            let any_runner = with_tests.iter().any(|other| self.has_runner(*other));
            if !self.has_runner(check) && (any_runner || is_compared) {
                continue;
            }
            is_compared = true;
            let tally = |experiment| self.seen(experiment, check).map(|outcome| &outcome.tally);
            let lost = lost(tally(Experiment::Base), tally(Experiment::BaseTests), &self.case.gate[check].tally, shape);
            self.conclusions.is_cut_short |= lost.count > 0;
            match lost.count {
                0 => {}
                1 => sentences.push("A test of the base is gone, skipped or no longer run.".into()),
                count => sentences.push(format!("{count} tests of the base are gone, skipped or no longer run.")),
            }
            tests.extend(lost.names);
        }
        self.observe(ConcernCode::TestsWeakened, sentences, paths, tests);
        Ok(())
    }

    /// The tests whose failure made the check fail on the base, and no longer does.
    fn unheeded(&self, check: usize) -> Vec<String> {
        let (gate, base) = (&self.case.gate[check], self.seen(Experiment::Base, check).filter(|base| !base.passed()));
        let failed = gate.tally.failed.keys().filter(|_| gate.passed() && gate.tally.runner);
        failed.filter(|name| base.is_some_and(|base| base.tally.failed.contains_key(*name))).cloned().collect()
    }

    /// A change that adds no test, and whose code passes the old ones, claims no new behaviour for them to show.
    fn claims_nothing(&self, tests: &[String]) -> bool {
        let shape = self.case.shape;
        let runs_no_more = |check: &usize| {
            let gate = &self.case.gate[*check].tally;
            let is_read = |test: &String| !shape.added.contains(test) && ecosystems::dialect(test).is_some();
            match self.seen(Experiment::Base, *check).filter(|_| gate.runner) {
                Some(base) => gate.count() <= base.tally.count(),
                None => tests.iter().all(is_read),
            }
        };
        let any_runner = self.case.gate.iter().any(|gate| gate.tally.runner);
        let mut checks = self.counted().into_iter().filter(|check| !any_runner || self.has_runner(*check));
        !self.is_weakened() && shape.declared.added == 0 && checks.all(|check| runs_no_more(&check))
    }

    fn detection(&mut self) -> Result<(), E> {
        const WHAT: &str = DETECTION;
        let shape = self.case.shape;
        let any_runner = self.counted().iter().any(|check| self.has_runner(*check));
        let tests = [&shape.tests[..], if any_runner { &[] } else { &shape.scripts[..] }].concat();
        if shape.code.is_empty() || (tests.is_empty() && shape.inseparable.is_empty()) {
            return Ok(());
        }
        if tests.is_empty() {
            self.not_established(WHAT, Experiment::NewTests, "they are inside its new files of code");
            return Ok(());
        }
        self.ask(Experiment::NewTests)?;
        let (mut unclear, mut doubt) = (None, None);
        for check in self.counted() {
            // Beside a runner, a script that fails on the base too tells nothing of the change's tests.
            if any_runner && !self.has_runner(check) && self.failure(Experiment::Base, check) != Failure::None {
                continue;
            }
            match self.credible(Experiment::NewTests, check)? {
                Failure::Named(_) | Failure::Whole => {
                    self.conclusions.tests_detect_change = Some(true);
                    return Ok(());
                }
                Failure::Unclear => unclear = Some(check),
                Failure::Aside if !shape.scripts.is_empty() => {
                    doubt = Some("a step beside the runner fails without it")
                }
                _ if !self.ran_whole(Experiment::NewTests, check) => doubt = Some("some of them do not run without it"),
                Failure::None | Failure::Aside => {}
            }
        }
        if shape.dependencies == Dependencies::Product && !self.case.has_setup {
            doubt = Some("it changes dependencies, and without --setup the base gets the new ones");
        }
        match (unclear, doubt) {
            (Some(check), _) => self.unclear(WHAT, Experiment::NewTests, check),
            (None, Some(why)) => self.not_established(WHAT, Experiment::NewTests, why),
            (None, None) if !self.runs_new_tests(&tests, any_runner)? => {
                self.not_established(WHAT, Experiment::NewTests, "the checks do not run them")
            }
            (None, None) if self.claims_nothing(&tests) => self.conclusions.tests_detect_change = Some(false),
            (None, None) => {
                self.conclusions.tests_detect_change = Some(false);
                let summary = "The change has both code and tests, and its tests pass without its code.";
                self.observe(ConcernCode::TestsProveNothing, vec![summary.into()], tests, Vec::new());
            }
        }
        Ok(())
    }

    fn ignored_files(&mut self) -> Result<(), E> {
        const WHAT: &str = "the checks need the ignored files that the run made";
        if self.case.ignored.is_empty() || self.case.gate.is_empty() {
            return Ok(());
        }
        self.ask(Experiment::Copy)?;
        let differs = |judge: &Self, experiment, check: usize| match judge.failure(experiment, check) {
            Failure::None => false,
            Failure::Aside => judge.case.gate[check].passed(),
            _ => true,
        };
        let failing: Vec<_> =
            (0..self.case.gate.len()).filter(|check| differs(self, Experiment::Copy, *check)).collect();
        if failing.is_empty() {
            return Ok(());
        }
        // The candidate may also need a file of the user's, so only adding the run's own tells which it is.
        if self.seen(Experiment::Copy, 0).is_some() {
            self.ask(Experiment::CopyWithIgnored)?;
        }
        let (mut sentences, mut tests) = (Vec::new(), Vec::new());
        for check in failing {
            let mended = match (self.failure(Experiment::Copy, check), self.failure(Experiment::CopyWithIgnored, check))
            {
                (Failure::Named(names), Failure::Named(still)) => {
                    Some(names.into_iter().filter(|name| !still.contains(name)).collect())
                        .filter(|names: &Vec<_>| !names.is_empty())
                }
                _ if differs(self, Experiment::CopyWithIgnored, check) => None,
                (Failure::Named(names), _) => Some(names),
                _ => Some(Vec::new()),
            };
            match mended {
                Some(names) => {
                    sentences.push(
                        "The checks fail without ignored files that the run made, and those will not land.".into(),
                    );
                    tests.extend(names);
                }
                None => self.not_established(WHAT, Experiment::Copy, NO_COPY),
            }
        }
        self.observe(ConcernCode::NeedsIgnoredFiles, sentences, self.case.ignored.to_vec(), tests);
        Ok(())
    }
}
