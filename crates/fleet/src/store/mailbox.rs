//! Messages from launched agents. Each waits in a file until its parent session has taken it.

use super::records::Records;
use crate::rules::peer::{PeerKind, PeerMessage, Route};
use crate::rules::records::launch::SEAL_KEY;
use agents_base::Result;
use agents_base::receipt::{intact_digest, seal};
use agents_host::files;

const MESSAGE: &str = ".json";
const DELIVERED: &str = ".delivered";

pub struct Mailbox(pub Records);

impl Mailbox {
    pub fn of(launches: &Records) -> Self {
        Self(Records(launches.path("messages")))
    }

    /// Stores the message, unless the run has sent one of its kind.
    pub fn send(&self, message: &PeerMessage) -> Result<()> {
        self.0.publish(&(message.route.file_stem(message.kind) + MESSAGE), &seal(message, SEAL_KEY)).map(drop)
    }

    /// A run's messages, each with whether its parent has taken it.
    pub fn sent(&self, route: &Route) -> Vec<(PeerMessage, bool)> {
        let stems = PeerKind::ALL.iter().map(|kind| route.file_stem(*kind));
        stems.filter_map(|stem| Some((self.read(&stem)?, self.0.has(&(stem + DELIVERED))))).collect()
    }

    /// What `session` has yet to take, by id. A run's ACK sorts before its FINAL.
    pub fn waiting(&self, session: &str) -> Result<Vec<(String, PeerMessage)>> {
        let names = self.0.names(&format!("{session}."))?;
        let stems = names.iter().filter_map(|name| name.strip_suffix(MESSAGE));
        let untaken = stems.filter(|stem| names.binary_search(&format!("{stem}{DELIVERED}")).is_err());
        Ok(untaken.filter_map(|stem| Some((stem.into(), self.read(stem)?))).collect())
    }

    pub fn mark_delivered(&self, message: &PeerMessage) -> Result<()> {
        files::publish_once(&self.0.path(&(message.route.file_stem(message.kind) + DELIVERED)), "").map(drop)
    }

    /// A message that was edited or renamed is no message.
    fn read(&self, stem: &str) -> Option<PeerMessage> {
        let record = self.0.read(&format!("{stem}{MESSAGE}"));
        intact_digest(&record, SEAL_KEY)?;
        serde_json::from_value::<PeerMessage>(record)
            .ok()
            .filter(|message| message.route.file_stem(message.kind) == stem)
    }
}
