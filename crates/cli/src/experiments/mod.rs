//! Runs the user's checks on other trees than the candidate, in the run's trial copy, and never twice on one.

pub mod crossing;
mod verdict;

pub use verdict::{Verdict, in_copy, verdict};

use crate::host::checks::{Ran, Runner, SETUP_FAILED};
use crate::store::run_dir::RunDir;
use crate::trial::{Purpose, TrialCopy, View, dependencies};
use agents_base::ids::Digest;
use agents_base::{Result, expendable, receipt};
use agents_core::manifest::Manifest;
use agents_evidence::Outcome;
use agents_evidence::judge::Outcomes;
use agents_git::snapshot::{Checkout, Stamp};
use agents_host::{files, process};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub struct Lab<'a> {
    pub dir: &'a RunDir,
    pub manifest: &'a Manifest,
    /// Gives the objects and the dependencies.
    pub source: &'a Checkout,
    pub checks: &'a [String],
    pub runner: Runner<'a>,
    /// The commit that the copy's `HEAD` names.
    pub head: Option<&'a str>,
}

/// A cache: one that cannot be read is made again.
#[derive(Serialize, Deserialize)]
struct Kept {
    outcomes: Outcomes,
    /// For a failure, the state of the installed dependencies, since installing one may mend it.
    dependencies: Option<u64>,
}

pub fn outcome(ran: &Ran) -> Outcome {
    Outcome { exit: ran.result.exit, tally: ran.tally.clone() }
}

impl Lab<'_> {
    /// The checks on `tree`, with `added` files of the source laid over it. `announce` is called if they must run.
    pub fn outcomes(&self, tree: &str, added: &[PathBuf], announce: &dyn Fn()) -> Result<Outcomes> {
        if let Some(why) = self.obstacle() {
            return Ok(Err(why));
        }
        let file = self.file_for("outcomes", tree, added);
        if let Some(kept) = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Kept>(&bytes).ok())
            && (kept.dependencies.is_none() || kept.dependencies == Some(dependencies::state(self.source)?))
        {
            return Ok(kept.outcomes);
        }
        announce();
        let outcomes = match self.run(tree, added) {
            Ok(ran) => Ok(ran.iter().map(outcome).collect::<Vec<_>>()),
            Err(error) if error.code == SETUP_FAILED => Err("the --setup command fails in a trial copy".to_owned()),
            Err(error) => return Err(error),
        };
        // A check that a signal ended, as when the machine shuts down, has said nothing of the tree.
        if outcomes.iter().flatten().any(|outcome| matches!(outcome.exit, Some(129 | 130 | 137 | 143))) {
            return Ok(Err("a signal ended a check in the trial copy".into()));
        }
        let passed = outcomes.as_ref().is_ok_and(|outcomes| outcomes.iter().all(Outcome::passed));
        let kept = Kept { outcomes, dependencies: (!passed).then(|| dependencies::state(self.source)).transpose()? };
        files::write_scratch(&file, serde_json::to_vec(&kept).expect("plain data"))?;
        Ok(kept.outcomes)
    }

    fn run(&self, tree: &str, added: &[PathBuf]) -> Result<Vec<Ran>> {
        tracing::info!(tree, added = added.len(), "experiment");
        let mut copy = TrialCopy::open(self.dir, self.manifest, self.source, Purpose::Checks, self.runner)?;
        copy.show(View { tree, head: self.head, staged: true }, added)?;
        self.runner.run_all(self.checks, &copy.site)
    }

    /// Where something is noted of these checks on this tree.
    pub fn file_for(&self, what: &str, tree: &str, added: &[PathBuf]) -> PathBuf {
        let stamp = |path: &PathBuf| (path.to_string_lossy().into_owned(), Stamp::at(&self.source.root.join(path)));
        let added = serde_json::to_string(&added.iter().map(stamp).collect::<Vec<_>>()).expect("plain data");
        let key = Digest::of(receipt::canonical(&(tree, self.checks, added)));
        self.dir.path.join(format!("experiments/{key}.{what}"))
    }

    /// A check that names the checkout would test the checkout, whichever tree stood in the copy.
    fn obstacle(&self) -> Option<String> {
        let repository = self.manifest.workspace.repository.as_ref()?;
        let reaches_code = |rest: &str| {
            let path = rest.split([' ', '"', '\'', ';', '&', '|', ')', ':']).next().unwrap_or_default();
            (path.is_empty() || path.starts_with('/')) && !path.split('/').any(expendable::is_dependency_folder)
        };
        let origin = repository.origin.to_str()?;
        let names_it = self.checks.iter().any(|check| check.split(origin).skip(1).any(reaches_code));
        names_it.then(|| "a check names the checkout by its absolute path, so it cannot run in a copy".into())
    }

    /// Whether `tree` declares more Rust tests than the `reported` ones, doc-tests included.
    pub fn has_more_rust_tests(&self, check: &str, tree: &str, reported: u64) -> bool {
        let has = |flags: &[&str]| check.split_whitespace().any(|word| flags.contains(&word));
        if has(&["--lib", "--test", "--bin"]) && !has(&["--workspace", "--all", "--tests", "--bins"]) {
            return false;
        }
        let count = |pattern: &str| {
            let mut grep = self.source.git(&["grep", "-c", "-h", "-a", "-E", "-e", pattern, tree, "--", "*.rs"]);
            let output = process::output(grep.current_dir(self.manifest.checks_directory()), b"").ok()?;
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
