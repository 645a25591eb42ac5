//! Cuts a command's output, keeping what explains a failure.

use crate::text::clip;

const FAILURE_WORDS: &[&str] = &["fail", "error", "assert", "fatal", "panic", "not ok", "exception", "traceback", "✖"];
const LINE_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub struct Room {
    pub bytes: usize,
    pub lines: usize,
}

impl Room {
    pub fn holds(self, text: &str) -> bool {
        text.len() <= self.bytes && text.lines().count() <= self.lines
    }

    fn share(self, divisor: usize) -> Self {
        Self { bytes: self.bytes / divisor, lines: self.lines / divisor }
    }

    /// Takes room for one line, if there is any.
    pub fn take(&mut self, line: &str) -> bool {
        let left = self.bytes.checked_sub(line.len() + 1).zip(self.lines.checked_sub(1));
        left.map(|(bytes, lines)| *self = Self { bytes, lines }).is_some()
    }
}

/// A command's output within `bytes`: its start, its failure lines and its end.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let room = Room { bytes, lines: 200 };
    if room.holds(text) { text.trim_end().into() } else { keep_failures(text, room) }
}

/// A passing test may have "error" in its name; it must not use up the room of one that failed.
fn is_failure(line: &str) -> bool {
    let line = line.to_lowercase();
    if !FAILURE_WORDS.iter().any(|word| line.contains(word)) {
        return false;
    }
    let words: Vec<_> = line.split_whitespace().map(|word| word.trim_matches([',', ':', '.', '-'])).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let marked_ok = matches!(words[..], ["ok" | "✔" | "✓", ..]);
    let says_ok = (words.last() == Some(&"ok") || has(&["passed"])) && !has(&["failed", "fail", "error", "not"]);
    !marked_ok && !says_ok
}

pub fn keep_failures(text: &str, room: Room) -> String {
    let lines: Vec<_> = text.lines().collect();
    let line = |index: usize| clip(lines[index], LINE_BYTES.min(room.bytes / 8));
    let (mut start, mut middle, mut end) = (room.share(6), room.share(2), room.share(4));
    let head = (0..lines.len()).take_while(|index| start.take(&line(*index))).count();
    let tail = lines.len() - (head..lines.len()).rev().take_while(|index| end.take(&line(*index))).count();

    let fails = |index: &usize| is_failure(lines[*index]);
    let numbered = |index: usize| format!("{}: {}", index + 1, line(index));
    let failures: Vec<_> = (head..tail).filter(fails).collect();
    // The line after a failure usually holds its values or its place, but failures themselves come first.
    let following = failures.iter().map(|index| index + 1).filter(|index| *index < tail && !fails(index));
    let mut kept: Vec<_> =
        failures.iter().copied().chain(following).take_while(|index| middle.take(&numbered(*index))).collect();
    kept.sort_unstable();

    let mut parts: Vec<_> = (0..head).map(line).collect();
    if head < tail {
        let among = if kept.is_empty() { "" } else { "; failure lines among them follow" };
        parts.push(format!("[lines {}-{tail} left out{among}]", head + 1));
        parts.extend(kept.iter().map(|index| numbered(*index)).chain((!kept.is_empty()).then(|| "[the end]".into())));
    }
    parts.extend((tail..lines.len()).map(line));
    parts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_not_taken_for_a_pass_by_its_name() {
        let failures = ["failed t.py::test_webhook", "2 failed, 9 passed", "error: bypassed", "not ok 3 - says ok"];
        let passes = ["test errors ... ok", "t.py::test_fail passed [ 5%]", "  ✔ fails safely", "    ok 2 - an error"];
        assert_eq!((failures.map(is_failure), passes.map(is_failure)), ([true; 4], [false; 4]));
    }
}
