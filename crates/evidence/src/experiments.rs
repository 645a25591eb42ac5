//! Runs the checks on other trees than the candidate, in one trial copy, and never twice on one.

use crate::copy::{Purpose, TrialCopy, Untracked, View};
use crate::judge::Outcomes;
use crate::progress::{Progress, Stage};
use crate::request::Change;
use crate::results::Results;
use crate::runner::{Ran, Runner, SETUP_FAILED};
use agents_base::{Error, Result, expendable};
use agents_host::{process, trace};
use std::cell::RefCell;
use std::path::PathBuf;

pub struct Experiments<'a> {
    pub change: Change<'a>,
    pub runner: Runner<'a>,
    pub untracked: &'a Untracked<'a>,
    /// Opened when it is first needed.
    copy: RefCell<Option<TrialCopy<'a>>>,
}

impl<'a> Experiments<'a> {
    pub fn new(change: Change<'a>, runner: Runner<'a>, untracked: &'a Untracked<'a>) -> Self {
        Self { change, runner, untracked, copy: RefCell::default() }
    }

    pub fn results(&self) -> Results<'_> {
        let Change { repository, scratch, .. } = self.change;
        Results { scratch, checks: self.runner.checks, within: repository.within, untracked: self.untracked }
    }

    /// The checks on `tree`, with `added` files of the source laid over it. A copy that cannot be
    /// made, as on a full disk, costs the evidence and nothing more.
    pub fn outcomes(&self, stage: Stage, tree: Result<String>, added: &[PathBuf]) -> Result<Outcomes> {
        if let Some(why) = self.obstacle() {
            return Ok(Err(why));
        }
        tree.and_then(|tree| self.kept_or_run(stage, &tree, added)).or_else(|error: Error| {
            self.runner.require_wanted()?;
            trace::error("experiment", &error);
            Ok(Err(format!("no trial copy could be made ({})", error.message.trim_end_matches('.'))))
        })
    }

    fn kept_or_run(&self, stage: Stage, tree: &str, added: &[PathBuf]) -> Result<Outcomes> {
        if let Some(kept) = self.results().find(tree, added)? {
            return Ok(kept);
        }
        (self.runner.progress)(Progress::Began(stage));
        tracing::info!(tree, added = added.len(), "experiment");
        let outcomes = match self.run(&self.runner.checks.commands, tree, added) {
            Ok(ran) => Ok(ran.iter().map(Ran::outcome).collect::<Vec<_>>()),
            Err(error) if error.code == SETUP_FAILED => Err("the --setup command fails in a trial copy".to_owned()),
            Err(error) => return Err(error),
        };
        // A check that a signal ended, as when the machine shuts down, has said nothing of the tree.
        if outcomes.iter().flatten().any(|outcome| matches!(outcome.exit, Some(129 | 130 | 137 | 143))) {
            return Ok(Err("a signal ended a check in the trial copy".into()));
        }
        self.results().keep(tree, added, outcomes)
    }

    pub fn run(&self, commands: &[String], tree: &str, added: &[PathBuf]) -> Result<Vec<Ran>> {
        let Change { repository, scratch, head, .. } = self.change;
        let mut opened = self.copy.borrow_mut();
        let copy = match &mut *opened {
            Some(copy) => copy,
            none => none.insert(TrialCopy::open(repository, scratch, Purpose::Checks, self.runner)?),
        };
        copy.show(View { tree, head, staged: true }, self.untracked, added)?;
        self.runner.run_all(commands, &copy.workdir)
    }

    /// A check that names the checkout would test the checkout, whichever tree stood in the copy.
    pub fn obstacle(&self) -> Option<String> {
        let reaches_code = |rest: &str| {
            let path = rest.split([' ', '"', '\'', ';', '&', '|', ')', ':']).next().unwrap_or_default();
            (path.is_empty() || path.starts_with('/')) && !path.split('/').any(expendable::is_dependency_folder)
        };
        let origin = self.change.repository.origin.to_str()?;
        let names_it = self.runner.checks.commands.iter().any(|check| check.split(origin).skip(1).any(reaches_code));
        names_it.then(|| "a check names the checkout by its absolute path, so it cannot run in a copy".into())
    }

    /// Whether `tree` declares more Rust tests than the `reported` ones, doc-tests included.
    pub fn has_more_rust_tests(&self, check: &str, tree: &str, reported: u64) -> bool {
        let has = |flags: &[&str]| check.split_whitespace().any(|word| flags.contains(&word));
        if has(&["--lib", "--test", "--bin"]) && !has(&["--workspace", "--all", "--tests", "--bins"]) {
            return false;
        }
        let Change { repository, .. } = self.change;
        let (source, folder) = (repository.source, repository.checks_folder(self.runner.checks));
        let folder = source.root.join(folder);
        let count = |pattern: &str| {
            let mut grep = source.git(&["grep", "-c", "-h", "-a", "-E", "-e", pattern, tree, "--", "*.rs"]);
            let output = process::output(grep.current_dir(&folder), b"").ok()?;
            Some(
                String::from_utf8_lossy(&output.stdout)
                    .lines()
                    .filter_map(|line| line.parse::<u64>().ok())
                    .sum::<u64>(),
            )
        };
        let declared = || {
            let examples = count("^[[:space:]]*//[/!] *```")? / 2;
            let prose = count("^[[:space:]]*//[/!] *```(text|toml|json|yaml|sh|bash|console|ignore)")?;
            let included = count("doc *= *include_str!")?;
            Some(count(r"#\[([a-z_]+::)*(rs)?test[](]")? + examples.saturating_sub(prose) + included)
        };
        declared().is_none_or(|declared| declared > reported)
    }
}
