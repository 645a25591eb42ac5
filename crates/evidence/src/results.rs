//! What the checks made of a tree, kept for as long as it holds. It is a cache: what cannot be read is made again.

use crate::copy::Untracked;
use crate::judge::Outcomes;
use crate::outcome::Outcome;
use crate::request::{Checks, Scratch};
use agents_base::ids::Digest;
use agents_base::{Result, VERSION};
use agents_git::snapshot::{Name, Stamp};
use agents_host::{files, process};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// Every shell and terminal sets these for itself.
const PASSING_VARIABLES: &[&str] =
    &["_", "PWD", "OLDPWD", "SHLVL", "TMUX", "TMUX_PANE", "COLUMNS", "LINES", "WINDOWID", "TERM_SESSION_ID"];

pub struct Results<'a> {
    pub scratch: &'a Scratch,
    pub checks: &'a Checks,
    pub within: &'a Path,
    pub untracked: &'a Untracked<'a>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    outcomes: Outcomes,
    /// The [`surroundings`] that it holds for, unless it holds for any.
    surroundings: Option<u64>,
}

impl Results<'_> {
    pub fn find(&self, tree: &str, added: &[PathBuf]) -> Result<Option<Outcomes>> {
        let bytes = std::fs::read(self.file("outcomes", tree, added)).unwrap_or_default();
        let Ok(kept) = serde_json::from_slice::<Kept>(&bytes) else { return Ok(None) };
        let holds = kept.surroundings.is_none() || kept.surroundings == Some(surroundings(self.untracked)?);
        Ok(holds.then_some(kept.outcomes))
    }

    pub fn keep(&self, tree: &str, added: &[PathBuf], outcomes: Outcomes) -> Result<Outcomes> {
        // Installing something may mend a failure. A set-up fails mostly for passing reasons, such as the network.
        let passed = outcomes.as_ref().is_ok_and(|outcomes| outcomes.iter().all(Outcome::passed));
        if self.scratch.is_shared && outcomes.is_err() {
            return Ok(outcomes);
        }
        let surroundings = (!passed || self.scratch.is_shared).then(|| surroundings(self.untracked)).transpose()?;
        let kept = Kept { outcomes, surroundings };
        files::write_scratch(&self.file("outcomes", tree, added), serde_json::to_vec(&kept).expect("plain data"))?;
        Ok(kept.outcomes)
    }

    pub fn forget(&self, tree: &str) -> Result<()> {
        files::remove_tree(&self.file("outcomes", tree, &[]))
    }

    /// What became of the variants of some code, by their digests. `facts` stand for all that this depends on.
    pub fn variants<T: DeserializeOwned + Default>(&self, facts: &str) -> Result<T> {
        let bytes = std::fs::read(self.variants_file(facts)?).unwrap_or_default();
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    pub fn keep_variants(&self, facts: &str, fates: &impl Serialize) -> Result<()> {
        files::write_scratch(&self.variants_file(facts)?, serde_json::to_vec(fates).expect("plain data"))
    }

    fn variants_file(&self, facts: &str) -> Result<PathBuf> {
        Ok(self.file("variants", &format!("{facts} {}", surroundings(self.untracked)?), &[]))
    }

    /// Whether a failed check may run once more on `tree`. It may once for each change, across crashes too.
    pub fn may_retry(&self, tree: &str) -> bool {
        self.scratch.is_shared || !self.file("retried", tree, &[]).exists()
    }

    pub fn note_retry(&self, tree: &str) -> Result<()> {
        if self.scratch.is_shared { Ok(()) } else { files::write_scratch(&self.file("retried", tree, &[]), "") }
    }

    fn file(&self, kind: &str, tree: &str, added: &[PathBuf]) -> PathBuf {
        let stamp = |path: &PathBuf| (Name(path.clone()), Stamp::at(&self.untracked.source.root.join(path)));
        let brought = self.untracked.brought().unwrap_or_default();
        let added: Vec<_> = added.iter().chain(&brought).map(stamp).collect();
        let withheld = self.untracked.withheld.borrow().len();
        let key = serde_json::to_vec(&(VERSION, tree, self.checks, Name(self.within.into()), added, withheld));
        self.scratch.results.join(format!("{}.{kind}", Digest::of(key.expect("plain data"))))
    }
}

/// One number for what a check meets beside its tree: the checkout's dependencies, the environment, and what is
/// installed where `PATH` leads.
pub fn surroundings(untracked: &Untracked) -> Result<u64> {
    let mut variables = process::environment();
    variables.retain(|(name, _)| !PASSING_VARIABLES.iter().any(|passing| name == passing));
    variables.sort();
    let path = variables.iter().find(|(name, _)| name == "PATH").map_or(OsString::new(), |(_, path)| path.clone());
    let changed = |folder: PathBuf| folder.metadata().and_then(|metadata| metadata.modified()).ok();
    let installed: Vec<_> = std::env::split_paths(&path).flat_map(installed_with).map(changed).collect();
    let mut hasher = DefaultHasher::new();
    (untracked.state()?, variables, installed).hash(&mut hasher);
    Ok(hasher.finish())
}

/// A folder of programs, and the folders of libraries beside it. Installing or removing a package changes one.
fn installed_with(programs: PathBuf) -> Vec<PathBuf> {
    let mut folders: Vec<_> = crate::ecosystems::ALL.iter().flat_map(|it| (it.libraries)(&programs)).collect();
    folders.sort();
    folders.push(programs);
    folders
}
