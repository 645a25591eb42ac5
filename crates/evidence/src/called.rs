//! What a check calls: the scripts, targets and files between the user's command and the runner.

use super::manifests;
use super::words::{RUNNERS, has_word, is_checking};
use std::collections::BTreeSet;

/// Commands that are followed from one check.
const COMMANDS: usize = 64;
#[rustfmt::skip]
const LINTERS: &[&str] = &[
    "lint", "eslint", "ruff", "flake8", "pylint", "mypy", "pyright", "black", "isort", "tsc", "typecheck", "prettier",
    "biome", "standard", "xo", "clippy", "fmt", "rustfmt", "gofmt", "vet", "shellcheck", "rubocop", "format",
];
const INTERPRETERS: &[&str] = &["python", "python3", "node", "ruby", "perl", "php", "lua", "tsx", "bun", "deno"];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "source", "."];
/// They come before the program, or do nothing that could fail in earnest.
const PREFIXES: &[&str] =
    &["env", "exec", "time", "timeout", "nice", "command", "uv", "poetry", "run", "npx", "if", "!"];
const HARMLESS: &[&str] = &["cd", "echo", "true", "exit", "rm", "export", "printf", "coverage", "test", "["];

#[derive(Clone, Debug, Default)]
pub struct Called {
    /// The check, then each script and recipe that it leads to.
    commands: Vec<String>,
    /// The names of package scripts and make targets.
    names: BTreeSet<String>,
    /// Files that are run to check the product, as the commands spell them.
    files: BTreeSet<String>,
}

/// What a failure of the runner keeps from running.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum Later {
    Nothing,
    Linters,
    More,
}

impl Called {
    /// `read` gives each version of a file, by its path from the folder that the check runs in.
    pub fn by(check: &str, read: &dyn Fn(&str) -> Vec<String>) -> Self {
        let mut called = Self { commands: vec![check.into()], ..Self::default() };
        let mut folder = String::new();
        let mut next = 0;
        while let Some(command) = called.commands.get(next).cloned().filter(|_| next < COMMANDS) {
            for (words, is_piped) in steps(&command) {
                match words[..] {
                    ["cd", to] if next == 0 => {
                        folder = format!("{}/", to.trim_start_matches("./").trim_end_matches('/'))
                    }
                    _ => called.follow(&words, is_piped, &|file| read(&format!("{folder}{file}"))),
                }
            }
            next += 1;
        }
        called
    }

    fn follow(&mut self, words: &[&str], is_piped: bool, read: &dyn Fn(&str) -> Vec<String>) {
        let Some((program, arguments)) = words.split_first() else { return };
        let operands = || arguments.iter().copied().filter(|word| !word.starts_with('-'));
        let mut found = Vec::new();
        match base_name(program) {
            "npm" | "pnpm" | "yarn" | "bun" | "run-s" | "run-p" | "npm-run-all" | "turbo" => {
                let named = operands().map(|name| if name == "t" { "test" } else { name });
                let names: Vec<_> =
                    named.flat_map(|name| ["pre", "", "post"].map(|when| format!("{when}{name}"))).collect();
                for scripts in read("package.json").iter().map(|text| manifests::scripts(text)) {
                    found.extend(names.iter().filter_map(|name| scripts.get(name).cloned()));
                }
                self.names.extend(names);
            }
            "make" | "gmake" | "just" => {
                for text in ["Makefile", "makefile", "GNUmakefile", "justfile", "Justfile"].into_iter().flat_map(read) {
                    found.extend(operands().filter_map(|target| manifests::recipe(&text, target)));
                }
                self.names.extend(operands().map(String::from));
            }
            _ => {}
        }
        let name = base_name(program).trim_end_matches(|last: char| last == '.' || last.is_ascii_digit());
        let by_shell = SHELLS.contains(program) || SHELLS.contains(&name);
        let file = match by_shell || INTERPRETERS.contains(&name) {
            true => operands().next().filter(|_| !arguments.iter().any(|flag| ["-m", "-c", "-e"].contains(flag))),
            false => Some(*program).filter(|program| program.contains('/')),
        };
        if let Some(file) = file.map(|file| file.trim_start_matches("./")) {
            // `python app.py` and `./greet.sh | grep hello` run the product itself.
            let is_shell = by_shell || file.ends_with(".sh");
            let is_tooling = ["scripts/", "script/", "ci/", ".ci/", "tools/"].iter().any(|top| file.starts_with(top));
            let is_sourced = ["source", "."].contains(program) && self.commands.len() == 1;
            if is_checking(base_name(file))
                || (is_shell && !is_piped && (is_tooling || has_word(file, &["run"])))
                || is_sourced
            {
                self.files.insert(file.into());
                found.extend(read(file).into_iter().filter(|text| is_shell || text.starts_with("#!/bin/")));
            }
        }
        for command in found {
            if !self.commands.contains(&command) {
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

    /// Whether it lints, formats or checks types, and runs no test.
    pub fn only_lints(&self) -> bool {
        let all: Vec<_> = self.commands.iter().flat_map(|command| steps(command)).map(|(words, _)| words).collect();
        all.iter().any(|words| lints(words)) && !all.iter().any(|words| runs_tests(words))
    }

    /// Whether it tells its runner to stop at the first failure, which not every runner admits to.
    pub(super) fn fails_fast(&self) -> bool {
        self.commands.iter().flat_map(|command| steps(command)).any(|(words, _)| {
            let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)));
            has(&["--failfast", "-failfast", "--bail"]) || (has(&["unittest"]) && has(&["-f", "-vf", "-fv"]))
        })
    }

    pub(super) fn after_runner(&self) -> Later {
        let of_line = |line: &str| {
            let chain = line.split("&&").map(|link| steps(link).into_iter().next().unwrap_or_default().0);
            let later = chain.skip_while(|words| !runs_tests(words)).skip(1);
            let kind = |words: Vec<&str>| match words.first() {
                Some(_) if lints(&words) => Later::Linters,
                Some(program) if !HARMLESS.contains(program) => Later::More,
                _ => Later::Nothing,
            };
            later.map(kind).max()
        };
        self.commands.iter().flat_map(|command| command.lines()).filter_map(of_line).max().unwrap_or(Later::Nothing)
    }
}

/// The words of each simple command from its program on, and whether its output goes into a pipe.
fn steps(command: &str) -> Vec<(Vec<&str>, bool)> {
    let lines = command.lines().filter(|line| !line.trim_start().starts_with('#'));
    let lists = lines.flat_map(|line| line.split("||")).flat_map(|list| list.split(['&', ';', '(', ')', '`']));
    let simple = lists.flat_map(|list| list.split_inclusive('|')).map(|step| {
        let words = step.split_whitespace().map(|word| word.trim_matches(['"', '\'', '|', '@']));
        let is_prefix = |word: &&str| {
            PREFIXES.contains(word) || word.contains('=') || word.starts_with(|first: char| first.is_ascii_digit())
        };
        (words.filter(|word| !word.is_empty()).skip_while(is_prefix).collect::<Vec<_>>(), step.ends_with('|'))
    });
    simple.filter(|(words, _)| !words.is_empty()).collect()
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn lints(words: &[&str]) -> bool {
    // An operand of a runner, such as `tests/format`, names no linter.
    let names = words.iter().take(3).enumerate().filter(|(index, word)| *index == 0 || !word.contains(['/', '.']));
    let mut names = names.map(|(_, word)| base_name(word)).take_while(|name| !RUNNERS.contains(name));
    names.any(|name| !name.starts_with("--") && has_word(name, LINTERS)) || words.starts_with(&["cargo", "check"])
}

fn runs_tests(words: &[&str]) -> bool {
    let is_other = words.first().is_some_and(|program| HARMLESS.contains(program) && *program != "coverage");
    !is_other && !lints(words) && words.iter().any(|word| has_word(word, RUNNERS))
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
            ["ruff . && pytest", "sh ok.sh", "pytest tests/format"].iter().all(|check| !called(check).only_lints())
        );
        for (check, later) in [
            ("cd tests && test -f x && npm run build && pytest && echo done", Later::Nothing),
            ("pytest && ruff check", Later::Linters),
            ("pytest a && ./smoke", Later::More),
        ] {
            assert_eq!(called(check).after_runner(), later, "{check}");
        }
        assert!(called("python -m unittest -f").fails_fast() && !called("rm -f x; python -m unittest").fails_fast());
    }
}
