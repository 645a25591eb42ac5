//! A sandboxed shell in a trial copy. It can change nothing outside that, and unless it is meant to, no file of the tree.

use super::tree::View;
use super::trial::{NAMES, TrialCopy};
use super::untracked::Untracked;
use crate::caches;
use crate::runner::SETUP_FAILED;
use agents_base::limits::PROTECTED_FILES;
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Error, Result};
use agents_git::snapshot::{Checkout, Name, Stamp};
use agents_host::sandbox::{self, Place};
use agents_host::shell::Workdir;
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
    /// Those that are read-only. The changed ones first, and then from the top down: the order in which they are protected.
    files: Vec<(Name, Stamp)>,
}

impl Shown {
    fn altered(&self, root: &Path) -> Vec<String> {
        let differs = |(path, stamp): &&(Name, Stamp)| Stamp::at(&root.join(&path.0)).as_ref() != Some(stamp);
        self.files.iter().filter(differs).map(|(path, _)| path.0.to_string_lossy().into()).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// `git diff` shows the change.
    ReadOnly,
    /// The change is a commit, so `git diff` shows the edits, which stay until the tree is another.
    Editable,
    /// As that, with no earlier edit.
    Fresh,
}

/// What a shell's copy holds: the change from `base`, which stands on the commit `head`, to `tree`.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    pub base: &'a str,
    pub tree: &'a str,
    pub head: Option<&'a str>,
    pub access: Access,
}

pub struct CopyShell {
    policy: ShellPolicy,
    place: Place,
    /// The folder of all that belongs to the copy.
    home: PathBuf,
    checkouts: [PathBuf; 2],
    shown: Shown,
    /// Reading the code and the diff does not depend on the set-up, so its failure stops nothing.
    pub setup_failure: Option<Error>,
}

impl CopyShell {
    /// Other commands may run beside this one, so the copy's lock is given up.
    pub fn new(mut copy: TrialCopy, mut policy: ShellPolicy, sight: Sight) -> Result<Self> {
        let (shown, setup_failure) = bring_up_to_date(&mut copy, sight)?;
        let (root, build, mirror) =
            (copy.workdir.root.clone(), copy.relocation.build_folder(), copy.home.join("mirror"));
        link_writable(&policy.writable, &copy.source.root, &root);
        files::create_private_dir(&build)?;
        files::create_private_dir(&mirror)?;
        let git = if sight.access == Access::ReadOnly { copy.git_dir().join("lfs") } else { copy.git_dir() };
        policy.writable.extend([root, git, copy.relocation.environment_folder(), build]);
        policy.readable.push(copy.home.clone());
        let protected = shown.files.iter().map(|(path, _)| path.0.clone()).take(PROTECTED_FILES);
        let protected = protected.chain([".git".into()]).collect();
        let (home, checkouts) = (copy.home.clone(), [copy.source.root.clone(), copy.origin.into()]);
        let place = Place { protected, mirror, ..caches::place(&policy, Some(copy.workdir))? };
        Ok(Self { policy, place, home, checkouts, shown, setup_failure })
    }

    pub fn workdir(&self) -> &Workdir {
        self.place.workdir.as_ref().expect("it is in a copy")
    }

    /// Gives the exit status, and the read-only files of the tree that `script` changed where nothing could stop it.
    pub fn run(&self, script: &OsStr) -> Result<(i32, Vec<String>)> {
        let status = sandbox::run(&self.policy, &self.place, script)?;
        Ok((status, self.shown.altered(&self.workdir().root)))
    }

    /// A script that was written elsewhere may name the checkout or another copy, and would then try another tree.
    pub fn with_own_paths(&self, script: &str) -> String {
        let folder = |path: &Path| format!("{}/", path.display());
        let in_own_copy =
            |script: String, name| script.replace(&folder(&self.home.with_file_name(name)), &folder(&self.home));
        let script = NAMES.into_iter().fold(script.to_owned(), in_own_copy);
        let root = self.workdir().root.to_string_lossy();
        self.checkouts
            .iter()
            .fold(script, |script, checkout| with_path_replaced(&script, &checkout.to_string_lossy(), &root))
    }
}

/// Only where `from` is a whole path or begins one. A copy's own path ends in that of the checkout.
fn with_path_replaced(script: &str, from: &str, to: &str) -> String {
    let is_in_name = |it: char| it.is_alphanumeric() || "._-".contains(it);
    let (mut text, mut done) = (String::new(), 0);
    for (at, _) in script.match_indices(from) {
        if !script[..at].ends_with(is_in_name) && !script[at + from.len()..].starts_with(is_in_name) {
            text.extend([&script[done..at], to]);
            done = at + from.len();
        }
    }
    text + &script[done..]
}

fn bring_up_to_date(copy: &mut TrialCopy, Sight { base, tree, head, access }: Sight) -> Result<(Shown, Option<Error>)> {
    let (notes, root, source) = (copy.home.join("shown.json"), copy.workdir.root.clone(), copy.source);
    let earlier = std::fs::read(&notes).ok().and_then(|bytes| serde_json::from_slice::<Shown>(&bytes).ok());
    let is_current = |shown: &Shown| shown.base == base && shown.tree == tree && access != Access::Fresh;
    if let Some(shown) = earlier.filter(|shown| is_current(shown) && shown.altered(&root).is_empty()) {
        copy.workdir.variables = copy.relocation.variables();
        return Ok((shown, None));
    }
    files::remove_tree(&notes)?;
    let (mut commit, untracked) = (commit_of(source, base, head)?, Untracked::of(source, &copy.needs));
    if access != Access::ReadOnly {
        // A command could write there, so nothing in it may guide what we do outside the sandbox.
        files::remove_tree(&copy.git_dir())?;
        commit = source.scratch_commit(tree, &[&commit], "The change")?;
    }
    let view = View { tree, head: Some(&commit), staged: access != Access::ReadOnly };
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
    let mut paths = if access == Access::ReadOnly { Vec::from_iter(listing.files) } else { Vec::new() };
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
