//! `init`.

use crate::check::proposal;
use crate::check::stop_hook::Agent;
use crate::check::stop_hook::install::{self, Installation};
use crate::check::tryout::{LeftOut, Trying, Tryout};
use crate::output::{self, Outcome};
use crate::plan::installed;
use crate::plan::project_file::{self, Found};
use crate::present::check::rehearsal;
use crate::present::projection::CheckOutcome;
use agents_base::error::IoContext;
use agents_base::gate::Counts;
use agents_base::{Error, PROGRAM, Result};
use agents_core::config::PROJECT_FILE;
use agents_core::options::{CheckLayer, ProjectFile};
use agents_evidence::runner::Ran;
use agents_git::git;
use agents_host::paths;
use agents_run::land::hooks::Hooks;
use agents_run::operator::require_operator;
use schemars::JsonSchema;
use serde::Serialize;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Serialize, JsonSchema)]
struct Initialised {
    path: PathBuf,
    /// False if the file was there, and has only been approved.
    written: bool,
    approved: bool,
    checks: Vec<String>,
    setup: Option<String>,
    hooks: bool,
    /// Each check of a new file, as it fared once.
    tried: Vec<Tried>,
    /// What was proposed, or may be a check of the project's CI, and was not written.
    left_out: Vec<LeftOut>,
    stop_hooks: Vec<StopHook>,
}

#[derive(Serialize, JsonSchema)]
struct StopHook {
    agent: Agent,
    /// The agent's settings.
    path: PathBuf,
    timeout_seconds: u64,
}

#[derive(Serialize, JsonSchema)]
struct Tried {
    command: String,
    passed: bool,
    /// Null if it ran out of time.
    exit: Option<i32>,
    /// Null if no runner was heard.
    counts: Option<Counts>,
    /// Null if it did not come to run in a trial copy.
    in_copy: Option<CheckOutcome>,
}

crate::outputs! { Initialised => ["init"] }

#[derive(clap::Args)]
pub struct Args {
    /// A check, in place of those that are proposed; repeatable
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// The folder that gets the file [default: the one that has it, or else the repository's top]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Have this agent run `check` before it stops, and go back to work if its change does not pass; repeatable
    #[arg(long, value_name = "AGENT", value_parser = crate::plan::one_of::<Agent>(Agent::NAMES))]
    stop_hook: Vec<Agent>,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    require_operator("init")?;
    CheckLayer { checks: Some(args.check.clone()), ..CheckLayer::default() }.check()?;
    let here = paths::project(args.project.as_deref())?;
    let (found, folder) = match args.project {
        Some(_) => (Found::at(&here)?, &*here),
        None => (Found::nearest(&here)?, project_file::top(&here).unwrap_or(&here)),
    };
    let folder = found.as_ref().map_or(folder, Found::folder).to_owned();
    // Settings that cannot take the hook are found before anything is written.
    args.stop_hook.iter().try_for_each(|agent| Installation::plan(*agent, &folder, 0).map(drop))?;
    let (found, tried, mut text) = match found {
        Some(found) => approve(args, found)?,
        None => write(args, &folder)?,
    };
    let mut stop_hooks = Vec::new();
    for agent in &args.stop_hook {
        let installation = Installation::plan(*agent, &folder, install::time_out(&found)?)?;
        installation.write()?;
        let Installation { agent, path, seconds, notes, .. } = installation;
        let time = crate::present::text::span(seconds.saturating_mul(1000));
        let added =
            format!("Added the stop hook to {}. It may take as long as the checks may: {time}.", path.display());
        text = [vec![text.trim_end().into(), added], notes].concat().join("\n");
        stop_hooks.push(StopHook { agent, path, timeout_seconds: seconds });
    }
    Ok(Outcome::new(Initialised { stop_hooks, ..data(found, tried) }, text))
}

/// The file, what was tried if it is new, and what to say.
type Done = (Found, Option<Tryout>, String);

fn approve(args: &Args, found: Found) -> Result<Done> {
    let path = found.path.display();
    if !args.check.is_empty() && found.settings.checks.as_ref() != Some(&args.check) {
        let hint = format!("Edit \"checks\" there, then approve it with `{PROGRAM} init`.");
        return Err(Error::refused("project_file_exists", format!("{path} exists, and was left as it is."), hint));
    }
    let verb = if found.is_approved() { "You have already approved" } else { "Approved" };
    if !found.is_approved() {
        found.confirm(args.yes)?;
        found.approve()?;
    }
    let text = format!("{verb} {path}:\n{}", found.settings.text());
    Ok((found, None, text))
}

fn write(args: &Args, folder: &Path) -> Result<Done> {
    let has_hooks = project_file::top(folder).is_some_and(|top| Hooks::of(top).is_ok_and(|it| !it.names.is_empty()));
    let (mut proposal, path) = (proposal::for_folder(folder), folder.join(PROJECT_FILE));
    let is_typed = !args.check.is_empty();
    if is_typed {
        proposal.checks = args.check.clone();
    } else if proposal.checks.is_empty() {
        let kinds = "npm, pnpm, yarn, Bun, Cargo, Python, Go, CMake or make";
        let message = format!("Found no tests in {} for {kinds}.", folder.display());
        return Err(Error::refused("no_checks_found", message, format!("Name them: {PROGRAM} init --check COMMAND")));
    }
    let offers = if is_typed { Vec::new() } else { proposal::from_workflows(folder, &proposal.checks) };
    let hooks = (has_hooks || proposal.hooks).then_some(true);
    let file = |checks, setup| ProjectFile { checks: Some(checks), setup, hooks, ..ProjectFile::new() };
    let offered = offers.iter().filter(|offer| offer.obstacle.is_none()).map(|offer| offer.command.clone());
    let all = file(proposal.checks.iter().cloned().chain(offered).collect(), proposal.setup.clone());
    let action = format!("try these here and in a copy, and write those that run to {}", path.display());
    git::toplevel(folder)?.as_deref().map(installed::warn_if_unignored).transpose()?;
    output::confirm_with(args.yes, &action, all.text().trim_end())?;
    let (here, in_copy) = (&rehearsal::announce(""), &rehearsal::announce(" in a copy"));
    let tryout = Trying { folder, proposal: &proposal, is_typed, here, in_copy }.with(offers)?;
    let settings = file(tryout.kept.iter().map(|ran| ran.result.command.clone()).collect(), tryout.setup());
    let text = settings.text();
    std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).at("write", &path)?;
    let found = Found { digest: agents_base::ids::Digest::of(&text), settings, path };
    found.approve()?;
    let mut lines = vec![format!("Wrote and approved {}:\n{text}", found.path.display())];
    lines.extend(rehearsal::describe(&tryout, proposal.setup.as_deref()));
    Ok((found, Some(tryout), lines.join("\n")))
}

fn tried(tryout: &Tryout) -> Vec<Tried> {
    let tried = |(check, Ran { result, .. }): (usize, &Ran)| Tried {
        command: result.command.clone(),
        passed: result.passed(),
        exit: result.exit,
        counts: result.counts,
        in_copy: tryout.in_copy(check).map(|ran| (&ran.result).into()),
    };
    tryout.kept.iter().enumerate().map(tried).collect()
}

fn data(Found { path, settings, .. }: Found, tryout: Option<Tryout>) -> Initialised {
    Initialised {
        path,
        written: tryout.is_some(),
        approved: true,
        checks: settings.checks.unwrap_or_default(),
        setup: settings.setup,
        hooks: settings.hooks.unwrap_or(false),
        tried: tryout.as_ref().map(tried).unwrap_or_default(),
        left_out: tryout.map(|tryout| tryout.left_out).unwrap_or_default(),
        stop_hooks: Vec::new(),
    }
}
