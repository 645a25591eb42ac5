//! `init`.

use crate::check::proposal;
use crate::check::rehearsal::{Rehearsal, rehearse};
use crate::check::stop_hook::Agent;
use crate::check::stop_hook::install::{self, Installation};
use crate::output::{self, Outcome};
use crate::plan::project_file::{self, Found};
use crate::present::check::rehearsal;
use crate::present::projection::CheckOutcome;
use agents_base::error::IoContext;
use agents_base::gate::{CheckResult, Counts};
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::{Error, PROGRAM, Result};
use agents_core::config::PROJECT_FILE;
use agents_core::options::{CheckLayer, ProjectFile};
use agents_evidence::runner::{self, Ran};
use agents_evidence::{Checks, Progress, Stage};
use agents_host::paths;
use agents_host::shell::Workdir;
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

/// The file, its checks' results if it is new, and what to say.
type Done = (Found, Option<Vec<Tried>>, String);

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
    let (proposal, path) = (proposal::for_folder(folder), folder.join(PROJECT_FILE));
    let build = proposal.build.clone();
    let hooks = (has_hooks || proposal.hooks).then_some(true);
    let mut settings =
        ProjectFile { checks: Some(proposal.checks), setup: proposal.setup, hooks, ..ProjectFile::new() };
    if !args.check.is_empty() {
        settings.checks = Some(args.check.clone());
    }
    let checks = settings.checks.clone().unwrap_or_default();
    if checks.is_empty() {
        let message =
            format!("Found no tests in {} for npm, pnpm, yarn, Cargo, Python, Go, CMake or make.", folder.display());
        return Err(Error::refused("no_checks_found", message, format!("Name them: {PROGRAM} init --check COMMAND")));
    }
    let action = format!("try these checks here and in a copy, and write {}", path.display());
    output::confirm_with(args.yes, &action, settings.text().trim_end())?;
    let ran = try_once(&checks, folder)?;
    let trouble = |ran: &Ran| {
        format!(
            "`{}` {}:\n{}",
            ran.result.command,
            ran.result.describe(),
            ran.excerpt(CHECK_OUTPUT_BYTES / 4).trim_end()
        )
    };
    // A proposed check may only lack its set-up. One that was typed is more likely misspelt.
    if let Some(broken) = ran.iter().find(|ran| !args.check.is_empty() && matches!(ran.result.exit, Some(126 | 127))) {
        let message = format!("Nothing was written: {}", trouble(broken));
        return Err(Error::refused("check_broken", message, "Mend the command, or install what it needs."));
    }
    let results: Vec<_> =
        ran.iter().map(|ran| CheckResult { counts: ran.outcome().counts(), ..ran.result.clone() }).collect();
    let in_copy = Checks { commands: checks, setup: settings.setup.clone(), ..Checks::default() };
    let announce = |progress: Progress| match progress {
        Progress::Began(Stage::Candidate) => output::note("Trying them in a copy."),
        Progress::SettingUp(setup) => output::note(&format!("Setting the copy up: {setup}")),
        _ => {}
    };
    let rehearsal = rehearse(folder, in_copy, build.as_deref(), &results, &announce)?;
    let about_copy = rehearsal
        .iter()
        .flat_map(|it| rehearsal::describe(it, settings.setup.as_deref(), &results))
        .collect::<Vec<_>>();
    let tried = tried(&results, rehearsal.as_ref());
    settings.setup = rehearsal.map_or(settings.setup.clone(), |rehearsal| rehearsal.setup);
    let text = settings.text();
    std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())).at("write", &path)?;
    let found = Found { digest: agents_base::ids::Digest::of(&text), settings, path };
    found.approve()?;
    let mut lines = vec![format!("Wrote and approved {}:\n{text}", found.path.display())];
    lines.extend(ran.iter().zip(&results).map(|(ran, result)| match result.passed() {
        true => format!("`{}` {}.", result.command, result.describe_with_counts()),
        false => format!("warning: {}", trouble(ran)),
    }));
    lines.extend(about_copy);
    if ran.iter().any(|ran| !ran.result.passed()) {
        let setup = found.settings.setup.as_ref().map(|setup| format!(" It may only need `{setup}`."));
        lines.push(format!(
            "A run needs its checks to pass.{} After an edit, `{PROGRAM} init` approves the file again.",
            setup.unwrap_or_default()
        ));
    }
    lines.push(format!("Commit it for your team. Then, from any folder: {PROGRAM} check, or {PROGRAM} run \"TASK\""));
    Ok((found, Some(tried), lines.join("\n")))
}

/// In the project as it is. The set-up is not run, since it may replace what the user has installed.
fn try_once(commands: &[String], folder: &Path) -> Result<Vec<Ran>> {
    let workdir = Workdir { root: folder.into(), directory: folder.into(), ..Workdir::default() };
    let owner = paths::agent_dir().join(format!("init-{}", std::process::id()));
    let announce = |progress: Progress| {
        if let Progress::Running(command) = progress {
            output::note(&format!("Trying `{command}`."));
        }
    };
    runner::interruptible(&Checks::default(), &owner, &announce, |runner| runner.run_all(commands, &workdir))
}

fn tried(results: &[CheckResult], rehearsal: Option<&Rehearsal>) -> Vec<Tried> {
    let report = rehearsal.and_then(|rehearsal| rehearsal.report.as_ref().ok());
    let tried = |(index, result): (usize, &CheckResult)| Tried {
        command: result.command.clone(),
        passed: result.passed(),
        exit: result.exit,
        counts: result.counts,
        in_copy: report.map(|report| (&report.checks[index].ran.result).into()),
    };
    results.iter().enumerate().map(tried).collect()
}

fn data(Found { path, settings, .. }: Found, tried: Option<Vec<Tried>>) -> Initialised {
    Initialised {
        path,
        written: tried.is_some(),
        approved: true,
        checks: settings.checks.unwrap_or_default(),
        setup: settings.setup,
        hooks: settings.hooks.unwrap_or(false),
        tried: tried.unwrap_or_default(),
        stop_hooks: Vec::new(),
    }
}
