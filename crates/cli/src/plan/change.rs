//! Which change `review` and `check` look at.

use agents_base::observation::some_of;
use agents_base::text::head;
use agents_base::{Error, Result};
use agents_git::snapshot::{self, Checkout};
use agents_git::{git, history};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

const CHANGE: &str = "The change [default: this branch's own commits, with the uncommitted work]";
pub const EMPTY: &str = "empty_change";

#[derive(Debug, clap::Args)]
pub struct ChangeArgs {
    /// What this branch has and REV lacks, with the uncommitted work
    #[arg(long, value_name = "REV", group = "change", help_heading = CHANGE)]
    base: Option<String>,
    /// One commit, against its first parent; or, written as A..B, what B has and A lacks
    #[arg(long, value_name = "REV", group = "change", help_heading = CHANGE)]
    pub commit: Option<String>,
    /// The uncommitted work alone, untracked files included
    #[arg(long, group = "change", help_heading = CHANGE)]
    uncommitted: bool,
}

/// The commits at a change's two ends.
#[derive(Clone)]
pub struct Ends {
    /// Absent if the change begins the history.
    pub base: Option<String>,
    /// Absent before the repository's first commit.
    pub tip: Option<String>,
}

/// What a review or a check looks at.
#[derive(Clone, Serialize, JsonSchema)]
pub struct ChosenChange {
    /// The commit that it is measured from; null if it begins the history.
    pub base: Option<String>,
    /// Its latest commit; null before the repository's first.
    pub tip: Option<String>,
    /// Whether it has uncommitted work on top of `tip`.
    pub uncommitted: bool,
    files: usize,
    /// One sentence.
    pub summary: String,
    #[serde(skip)]
    pub paths: Vec<String>,
}

/// The top of the checkout that holds `project`. `verb` is the command's name.
pub fn repository(project: &Path, verb: &str) -> Result<PathBuf> {
    match git::toplevel(project)? {
        Some(root) if !snapshot::is_ignored(project)? => Ok(root),
        _ => {
            let message = format!("{} is not in a git repository, so it has no change to {verb}.", project.display());
            Err(Error::refused("not_a_repository", message, "Give the command in a checkout, or use --project."))
        }
    }
}

impl ChangeArgs {
    /// Whether the choice is left to us.
    pub fn is_default(&self) -> bool {
        self.base.is_none() && self.commit.is_none() && !self.uncommitted
    }

    pub fn ends(&self, root: &Path) -> Result<Ends> {
        if let Some(revision) = &self.commit {
            return of_commits(root, revision);
        }
        let tip = git::resolve(root, "HEAD^{commit}")?;
        let base = match (&self.base, &tip) {
            (Some(revision), _) => Some(history::fork_point_from(root, &history::commit(root, "HEAD")?, revision)?),
            (None, Some(head)) if !self.uncommitted => Some(history::fork_point(root, head)?),
            (None, head) => head.clone(),
        };
        Ok(Ends { base, tip })
    }
}

fn of_commits(root: &Path, revision: &str) -> Result<Ends> {
    // A search such as `:/wait..` is no range.
    let Some((from, to)) = revision.split_once("..").filter(|_| !revision.starts_with(":/")) else {
        let commit = history::commit(root, revision)?;
        return Ok(Ends { base: history::first_parent(root, &commit)?, tip: Some(commit) });
    };
    let [from, to] = [from, to.trim_start_matches('.')].map(|end| if end.is_empty() { "HEAD" } else { end });
    let tip = history::commit(root, to)?;
    Ok(Ends { base: Some(history::fork_point_from(root, &tip, from)?), tip: Some(tip) })
}

impl Ends {
    /// `files` is a snapshot of the checkout, unless the change is commits alone. An empty change is refused.
    pub fn measure(self, checkout: &Checkout, files: Option<&str>, verb: &str) -> Result<ChosenChange> {
        let Self { base, tip } = self;
        let tree = files.or(tip.as_deref()).ok_or_else(|| empty(checkout, "an empty repository", verb))?;
        let since =
            |commit: &Option<String>| checkout.changes(commit.as_deref().unwrap_or(git::empty_tree(tree)), tree);
        let from = base.as_deref().map_or("the start of the history", |base| head(base, 12));
        let paths: Vec<_> = since(&base)?.into_iter().map(|change| change.path.to_string_lossy().into()).collect();
        if paths.is_empty() {
            return Err(empty(checkout, from, verb));
        }
        let uncommitted = files.is_some() && (base == tip || !since(&tip)?.is_empty());
        let what = match tip.as_deref().filter(|_| base != tip).map(|tip| head(tip, 12)) {
            None => format!("the uncommitted work on {from}"),
            Some(tip) if uncommitted => format!("the commits from {from} to {tip}, and the uncommitted work"),
            Some(tip) => format!("the commits from {from} to {tip}"),
        };
        let summary = format!("The change is {what}: {}.", some_of(&paths, 3));
        Ok(ChosenChange { base, tip, uncommitted, files: paths.len(), summary, paths })
    }
}

fn empty(checkout: &Checkout, from: &str, verb: &str) -> Error {
    let shallow = if history::is_shallow(&checkout.root) { " This clone is shallow." } else { "" };
    let message = format!("There is nothing to {verb}: no file differs from {from}.{shallow}");
    Error::refused(EMPTY, message, "Choose another change with --base REV or --commit REV.")
}
