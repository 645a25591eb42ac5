//! The workflow, as a pure state machine: [`Run::handle`] takes an input and the time, and gives a [`Step`].
//!
//! The driver commits the new state with the step's events and records, and only then runs its effects.
//! What a worker should be doing is never an effect: it is read from the state, so no crash can lose it.

mod concerns;
mod follow_up;
mod inquiries;
mod next;
mod operator;
mod presence;
mod providers;
mod reason;
mod requests;
mod rounds;
mod spending;
mod state;
mod status;
mod step;
#[cfg(test)]
mod tests;
mod verdict;

pub use crate::command::{Delivery, DialogState, Ending, Landing, Rebase};
pub use next::{Choice, Next, NextCommand};
pub use reason::Reason;
pub use state::*;
pub use status::{State, Status};
pub use step::*;

use crate::manifest::Plan;
use crate::roles::RoleId;
use crate::usage::Usage;
use agents_base::Result;
use agents_base::ids::Id;

impl Run {
    pub fn new(plan: &Plan, seed: Id, head: Option<String>, now: u64) -> Self {
        let role = |spec: &crate::manifest::RoleSpec| Role {
            generation: 0,
            link: Link::Unstarted,
            pane: None,
            model: spec.model.clone(),
            thinking: spec.thinking,
            respawns: 0,
            handover: false,
            outdated: false,
            dialog: None,
            assignment: None,
            inquiry: None,
            last_report: None,
            activation: None,
            seen: 0,
            usage: Usage::default(),
            answered: (0, Answer::Yes),
            activity: None,
            activity_at: now,
            activity_sequence: 0,
        };
        Self {
            seed,
            serial: 0,
            round: 1,
            cause: Cause::Task,
            stage: Stage::Preparing,
            admission: Admission::Waiting,
            roles: plan.roles.iter().map(|(id, spec)| (id.clone(), role(spec))).collect(),
            allowance: plan.allowance.clone(),
            repairs: 0,
            idle_repairs: 0,
            voided: 0,
            base: None,
            head,
            plan: None,
            candidate: None,
            findings: Vec::new(),
            findings_raised: 0,
            reproductions: Vec::new(),
            has_unmet: false,
            concerns: Vec::new(),
            concerns_raised: 0,
            unreviewed: Vec::new(),
            moved: None,
            new_checks: None,
            messages: Vec::new(),
            hold: None,
            end: None,
            job: None,
            job_phase: None,
            approval: None,
            landing: None,
            follow_up: None,
            undone: None,
            moving_millis: 0,
            updated_at: now,
            tmux_socket: None,
        }
    }

    /// Applies one input. After an error the state may be half changed: the driver works on a copy.
    pub fn handle(&mut self, plan: &Plan, input: Input, now: u64) -> Result<Step> {
        let before = self.status(plan, true);
        let passed = now.saturating_sub(self.updated_at);
        self.moving_millis += match input {
            _ if !before.takes_time() => 0,
            // Nobody knows when the processes went. Before a boot they were there, though their broker died.
            Input::Halted => 0,
            Input::Slept { millis } => passed.saturating_sub(millis),
            _ => passed,
        };
        self.updated_at = now;
        let mut transition = Transition { run: self, plan, now, step: Step::default() };
        transition.apply(input)?;
        transition.advance();
        let after = transition.run.status(plan, true);
        if (after.state, after.reason) != (before.state, before.reason) {
            transition.event("workflow_state", after.state.as_str(), None);
        }
        Ok(transition.step)
    }

    /// When the driver must next send a [`Input::Tick`]. An idle run has no such time.
    pub fn next_deadline(&self, plan: &Plan) -> Option<u64> {
        if self.is_over() {
            return None;
        }
        let stable = if let Admission::StableAt(at) = self.admission { Some(at) } else { None };
        let roles = self.roles.values().flat_map(|role| [role.link_deadline(), role.work_deadline(plan)]);
        roles.chain([stable, self.time_deadline(plan)]).flatten().min()
    }

    /// All roles' usage together, with the fullest context.
    pub fn usage(&self) -> Usage {
        let mut usages: Vec<_> = self.roles.values().map(|role| &role.usage).collect();
        usages.sort_by_key(|usage| usage.context_tokens);
        usages.into_iter().fold(Usage::default(), |mut total, usage| {
            total.add(usage);
            total
        })
    }

    /// The operator's messages that a role hears, numbered from 1 across the run.
    pub fn messages_for<'a>(&'a self, role: &'a RoleId) -> impl Iterator<Item = (u32, &'a Message)> {
        (1..).zip(&self.messages).filter(|(_, message)| message.reaches(role))
    }

    /// The role that an operator names, if the run has it.
    pub fn role(&self, id: &RoleId) -> Result<&Role> {
        self.roles.get(id).ok_or_else(|| {
            let team: Vec<_> = self.roles.keys().map(RoleId::as_str).collect();
            let hint = format!("Use one of its roles: {}.", team.join(", "));
            agents_base::Error::refused("role_not_in_run", format!("This run has no role {id}."), hint)
        })
    }

    /// The checks in force.
    pub fn checks<'a>(&'a self, plan: &'a Plan) -> &'a [String] {
        self.new_checks.as_ref().unwrap_or(&plan.checking.checks)
    }

    /// Whether it needs no process. A run that has ended still answers questions.
    pub fn is_over(&self) -> bool {
        self.end.is_some() && !self.is_answering()
    }

    /// Lets a stopped run go on, from the files as they are.
    fn reopen(&mut self) {
        self.end = None;
        self.undone = None;
    }

    fn is_reviewable(&self) -> bool {
        self.candidate.as_ref().is_some_and(Candidate::is_reviewable)
    }

    pub fn tree(&self) -> Option<&String> {
        self.candidate.as_ref()?.tree.as_ref()
    }
}

impl Role {
    /// The assignment that its worker should have in hand.
    pub fn delivered(&self) -> Option<&Assignment> {
        self.assignment.as_ref().filter(|assignment| matches!(assignment.state, Handoff::Sent | Handoff::Accepted))
    }

    /// What its provider has stopped it with.
    pub fn trouble(&self) -> Option<crate::provider::Trouble> {
        self.assignment.as_ref()?.block.as_ref()?.trouble()
    }

    /// Whether its worker is in the middle of a turn.
    pub fn is_at_work(&self) -> bool {
        self.link == Link::Connected
            && self.delivered().is_some_and(|open| matches!(open.block, None | Some(Block::Stalled)))
    }

    /// Whether its latest request has had no answer yet. A local model can take minutes over the first token.
    pub fn waits_for_model(&self) -> bool {
        self.activity == Some(Activity::Thinking)
    }
}

/// One input being handled.
struct Transition<'a> {
    run: &'a mut Run,
    plan: &'a Plan,
    now: u64,
    step: Step,
}

impl Transition<'_> {
    fn apply(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Boot { tmux_socket } => self.boot(tmux_socket),
            Input::Halted => self.halted(),
            Input::Tick => self.tick(),
            Input::Slept { millis } => self.slept(millis),
            Input::Placed { role, pane } => self.role(&role).pane = Some(pane),
            Input::Connected { role, generation, greeting } => self.connected(&role, generation, greeting)?,
            Input::Disconnected { role, generation } if self.is_current(&role, generation) => self.disconnected(&role),
            Input::Exited { role, generation, fault } if self.is_current(&role, generation) => {
                self.exited(&role, fault)
            }
            Input::Disconnected { .. } | Input::Exited { .. } => {}
            Input::Progress { role, activity } => self.note_activity(&role, Some(activity)),
            Input::Request { role, generation, seq, request } => self.request(&role, generation, seq, request)?,
            Input::JobPhase { job, phase } if self.run.job == Some(job) => self.run.job_phase = Some(phase.into()),
            Input::JobPhase { .. } => {}
            Input::JobDone { job, outcome } => self.job_done(job, outcome),
            Input::Command(command) => self.command(command)?,
        }
        Ok(())
    }

    /// Does whatever the state now allows, whichever input brought it about.
    fn advance(&mut self) {
        if self.run.end.is_some() {
            return;
        }
        self.admit();
        self.enforce_time();
        if self.run.hold.is_none() {
            self.advance_stage();
            self.deliver();
        }
    }

    fn role(&mut self, id: &RoleId) -> &mut Role {
        self.run.roles.get_mut(id).expect("roles are checked where they enter")
    }

    fn role_ids(&self) -> Vec<RoleId> {
        self.run.roles.keys().cloned().collect()
    }

    fn is_current(&self, id: &RoleId, generation: u32) -> bool {
        self.run.current(id, generation).is_ok()
    }

    fn new_id(&mut self) -> Id {
        self.run.serial += 1;
        self.run.seed.derive(&self.run.serial.to_string())
    }

    fn event(&mut self, event: &str, status: &str, id: Option<&RoleId>) {
        let role = id.and_then(|id| self.run.roles.get(id));
        let assignment = role.and_then(|role| role.assignment.as_ref());
        self.step.events.push(Event {
            sequence: 0,
            at: self.now,
            event: event.into(),
            status: status.into(),
            role: id.cloned(),
            round: self.run.round,
            generation: role.map(|role| role.generation),
            assignment_id: assignment.map(|assignment| assignment.id.clone()),
            delivery_id: assignment.map(|assignment| assignment.delivery.clone()),
        });
    }
}
