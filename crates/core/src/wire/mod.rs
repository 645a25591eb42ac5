//! What the broker and its peers say to each other.

pub mod frame;

pub use crate::command::{Command, Greeting};

use crate::roles::{Kind, Model, RoleId, Thinking};
use crate::usage::Usage;
use crate::view::Live;
use crate::workflow::{Activity, Delivery, DialogState, Ending};
use agents_base::ids::Id;
use agents_base::{Error, Result, VERSION};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The code with which every release refuses a peer of another.
pub const VERSION_MISMATCH: &str = "version_mismatch";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum ToBroker {
    /// Every connection's first frame. Its shape never changes, so that any two versions can refuse each other.
    Hello { version: String, token: Id, peer: Value },
    /// A worker sends one at a time, and sends it again after a reconnect until it is answered.
    Request { seq: u64, request: Request },
    /// Unanswered and never stored.
    Progress { activity: Activity },
    /// From a keeper: its Pi has ended, or could not be started.
    Exited { how: Exit, error: Error },
    /// From an operator, before `resume`: a piece of the environment for workers launched from now on.
    Environment { piece: String },
    /// From an operator. Repeating an id repeats nothing.
    Command { id: Id, command: Command },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "as", rename_all = "snake_case", deny_unknown_fields)]
pub enum Peer {
    Worker {
        role: RoleId,
        generation: u32,
        greeting: Greeting,
    },
    /// The `_run-agent` process that owns a worker's Pi.
    Keeper {
        role: RoleId,
        generation: u32,
    },
    Operator {},
    Observer {},
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Acknowledge {
        delivery: Id,
    },
    /// Asks leave for one model call.
    Permit {
        assignment: Option<Id>,
    },
    Spend {
        usage: Usage,
    },
    /// `seen` is the latest operator message that the model has been shown.
    Report {
        assignment: Id,
        seen: u32,
        report: Value,
    },
    /// The turn ended and the assignment is still open.
    Settle {
        assignment: Id,
        wake: u32,
        seen: u32,
        ending: Ending,
        last_words: String,
    },
    /// A person reloaded, replaced or compacted the conversation, which ends a turn without meaning "stop".
    Refresh {},
    /// A person chose another model in the pane. The receipt must name the one that did the work.
    Switch {
        model: Model,
    },
    Dialog {
        state: DialogState,
        title: String,
    },
    /// A person typed this into the worker's pane.
    Typed {
        text: String,
    },
    /// A person typed `/ask` there.
    Inquire {
        question: String,
    },
    /// With `failed`, the text says why there is no answer.
    Reply {
        inquiry: Id,
        text: String,
        failed: bool,
    },
}

agents_base::named_enum!(Exit {
    /// It may work next time.
    Crashed = "crashed",
    /// Starting again would meet the same refusal.
    Refused = "refused",
    /// Someone closed the pane.
    Closed = "closed",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum FromBroker {
    /// The connection or the command is refused. Like `Hello`, its shape never changes.
    Refused {
        error: Error,
    },
    /// To a worker, first on every connection: the text that opens each of its requests.
    Task {
        text: String,
    },
    /// To a worker: an operator's message. `typed`: into this very pane, so its Pi has it already.
    Note {
        seq: u32,
        text: String,
        delivery: Delivery,
        typed: bool,
    },
    /// To a worker: the next piece of the start of an assignment's text that one frame cannot hold.
    Part {
        text: String,
    },
    /// To a worker: what it should be doing. Sent on every change and every connection, so none can be missed.
    #[serde(rename = "duty")]
    Assignment {
        #[serde(rename = "duty")]
        assignment: Option<WorkOrder>,
    },
    /// To a worker: a person's question, to answer read-only once it is between turns. Sent on every connection.
    Inquiry {
        id: Id,
        text: String,
    },
    Abort {},
    /// Answers a `Request`. `advice` is for the model; `relay` lets typed text through to Pi.
    Answer {
        seq: u64,
        refusal: Option<Error>,
        advice: Option<String>,
        relay: bool,
    },
    /// To a keeper, before `Launch`: a piece of the environment for its Pi, which may outgrow one frame.
    Environment {
        piece: String,
    },
    Launch {
        model: Option<Model>,
        thinking: Thinking,
    },
    /// A command or an exit is stored.
    Done {
        duplicate: bool,
    },
    /// To an observer: on connecting, and the latest after every change.
    State {
        #[schemars(with = "Value")]
        live: Box<Live>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkOrder {
    pub assignment: Id,
    pub delivery: Id,
    pub kind: Kind,
    pub text: String,
    /// A worker starts a turn once for each delivery and wake.
    pub wake: u32,
    /// Why it is woken, unless the assignment is new to it.
    pub nudge: Option<String>,
}

impl WorkOrder {
    /// The frames that carry it.
    pub fn frames(mut self) -> Vec<FromBroker> {
        let (mut frames, mut rest) = (Vec::new(), self.text.as_str());
        loop {
            let piece = agents_base::text::head_in_json(rest, agents_base::limits::FRAME_BYTES / 2);
            if piece.len() == rest.len() {
                break;
            }
            frames.push(FromBroker::Part { text: piece.into() });
            rest = &rest[piece.len()..];
        }
        self.text = rest.into();
        frames.push(FromBroker::Assignment { assignment: Some(self) });
        frames
    }
}

impl Peer {
    /// The token for this peer. Each is derived from the control token, and none reveals it.
    pub fn token(&self, control: &Id) -> Id {
        match self {
            Self::Worker { role, generation, .. } => control.derive(&format!("worker/{role}/{generation}")),
            Self::Observer {} => control.derive("observer"),
            Self::Keeper { .. } | Self::Operator {} => control.clone(),
        }
    }

    pub fn hello(&self, token: Id) -> ToBroker {
        ToBroker::Hello {
            version: VERSION.into(),
            token,
            peer: serde_json::to_value(self).expect("a peer is plain data"),
        }
    }

    /// The peer that a connection's first frame proves.
    pub fn authenticate(first: ToBroker, control: &Id) -> Result<Self> {
        let refused =
            || Error::refused("unauthenticated", "The connection is not authenticated.", "Use this run's token.");
        let ToBroker::Hello { version, token, peer } = first else { return Err(refused()) };
        if version != VERSION {
            return Err(Error::refused(
                VERSION_MISMATCH,
                format!(
                    "The broker is version {VERSION}, but its peer is version {}.",
                    agents_base::text::clip(&version, 40)
                ),
                "Stop the run and resume it with one version; in Pi, restart Pi after an upgrade.",
            ));
        }
        let peer: Self = serde_json::from_value(peer).map_err(frame::malformed)?;
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        if token.derive("compare") == peer.token(control).derive("compare") { Ok(peer) } else { Err(refused()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worker(role: RoleId, generation: u32) -> Peer {
        Peer::Worker { role, generation, greeting: Greeting::default() }
    }

    #[test]
    fn a_token_opens_only_its_own_door() {
        let control = Id::from_bytes([7; 16]);
        let peers = [
            worker(RoleId::implementer(), 1),
            worker(RoleId::implementer(), 2),
            worker(RoleId::reviewer(), 1),
            Peer::Observer {},
            Peer::Operator {},
        ];
        for holder in &peers {
            for claimed in &peers {
                let admitted = Peer::authenticate(claimed.hello(holder.token(&control)), &control);
                assert_eq!(admitted.is_ok(), holder == claimed, "{holder:?} as {claimed:?}");
            }
        }
    }

    #[test]
    fn another_version_is_refused_by_name_whatever_its_peer_looks_like() {
        let control = Id::from_bytes([7; 16]);
        let hello = ToBroker::Hello { version: "9.9.9".into(), token: control.clone(), peer: Value::Null };
        let error = Peer::authenticate(hello, &control).unwrap_err();
        assert!(error.code == "version_mismatch" && error.message.contains("9.9.9") && error.message.contains(VERSION));
    }
}
