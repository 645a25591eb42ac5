//! The one way to stand a tree up: a folder that holds exactly that tree, with the project's dependencies to hand,
//! where commands see that tree's code and nothing else's. A run's worktree is prepared from the same parts.

pub mod dependencies;
mod folders;
mod relocation;
pub mod shell;
mod tree;
pub mod worktree;

use crate::host::checks::Runner;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_core::manifest::Manifest;
use agents_git::snapshot::Checkout;
use agents_host::files;
use agents_host::shell::Workdir;
use dependencies::Copied;
use relocation::Relocation;
use std::fs::File;
use std::path::PathBuf;
use tree::{Listing, Stand};

/// A run has at most one copy for each. A read-only role can write in its own, so no check may trust that one.
#[derive(Clone, Copy)]
pub enum Purpose {
    Checks,
    Shell,
    /// For the tools that read, where the commit under review is not in the checkout.
    Reading,
}

/// What a copy holds, and what its git says of it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub tree: &'a str,
    /// The commit of `HEAD`.
    pub head: Option<&'a str>,
    /// Whether the index holds `tree`. If it holds `head`, `git diff` shows the difference.
    pub staged: bool,
}

/// A disposable folder, made when it is first shown a tree and then reused. It is locked for as long as this lives.
pub struct TrialCopy<'a> {
    runner: Runner<'a>,
    /// Gives the objects, the filters and the dependencies.
    source: &'a Checkout,
    /// Holds the copy, and beside it its git folder and our notes on it.
    home: PathBuf,
    pub site: Workdir,
    relocation: Relocation,
    _lock: File,
}

/// Where the run's workers work.
pub fn workers_site(dir: &RunDir, manifest: &Manifest) -> Result<Workdir> {
    let Some(commit) = manifest.plan.reviewed_commit() else { return Ok(worktree::site(dir, manifest)) };
    let source = Checkout::open(manifest.workspace.checkout(), &dir.snapshots())?;
    let runner = Runner { plan: &manifest.plan, owner: &dir.path, part: "reading", wanted: &|| true };
    let copy = TrialCopy::open(dir, manifest, &source, Purpose::Reading, runner)?;
    let written = copy.home.join("written");
    if !written.exists() {
        files::create_private_dir(&copy.site.directory)?;
        copy.stand().write(View { tree: commit, head: Some(commit), staged: true }, &Listing::of(&source, commit)?)?;
        files::write_scratch(&written, "")?;
    }
    Ok(copy.site)
}

impl<'a> TrialCopy<'a> {
    /// Waits while another process uses the copy.
    pub fn open(
        dir: &RunDir,
        manifest: &Manifest,
        source: &'a Checkout,
        purpose: Purpose,
        runner: Runner<'a>,
    ) -> Result<Self> {
        let workspace = &manifest.workspace;
        let repository = workspace.repository.as_ref();
        let origin = repository.map_or(&source.root, |repository| &repository.origin);
        let mut checkouts = vec![source.root.clone(), workspace.checkout().into(), origin.clone()];
        checkouts.dedup();
        // Below a checkout, tools would find its configuration and its packages.
        let inside = checkouts.iter().any(|checkout| dir.path.starts_with(checkout));
        let copies = if inside { dir.spare_copies()? } else { dir.copies() };
        let name = ["checks", "shell", "reading"][purpose as usize];
        let lock = loop {
            runner.require_wanted()?;
            if let Some(lock) = files::try_lock(&dir.copy_lock(name))? {
                break lock;
            }
        };
        let home = copies.join(name);
        // Some tools take the project's name from its folder.
        let root = home.join("tree").join(origin.file_name().unwrap_or("project".as_ref()));
        let within = workspace.directory.strip_prefix(workspace.checkout()).unwrap_or("".as_ref());
        let directory = root.components().chain(within.components()).collect();
        let relocation = Relocation { from: checkouts, to: root.clone(), scratch: home.clone() };
        let site = Workdir { root, directory, variables: Vec::new() };
        Ok(Self { runner, source, home, site, relocation, _lock: lock })
    }

    /// Makes the copy hold `view` and nothing that an earlier tree or command left, then runs the set-up command.
    /// `added` are files of the source that no tree holds.
    pub fn show(&mut self, view: View, added: &[PathBuf]) -> Result<()> {
        self.write(view)?;
        for path in added {
            folders::Folder::read(&self.source.root, path, |_| true).copy(&self.relocation)?;
        }
        self.set_up(view)
    }

    fn write(&mut self, view: View) -> Result<Listing> {
        let notes = self.home.join("copied.json");
        // The notes are absent while the copy changes, so one that was left half made is begun again.
        let earlier = std::fs::read(&notes).ok().and_then(|bytes| serde_json::from_slice::<Copied>(&bytes).ok());
        let earlier = earlier.filter(|earlier| earlier.is_from(self.source));
        match earlier {
            Some(_) => std::fs::remove_file(&notes).at("remove", &notes)?,
            None => files::remove_tree(&self.home)?,
        }
        files::create_private_dir(&self.site.root)?;
        let stand = self.stand();
        let listing = Listing::of(self.source, view.tree)?;
        let wanted = dependencies::find(self.source, &listing, &[], earlier.as_ref())?;
        stand.remove_strays(&listing, &wanted.paths())?;
        if earlier.as_ref().is_some_and(|earlier| wanted.differ_from(earlier)) {
            // Build tools skip sources that are older than what was copied after them.
            stand.write_files(agents_git::git::empty_tree(view.tree))?;
        }
        let copied = wanted.copy(&self.relocation, earlier.as_ref())?;
        stand.write(view, &listing)?;
        files::create_private_dir(&self.site.directory)?;
        self.relocation.prepare()?;
        self.site.variables = self.relocation.variables();
        files::write_scratch(&notes, serde_json::to_vec(&copied).expect("plain data"))?;
        Ok(listing)
    }

    fn set_up(&self, view: View) -> Result<()> {
        if self.runner.plan.setup.is_none() {
            return Ok(());
        }
        let outcome = self.runner.set_up(&self.site);
        // It may have rewritten a tracked file, such as a lock file.
        self.stand().write_files(view.tree).and(outcome)
    }

    fn stand(&self) -> Stand<'_> {
        Stand { source: self.source, root: self.site.root.clone(), git_dir: self.git_dir() }
    }

    fn git_dir(&self) -> PathBuf {
        self.home.join("git")
    }
}
