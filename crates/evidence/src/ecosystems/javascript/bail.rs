//! Whether a command stops at the first failure, by its flags and its runner's settings.

use crate::ecosystems::ecosystem::{Versions, Words};

pub struct Runner {
    pub name: &'static str,
    /// The flag that makes it go on after a failure, whatever its settings say.
    pub going_on: &'static str,
    /// Its files of settings, without their extensions.
    settings: Words,
}

const RUNNERS: &[Runner] = &[
    Runner { name: "mocha", going_on: "--no-bail", settings: &[".mocharc"] },
    Runner { name: "jest", going_on: "--bail=0", settings: &["jest.config"] },
    Runner { name: "vitest", going_on: "--bail=0", settings: &["vitest.config", "vite.config"] },
    Runner { name: "turbo", going_on: "--continue", settings: &[] },
];
const EXTENSIONS: Words = &["js", "cjs", "mjs", "ts", "cts", "mts", "json", "jsonc", "yaml", "yml"];

/// The runner that a command names.
pub fn runner(words: &[&str]) -> Option<&'static Runner> {
    let is = |word: &str, name: &str| word.strip_suffix(".js").unwrap_or(word).ends_with(name);
    words.iter().find_map(|word| RUNNERS.iter().find(|runner| is(word, runner.name)))
}

pub fn fails_fast(words: &[&str], read: Versions) -> bool {
    // What follows `--` is for some other program, where it may stop that one but cannot make this one go on.
    let (own, passed) = words.split_at(words.iter().position(|word| *word == "--").unwrap_or(words.len()));
    let runner = runner(own);
    // turbo does not count the tasks that it never began.
    let is_turbo = runner.is_some_and(|runner| runner.name == "turbo");
    if is_turbo && !own.iter().any(|word| word.starts_with("--continue") && *word != "--continue=never") {
        return true;
    }
    by_flags(passed, false) == Some(true)
        || by_flags(own, runner.is_some()).unwrap_or_else(|| runner.is_some_and(|runner| runner.is_set_to_bail(read)))
}

/// What the last flag on the matter says. `-b` is a runner's alone.
pub fn by_flags(words: &[&str], is_runner: bool) -> Option<bool> {
    let is_on = |value: &str| !["0", "false"].contains(&value);
    words.iter().enumerate().rev().find_map(|(index, word)| match word.split_once('=') {
        Some(("--bail", value)) => Some(is_on(value)),
        _ if *word == "--bail" || (is_runner && *word == "-b") => Some(words.get(index + 1).is_none_or(|it| is_on(it))),
        _ => (*word == "--no-bail").then_some(false),
    })
}

impl Runner {
    /// Settings may be a program, so any `bail` counts that is not plainly off.
    fn is_set_to_bail(&self, read: Versions) -> bool {
        let is_on = |rest: &str| {
            let value = rest.trim_start_matches(['"', '\'', ':', ' ']);
            !value.starts_with("false") && !value.starts_with('0')
        };
        let files = self.settings.iter().flat_map(|stem| EXTENSIONS.iter().map(move |it| format!("{stem}.{it}")));
        let section =
            |text: String| Some(serde_json::from_str::<serde_json::Value>(&text).ok()?[self.name].to_string());
        let mut texts = files.flat_map(|file| read(&file)).chain(read("package.json").into_iter().filter_map(section));
        texts.any(|text| text.split("bail").skip(1).any(is_on))
    }
}
