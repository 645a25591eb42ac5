//! Cuts oversized tool results and check output, keeping what explains a failure and saying how to get the rest.

use crate::limits::KIB;
use crate::text::clip;

const FAILURE_WORDS: &[&str] = &["fail", "error", "assert", "fatal", "panic", "not ok", "exception", "traceback", "✖"];
const LINE_BYTES: usize = 1000;
const NOTICE_BYTES: usize = 400;

#[derive(Clone, Copy)]
struct Room {
    bytes: usize,
    lines: usize,
}

impl Room {
    fn holds(self, text: &str) -> bool {
        text.len() <= self.bytes && text.lines().count() <= self.lines
    }

    fn share(self, divisor: usize) -> Self {
        Self { bytes: self.bytes / divisor, lines: self.lines / divisor }
    }

    /// Takes room for one line, if there is any.
    fn take(&mut self, line: &str) -> bool {
        let left = self.bytes.checked_sub(line.len() + 1).zip(self.lines.checked_sub(1));
        left.map(|(bytes, lines)| *self = Self { bytes, lines }).is_some()
    }
}

fn room(tool: &str) -> Option<Room> {
    match tool {
        "read" => Some(Room { bytes: 16 * KIB, lines: 400 }),
        "grep" => Some(Room { bytes: 16 * KIB, lines: 240 }),
        "bash" | super::tools::SHELL_TOOL => Some(Room { bytes: 24 * KIB, lines: 400 }),
        _ => None,
    }
}

pub fn is_oversized(tool: &str, text: &str) -> bool {
    room(tool).is_some_and(|room| !room.holds(text))
}

/// Whether the cut form of this tool's result points at a file with the whole of it.
pub fn needs_full_output(tool: &str) -> bool {
    matches!(tool, "bash" | super::tools::SHELL_TOOL)
}

/// The cut form of an oversized result. `first_line` is where a `read` began.
pub fn cut(tool: &str, text: &str, first_line: usize, full_output: Option<&str>) -> String {
    let Some(room) = room(tool) else { return text.into() };
    let mut room = Room { bytes: room.bytes - NOTICE_BYTES, lines: room.lines - 2 };
    if needs_full_output(tool) {
        let rest =
            full_output.map_or("Run it again with a filter".into(), |path| format!("The whole output is in {path}"));
        return format!("{}\n[Cut. {rest}.]", keep_failures(text, room));
    }
    let kept: Vec<_> = text.lines().take_while(|line| room.take(line)).collect();
    let rest = match tool {
        "read" if kept.is_empty() => {
            format!("Line {first_line} is too long; search it, or read on from offset={}", first_line + 1)
        }
        "read" => format!("Read on with offset={}", first_line + kept.len()),
        _ => "Narrow the pattern, path or glob for the rest".into(),
    };
    let body = if kept.is_empty() { clip(text, room.bytes) } else { kept.join("\n") };
    format!("{body}\n\n[Cut. {rest}.]")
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

fn keep_failures(text: &str, room: Room) -> String {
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

    fn numbered(count: usize) -> Vec<String> {
        (1..=count).map(|n| format!("test error_case_{n} ... ok")).collect()
    }

    #[test]
    fn a_failure_in_the_middle_survives() {
        let mut lines = numbered(5000);
        lines[2500] = "not ok 7 - adds".into();
        lines[2501] = "  expected 4, got 5".into();
        let cut = cut("bash", &lines.join("\n"), 1, Some("/x/out"));
        for kept in ["error_case_1 ", "2501: not ok 7", "expected 4, got 5", "error_case_5000", "/x/out"] {
            assert!(cut.contains(kept), "{kept}");
        }
        assert!(!is_oversized("bash", &cut));
    }

    #[test]
    fn a_failure_is_not_taken_for_a_pass_by_its_name() {
        let failures = ["failed t.py::test_webhook", "2 failed, 9 passed", "error: bypassed", "not ok 3 - says ok"];
        let passes = ["test errors ... ok", "t.py::test_fail passed [ 5%]", "  ✔ fails safely", "    ok 2 - an error"];
        assert_eq!((failures.map(is_failure), passes.map(is_failure)), ([true; 4], [false; 4]));
    }

    #[test]
    fn a_cut_read_says_where_to_go_on() {
        let cut = cut("read", &numbered(1000).join("\n"), 101, None);
        assert!(cut.ends_with("error_case_398 ... ok\n\n[Cut. Read on with offset=499.]"), "{cut}");
    }

    #[test]
    fn every_cut_fits() {
        for text in ["é".repeat(100_000), "error é\n".repeat(50_000), "\n".repeat(5000)] {
            for tool in ["read", "grep", "shell"] {
                assert!(is_oversized(tool, &text) && !is_oversized(tool, &cut(tool, &text, 1, None)), "{tool}");
            }
            assert!(excerpt(&text, 2000).len() <= 2000);
        }
    }
}
