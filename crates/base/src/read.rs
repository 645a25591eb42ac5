//! Reading input that may be endless, and text as editors really save it.

use std::io::Read;

/// The start of some input.
pub struct Bounded {
    pub bytes: Vec<u8>,
    /// The input goes on past the limit, so `bytes` is not all of it.
    pub over_limit: bool,
}

/// Reads to the end, or to one byte past `limit`.
pub fn bounded(source: impl Read, limit: usize) -> std::io::Result<Bounded> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Bounded { over_limit: bytes.len() > limit, bytes })
}

/// The text without a byte-order mark and with LF line ends, if it is UTF-8.
pub fn plain_text(bytes: &[u8]) -> Option<String> {
    Some(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_itself_fits_and_endless_input_ends() {
        let whole = bounded(&b"abc"[..], 3).unwrap();
        assert_eq!((whole.bytes.as_slice(), whole.over_limit), (&b"abc"[..], false));
        assert!(bounded(&b"abcd"[..], 3).unwrap().over_limit);
        assert!(bounded(std::io::repeat(0), 3).unwrap().over_limit);
    }
}
