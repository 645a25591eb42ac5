//! What a check calls: the scripts, targets and files between the user's command and the runner.

use crate::ecosystems::{ALL, Launcher, Versions, has_flag, lists, operands};
use crate::script::{Script, Step};
use crate::words::{has_word, is_checking, is_linter, is_runner};
use std::collections::BTreeSet;

/// Commands that are followed from one check.
const COMMANDS: usize = 64;
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "source", "."];
/// They do nothing that could fail in earnest.
const HARMLESS: &[&str] = &["cd", "echo", "true", ":", "exit", "rm", "printf", "test"];

#[derive(Clone, Debug, Default)]
pub struct Called {
    /// The check, then each script and recipe that it leads to.
    commands: Vec<String>,
    /// Those that were read, in the same order.
    scripts: Vec<Script>,
    /// The names of the scripts and targets that launchers are asked for.
    names: BTreeSet<String>,
    /// Files that are run to check the product, as the commands spell them.
    files: BTreeSet<String>,
    fails_fast: bool,
}

/// What a failure of the runner keeps from running.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum Later {
    Nothing,
    Linters,
    /// The check is written in a way that we cannot follow.
    Unknown,
    More,
}

impl Called {
    /// `read` gives each version of a file, by its path from the folder that the check runs in.
    pub fn by(check: &str, read: &dyn Fn(&str) -> Vec<String>) -> Self {
        let mut called = Self { commands: vec![check.into()], ..Self::default() };
        let mut folder = String::new();
        while let Some(command) = called.commands.get(called.scripts.len()).filter(|_| called.scripts.len() < COMMANDS)
        {
            let script = Script::read(command);
            for step in &script.steps {
                match step.words()[..] {
                    ["cd", to] if called.scripts.is_empty() => {
                        folder = format!("{}/", to.trim_start_matches("./").trim_end_matches('/'))
                    }
                    _ => called.follow(step, &|file| read(&format!("{folder}{file}"))),
                }
            }
            called.scripts.push(script);
        }
        called
    }

    fn follow(&mut self, step: &Step, read: Versions) {
        let words = step.words();
        let Some((program, arguments)) = words.split_first() else { return };
        let operands = operands(&words);
        self.fails_fast |= has_flag(&words, &["--failfast"]) || ALL.iter().any(|it| (it.fails_fast)(&words, read));
        let mut found = Vec::new();
        for launcher in launchers(program) {
            let launched = (launcher.launches)(&words, read, &is_checking);
            self.names.extend(launched.names);
            found.extend(launched.commands);
        }
        let name = base_name(program).trim_end_matches(|last: char| last == '.' || last.is_ascii_digit());
        let by_shell = SHELLS.contains(program) || SHELLS.contains(&name);
        let is_inline = |flag: &&str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
        let file = if by_shell && arguments.iter().take_while(|word| word.starts_with('-')).any(is_inline) {
            found.extend(operands.first().map(|text| text.to_string()));
            None
        } else if by_shell || lists(|it| it.interpreters, name) {
            operands.first().copied().filter(|_| by_shell || !has_flag(arguments, &["-m", "-c", "-e"]))
        } else {
            Some(*program).filter(|program| program.contains('/'))
        };
        if let Some(file) = file.map(|file| file.trim_start_matches("./")) {
            // `sh app.sh` and `./greet.sh | grep hello` run the product itself.
            let is_shell = by_shell || file.ends_with(".sh");
            let is_tooling = ["scripts/", "script/", "ci/", ".ci/", "tools/"].iter().any(|top| file.starts_with(top));
            let is_sourced = ["source", "."].contains(program) && self.scripts.is_empty();
            let is_linting = has_word(base_name(file), |word| ["lint", "typecheck", "coverage"].contains(&word));
            if is_checking(base_name(file))
                || (is_linting && !step.writes_to_pipe)
                || (is_shell && !step.writes_to_pipe && (is_tooling || has_word(file, |word| word == "run")))
                || is_sourced
            {
                self.files.insert(file.into());
                found.extend(read(file).into_iter().filter(|text| is_shell || text.starts_with("#!/bin/")));
            }
        }
        for command in found {
            if self.commands.len() <= COMMANDS && !self.commands.contains(&command) {
                self.commands.push(command);
            }
        }
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(super) fn has_file(&self, path: &str) -> bool {
        self.files.iter().any(|file| path.strip_suffix(file).is_some_and(|top| top.is_empty() || top.ends_with('/')))
    }

    fn is_understood(&self) -> bool {
        self.scripts.len() == self.commands.len() && self.scripts.iter().all(|script| script.is_understood)
    }

    /// Whether it lints, formats or checks types, and runs no test.
    pub fn only_lints(&self) -> bool {
        let all: Vec<_> = self.scripts.iter().flat_map(|script| &script.steps).map(Step::words).collect();
        self.is_understood() && all.iter().any(|words| lints(words)) && !all.iter().any(|words| runs_tests(words))
    }

    /// Whether any of its steps does.
    pub fn lints(&self) -> bool {
        self.scripts.iter().flat_map(|script| &script.steps).any(|step| lints(&step.words()))
    }

    /// The commands of linters at which it ends, without the launchers that lead there.
    pub(crate) fn linters(&self) -> BTreeSet<String> {
        self.ends().filter(|words| lints(words)).map(|words| words.join(" ")).collect()
    }

    pub(crate) fn ends_in_tests(&self) -> bool {
        self.ends().any(|words| runs_tests(&words))
    }

    /// Whether it lints, and at most tests beside that.
    pub(crate) fn ends_in_checks(&self) -> bool {
        let is_check = |words: Vec<&str>| lints(&words) || runs_tests(&words) || HARMLESS.contains(&words[0]);
        self.ends().any(|words| lints(&words)) && self.ends().all(is_check)
    }

    fn ends(&self) -> impl Iterator<Item = Vec<&str>> {
        self.scripts.iter().flat_map(|script| &script.steps).map(Step::words).filter(|words| !is_launcher(words[0]))
    }

    pub fn checks_types(&self) -> bool {
        let is_checker = |word: &str| crate::ecosystems::lists(|it| it.type_checkers, word);
        let mut all = self.scripts.iter().flat_map(|script| &script.steps).map(Step::words);
        all.any(|words| lints(&words) && words.iter().take(3).any(|word| has_word(base_name(word), is_checker)))
    }

    /// Whether it tells its runner to stop at the first failure, which not every runner admits to.
    pub(super) fn fails_fast(&self) -> bool {
        self.fails_fast
    }

    pub(super) fn after_runner(&self) -> Later {
        // A recipe's lines, and a script that its caller may start with `-e`, can stop at any failure.
        let each = self.scripts.iter().enumerate().map(|(index, script)| later(script, index == 0 && script.goes_on));
        each.fold(if self.is_understood() { Later::Nothing } else { Later::Unknown }, Later::max)
    }
}

/// With `goes_on`, a later runner does run, and names its own failures. Any other step may fail unheard.
fn later(script: &Script, goes_on: bool) -> Later {
    let Some(runner) = script.steps.iter().find(|step| runs_tests(&step.words())) else { return Later::Nothing };
    let after = script.steps.iter().filter(|step| step.range.start >= runner.range.end && !step.reads_from_pipe);
    let kind = |words: Vec<&str>| match words[0] {
        _ if lints(&words) => Later::Linters,
        _ if runs_tests(&words) => {
            if goes_on {
                Later::Nothing
            } else {
                Later::More
            }
        }
        program if HARMLESS.contains(&program) || lists(|it| it.reporters, program) => Later::Nothing,
        _ => Later::More,
    };
    after.map(Step::words).map(kind).fold(if runner.may_repeat { Later::Unknown } else { Later::Nothing }, Later::max)
}

fn launchers(program: &str) -> impl Iterator<Item = &'static Launcher> {
    ALL.iter().filter_map(|it| it.launcher.as_ref()).filter(|launcher| launcher.programs.contains(&base_name(program)))
}

pub(crate) fn is_launcher(program: &str) -> bool {
    launchers(program).next().is_some()
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn lints(words: &[&str]) -> bool {
    // An operand of a runner, such as `tests/format`, names no linter.
    let names = words.iter().take(3).enumerate().filter(|(index, word)| *index == 0 || !word.contains(['/', '.']));
    let mut names = names.map(|(_, word)| base_name(word)).take_while(|name| !is_runner(name));
    names.any(|name| !name.starts_with("--") && has_word(name, is_linter)) || ALL.iter().any(|it| (it.lints)(words))
}

fn runs_tests(words: &[&str]) -> bool {
    let is_other = words.first().is_some_and(|program| HARMLESS.contains(program));
    !is_other && !lints(words) && words.iter().any(|word| has_word(word, is_runner))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn called(check: &str) -> Called {
        let files = [
            (
                "package.json",
                r#"{"scripts": {"test": "npm run unit", "unit": "sh scripts/go.sh", "lint": "eslint test"}}"#,
            ),
            ("scripts/go.sh", "# sh check-old.sh\nnode verify.js && eslint .\n"),
            ("api/Makefile", "all:\n\tcc a.c\ncheck: all\n\t@./selftest\n"),
        ];
        Called::by(check, &|path| files.iter().filter(|file| file.0 == path).map(|file| file.1.into()).collect())
    }

    #[test]
    fn scripts_are_followed_and_the_product_is_not_taken_for_one() {
        let files = |check| Vec::from_iter(called(check).files).join(" ");
        assert_eq!(files("CI=1 npm test"), "scripts/go.sh verify.js");
        assert_eq!(files("cd api && make -s check"), "selftest");
        assert_eq!(files("source env.sh && timeout 5 python3.12 -B check.py"), "check.py env.sh");
        for check in ["grep two app.txt", "python app.py", "./run.sh | grep hi", "sh greet.sh", "python -m pytest a.py"]
        {
            assert_eq!(files(check), "", "{check}");
        }
        assert!(called("npm test").has_name("preunit") && !called("npm test").has_name("lint"));
    }

    #[test]
    fn linters_and_later_steps_are_told_from_runners() {
        let linters = ["npm run lint", "ruff check tests", "cargo clippy --tests", "python -m mypy ."];
        assert!(linters.iter().all(|check| called(check).only_lints()));
        assert!(
            ["ruff . && pytest", "sh ok.sh", "ruff . && eval $X", "pytest tests/format"]
                .iter()
                .all(|check| !called(check).only_lints())
        );
        for (check, later) in [
            ("cd tests && test -f x && npm run build && pytest && echo done", Later::Nothing),
            ("pytest && ruff check", Later::Linters),
            ("pytest a && ./smoke", Later::More),
            ("pytest -k 'a && b' $(ls) 2>&1 | tee log # && ./smoke", Later::Nothing),
            ("pytest a; pytest b; coverage report", Later::Nothing),
            ("pytest a 2>&1 &&\n  ./smoke", Later::More),
            ("set -e\npytest a\npytest b", Later::More),
            ("pytest || exit 1; ./smoke", Later::More),
            ("sh -ec 'pytest; ./smoke'", Later::More),
            ("for d in a b; do pytest $d || exit; done", Later::Unknown),
            ("eval \"$STEPS\"", Later::Unknown),
            ("pytest && (", Later::Unknown),
        ] {
            assert_eq!(called(check).after_runner(), later, "{check}");
        }
        assert!(called("python -m unittest -f").fails_fast() && !called("rm -f x; python -m unittest").fails_fast());
    }

    #[test]
    fn a_runner_that_is_set_to_stop_is_known_by_its_command_or_its_settings() {
        let with = |file: &str, text: &str| {
            Called::by("npx mocha", &|path| Vec::from_iter((path == file).then(|| text.into()))).fails_fast()
        };
        assert!(with(".mocharc.yml", "bail: true") && with("package.json", r#"{"mocha": {"bail": true}}"#));
        assert!(!with(".mocharc.json", r#"{"bail": false}"#) && !with("package.json", r#"{"name": "bail"}"#));
        assert!(["mocha -b", "turbo run test", "go test -failfast"].iter().all(|check| called(check).fails_fast()));
        assert!(!called("turbo run test --continue").fails_fast());
    }

    #[test]
    fn a_flag_undoes_a_scripts_bail_only_where_it_reaches_the_runner() {
        let package = r#"{"scripts": {"test": "tsc -b && mocha --bail", "unit": "jest -b", "preunit": "tap --bail",
            "all": "turbo all", "two": "mocha -b a && mocha b"}}"#;
        let stops = |check: &&str| {
            Called::by(check, &|path| Vec::from_iter((path == "package.json").then(|| package.into()))).fails_fast()
        };
        let going_on = ["npm test -- --no-bail", "yarn test --bail=false", "pnpm run all --continue", "jest --bail 0"];
        assert_eq!(going_on.into_iter().find(stops), None);
        let stopping = [
            "npm test --no-bail",
            "pnpm --no-bail test",
            "pnpm test -- --no-bail",
            "npm test -- --no-bail && npm test",
            "npm run unit -- --bail=0",
            "npm run two -- --no-bail",
            "npm run all -- --continue=never",
            "turbo test --continue -- --bail",
            "jest --bail=0 --bail=2",
        ];
        assert_eq!(stopping.into_iter().find(|check| !stops(check)), None);
    }
}
