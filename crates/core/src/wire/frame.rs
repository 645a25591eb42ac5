//! Frames: a four-byte big-endian length, then that many bytes of UTF-8 JSON.

use agents_base::limits::{FRAME_BYTES, KIB};
use agents_base::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADER: usize = 4;

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let body = serde_json::to_vec(message).map_err(malformed)?;
    check_length(body.len())?;
    Ok([&(body.len() as u32).to_be_bytes()[..], &body].concat())
}

fn check_length(length: usize) -> Result<()> {
    if length <= FRAME_BYTES {
        return Ok(());
    }
    let message = format!("A frame of {length} bytes is over the limit of {} KiB.", FRAME_BYTES / KIB);
    Err(Error::refused("frame_too_large", message, "Send less."))
}

pub fn malformed(cause: serde_json::Error) -> Error {
    let message = format!("A frame is malformed: {}.", agents_base::text::clip(&cause.to_string(), 200));
    Error::refused("frame_malformed", message, "Use an extension and an executable from the same package.")
        .caused_by(cause)
}

/// Reassembles frames from bytes that arrive in any pieces. After an error the stream is lost.
#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next whole message. An oversized frame is refused at its header, before its body is buffered.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let Some(header) = self.buffer.first_chunk::<HEADER>() else { return Ok(None) };
        let length = u32::from_be_bytes(*header) as usize;
        check_length(length)?;
        let Some(body) = self.buffer.get(HEADER..HEADER + length) else { return Ok(None) };
        let message = serde_json::from_slice(body).map_err(malformed)?;
        self.buffer.drain(..HEADER + length);
        Ok(Some(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::ToBroker;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_split_gives_the_same_messages(messages in prop::collection::vec(any::<String>(), 0..8), piece in 1..40usize) {
            let stream: Vec<u8> = messages.iter().flat_map(|message| encode(message).unwrap()).collect();
            let (mut decoder, mut decoded) = (Decoder::default(), Vec::<String>::new());
            for bytes in stream.chunks(piece) {
                decoder.push(bytes);
                decoded.extend(std::iter::from_fn(|| decoder.pop().unwrap()));
            }
            prop_assert_eq!(decoded, messages);
        }

        #[test]
        fn noise_is_an_error_and_never_a_message(body in prop::collection::vec(any::<u8>(), 0..200)) {
            let mut decoder = Decoder::default();
            decoder.push(&(body.len() as u32).to_be_bytes());
            decoder.push(&body);
            prop_assert_eq!(decoder.pop::<ToBroker>().unwrap_err().code, "frame_malformed");
        }

        #[test]
        fn a_length_is_judged_before_its_body(length in any::<u32>().prop_map(|n| (n >> (n % 32)).max(1))) {
            let mut decoder = Decoder::default();
            decoder.push(&length.to_be_bytes());
            let expected = if length as usize > FRAME_BYTES { Err("frame_too_large".to_owned()) } else { Ok(None) };
            prop_assert_eq!(decoder.pop::<String>().map_err(|error| error.code), expected);
        }
    }

    #[test]
    fn the_limit_is_exact() {
        assert!(encode(&"a".repeat(FRAME_BYTES - 2)).is_ok());
        assert!(encode(&"a".repeat(FRAME_BYTES - 1)).is_err());
    }
}
