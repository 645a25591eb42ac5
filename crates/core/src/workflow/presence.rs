//! Workers coming and going: launch, admission, delivery, death and respawn.

use super::*;
use crate::command::Greeting;
use agents_base::Error;
use agents_base::limits::{AWAY_MILLIS, LAUNCH_MILLIS, RESPAWNS, STABILITY_MILLIS, STALL_MILLIS};

fn stale(id: &RoleId) -> Error {
    Error::refused(
        "stale_generation",
        format!("This {id} process is not the run's current one."),
        "Nothing to do: the run has replaced it, or has ended.",
    )
}

impl Run {
    /// The role, if this generation is the process that it should have.
    pub fn current(&self, id: &RoleId, generation: u32) -> Result<&Role> {
        let wanted =
            |role: &&Role| role.generation == generation && !matches!(role.link, Link::Unstarted | Link::Down { .. });
        self.roles.get(id).filter(wanted).filter(|_| !self.is_over()).ok_or_else(|| stale(id))
    }
}

impl Role {
    pub(super) fn link_deadline(&self) -> Option<u64> {
        match self.link {
            Link::Launching { deadline } | Link::Away { deadline } => Some(deadline),
            _ => None,
        }
    }

    /// When a retry is due, or when its silence is next worth showing.
    pub(super) fn work_deadline(&self, plan: &Plan) -> Option<u64> {
        let limit = plan.options.silence_seconds.saturating_mul(1000);
        let working = self.link == Link::Connected && self.delivered().is_some() && self.dialog.is_none();
        match self.assignment.as_ref()?.block {
            None if working => Some(self.activity_at.saturating_add(STALL_MILLIS.min(limit / 2))),
            Some(Block::Stalled) if working => Some(self.activity_at.saturating_add(limit)),
            Some(Block::Provider { retry_at, .. }) => retry_at,
            _ => None,
        }
    }
}

impl Transition<'_> {
    pub(super) fn boot(&mut self, tmux_socket: Option<std::path::PathBuf>) {
        self.run.job = None;
        self.run.tmux_socket = tmux_socket;
        self.event("broker_started", "running", None);
        if self.run.is_over() {
            return;
        }
        let deadline = self.now + AWAY_MILLIS;
        for id in self.role_ids() {
            match self.role(&id).link {
                Link::Unstarted => self.launch(&id),
                Link::Down { .. } => {}
                _ => self.role(&id).link = Link::Away { deadline },
            }
        }
    }

    pub(super) fn halted(&mut self) {
        self.run.job = None;
        for id in self.role_ids() {
            self.lose_delivery(&id);
            let role = self.role(&id);
            role.link = Link::Unstarted;
            role.activity = None;
            role.pane = None;
            role.inquiry = None;
            role.dialog = None;
            role.handover = false;
        }
    }

    /// Starts a new process. An assignment that the old one had acknowledged passes to it.
    pub(super) fn launch(&mut self, id: &RoleId) {
        if self.role(id).delivered().is_some() {
            self.redeliver(id);
        }
        let deadline = self.now + LAUNCH_MILLIS;
        let role = self.role(id);
        role.generation += 1;
        role.link = Link::Launching { deadline };
        role.activity = None;
        role.outdated = false;
        role.dialog = None;
        role.answered = (0, Answer::Yes);
        let generation = role.generation;
        self.step.effects.push(Effect::Launch { role: id.clone(), generation });
        self.event("worker_launched", "starting", Some(id));
    }

    /// Queues the same assignment under a new delivery.
    pub(super) fn redeliver(&mut self, id: &RoleId) {
        let delivery = self.new_id();
        if let Some(assignment) = &mut self.role(id).assignment {
            let begun = assignment.usage.provider_calls > 0;
            assignment.delivery = delivery;
            assignment.state = Handoff::Pending;
            assignment.nudge = begun.then_some(Nudge::Restarted);
            assignment.block.take_if(|block| matches!(block, Block::Stalled | Block::Silent));
        }
    }

    pub(super) fn connected(&mut self, id: &RoleId, generation: u32, greeting: Greeting) -> Result<()> {
        if self.run.current(id, generation)?.link == Link::Connected {
            let message = format!("{id} is connected already.");
            return Err(Error::refused("duplicate_connection", message, "Close the other connection first."));
        }
        let (check, now) = (self.plan.check_models, self.now);
        let role = self.role(id);
        // Pi matches model names loosely, so the ids are compared here. Later a person may pick another in the pane.
        let as_asked = role.answered.0 > 0 || role.model.is_none() || role.model == greeting.model;
        if check && !(greeting.model_usable && as_asked) {
            self.go_down(id, Fault { kind: FaultKind::Model, detail: None });
            return Ok(());
        }
        role.link = Link::Connected;
        role.activity_at = now;
        role.model = greeting.model.or(role.model.take());
        if greeting.context_window > 0 {
            role.usage.context_window = greeting.context_window;
        }
        role.handover &= role.assignment.is_some();
        // A worker that holds the delivery proves that it arrived; its acknowledgement follows.
        if role.delivered().is_some_and(|open| greeting.holding.as_ref() != Some(&open.delivery)) {
            self.lose_delivery(id);
        }
        self.event("worker_connected", "connected", Some(id));
        Ok(())
    }

    pub(super) fn disconnected(&mut self, id: &RoleId) {
        if self.role(id).link == Link::Connected {
            self.lose_delivery(id);
            let deadline = self.now + AWAY_MILLIS;
            let role = self.role(id);
            role.link = Link::Away { deadline };
            role.activity = None;
            self.event("worker_disconnected", "disconnected", Some(id));
        }
    }

    /// A delivery that was sent and not acknowledged may or may not have arrived.
    fn lose_delivery(&mut self, id: &RoleId) {
        if self.role(id).delivered().is_some_and(|open| open.state == Handoff::Sent) {
            self.mark_uncertain(id);
        }
    }

    fn mark_uncertain(&mut self, id: &RoleId) {
        if let Some(assignment) = &mut self.role(id).assignment {
            assignment.state = Handoff::Uncertain;
            self.event("assignment_delivery", "uncertain", Some(id));
        }
    }

    pub(super) fn exited(&mut self, id: &RoleId, fault: Fault) {
        self.lose_delivery(id);
        let admitted = self.run.admission == Admission::Admitted;
        let role = self.role(id);
        let in_doubt = role.assignment.as_ref().is_some_and(|assignment| assignment.state == Handoff::Uncertain);
        let passing = matches!(fault.kind, FaultKind::Exited | FaultKind::Unreachable);
        if admitted && passing && !in_doubt && !role.handover && role.respawns < RESPAWNS {
            role.respawns += 1;
            self.event("worker_exited", fault.kind.as_str(), Some(id));
            self.launch(id);
        } else {
            self.go_down(id, fault);
        }
    }

    fn go_down(&mut self, id: &RoleId, fault: Fault) {
        self.event("worker_exited", fault.kind.as_str(), Some(id));
        if std::mem::take(&mut self.role(id).handover) {
            self.mark_uncertain(id);
        }
        if self.run.admission != Admission::Admitted {
            self.run.end = Some(End::Failed { role: id.clone(), fault: fault.clone() });
        }
        let role = self.role(id);
        role.link = Link::Down { fault };
        role.inquiry = None;
        role.activity = None;
    }

    pub(super) fn admit(&mut self) {
        let together = self.run.roles.values().all(|role| role.link == Link::Connected);
        self.run.admission = match self.run.admission {
            Admission::Admitted => return,
            _ if !together => Admission::Waiting,
            Admission::Waiting if self.plan.has_custom_roles() => Admission::StableAt(self.now + STABILITY_MILLIS),
            Admission::StableAt(at) if self.now < at => return,
            _ => Admission::Admitted,
        };
    }

    /// Work for a role that is offline or waiting for a person stays pending.
    pub(super) fn deliver(&mut self) {
        if self.run.admission != Admission::Admitted {
            return;
        }
        let now = self.now;
        for id in self.role_ids() {
            let role = self.role(&id);
            let due = |assignment: &&mut Assignment| assignment.state == Handoff::Pending && assignment.block.is_none();
            if let Some(assignment) = role.assignment.as_mut().filter(due).filter(|_| role.link == Link::Connected) {
                assignment.state = Handoff::Sent;
                role.activity_at = now;
                self.event("assignment_delivery", "delivering", Some(&id));
            }
        }
    }

    pub(super) fn tick(&mut self) {
        let (now, plan) = (self.now, self.plan);
        let due = |deadline: Option<u64>| deadline.is_some_and(|deadline| deadline <= now);
        for id in self.role_ids() {
            if self.run.is_over() {
                return;
            }
            let role = self.role(&id);
            if due(role.link_deadline()) {
                self.exited(&id, Fault { kind: FaultKind::Unreachable, detail: None });
            } else if due(role.work_deadline(plan))
                && let Some(assignment) = &mut role.assignment
            {
                match assignment.block {
                    None => assignment.block = Some(Block::Stalled),
                    Some(Block::Stalled) => assignment.block = Some(Block::Silent),
                    _ => self.wake(&id, Nudge::CarryOn),
                }
            }
        }
    }

    /// Nobody could have answered meanwhile, so that time counts against no worker.
    pub(super) fn slept(&mut self, millis: u64) {
        for role in self.run.roles.values_mut() {
            role.activity_at = role.activity_at.saturating_add(millis).min(self.now);
            if let Link::Launching { deadline } | Link::Away { deadline } = &mut role.link {
                *deadline += millis;
            }
        }
    }

    /// Any sign of life ends a silence.
    pub(super) fn note_activity(&mut self, id: &RoleId, activity: Option<Activity>) {
        let now = self.now;
        let role = self.role(id);
        role.activity_at = now;
        if let Some(assignment) = &mut role.assignment {
            assignment.block.take_if(|block| matches!(block, Block::Stalled | Block::Silent));
            role.activity_sequence += u64::from(activity.is_some());
            role.activity = activity.or(role.activity);
        }
    }

    /// Clears what blocked a role's assignment and has its worker start a turn.
    pub(super) fn wake(&mut self, id: &RoleId, nudge: Nudge) {
        let now = self.now;
        let role = self.role(id);
        let Some(assignment) = &mut role.assignment else { return };
        assignment.block = None;
        if matches!(assignment.state, Handoff::Sent | Handoff::Accepted) {
            assignment.wake += 1;
            assignment.nudge = Some(nudge);
            role.activity_at = now;
            self.event("worker_woken", nudge.as_str(), Some(id));
        }
    }
}
