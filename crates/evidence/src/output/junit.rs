//! JUnit XML, as a stream. Runners disagree on all but `<testcase>` and what it holds, so only that is read.

use crate::tally::{Sign, Status, Tally};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use std::io::{BufRead, Read};

/// Of one tag, comment or CDATA section. The text between them is never held.
const MARKUP_BYTES: u64 = 16 << 20;

pub struct JunitReader {
    case: Option<(String, Status)>,
    tally: Tally,
}

impl JunitReader {
    pub fn new(root: &str) -> Self {
        Self { case: None, tally: Tally::under(root) }
    }

    /// Reads one file. Several may follow one another.
    pub fn read(&mut self, mut file: impl BufRead) -> std::io::Result<()> {
        let mut buffer = Vec::new();
        while skip_text(&mut file)? {
            buffer.clear();
            // A parser for each piece of markup bounds its size, and lets us go on after a damaged one.
            let mut parser = quick_xml::Reader::from_reader(file.by_ref().take(MARKUP_BYTES));
            parser.config_mut().allow_unmatched_ends = true;
            match parser.read_event_into(&mut buffer) {
                Ok(Event::Start(tag)) => self.open(&tag),
                Ok(Event::Empty(tag)) => {
                    self.open(&tag);
                    self.close(tag.local_name().into_inner());
                }
                Ok(Event::End(tag)) => self.close(tag.local_name().into_inner()),
                Ok(_) => {}
                // A failure may have been lost with it.
                Err(_) => drop(self.tally.signs.insert(Sign::DamagedReport)),
            }
            if parser.get_ref().limit() == MARKUP_BYTES {
                file.consume(1);
            }
        }
        self.tally.signs.extend(self.case.take().map(|_| Sign::DamagedReport));
        Ok(())
    }

    pub fn finish(self) -> Tally {
        self.tally
    }

    fn open(&mut self, tag: &BytesStart) {
        match (tag.local_name().into_inner(), &mut self.case) {
            ("testsuite" | "testsuites", _) => self.tally.add_totals(0, 0, 0),
            ("testcase", _) => {
                let parts = ["classname", "name"].map(|key| attribute(tag, key));
                let name = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("::");
                let is_off = matches!(attribute(tag, "status").as_deref(), Some("disabled" | "notrun"));
                self.case = Some((name, if is_off { Status::Skipped } else { Status::Passed }));
            }
            ("failure" | "error", Some((_, status))) if *status != Status::Skipped => *status = Status::Failed,
            ("skipped", Some((_, status))) => *status = Status::Skipped,
            _ => {}
        }
    }

    fn close(&mut self, element: &str) {
        let Some((name, status)) = self.case.take_if(|_| element == "testcase") else { return };
        let one_if = |wanted| u64::from(status == wanted);
        self.tally.add_totals(one_if(Status::Passed), one_if(Status::Failed), one_if(Status::Skipped));
        self.tally.note(status, &name);
    }
}

/// Passes all up to the next `<`, and tells whether there is one.
fn skip_text(file: &mut impl BufRead) -> std::io::Result<bool> {
    loop {
        let bytes = file.fill_buf()?;
        let (length, next) = (bytes.len(), bytes.iter().position(|byte| *byte == b'<'));
        file.consume(next.unwrap_or(length));
        if next.is_some() || length == 0 {
            return Ok(next.is_some());
        }
    }
}

fn attribute(tag: &BytesStart, key: &str) -> Option<String> {
    let found = tag.try_get_attribute(key).ok()??;
    Some(found.normalized_value(XmlVersion::Implicit1_0).unwrap_or_else(|_| found.value.clone()).into())
}
