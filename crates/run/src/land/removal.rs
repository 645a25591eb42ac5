//! What would be lost with a run, and its removal: its worktree, its branch, its refs and its folder.

use super::change::{Comparison, is_on_a_branch};
use super::intent;
use super::target::{self, Branch};
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use crate::{custody, refs};
use agents_base::error::IoContext;
use agents_base::observation::ConcernCode;
use agents_base::{Result, expendable};
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use agents_git::disk::{Step, file};
use agents_git::snapshot::{Checkout, changed_at};
use agents_git::{git, guard};
use agents_host::{files, paths, process};
use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// What exists only in a run, its worktree or its refs.
#[derive(Default, PartialEq)]
pub struct OnlyCopies {
    /// The files of its change that no branch has.
    pub unlanded: Vec<PathBuf>,
    /// In its worktree and in no tree: ignored and very large files, and nested repositories.
    pub strays: Vec<PathBuf>,
    /// On its worktree's branch, newest first.
    pub commits: Vec<String>,
    /// The user's uncommitted work, which the run took from their files.
    pub users_files: Vec<PathBuf>,
    /// The user's commit, which the implementer took off its branch.
    pub users_commit: Option<String>,
    pub is_half_landed: bool,
}

pub fn only_copies(dir: &RunDir, view: &RunView) -> Result<OnlyCopies> {
    let (Some(repository), Some(_), true) =
        (&view.manifest.workspace.repository, &view.run.base, view.manifest.plan.writes())
    else {
        return Ok(OnlyCopies { is_half_landed: intent::is_open(dir), ..OnlyCopies::default() });
    };
    target::require_project(repository)?;
    let base = &custody::own_base(dir, view)?.unwrap_or_default();
    let checkout = custody::checkout(dir, &repository.origin)?.disposable()?;
    let own_branch = repository.worktree_branch.as_deref();
    let mut found = OnlyCopies {
        users_files: custody::only_copies(dir, view)?,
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
    if let Some((worktree, tree)) = worktree.as_ref().zip(present.as_ref()) {
        found.strays = strays(dir, repository, worktree, tree)?;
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

/// What the worktree holds beside `tree`, unless a tool can make it again or the user's checkout has the same.
fn strays(dir: &RunDir, repository: &Repository, worktree: &Checkout, tree: &str) -> Result<Vec<PathBuf>> {
    let (root, origin) = (&repository.root, custody::origin(dir, repository)?);
    let (mut in_tree, mut tops) = (HashSet::from([PathBuf::from(".git")]), vec![PathBuf::new()]);
    list_tree(worktree, tree, "".as_ref(), &mut in_tree, &mut tops)?;
    let began = match worktree.start() {
        Some(start) => start.at,
        None => {
            let events = Database::read(&dir.database(), |database| database.events(None, 0, 1000))?;
            events.iter().find(|event| event.event == "assignment_created").map_or(u64::MAX, |event| event.at)
        }
    };
    let is_only_copy = |path: &PathBuf| {
        let (ours, theirs) = (root.join(path), origin.root.join(path));
        if path.ends_with(".git") {
            return has_own_commits(&ours.with_file_name(""), &theirs.with_file_name(""));
        }
        let has_lost_original =
            origin.start().is_some_and(|start| start.ignored.covers(path)) && theirs.symlink_metadata().is_err();
        // What was there before the implementer began was copied in, or made by the set-up command.
        let is_from_set_up = changed_at(&ours).is_some_and(|at| at < began) && !has_lost_original;
        let holds_data =
            ours.symlink_metadata().is_ok_and(|found| found.is_dir() || (found.is_file() && found.len() > 0));
        holds_data && !is_from_set_up && !is_same_file(&ours, &theirs).unwrap_or(false)
    };
    let mut found = Vec::new();
    for top in &tops {
        let is_made = |path: &Path| {
            let is_marked =
                || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|marker| root.join(path).join(marker).exists());
            path != top
                && (tops.iter().any(|other| other == path)
                    || expendable::is_cache(path.strip_prefix(top).unwrap_or(path))
                    || is_marked())
        };
        found.extend(
            guard::files_below(root, top, |path| in_tree.contains(path) || is_made(path))
                .into_iter()
                .filter(is_only_copy),
        );
    }
    Ok(found)
}

/// Adds each file of `tree` and of its submodules to `files`, and the submodules to `tops`.
fn list_tree(
    checkout: &Checkout,
    tree: &str,
    within: &Path,
    files: &mut HashSet<PathBuf>,
    tops: &mut Vec<PathBuf>,
) -> Result<()> {
    for Step { path, to, .. } in Step::between(checkout, git::empty_tree(tree), tree)? {
        match to.filter(|entry| entry.is_submodule()) {
            Some(commit) if checkout.root.join(&path).join(".git").exists() => {
                tops.push(within.join(&path));
                list_tree(&checkout.inner(&path)?, &commit.object, &within.join(&path), files, tops)?;
            }
            Some(_) => {}
            None => files.extend([within.join(path)]),
        }
    }
    Ok(())
}

/// Whether a nested repository has a commit that neither its remotes nor its twin in the user's checkout have.
fn has_own_commits(ours: &Path, twin: &Path) -> bool {
    let Ok(unpushed) = git::bytes(ours, &["rev-list", "--all", "--not", "--remotes"]) else { return true };
    let look_up = || process::stdout(&mut git::command(twin, &["cat-file", "--batch-check"]), &unpushed);
    let has_all = || look_up().is_ok_and(|answers| !String::from_utf8_lossy(&answers).contains("missing"));
    !(unpushed.is_empty() || (twin.join(".git").exists() && has_all()))
}

fn is_same_file(one: &Path, other: &Path) -> std::io::Result<bool> {
    let (ours, theirs) = (one.symlink_metadata()?, other.symlink_metadata()?);
    if !ours.is_file() || !theirs.is_file() || ours.len() != theirs.len() {
        return Ok(false);
    }
    let (mut one, mut other) = (BufReader::new(std::fs::File::open(one)?), BufReader::new(std::fs::File::open(other)?));
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

/// For a run that cannot say what it did: all that the user had uncommitted, and that differs now.
pub fn users_files_in_doubt(dir: &RunDir) -> Result<Vec<PathBuf>> {
    let Some(repository) = dir.manifest()?.workspace.repository else { return Ok(Vec::new()) };
    let origin = custody::origin(dir, &repository)?.disposable()?;
    let Some(start) = origin.start() else { return Ok(Vec::new()) };
    let differing: HashSet<_> =
        origin.changes(&start.base, &origin.snapshot()?)?.into_iter().map(|change| change.path).collect();
    let uncommitted = origin.changes(start.head.as_deref().unwrap_or(git::empty_tree(&start.base)), &start.base)?;
    Ok(uncommitted.into_iter().map(|change| change.path).filter(|path| differing.contains(path)).collect())
}

/// Writes files as the user had them at the start into a private folder that outlives the run, and gives that.
pub fn rescue(dir: &RunDir, wanted: &[PathBuf]) -> Result<PathBuf> {
    let folder = paths::agent_dir().join("orchestration-rescued").join(format!("{}-{}", dir.session(), dir.run_id()));
    files::create_private_dir(&folder)?;
    if let Some(repository) = dir.manifest()?.workspace.repository {
        let origin = custody::origin(dir, &repository)?;
        origin.start().map(|start| write_out(&origin, &start.base, "".as_ref(), wanted, &folder)).transpose()?;
    }
    Ok(folder)
}

fn write_out(checkout: &Checkout, tree: &str, within: &Path, wanted: &[PathBuf], folder: &Path) -> Result<()> {
    let mut steps = Step::between(checkout, git::empty_tree(tree), tree)?;
    steps.retain(|step| wanted.iter().any(|path| path.starts_with(within.join(&step.path))));
    let index = checkout.empty_index()?;
    index.set(
        steps
            .iter()
            .filter_map(|step| file(&step.to).map(|to| (to.mode.as_str(), to.object.as_str(), step.path.as_path()))),
    )?;
    process::line(
        index.command(&["checkout-index", "--all", "--force", "--prefix"]).arg(folder.join(within).join("")),
    )?;
    for Step { path, to, .. } in steps {
        if let Some(commit) = to.filter(|entry| entry.is_submodule()) {
            write_out(&checkout.inner(&path)?, &commit.object, &within.join(path), wanted, folder)?;
        }
    }
    Ok(())
}

/// Removes a run and all that it added to the repository. It asks nothing: see [`only_copies`] first.
pub fn remove(dir: &RunDir) -> Result<()> {
    if let Some(repository) = dir.manifest().ok().and_then(|manifest| manifest.workspace.repository) {
        remove_traces(dir, &repository)?;
    }
    dir.remove_copies();
    catalog::remove(dir)
}

/// Removes a landed run's worktree and its branch, unless they hold an only copy. Gives whether they are gone.
pub fn remove_spent_worktree(dir: &RunDir, view: &RunView) -> Result<bool> {
    let is_spent = only_copies(dir, view)? == OnlyCopies::default();
    if let Some(repository) = view.manifest.workspace.repository.as_ref().filter(|_| is_spent) {
        remove_worktree(repository)?;
        files::remove_tree(&dir.worktree_scratch())?;
    }
    Ok(is_spent)
}

fn remove_worktree(Repository { root, origin, worktree_branch, .. }: &Repository) -> Result<()> {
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
