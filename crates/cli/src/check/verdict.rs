//! What `check` makes of the engine's report.

use super::settings::Settings;
use crate::plan::change::ChosenChange;
use agents_base::gate::GateOutcome;
use agents_base::limits::{CONCERN_FACTS, CONCERN_NAMES};
use agents_base::observation::{ConcernCode, Observation, Waiver, some_of};
use agents_core::concern::FullConcern;
use agents_evidence::judge::Blame;
use agents_evidence::{Checked, Report};

pub struct Verdict {
    pub change: ChosenChange,
    /// The tree that was checked.
    pub tree: String,
    pub settings: Settings,
    pub report: Report,
    pub concerns: Vec<FullConcern>,
}

impl Verdict {
    pub fn new(
        change: ChosenChange,
        tree: String,
        settings: Settings,
        report: Report,
        allowed: &[ConcernCode],
    ) -> Self {
        let concern = |(number, Observation { code, facts }): (usize, &Observation)| {
            let reason = match code {
                _ if !code.is_blocking() => None,
                _ if allowed.contains(code) => Some(format!("--allow {code}")),
                ConcernCode::KnownFailures if settings.allow_known_failures => Some("--allow-known-failures".into()),
                _ => None,
            };
            let first = |names: &[String]| names.iter().take(CONCERN_FACTS).cloned().collect();
            FullConcern {
                id: format!("C{number}"),
                code: *code,
                blocking: code.is_blocking(),
                summary: facts.summary.clone(),
                paths: first(&facts.paths),
                tests: first(&facts.tests),
                waived_by: reason.is_some().then_some(Waiver::Operator),
                reason,
            }
        };
        let concerns = (1..).zip(&report.observations).map(concern).collect();
        Self { change, tree, settings, report, concerns }
    }

    /// The concerns that need an answer.
    pub fn unanswered(&self) -> impl Iterator<Item = &FullConcern> {
        self.concerns.iter().filter(|concern| concern.blocking && concern.waived_by.is_none())
    }

    /// The checks whose failure is more than `known_failures` says.
    pub fn failures(&self) -> impl Iterator<Item = &Checked> {
        self.report.checks.iter().filter(|check| !matches!(check.blame, None | Some(Blame::Known(..))))
    }

    /// A sentence, if the checks changed the tree as they ran.
    pub fn rewrite(&self) -> Option<String> {
        let paths: Vec<_> = self.report.unsettled.iter().map(|path| path.to_string_lossy()).collect();
        let said =
            || format!("The checks change {}, so what they ran on is not this tree.", some_of(&paths, CONCERN_NAMES));
        (!paths.is_empty()).then(said)
    }

    pub fn passes(&self) -> bool {
        self.report.unsettled.is_empty() && self.failures().next().is_none() && self.unanswered().next().is_none()
    }

    /// The code of what holds the change back, if anything does.
    pub fn reason(&self) -> Option<&'static str> {
        match self.report.outcome {
            _ if self.passes() => None,
            GateOutcome::Broken => Some("check_broken"),
            _ if !self.report.unsettled.is_empty() => Some("checks_failed"),
            GateOutcome::Failed => Some("checks_failed"),
            GateOutcome::Passed | GateOutcome::KnownFailures => Some("concerns"),
        }
    }
}
