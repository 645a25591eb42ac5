//! Raising and answering concerns. No approval stands while one holds it back.

use super::*;
use crate::concern::{Concern, Observed};
use crate::report::{Severity, Verdict};
use agents_base::ids::Digest;
use agents_base::limits::CLOSED_CONCERNS;
use agents_base::observation::{ConcernCode, Waiver};

impl Run {
    /// The concerns that are true of the latest candidate.
    pub fn open_concerns(&self) -> impl Iterator<Item = &Concern> {
        self.concerns.iter().filter(|concern| concern.open)
    }

    pub fn unwaived_concerns(&self) -> impl Iterator<Item = &Concern> {
        self.concerns.iter().filter(|concern| concern.holds_back())
    }

    pub fn waives_known_failures(&self) -> bool {
        self.open_concerns().any(|concern| concern.code == ConcernCode::KnownFailures && concern.waived_by.is_some())
    }
}

impl Transition<'_> {
    /// A new candidate closes every concern that is not seen again. Specialists raise theirs anew.
    pub(super) fn replace_concerns(&mut self, observed: &[Observed]) {
        let surplus = self.run.concerns.iter().filter(|concern| !concern.open).count().saturating_sub(CLOSED_CONCERNS);
        self.run.concerns.extract_if(.., |concern| !concern.open).take(surplus).for_each(drop);
        self.run.concerns.iter_mut().for_each(|concern| concern.open = false);
        observed.iter().for_each(|seen| self.raise(seen.code, &seen.facts, None));
    }

    pub(super) fn raise(&mut self, code: ConcernCode, facts: &Digest, role: Option<&RoleId>) {
        self.event("concern_raised", code.as_str(), role);
        if let Some(known) = self.run.concerns.iter_mut().find(|known| known.code == code && known.facts == *facts) {
            known.open = true;
            return;
        }
        self.run.concerns_raised += 1;
        let in_advance = code == ConcernCode::KnownFailures && self.plan.checking.allow_known_failures;
        self.run.concerns.push(Concern {
            id: format!("C{}", self.run.concerns_raised),
            code,
            facts: facts.clone(),
            open: true,
            role: role.cloned(),
            waived_by: in_advance.then_some(Waiver::Operator),
            reason: None,
        });
    }

    fn is_for_reviewer(&self, concern: &Concern) -> bool {
        concern.holds_back() && concern.code.needs(self.plan.options.strict) == Some(Waiver::Reviewer)
    }

    /// Why an approval could not stand, if the reviewer itself can mend that.
    pub(super) fn challenge(&self, report: &ReportFacts) -> Option<Answer> {
        let is_answered = |concern: &Concern| report.waivers.iter().any(|(id, _)| *id == concern.id);
        if report.verdict != Some(Verdict::Approved) {
            None
        } else if report.findings.iter().any(|finding| finding.severity == Severity::Critical) {
            Some(Answer::CriticalFinding)
        } else if report.has_unmet {
            Some(Answer::UnmetRequirement)
        } else {
            let mut open = self.run.concerns.iter().filter(|concern| self.is_for_reviewer(concern));
            open.any(|concern| !is_answered(concern)).then_some(Answer::Unanswered)
        }
    }

    /// A waiver that names no concern of the reviewer's is ignored.
    pub(super) fn apply_waivers(&mut self, waivers: Vec<(String, Digest)>) {
        for (id, reason) in waivers {
            let named = self.run.concerns.iter().position(|concern| concern.id == id && self.is_for_reviewer(concern));
            if let Some(index) = named {
                self.waive(index, Waiver::Reviewer, Some(reason));
            }
        }
    }

    /// The tree is compared once more, so that the person accepts only what was reviewed.
    pub(super) fn accept(&mut self, reason: Option<Digest>) -> Result<()> {
        if self.run.stage != Stage::Concerns {
            return Err(self.not_now("nothing_to_accept", "This run has no reviewed tree that waits on concerns."));
        }
        for index in 0..self.run.concerns.len() {
            if self.run.concerns[index].holds_back() {
                self.waive(index, Waiver::Operator, reason.clone());
            }
        }
        self.run.stage = Stage::Comparing;
        self.run.reopen();
        Ok(())
    }

    fn waive(&mut self, index: usize, by: Waiver, reason: Option<Digest>) {
        let concern = &mut self.run.concerns[index];
        concern.waived_by = Some(by);
        concern.reason = reason;
        let code = concern.code;
        self.event("concern_waived", code.as_str(), (by == Waiver::Reviewer).then(RoleId::reviewer).as_ref());
    }
}
