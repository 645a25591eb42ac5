//! A worker that follows the extension's side of the protocol, with a model that does as the dice say.

use crate::oracle::Oracle;
use agents_core::ids::{Digest, Id};
use agents_core::report::Verdict;
use agents_core::roles::{Kind, RoleId};
use agents_core::usage::Usage;
use agents_core::workflow::{Answer, Assignment, Ending, ReportFacts, WorkerRequest};
use std::collections::VecDeque;

/// What the broker sends: the assignment, the tree that it shows, and how many messages came before it.
pub type Briefing = (Option<Assignment>, Option<String>, u32);

pub struct Worker {
    pub role: RoleId,
    pub generation: u32,
    pub connected: bool,
    /// On its way from the broker, and lost with the connection.
    pub inbox: VecDeque<Briefing>,
    pub told: Option<(Option<(Id, u32)>, u32)>,
    pub holding: Option<Id>,
    pub outbox: VecDeque<(u64, WorkerRequest)>,
    briefing: Briefing,
    acknowledged: Option<Id>,
    acted_on: Option<(Id, u32)>,
    pub turn: Option<(Assignment, Option<String>)>,
    seq: u64,
}

impl Worker {
    pub fn new(role: RoleId, generation: u32) -> Self {
        let (inbox, outbox) = Default::default();
        Self {
            role,
            generation,
            connected: false,
            inbox,
            told: None,
            holding: None,
            outbox,
            briefing: (None, None, 0),
            acknowledged: None,
            acted_on: None,
            turn: None,
            seq: 0,
        }
    }

    fn ask(&mut self, request: WorkerRequest) {
        self.seq += 1;
        self.outbox.push_back((self.seq, request));
    }

    pub fn hang_up(&mut self) {
        self.connected = false;
        self.told = None;
        self.inbox = VecDeque::new();
    }

    pub fn read(&mut self) {
        let Some(briefing) = self.inbox.pop_front() else { return };
        if let Some(open) = briefing.0.as_ref().filter(|open| self.holding.as_ref() != Some(&open.delivery)) {
            self.holding = Some(open.delivery.clone());
            self.ask(WorkerRequest::Acknowledge { delivery: open.delivery.clone() });
        }
        self.briefing = briefing;
    }

    fn due(&self) -> Option<&Assignment> {
        let is_new = |open: &&Assignment| self.acted_on != Some((open.delivery.clone(), open.wake));
        self.briefing.0.as_ref().filter(is_new).filter(|open| self.acknowledged.as_ref() == Some(&open.delivery))
    }

    pub fn can_work(&self) -> bool {
        self.outbox.is_empty() && (self.turn.is_some() || self.due().is_some())
    }

    pub fn work(&mut self, oracle: &mut Oracle) {
        if let Some(open) = self.due().filter(|_| self.turn.is_none()).cloned() {
            self.acted_on = Some((open.delivery.clone(), open.wake));
            self.turn = Some((open, self.briefing.1.clone()));
        }
        oracle.permits_asked += 1;
        self.ask(WorkerRequest::Permit { assignment: self.turn.as_ref().map(|(open, _)| open.id.clone()) });
    }

    pub fn settle(&mut self, ending: Ending) {
        if let Some((open, _)) = self.turn.take() {
            self.ask(WorkerRequest::Settle {
                assignment: open.id,
                wake: open.wake,
                seen: self.briefing.2,
                ending,
                last_words: Digest::of(""),
            });
        }
    }

    /// `dice` is absent once the faults have stopped, and the model then does its job.
    pub fn answered(&mut self, answer: Answer, oracle: &mut Oracle, dice: Option<&mut fastrand::Rng>) {
        let granted = answer.refusal().is_none();
        match self.outbox.pop_front().map(|(_, request)| request) {
            Some(WorkerRequest::Acknowledge { delivery }) if granted => self.acknowledged = Some(delivery),
            Some(WorkerRequest::Permit { .. }) if granted => {
                self.call_model(oracle, dice.map_or(99, |dice| dice.u8(..100)))
            }
            Some(WorkerRequest::Permit { .. }) => self.settle(Ending::Aborted {}),
            Some(WorkerRequest::Report { .. } | WorkerRequest::Ask { .. }) if granted => self.turn = None,
            _ => {}
        }
    }

    fn call_model(&mut self, oracle: &mut Oracle, roll: u8) {
        let Some((open, shown)) = self.turn.clone() else { return };
        oracle.calls_made += 1;
        self.ask(WorkerRequest::Spend { usage: Usage { input_tokens: 1, ..Usage::default() } });
        let (assignment, seen, digest) = (open.id, self.briefing.2, Digest::of(""));
        match roll {
            0..3 => self.settle(Ending::Completed {}),
            3..6 => self.settle(Ending::Failed { status: Some([401, 429, 500][usize::from(roll % 3)]) }),
            6..8 => self.ask(WorkerRequest::Ask { assignment, seen, question: digest }),
            _ => {
                oracle.files += u32::from(open.kind == Kind::Implementation && roll > 20);
                let verdict = (open.kind == Kind::Review).then_some(if roll < 45 {
                    Verdict::ChangesRequested
                } else {
                    Verdict::Approved
                });
                oracle.reviewed.extend(
                    shown.filter(|tree| verdict == Some(Verdict::Approved) && *tree == oracle.files.to_string()),
                );
                self.ask(WorkerRequest::Report {
                    assignment,
                    seen,
                    report: ReportFacts { kind: open.kind, digest, verdict, findings: Vec::new() },
                });
            }
        }
    }
}
