//! Whether a worker is going round in circles. A turn is stale if each of its calls was made before with the same
//! result, and the files are as they have been before. Edit-and-test cycles are not, since each edit is new; and
//! neither is waiting for something.

use crate::policy::tools::REPORT_TOOL;
use agents_base::ids::Digest;
use regex_lite::Regex;
use serde::Deserialize;
use std::collections::HashSet;

/// Stale turns in a row before the nudge, and before the pause.
const NUDGE_AT: u32 = 8;
const STOP_AT: u32 = 16;
/// Repeats in a row that wait or change the files, before they count as stale.
const EXCUSED: u32 = 200;
/// A call that succeeds and takes this long is waiting for something.
const WAIT_MILLIS: f64 = 2000.0;
/// How much of each end of a result is compared.
const COMPARED_BYTES: usize = 2048;

pub const NUDGE: &str = "Your last calls repeat earlier ones, with the same results. Try something else, or report \
what blocks you. If you go on like this the run will pause.";

#[derive(Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: String,
    pub result: String,
    pub failed: bool,
    pub millis: f64,
}

agents_base::named_enum!(Advice { GoOn = "go_on", Nudge = "nudge", Stop = "stop" });

#[derive(Default)]
pub struct Circles {
    seen: HashSet<Digest>,
    stale: u32,
    excused: u32,
    trees: HashSet<String>,
}

thread_local! {
    /// What differs between two runs of one command: durations, clock times and addresses.
    static NOISE: Regex = Regex::new(r"\d[\d.]* ?(?:m?s|sec(?:ond)?s?)\b|_ms:? [\d.]+|\d\d:\d\d:[\d.]+|0x[0-9a-f]+|(?:output|pi-bash)-[0-9a-f]+").expect("it is valid");
}

impl Circles {
    pub fn observe(&mut self, turn: &[Call]) -> Advice {
        let mut is_new = turn.is_empty();
        for call in turn.iter().filter(|call| !(call.tool == REPORT_TOOL && call.failed)) {
            let ends = [
                agents_base::text::head(&call.result, COMPARED_BYTES),
                agents_base::text::tail(&call.result, COMPARED_BYTES),
            ]
            .join("\n");
            let result = NOISE.with(|noise| noise.replace_all(&ends, "").into_owned());
            is_new |= self.seen.insert(Digest::of(format!("{}\0{}\0{result}", call.tool, call.arguments)));
        }
        self.stale += 1;
        if is_new {
            (self.stale, self.excused) = (0, 0);
            self.trees.clear();
        } else if turn.iter().any(|call| !call.failed && call.millis >= WAIT_MILLIS) {
            // The look that follows a sleep may be a call of its own.
            self.excuse();
        }
        self.advice()
    }

    /// Whether the latest turn brought nothing new, so that the files are worth a look.
    pub fn is_stale(&self) -> bool {
        self.stale > 0
    }

    /// Takes note of the files after such a turn. The first look has nothing to differ from.
    pub fn see_files(&mut self, tree: String) -> Advice {
        if self.trees.insert(tree) && self.trees.len() > 1 {
            self.excuse();
        }
        self.advice()
    }

    fn excuse(&mut self) {
        if self.excused < EXCUSED {
            (self.stale, self.excused) = (0, self.excused + 1);
        }
    }

    fn advice(&self) -> Advice {
        match self.stale {
            NUDGE_AT => Advice::Nudge,
            STOP_AT.. => Advice::Stop,
            _ => Advice::GoOn,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The turns at which it does not simply go on, up to the first stop.
    fn advice(turn: impl Fn(u32) -> (&'static str, String, String)) -> Vec<u32> {
        let (mut circles, mut turns) = (Circles::default(), Vec::new());
        for number in 1..=150 {
            let (tool, arguments, result) = turn(number);
            let (millis, failed) = (if arguments.starts_with("slow") { 5000.0 } else { 9.0 }, result.contains("fail"));
            let tree = if arguments == "move one" { number } else { number % 2 * u32::from(arguments == "toggle") };
            let mut advice = circles.observe(&[Call {
                failed: failed || tool == REPORT_TOOL,
                tool: tool.into(),
                arguments,
                result,
                millis,
            }]);
            if circles.is_stale() {
                advice = circles.see_files(tree.to_string());
            }
            turns.extend((advice != Advice::GoOn).then_some(number));
            if advice == Advice::Stop {
                break;
            }
        }
        turns
    }

    #[test]
    fn repeats_get_one_nudge_and_then_a_stop() {
        assert_eq!(advice(|_| ("read", "a".into(), "text".into())), [9, 17]);
        assert_eq!(advice(|n| ("read", (n % 3).to_string(), "text".into())), [11, 19]);
        assert_eq!(advice(|n| ("bash", "pytest".into(), format!("1 failed in 0.{n}s"))), [9, 17]);
        assert_eq!(advice(|n| (REPORT_TOOL, n.to_string(), "Invalid".into())), [8, 16]);
        assert_eq!(advice(|_| ("bash", "slow pytest test_wait.py -k sleep".into(), "1 failed".into())), [9, 17]);
        assert_eq!(advice(|_| ("bash", "toggle".into(), String::new())), [11, 19]);
    }

    #[test]
    fn polling_and_edit_and_test_cycles_are_left_alone() {
        assert!(advice(|_| ("bash", "slow; cat state".into(), "pending".into())).is_empty());
        assert!(advice(|n| ("bash", ["slow", "cat state"][n as usize % 2].into(), String::new())).is_empty());
        assert!(advice(|n| ("bash", "cat state".into(), format!("{n} of 500"))).is_empty());
        assert!(advice(|_| ("bash", "move one".into(), String::new())).is_empty());
        let cycle = |n: u32| if n.is_multiple_of(2) { ("edit", n.to_string()) } else { ("bash", "pytest".into()) };
        assert!(advice(|n| (cycle(n).0, cycle(n).1, "1 failed".into())).is_empty());
    }
}
