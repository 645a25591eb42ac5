//! `task`: the built-in ledger.

use crate::output::{Outcome, table};
use agents_base::{Error, PROGRAM, Result, text};
use agents_core::duration;
use agents_fleet::rules::limits::{LEASE_DAYS, TITLE_BYTES};
use agents_fleet::rules::task::{CLAIMED, Task, parse_id};
use agents_fleet::store::ledger::Evidence;
use agents_fleet::tasks::{Authority, lease_is_live};
use agents_fleet::{now, timestamp, user_name};
use agents_git::git;
use agents_host::clock;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Serialize, JsonSchema)]
pub struct TaskOutput {
    #[serde(flatten)]
    task: Task,
    lease_live: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskList {
    tasks: Vec<TaskOutput>,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskDetails {
    #[serde(flatten)]
    task: TaskOutput,
    /// Left out where `ak` keeps the tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Vec<Evidence>>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a task to a repository, and print its number
    #[command(after_help = "Example:\n  pi-tmux-agents task add \"Audit the error handling\"")]
    Add {
        /// One line that says what it is
        title: String,
        /// A folder of the repository; the current one by default
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Take a task for a while, or renew your lease on it
    #[command(after_help = "Example:\n  pi-tmux-agents task claim 2 --lease 30m")]
    Claim {
        /// The task's number
        #[arg(value_parser = parse_id)]
        id: u64,
        /// How long agents may be started for it, such as 90s, 30m or 2h
        #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = parse_lease)]
        lease: Duration,
        /// The claimant; your user name by default
        #[arg(long, value_name = "NAME")]
        by: Option<String>,
    },
    /// Show a task with its evidence
    Show {
        /// The task's number
        #[arg(value_parser = parse_id)]
        id: u64,
    },
    /// List this repository's tasks, or all of them outside a repository
    List {
        /// List the tasks of every repository
        #[arg(long)]
        all: bool,
    },
    /// Close a task, after which no agent can be started for it
    Done {
        /// The task's number
        #[arg(value_parser = parse_id)]
        id: u64,
    },
}

fn parse_lease(given: &str) -> Result<Duration> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(LEASE_DAYS * 86_400);
    Some(duration::parse_with_unit(given)?).filter(|lease| allowed.contains(lease)).ok_or_else(|| {
        let message = format!("A lease is a duration above zero and within the limit of {LEASE_DAYS} days.");
        Error::refused("invalid_arguments", message, "Give it with a unit, such as 90s, 30m or 2h.")
    })
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        let authority = Authority::open()?;
        let (task, said) = match self {
            Self::Add { title, project } => {
                text::check("title", &title, TITLE_BYTES)?;
                let task =
                    authority.ledger()?.add(&repository(project.as_deref())?, &text::one_line(&title), &now())?;
                let said = format!("Added task {0}. Claim it with `{PROGRAM} task claim {0}`.", task.id);
                (task, said)
            }
            Self::Claim { id, lease, by } => {
                let claimant = text::one_line(&by.unwrap_or_else(user_name));
                text::check("claimant", &claimant, TITLE_BYTES)?;
                let until = timestamp(clock::now() + lease.as_millis() as u64);
                let said = format!("{claimant} holds task {id} until {until}.");
                (authority.ledger()?.update(id, |task| task.claim(&claimant, until, lease_is_live(task)))?, said)
            }
            Self::Done { id } => (authority.ledger()?.finish(id)?, format!("Task {id} is done.")),
            Self::Show { id } => return show(&authority, id),
            Self::List { all } => {
                let repo = if all { None } else { git::toplevel(".".as_ref())? };
                let tasks = authority.ledger()?.list(repo.as_deref().and_then(Path::to_str))?;
                return Ok(Outcome::new(
                    TaskList { tasks: tasks.iter().map(view).collect() },
                    listing(&tasks, repo.is_none()),
                ));
            }
        };
        Ok(Outcome::new(view(&task), said))
    }
}

pub fn repository(project: Option<&Path>) -> Result<String> {
    let folder = agents_host::paths::project(project)?;
    git::toplevel(&folder)?.map(|root| root.to_string_lossy().into()).ok_or_else(|| {
        let message = format!("A task belongs to a git repository, and {} is not in one.", folder.display());
        Error::refused("parent_repo_unobservable", message, "Run the command inside one, or give --project.")
    })
}

fn view(task: &Task) -> TaskOutput {
    TaskOutput { task: task.clone(), lease_live: lease_is_live(task) }
}

fn status_in_words(task: &Task) -> String {
    match (&task.claimed_by, &task.lease_expires_at) {
        (Some(by), Some(until)) if task.status == CLAIMED && lease_is_live(task) => {
            format!("claimed by {by} until {until}")
        }
        (Some(by), _) if task.status == CLAIMED => format!("{by}'s lease has expired"),
        _ => task.status.clone(),
    }
}

fn listing(tasks: &[Task], with_repository: bool) -> String {
    if tasks.is_empty() {
        return format!("There are no tasks. Add one with `{PROGRAM} task add TITLE`.");
    }
    let rows =
        tasks.iter().map(|task| [task.id.to_string(), task.title.clone(), status_in_words(task), task.repo.clone()]);
    let rows = [["ID", "TITLE", "STATUS", "REPOSITORY"].map(String::from)].into_iter().chain(rows);
    table(&rows.map(|row| row[..if with_repository { 4 } else { 3 }].to_vec()).collect::<Vec<_>>())
}

fn show(authority: &Authority, id: u64) -> Result<Outcome> {
    let task = authority.task(id)?;
    let mut said = format!("Task {id}: {}\nRepository: {}\nStatus: {}", task.title, task.repo, status_in_words(&task));
    let evidence = match authority {
        Authority::Ledger(ledger) => Some(ledger.evidence(id)?),
        Authority::Ak => None,
    };
    for row in evidence.iter().flatten() {
        let receipt = super::or_dash(row.details["receiptName"].as_str());
        said += &format!("\nEvidence {} of {}: {} {}, {receipt}", row.id, row.recorded_at, row.check_type, row.result);
    }
    Ok(Outcome::new(TaskDetails { task: view(&task), evidence }, said))
}
