//! What a run of somebody's command shows of a defect. Only one that came to try the code shows anything.

use crate::crossing::Crossing;
use crate::ecosystems::lists;
use crate::output::Sign;
use crate::request::{Checks, Repository};
use crate::runner::Ran;
use crate::script::Script;
use crate::split::Side;
use agents_base::Result;
use agents_host::{process, shell};
use std::path::Path;

const SHELLS: &[&str] = &["sh", "bash", "source", "."];

#[derive(Debug, PartialEq)]
pub enum Showing {
    Passes,
    /// With `despite_tests`, a runner was heard and none of its tests failed, as when one was expected to.
    Fails {
        despite_tests: bool,
    },
    /// Why it could not run.
    Nothing(String),
}

/// `ran` is the run of `command` in `directory`.
pub fn showing(command: &str, ran: &Ran, directory: &Path) -> Showing {
    let nothing = |why: &str| Showing::Nothing(why.into());
    let despite_tests = ran.outcome().counts().is_some_and(|counts| counts.passed > 0 && counts.failed == 0);
    match ran.result.exit {
        Some(0) => Showing::Passes,
        None => nothing("it was stopped at the checks' time limit"),
        _ if ran.outcome().could_not_run() => nothing("a program or script in it could not be started"),
        _ if ran.tally.has(Sign::NoTests) && ran.tally.count() == 0 => nothing("its runner found no test"),
        _ if !parses(command) => nothing("the shell cannot read it"),
        _ => missing_script(command, &ran.output, directory)
            .map_or(Showing::Fails { despite_tests }, |path| Showing::Nothing(format!("a clean copy has no {path}"))),
    }
}

/// By the shell itself, which runs nothing under `-n`.
fn parses(command: &str) -> bool {
    process::stdout(std::process::Command::new(shell::program()).args(["-n", "-c", "--", command]), b"").is_ok()
}

/// The file that an interpreter or a runner was given to run, if it is not there and the output speaks of it. Its
/// author made it somewhere else. A missing file that is given to the project's own program may be the very test.
fn missing_script(command: &str, output: &str, directory: &Path) -> Option<String> {
    let runs_files = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        let bare = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        SHELLS.contains(&name) || lists(|it| it.interpreters, bare) || lists(|it| it.runners, bare)
    };
    let script = Script::read(command);
    let steps: Vec<_> = script.steps.iter().map(|step| step.words()).collect();
    // After a `cd` or a removal, what is there now says nothing of what the step met.
    let known = steps.iter().take_while(|words| !["cd", "pushd"].contains(&words[0]));
    let given = known.filter(|words| runs_files(words[0])).filter_map(|words| {
        let operand = words.iter().find(|word| !word.starts_with('-') && !runs_files(word))?;
        operand.split("::").next()
    });
    let is_path =
        |word: &&str| word.contains('.') && word.chars().all(|it| it.is_alphanumeric() || "._-/".contains(it));
    let is_missing = |path: &&str| !directory.join(path).exists() && output.contains(path.trim_start_matches("./"));
    let is_a_module = |path: &&str| command.contains(&format!("-m {path}"));
    let is_its_own = |path: &&str| command.matches(*path).count() > 1;
    given.filter(is_path).filter(is_missing).find(|path| !is_a_module(path) && !is_its_own(path)).map(Into::into)
}

/// `tree` with the tests and their set-up as `earlier` had them, and the files of those that differ. `None` if none do.
pub fn with_earlier_tests(
    repository: &Repository,
    checks: &Checks,
    earlier: &str,
    tree: &str,
) -> Result<Option<(String, Vec<String>)>> {
    let crossing = Crossing::of(repository, checks, earlier, tree)?;
    let altered = &crossing.split.shape.altered;
    (!altered.is_empty()).then(|| Ok((crossing.with_tests_of(Side::Base)?, altered.clone()))).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_script_is_no_failure_of_the_code() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("app.py"), "").unwrap();
        let missing = |command: &str| missing_script(command, &format!("Cannot open {command}"), folder.path());
        let cases = [
            ("python3 repro.py", Some("repro.py")),
            (".venv/bin/python -m pytest -q tests/test_new.py::test_it", Some("tests/test_new.py")),
            ("true && node ./t.js", Some("./t.js")),
            ("python3 app.py absent.txt", None),
            ("./app.py absent.txt", None),
            ("python3 -m app.cli", None),
            ("python3 -c 'open(\"absent.txt\")'", None),
            ("echo 'assert 0' > t.py; python3 t.py; s=$?; rm t.py; exit $s", None),
            ("cd sub && node t.js", None),
        ];
        for (command, expected) in cases {
            assert_eq!(missing(command).as_deref(), expected, "{command}");
        }
    }
}
