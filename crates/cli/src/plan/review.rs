//! The plan of a run that begins at the checks: which change it looks at, and what that was meant to do.

use super::change::{self, ChangeArgs, ChosenChange};
use super::{Planned, StartArgs, brief, installed};
use agents_base::limits::{INTENT_BYTES, INTENT_COMMITS};
use agents_base::text::{clip, printable};
use agents_base::{Error, Result};
use agents_core::manifest::Review;
use agents_core::roles::{Flow, RoleId};
use agents_git::snapshot::Checkout;
use agents_git::{git, history};
use std::path::Path;

#[derive(clap::Args)]
#[command(mut_args = reword)]
pub struct ReviewArgs {
    /// Have an implementer mend what is found, as in any run
    #[arg(long)]
    fix: bool,
    /// Review in tmux panes and return at once, as `start` does
    #[arg(long)]
    pub detach: bool,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    pub run: StartArgs,
}

/// Rewords the options of `run` that mean something else here, and hides those that mean nothing.
fn reword(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "task_text" => arg.value_name("INTENT").help("What the change is meant to do [default: its commit messages]"),
        "worktree" => arg.help("Leave the uncommitted work out; with --fix, mend in a new git worktree"),
        "uncommitted" => arg.conflicts_with("worktree"),
        "implementation_flow" | "approve_plan" | "no_approve_plan" => arg.hide(true),
        _ => arg,
    }
}

pub fn resolve(args: &ReviewArgs) -> Result<(Planned, ChosenChange)> {
    let project = args.run.checking.project()?;
    if args.run.options.approve_plan == Some(true) || args.run.team.implementation_flow == Some(Flow::Phased) {
        return Err(Error::refused("invalid_arguments", "A review has no plan phase.", "Leave that flag out."));
    }
    let root = change::repository(&project, "review")?;
    let head = git::resolve(&root, "HEAD^{commit}")?;
    let ends = args.change.ends(&root)?;
    // A worktree holds commits alone.
    let is_commit = args.change.commit.is_some() || args.run.options.worktree == Some(true);
    let checkout = Checkout::open(&root, "/dev/null".as_ref())?.disposable()?;
    let files = (!is_commit).then(|| checkout.snapshot()).transpose()?;
    let change = ends.measure(&checkout, files.as_deref(), "review")?;
    installed::warn_if_among(&root, &change.paths)?;
    let intent = brief::task(&args.run, &project)?.map_or_else(|| intent(&root, &change).map(Into::into), Ok)?;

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
    if let Some(base) = change.base.as_ref().filter(|_| args.change.is_default()) {
        planned.warnings.extend(super::warnings::of_unreviewed(&history::unpushed(&root, base)?));
    }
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

/// The commit messages, each within an equal share of the room.
fn intent(root: &Path, change: &ChosenChange) -> Result<String> {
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
