//! JUnit XML, as a stream. Runners disagree on all but `<testcase>` and what it holds, so only that is read.

use super::tally::{Status, Tally};

/// The rest of a longer tag is passed over.
const TAG_BYTES: usize = 4096;

#[derive(Default)]
pub struct JunitReader {
    /// What follows an open `<`.
    tag: Option<Vec<u8>>,
    quote: Option<u8>,
    last_two: [u8; 2],
    case: Option<(String, Status)>,
    tally: Tally,
}

impl JunitReader {
    pub fn new(root: &str) -> Self {
        Self { tally: Tally::under(root), ..Self::default() }
    }

    /// Several files may follow one another.
    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.take(byte);
            self.last_two = [self.last_two[1], byte];
        }
    }

    pub fn finish(self) -> Tally {
        self.tally
    }

    fn take(&mut self, byte: u8) {
        let Some(tag) = &mut self.tag else {
            self.tag = (byte == b'<').then(Vec::new);
            return;
        };
        let ends = if tag.starts_with(b"!--") {
            self.last_two == *b"--"
        } else if tag.starts_with(b"![CDATA[") {
            self.last_two == *b"]]"
        } else {
            match self.quote {
                None if matches!(byte, b'"' | b'\'') => self.quote = Some(byte),
                Some(quote) if quote == byte => self.quote = None,
                _ => {}
            }
            self.quote.is_none()
        };
        if byte == b'>' && ends {
            let tag = self.tag.take().unwrap_or_default();
            self.read(&String::from_utf8_lossy(&tag), self.last_two[1] == b'/');
        } else if tag.len() < TAG_BYTES {
            tag.push(byte);
        }
    }

    fn read(&mut self, tag: &str, is_empty: bool) {
        let (element, attributes) = tag.split_once(char::is_whitespace).unwrap_or((tag, ""));
        match (element.trim_end_matches('/'), &mut self.case) {
            ("testsuite" | "testsuites", _) => self.tally.add_totals(0, 0, 0),
            ("testcase", _) => {
                let parts = ["classname", "name"].map(|key| attribute(attributes, key));
                let name = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("::");
                self.case = Some((name, Status::Passed));
                if is_empty {
                    self.end_case();
                }
            }
            ("failure" | "error", Some((_, status))) if *status != Status::Skipped => *status = Status::Failed,
            ("skipped", Some((_, status))) => *status = Status::Skipped,
            ("/testcase", _) => self.end_case(),
            _ => {}
        }
    }

    fn end_case(&mut self) {
        let Some((name, status)) = self.case.take() else { return };
        let one_if = |wanted| u64::from(status == wanted);
        self.tally.add_totals(one_if(Status::Passed), one_if(Status::Failed), one_if(Status::Skipped));
        self.tally.note(status, &name);
    }
}

fn attribute(mut attributes: &str, wanted: &str) -> Option<String> {
    loop {
        let (key, rest) = attributes.split_once('=')?;
        let rest = rest.trim_start();
        let quote = rest.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
        let (value, after) = rest[1..].split_once(quote).unwrap_or((&rest[1..], ""));
        if key.trim() == wanted {
            let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
            return Some(
                entities.iter().fold(value.into(), |text: String, (entity, plain)| text.replace(entity, plain)),
            );
        }
        attributes = after;
    }
}
