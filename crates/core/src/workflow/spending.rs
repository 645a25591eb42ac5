//! Budgets. A call is counted when it is permitted, before it is made, so a ceiling on calls is exact.

use super::*;
use crate::budget::{Enforcement, Level, Scope};

impl Run {
    /// The limit that forbids the role another call.
    pub(super) fn limit_reached(&self, id: &RoleId) -> Option<Limit> {
        let (total, ceilings, policy) = (self.usage(), self.allowance.ceilings, &self.allowance.budget_policy);
        let hard = |(scope, usage): (Scope, Usage)| policy.crossing(Level::Hard, scope, &usage).map(Limit::Budget);
        (ceilings.max_calls.filter(|most| total.provider_calls >= *most).map(Limit::Calls))
            .or(ceilings.max_tokens.filter(|most| total.operational_tokens() >= *most).map(Limit::Tokens))
            .or(ceilings.max_cost.filter(|most| total.cost_total >= *most).map(Limit::Cost))
            .or(self.time_reached())
            .or_else(|| self.scopes(id).find_map(hard).filter(|_| policy.enforcement == Enforcement::Hard))
    }

    pub(super) fn time_reached(&self) -> Option<Limit> {
        self.allowance.ceilings.max_seconds.filter(|most| self.moving_millis / 1000 >= *most).map(Limit::Seconds)
    }

    /// When `--max-time` runs out, while it is running.
    pub fn time_deadline(&self, plan: &Plan) -> Option<u64> {
        let most = self.allowance.ceilings.max_seconds.filter(|_| self.status(plan, true).takes_time())?;
        let left = most.saturating_mul(1000).saturating_sub(self.moving_millis);
        (self.admission == Admission::Admitted).then(|| self.updated_at.saturating_add(left))
    }

    fn scopes(&self, id: &RoleId) -> impl Iterator<Item = (Scope, Usage)> {
        let role = &self.roles[id];
        let assignment = role.assignment.as_ref().map(|assignment| (Scope::Assignment, assignment.usage));
        [(Scope::Run, self.usage()), (Scope::Role, role.usage)].into_iter().chain(assignment)
    }
}

impl Transition<'_> {
    pub(super) fn permit(&mut self, id: &RoleId, assignment: Option<&Id>, batch: Option<BatchLimit>) -> Answer {
        let is_answer = assignment.is_none() && self.role(id).inquiry.is_some();
        let own = || self.run.limit_reached(id).map(|limit| Hold::Limit { limit });
        let (held, limit) =
            (self.run.hold.is_some() && !is_answer, batch.map(|limit| Hold::Batch { limit }).or_else(own));
        if let Some(assignment) = assignment {
            let Some(open) = self.accepted(id, assignment) else { return Answer::NoAssignment };
            if open.block.is_some() {
                return Answer::Paused;
            }
            if held || limit.is_some() {
                open.block = Some(Block::Held);
                self.run.hold = self.run.hold.take().or(limit.clone());
            }
        }
        if held || limit.is_some() {
            return Answer::Paused;
        }
        // A dialog that the turn does not wait for holds nothing up.
        self.role(id).dialog = None;
        self.note_activity(id, Some(Activity::Thinking));
        self.count(id, &Usage { provider_calls: 1, ..Usage::default() })
    }

    pub(super) fn spend(&mut self, id: &RoleId, usage: Usage) -> Answer {
        if let Some(assignment) = self.role(id).assignment.as_mut().filter(|_| usage.output_tokens > 0) {
            assignment.retries = 0;
            assignment.limited_since = None;
        }
        let is_first_free =
            self.role(id).usage.output_tokens == 0 && usage.output_tokens > 0 && usage.cost_total == 0.0;
        if is_first_free && self.run.allowance.ceilings.max_cost.is_some() {
            self.event("model_unpriced", "max_cost", Some(id));
        }
        self.count(id, &Usage { provider_calls: 0, ..usage })
    }

    /// Adds usage, and notes each threshold the first time that it is reached.
    fn count(&mut self, id: &RoleId, usage: &Usage) -> Answer {
        let before: Vec<_> = self.run.scopes(id).collect();
        let role = self.role(id);
        role.usage.add(usage);
        if let Some(assignment) = &mut role.assignment {
            assignment.usage.add(usage);
        }
        let mut answer = Answer::Yes;
        let after: Vec<_> = self.run.scopes(id).collect();
        for ((scope, before), (_, after)) in before.into_iter().zip(after) {
            for &level in Level::ALL {
                let reached = |usage| self.run.allowance.budget_policy.crossing(level, scope, usage);
                let (None, Some(crossing)) = (reached(&before), reached(&after)) else { continue };
                self.event("budget_threshold", &format!("{level}.{scope}.{}", crossing.metric), Some(id));
                if let Some(assignment) = self.role(id).assignment.as_mut().filter(|_| scope == Scope::Assignment)
                    && assignment.guardrails.iter().all(|earlier| earlier.level != level)
                {
                    assignment.guardrails.push(crossing);
                    answer = Answer::Warn;
                }
            }
        }
        answer
    }

    /// Time, unlike the other limits, also stops what is in flight.
    pub(super) fn enforce_time(&mut self) {
        let Some(limit) = self.run.time_reached() else { return };
        if self.run.admission != Admission::Admitted || !self.run.status(self.plan, true).state.is_moving() {
            return;
        }
        self.run.hold = Some(Hold::Limit { limit });
        self.cancel_job();
        for id in self.role_ids() {
            if let Some(assignment) = &mut self.role(&id).assignment {
                assignment.block = Some(Block::Held);
                self.step.effects.push(Effect::Abort { role: id });
            }
        }
    }

    pub(super) fn cancel_job(&mut self) {
        if self.run.job.take().is_some() {
            self.step.effects.push(Effect::CancelJob);
        }
    }
}
