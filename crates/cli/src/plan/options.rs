//! The options that must be held against the machine: a run's worktree, writable paths and limits.

use super::args::{LimitArgs, StartArgs};
use super::settings::Location;
use agents_base::{Error, Result};
use agents_core::budget::Allowance;
use agents_core::options::{LimitLayer, Origin, Origins, Project, ProjectFile, RunOptions};
use agents_git::git;
use agents_host::paths;
use std::path::{Path, PathBuf};

pub fn run(
    args: &StartArgs,
    entry: &Project,
    file: Option<&ProjectFile>,
    project: &Path,
    origins: &mut Origins,
) -> Result<RunOptions> {
    let mut options = RunOptions::from(args.options.over(entry, file, origins)?);
    if options.worktree {
        require_commit(project)?;
    }
    let base = if origins.get("writable") == Origin::Flag { Path::new(".") } else { project };
    options.writable = writable(&options.writable, base, project)?;
    Ok(options)
}

fn require_commit(project: &Path) -> Result<()> {
    if git::resolve(project, "HEAD^{commit}")?.is_none() {
        git::toplevel(project)?;
        return Err(Error::refused(
            "worktree_needs_commit",
            format!("A worktree starts from HEAD, and {} is not in a git repository with a commit.", project.display()),
            "Make a first commit, or work in place with --no-worktree.",
        ));
    }
    Ok(())
}

fn writable(listed: &[PathBuf], base: &Path, project: &Path) -> Result<Vec<PathBuf>> {
    let resolve = |path: &PathBuf| {
        let (problem, hint) = match base.join(paths::expand_home(path)).canonicalize() {
            Err(cause) => (cause.to_string(), "Create it first, or mend the path."),
            Ok(real) if real.to_str().is_none() => ("its path is not UTF-8".into(), "Name another folder."),
            Ok(real) if project.starts_with(&real) => ("it holds the whole project".into(), "Name a narrower folder."),
            Ok(real) if paths::state_root().starts_with(&real) || real.starts_with(paths::state_root()) => {
                ("it holds the runs' own files".into(), "Name a narrower folder.")
            }
            Ok(real) => return Ok(real),
        };
        let message = format!("Cannot let read-only shells write to {}: {problem}.", path.display());
        Err(Error::refused("invalid_writable_path", message, hint))
    };
    listed.iter().map(resolve).collect()
}

pub fn allowance(
    args: &LimitArgs,
    entry: &Project,
    file: Option<&ProjectFile>,
    project: &Path,
    origins: &mut Origins,
) -> Result<Allowance> {
    let location = Location::budget();
    let mut allowance = Allowance { budget_policy: location.read_budget(project)?, ..Allowance::default() };
    args.ceilings.over(entry, file, origins)?;
    // The flags come last and by themselves, so that `--only-tighten` can compare them with the settings.
    LimitLayer::default().over(entry, file, &mut Origins::default())?.apply(&mut allowance);
    let overridden = args.budget_enforcement.is_some() || !args.budget_override.is_empty();
    let from_file = if location.exists() { Origin::BudgetFile } else { Origin::Default };
    origins.set("budget_policy", if overridden { Origin::Flag } else { from_file });
    args.apply(&allowance)
}
