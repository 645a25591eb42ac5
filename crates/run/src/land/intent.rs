//! What a landing is about to do to a checkout, written down first. Whoever comes next finishes it or takes it back.

use super::target::Branch;
use crate::custody;
use crate::store::run_dir::{RunDir, damaged};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_core::manifest::Repository;
use agents_core::workflow::Landing;
use agents_git::disk::{Step, Version};
use agents_git::history::is_ancestor;
use agents_git::rewrite::{self, Rewrite};
use agents_git::snapshot::{Checkout, Name};
use agents_host::{files, signals};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const FORMAT: Format<JsonStep> = Format { name: "landing record", first: 1, steps: &[] };

#[derive(Serialize, Deserialize)]
pub struct Intent {
    version: u32,
    checkout: Name,
    branch: Option<String>,
    /// The branch's tree before the landing.
    before: String,
    landing: Landing,
    /// Empty until the first of the user's files may be touched.
    files: Vec<Step>,
    index: Vec<Step>,
}

fn path(dir: &RunDir) -> PathBuf {
    dir.path.join("landing.json")
}

pub fn is_open(dir: &RunDir) -> bool {
    path(dir).exists()
}

/// Removes the record, once the run knows of the landing or nothing came of it.
pub fn close(dir: &RunDir) -> Result<()> {
    if is_open(dir) { std::fs::remove_file(path(dir)).at("remove", &path(dir)) } else { Ok(()) }
}

pub fn write(dir: &RunDir, checkout: &Checkout, branch: &Branch, landing: &Landing, rewrite: &Rewrite) -> Result<()> {
    let intent = Intent {
        version: FORMAT.current(),
        checkout: checkout.root.clone().into(),
        branch: branch.name.clone(),
        before: branch.tree.clone(),
        landing: landing.clone(),
        files: rewrite.files.clone(),
        index: rewrite.index.clone(),
    };
    files::replace(&path(dir), serde_json::to_vec(&intent).expect("plain data"))
}

/// Deals with a landing that was cut off. The branch moves last: if it has, this gives the landing, which the caller
/// records and then closes. If not, the files and the index go back.
pub fn recover(dir: &RunDir, repository: &Repository) -> Result<Option<Landing>> {
    if !is_open(dir) {
        return Ok(None);
    }
    let bytes = std::fs::read(path(dir)).at("read", &path(dir))?;
    let mut intent: Intent = serde_json::from_slice(&bytes).map_err(|cause| damaged(&path(dir), cause))?;
    FORMAT.steps_from(&path(dir), intent.version.into())?;
    let root = Some(&intent.checkout.0).filter(|root| root.exists()).unwrap_or(&repository.origin);
    let checkout = custody::checkout(dir, root)?.disposable()?;
    rewrite::tidy(&checkout, dir)?;
    intent.unlock_branch(&checkout);
    let tip = checkout.resolve(intent.branch.as_deref().unwrap_or("HEAD"))?;
    if tip.is_some_and(|tip| is_ancestor(&checkout, &intent.landing.commit, &tip)) {
        return Ok(Some(intent.landing));
    }
    // A path that the user has committed since is theirs.
    let now = Branch::of(&checkout, &intent.before)?;
    let committed = Version::of(&checkout, &intent.before, &now.tree)?;
    intent.files.retain(|step| !committed.differs_at(&step.path));
    intent.index.retain(|step| !committed.differs_at(&step.path));
    Rewrite::back(&checkout, &intent.files, &intent.index)?.carry_out(&checkout, dir, &now.tree, &signals::catch())?;
    close(dir).map(|()| None)
}

impl Intent {
    /// A git that was killed while it moved the branch leaves its locks, one of which names our commit.
    fn unlock_branch(&self, checkout: &Checkout) {
        let head_lock = checkout.git_dir().join("HEAD.lock");
        let of_branch = self.branch.as_ref().zip(super::target::common_dir(&checkout.root));
        let lock = of_branch.map_or(head_lock.clone(), |(name, common)| common.join(format!("{name}.lock")));
        if std::fs::read_to_string(&lock).is_ok_and(|text| text.trim() == self.landing.commit) {
            let _ = std::fs::remove_file(lock);
            // Git locks `HEAD` only with the branch that it names.
            if checkout.position().is_ok_and(|(_, current)| current == self.branch) {
                let _ = std::fs::remove_file(head_lock);
            }
        }
    }
}
