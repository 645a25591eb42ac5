//! pnpm, turbo, Yarn and lerna, which run a script in many packages and put the package before each line.

use crate::ecosystems::ecosystem::{Interleaver, Part};
use crate::ecosystems::printed::starts;
use crate::tally::{Sign, Tally};
use std::collections::BTreeSet;

const PACKAGES: usize = 4096;
const PNPM_STOPPED: &str = "ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL";

#[derive(Default)]
pub struct Workspaces {
    /// Any line may start with a word and a colon, so only the prefixes that a tool has announced count.
    prefixes: BTreeSet<String>,
}

impl Interleaver for Workspaces {
    fn part(&mut self, line: &str, tally: &mut Tally) -> Option<Part> {
        if let Some(prefix) = announced(line).filter(|_| self.prefixes.len() < PACKAGES) {
            self.prefixes.insert(prefix.into());
        }
        if self.prefixes.is_empty() {
            // Running one package at a time, pnpm prints no prefix.
            tally.signs.extend(line.contains(PNPM_STOPPED).then_some(Sign::StoppedEarly));
            return None;
        }
        let split = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")));
        let Some((prefix, rest)) = split.filter(|(prefix, _)| self.prefixes.contains(*prefix)) else {
            tally.signs.extend(has_stopped(line, tally).then_some(Sign::StoppedEarly));
            return None;
        };
        // A package that fails and names no test did not come to the end of them.
        let has_failed = rest == "Failed" || starts(rest, &["npm error Lifecycle", "npm ERR! Lifecycle"]);
        tally.signs.extend((has_failed && !tally.has_failure_in(prefix)).then_some(Sign::StoppedEarly));
        Some(Part { source: prefix.into(), is_scope: true, line: rest.into() })
    }
}

fn announced(line: &str) -> Option<&str> {
    let (first, rest) = line.split_once(' ').filter(|(first, _)| !first.is_empty())?;
    let Some(prefix) = first.strip_suffix(':') else {
        // pnpm: `packages/a test$ mocha`
        let script = rest.split(' ').next()?.strip_suffix('$')?;
        return Some(&line[..first.len() + 1 + script.len()]);
    };
    let by_turbo = starts(rest, &["cache miss, ", "cache hit, ", "cache bypass, "]);
    let by_yarn = prefix.starts_with('[') && prefix.ends_with(']') && prefix.to_lowercase() == prefix;
    let by_lerna =
        rest.strip_prefix("> ").is_some_and(|script| script.starts_with(prefix)) || rest.starts_with("yarn run v");
    (by_turbo || by_yarn || by_lerna).then_some(prefix)
}

/// Whether the tool itself says that it gave up at a package, or that one failed which named no test.
fn has_stopped(line: &str, tally: &Tally) -> bool {
    let mut by_turbo = line.strip_prefix("Failed:  ").into_iter().flat_map(|tasks| tasks.split(','));
    line.contains(PNPM_STOPPED)
        || starts(line, &["The command failed in workspace ", "The command failed for workspaces "])
        || (line.starts_with("lerna ERR! ") && line.contains(" exited "))
        || by_turbo.any(|task| !tally.has_failure_in(&task.replace('#', ":")))
}
