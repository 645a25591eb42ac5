//! A project's folder that was renamed or moved. The refs that runs leave in a repository say which runs are its own.

use super::target;
use crate::custody;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::{PROGRAM, Result};
use agents_git::git;
use agents_git::lent::LentFolder;
use std::path::{Path, PathBuf};

/// Points the runs of the repository that the command was typed in at its new place, if their old one is gone.
pub fn follow_moved_project() -> Result<()> {
    let Some(here) = target::typed_in().filter(|here| here.to_str().is_some()) else { return Ok(()) };
    let has_left = |dir: &RunDir| {
        let repository = dir.header().ok().and_then(|header| header.workspace?.repository);
        repository.is_some_and(|repository| {
            let is_there = || repository.origin.join(".git").exists() && target::has_refs_of(&repository.origin, dir);
            repository.origin != here && repository.root != here && !is_there()
        })
    };
    runs_of_repository(&here)?.into_iter().filter(has_left).try_for_each(|dir| relocate(&dir, &here))
}

/// Those that have left refs in the repository that holds `folder`. Some may have been removed since.
pub fn runs_of_repository(folder: &Path) -> Result<Vec<RunDir>> {
    let refs = git::line(folder, &["for-each-ref", "--format=%(refname:lstrip=2)", &format!("refs/{PROGRAM}/")])?;
    let mut runs: Vec<_> = refs.lines().filter_map(|name| name.rsplit_once('/')?.0.split_once('/')).collect();
    runs.dedup();
    Ok(runs.iter().map(|(session, id)| RunDir::new(agents_host::paths::state_root().join(session).join(id))).collect())
}

fn relocate(dir: &RunDir, here: &Path) -> Result<()> {
    let Ok(view) = catalog::stored_view(dir) else { return Ok(()) };
    let is_unfinished = view.holds_checkout();
    let mut manifest = view.manifest;
    let Some(repository) = manifest.workspace.repository.as_mut() else { return Ok(()) };
    let old = std::mem::replace(&mut repository.origin, here.into());
    let follow = |path: &mut PathBuf| {
        if let Ok(within) = path.strip_prefix(&old) {
            *path = here.components().chain(within.components()).collect();
        }
    };
    follow(&mut repository.root);
    if repository.worktree_branch.is_none() {
        // The old place may have been a second checkout that was removed. Then this one is not the run's to write in.
        let workspace = custody::workspace(dir, repository)?;
        if is_unfinished
            && workspace.start().is_some_and(|start| workspace.position().is_ok_and(|now| now.1 != start.branch))
        {
            return Ok(());
        }
    } else if repository.root.exists() {
        target::common_dir(here).map_or(Ok(()), |common| LentFolder::follow(&repository.root, &common))?;
        agents_host::process::line(git::command(here, &["worktree", "repair"]).arg(&repository.root))?;
    }
    follow(&mut manifest.workspace.directory);
    follow(&mut manifest.plan.project);
    manifest.plan.options.writable.iter_mut().for_each(follow);
    dir.write_manifest(&manifest)
}
