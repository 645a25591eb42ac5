//! The two ends of the mailbox, which only our extensions call.

use crate::output::Outcome;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_fleet::child::Child;
use agents_fleet::registry;
use agents_fleet::rules::peer::{PeerKind, session_target};
use agents_fleet::store::mailbox::Mailbox;
use agents_fleet::store::records::Records;
use agents_host::files;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Serialize, JsonSchema)]
pub struct Inbox {
    /// How a launched agent addresses the session.
    target: String,
    /// The folder to watch, if it could be made.
    folder: Option<PathBuf>,
    messages: Vec<InboxMessage>,
}

#[derive(Serialize, JsonSchema)]
struct InboxMessage {
    id: String,
    text: String,
    r#final: bool,
}

/// `_peer`: sends the words on stdin to the parent of the child in `dir`.
pub fn send(dir: &Path, kind: PeerKind) -> Result<Outcome> {
    let words = std::io::read_to_string(std::io::stdin()).at("read", "standard input".as_ref())?;
    Child::load(dir)?.report(kind, &words).map(|()| Outcome::new((), ""))
}

/// `_inbox`: null without a fleet. Otherwise it notes what the session has `taken`, and gives the rest.
pub fn inbox(session_id: &str, taken: &[String]) -> Result<Outcome> {
    if !registry::fleet_exists() {
        return Ok(Outcome::new((), ""));
    }
    let (mailbox, target) = (Mailbox::of(&Records::of_launches()), session_target(session_id));
    // A mailbox that cannot be made fails a launch; it need not cost the session its other tools.
    let usable = files::create_private_dir(&mailbox.0.0).is_ok();
    let mut messages = Vec::new();
    for (id, message) in if usable { mailbox.waiting(&target)? } else { Vec::new() } {
        if taken.contains(&id) {
            mailbox.mark_delivered(&message)?;
        } else {
            messages.push(InboxMessage { id, text: message.text, r#final: message.kind == PeerKind::Final });
        }
    }
    Ok(Outcome::new(Inbox { target, folder: usable.then_some(mailbox.0.0), messages }, ""))
}
