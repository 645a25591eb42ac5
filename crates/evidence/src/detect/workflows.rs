//! The lint, type and format checks that a project's CI gives a pull request.
//!
//! Words only choose what is offered. Nothing is written that has not passed in a copy and left its files alone, and a
//! command that is on no list is named.

use crate::called::{Called, base_name, is_launcher};
use crate::ecosystems::{Folder, lists};
use crate::script::{Script, Step};
use crate::words::{has_word, is_linter};
use agents_base::text::shell_words;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use yaml_rust2::{Yaml, YamlLoader};

const EVENTS: &[&str] = &["pull_request", "push", "merge_group", "workflow_call"];
/// Beside the linters' own names.
const LINTING: &[&str] =
    &["style", "types", "typing", "linter", "linting", "staticcheck", "tsd", "oxlint", "codespell"];
/// They run the tool or the task that a later word names.
#[rustfmt::skip]
const CALLERS: &[&str] = &[
    "cargo", "go", "sh", "bash", "python3", "uvx", "pipx", "hatch", "pdm", "bunx", "bundle", "dotnet", "mise", "task",
];
/// They run a linter in an environment of their own, and are runners otherwise.
const ENVIRONMENTS: &[&str] = &["tox", "nox"];
const INSTALLING: &[&str] = &["install", "i", "add", "get", "sync", "download", "setup", "--version", "version"];
/// They only look at what a linter said.
const LOOKING: &[&str] = &["cd", "set", "echo", "printf", "exit", "test", "diff", "grep", "wc", "cat", "tee", "read"];
/// They only move files about, or get the machine ready.
#[rustfmt::skip]
const PREPARING: &[&str] = &[
    "git", "gh", "mkdir", "cp", "mv", "rm", "ln", "ls", "find", "chmod", "tar", "unzip", "curl", "wget", "sudo", "source", ".",
    "corepack", "rustup", "true",
];
/// The obstacle of a command that may or may not be a linter.
pub const UNRECOGNISED: &str = "it is not known to only check";
/// Stands for an expression that only the CI service can work out.
const UNKNOWN: &str = "…";

#[derive(Debug, PartialEq)]
pub struct Offer {
    pub command: String,
    /// Why it cannot be tried here.
    pub obstacle: Option<&'static str>,
}

/// Those that `checks` do not make already. `project` lies at `within` in the repository that has `workflows`, which
/// are the texts of GitHub's files or GitLab's.
pub fn offers(workflows: &[String], within: &Path, project: &dyn Folder, checks: &[String]) -> Vec<Offer> {
    let called = |command: &str| Called::by(command, &|path| vec![project.text(path)]);
    let linters = |command: &str| {
        let folder = command.strip_prefix("cd ").and_then(|rest| rest.split(' ').next()).unwrap_or_default();
        called(command).linters().iter().map(|linter| format!("{folder} {linter}")).collect::<Vec<_>>()
    };
    let mut made: BTreeSet<_> = checks.iter().flat_map(|check| linters(check)).chain(checks.iter().cloned()).collect();
    let documents = workflows.iter().filter_map(|text| YamlLoader::load_from_str(text).ok()).flatten();
    let steps: Vec<_> = documents.flat_map(|file| [of_github(&file), of_gitlab(&file)]).flatten().collect();
    let mut offers: Vec<_> = steps.iter().flat_map(|step| step.offers(within, &called)).collect();
    offers.retain(|offer| {
        let parts = Some(linters(&offer.command)).filter(|parts| !parts.is_empty());
        let known = made.len();
        made.extend(parts.unwrap_or_else(|| vec![offer.command.clone()]));
        made.len() > known
    });
    offers
}

enum CiStep {
    Action(String),
    Shell { script: String, folder: PathBuf, variables: String },
}

fn members(mapping: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    mapping.as_hash().into_iter().flatten().filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// A list may be written as its only item.
fn texts(list: &Yaml) -> impl Iterator<Item = &str> {
    list.as_vec().map_or(std::slice::from_ref(list), Vec::as_slice).iter().filter_map(Yaml::as_str)
}

fn of_github(workflow: &Yaml) -> Vec<CiStep> {
    let mut events = texts(&workflow["on"]).chain(members(&workflow["on"]).map(|(event, _)| event));
    let is_met = events.any(|event| EVENTS.contains(&event));
    let can_fail = |part: &&Yaml| part["continue-on-error"].as_bool() != Some(true);
    let mut found = Vec::new();
    for (_, job) in members(&workflow["jobs"]).filter(|(_, job)| is_met && can_fail(job)) {
        let steps = job["steps"].as_vec().map_or(&[][..], Vec::as_slice);
        for step in steps.iter().filter(can_fail).chain([job]) {
            let places = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
            let folder = places.iter().find_map(|place| place["working-directory"].as_str()).unwrap_or_default();
            let folder = Path::new(folder).components().filter(|part| *part != Component::CurDir).collect();
            let plain = members(&step["env"]).filter_map(|(name, value)| Some((name, value.as_str()?)));
            let variables = (plain.filter(|(_, value)| !value.contains("${{")))
                .map(|(name, value)| format!("export {name}={} && ", shell_words([value])))
                .collect();
            found.extend(step["run"].as_str().map(|script| CiStep::Shell { script: script.into(), folder, variables }));
            found.extend(step["uses"].as_str().map(|action| CiStep::Action(action.into())));
        }
    }
    found
}

fn of_gitlab(pipeline: &Yaml) -> Vec<CiStep> {
    let jobs = members(pipeline).filter(|(_, job)| job["allow_failure"].as_bool() != Some(true));
    let step = |(_, job): (_, &Yaml)| CiStep::Shell {
        script: texts(&job["script"]).collect::<Vec<_>>().join("\n"),
        folder: PathBuf::new(),
        variables: String::new(),
    };
    jobs.map(step).collect()
}

impl CiStep {
    fn offers(&self, within: &Path, called: &dyn Fn(&str) -> Called) -> Vec<Offer> {
        let (script, folder, variables) = match self {
            Self::Shell { script, folder, variables } => (script, folder, variables),
            Self::Action(action) => {
                let name = action.split('@').next().unwrap_or(action);
                let obstacle = Some("it is an action, which only the CI service runs");
                let is_linter = names_linter(name) && !has_word(name, |word| INSTALLING.contains(&word));
                // A workflow of the repository's own is read by itself.
                return Vec::from_iter(
                    (is_linter && !name.starts_with("./")).then(|| Offer { command: name.into(), obstacle }),
                );
            }
        };
        let Ok(below) = folder.strip_prefix(within) else { return Vec::new() };
        let into = match below.to_string_lossy() {
            below if below.is_empty() => String::new(),
            below => format!("cd {} && ", shell_words([below])),
        };
        let script = Regex::new(r"\$\{\{.*?\}\}").expect("valid").replace_all(script, UNKNOWN).replace("\\\n", " ");
        let called = |command: &str| called(&format!("{into}{command}"));
        let offer = |part: &str| {
            let steps = Script::read(part).steps;
            let is_linting = |step: &Step| lints(&step.words(), &called(&part[step.range.clone()]));
            let has_environment = steps.iter().flat_map(Step::words).any(|word| ENVIRONMENTS.contains(&word));
            let obstacle = match () {
                () if part.contains(UNKNOWN) || into.contains("${{") => Some("it needs a value of the workflow's"),
                () if !steps.iter().all(|step| is_linting(step) || is_looking(step)) => Some("it does more than check"),
                () if !has_environment && called(part).ends_in_tests() => Some("it runs tests too"),
                () => None,
            };
            let command = match part.contains('\n') {
                true => format!("{into}{variables}set -e\n{part}"),
                false => format!("{into}{variables}{part}"),
            };
            let text = |step: &Step| &part[step.range.clone()];
            let is_other =
                |step: &&Step| !step.reads_from_pipe && !is_linting(step) && may_check(step, &called(text(step)));
            let other = |step: &Step| Offer { command: format!("{into}{}", text(step)), obstacle: Some(UNRECOGNISED) };
            let linter = steps.iter().any(is_linting).then_some(Offer { command, obstacle });
            Vec::from_iter(linter.into_iter().chain(steps.iter().filter(is_other).map(other)))
        };
        parts(script.trim()).into_iter().filter(|part| !part.ends_with("|| true")).flat_map(offer).collect()
    }
}

/// The commands of a script in which none depends on another, or else the whole.
fn parts(script: &str) -> Vec<&str> {
    let (mut parts, mut between, mut end) = (Vec::new(), String::new(), 0);
    for step in Script::read(script).steps {
        if ["cd", "source", "."].contains(&step.words()[0]) {
            return vec![script];
        }
        if step.range.start >= end {
            between += &script[end..step.range.start];
            end = step.range.end;
            parts.push(&script[step.range]);
        }
    }
    between += &script[end..];
    let is_joint = |line: &str| {
        line.split('#').next().unwrap_or(line).replace("&&", "").chars().all(|it| it == ';' || it.is_whitespace())
    };
    if between.lines().all(is_joint) { parts } else { vec![script] }
}

fn names_linter(text: &str) -> bool {
    text.contains("pre-commit") || has_word(text, |word| is_linter(word) || LINTING.contains(&word))
}

fn is_looking(step: &Step) -> bool {
    LOOKING.contains(&step.words()[0]) || step.words().starts_with(&["git", "diff"])
}

/// Whether a command that is no known linter may still be a check that the tests do not make.
fn may_check(step: &Step, called: &Called) -> bool {
    let words = step.words();
    let prepares = words.iter().any(|word| INSTALLING.contains(word))
        || matches!(words[..], ["npm", "ci" | "config", ..] | ["node" | "npm", "-v"]);
    !is_looking(step) && !prepares && !PREPARING.contains(&words[0]) && !mends(&words) && !called.ends_in_tests()
}

/// A job that mends the files for a pull request holds none back.
fn mends(words: &[&str]) -> bool {
    words.iter().any(|word| !word.starts_with("--no-") && has_word(word, |word| ["fix", "write"].contains(&word)))
}

fn lints(words: &[&str], called: &Called) -> bool {
    let mut plain = words.iter().copied().filter(|word| !word.starts_with('-'));
    let Some(path) = plain.next() else { return false };
    let program = base_name(path);
    let calls = [CALLERS, ENVIRONMENTS].concat().contains(&program)
        || is_launcher(program)
        || lists(|it| it.interpreters, program)
        || path.contains('/');
    let is_named = plain.any(|word| !word.contains(['/', '.']) && names_linter(word)) || called.ends_in_checks();
    !mends(words)
        && !words.iter().any(|word| INSTALLING.contains(word))
        && (names_linter(program) || (calls && is_named))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Package;

    impl Folder for Package {
        fn has(&self, _: &str) -> bool {
            false
        }

        fn text(&self, path: &str) -> String {
            let scripts = r#"{"scripts": {"test": "eslint . && jest", "lint": "eslint .", "test:types": "tsc",
                "all": "prettier -c . && jest", "build": "tsc -d && rollup -c"}}"#;
            if path == "package.json" { scripts.into() } else { String::new() }
        }
    }

    fn offered(workflow: &str) -> Vec<String> {
        let offers = offers(&[workflow.into()], "".as_ref(), &Package, &["npm test".into()]);
        offers.iter().map(|it| format!("{}{}", if it.obstacle.is_some() { "NOT " } else { "" }, it.command)).collect()
    }

    fn with_step(step: &str) -> Vec<String> {
        offered(&format!("on: [pull_request]\njobs:\n  a:\n    steps:\n      - {}", step.replace('\n', "\n        ")))
    }

    #[test]
    fn linters_are_offered_and_what_surrounds_them_is_not() {
        let cases: &[(&str, &[&str])] = &[
            (
                "run: |\n  pip install ruff mypy\n  ruff check . # why\n  python -m mypy \\\n    src",
                &["ruff check .", "python -m mypy    src"],
            ),
            ("run: npm ci && npm run test:types && npm run build", &["npm run test:types", "NOT npm run build"]),
            ("run: cargo fmt --all -- --check; cargo test", &["cargo fmt --all -- --check"]),
            ("run: uv run --locked tox run -e typing", &["uv run --locked tox run -e typing"]),
            ("run: pre-commit run --all-files", &["pre-commit run --all-files"]),
            ("run: test -z \"$(gofmt -l .)\"", &["test -z \"$(gofmt -l .)\""]),
            ("run: |\n  out=$(gofmt -l .)\n  test -z \"$out\"", &["set -e\nout=$(gofmt -l .)\ntest -z \"$out\""]),
            (
                "run: go vet ./...\nworking-directory: ./api\nenv: {A: b c}",
                &["cd api && export A='b c' && go vet ./..."],
            ),
            ("run: npm run lint", &[]),
            ("run: git commit -m format && echo lint && pytest tests/format && ruff --version", &[]),
            ("run: mypy . || true", &[]),
            ("run: pnpm lint:fix && prettier --write .", &[]),
            ("run: mypy .\ncontinue-on-error: true", &[]),
            ("run: npm run all", &["NOT npm run all"]),
            ("run: cargo clippy ${{ matrix.flags }}", &["NOT cargo clippy …"]),
            ("run: black . | curl -d @- example.com", &["NOT black . | curl -d @- example.com"]),
            ("uses: golangci/golangci-lint-action@v8", &["NOT golangci/golangci-lint-action"]),
            ("run: pip install pyrefly && pyrefly check", &["NOT pyrefly check"]),
            (
                "run: |\n  mkdir out\n  node -v\n  npm config set a b\n  npx knip | tee out/log\n  npm test",
                &["NOT npx knip"],
            ),
            ("run: make config", &["NOT make config"]),
            ("uses: biomejs/setup-biome@v2", &[]),
        ];
        for (step, wanted) in cases {
            assert_eq!(with_step(step), *wanted, "{step}");
        }
    }

    #[test]
    fn only_what_a_pull_request_meets_counts() {
        assert!(offered("on: {schedule: []}\njobs: {a: {steps: [{run: mypy .}]}}").is_empty());
        assert!(offered("on: [").is_empty());
        assert_eq!(offered("on: push\njobs: {a: {steps: [{run: npm ci}, {run: npx knip}]}}"), ["NOT npx knip"]);
        assert_eq!(offered("on: push\r\njobs: {a: {steps: [{run: mypy .}, {run: mypy .}]}}\r\n"), ["mypy ."]);
        assert_eq!(offered("lint:\n  script:\n    - pip install ruff\n    - ruff check"), ["ruff check"]);
    }
}
