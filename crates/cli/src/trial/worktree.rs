//! A run's own worktree, prepared as a trial copy is, so that it sees what the user's checkout would.

use super::dependencies;
use super::relocation::Relocation;
use super::tree::{self, Listing};
use crate::host::checks;
use crate::output;
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::manifest::{Manifest, Repository};
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::shell::Workdir;
use agents_host::{files, process};
use std::path::Path;

/// What Pi reads from a project, which people often keep out of git.
const INSTRUCTIONS: &[&str] = &[
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "**/.pi/*.md",
    "**/.pi/settings.json",
    "**/.pi/mcp.json",
    "**/.pi/extensions/",
    "**/.pi/prompts/",
    "**/.pi/skills/",
    "**/.agents/skills/",
];

fn relocation(dir: &RunDir, repository: &Repository) -> Relocation {
    Relocation { from: vec![repository.origin.clone()], to: repository.root.clone(), scratch: dir.worktree_scratch() }
}

/// Where the run's workers and its checks work: the user's checkout, or the run's worktree.
pub fn site(dir: &RunDir, manifest: &Manifest) -> Workdir {
    let workspace = &manifest.workspace;
    let own = workspace.repository.as_ref().filter(|repository| repository.worktree_branch.is_some());
    Workdir {
        root: workspace.checkout().into(),
        directory: workspace.directory.clone(),
        variables: own.map(|repository| relocation(dir, repository).variables()).unwrap_or_default(),
    }
}

/// Makes the run's worktree, if it has one. What the set-up command leaves is part of the base, not of the change.
pub fn create(dir: &RunDir, manifest: &Manifest) -> Result<()> {
    let Some(repository @ Repository { root, origin, head: Some(head), worktree_branch: Some(branch) }) =
        &manifest.workspace.repository
    else {
        return Ok(());
    };
    files::create_private_dir(root.parent().unwrap_or(root))?;
    let mut add = git::command(origin, &["worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", branch]);
    // Git fails on another run's worktree that is half made or half gone.
    crate::store::catalog::lock().and_then(|_one_at_a_time| process::line(add.arg(root).arg(head)))?;
    let source = Checkout::open(origin, &dir.snapshots())?;
    tree::share_filter_keys(&tree::common_dir(&source), Checkout::open(root, &dir.snapshots())?.git_dir())?;

    let (listing, relocation) = (Listing::of(&source, head)?, relocation(dir, repository));
    dependencies::find(&source, &listing, INSTRUCTIONS, None)?.copy(&relocation, None)?;
    git::line(root, &["reset", "-q", "--hard", "--no-recurse-submodules"]).map_err(explain_filter)?;
    fill_submodules(&source, &listing, root)?;
    files::create_private_dir(&manifest.workspace.directory)?;
    relocation.prepare()?;

    let Some(setup) = &manifest.plan.setup else { return Ok(()) };
    output::note(&format!("Setting up: {setup}"));
    checks::in_foreground(&manifest.plan, &dir.path, |runner| runner.set_up(&site(dir, manifest)))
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
