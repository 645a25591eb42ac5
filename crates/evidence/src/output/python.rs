//! pytest and unittest.

use super::tally::{Sign, Status, Tally};
use super::{count, counts};

#[derive(Default)]
pub struct State {
    /// unittest's count, which its verdict follows.
    ran: Option<u64>,
    /// unittest puts the result on a later line when a test has a docstring, or prints.
    running: Option<String>,
}

impl State {
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        self.unittest(line, tally).or_else(|| pytest_result(line, tally)).or_else(|| pytest_summary(line, tally))
    }

    fn unittest(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if let Some(failure) = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: ")) {
            let (name, subtest) = unittest_name(failure)?;
            tally.note_failure(&format!("{name}{subtest}"));
            if name.contains("_FailedTest") {
                tally.signs.insert(Sign::Aborted);
            }
        } else if let Some(rest) = line.strip_prefix("Ran ") {
            let (number, rest) = rest.split_once(' ')?;
            self.ran = Some(number.parse().ok().filter(|_| rest.starts_with("test") && rest.contains(" in "))?);
        } else if self.ran.is_some() && ["OK", "FAILED", "NO TESTS RAN"].iter().any(|word| line.starts_with(word)) {
            let fields = line.split(['(', ',', ')']).filter_map(|field| field.trim().split_once('='));
            let sum = |keys: &[&str]| {
                let numbers = fields.clone().filter(|(key, _)| keys.contains(key));
                numbers.filter_map(|(_, number)| number.parse().ok()).fold(0, u64::saturating_add)
            };
            let skipped = sum(&["skipped", "expected failures"]);
            let ran = self.ran.take()?.saturating_sub(skipped);
            // Each failing subtest counts as a failure, so there can be more failures than tests.
            let failed = sum(&["failures", "errors", "unexpected successes"]).min(ran);
            tally.add_totals(ran - failed, failed, skipped);
        } else {
            if line.starts_with("test") {
                self.running = unittest_name(line).map(|(name, _)| name);
            }
            self.running.as_ref()?;
            let status = match line.rsplit_once(" ... ").map_or(line, |(_, result)| result) {
                "ok" => Status::Passed,
                "FAIL" | "ERROR" | "unexpected success" => Status::Failed,
                result if result.starts_with("skipped") || result == "expected failure" => Status::Skipped,
                _ => return None,
            };
            // The failures are listed at the end.
            let name = self.running.take()?;
            tally.note(if status == Status::Skipped { status } else { Status::Passed }, &name);
        }
        Some(())
    }
}

/// Of `test_x (module.Class.test_x) (i=1)`, the dotted name and what follows. Before 3.11 the brackets lack the test.
fn unittest_name(text: &str) -> Option<(String, &str)> {
    let (test, rest) = text.split_once(" (")?;
    let (place, rest) = rest.split_once(')')?;
    let name = if place.ends_with(&format!(".{test}")) { place.into() } else { format!("{place}.{test}") };
    (!name.contains(' ')).then_some((name, rest))
}

fn pytest_status(word: &str) -> Option<Status> {
    match word {
        "PASSED" | "XPASS" => Some(Status::Passed),
        "FAILED" | "ERROR" => Some(Status::Failed),
        "SKIPPED" | "XFAIL" => Some(Status::Skipped),
        _ => None,
    }
}

/// `ID STATUS` from `-v`, `[gw0] [ 5%] STATUS ID` from xdist, or `STATUS ID - why` from the summary.
fn pytest_result(line: &str, tally: &mut Tally) -> Option<()> {
    let line = if line.starts_with("[gw") { line.splitn(3, "] ").last()? } else { line };
    let (first, rest) = line.split_once(' ')?;
    let (status, id) = if first.starts_with("SUBFAIL") {
        (Status::Failed, line.split(' ').find(|word| word.contains("::"))?)
    } else if let Some(status) = pytest_status(first) {
        let parameters_end = rest.find("] - ").filter(|_| rest.split(' ').next().is_some_and(|id| id.contains('[')));
        (status, &rest[..parameters_end.map(|end| end + 1).or(rest.find(" - ")).unwrap_or(rest.len())])
    } else if first.contains("::") {
        let word = rest.rsplit(' ').find(|word| pytest_status(word).is_some())?;
        (pytest_status(word)?, line.rsplit_once(&format!(" {word}"))?.0.split(" <- ").next()?)
    } else {
        return None;
    };
    let is_test = id.split(' ').next()?.contains("::");
    if !is_test && (status != Status::Failed || !id.ends_with(".py")) {
        return None;
    }
    // An id is unique, and may be printed both as it runs and in the summary.
    let id = tally.plain(id);
    if status == Status::Failed && !tally.failed.contains_key(&id) {
        tally.note_failure(&id);
    }
    if !is_test {
        tally.signs.insert(Sign::Aborted);
    } else if !tally.ran.contains_key(&id) && !tally.skipped.contains_key(&id) {
        tally.note(if status == Status::Skipped { status } else { Status::Passed }, &id);
    }
    Some(())
}

fn pytest_summary(line: &str, tally: &mut Tally) -> Option<()> {
    if line.starts_with('!') && (line.contains(" stopping after ") || line.contains("Interrupted: ")) {
        tally.signs.insert(Sign::StoppedEarly);
        return Some(());
    }
    let line = line.trim_matches(['=', ' ']);
    if !line.starts_with(|first: char| first.is_ascii_digit() || first == 'n') {
        return None;
    }
    let (summary, time) = line.split_once(" in ")?;
    time.split(['s', ' ']).next()?.parse::<f64>().ok()?;
    const PASSED: &[&str] = &["passed", "xpassed"];
    const FAILED: &[&str] = &["failed", "error", "errors"];
    const SKIPPED: &[&str] = &["skipped", "xfailed", "deselected"];
    let is_pytests = |word| [PASSED, FAILED, SKIPPED, &["warning", "warnings"]].concat().contains(&word);
    // Linters end with such lines too: "2 errors in 1 file".
    if !time.contains('.') || (summary != "no tests ran" && !counts(summary).any(|(_, word)| is_pytests(word))) {
        return None;
    }
    // A test with failing subtests is named once, and counted for each.
    let failed = count(summary, FAILED);
    let failed = if summary.contains("subtests") { failed.min(tally.failed.len() as u64) } else { failed };
    tally.add_totals(count(summary, PASSED), failed, count(summary, SKIPPED));
    Some(())
}
