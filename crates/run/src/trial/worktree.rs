//! Where a run's workers work: the user's checkout, a worktree of the run's own, or a copy of the commit under review.

use super::inputs::Inputs;
use crate::person::Person;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_core::manifest::{Manifest, Repository};
use agents_evidence::copy::{Installed, Purpose, Worktree};
use agents_evidence::{Candidate, Change, Question, Subject, examine};
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::shell::Workdir;
use agents_host::{files, paths, process};

/// What Pi and the worktree's own trial copies read from a project, which people often keep out of git.
const INSTRUCTIONS: &[&str] = &[
    "/.worktreeinclude",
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

/// Where the run's files are, and its checks run if it may write.
pub fn workdir(dir: &RunDir, manifest: &Manifest) -> Workdir {
    let (workspace, scratch) = (&manifest.workspace, &dir.worktree_scratch());
    let own = workspace.repository.as_ref().filter(|repository| repository.worktree_branch.is_some());
    match own {
        Some(Repository { origin, root, .. }) => Worktree { origin, root, scratch }.workdir(&workspace.directory),
        None => {
            Workdir { root: workspace.checkout().into(), directory: workspace.directory.clone(), ..Workdir::default() }
        }
    }
}

/// As [`workdir`], unless the checkout's files have nothing to do with the commit under review.
pub fn workers_workdir(dir: &RunDir, manifest: &Manifest) -> Result<Workdir> {
    let Some(commit) = manifest.plan.reviewed_commit() else { return Ok(workdir(dir, manifest)) };
    let source = Checkout::open(manifest.workspace.checkout(), &dir.snapshots())?;
    let inputs = Inputs::of(dir, manifest, &[])?;
    let copy = inputs.copy(&source, Purpose::Reading, inputs.unwatched("reading"))?;
    copy.show_files(commit)?;
    Ok(copy.workdir)
}

/// Makes the run's worktree, if it has one. What the set-up command leaves is part of the base, not of the change.
pub fn create(dir: &RunDir, manifest: &Manifest, installed: Option<Installed>, person: &dyn Person) -> Result<()> {
    let Some(Repository { root, origin, head: Some(head), worktree_branch: Some(branch) }) =
        &manifest.workspace.repository
    else {
        return Ok(());
    };
    files::create_private_dir(root.parent().unwrap_or(root))?;
    let mut add = git::command(origin, &["worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", branch]);
    // Git fails on another run's worktree that is half made or half gone.
    crate::store::catalog::lock().and_then(|_one_at_a_time| process::line(add.arg(root).arg(head)))?;
    let source = Checkout::open(origin, &dir.snapshots())?;
    let inputs = Inputs::of(dir, manifest, &manifest.plan.checking.checks)?;
    find_needs(&inputs, &source, head, person)?;
    let worktree = Worktree { origin, root, scratch: &dir.worktree_scratch() };
    worktree.fill(&inputs.repository(&source), &inputs.scratch.needs, head, INSTRUCTIONS, installed)?;
    files::create_private_dir(&manifest.workspace.directory)?;
    if let Some(setup) = &manifest.plan.checking.setup {
        person.note(&format!("Setting up: {setup}"));
        inputs.in_foreground(&|_| (), |runner| runner.set_up(&workdir(dir, manifest)))?;
    }
    installed.map_or(Ok(()), |_| worktree.note_installed(&source.inner(root)?, &inputs.scratch.needs))
}

/// Keeps what the run installed in its worktree, for the next task of its batch.
pub fn hand_on(dir: &RunDir, Repository { root, origin, .. }: &Repository, installed: Installed) -> Result<()> {
    if !root.exists() {
        return Ok(());
    }
    let worktree = Worktree { origin, root, scratch: &dir.worktree_scratch() };
    worktree.hand_on(&Checkout::open(root, &dir.snapshots())?, &paths::needs_root(), installed)
}

/// The implementer must find a suite that runs as it does in the checkout, so this cannot wait for the first checks.
fn find_needs(inputs: &Inputs, source: &Checkout, head: &str, person: &dyn Person) -> Result<()> {
    if inputs.checks.commands.is_empty() || !inputs.checks.experiments {
        return Ok(());
    }
    let (tree, repository) = (&source.line(&["rev-parse", &format!("{head}^{{tree}}")])?, &inputs.repository(source));
    let (candidate, question) = (Candidate::Tree(tree), Question::Copy { only_to_search: true });
    let change = Change { repository, scratch: &inputs.scratch, base: tree, candidate, head: Some(head), question };
    match inputs.with_copies(&|_| (), |runner| examine(runner, Subject::Change(change))) {
        Ok(report) => report.brought.iter().for_each(|sentence| person.note(sentence)),
        Err(error) if error.code == "cancelled" => return Err(error),
        // The worktree's own set-up and checks will say what is wrong.
        Err(error) => agents_host::trace::error("search", &error),
    }
    Ok(())
}
