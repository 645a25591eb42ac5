//! Gives each line of a check's output to the ecosystems' listeners.

use crate::ecosystems::{ALL, Interleaver, Listener, Part};
use crate::tally::Tally;
use agents_base::text;

/// The rest of a longer line is passed over.
pub(super) const LINE_BYTES: usize = 2048;
/// Runners whose lines are mixed at one time. For one more, the one that has been silent longest is taken as ended.
const VOICES: usize = 64;

/// Takes a check's output in pieces of any size. One check may call several runners, so each line goes to all.
pub struct Reader {
    pub(super) line: Vec<u8>,
    tally: Tally,
    interleavers: Vec<Box<dyn Interleaver>>,
    direct: Voice,
    /// The last to speak is last.
    passed_on: Vec<Voice>,
}

/// One stream of lines, with its own place in each runner's output.
struct Voice {
    source: String,
    is_scope: bool,
    listeners: Vec<Box<dyn Listener>>,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new("")
    }
}

impl Reader {
    /// `root` is taken out of names, so that those from a checkout and from a copy compare.
    pub fn new(root: &str) -> Self {
        Self {
            line: Vec::new(),
            tally: Tally::under(root),
            interleavers: ALL.iter().filter_map(|it| it.interleaver).map(|new| new()).collect(),
            direct: Voice::new(String::new(), false),
            passed_on: Vec::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = LINE_BYTES - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub fn finish(mut self) -> Tally {
        self.end_line();
        self.passed_on.into_iter().chain([self.direct]).for_each(|voice| voice.finish(&mut self.tally));
        self.tally
    }

    fn end_line(&mut self) {
        let mut bytes = std::mem::take(&mut self.line);
        let whole = String::from_utf8_lossy(&bytes);
        // A terminal would show only what follows the last carriage return.
        let line = whole.trim_end().rsplit('\r').next().unwrap_or_default();
        if line.contains('\x1b') {
            self.read(text::without_escapes(line).trim_end())
        } else {
            self.read(line)
        }
        bytes.clear();
        self.line = bytes;
    }

    fn read(&mut self, line: &str) {
        let tally = &mut self.tally;
        let Some(Part { source, is_scope, line }) = self.interleavers.iter_mut().find_map(|it| it.part(line, tally))
        else {
            return self.direct.read(line, tally);
        };
        let known = self.passed_on.iter().rposition(|voice| voice.source == source);
        let mut voice = known.map_or_else(|| Voice::new(source, is_scope), |index| self.passed_on.remove(index));
        voice.read(line.trim_end(), tally);
        if self.passed_on.len() == VOICES {
            self.passed_on.remove(0).finish(tally);
        }
        self.passed_on.push(voice);
    }
}

impl Voice {
    fn new(source: String, is_scope: bool) -> Self {
        Self { source, is_scope, listeners: ALL.iter().rev().flat_map(|it| (it.listeners)()).collect() }
    }

    fn read(&mut self, line: &str, tally: &mut Tally) {
        self.speaking(tally, |listeners, tally| {
            if !listeners.iter_mut().any(|listener| listener.read(line, tally).is_some()) {
                tally.signs.extend(ALL.iter().find_map(|it| (it.sign)(line.trim_start())));
            }
        });
    }

    fn finish(mut self, tally: &mut Tally) {
        self.speaking(tally, |listeners, tally| listeners.iter_mut().for_each(|listener| listener.finish(tally)));
    }

    fn speaking(&mut self, tally: &mut Tally, work: impl FnOnce(&mut [Box<dyn Listener>], &mut Tally)) {
        if self.is_scope {
            tally.scope.push_str(&self.source);
        }
        work(&mut self.listeners, tally);
        tally.scope.clear();
    }
}
