//! A worker that follows the extension's side of the protocol, with a model that does as the dice say.

use crate::oracle::Oracle;
use agents_core::ids::{Digest, Id};
use agents_core::report::Verdict;
use agents_core::roles::{Kind, RoleId};
use agents_core::usage::Usage;
use agents_core::workflow::{Answer, Assignment, Deed, Ending, ReportFacts};
use std::collections::VecDeque;

/// What the broker sends: the duty, the tree that it shows, and how many messages came before it.
pub type Briefing = (Option<Assignment>, Option<String>, u32);

pub struct Worker {
    pub role: RoleId,
    pub generation: u32,
    pub connected: bool,
    /// On its way from the broker, and lost with the connection.
    pub inbox: VecDeque<Briefing>,
    pub told: Option<(Option<(Id, u32)>, u32)>,
    pub holding: Option<Id>,
    pub outbox: VecDeque<(u64, Deed)>,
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

    fn ask(&mut self, deed: Deed) {
        self.seq += 1;
        self.outbox.push_back((self.seq, deed));
    }

    pub fn hang_up(&mut self) {
        (self.connected, self.told, self.inbox) = (false, None, VecDeque::new());
    }

    pub fn read(&mut self) {
        let Some(briefing) = self.inbox.pop_front() else { return };
        if let Some(duty) = briefing.0.as_ref().filter(|duty| self.holding.as_ref() != Some(&duty.delivery)) {
            self.holding = Some(duty.delivery.clone());
            self.ask(Deed::Acknowledge { delivery: duty.delivery.clone() });
        }
        self.briefing = briefing;
    }

    fn due(&self) -> Option<&Assignment> {
        let is_new = |duty: &&Assignment| self.acted_on != Some((duty.delivery.clone(), duty.wake));
        self.briefing.0.as_ref().filter(is_new).filter(|duty| self.acknowledged.as_ref() == Some(&duty.delivery))
    }

    pub fn can_work(&self) -> bool {
        self.outbox.is_empty() && (self.turn.is_some() || self.due().is_some())
    }

    pub fn work(&mut self, oracle: &mut Oracle) {
        if let Some(duty) = self.due().filter(|_| self.turn.is_none()).cloned() {
            self.acted_on = Some((duty.delivery.clone(), duty.wake));
            self.turn = Some((duty, self.briefing.1.clone()));
        }
        oracle.permits_asked += 1;
        self.ask(Deed::Permit { assignment: self.turn.as_ref().map(|(duty, _)| duty.id.clone()) });
    }

    pub fn settle(&mut self, ending: Ending) {
        if let Some((duty, _)) = self.turn.take() {
            self.ask(Deed::Settle {
                assignment: duty.id,
                wake: duty.wake,
                seen: self.briefing.2,
                ending,
                last_words: Digest::of(""),
            });
        }
    }

    /// `dice` is absent once the faults have stopped, and the model then does its job.
    pub fn answered(&mut self, answer: Answer, oracle: &mut Oracle, dice: Option<&mut fastrand::Rng>) {
        let granted = answer.refusal().is_none();
        match self.outbox.pop_front().map(|(_, deed)| deed) {
            Some(Deed::Acknowledge { delivery }) if granted => self.acknowledged = Some(delivery),
            Some(Deed::Permit { .. }) if granted => self.call_model(oracle, dice.map_or(99, |dice| dice.u8(..100))),
            Some(Deed::Permit { .. }) => self.settle(Ending::Aborted {}),
            Some(Deed::Report { .. } | Deed::Ask { .. }) if granted => self.turn = None,
            _ => {}
        }
    }

    fn call_model(&mut self, oracle: &mut Oracle, roll: u8) {
        let Some((duty, shown)) = self.turn.clone() else { return };
        oracle.calls_made += 1;
        self.ask(Deed::Spend { usage: Usage { input_tokens: 1, ..Usage::default() } });
        let (assignment, seen, digest) = (duty.id, self.briefing.2, Digest::of(""));
        match roll {
            0..3 => self.settle(Ending::Completed {}),
            3..6 => self.settle(Ending::Failed { status: Some([401, 429, 500][usize::from(roll % 3)]) }),
            6..8 => self.ask(Deed::Ask { assignment, seen, question: digest }),
            _ => {
                oracle.files += u32::from(duty.kind == Kind::Implementation && roll > 20);
                let verdict = (duty.kind == Kind::Review).then_some(if roll < 45 {
                    Verdict::ChangesRequested
                } else {
                    Verdict::Approved
                });
                oracle.reviewed.extend(
                    shown.filter(|tree| verdict == Some(Verdict::Approved) && *tree == oracle.files.to_string()),
                );
                self.ask(Deed::Report {
                    assignment,
                    seen,
                    report: ReportFacts { kind: duty.kind, digest, verdict, findings: Vec::new() },
                });
            }
        }
    }
}
