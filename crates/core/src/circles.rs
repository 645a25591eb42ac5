//! Whether a worker is going round in circles. A turn is stale if each of its calls was made before with the same
//! result. Edit-and-test cycles are not, since each edit is new; and neither is waiting for something.

use crate::policy::tools::REPORT_TOOL;
use agents_base::ids::Digest;
use regex_lite::Regex;
use serde::Deserialize;
use std::collections::HashSet;

/// Stale turns in a row before the nudge, and before the pause.
const NUDGE_AT: u32 = 8;
const STOP_AT: u32 = 16;
/// Turns in a row that sleep, before they count as stale.
const POLLS: u32 = 200;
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
}

agents_base::named_enum!(Advice { GoOn = "go_on", Nudge = "nudge", Stop = "stop" });

#[derive(Default)]
pub struct Circles {
    seen: HashSet<Digest>,
    stale: u32,
    polls: u32,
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
        let waits = |call: &Call| {
            call.arguments.split(|each: char| !each.is_alphanumeric()).any(|word| word == "sleep" || word == "wait")
        };
        let runs_shell = |call: &&Call| ["bash", "shell"].contains(&call.tool.as_str());
        if is_new {
            self.stale = 0;
            self.polls = 0;
        } else if turn.iter().filter(runs_shell).any(waits) && self.polls < POLLS {
            // The look that follows a sleep may be a call of its own.
            self.polls += 1;
            self.stale = 0;
        } else {
            self.stale += 1;
        }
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
            let advice = circles.observe(&[Call { tool: tool.into(), arguments, result, failed: true }]);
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
    }

    #[test]
    fn polling_and_edit_and_test_cycles_are_left_alone() {
        assert!(advice(|_| ("bash", "sleep 5; cat state".into(), "pending".into())).is_empty());
        assert!(advice(|n| ("bash", ["sleep 5", "cat state"][n as usize % 2].into(), String::new())).is_empty());
        assert!(advice(|n| ("bash", "cat state".into(), format!("{n} of 500"))).is_empty());
        let cycle = |n: u32| if n.is_multiple_of(2) { ("edit", n.to_string()) } else { ("bash", "pytest".into()) };
        assert!(advice(|n| (cycle(n).0, cycle(n).1, "1 failed".into())).is_empty());
    }
}
