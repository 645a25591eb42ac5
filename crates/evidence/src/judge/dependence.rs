//! Whether the checks depend on the changed code at all, where its own tests have not shown that.

use super::trials::{Experiment, Failure, Judge};
use crate::ecosystems::unloadable;
use crate::output::Sign;
use agents_base::observation::ConcernCode;

pub const DETECTION: &str = "the change's tests fail without its code";

impl<E> Judge<'_, E> {
    fn is_detected(&self) -> bool {
        self.conclusions.tests_detect_change == Some(true)
    }

    fn conclude_detected(&mut self) {
        self.conclusions.tests_detect_change = Some(true);
        self.conclusions.not_established.retain(|sentence| !sentence.contains(DETECTION));
        self.conclusions.observations.retain(|seen| seen.code != ConcernCode::TestsProveNothing);
    }

    /// A type check that fails without the change has tested it. Any other linter has only read it.
    pub fn type_checks(&mut self) -> Result<(), E> {
        let (shape, counted) = (self.case.shape, self.counted());
        let is_type_check = |check: &usize| !counted.contains(check) && self.case.called[*check].checks_types();
        let checks: Vec<_> = (0..self.case.gate.len()).filter(is_type_check).collect();
        if self.is_detected() || shape.code.is_empty() || shape.tests.is_empty() || checks.is_empty() {
            return Ok(());
        }
        self.ask(Experiment::NewTests)?;
        for check in checks {
            if self.case.gate[check].passed() && self.credible(Experiment::NewTests, check)? == Failure::Whole {
                self.conclude_detected();
            }
        }
        Ok(())
    }

    /// A test of the base that fails there, and passes on the new code as it is.
    pub fn mended_tests(&mut self) -> Result<(), E> {
        let shape = self.case.shape;
        if self.conclusions.tests_detect_change.is_some() || shape.code.is_empty() || self.is_weakened() {
            return Ok(());
        }
        for check in self.counted() {
            let is_untouched = shape.altered.is_empty() || self.failure(Experiment::BaseTests, check) == Failure::None;
            let is_mended = match self.failure(Experiment::Base, check) {
                _ if !is_untouched || !self.base_has_tests(check) => false,
                Failure::Named(_) if self.case.is_faithful => true,
                // The base may only lack the tests, or have hung by chance.
                Failure::Whole if !shape.tests.is_empty() || !shape.scripts.is_empty() => false,
                Failure::Whole if self.case.is_faithful => self.case.gate[check].passed(),
                _ => matches!(self.credible(Experiment::Base, check)?, Failure::Named(_) | Failure::Whole),
            };
            if is_mended {
                self.conclude_detected();
                break;
            }
        }
        Ok(())
    }

    /// False if the checks were seen not to run the change's `tests`.
    pub fn runs_new_tests(&mut self, tests: &[String], any_runner: bool) -> Result<bool, E> {
        let shape = self.case.shape;
        if tests.iter().any(|test| shape.altered.contains(test) || shape.scripts.contains(test)) {
            return Ok(true);
        }
        if any_runner {
            let counts_same = |check: &usize| {
                let (base, gate) = (self.seen(Experiment::Base, *check), &self.case.gate[*check]);
                !gate.tally.runner || (gate.counts().is_some() && base.is_some_and(|it| it.counts() == gate.counts()))
            };
            // A file that is no source may be a case that an old test reads.
            return Ok(!self.counted().iter().all(counts_same) || tests.iter().any(|test| unloadable(test).is_none()));
        }
        if tests.iter().any(|test| unloadable(test).is_none()) {
            return Ok(true);
        }
        self.ask(Experiment::TestsUnloadable)?;
        Ok(self.counted().iter().any(|check| self.failure(Experiment::TestsUnloadable, *check) != Failure::None))
    }

    /// If the tests still pass when the changed source cannot be loaded, they say nothing of it, whatever the cause.
    pub fn control(&mut self) -> Result<(), E> {
        const WHAT: &str = "the checks load the changed code";
        let (counted, control) = (self.counted(), Experiment::CodeUnloadable);
        let source: Vec<_> = self.case.shape.source().cloned().collect();
        let breaks_old_tests = |check: &usize| {
            let fails = matches!(self.failure(Experiment::BaseTests, *check), Failure::Named(_) | Failure::Whole);
            fails && self.failure(Experiment::Base, *check) == Failure::None
        };
        let has_had_its_run = self.done.contains_key(&Experiment::TestsUnloadable);
        // A run that gave up at a failure is no pass, and may never have come to the changed code.
        let gave_up = |check: &usize| {
            let gate = &self.case.gate[*check];
            !gate.passed() && gate.tally.has(Sign::StoppedEarly)
        };
        if self.is_detected()
            || counted.iter().any(gave_up)
            || source.is_empty()
            || counted.is_empty()
            || has_had_its_run
            || counted.iter().any(breaks_old_tests)
        {
            return Ok(());
        }
        self.ask(control)?;
        let any_runner = counted.iter().any(|check| self.case.gate[*check].tally.runner);
        let mut unclear = None;
        for &check in &counted {
            // Beside a runner, a script that rejects the broken file may be a linter under any name.
            if any_runner && !self.case.gate[check].tally.runner {
                continue;
            }
            let ran_all = self.ran_whole(control, check);
            let is_aborted = self.seen(control, check).is_some_and(|outcome| outcome.tally.has(Sign::Aborted));
            match self.credible(control, check)? {
                Failure::Named(_) | Failure::Whole => return Ok(()),
                // Tests that are skipped when the code cannot be loaded have tried to load it.
                Failure::None | Failure::Aside if !ran_all || is_aborted => return Ok(()),
                Failure::None | Failure::Aside => {}
                Failure::Unclear => unclear = Some(check),
            }
        }
        self.conclusions.is_blind = unclear.is_none();
        match unclear {
            Some(check) => self.unclear(WHAT, control, check),
            None if any_runner => {
                let summary = "The tests still pass when the changed code cannot be loaded, so they say nothing of it.";
                self.observe(ConcernCode::ChecksBlind, vec![summary.into()], source, Vec::new());
            }
            None => self.conclusions.not_established.push(format!(
                "Whether {WHAT}: they still pass when it cannot be loaded, and no test runner was heard."
            )),
        }
        Ok(())
    }
}
