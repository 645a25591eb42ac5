//! The options of `batch`, and the plan that each of its runs starts from.

use super::remembered::Typed;
use super::settings::project_entry;
use super::{Planned, StartArgs, one_of};
use agents_base::limits::{BATCH_JOBS, BATCH_LIMIT_WAIT_SECONDS};
use agents_base::{Error, Result};
use agents_core::options::Origin;
use agents_core::options::quantity::CostLimit;
use agents_core::task_list::{By, Shard};
use agents_run::store::batch::Checks;
use std::path::{Path, PathBuf};

const LIST: &str = "The list";
const COMMITS: &str = "Where the commits go [default: one new branch, named after the list]";

#[derive(clap::Args)]
#[command(mut_args = reword)]
pub struct BatchArgs {
    #[command(flatten)]
    pub typed: Typed,
    /// Whether each open box is a task, or each heading that has open boxes
    #[arg(long, value_name = "WHAT", ignore_case = true, value_parser = one_of::<By>(By::NAMES), help_heading = LIST)]
    pub by: Option<By>,
    /// The tasks are independent: start each from the base, and work on this many at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=BATCH_JOBS.into()), help_heading = LIST)]
    pub jobs: Option<u32>,
    /// The tasks are independent: do only the Ith of every N, counting from 1
    #[arg(long, value_name = "I/N", help_heading = LIST)]
    pub shard: Option<Shard>,
    /// Forget what was done from this list and its flags, and begin again; its commits and runs stay
    #[arg(long, help_heading = LIST)]
    pub restart: bool,
    /// Name the new branch
    #[arg(long, value_name = "NAME", help_heading = COMMITS)]
    pub branch: Option<String>,
    /// Commit to your current branch, and update your files
    #[arg(long, conflicts_with_all = ["branch", "pr"], help_heading = COMMITS)]
    pub land: bool,
    /// At the end, push the branch and open one pull request with `gh`
    #[arg(long, help_heading = COMMITS)]
    pub pr: bool,
    /// Open that pull request as a draft
    #[arg(long, requires = "pr", help_heading = COMMITS)]
    pub draft: bool,
    #[command(flatten)]
    pub run: StartArgs,
    /// Pause one task once it has cost this much
    #[arg(long, value_name = "AMOUNT|off", help_heading = agents_core::options::heading::LIMITS)]
    pub max_task_cost: Option<CostLimit>,
}

/// Rewords the options of `run` whose meaning is the whole batch's, and hides those that have none here.
fn reword(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "task_text" => {
            arg.value_name("FILE|FOLDER").required(true).help("A Markdown checklist, or a folder of .md files")
        }
        "max_cost" => arg.help("Pause the whole batch once it has cost this much; the other limits bind each task"),
        "wait_for_limits" => arg.help("Wait up to this long for a provider's usage limit to lift [default: 6h]"),
        "notify" => arg.help("A shell command to run once, when the batch is done or can go no further"),
        "session" => arg.help("What the branch and the runs are named after [default: the list]"),
        "dry_run" => arg.help("Show how the list was read, and the settings; start nothing"),
        "task" | "task_file" | "issue" | "attach" | "rpc_workers" | "worktree" | "no_worktree" => arg.hide(true),
        _ => arg,
    }
}

impl BatchArgs {
    pub fn list(&self) -> Result<PathBuf> {
        self.run.task_text.as_ref().map(PathBuf::from).ok_or_else(|| {
            Error::refused("invalid_arguments", "A batch takes its tasks from a list.", "Name its file or its folder.")
        })
    }

    /// Whether each task starts from the base, and fails alone.
    pub fn is_independent(&self) -> bool {
        self.jobs.is_some() || self.shard.is_some()
    }
}

/// The plan is made once, so that no task's change can alter the checks of the next.
pub fn resolve(args: &BatchArgs, earlier: Option<Checks>) -> Result<Planned> {
    if args.run.attach || args.run.options.worktree == Some(false) {
        let message = "Each task of a batch works in a worktree of its own, with no panes.";
        return Err(Error::refused("invalid_arguments", message, "Leave --attach and --no-worktree out."));
    }
    let project = args.run.checking.project()?;
    let mut flags = args.run.clone();
    flags.options.worktree = Some(true);
    // Wherever its checks came from, only `--no-checks` leaves a batch without them.
    let earlier = earlier.filter(|earlier| !earlier.options.checks.is_empty() && flags.checking.flags.checks.is_none());
    let lost = earlier.filter(|_| has_checks(&flags, &project) == Ok(false));
    if let Some(Checks { options, .. }) = &lost {
        let given = &mut flags.checking.flags;
        (given.checks, given.setup) = (Some(options.checks.clone()), given.setup.take().or(options.setup.clone()));
    }
    let mut planned =
        super::resolve_with(&flags, true, project, String::new().into()).map_err(|error| match &*error.code {
            "worktree_needs_commit" => {
                Error { hint: "Make a first commit; a batch's tasks start from it.".into(), ..error }
            }
            _ => error,
        })?;
    if let Some(lost) = lost {
        (planned.plan.checks_above, planned.plan.setup_above) = (lost.checks_above, lost.setup_above);
    }
    if planned.origins.get("wait_for_limits") == Origin::Default {
        planned.plan.limit_wait_seconds = Some(BATCH_LIMIT_WAIT_SECONDS);
    }
    Ok(planned)
}

fn has_checks(flags: &StartArgs, project: &Path) -> Result<bool> {
    let file = flags.checking.project_file(project, !flags.dry_run)?;
    let file = file.as_ref().map(|file| (&file.settings, file.folder()));
    Ok(!flags.checking.resolve(project, &project_entry(project)?, file)?.options.checks.is_empty())
}
