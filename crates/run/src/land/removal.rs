//! What would be lost with a run, and its removal: its worktree, its branch, its refs and its folder.

use super::change::Comparison;
use super::target::{self, Branch};
use super::{doubtful, intent};
use crate::custody::lost::{self, Harm};
use crate::custody::rescue::{self, Rescued};
use crate::custody::{Witness, staged};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use crate::{custody, refs};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::observation::ConcernCode;
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use agents_git::git;
use agents_git::history::is_on_a_branch;
use agents_git::snapshot::Checkout;
use agents_host::{files, process};
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

/// What exists only in a run, its worktree or its refs.
#[derive(Default, PartialEq)]
pub struct OnlyCopies {
    /// The files of its change that no branch has.
    pub unlanded: Vec<PathBuf>,
    /// In its worktree and in no tree, and perhaps somebody's work. They are saved, and keep nothing from going.
    pub strays: Vec<PathBuf>,
    /// On its worktree's branch, newest first.
    pub commits: Vec<String>,
    /// The user's uncommitted work, which the run took from their files.
    pub users_files: Vec<PathBuf>,
    /// The user's commit, which the implementer took off its branch.
    pub users_commit: Option<String>,
    pub is_half_landed: bool,
    /// The run cannot say what it holds.
    pub is_in_doubt: bool,
}

pub fn only_copies(dir: &RunDir, view: &RunView) -> Result<OnlyCopies> {
    let (Some(repository), Some(_), true) =
        (&view.manifest.workspace.repository, &view.run.base, view.manifest.plan.writes())
    else {
        return Ok(OnlyCopies { is_half_landed: intent::is_open(dir), ..OnlyCopies::default() });
    };
    target::require_project(repository)?;
    custody::take_git_back(repository)?;
    let mut witness = Witness::open(dir, &view.manifest)?.looked()?;
    let losses = witness.users().map(|record| lost::losses(record)).transpose()?.unwrap_or_default();
    let held: BTreeSet<_> =
        losses.into_iter().filter(|it| it.harm == Harm::Lost && it.is_held()).map(|it| it.path).collect();
    let base = &custody::own_base(dir, view)?.unwrap_or_default();
    let checkout = custody::checkout(dir, &repository.origin)?.disposable()?;
    let own_branch = repository.worktree_branch.as_deref();
    let mut found = OnlyCopies {
        users_files: held.into_iter().collect(),
        is_half_landed: intent::is_open(dir),
        ..OnlyCopies::default()
    };
    let worktree = own_branch
        .filter(|_| repository.root.exists())
        .map(|_| custody::workspace(dir, repository)?.disposable())
        .transpose()?;
    let recorded = view.run.undone.as_ref().or(view.run.tree()).unwrap_or(base);
    let present = worktree.as_ref().map(Checkout::snapshot).transpose()?;
    let branch = Branch::of(&checkout, base)?;
    let landed = view.run.landing.as_ref().filter(|landing| is_on_a_branch(&checkout, &landing.commit, own_branch));
    // The worktree may have been reset since: then the run's own record is the last copy of its change.
    for tree in present.iter().chain([recorded]) {
        let checkout = worktree.as_ref().unwrap_or(&checkout);
        let comparison = Comparison { dir, view, checkout, branch: &branch };
        if tree != base && landed.is_none_or(|landing| landing.tree != *tree) && !comparison.has_all(base, tree)? {
            let changes = checkout.changes(landed.map_or(base, |landing| &landing.tree), tree)?;
            found.unlanded = changes.into_iter().map(|change| change.path).collect();
            break;
        }
    }
    if let (Some(worktree), Some(tree), Some(record)) = (&worktree, &present, witness.of(&view.manifest)) {
        found.strays = doubtful::files(dir, view, record, worktree, (base, tree))?;
    }
    found.commits = unreached_commits(&checkout, view, repository, present.as_ref().unwrap_or(recorded))?;
    let was_rewound =
        own_branch.is_none() && view.run.concerns.iter().any(|concern| concern.code == ConcernCode::HistoryChanged);
    found.users_commit = repository.head.clone().filter(|head| was_rewound && !is_on_a_branch(&checkout, head, None));
    Ok(found)
}

/// The commits of a run's worktree that no other ref reaches, but for the implementer's own steps toward `tree`.
pub(super) fn unreached_commits(
    checkout: &Checkout,
    view: &RunView,
    repository: &Repository,
    tree: &str,
) -> Result<Vec<String>> {
    let Some(branch) = &repository.worktree_branch else { return Ok(Vec::new()) };
    let head = if repository.root.exists() { git::resolve(&repository.root, "HEAD")? } else { None };
    let reviewed_on = view.run.candidate.as_ref().and_then(|candidate| candidate.head.as_ref());
    let mut git = git::command(&checkout.root, &["log", "--ignore-missing", "--no-show-signature", "--format=%H %T"]);
    git.args(head).arg(format!("refs/heads/{branch}")).args(["--not", "HEAD"]).args(reviewed_on).args(&view.run.head);
    let listing =
        process::line(git.arg(format!("--exclude={branch}")).args(["--branches", "--tags", "--remotes", "--"]))?;
    let commits = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(commits.filter(|(_, holds)| *holds != tree).map(|(commit, _)| commit.into()).collect())
}

/// For a run that cannot say what it did: all that the user had uncommitted, and that differs now.
fn files_in_doubt(dir: &RunDir, repository: &Repository) -> Result<Vec<PathBuf>> {
    let origin = custody::origin(dir, repository)?.disposable()?;
    let Some(start) = origin.start() else { return Ok(Vec::new()) };
    let differing: HashSet<_> =
        origin.changes(&start.base, &origin.snapshot()?)?.into_iter().map(|change| change.path).collect();
    let uncommitted = origin.changes(start.head.as_deref().unwrap_or(git::empty_tree(&start.base)), &start.base)?;
    let mut paths: Vec<_> = uncommitted.into_iter().map(|change| change.path).collect();
    paths.retain(|path| differing.contains(path));
    if !paths.is_empty() {
        files::create_private_dir(&rescue::folder(dir))?;
        rescue::write_out(&origin, &start.base, "".as_ref(), &paths, &rescue::folder(dir))?;
    }
    Ok(paths)
}

/// Saves what may be somebody's only copy in a folder that outlives the run.
pub fn rescue(dir: &RunDir, at_stake: &OnlyCopies) -> Result<Option<Rescued>> {
    let (manifest, mut paths) = (dir.manifest().ok(), at_stake.strays.clone());
    let repository = manifest.as_ref().and_then(|manifest| manifest.workspace.repository.as_ref());
    if at_stake.is_in_doubt {
        paths.extend(rescue::every_copy(dir, repository.map(|repository| repository.origin.as_path()))?);
        let by_trees = repository.filter(|_| paths.is_empty()).map(|repository| files_in_doubt(dir, repository));
        paths.extend(by_trees.and_then(Result::ok).unwrap_or_default());
    } else if let Some((manifest, repository)) = manifest.as_ref().zip(repository) {
        if let Some(record) = Witness::existing(dir, manifest)?.looked()?.users() {
            let losses = lost::losses(record)?;
            paths.extend(rescue::hand_over(dir, record, &losses)?);
            staged::keep(dir, record)?;
        }
        at_stake.strays.iter().try_for_each(|path| rescue::take(dir, &repository.root.join(path), path))?;
    }
    paths.extend(staged::hand_over(dir)?);
    Ok(Rescued::of(dir, paths))
}

/// Removes a run and all that it added to the repository. It asks nothing: see [`only_copies`] first.
pub fn remove(dir: &RunDir) -> Result<()> {
    if let Some(repository) = dir.manifest().ok().and_then(|manifest| manifest.workspace.repository) {
        remove_traces(dir, &repository)?;
    }
    dir.remove_copies();
    catalog::remove(dir)
}

/// Removes a landed run's worktree and all that served the work in it, unless they hold work that has not landed.
/// Gives what it has saved.
pub fn remove_spent_worktree(dir: &RunDir, view: &RunView) -> Result<Option<Rescued>> {
    let at_stake = only_copies(dir, view)?;
    let is_spent = at_stake == OnlyCopies { strays: at_stake.strays.clone(), ..OnlyCopies::default() };
    let Some(repository) = view.manifest.workspace.repository.as_ref().filter(|_| is_spent) else { return Ok(None) };
    let rescued = rescue(dir, &at_stake)?;
    remove_worktree(repository)?;
    files::replace(&dir.shelved_marker(), "")?;
    custody::forget(dir)?;
    let caches = view.run.roles.keys().map(|role| dir.role(role).join("cache"));
    let results = [dir.worktree_scratch(), dir.experiments(), dir.reproducer_cache()];
    caches.chain(results).try_for_each(|folder| files::remove_tree(&folder)).map(|()| rescued)
}

pub fn remove_worktree(Repository { root, origin, worktree_branch, .. }: &Repository) -> Result<()> {
    let Some(branch) = worktree_branch else { return Ok(()) };
    // Half a worktree would look like a change that deletes the rest.
    let doomed = root.with_added_extension("removing");
    if root.exists() {
        files::remove_tree(&doomed)?;
        std::fs::rename(root, &doomed).at("remove", root)?;
    }
    files::remove_tree(&doomed)?;
    agents_evidence::copy::Worktree::remove_surroundings(root, origin);
    if origin.join(".git").exists() {
        // Git fails on another run's worktree that is half made or half gone.
        let _one_at_a_time = catalog::lock()?;
        // Git has nothing to remove if the worktree was never made.
        let _ = process::line(git::command(origin, &["worktree", "remove", "--force", "--force"]).arg(root));
        // Git refuses if the user has checked the branch out somewhere, and then it is theirs.
        let _ = git::line(origin, &["branch", "--delete", "--force", "--", branch]);
    }
    Ok(())
}

fn remove_traces(dir: &RunDir, repository: &Repository) -> Result<()> {
    remove_worktree(repository)?;
    let origin = &repository.origin;
    if !origin.join(".git").exists() {
        return Ok(());
    }
    let refs = format!("{}/", refs::prefix(dir.session(), dir.run_id()));
    let deletions = git::bytes(origin, &["for-each-ref", "--format=delete %(refname)", &refs])?;
    process::stdout(&mut git::command(origin, &["update-ref", "--stdin"]), &deletions).map(drop)
}
