//! pytest and unittest.

use crate::ecosystems::ecosystem::Listener;
use crate::ecosystems::printed::{count, counts, starts};
use crate::tally::{Sign, Status, Tally};

#[derive(Default)]
pub struct Runners {
    /// unittest's count, which its verdict follows.
    ran: Option<u64>,
    /// unittest puts the result on a later line when a test has a docstring, or prints.
    running: Option<String>,
    /// The marks of pytest's progress: passed, failed and skipped. With `-qq` they are all the count that it gives.
    marks: [u64; 3],
    /// Whether they have reached 100%.
    is_complete: bool,
}

impl Listener for Runners {
    fn read(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        if line.starts_with("FAIL Required test coverage") || line.starts_with("ERROR: Coverage failure") {
            tally.signs.insert(Sign::BelowCoverage);
        } else if line.starts_with('=') && line.contains(" test session starts ") {
            self.finish(tally);
        } else if self
            .unittest(line, tally)
            .or_else(|| self.progress(line, tally))
            .or_else(|| pytest_result(line, tally))
            .is_none()
        {
            pytest_summary(line, tally)?;
            if !line.starts_with('!') {
                (self.marks, self.is_complete) = Default::default();
            }
        }
        Some(())
    }

    fn finish(&mut self, tally: &mut Tally) {
        let [passed, failed, skipped] = std::mem::take(&mut self.marks);
        if std::mem::take(&mut self.is_complete) {
            tally.add_totals(passed, failed, skipped);
        }
    }
}

impl Runners {
    /// `..Fs   [ 40%]`
    fn progress(&mut self, line: &str, tally: &mut Tally) -> Option<()> {
        let (marks, share) = line.strip_suffix("%]")?.split_once('[')?;
        let marks = Some(marks.trim_end()).filter(|marks| marks.chars().all(|mark| ".XFEsx".contains(mark)))?;
        if self.is_complete {
            self.finish(tally);
        }
        for (count, kinds) in self.marks.iter_mut().zip([".X", "FE", "sx"]) {
            *count += marks.chars().filter(|mark| kinds.contains(*mark)).count() as u64;
        }
        self.is_complete = share == "100";
        Some(())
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
    } else if first.contains("::") && !rest.starts_with("--- ") {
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
    let kept = tally.kept(id);
    if status == Status::Failed && !tally.failed.contains_key(&kept) {
        tally.note_failure(id);
    }
    if !is_test {
        tally.signs.insert(Sign::Aborted);
    } else if !tally.ran.contains_key(&kept) && !tally.skipped.contains_key(&kept) {
        tally.note(if status == Status::Skipped { status } else { Status::Passed }, id);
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

pub fn sign(line: &str) -> Option<Sign> {
    if starts(line, &["ImportError", "ModuleNotFoundError", "Traceback (most recent", "SyntaxError"]) {
        return Some(Sign::Aborted);
    }
    let (program, rest) = line.split_once(':')?;
    (rest.starts_with(" No module named ") && program.contains("python")).then_some(Sign::UnknownCommand)
}
