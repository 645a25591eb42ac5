//! A run's checks, workspace and limits: each from its flag, else from the project's entry.

use super::args::{LimitArgs, StartArgs, switch};
use super::{Location, Origins};
use agents_base::limits::{CHECKS, TEST_PATHS, WRITABLE_PATHS};
use agents_base::{Error, Result};
use agents_core::budget::Allowance;
use agents_core::config::file::{Project, check_command, check_pattern};
use agents_core::config::team::Origin;
use agents_git::git;
use agents_host::paths;
use std::path::{Path, PathBuf};

pub fn at_most(what: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::refused("too_many", format!("{count} {what} are over the limit of {limit}."), "Leave some out."))
}

pub fn checks(args: &StartArgs, entry: &Project, origins: &mut Origins) -> Result<Vec<String>> {
    require_valid_checks(&args.check)?;
    let given = (args.no_checks || !args.check.is_empty()).then_some(&args.check);
    Ok(origins.pick("checks", given, entry.checks.as_ref()).cloned().unwrap_or_default())
}

pub fn require_valid_checks(checks: &[String]) -> Result<()> {
    at_most("checks", checks.len(), CHECKS)?;
    checks.iter().try_for_each(|check| check_command("check command", check))
}

pub fn command(
    name: &str,
    flag: &Option<String>,
    entry: &Option<String>,
    origins: &mut Origins,
) -> Result<Option<String>> {
    flag.iter().try_for_each(|command| check_command(&format!("{name} command"), command))?;
    Ok(origins.pick(name, flag.clone(), entry.clone()))
}

pub fn test_paths(args: &StartArgs, entry: &Project, origins: &mut Origins) -> Result<Vec<String>> {
    at_most("test paths", args.test_path.len(), TEST_PATHS)?;
    args.test_path.iter().try_for_each(|pattern| check_pattern(pattern))?;
    let given = Some(&args.test_path).filter(|patterns| !patterns.is_empty());
    Ok(origins.pick("test_paths", given, entry.test_paths.as_ref()).cloned().unwrap_or_default())
}

/// A path in the project is kept relative, so that it holds in a worktree and in a trial copy too.
pub fn junit(args: &StartArgs, entry: &Project, project: &Path, origins: &mut Origins) -> Result<Option<PathBuf>> {
    let Some(given) = origins.pick("junit", args.junit.as_ref(), entry.junit.as_ref()) else { return Ok(None) };
    if given.to_str().is_none_or(|path| path.is_empty() || path.contains(['*', '?'])) {
        let message = format!("{} is no path for JUnit reports.", given.display());
        return Err(Error::refused("invalid_junit_path", message, "Name the XML file, or the folder that holds them."));
    }
    let whole = paths::resolved(&project.join(paths::expand_home(given)));
    let outside = if given.is_relative() { paths::expand_home(given) } else { whole.clone() };
    Ok(Some(whole.strip_prefix(project).map_or(outside, PathBuf::from)))
}

/// Whether the run gets a worktree.
pub fn worktree(args: &StartArgs, entry: &Project, project: &Path, origins: &mut Origins) -> Result<bool> {
    if origins.pick("worktree", switch(args.worktree, args.no_worktree), entry.worktree) != Some(true) {
        return Ok(false);
    }
    if git::resolve(project, "HEAD^{commit}")?.is_none() {
        git::toplevel(project)?;
        return Err(Error::refused(
            "worktree_needs_commit",
            format!("A worktree starts from HEAD, and {} is not in a git repository with a commit.", project.display()),
            "Make a first commit, or work in place with --no-worktree.",
        ));
    }
    Ok(true)
}

pub fn writable(args: &StartArgs, entry: &Project, project: &Path, origins: &mut Origins) -> Result<Vec<PathBuf>> {
    at_most("writable paths", args.writable.len(), WRITABLE_PATHS)?;
    let given = Some(&args.writable).filter(|paths| !paths.is_empty());
    let listed = origins.pick("writable", given, entry.writable.as_ref());
    let base = if given.is_some() { Path::new(".") } else { project };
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
    listed.into_iter().flatten().map(resolve).collect()
}

pub fn allowance(args: &LimitArgs, entry: &Project, project: &Path, origins: &mut Origins) -> Result<Allowance> {
    let location = Location::budget();
    let mut allowance = Allowance { budget_policy: location.read_budget(project)?, ..Allowance::default() };
    let (flags, defaults) = (args.ceilings(), entry.limits());
    defaults.apply(&mut allowance);
    origins.pick("max_cost", flags.cost, defaults.cost);
    origins.pick("max_tokens", flags.tokens, defaults.tokens);
    origins.pick("max_calls", flags.calls, defaults.calls);
    origins.pick("max_time", flags.time, defaults.time);
    origins.pick("max_repair_rounds", flags.repair_rounds, defaults.repair_rounds);
    let overridden = args.budget_enforcement.is_some() || !args.budget_override.is_empty();
    let from_file = if location.exists() { Origin::BudgetFile } else { Origin::Default };
    origins.set("budget_policy", if overridden { Origin::Flag } else { from_file });
    args.apply(&allowance)
}
