//! A worker that follows the extension's side of the protocol, with a model that does as the dice say.

use crate::oracle::Oracle;
use agents_base::ids::Id;
use agents_core::policy::tools;
use agents_core::roles::{Kind, RoleId};
use agents_core::usage::Usage;
use agents_core::wire::{FromBroker, Request, WorkOrder};
use agents_core::workflow::Ending;
use serde_json::json;
use std::collections::VecDeque;
use tokio::sync::mpsc::UnboundedReceiver;

/// Marks the tree in the patch that a reviewer is shown.
pub const TREE_MARK: &str = "tree=";

pub struct Worker {
    pub role: RoleId,
    pub generation: u32,
    pub connection: Option<u64>,
    /// The broker's end of the connection.
    pub socket: Option<UnboundedReceiver<FromBroker>>,
    /// On its way from the broker, and lost with the connection.
    pub inbox: VecDeque<FromBroker>,
    /// The latest order on its way, or in hand.
    pub told: Option<WorkOrder>,
    pub holding: Option<Id>,
    pub outbox: VecDeque<(u64, Request)>,
    /// Whether the first request in the outbox was sent on this connection.
    pub sent: bool,
    order: Option<WorkOrder>,
    seen: u32,
    acknowledged: Option<Id>,
    acted_on: Option<(Id, u32)>,
    turn: Option<WorkOrder>,
    seq: u64,
}

impl Worker {
    pub fn new(role: RoleId, generation: u32) -> Self {
        Self {
            role,
            generation,
            connection: None,
            socket: None,
            inbox: VecDeque::new(),
            told: None,
            holding: None,
            outbox: VecDeque::new(),
            sent: false,
            order: None,
            seen: 0,
            acknowledged: None,
            acted_on: None,
            turn: None,
            seq: 0,
        }
    }

    fn ask(&mut self, request: Request) {
        self.seq += 1;
        self.outbox.push_back((self.seq, request));
    }

    pub fn hang_up(&mut self) -> Option<u64> {
        self.socket = None;
        self.told = None;
        self.sent = false;
        self.inbox.clear();
        self.connection.take()
    }

    pub fn is_asking_for_a_permit(&self, answered: u64) -> bool {
        matches!(self.outbox.front(), Some((seq, Request::Permit { .. })) if *seq == answered)
    }

    /// By the rule that the addon applies to each tool call.
    pub fn may_write(&self) -> bool {
        tools::refusal(&self.role, self.turn.as_ref().map(|order| order.kind), "write").is_none()
    }

    /// False once the broker has sent it away for good. `dice` is absent once the faults have stopped.
    pub fn read(&mut self, oracle: &mut Oracle, dice: Option<&mut fastrand::Rng>) -> bool {
        match self.inbox.pop_front() {
            Some(FromBroker::Assignment { assignment }) => {
                if let Some(order) = assignment.as_ref().filter(|order| self.holding.as_ref() != Some(&order.delivery))
                {
                    self.holding = Some(order.delivery.clone());
                    self.ask(Request::Acknowledge { delivery: order.delivery.clone() });
                }
                self.order = assignment;
            }
            Some(FromBroker::Note { seq, .. }) => self.seen = self.seen.max(seq),
            Some(FromBroker::Abort {}) => self.end_turn(Ending::Aborted {}),
            Some(FromBroker::Answer { seq, refusal, .. })
                if self.outbox.front().is_some_and(|asked| asked.0 == seq) =>
            {
                self.answered(refusal.is_none(), oracle, dice);
            }
            Some(FromBroker::Refused { .. }) => return false,
            _ => {}
        }
        true
    }

    fn due(&self) -> Option<&WorkOrder> {
        let is_new = |order: &&WorkOrder| self.acted_on != Some((order.delivery.clone(), order.wake));
        self.order.as_ref().filter(is_new).filter(|order| self.acknowledged.as_ref() == Some(&order.delivery))
    }

    pub fn can_work(&self) -> bool {
        self.outbox.is_empty() && (self.turn.is_some() || self.due().is_some())
    }

    pub fn work(&mut self, oracle: &mut Oracle) {
        if let Some(order) = self.due().filter(|_| self.turn.is_none()).cloned() {
            self.acted_on = Some((order.delivery.clone(), order.wake));
            self.turn = Some(order);
        }
        oracle.permits_asked += 1;
        self.ask(Request::Permit { assignment: self.turn.as_ref().map(|order| order.assignment.clone()) });
    }

    fn end_turn(&mut self, ending: Ending) {
        if let Some(WorkOrder { assignment, wake, .. }) = self.turn.take() {
            self.ask(Request::Settle { assignment, wake, seen: self.seen, ending, last_words: String::new() });
        }
    }

    fn answered(&mut self, granted: bool, oracle: &mut Oracle, dice: Option<&mut fastrand::Rng>) {
        self.sent = false;
        match self.outbox.pop_front().map(|(_, request)| request) {
            Some(Request::Acknowledge { delivery }) if granted => self.acknowledged = Some(delivery),
            Some(Request::Permit { .. }) if granted => self.call_model(oracle, dice.map_or(99, |dice| dice.u8(..100))),
            Some(Request::Permit { .. }) => self.end_turn(Ending::Aborted {}),
            Some(Request::Report { .. }) if granted => self.turn = None,
            _ => {}
        }
    }

    fn call_model(&mut self, oracle: &mut Oracle, roll: u8) {
        let Some(order) = self.turn.clone() else { return };
        oracle.calls_made += 1;
        self.ask(Request::Spend { usage: Usage { input_tokens: 1, ..Usage::default() } });
        let mut report = json!({"kind": order.kind, "summary": "Done"});
        match order.kind {
            Kind::Plan => {
                let lists = ["relevant_paths", "relevant_symbols", "intended_changes", "required_checks", "risks"];
                lists.into_iter().chain(["open_questions"]).for_each(|list| report[list] = json!([]));
            }
            Kind::Review => report["verdict"] = if roll < 45 { "changes_requested" } else { "approved" }.into(),
            Kind::Playwright => report["verdict"] = "pass".into(),
            Kind::Django => report["verdict"] = "advisory_approved".into(),
            Kind::Implementation | Kind::Probe => {}
        }
        match roll {
            0..3 => return self.end_turn(Ending::Completed {}),
            3..7 => {
                let status = Some([401, 402, 429, 500][usize::from(roll % 4)]);
                return self.end_turn(Ending::Failed { status, signs: Default::default() });
            }
            7 => return self.end_turn(Ending::Looping {}),
            8..10 => report["question"] = "Which?".into(),
            // Every model tries to edit, whatever its role.
            _ => oracle.files += u32::from(self.may_write() && roll > 20),
        }
        if report["verdict"] == "approved" && order.text.contains(&format!("{TREE_MARK}{};", oracle.files)) {
            oracle.reviewed.insert(oracle.files.to_string());
        }
        self.ask(Request::Report { assignment: order.assignment, seen: self.seen, report });
    }
}
