//! From the reviewer's report to what follows: its findings are tracked, their reproducers run, and then the verdict
//! stands or does not.

use super::*;
use crate::concern::Observed;
use crate::report::{Severity, Verdict};
use crate::reproduction::{FullReproduction, Reproduction, ReproductionState};
use crate::texts::Texts;
use agents_base::ids::Digest;
use agents_base::limits::{REPRODUCERS, VOIDED_VERDICTS};
use agents_base::observation::ConcernCode;

impl Transition<'_> {
    /// A finding that the reviewer raises again keeps its id; one that it leaves out is closed.
    pub(super) fn track_findings(&mut self, raised: Vec<RaisedFinding>) -> Vec<String> {
        let mut earlier = std::mem::take(&mut self.run.findings);
        let mut reproducers = Vec::new();
        for RaisedFinding { id: claimed, severity, fingerprint, reproducer } in raised {
            let named = |open: &OpenFinding| claimed.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(&open.id));
            let known = earlier
                .iter()
                .position(named)
                .or_else(|| earlier.iter().position(|open| open.fingerprint == fingerprint));
            let id = known.map(|index| earlier.remove(index).id).unwrap_or_else(|| {
                self.run.findings_raised += 1;
                format!("F{}", self.run.findings_raised)
            });
            reproducers.extend(reproducer.map(|command| (severity, id.clone(), command)));
            self.run.findings.push(OpenFinding { id, severity, fingerprint });
        }
        reproducers.sort_by_key(|(severity, ..)| *severity);
        reproducers.into_iter().take(REPRODUCERS).for_each(|(_, id, command)| self.keep_reproducer(id, command));
        self.run.findings.iter().map(|finding| finding.id.clone()).collect()
    }

    /// Past the limit, the oldest that does not fail now gives way, or else the oldest.
    fn keep_reproducer(&mut self, id: String, command: Digest) {
        let (round, kept) = (self.run.round, &mut self.run.reproductions);
        if kept.iter().any(|known| known.id == id && known.command == command) {
            return;
        }
        kept.retain(|known| known.id != id);
        if kept.len() >= REPRODUCERS {
            let is_spent = |known: &Reproduction| known.state.is_some_and(|it| it != ReproductionState::Reproduced);
            kept.remove(kept.iter().position(is_spent).unwrap_or(0));
        }
        kept.push(Reproduction { id, command, round, state: None, first_tree: None, seen: None });
    }

    pub(super) fn reviewed(&mut self, report: ReportFacts) {
        self.apply_waivers(report.waivers);
        self.run.has_unmet = report.has_unmet;
        let has_untried = self.run.reproductions.iter().any(|it| it.state.is_none());
        self.run.stage = if has_untried { Stage::Reproducing } else { Stage::Comparing };
    }

    pub(super) fn note_reproductions(&mut self, tried: &[Reproduction]) {
        for now in tried {
            let Some(known) = self.run.reproductions.iter_mut().find(|known| known.id == now.id) else { continue };
            let is_news = std::mem::replace(known, now.clone()).state != now.state;
            if let Some(state) = now.state.filter(|_| is_news) {
                self.event("reproducer_finished", &format!("{} {state}", now.id), None);
            }
        }
        if !tried.is_empty() {
            self.step.records.push(Record::Reproduced { round: self.run.round, tried: tried.into() });
        }
    }

    pub(super) fn reproduced(&mut self, tried: &[Reproduction], observed: &[Observed]) {
        self.note_reproductions(tried);
        observed.iter().for_each(|seen| self.raise(seen.code, &seen.facts, None));
        self.run.stage = Stage::Comparing;
    }

    pub(super) fn void(&mut self, paths: Option<Digest>) {
        self.event("verdict_void", "tree_changed", Some(&RoleId::reviewer()));
        self.step.records.push(Record::Void { round: self.run.round, paths: paths.clone() });
        self.run.voided += 1;
        self.run.moved = paths;
        self.run.stage = Stage::Checking;
        if self.run.voided.is_multiple_of(VOIDED_VERDICTS) {
            self.run.hold = Some(Hold::TreeUnstable);
        }
    }

    /// The verdict is about the files as they are.
    pub(super) fn judged(&mut self) {
        self.run.unreviewed.clear();
        if !self.run.reviewer_approves() {
            self.next_round(Cause::Review);
        } else if let Some(cause) = self.contradiction() {
            self.event("verdict_void", cause, Some(&RoleId::reviewer()));
            self.next_round(Cause::Review);
        } else if self.implementer_has_unread() {
            self.next_round(Cause::Operator);
        } else if self.run.unwaived_concerns().next().is_some() {
            self.run.stage = Stage::Concerns;
        } else {
            self.run.stage = Stage::Sealing;
        }
    }

    /// Why an approval is taken for a request for changes.
    fn contradiction(&self) -> Option<&'static str> {
        let run = &*self.run;
        let is_new = |it: &Reproduction| it.round == run.round && it.state == Some(ReproductionState::Reproduced);
        let is_unanswered = run.unwaived_concerns().any(|concern| concern.code == ConcernCode::FindingReproduces);
        if run.findings.iter().any(|finding| finding.severity == Severity::Critical) {
            Some("critical_finding")
        } else if run.has_unmet {
            Some("unmet_requirement")
        } else {
            let can_be_mended = self.plan.writes() && run.reproductions.iter().any(is_new);
            (can_be_mended && is_unanswered).then_some("finding_reproduces")
        }
    }
}

impl Run {
    /// Those that have been run.
    pub fn reproductions_in_full(&self, texts: &impl Texts) -> Result<Vec<FullReproduction>> {
        let tried = self.reproductions.iter().filter_map(|it| it.in_full(texts).transpose());
        tried.map(|tried| tried.map(|(full, _)| full)).collect()
    }

    /// Whether the reviewer's latest report says so, whether or not that can stand.
    pub fn reviewer_approves(&self) -> bool {
        let report = self.roles.get(&RoleId::reviewer()).and_then(|role| role.last_report.as_ref());
        report.is_some_and(|report| report.verdict == Some(Verdict::Approved))
    }
}
