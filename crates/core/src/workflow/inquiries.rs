//! A person's questions to a role. A question is no assignment: it opens no round, and changes no state but usage.

use super::status::describe_limit;
use super::*;
use agents_base::Error;
use agents_base::ids::Digest;

impl Run {
    pub fn is_answering(&self) -> bool {
        self.roles.values().any(|role| role.inquiry.is_some())
    }
}

impl Transition<'_> {
    pub(super) fn inquire_as_operator(&mut self, id: &RoleId, question: Digest) -> Result<()> {
        if self.run.admission != Admission::Admitted || matches!(self.role(id).link, Link::Down { .. }) {
            return Err(self.not_now("role_not_running", &format!("{id} is not running, so it cannot answer.")));
        }
        if let Some(limit) = self.run.limit_reached(id) {
            let (reason, reached, flag, raised) = describe_limit(&limit);
            let next = Next::on(NextCommand::Resume, &self.plan.session).confirmed().choosing(flag, Some(raised));
            let message = format!("The run has reached {reached}, and an answer takes a call.");
            return Err(Error::refused(reason.as_str(), message, format!("Raise it, then ask again: {next}")));
        }
        self.inquire(id, question).refusal().map_or(Ok(()), Err)
    }

    pub(super) fn inquire(&mut self, id: &RoleId, question: Digest) -> Answer {
        if self.role(id).inquiry.is_some() {
            return Answer::StillAnswering;
        }
        self.role(id).inquiry = Some(Inquiry { id: self.new_id(), question });
        self.event("operator_question", "asked", Some(id));
        Answer::Yes
    }

    pub(super) fn reply(&mut self, id: &RoleId, inquiry: &Id, answer: Digest, failed: bool) -> Answer {
        if let Some(Inquiry { question, .. }) = self.role(id).inquiry.take_if(|open| open.id == *inquiry) {
            self.role(id).activity = None;
            self.step.records.push(Record::Reply { round: self.run.round, role: id.clone(), question, answer, failed });
            self.event("operator_question", if failed { "unanswered" } else { "answered" }, Some(id));
        }
        Answer::Yes
    }
}
