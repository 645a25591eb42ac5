//! Turns authenticated peers' frames into the workflow's inputs, and the state into what workers are told.

use super::{Broker, ConnectionId, Host, Notice};
use agents_base::error::ErrorKind;
use agents_base::ids::Id;
use agents_base::limits::{LAST_WORDS_BYTES, MESSAGE_BYTES};
use agents_base::{Error, Result, text};
use agents_core::prompt::{self, Texts};
use agents_core::report::Report;
use agents_core::roles::{Model, RoleId};
use agents_core::wire::{Command, Exit, FromBroker, Peer, Request, ToBroker, WorkOrder};
use agents_core::workflow::{
    Answer, BatchLimit, Fault, FaultKind, Input, Inquiry, Link, ReportFacts, TurnEnd, WorkerRequest,
};
use agents_pi::environment::Environment;
use tokio::sync::mpsc;

pub struct Attached {
    peer: Peer,
    outbox: mpsc::UnboundedSender<FromBroker>,
    /// What a worker has been told on this connection: the latest message, and the delivery with its wake.
    notes_sent: u32,
    order_sent: Option<Option<(Id, u32)>>,
    inquiry_sent: Option<Id>,
    /// The pieces that an operator has sent so far.
    environment: String,
}

pub fn forbidden() -> Error {
    Error::refused("forbidden", "This connection may not send that frame.", "Only the operator gives commands.")
}

impl<H: Host> Broker<H> {
    pub(super) fn tell(&self, id: ConnectionId, message: FromBroker) {
        if let Some(attached) = self.peers.get(&id) {
            let _ = attached.outbox.send(message);
        }
    }

    pub(super) fn tell_worker(&self, wanted: &RoleId, message: FromBroker) {
        let is_wanted = |attached: &Attached| matches!(&attached.peer, Peer::Worker { role, .. } if role == wanted);
        if let Some((id, _)) = self.peers.iter().rfind(|(_, attached)| is_wanted(attached)) {
            self.tell(*id, message);
        }
    }

    pub(super) fn joined(
        &mut self,
        id: ConnectionId,
        peer: Peer,
        outbox: mpsc::UnboundedSender<FromBroker>,
    ) -> Result<()> {
        // A peer that is refused here never became the role's connection, so its leaving must not count.
        match self.welcome(&peer) {
            Ok(messages) => messages.into_iter().for_each(|message| drop(outbox.send(message))),
            Err(error) if error.kind == ErrorKind::Refused => {
                let _ = outbox.send(FromBroker::Refused { error });
                return Ok(());
            }
            Err(error) => return Err(error),
        }
        self.peers.insert(
            id,
            Attached { peer, outbox, notes_sent: 0, order_sent: None, inquiry_sent: None, environment: String::new() },
        );
        Ok(())
    }

    fn welcome(&mut self, peer: &Peer) -> Result<Vec<FromBroker>> {
        match peer.clone() {
            Peer::Worker { role, generation, greeting } => {
                self.feed(Input::Connected { role: role.clone(), generation, greeting })?;
                // Hints that no longer hold are worse than none.
                let directory = &self.engine.manifest.workspace.directory;
                self.brief
                    .workspace_capsule
                    .take_if(|capsule| generation > 1 && !crate::capsule::is_current(capsule, directory));
                Ok(vec![FromBroker::Task { text: prompt::task(&self.brief, &role) }])
            }
            Peer::Keeper { role, generation } => {
                let role = self.engine.run().current(&role, generation)?;
                let launch = FromBroker::Launch { model: role.model.clone(), thinking: role.thinking };
                Ok(self
                    .environment
                    .pieces()
                    .into_iter()
                    .map(|piece| FromBroker::Environment { piece })
                    .chain([launch])
                    .collect())
            }
            Peer::Operator {} | Peer::Observer {} => Ok(Vec::new()),
        }
    }

    pub(super) fn left(&mut self, id: ConnectionId) -> Result<()> {
        let input = match self.peers.remove(&id).map(|attached| attached.peer) {
            Some(Peer::Worker { role, generation, .. }) => Input::Disconnected { role, generation },
            Some(Peer::Keeper { role, generation }) => {
                Input::Exited { role, generation, fault: Fault { kind: FaultKind::Exited, detail: None } }
            }
            _ => return Ok(()),
        };
        self.feed(input).map(drop)
    }

    pub(super) fn frame(&mut self, id: ConnectionId, message: ToBroker) -> Result<()> {
        let Some(attached) = self.peers.get_mut(&id) else { return Ok(()) };
        // Who is speaking comes from the connection, never from the frame.
        match (attached.peer.clone(), message) {
            (Peer::Worker { role, generation, .. }, ToBroker::Request { seq, request }) => {
                let (answer, refusal) = match self.request(role, generation, seq, request) {
                    Ok(answer) => (Some(answer), answer.refusal()),
                    Err(error) if error.kind == ErrorKind::Refused => (None, Some(error)),
                    Err(error) => return Err(error),
                };
                // An unread message must reach the worker before the refusal that speaks of it.
                self.brief_workers()?;
                let advice = (answer == Some(Answer::Warn)).then(|| prompt::BUDGET_ADVICE.into());
                self.tell(id, FromBroker::Answer { seq, refusal, advice, relay: answer == Some(Answer::Relay) });
            }
            (Peer::Worker { role, .. }, ToBroker::Progress { activity }) => {
                drop(self.feed(Input::Progress { role, activity })?)
            }
            (Peer::Keeper { role, generation }, ToBroker::Exited { how, error }) => {
                let kind = match how {
                    Exit::Crashed => FaultKind::Exited,
                    Exit::Refused => FaultKind::Refused,
                    Exit::Closed => FaultKind::Closed,
                };
                self.tell(id, FromBroker::Done { duplicate: false });
                self.exited(role, generation, kind, &error)?;
            }
            (Peer::Operator {}, ToBroker::Environment { piece }) => attached.environment += &piece,
            (Peer::Operator {}, ToBroker::Command { id: command_id, command }) => {
                let environment = std::mem::take(&mut attached.environment);
                let duplicate = self.command(command_id, command, environment)?;
                // Whoever hears "done" may look at once, and must see the command's effect.
                self.publish()?;
                self.tell(id, FromBroker::Done { duplicate });
            }
            _ => return Err(forbidden()),
        }
        Ok(())
    }

    /// Read for each call, since other runs spend from it, and `batch` may raise it.
    fn batch_limit(&self) -> Option<BatchLimit> {
        let mut record = self.batch.as_ref()?.read().ok()??;
        record.entry_of(&self.engine.manifest.plan.session)?;
        record.reached_limit()
    }

    fn request(&mut self, role: RoleId, generation: u32, seq: u64, request: Request) -> Result<Answer> {
        let dir = &self.engine.dir;
        let request = match request {
            Request::Acknowledge { delivery } => WorkerRequest::Acknowledge { delivery },
            Request::Permit { assignment } => WorkerRequest::Permit { assignment, batch: self.batch_limit() },
            Request::Spend { usage } => WorkerRequest::Spend { usage },
            Request::Report { assignment, seen, report: value } => match Report::parse(&value)? {
                Report { question: Some(question), .. } => {
                    WorkerRequest::Ask { assignment, seen, question: dir.put_text(&question)? }
                }
                report => WorkerRequest::Report {
                    assignment,
                    seen,
                    report: ReportFacts::of(&role, &report, |text| dir.put_text(text))?,
                },
            },
            Request::Settle { assignment, wake, seen, ending, last_words } => {
                let ending = TurnEnd::of(&ending, &last_words, self.host.now());
                let last_words = dir.put_text(text::tail(&last_words, LAST_WORDS_BYTES))?;
                WorkerRequest::Settle { assignment, wake, seen, ending, last_words }
            }
            Request::Refresh {} => WorkerRequest::Refresh,
            Request::Switch { model } => WorkerRequest::Switch { model: Model::new(&model.provider, &model.model)? },
            Request::Dialog { state, title } => {
                WorkerRequest::Dialog { state, title: dir.put_text(text::head(&title, LAST_WORDS_BYTES))? }
            }
            Request::Inquire { question } => {
                text::check("question", &question, MESSAGE_BYTES)?;
                WorkerRequest::Inquire { question: dir.put_text(&question)? }
            }
            Request::Reply { inquiry, text, failed } => {
                WorkerRequest::Reply { inquiry, text: dir.put_text(&text)?, failed }
            }
            Request::Typed { text } => {
                text::check("message", &text, MESSAGE_BYTES)?;
                prompt::require_room(self.engine.run(), &self.brief, &role, &text, dir)?;
                WorkerRequest::Typed { text: dir.put_text(&text)? }
            }
        };
        Ok(self.feed(Input::Request { role, generation, seq, request })?.answer.unwrap_or(Answer::NoAssignment))
    }

    fn command(&mut self, id: Id, mut command: Command, environment: String) -> Result<bool> {
        let plan = &self.engine.manifest.plan;
        match &command {
            Command::Send { text, .. } => text::check("message", text, MESSAGE_BYTES)?,
            Command::Ask { question, .. } => text::check("question", question, MESSAGE_BYTES)?,
            // The CLI has checked too, but the broker takes nobody's word before it replaces a healthy worker.
            Command::Restart { role, .. }
                if plan.roles.contains_key(role) && self.engine.database.command(&id)?.is_none() =>
            {
                crate::resources::verify_resources(plan, role)
                    .map_err(|error| Error { kind: ErrorKind::Refused, ..error })?;
            }
            _ => {}
        }
        let given =
            Some(&environment).filter(|encoded| !encoded.is_empty()).map(|encoded| Environment::decode(encoded));
        if let (Command::Resume { new_environment, .. }, Some(given)) = (&mut command, &given) {
            *new_environment = given.differs_from(&self.environment);
        }
        let Some(step) = self.engine.command(id, command, self.host.now())? else { return Ok(true) };
        if let Some(given) = given {
            given.give_to_programs();
            self.environment = given;
            Notice::Environment(environment).send();
        }
        self.perform(&step).map(|()| false)
    }

    /// Tells each worker whatever it has not yet been told on its present connection.
    pub(super) fn brief_workers(&mut self) -> Result<()> {
        let (run, plan, dir) = (self.engine.run(), &self.engine.manifest.plan, &self.engine.dir);
        self.peers.retain(|_, attached| match &attached.peer {
            Peer::Worker { role, generation, .. } | Peer::Keeper { role, generation } => {
                let refusal = run.current(role, *generation).err();
                refusal.map(|error| attached.outbox.send(FromBroker::Refused { error }).is_ok()).is_none()
            }
            _ => true,
        });
        for attached in self.peers.values_mut() {
            let Peer::Worker { role, .. } = &attached.peer else { continue };
            for (seq, message) in run.messages_for(role).filter(|(seq, _)| *seq > attached.notes_sent) {
                let text = prompt::note(message, role, dir)?;
                let typed = message.typed && message.role == *role;
                let _ = attached.outbox.send(FromBroker::Note { seq, text, delivery: message.delivery, typed });
            }
            attached.notes_sent = run.messages.len() as u32;
            if let Some(Inquiry { id, question }) = &run.roles[role].inquiry
                && attached.inquiry_sent.replace(id.clone()).as_ref() != Some(id)
            {
                let text = prompt::inquiry(&dir.text(question)?);
                let _ = attached.outbox.send(FromBroker::Inquiry { id: id.clone(), text });
            }
            let open = run.roles[role].delivered().filter(|_| run.roles[role].link == Link::Connected);
            let key = Some(open.map(|open| (open.delivery.clone(), open.wake)));
            if attached.order_sent != key {
                let open = open.map(|open| {
                    Ok(WorkOrder {
                        assignment: open.id.clone(),
                        delivery: open.delivery.clone(),
                        kind: open.kind,
                        text: prompt::assignment(plan, run, role, open.kind, dir)?,
                        wake: open.wake,
                        nudge: open.nudge.map(|nudge| prompt::nudge(nudge).into()),
                    })
                });
                let none = || vec![FromBroker::Assignment { assignment: None }];
                let frames = open.transpose()?.map_or_else(none, WorkOrder::frames);
                frames.into_iter().for_each(|frame| drop(attached.outbox.send(frame)));
                attached.order_sent = key;
            }
        }
        Ok(())
    }
}
