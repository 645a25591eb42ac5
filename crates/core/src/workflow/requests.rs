//! What a worker asks for. Each request is applied once, however often it is sent.

use super::*;
use agents_base::Error;
use agents_base::ids::Digest;
use agents_base::limits::MESSAGES_PER_RUN;

impl Answer {
    /// In words for the model, or for the person at the pane.
    pub fn refusal(self) -> Option<Error> {
        let (message, hint) = match self {
            Self::Yes | Self::Warn | Self::Relay => return None,
            Self::NoAssignment => ("That assignment is not open for you.".into(), "End your turn."),
            Self::WrongKind => {
                ("That is not the report kind of your assignment.".into(), "Use the kind in the tool's schema.")
            }
            Self::Unread => {
                ("Not accepted yet: a message from the operator arrived.".into(), "Act on it, then report again.")
            }
            Self::Unanswered => (
                "Not accepted: an approval must answer each concern that your assignment asks you to.".into(),
                "Request changes, or give its id and your reason in `waivers`.",
            ),
            Self::CriticalFinding => (
                "Not accepted: an approval cannot come with a critical finding.".into(),
                "Request changes, or mend the finding's severity.",
            ),
            Self::UnmetRequirement => (
                "Not accepted: an approval cannot come with an unmet requirement.".into(),
                "Request changes, or mend the requirement's status.",
            ),
            Self::Paused => ("The run is paused.".into(), "`pi-tmux-agents status` says how to go on."),
            Self::StillAnswering => ("It has an earlier question to answer.".into(), "Ask again once it has."),
            Self::TooManyMessages => (format!("A run takes at most {MESSAGES_PER_RUN} messages."), "Start a new run."),
        };
        Some(Error::refused(self.as_str(), message, hint))
    }
}

impl Transition<'_> {
    pub(super) fn request(&mut self, id: &RoleId, generation: u32, seq: u64, request: WorkerRequest) -> Result<()> {
        let (latest, mut answer) = self.run.current(id, generation)?.answered;
        if seq > latest {
            self.note_activity(id, None);
            answer = self.perform(id, request);
            // The request may have had its worker replaced, and the new one counts from nothing.
            if self.role(id).generation == generation {
                self.role(id).answered = (seq, answer);
            }
        }
        self.step.answer = Some(answer);
        Ok(())
    }

    fn perform(&mut self, id: &RoleId, request: WorkerRequest) -> Answer {
        match request {
            WorkerRequest::Acknowledge { delivery } => self.acknowledge(id, &delivery),
            WorkerRequest::Permit { assignment, batch } => self.permit(id, assignment.as_ref(), batch),
            WorkerRequest::Spend { usage } => self.spend(id, usage),
            WorkerRequest::Report { assignment, seen, report } => {
                match self.accepted(id, &assignment).map(|open| open.kind) {
                    None => Answer::NoAssignment,
                    Some(kind) if kind != report.kind => Answer::WrongKind,
                    Some(_) if self.run.has_unread(id, seen) => Answer::Unread,
                    Some(_) => self.report(id, report),
                }
            }
            WorkerRequest::Ask { assignment, seen, question } => self.ask(id, &assignment, seen, question),
            WorkerRequest::Settle { assignment, wake, seen, ending, last_words } => {
                // A later wake is on its way to the worker, so this ending is not the last word.
                if self.accepted(id, &assignment).is_some_and(|open| open.wake == wake) {
                    self.end_turn(id, seen, ending, last_words);
                }
                Answer::Yes
            }
            WorkerRequest::Refresh => {
                if self.role(id).delivered().is_some_and(|open| matches!(open.block, None | Some(Block::Aborted))) {
                    self.wake(id, Nudge::CarryOn);
                }
                Answer::Yes
            }
            WorkerRequest::Switch { model } => {
                self.role(id).model = Some(model);
                Answer::Yes
            }
            WorkerRequest::Dialog { state, title } => {
                self.event("worker_dialog", state.as_str(), Some(id));
                self.role(id).dialog = (state == DialogState::Open).then(|| title.clone());
                if state == DialogState::Declined {
                    self.step.records.push(Record::Declined { round: self.run.round, role: id.clone(), title });
                }
                Answer::Yes
            }
            WorkerRequest::Inquire { question } => self.inquire(id, question),
            WorkerRequest::Reply { inquiry, text, failed } => self.reply(id, &inquiry, text, failed),
            WorkerRequest::Typed { text } => {
                // An idle implementer gets it as a reviewed round instead, never as a turn of its own.
                let role = self.role(id);
                let typed = role.delivered().is_some() || (!id.is_implementer() && role.assignment.is_none());
                match self.post(id, text, Delivery::Steer, typed) {
                    Answer::Yes if typed => Answer::Relay,
                    answer => answer,
                }
            }
        }
    }

    /// An approval that cannot stand is refused once. After that it is taken, and the run goes on without it.
    fn report(&mut self, id: &RoleId, report: ReportFacts) -> Answer {
        if let Some(refusal) = self.challenge(&report)
            && let Some(open) = self.role(id).assignment.as_mut().filter(|open| !open.challenged)
        {
            open.challenged = true;
            return refusal;
        }
        self.accept_report(id, report);
        Answer::Yes
    }

    /// The role's acknowledged assignment, if that is the one named.
    pub(super) fn accepted(&mut self, id: &RoleId, assignment: &Id) -> Option<&mut Assignment> {
        self.role(id).assignment.as_mut().filter(|open| open.id == *assignment && open.state == Handoff::Accepted)
    }

    fn acknowledge(&mut self, id: &RoleId, delivery: &Id) -> Answer {
        let role = self.role(id);
        let Some(assignment) = role.assignment.as_mut().filter(|open| open.delivery == *delivery) else {
            return Answer::NoAssignment;
        };
        match assignment.state {
            Handoff::Pending | Handoff::Uncertain => return Answer::NoAssignment,
            Handoff::Accepted => {}
            Handoff::Sent => {
                assignment.state = Handoff::Accepted;
                role.handover = false;
                self.event("assignment_delivery", "accepted", Some(id));
            }
        }
        Answer::Yes
    }

    fn ask(&mut self, id: &RoleId, assignment: &Id, seen: u32, text: Digest) -> Answer {
        let unread = self.run.has_unread(id, seen);
        match self.accepted(id, assignment) {
            None => return Answer::NoAssignment,
            Some(_) if unread => return Answer::Unread,
            Some(open) => open.block = Some(Block::Question { text: text.clone() }),
        }
        self.step.records.push(Record::Question { round: self.run.round, role: id.clone(), text });
        self.event("worker_question", "waiting", Some(id));
        Answer::Yes
    }

    fn end_turn(&mut self, id: &RoleId, seen: u32, ending: TurnEnd, text: Digest) {
        let (held, unread) = (self.run.hold.is_some(), self.run.has_unread(id, seen));
        let role = self.role(id);
        role.activity = None;
        let Some(assignment) = role.assignment.as_mut().filter(|open| open.block.is_none()) else { return };
        let (block, status) = match ending {
            _ if held => (Block::Held, "held"),
            TurnEnd::Completed if unread => return self.wake(id, Nudge::Message),
            TurnEnd::Completed if !assignment.reminded => {
                assignment.reminded = true;
                return self.wake(id, Nudge::Reminder);
            }
            TurnEnd::Completed => (Block::NoReport { text }, "no_report"),
            TurnEnd::Aborted => (Block::Aborted, "aborted"),
            TurnEnd::Looping => (Block::Looping { text }, "looping"),
            TurnEnd::Failed(failure) => return self.call_failed(id, failure, text),
        };
        assignment.block = Some(block);
        self.event("worker_settled", status, Some(id));
    }
}
