//! The order of work: plan, implement, check, advise, review, compare, seal; and back for a repair.

use super::*;
use crate::activation::Rule;
use crate::report::Verdict;
use crate::reproduction::Reproduction;
use crate::roles::{Flow, Kind};
use agents_base::gate::GateOutcome;
use agents_base::ids::Digest;
use agents_base::observation::ConcernCode;

impl Transition<'_> {
    pub(super) fn advance_stage(&mut self) {
        match self.run.stage {
            // The checks need no team, so they run while it starts.
            Stage::Prepared if self.plan.review.is_some() => self.run.stage = Stage::Checking,
            Stage::Prepared if self.run.admission == Admission::Admitted => match self.plan.implementation_flow {
                Flow::Phased => self.make_plan(),
                Flow::Single => self.implement(),
            },
            Stage::Advising if self.run.roles.values().all(|role| role.assignment.is_none()) => {
                self.begin(Stage::Reviewing, &RoleId::reviewer(), Kind::Review);
            }
            Stage::RepairLimit if self.run.may_repair() => {
                self.run.repairs += 1;
                self.implement();
            }
            _ => {}
        }
        let job = match self.run.stage {
            Stage::Preparing | Stage::Comparing => Job::Snapshot,
            Stage::FollowingUp => Job::FollowUp,
            Stage::Checking => Job::Inspect,
            Stage::Reproducing => Job::Reproduce,
            Stage::Sealing => Job::PublishReceipt,
            _ => return,
        };
        if self.run.job.is_none() {
            self.run.serial += 1;
            self.run.job = Some(self.run.serial);
            self.run.job_phase = None;
            self.step.effects.push(Effect::StartJob { id: self.run.serial, job });
        }
    }

    pub(super) fn make_plan(&mut self) {
        self.begin(Stage::Planning, &RoleId::implementer(), Kind::Plan);
    }

    pub(super) fn implement(&mut self) {
        self.begin(Stage::Implementing, &RoleId::implementer(), Kind::Implementation);
    }

    fn begin(&mut self, stage: Stage, id: &RoleId, kind: Kind) {
        self.run.stage = stage;
        let assignment = Assignment {
            id: self.new_id(),
            delivery: self.new_id(),
            kind,
            round: self.run.round,
            state: Handoff::Pending,
            wake: 0,
            nudge: None,
            block: None,
            reminded: false,
            challenged: false,
            retries: 0,
            limited_since: None,
            usage: Usage::default(),
            guardrails: Vec::new(),
        };
        self.role(id).assignment = Some(assignment);
        self.event("assignment_created", kind.as_str(), Some(id));
        if self.role(id).outdated && self.role(id).link == Link::Connected {
            self.launch(id);
        }
    }

    /// Opens the next round. A repair first waits at the limit, which `advance_stage` lifts if it may.
    pub(super) fn next_round(&mut self, cause: Cause) {
        if !self.plan.writes() {
            self.run.stage = Stage::ChangesRequested;
            return;
        }
        self.run.round += 1;
        self.run.cause = cause;
        self.run.voided = 0;
        self.run.moved = None;
        self.run.approval = None;
        match cause {
            Cause::Operator if self.run.stage == Stage::Ready && self.run.has_landed_its_tree() => {
                self.run.stage = Stage::FollowingUp;
            }
            Cause::Task | Cause::Operator => {
                self.run.idle_repairs = 0;
                self.implement();
            }
            Cause::Review | Cause::Checks if self.run.idle_repairs >= 2 => self.run.stage = Stage::NoProgress,
            Cause::Review | Cause::Checks => self.run.stage = Stage::RepairLimit,
        }
    }

    pub(super) fn accept_report(&mut self, id: &RoleId, mut report: ReportFacts) {
        self.event("report_accepted", report.verdict.map_or(report.kind.as_str(), Verdict::as_str), Some(id));
        let Some(assignment) = self.role(id).assignment.take() else { return };
        let findings = std::mem::take(&mut report.findings);
        let finding_ids = if id.is_reviewer() { self.track_findings(findings) } else { Vec::new() };
        let reported = Reported {
            assignment: assignment.id,
            role: id.clone(),
            kind: report.kind,
            round: assignment.round,
            digest: report.digest.clone(),
            verdict: report.verdict,
            tree: self.run.tree().filter(|_| !id.is_implementer()).cloned(),
            base: self.run.base.clone(),
            finding_ids,
            model: self.role(id).model.clone(),
            usage: assignment.usage,
        };
        self.step.records.push(Record::Report(reported.clone()));
        let seen = self.run.messages.len() as u32;
        let role = self.role(id);
        role.last_report = Some(reported);
        role.seen = seen;
        role.respawns = 0;
        role.activity = None;
        match report.kind {
            Kind::Plan => {
                self.run.plan = Some(report.digest);
                if self.plan.options.approve_plan { self.run.stage = Stage::PlanApproval } else { self.implement() }
            }
            Kind::Implementation => {
                self.run.unreviewed.push(Unreviewed { round: assignment.round, report: report.digest });
                self.run.stage = Stage::Checking;
            }
            Kind::Review => self.reviewed(report),
            _ => report.grave.iter().for_each(|facts| self.raise(ConcernCode::SpecialistFinding, facts, Some(id))),
        }
    }

    pub(super) fn job_done(&mut self, job: u64, outcome: JobOutcome) {
        if self.run.job.take_if(|current| *current == job).is_none() {
            return;
        }
        match (self.run.stage, outcome) {
            (_, JobOutcome::Failed { error }) => self.run.hold = Some(Hold::JobFailed { error }),
            (Stage::Preparing, JobOutcome::Snapshot { tree }) => {
                self.run.base = tree;
                self.run.stage = Stage::Prepared;
            }
            (Stage::FollowingUp, JobOutcome::FollowedUp { onto }) => self.followed_up(onto),
            (Stage::Checking, JobOutcome::Switched { onto }) => {
                self.event("base_moved", "branch_switched", None);
                self.run.base = Some(onto.base);
                self.run.head = Some(onto.head);
            }
            (Stage::Checking, JobOutcome::Inspected { candidate, tried }) => self.inspected(candidate, &tried),
            (Stage::Reproducing, JobOutcome::Reproduced { tried, observed }) => self.reproduced(&tried, &observed),
            (Stage::Comparing, JobOutcome::PartlyReviewed { facts }) => {
                self.raise(ConcernCode::PartlyReviewed, &facts, None);
                self.judged();
            }
            (Stage::Comparing, JobOutcome::Snapshot { tree }) if tree.as_ref() == self.run.tree() => self.judged(),
            (Stage::Comparing, JobOutcome::Snapshot { .. }) => self.void(None),
            (Stage::Comparing, JobOutcome::Moved { paths }) => self.void(Some(paths)),
            (Stage::Sealing, JobOutcome::Published { receipt }) => self.approve(receipt),
            _ => {}
        }
    }

    fn inspected(&mut self, candidate: Candidate, tried: &[Reproduction]) {
        let is_repair = matches!(self.run.cause, Cause::Review | Cause::Checks) && self.run.voided == 0;
        let unchanged = is_repair && candidate.tree.is_some() && candidate.tree.as_ref() == self.run.tree();
        self.run.idle_repairs = if unchanged { self.run.idle_repairs + 1 } else { 0 };
        let (round, reviewable, paths) = (self.run.round, candidate.is_reviewable(), candidate.paths);
        let gate = if candidate.unsettled { GateOutcome::Failed } else { candidate.gate };
        if !candidate.checks.is_empty() {
            self.event("checks_finished", gate.as_str(), None);
        }
        self.step.records.push(Record::Candidate {
            round,
            base: self.run.base.clone(),
            candidate: candidate.clone(),
            unchanged,
        });
        self.note_reproductions(tried);
        self.replace_concerns(&candidate.observed);
        self.run.candidate = Some(candidate);
        if gate == GateOutcome::Broken {
            self.run.hold = Some(Hold::CheckBroken);
            return;
        }
        if !reviewable {
            return self.next_round(Cause::Checks);
        }
        if self.run.idle_repairs >= 2 && self.run.cause == Cause::Review {
            return self.next_round(Cause::Review);
        }
        self.run.stage = Stage::Advising;
        for id in self.role_ids() {
            let Some(contract) = self.plan.contract(&id) else { continue };
            let activation = Activation { round, rule: Rule::decide(contract, self.plan.roles[&id].forced, paths) };
            self.role(&id).activation = Some(activation);
            self.event("specialist_activation", activation.rule.decision(), Some(&id));
            self.step.records.push(Record::Activation { role: id.clone(), activation });
            if activation.rule.runs() {
                self.begin(Stage::Advising, &id, contract.kind());
            }
        }
    }

    /// Checks and reviews the files as they are now, without the implementer, unless it is still at work.
    pub(super) fn check_again(&mut self) {
        use Stage::*;
        if matches!(self.run.stage, Preparing | Prepared | Planning | PlanApproval | FollowingUp | Implementing) {
            return;
        }
        self.cancel_job();
        for id in self.role_ids() {
            if self.role(&id).assignment.take().is_some() {
                self.step.effects.push(Effect::Abort { role: id });
            }
        }
        // With no implementer to open one, each further look is a round.
        self.run.round += u32::from(!self.plan.writes() && self.run.candidate.is_some());
        // It is no repair, so an unchanged tree is not held against it.
        self.run.cause = Cause::Operator;
        self.run.idle_repairs = 0;
        self.run.approval = None;
        self.run.stage = Stage::Checking;
    }

    fn approve(&mut self, receipt: Digest) {
        let approval = Approval { round: self.run.round, tree: self.run.tree().cloned(), receipt };
        self.step.records.push(Record::Approval(approval.clone()));
        self.run.approval = Some(approval);
        self.run.stage = Stage::Ready;
        if self.implementer_has_unread() {
            self.next_round(Cause::Operator);
        }
    }

    pub(super) fn implementer_has_unread(&self) -> bool {
        let id = RoleId::implementer();
        self.run.roles.get(&id).is_some_and(|role| self.run.has_unread(&id, role.seen))
    }
}

impl Run {
    pub(super) fn may_repair(&self) -> bool {
        self.allowance.max_repair_rounds.is_none_or(|most| self.repairs < most)
    }

    pub fn limit_for_one_more_repair(&self) -> Option<u32> {
        self.allowance.max_repair_rounds.map(|most| most.max(self.repairs + 1))
    }

    /// Whether a message addressed to the role is newer than the one numbered `seen`.
    pub(super) fn has_unread(&self, id: &RoleId, seen: u32) -> bool {
        self.messages.iter().skip(seen as usize).any(|message| message.role == *id)
    }
}
