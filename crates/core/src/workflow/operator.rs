//! The operator's commands.

use super::*;
use crate::budget::Allowance;
use crate::command::Command;
use crate::provider::Trouble;
use agents_base::Error;
use agents_base::ids::Digest;
use agents_base::limits::MESSAGES_PER_RUN;

impl Transition<'_> {
    pub(super) fn command(&mut self, command: Command<Digest>) -> Result<()> {
        let (id, action) = (command.role(), command.action());
        use Command::{Accept, Continue, Land, Resume, Stop};
        // These concern the whole run, which may have no implementer to file them under.
        if !matches!(command, Accept { .. } | Continue {} | Land { .. } | Resume { .. } | Stop {}) {
            self.run.role(&id)?;
        }
        if matches!(self.run.end, Some(End::Failed { .. })) && !matches!(command, Command::Stop {}) {
            return Err(self.not_now("run_failed", "This run failed before any work."));
        }
        self.event("operator_command", action, Some(&id));
        match command {
            Command::Send { text, delivery, .. } => {
                return self.post(&id, text, delivery, false).refusal().map_or(Ok(()), Err);
            }
            Command::Ask { question, .. } => self.inquire_as_operator(&id, question)?,
            Command::Abort { .. } => self.abort(&id),
            Command::Restart { model, thinking, .. } => {
                self.redeliver(&id);
                self.unblock(&id);
                let role = self.role(&id);
                role.model = model.or(role.model.take());
                role.thinking = thinking.unwrap_or(role.thinking);
                role.respawns = 0;
                // With no process to replace, the next broker launches it.
                if role.link != Link::Unstarted {
                    role.handover = true;
                    self.launch(&id);
                }
            }
            Command::Continue {} if self.run.stage == Stage::PlanApproval => {
                self.run.reopen();
                self.implement();
            }
            Command::Continue {} => self.allow_one_repair()?,
            Command::Resume { allowance, checks, edited, new_environment } => {
                if edited || checks.is_some() {
                    self.run.new_checks = checks.or(self.run.new_checks.take());
                    self.check_again();
                }
                self.resume(allowance, new_environment)?;
            }
            Command::Accept { reason } => self.accept(reason)?,
            Command::Stop {} => self.stop(),
            Command::Undo { tree } => {
                self.stop();
                self.run.undone = Some(tree);
            }
            Command::Land { landing } => {
                self.run.landing = Some(landing);
                self.run.undone = None;
            }
            Command::Repair { onto, text } => {
                if self.run.stage != Stage::Ready {
                    return Err(self.not_now("not_approved", "Only an approved change can be repaired for landing."));
                }
                self.run.base = Some(onto.base);
                self.run.head = Some(onto.head);
                self.run.landing = None;
                self.run.reopen();
                return self.post(&id, text, Delivery::Steer, false).refusal().map_or(Ok(()), Err);
            }
        }
        Ok(())
    }

    fn stop(&mut self) {
        self.cancel_job();
        self.halted();
        self.run.end.get_or_insert(End::Stopped);
    }

    pub(super) fn not_now(&self, code: &str, message: &str) -> Error {
        Error::refused(code, message, self.run.status(self.plan, true).next_hint(self.plan))
    }

    /// Stores a message, and wakes its role if that has work. An idle role gets it with its next assignment.
    pub(super) fn post(&mut self, id: &RoleId, text: Digest, delivery: Delivery, typed: bool) -> Answer {
        if self.run.messages.len() >= MESSAGES_PER_RUN {
            return Answer::TooManyMessages;
        }
        match self.run.stage {
            Stage::Ready | Stage::Concerns if id.is_implementer() => self.next_round(Cause::Operator),
            Stage::PlanApproval if id.is_implementer() => self.make_plan(),
            Stage::NoProgress if id.is_implementer() => self.run.stage = Stage::RepairLimit,
            _ => {}
        }
        let answers = match self.role(id).assignment.as_ref().and_then(|open| open.block.as_ref()) {
            Some(Block::Question { text }) => Some(text.clone()),
            _ => None,
        };
        let message = Message { role: id.clone(), round: self.run.round, text, delivery, typed, answers };
        self.step.records.push(Record::Message(message.clone()));
        self.run.messages.push(message);
        self.event("operator_message", delivery.as_str(), Some(id));
        let held = self.run.hold.is_some();
        if let Some(assignment) = &mut self.role(id).assignment {
            assignment.forget_setbacks();
            match typed {
                _ if held => assignment.block = Some(Block::Held),
                // Pi starts that turn by itself.
                true => assignment.block = None,
                false => self.wake(id, Nudge::Message),
            }
        }
        Answer::Yes
    }

    fn abort(&mut self, id: &RoleId) {
        // An abort during an answer is meant for the answer.
        let role = self.role(id);
        if let Some(assignment) = role.assignment.as_mut().filter(|open| open.block.is_none() || role.inquiry.is_none())
            && !matches!(assignment.block, Some(Block::Question { .. } | Block::Held))
        {
            assignment.block = Some(Block::Aborted);
        }
        self.step.effects.push(Effect::Abort { role: id.clone() });
    }

    /// Gives a blocked role a fresh start, unless the run's hold still keeps it.
    fn unblock(&mut self, id: &RoleId) {
        let held = self.run.hold.is_some();
        let Some(assignment) = self.role(id).assignment.as_mut().filter(|open| open.block.is_some()) else { return };
        assignment.forget_setbacks();
        assignment.block = Some(Block::Held);
        if !held {
            self.wake(id, Nudge::CarryOn);
        }
    }

    fn allow_one_repair(&mut self) -> Result<()> {
        if !matches!(self.run.stage, Stage::RepairLimit | Stage::NoProgress) {
            return Err(self.not_now("not_paused", "This run waits neither for leave to repair nor with a plan."));
        }
        self.run.allowance.max_repair_rounds = self.run.limit_for_one_more_repair();
        self.run.stage = Stage::RepairLimit;
        self.run.reopen();
        Ok(())
    }

    fn resume(&mut self, allowance: Allowance, new_environment: bool) -> Result<()> {
        self.run.allowance = allowance;
        self.run.reopen();
        // What failed a review's check may have been mended outside the tree, and a finding may have been answered.
        let reviewer = RoleId::reviewer();
        let has_news = !self.run.is_reviewable() || self.run.has_unread(&reviewer, self.run.roles[&reviewer].seen);
        if self.run.hold.take() == Some(Hold::CheckBroken) || (self.run.stage == Stage::ChangesRequested && has_news) {
            self.check_again();
        }
        if self.run.stage == Stage::NoProgress {
            self.run.stage = Stage::RepairLimit;
        }
        if self.run.stage == Stage::RepairLimit && !self.run.may_repair() {
            return Err(self.not_now("limit_not_raised", "The run has used all of its repair rounds."));
        }
        let mut working = self.run.roles.iter().filter(|(_, role)| role.assignment.is_some());
        let out_of_time = self.run.time_reached().filter(|_| !matches!(self.run.stage, Stage::Ready | Stage::Concerns));
        if let Some(limit) = working.find_map(|(id, _)| self.run.limit_reached(id)).or(out_of_time) {
            self.run.hold = Some(Hold::Limit { limit });
            return Err(self.not_now("limit_not_raised", &self.run.status(self.plan, true).explanation));
        }
        // Only a new process is sure to read a new key, wherever that was put.
        let mut troubles = self.run.roles.values().filter_map(Role::trouble);
        let renews =
            new_environment || troubles.any(|trouble| matches!(trouble, Trouble::BadKey | Trouble::SignInExpired));
        for id in self.role_ids() {
            if self.role(&id).assignment.as_ref().is_some_and(|open| open.state == Handoff::Uncertain) {
                self.redeliver(&id);
            }
            let role = self.role(&id);
            role.outdated |= renews;
            let is_replaceable = role.outdated && role.link == Link::Connected && !role.is_at_work();
            let relaunch = is_replaceable || matches!(role.link, Link::Down { .. });
            role.respawns = 0;
            self.unblock(&id);
            if relaunch {
                self.launch(&id);
            }
        }
        Ok(())
    }
}
