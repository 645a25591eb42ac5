//! The plan of a run that begins at the checks: which change it looks at, and what that was meant to do.

use super::{Planned, StartArgs, brief};
use agents_base::limits::{INTENT_BYTES, INTENT_COMMITS};
use agents_base::observation::some_of;
use agents_base::text::{clip, head, printable};
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Review;
use agents_core::roles::{Flow, RoleId};
use agents_core::view::RunView;
use agents_git::snapshot::{self, Checkout};
use agents_git::{git, history};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::Path;

const CHANGE: &str = "The change [default: this branch's own commits, with the uncommitted work]";

#[derive(clap::Args)]
#[command(mut_args = reword)]
pub struct ReviewArgs {
    /// What this branch has and REV lacks, with the uncommitted work
    #[arg(long, value_name = "REV", group = "change", help_heading = CHANGE)]
    base: Option<String>,
    /// One commit, against its first parent
    #[arg(long, value_name = "REV", group = "change", help_heading = CHANGE)]
    commit: Option<String>,
    /// The uncommitted work alone, untracked files included
    #[arg(long, group = "change", conflicts_with = "worktree", help_heading = CHANGE)]
    uncommitted: bool,
    /// Have an implementer mend what is found, as in any run
    #[arg(long)]
    fix: bool,
    /// Review in tmux panes and return at once, as `start` does
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    pub run: StartArgs,
}

/// Rewords the options of `run` that mean something else here, and hides those that mean nothing.
fn reword(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "task_text" => arg.value_name("INTENT").help("What the change is meant to do [default: its commit messages]"),
        "worktree" => arg.help("Leave the uncommitted work out; with --fix, mend in a new git worktree"),
        "implementation_flow" | "approve_plan" | "no_approve_plan" => arg.hide(true),
        _ => arg,
    }
}

/// What a review looks at.
#[derive(Clone, Serialize, JsonSchema)]
pub struct ReviewedChange {
    /// The commit that it is measured from; null if it begins the history.
    base: Option<String>,
    /// Its latest commit; null before the repository's first.
    tip: Option<String>,
    /// Whether it has uncommitted work on top of `tip`.
    uncommitted: bool,
    files: usize,
    /// One sentence.
    pub summary: String,
}

pub fn resolve(args: &ReviewArgs) -> Result<(Planned, ReviewedChange)> {
    let project = args.run.checking.project()?;
    if args.run.options.approve_plan == Some(true) || args.run.team.implementation_flow == Some(Flow::Phased) {
        return Err(Error::refused("invalid_arguments", "A review has no plan phase.", "Leave that flag out."));
    }
    let root = match git::toplevel(&project)? {
        Some(root) if !snapshot::is_ignored(&project)? => root,
        _ => {
            let message = format!("{} is not in a git repository, so it has no change to review.", project.display());
            return Err(Error::refused(
                "not_a_repository",
                message,
                "Give the command in a checkout, or use --project.",
            ));
        }
    };
    let head = git::resolve(&root, "HEAD^{commit}")?;
    let (base, tip) = ends(args, &root, head.as_deref())?;
    // A worktree holds commits alone.
    let is_commit = args.commit.is_some() || args.run.options.worktree == Some(true);
    let change = measure(&root, base, tip, is_commit)?;
    let intent = brief::task(&args.run)?.map_or_else(|| intent(&root, &change), Ok)?;

    let is_in_checkout =
        || Ok::<_, Error>(change.tip == head && git::bytes(&root, &["status", "--porcelain"])?.is_empty());
    let worktree = args.fix && is_commit && (args.run.options.worktree == Some(true) || !is_in_checkout()?);
    if worktree && args.run.options.worktree == Some(false) {
        let message = "The checkout does not hold exactly that commit, so it can only be mended in a worktree.";
        return Err(Error::refused("invalid_arguments", message, "Leave --no-worktree out, or check the commit out."));
    }
    let mut flags = args.run.clone();
    flags.options.worktree = Some(worktree);
    let mut planned = super::resolve_with(&flags, !args.detach && !flags.attach, project, intent)?;
    planned.change = Some(change.summary.clone());
    let plan = &mut planned.plan;
    plan.review = Some(Review { base: change.base.clone() });
    plan.start_commit = change.tip.clone().filter(|_| worktree || (is_commit && !args.fix));
    plan.implementation_flow = Flow::Single;
    plan.options.approve_plan = false;
    if !args.fix {
        plan.roles.remove(&RoleId::implementer());
    }
    if !planned.named_session {
        plan.session = plan.session.for_review();
    }
    Ok((planned, change))
}

/// After a rebase, a merge or a switch, the files measured from a review's base would hold other people's commits.
pub fn require_same_base(view: &RunView) -> Result<()> {
    let root = view.manifest.workspace.checkout();
    let before = view.run.candidate.as_ref().and_then(|candidate| candidate.head.clone());
    let now = git::resolve(root, "HEAD^{commit}")?;
    let fork_point = |head: &Option<String>| head.as_ref().and_then(|head| history::fork_point(root, head).ok());
    if before == now || fork_point(&before) == fork_point(&now) {
        return Ok(());
    }
    let message = "The branch no longer begins where it did, so this review's base is out of date.";
    Err(Error::refused("base_moved", message, format!("Give `{PROGRAM} review` again.")))
}

/// The commits at the change's two ends.
fn ends(args: &ReviewArgs, root: &Path, head: Option<&str>) -> Result<(Option<String>, Option<String>)> {
    if let Some(revision) = &args.commit {
        let commit = history::commit(root, revision)?;
        return Ok((history::first_parent(root, &commit)?, Some(commit)));
    }
    let base = match (&args.base, head) {
        (Some(revision), _) => Some(history::fork_point_from(root, &history::commit(root, "HEAD")?, revision)?),
        (None, Some(head)) if !args.uncommitted => Some(history::fork_point(root, head)?),
        (None, head) => head.map(String::from),
    };
    Ok((base, head.map(String::from)))
}

fn measure(root: &Path, base: Option<String>, tip: Option<String>, is_commit: bool) -> Result<ReviewedChange> {
    let checkout = Checkout::open(root, "/dev/null".as_ref())?.disposable()?;
    let tree = match tip.as_ref().filter(|_| is_commit) {
        Some(commit) => commit.clone(),
        None => checkout.snapshot()?,
    };
    let since = |commit: &Option<String>| checkout.changes(commit.as_deref().unwrap_or(git::empty_tree(&tree)), &tree);
    let from = base.as_deref().map_or("the start of the history", |base| head(base, 12));
    let paths: Vec<_> = since(&base)?.into_iter().map(|change| change.path.to_string_lossy().into_owned()).collect();
    if paths.is_empty() {
        let shallow = if history::is_shallow(root) { " This clone is shallow." } else { "" };
        let message = format!("There is nothing to review: no file differs from {from}.{shallow}");
        return Err(Error::refused("empty_change", message, "Choose another change with --base REV or --commit REV."));
    }
    let uncommitted = !is_commit && (base == tip || !since(&tip)?.is_empty());
    let what = match tip.as_deref().filter(|_| base != tip).map(|tip| head(tip, 12)) {
        None => format!("the uncommitted work on {from}"),
        Some(tip) if uncommitted => format!("the commits from {from} to {tip}, and the uncommitted work"),
        Some(tip) => format!("the commits from {from} to {tip}"),
    };
    let summary = format!("The change is {what}: {}.", some_of(&paths, 3));
    Ok(ReviewedChange { base, tip, uncommitted, files: paths.len(), summary })
}

/// The commit messages, each within an equal share of the room.
fn intent(root: &Path, change: &ReviewedChange) -> Result<String> {
    let messages = change.tip.as_ref().map(|tip| history::messages(root, change.base.as_deref(), tip, INTENT_COMMITS));
    let mut messages = messages.transpose()?.unwrap_or_default();
    messages.retain(|message| !message.is_empty());
    let share = INTENT_BYTES / messages.len().max(1);
    let mut parts: Vec<_> = messages.iter().map(|message| clip(&printable(message), share)).collect();
    match (parts.is_empty(), change.uncommitted) {
        (true, _) => parts
            .push("Review the change\n\nIts author stated no intent, so judge it by what it sets out to do.".into()),
        (false, true) => {
            parts.push("(The change also holds uncommitted work, which those commit messages may not cover.)".into())
        }
        (false, false) => {}
    }
    Ok(parts.join("\n\n"))
}
