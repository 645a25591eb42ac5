//! Cuts oversized tool results, keeping what explains a failure and saying how to get the rest.

use agents_base::excerpt::{Room, keep_failures};
use agents_base::limits::KIB;
use agents_base::text::clip;

const NOTICE_BYTES: usize = 400;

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
            assert!(agents_base::excerpt::excerpt(&text, 2000).len() <= 2000);
        }
    }
}
