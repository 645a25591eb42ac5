//! A read-only role's shell, in a trial copy of the tree that the role is looking at.

use super::{Purpose, TrialCopy, View, dependencies};
use crate::host::checks::{Runner, SETUP_FAILED};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use crate::{custody, output};
use agents_base::limits::PROTECTED_FILES;
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Result, shell_policy as rules};
use agents_core::manifest::Repository;
use agents_evidence::caches;
use agents_git::snapshot::{Checkout, Name, Stamp};
use agents_host::sandbox::{self, Place};
use agents_host::{files, paths};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// What the copy holds, so that the next command need not ask git.
#[derive(Serialize, Deserialize)]
struct Shown {
    base: String,
    tree: String,
    /// The changed ones first, and then from the top down: the order in which they are protected.
    files: Vec<(Name, Stamp)>,
}

impl Shown {
    fn altered(&self, root: &Path) -> Vec<String> {
        let differs = |(path, stamp): &&(Name, Stamp)| Stamp::at(&root.join(&path.0)).as_ref() != Some(stamp);
        self.files.iter().filter(differs).map(|(path, _)| path.0.to_string_lossy().into()).collect()
    }
}

/// Runs `script`, and gives its exit status.
pub fn run(dir: &RunDir, mut policy: ShellPolicy, script: &OsStr) -> Result<i32> {
    let view = catalog::stored_view(dir)?;
    let (manifest, run) = (&view.manifest, &view.run);
    let (Some(repository), Some(base)) = (&manifest.workspace.repository, &run.base) else {
        return sandbox::run(&policy, &caches::place(&policy, None)?, script);
    };
    let source = custody::checkout(dir, &repository.root)?;
    let runner = Runner { plan: &manifest.plan, owner: &dir.path, part: "shell-setup", wanted: &|| true };
    let mut copy = TrialCopy::open(dir, manifest, &source, Purpose::Shell, runner)?;
    let shown = copy.bring_up_to_date(base, run.tree().unwrap_or(base), run.head.as_deref())?;
    link_writable(&policy.writable, repository, &copy.site.root);

    let (root, git_dir) = (copy.site.root.clone(), copy.git_dir());
    let cargo = copy.relocation.cargo_folder();
    files::create_private_dir(&cargo)?;
    policy.writable.extend([root.clone(), git_dir.join("lfs"), cargo]);
    policy.readable.extend([copy.home.clone(), dir.snapshots().join("objects"), dir.worktree_scratch()]);
    let protected = shown.files.iter().map(|(path, _)| path.0.clone()).take(PROTECTED_FILES);
    let protected = protected.chain([".git".into()]).collect();
    let mirror = copy.home.join("mirror");
    files::create_private_dir(&mirror)?;
    // Other commands may run beside this one, so the lock goes first.
    let TrialCopy { site, _lock: lock, .. } = copy;
    drop(lock);

    let place = Place { protected, mirror, ..caches::place(&policy, Some(site))? };
    let status = sandbox::run(&policy, &place, script)?;
    let altered = shown.altered(&root);
    let names_checkout = script.to_string_lossy().contains(&*repository.root.to_string_lossy());
    if !altered.is_empty() {
        output::note(&rules::altered_notice(&altered));
    } else if status != 0 && names_checkout {
        output::note(rules::CHECKOUT_NOTICE);
    }
    Ok(if altered.is_empty() { status } else { status.max(1) })
}

impl TrialCopy<'_> {
    fn bring_up_to_date(&mut self, base: &str, tree: &str, head: Option<&str>) -> Result<Shown> {
        let notes = self.home.join("shown.json");
        let earlier = std::fs::read(&notes).ok().and_then(|bytes| serde_json::from_slice::<Shown>(&bytes).ok());
        let is_current = |shown: &Shown| shown.base == base && shown.tree == tree;
        if let Some(shown) = earlier.filter(|shown| is_current(shown) && shown.altered(&self.site.root).is_empty()) {
            self.site.variables = self.relocation.variables();
            return Ok(shown);
        }
        files::remove_tree(&notes)?;
        let commit = commit_of(self.source, base, head)?;
        let view = View { tree, head: Some(&commit), staged: false };
        let listing = self.write(view)?;
        // Tools expect the folders that they write in to be there. What the user keeps in them stays behind.
        for path in dependencies::ignored(self.source)? {
            if self.source.root.join(&path).is_dir() && !path.ancestors().any(|outer| listing.has_entry(outer)) {
                let _ = std::fs::create_dir_all(self.site.root.join(path));
            }
        }
        match self.set_up(view) {
            // Reading the code and the diff does not depend on it.
            Err(error) if error.code == SETUP_FAILED => output::note(&format!("[{}]", error.message)),
            outcome => outcome?,
        }
        let changed: BTreeSet<_> = self.source.changes(base, tree)?.into_iter().map(|change| change.path).collect();
        let mut paths = Vec::from_iter(listing.files);
        paths.sort_by_cached_key(|path| (!changed.contains(path), path.components().count()));
        let stamped = |path: PathBuf| Stamp::at(&self.site.root.join(&path)).map(|stamp| (Name(path), stamp));
        let shown =
            Shown { base: base.into(), tree: tree.into(), files: paths.into_iter().filter_map(stamped).collect() };
        files::write_scratch(&notes, serde_json::to_vec(&shown).expect("plain data")).map(|()| shown)
    }
}

/// A commit of the base, so that the user's uncommitted work does not show as part of the change.
fn commit_of(source: &Checkout, base: &str, head: Option<&str>) -> Result<String> {
    match head {
        Some(head) if source.resolve(&format!("{head}^{{tree}}"))?.as_deref() == Some(base) => Ok(head.into()),
        _ => source.scratch_commit(base, head.as_slice(), "The files as they were when the run began"),
    }
}

/// A folder of the project that the user opened to read-only shells is found under its usual name.
fn link_writable(writable: &[PathBuf], repository: &Repository, root: &Path) {
    for path in writable {
        let Ok(within) = path.strip_prefix(&repository.root) else { continue };
        let link = root.join(within);
        // This fails, rightly, if the copy has files there. A link of the tree's must not lead us out of the copy.
        if paths::resolved(&link).starts_with(root) {
            let _ = link.parent().map(std::fs::create_dir_all);
            let _ = std::fs::remove_dir(&link);
            let _ = std::os::unix::fs::symlink(path, link);
        }
    }
}
