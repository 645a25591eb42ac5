//! A linked worktree, prepared as a trial copy is, so that it sees what the user's checkout would.

use super::checkouts::common_dir;
use super::environment::{self, Origin};
use super::installed::{self, Installed};
use super::listing::Listing;
use super::relocation::Relocation;
use super::tree;
use super::untracked::Untracked;
use super::{dependencies, neighbours};
use crate::request::Repository;
use agents_base::{Error, Result};
use agents_git::git;
use agents_git::lent::LentFolder;
use agents_git::snapshot::Checkout;
use agents_host::shell::{Fence, Workdir};
use agents_host::{files, paths, process};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const INSTALLED_NOTE: &str = "installed.state";

pub struct Worktree<'a> {
    /// The top of the user's checkout.
    pub origin: &'a Path,
    pub root: &'a Path,
    /// For what belongs to the worktree but to no tree, such as its build output.
    pub scratch: &'a Path,
}

impl Worktree<'_> {
    /// Where a worktree of `origin` stands below `folder`, so that it can reach what lies beside that.
    pub fn place(folder: &Path, origin: &Path) -> PathBuf {
        neighbours::place(folder, origin)
    }

    /// For after the worktree at `root` has been removed.
    pub fn remove_surroundings(root: &Path, origin: &Path) {
        neighbours::unlink(root, origin);
    }

    fn relocation(&self) -> Relocation {
        Relocation::new(&[self.origin], self.root.into(), self.scratch.into())
    }

    /// `directory` is the project's folder in it.
    pub fn workdir(&self, directory: &Path) -> Workdir {
        let relocation = self.relocation().within(directory.strip_prefix(self.root).unwrap_or("".as_ref()));
        let mut fence = Fence { settings: settings_of_git(self.origin), ..relocation.fence() };
        fence.open.extend(LentFolder::of(self.root).map(|folder| folder.path));
        let (root, variables) = (self.root.into(), relocation.variables());
        Workdir { root, directory: directory.into(), variables, fence, has_own_git: true }
    }

    /// Fills a worktree that git added at `head` with no files. `patterns` pick further untracked files to bring.
    /// What is `installed` comes in place of the checkout's.
    pub fn fill(
        &self,
        repository: &Repository,
        needs: &Path,
        head: &str,
        patterns: &[&str],
        installed: Option<Installed>,
    ) -> Result<()> {
        let (source, git_dir) = (repository.source, git::line(self.root, &["rev-parse", "--absolute-git-dir"])?);
        tree::share_filter_keys(&common_dir(self.origin), git_dir.as_ref())?;
        let (listing, mut relocation) = (Listing::of(source, head)?, self.relocation().within(repository.within));
        let untracked = Untracked::including(source, needs, patterns);
        match installed.and_then(|installed| Some((installed, installed.folders()?))) {
            Some((installed, folders)) => {
                installed.give(&folders, &mut relocation)?;
                untracked.withheld.replace(folders);
            }
            None => environment::bring(&Origin { source: self.origin, worktree_scratch: None }, &mut relocation)?,
        }
        relocation.link_neighbours();
        dependencies::find(&untracked, &listing, None)?.copy(&relocation, None)?;
        git::line(self.root, &["reset", "-q", "--hard", "--no-recurse-submodules"]).map_err(explain_filter)?;
        fill_submodules(source, &listing, self.root)?;
        relocation.prepare()
    }

    /// Notes what is installed before any work is done. `checkout` is the worktree.
    pub fn note_installed(&self, checkout: &Checkout, needs: &Path) -> Result<()> {
        let state = installed::state(&Untracked::of(checkout, needs), self.scratch)?;
        files::write_scratch(&self.scratch.join(INSTALLED_NOTE), state.to_string())
    }

    /// Keeps what is installed for a later worktree, if it has changed since that note.
    pub fn hand_on(&self, checkout: &Checkout, needs: &Path, installed: Installed) -> Result<()> {
        let untracked = Untracked::of(checkout, needs);
        let state = installed::state(&untracked, self.scratch)?.to_string();
        let is_same = std::fs::read_to_string(self.scratch.join(INSTALLED_NOTE)).is_ok_and(|noted| noted == state);
        if is_same { Ok(()) } else { installed.keep(&untracked, self.scratch) }
    }
}

/// The files that git reads a checkout's settings from, and the folder of hooks that they name.
fn settings_of_git(origin: &Path) -> Vec<PathBuf> {
    let listing = process::stdout(&mut git::as_user(origin, &["config", "--list", "--show-origin", "-z"]), b"");
    let listing = listing.unwrap_or_default();
    let named =
        git::entries(&listing).filter_map(|it| it.strip_prefix(b"file:").or(it.strip_prefix(b"core.hookspath\n")));
    let paths: BTreeSet<_> = named.map(|path| origin.join(paths::expand_home(git::path(path)))).collect();
    // `/dev/null` is how people turn either off.
    paths.into_iter().filter(|path| path.is_file() || path.is_dir()).collect()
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
