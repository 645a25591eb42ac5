//! The sections of an assignment that hold what the engine saw.

use super::writer::Writer;
use super::{Texts, render};
use crate::reproduction::ReproductionState;
use agents_base::Result;
use agents_base::excerpt::excerpt;
use agents_base::limits::{CHECK_OUTPUT_BYTES, CONCERN_NAMES, CONCERNS_BYTES};
use agents_base::observation::{ConcernCode, Waiver, some_of};
use agents_base::text::{clip, one_line};

impl<T: Texts> Writer<'_, T> {
    pub(super) fn add_checks(&mut self) {
        if let Some(candidate) = self.run.candidate.as_ref().filter(|candidate| !candidate.checks.is_empty()) {
            let checks = render::checks(candidate, &self.evidence);
            self.add(&format!("Checks that the orchestrator ran on these files{}", self.checks_place()), checks);
        }
    }

    pub(super) fn checks_place(&self) -> String {
        match self.plan.checks_above {
            0 => String::new(),
            levels => format!(", in {}", "../".repeat(levels)),
        }
    }

    /// What failed on other trees, and why: on the base, and behind each concern.
    pub(super) fn add_exhibits(&mut self) {
        for exhibit in std::mem::take(&mut self.evidence.exhibits) {
            let tests = Some(&exhibit.tests).filter(|tests| !tests.is_empty());
            let tests = tests.map(|tests| format!("Tests: {}.\n", one_line(&some_of(tests, CONCERN_NAMES))));
            let output = Some(&exhibit.output).filter(|output| !output.is_empty());
            let output = output.map_or("It printed nothing.".into(), |output| render::fence("", output));
            self.add(&one_line(&exhibit.title), tests.unwrap_or_default() + &output);
        }
    }

    pub(super) fn add_concerns(&mut self) -> Result<()> {
        let is_reviewer = self.role.is_reviewer();
        let mut shown: Vec<_> = self.run.open_concerns().collect();
        // The implementer has the reproducers themselves.
        shown.retain(|concern| is_reviewer || (concern.holds_back() && concern.code != ConcernCode::FindingReproduces));
        let mut lines = Vec::new();
        for concern in &shown {
            let answer = match (concern.waived_by, concern.code.needs(self.plan.options.strict)) {
                _ if !is_reviewer => "",
                _ if concern.code == ConcernCode::KnownFailures => {
                    " [Request changes if the task was to mend one of these. You cannot waive it.]"
                }
                (Some(_), _) => " [Waived.]",
                (None, None) => " [Needs no answer.]",
                (None, Some(Waiver::Operator)) => " [Only a person can waive it. Request changes if it is a defect.]",
                (None, Some(Waiver::Reviewer)) => " [Answer it: request changes, or give your reason in `waivers`.]",
            };
            let facts = clip(&concern.in_full(self.texts)?.in_brief(), (CONCERNS_BYTES / shown.len()).max(60));
            lines.push(format!("- {facts}{answer}"));
        }
        if !lines.is_empty() {
            self.add("Concerns: facts that the orchestrator saw", lines.join("\n"));
        }
        Ok(())
    }

    pub(super) fn add_reproductions(&mut self) -> Result<()> {
        let is_open = |id: &str| self.run.findings.iter().any(|finding| finding.id == id);
        let mut tried = Vec::new();
        for reproduction in &self.run.reproductions {
            let is_news = reproduction.state == Some(ReproductionState::Reproduced) || is_open(&reproduction.id);
            tried.extend(reproduction.in_full(self.texts)?.filter(|_| is_news));
        }
        let share = CHECK_OUTPUT_BYTES / tried.len().max(1);
        let mut lines: Vec<_> = (tried.iter())
            .map(|(full, output)| {
                let session = format!("$ {}\n{}", full.command, excerpt(output, share));
                format!("- {}\n{}", full.sentence(), render::fence("", &session))
            })
            .collect();
        if self.role.is_implementer() && tried.iter().any(|(full, _)| full.state == ReproductionState::Reproduced) {
            lines.push(
                "Those that fail are run again on your repair, and you cannot alter them. Keep a good one as a test \
                of the project. If one asks for the wrong thing, say why in `disputes`."
                    .into(),
            );
        }
        if !lines.is_empty() {
            self.add("The reviewer's reproducers, as the orchestrator ran them", lines.join("\n"));
        }
        Ok(())
    }
}
