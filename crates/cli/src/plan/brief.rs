//! The texts that a run starts from, each given on the command line or in a file.

use super::args::StartArgs;
use agents_base::limits::{CONTEXT_CAPSULE_BYTES, ROLE_TASK_BYTES, TASK_BYTES};
use agents_base::{Error, PROGRAM, Result, text};
use agents_core::manifest::{Brief, Plan};
use agents_core::roles::Contract;
use agents_host::files::read_user_text;
use agents_run::github::issue::{self, Issue};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Task {
    pub text: String,
    /// Where it is from.
    pub issue: Option<Issue>,
}

impl From<String> for Task {
    fn from(text: String) -> Self {
        Self { text, issue: None }
    }
}

pub fn task(args: &StartArgs, project: &Path) -> Result<Option<Task>> {
    if let Some(given) = &args.issue {
        return issue::read(project, given).map(|issue| Some(Task { text: issue.task.clone(), issue: Some(issue) }));
    }
    Ok(either("task", &args.task_text.clone().or(args.task.clone()), &args.task_file, TASK_BYTES)?.map(Task::from))
}

pub fn required_task(args: &StartArgs, project: &Path) -> Result<Task> {
    task(args, project)?.ok_or_else(|| {
        let hint = format!("Give one, as in `{PROGRAM} run \"fix the failing test\"`, or use --task-file or --issue.");
        Error::refused("task_empty", "There is no task.", hint)
    })
}

pub fn read(args: &StartArgs, task: &Task) -> Result<Brief> {
    let context_capsule =
        either("context capsule", &args.context_capsule, &args.context_capsule_file, CONTEXT_CAPSULE_BYTES)?;
    let issue = task.issue.as_ref().map(|issue| issue.name.clone());
    let mut brief = Brief { task: task.text.clone(), issue, context_capsule, ..Brief::default() };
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
