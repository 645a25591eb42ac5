//! The texts that a run starts from, each given on the command line or in a file.

use super::args::StartArgs;
use agents_base::limits::{CONTEXT_CAPSULE_BYTES, ROLE_TASK_BYTES, TASK_BYTES};
use agents_base::{Error, PROGRAM, Result, text};
use agents_core::manifest::{Brief, Plan};
use agents_core::roles::Contract;
use agents_host::files::read_user_text;
use std::path::PathBuf;

pub fn task(args: &StartArgs) -> Result<Option<String>> {
    either("task", &args.task_text.clone().or(args.task.clone()), &args.task_file, TASK_BYTES)
}

pub fn required_task(args: &StartArgs) -> Result<String> {
    task(args)?.ok_or_else(|| {
        let hint = format!("Give one, as in `{PROGRAM} run \"fix the failing test\"`, or use --task-file.");
        Error::refused("task_empty", "There is no task.", hint)
    })
}

pub fn read(args: &StartArgs, task: String) -> Result<Brief> {
    let context_capsule =
        either("context capsule", &args.context_capsule, &args.context_capsule_file, CONTEXT_CAPSULE_BYTES)?;
    let mut brief = Brief { task, context_capsule, ..Brief::default() };
    for (contract, given, file) in [
        (Contract::Probe, &args.team.probe_task, &args.team.probe_task_file),
        (Contract::Playwright, &args.team.playwright_task, &args.team.playwright_task_file),
        (Contract::Django, &args.team.django_task, &args.team.django_task_file),
    ] {
        let task = either(&format!("{contract} task"), given, file, ROLE_TASK_BYTES)?;
        brief.role_tasks.extend(task.map(|task| (contract.role(), task)));
    }
    Ok(brief)
}

pub fn check_role_tasks(brief: &Brief, plan: &Plan) -> Result<()> {
    match brief.role_tasks.keys().find(|role| !plan.roles.contains_key(role)) {
        Some(role) => Err(agents_run::resources::absent(&format!("--{role}-task"), role)),
        None => Ok(()),
    }
}

fn either(name: &str, given: &Option<String>, file: &Option<PathBuf>, limit: usize) -> Result<Option<String>> {
    match (given, file) {
        (Some(given), _) => text::check(name, given, limit).map(|()| Some(given.clone())),
        (None, file) => file.as_ref().map(|file| read_user_text(name, file, limit)).transpose(),
    }
}
