//! A linked worktree, prepared as a trial copy is, so that it sees what the user's checkout would.

use super::dependencies;
use super::listing::Listing;
use super::relocation::Relocation;
use super::tree;
use super::untracked::Untracked;
use agents_base::{Error, Result};
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::process;
use agents_host::shell::Variables;
use std::path::Path;

pub struct Worktree<'a> {
    /// The top of the user's checkout.
    pub origin: &'a Path,
    pub root: &'a Path,
    /// For what belongs to the worktree but to no tree, such as its build output.
    pub scratch: &'a Path,
}

impl Worktree<'_> {
    fn relocation(&self) -> Relocation {
        Relocation { from: vec![self.origin.into()], to: self.root.into(), scratch: self.scratch.into() }
    }

    /// What to change in the environment, for a command in it.
    pub fn variables(&self) -> Variables {
        self.relocation().variables()
    }

    /// Fills a worktree that git added at `head` with no files. `patterns` pick further untracked files to bring.
    pub fn fill(&self, source: &Checkout, head: &str, patterns: &[&str]) -> Result<()> {
        let git_dir = git::line(self.root, &["rev-parse", "--absolute-git-dir"])?;
        tree::share_filter_keys(&tree::common_dir(source), git_dir.as_ref())?;
        let (listing, relocation) = (Listing::of(source, head)?, self.relocation());
        dependencies::find(&Untracked::including(source, patterns), &listing, None)?.copy(&relocation, None)?;
        git::line(self.root, &["reset", "-q", "--hard", "--no-recurse-submodules"]).map_err(explain_filter)?;
        fill_submodules(source, &listing, self.root)?;
        relocation.prepare()
    }
}

/// Each is a clone that stands alone, since a worktree lives long and the project may move meanwhile.
fn fill_submodules(source: &Checkout, listing: &Listing, root: &Path) -> Result<()> {
    for (path, inner, commit) in listing.filled_submodules(source)? {
        let folder = root.join(path);
        // A sparse checkout has left it out.
        if !folder.is_dir() {
            continue;
        }
        process::line(git::command(root, &["clone", "-q", "--no-checkout", "--"]).arg(&inner.root).arg(&folder))?;
        git::line(&folder, &["update-ref", "--no-deref", "HEAD", &commit])?;
        tree::write_files(&inner, &folder, &folder.join(".git/index"), &commit).map_err(explain_filter)?;
        fill_submodules(&inner, &Listing::of(&inner, &commit)?, &folder)?;
    }
    Ok(())
}

fn explain_filter(error: Error) -> Error {
    if !error.message.contains("filter") {
        return error;
    }
    let message =
        format!("One of this repository's git filters cannot write the files of a new worktree.\n{}", error.message);
    let hint = "Unlock or install what that filter needs, or work in place with --no-worktree.";
    Error::external("worktree_filter_failed", message, hint).caused_by(error)
}
