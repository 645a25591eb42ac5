//! Frames to and from the broker. Messages cross as JSON text, so both doors parse the same bytes.

use crate::{Result, parsed, thrown};
use agents_core::wire::{FromBroker, Peer, ToBroker, frame};
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

/// The frame for a message to the broker. Throws if the broker would refuse it.
#[napi(catch_unwind)]
pub fn encode_frame(json: String) -> Result<Buffer> {
    let message = serde_json::from_str::<ToBroker>(&json).map_err(frame::malformed);
    message.and_then(|message| frame::encode(&message)).map(Into::into).map_err(thrown)
}

/// A connection's first frame. It carries this addon's version.
#[napi(catch_unwind)]
pub fn encode_hello(peer_json: String, token: String) -> Result<Buffer> {
    let peer: Peer = serde_json::from_str(&peer_json).map_err(frame::malformed).map_err(thrown)?;
    frame::encode(&peer.hello(parsed(&token)?)).map(Into::into).map_err(thrown)
}

/// Reassembles and validates the broker's frames. After it throws, the connection is lost.
#[napi]
#[derive(Default)]
pub struct FrameDecoder(frame::Decoder);

#[napi]
impl FrameDecoder {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes bytes, and gives each message that they complete, as JSON text.
    #[napi(catch_unwind)]
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<String>> {
        self.0.push(bytes);
        let messages = std::iter::from_fn(|| self.0.pop::<FromBroker>().transpose());
        messages
            .map(|message| serde_json::to_string(&message.map_err(thrown)?).map_err(frame::malformed).map_err(thrown))
            .collect()
    }
}
