//! A shell that can change nothing, in a trial copy of the tree that its user is looking at.

use super::tree::View;
use super::trial::TrialCopy;
use super::untracked::Untracked;
use crate::caches;
use crate::runner::SETUP_FAILED;
use agents_base::limits::PROTECTED_FILES;
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Error, Result};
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

pub struct ReadOnlyShell {
    policy: ShellPolicy,
    place: Place,
    root: PathBuf,
    shown: Shown,
    /// Reading the code and the diff does not depend on the set-up, so its failure stops nothing.
    pub setup_failure: Option<Error>,
}

impl ReadOnlyShell {
    /// In it, `git diff` shows the change from `base` to `tree`. Other commands may run beside this one, so the
    /// copy's lock is given up.
    pub fn new(
        mut copy: TrialCopy,
        mut policy: ShellPolicy,
        base: &str,
        tree: &str,
        head: Option<&str>,
    ) -> Result<Self> {
        let (shown, setup_failure) = bring_up_to_date(&mut copy, base, tree, head)?;
        let (root, build, mirror) =
            (copy.workdir.root.clone(), copy.relocation.build_folder(), copy.home.join("mirror"));
        link_writable(&policy.writable, &copy.source.root, &root);
        files::create_private_dir(&build)?;
        files::create_private_dir(&mirror)?;
        policy.writable.extend([root.clone(), copy.git_dir().join("lfs"), copy.relocation.environment_folder(), build]);
        policy.readable.push(copy.home.clone());
        let protected = shown.files.iter().map(|(path, _)| path.0.clone()).take(PROTECTED_FILES);
        let protected = protected.chain([".git".into()]).collect();
        let place = Place { protected, mirror, ..caches::place(&policy, Some(copy.workdir))? };
        Ok(Self { policy, place, root, shown, setup_failure })
    }

    /// Gives the exit status, and the files of the tree that `script` changed where nothing could stop it.
    pub fn run(&self, script: &OsStr) -> Result<(i32, Vec<String>)> {
        let status = sandbox::run(&self.policy, &self.place, script)?;
        Ok((status, self.shown.altered(&self.root)))
    }
}

fn bring_up_to_date(
    copy: &mut TrialCopy,
    base: &str,
    tree: &str,
    head: Option<&str>,
) -> Result<(Shown, Option<Error>)> {
    let (notes, root, source) = (copy.home.join("shown.json"), copy.workdir.root.clone(), copy.source);
    let earlier = std::fs::read(&notes).ok().and_then(|bytes| serde_json::from_slice::<Shown>(&bytes).ok());
    let is_current = |shown: &Shown| shown.base == base && shown.tree == tree;
    if let Some(shown) = earlier.filter(|shown| is_current(shown) && shown.altered(&root).is_empty()) {
        copy.workdir.variables = copy.relocation.variables();
        return Ok((shown, None));
    }
    files::remove_tree(&notes)?;
    let (commit, untracked) = (commit_of(source, base, head)?, Untracked::of(source, &copy.needs));
    let view = View { tree, head: Some(&commit), staged: false };
    let listing = copy.write(view, &untracked)?;
    // Tools expect the folders that they write in to be there. What the user keeps in them stays behind.
    for path in &untracked.listed()?.ignored {
        if source.root.join(path).is_dir() && !path.ancestors().any(|outer| listing.has_entry(outer)) {
            let _ = std::fs::create_dir_all(root.join(path));
        }
    }
    let setup_failure = match copy.set_up(view) {
        Err(error) if error.code == SETUP_FAILED => Some(error),
        outcome => outcome.map(|()| None)?,
    };
    let changed: BTreeSet<_> = source.changes(base, tree)?.into_iter().map(|change| change.path).collect();
    let mut paths = Vec::from_iter(listing.files);
    paths.sort_by_cached_key(|path| (!changed.contains(path), path.components().count(), path.clone()));
    let stamped = |path: PathBuf| Stamp::at(&root.join(&path)).map(|stamp| (Name(path), stamp));
    let shown = Shown { base: base.into(), tree: tree.into(), files: paths.into_iter().filter_map(stamped).collect() };
    files::write_scratch(&notes, serde_json::to_vec(&shown).expect("plain data"))?;
    Ok((shown, setup_failure))
}

/// A commit of the base, so that the user's uncommitted work does not show as part of the change.
fn commit_of(source: &Checkout, base: &str, head: Option<&str>) -> Result<String> {
    match head {
        Some(head) if source.resolve(&format!("{head}^{{tree}}"))?.as_deref() == Some(base) => Ok(head.into()),
        _ => source.scratch_commit(base, head.as_slice(), "The files as they were when the run began"),
    }
}

/// A folder of the project that the user opened to read-only shells is found under its usual name.
fn link_writable(writable: &[PathBuf], checkout: &Path, root: &Path) {
    for path in writable {
        let Ok(within) = path.strip_prefix(checkout) else { continue };
        let link = root.join(within);
        // This fails, rightly, if the copy has files there. A link of the tree's must not lead us out of the copy.
        if paths::resolved(&link).starts_with(root) {
            let _ = link.parent().map(std::fs::create_dir_all);
            let _ = std::fs::remove_dir(&link);
            let _ = std::os::unix::fs::symlink(path, link);
        }
    }
}
