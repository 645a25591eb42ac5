//! The checkout that a command works on, and the branch that it has.

use crate::store::run_dir::RunDir;
use crate::{custody, refs};
use agents_base::{Error, Result};
use agents_core::manifest::Repository;
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::path::{Path, PathBuf};

/// What git leaves in its folder during an operation, and the operation's name.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick"),
    ("BISECT_START", "bisect"),
];

#[derive(Clone, PartialEq)]
pub struct Branch {
    /// The whole ref; absent where `HEAD` is detached.
    pub name: Option<String>,
    /// Absent before the first commit.
    pub commit: Option<String>,
    pub tree: String,
    pub standing: Standing,
}

#[derive(Clone, PartialEq)]
pub enum Standing {
    /// The checkout has it, so its files and its index follow a landing.
    CheckedOut,
    /// It does not exist yet, and will start from `commit`.
    New(Box<SideBranch>),
    /// It exists, and no checkout has it.
    Aside(Box<SideBranch>),
}

#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct SideBranch {
    pub name: String,
    /// The branch that it was started from; absent if `HEAD` was detached.
    pub from: Option<String>,
    /// It has the work of the rounds after this one: earlier ones were merged through another branch.
    pub after_round: u32,
    /// The latest round that has landed on it.
    pub last_round: u32,
    /// The round of the follow-up that began at its tip, and whose change therefore belongs on it.
    pub continued_in: Option<u32>,
    /// The commit that was last pushed.
    pub pushed: Option<String>,
    /// The address of its pull request.
    pub url: Option<String>,
    /// Once that is merged, a commit of the base that has it.
    pub merged: Option<String>,
    /// The feedback that has been given to the implementer.
    pub taken: Vec<agents_base::ids::Digest>,
}

impl Branch {
    /// `object` is any object of the repository, which tells its hash.
    pub fn of(checkout: &Checkout, object: &str) -> Result<Self> {
        let (commit, name) = checkout.position()?;
        let tree = commit.as_ref().map(|commit| tree_of(checkout, commit)).transpose()?;
        Ok(Self {
            name,
            commit,
            tree: tree.unwrap_or_else(|| git::empty_tree(object).into()),
            standing: Standing::CheckedOut,
        })
    }

    /// A commit that a change is only held against.
    pub fn at(checkout: &Checkout, commit: &str) -> Result<Self> {
        let standing = Standing::Aside(Box::default());
        Ok(Self { name: None, commit: Some(commit.into()), tree: tree_of(checkout, commit)?, standing })
    }

    pub fn is_checked_out(&self) -> bool {
        self.standing == Standing::CheckedOut
    }

    pub fn short_name(&self) -> Option<&str> {
        self.name.as_deref().map(|name| name.strip_prefix("refs/heads/").unwrap_or(name))
    }

    pub fn describe(&self) -> &str {
        self.short_name().unwrap_or("the detached HEAD")
    }
}

pub fn tree_of(checkout: &Checkout, commit: &str) -> Result<String> {
    checkout.line(&["rev-parse", &format!("{commit}^{{tree}}")])
}

pub fn common_dir(folder: &Path) -> Option<PathBuf> {
    folder.join(git::line(folder, &["rev-parse", "--git-common-dir"]).ok()?).canonicalize().ok()
}

/// The top of the checkout in which the command was typed.
pub fn typed_in() -> Option<PathBuf> {
    git::toplevel(&std::env::current_dir().ok()?).ok()?
}

/// The checkout in which the command was typed, if it is one of the run's repository and not the run's own
/// worktree. Otherwise the run's project.
pub fn checkout(dir: &RunDir, repository: &Repository) -> Result<Checkout> {
    let origin = &repository.origin;
    let is_own_worktree = |here: &Path| repository.worktree_branch.is_some() && here == repository.root;
    let is_of_repository = |here: &Path| match common_dir(origin).filter(|_| origin.join(".git").exists()) {
        Some(common) => common_dir(here) == Some(common),
        None => has_refs_of(here, dir),
    };
    match typed_in().filter(|here| here == origin || (!is_own_worktree(here) && is_of_repository(here))) {
        Some(here) => custody::checkout(dir, &here),
        None => require_project(repository).and_then(|()| custody::checkout(dir, origin)),
    }
}

pub fn require_project(Repository { origin, .. }: &Repository) -> Result<()> {
    if origin.join(".git").exists() {
        return Ok(());
    }
    let message = format!("The run's checkout {} is gone.", origin.display());
    Err(Error::external("project_not_found", message, "If it was moved, give the command in its new place."))
}

pub fn has_refs_of(folder: &Path, dir: &RunDir) -> bool {
    let refs = format!("{}/", refs::prefix(dir.session(), dir.run_id()));
    git::line(folder, &["for-each-ref", "--count=1", &refs]).is_ok_and(|found| !found.is_empty())
}

pub fn require_no_operation(checkout: &Checkout) -> Result<()> {
    // With the reftable format, some of these are refs and no files.
    let is_ref = |marker: &str| marker.ends_with("_HEAD") && checkout.git_dir().join("reftable").exists();
    let is_there = |marker: &str| {
        checkout.git_dir().join(marker).exists()
            || (is_ref(marker) && checkout.resolve(marker).is_ok_and(|found| found.is_some()))
    };
    let place = checkout.root.display();
    if let Some((_, operation)) = OPERATIONS.iter().find(|(marker, _)| is_there(marker)) {
        let end = if *operation == "bisect" { "reset" } else { "--abort" };
        let message = format!("`git {operation}` is under way in {place}. Nothing was changed.");
        return Err(Error::refused(
            "git_busy",
            message,
            format!("Finish it, or end it with `git {operation} {end}`, then try again."),
        ));
    }
    Ok(())
}

/// Refuses while git is in the middle of something.
pub fn require_idle(checkout: &Checkout) -> Result<()> {
    require_no_operation(checkout)?;
    if !checkout.bytes(&["ls-files", "--unmerged"])?.is_empty() {
        let message = format!("There are unresolved conflicts in {}. Nothing was changed.", checkout.root.display());
        return Err(Error::refused("git_busy", message, "Resolve what `git status` lists, then try again."));
    }
    Ok(())
}
