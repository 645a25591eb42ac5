//! `land`.

use super::Target;
use super::listing::ChangedFile;
use super::push::Push;
use crate::client;
use crate::land::hooks::{AFTER_COMMIT, Hooks};
use crate::land::pull_request::PullRequest;
use crate::land::target::{self, Branch};
use crate::land::{self, Approved, Attempt, Obstacle, Wording, side_branch};
use crate::output::run::RunName;
use crate::output::{self, Exit, Outcome};
use crate::present::projection;
use crate::present::text::short;
use crate::store::run_dir::RunDir;
use agents_base::{Error, PROGRAM, Result};
use agents_core::wire::Command;
use agents_core::workflow::Landing;
use agents_git::snapshot::Checkout;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
pub struct Landed {
    #[serde(flatten)]
    name: RunName,
    landed: bool,
    pub commit: String,
    /// The approved tree.
    tree: String,
    /// The branch had the change already.
    pub duplicate: bool,
    /// Null where `HEAD` is detached.
    pub branch: Option<String>,
    checkout: PathBuf,
    files: Vec<ChangedFile>,
    /// The commit's tree is not the approved one, and the checks passed on it too.
    checked_again: bool,
    /// The run worked in this checkout and the commit went to another branch, so the files still hold the change.
    left_in_files: bool,
    hooks_run: Vec<&'static str>,
    /// The commit hooks that `git commit` would have run.
    pub hooks_skipped: Vec<&'static str>,
    /// Null without `--pr`.
    pull_request: Option<PullRequest>,
}

crate::outputs! { Landed => ["land"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    request: Request,
}

#[derive(Default, clap::Args)]
pub struct Request {
    /// The commit's message, in place of the implementer's; each further one is a paragraph
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: Vec<String>,
    /// Add your Signed-off-by trailer
    #[arg(short, long)]
    pub signoff: bool,
    /// Leave that out, even if the project asks for it
    #[arg(long, conflicts_with = "signoff")]
    pub no_signoff: bool,
    /// Run the repository's commit hooks; if one fails or changes a file, nothing lands
    #[arg(long)]
    pub hooks: bool,
    /// Skip them, even if the project asks for them
    #[arg(long, conflicts_with = "hooks")]
    pub no_hooks: bool,
    /// Commit to this new branch, and leave your files and your branch alone
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// `branch` may exist, for a caller that lands several runs on it.
    #[arg(skip)]
    pub shares_branch: bool,
    /// Push such a branch and open a pull request with `gh`, or update the run's open one
    #[arg(long)]
    pub pr: bool,
    /// If it conflicts with your branch, or a check or a hook objects, open a reviewed round to resolve that
    #[arg(long)]
    pub repair: bool,
    /// Do not ask
    #[arg(long)]
    pub yes: bool,
}

pub enum Ending {
    /// With why the pull request that was asked for is not open.
    Landed(Box<Landed>, Option<Error>),
    /// `--repair` opened a round instead.
    Repairing(Outcome),
}

fn record(dir: &RunDir, landing: &Landing) -> Result<()> {
    client::command(dir, &agents_host::random_id(), &Command::Land { landing: landing.clone() })?;
    land::close(dir)
}

/// Finishes or takes back a landing that was cut off.
pub fn settle(dir: &RunDir) -> Result<()> {
    let Some(repository) = dir.manifest()?.workspace.repository else { return Ok(()) };
    land::recover(dir, &repository)?.map_or(Ok(()), |landing| record(dir, &landing))
}

pub fn run(args: &Args) -> Result<Outcome> {
    land::follow_moved_project()?;
    let dir = args.target.select_to_land()?;
    let (landed, shortfall) =
        match deliver(&dir, &args.request).inspect_err(|error| land::refusal::note(&dir, error))? {
            Ending::Landed(landed, shortfall) => (*landed, shortfall),
            Ending::Repairing(outcome) => return Ok(outcome),
        };
    let text = describe(&landed);
    let Some(why) = shortfall else {
        let tidy = if dir.is_running() { "stop" } else { "clean" };
        let last = format!("When you are done with the run: {PROGRAM} {tidy} {} --yes", dir.session());
        return Ok(Outcome::new(landed, format!("{text}\n{last}")));
    };
    output::note(&format!("error: {}\nhint: {}", why.message, why.hint));
    Ok(Outcome::new(landed, text).falling_short(Exit::Failed, why))
}

/// The whole of `land` but its printing.
pub fn deliver(dir: &RunDir, request: &Request) -> Result<Ending> {
    client::require_this_release(dir)?;
    let runs_turn = land::take_turn(&dir.path)?;
    settle(dir)?;
    let view = client::view(dir)?;
    let (approved, plan) = (land::approved(dir, &view)?, &view.manifest.plan);
    let checkout = target::checkout(dir, approved.repository)?;
    let checkouts_turn = land::take_turn(checkout.git_dir())?;
    let signs_off = request.signoff || (plan.options.signoff && !request.no_signoff);
    let wording = Wording { paragraphs: &request.message, signs_off };
    let branch = choose_branch(dir, &approved, &checkout, request, wording)?;
    let push = request.pr.then(|| Push::of(dir, &approved, &checkout, &branch)).transpose()?;
    let hooks = Hooks::of(&checkout.root)?;
    let runs_hooks = request.hooks || (plan.options.hooks && !request.no_hooks);
    let blocked = |obstacle: &Obstacle| {
        if !request.repair {
            return Err(obstacle.explain());
        }
        output::confirm(request.yes, &obstacle.remedy())?;
        let command = obstacle.prepare_repair()?;
        // A headless run goes on in this process, for as long as the round takes.
        let _ = (runs_turn.unlock(), checkouts_turn.unlock());
        super::resume::go_on(dir, &agents_host::random_id(), &command).map(Ending::Repairing)
    };
    let place = place(branch.short_name(), &checkout.root);
    let (landing, proposal) = match land::propose(&approved, &checkout, &branch)? {
        Attempt::Blocked(obstacle) => return blocked(&obstacle),
        Attempt::AlreadyThere(landing) => {
            if let Some(push) = &push {
                output::confirm_with(request.yes, &push.action(), &push.warning())?;
            }
            // A new branch starts from one that has the change.
            branch.commit.iter().try_for_each(|tip| side_branch::advance(dir, &checkout, &branch, tip))?;
            (landing, None)
        }
        Attempt::Ready(proposal) => {
            let (message, files) = (proposal.message(wording)?, ChangedFile::all(&proposal.steps));
            let subject = message.lines().next().unwrap_or_default();
            let mut action = format!("commit the approved change of {} to {place}, as \"{subject}\"", dir.session());
            action.extend(push.iter().map(|push| format!(", then {}", push.action())));
            let lines = [ChangedFile::lines(&files), push.iter().map(Push::warning).collect()].join("\n");
            output::confirm_with(request.yes, &action, lines.trim_end())
                .map_err(|error| error.with("files", output::to_json(&files)))?;
            match proposal.check(message, runs_hooks.then_some(&hooks))? {
                Ok(message) => (proposal.land(&message)?, Some(proposal)),
                Err(obstacle) => return blocked(&obstacle),
            }
        }
    };
    record(dir, &landing)?;
    // A hook may call us, and a push may be slow.
    drop((runs_turn, checkouts_turn));
    let due = hooks.names.iter().copied().filter(|_| proposal.is_some());
    let (hooks_run, hooks_skipped): (Vec<_>, _) =
        due.partition(|name| runs_hooks && (*name != AFTER_COMMIT || branch.is_checked_out()));
    if hooks_run.contains(&AFTER_COMMIT) {
        hooks.after_commit(&approved, &checkout)?;
    }
    let opened = push.map(|push| push.carry_out(dir, &view, &approved.subject(&checkout.root, wording)?, request.yes));
    let (pull_request, shortfall) = opened.transpose()?.unzip();
    let landed = Landed {
        name: projection::name(dir),
        landed: true,
        commit: landing.commit,
        tree: landing.tree,
        duplicate: proposal.is_none(),
        branch: branch.short_name().map(Into::into),
        checkout: checkout.root.clone(),
        files: ChangedFile::all(proposal.as_ref().map_or(&[], |proposal| &proposal.steps)),
        checked_again: proposal.as_ref().is_some_and(|proposal| proposal.needs_check()),
        left_in_files: !branch.is_checked_out() && approved.worked_in(&checkout.root) && proposal.is_some(),
        hooks_run,
        hooks_skipped,
        pull_request,
    };
    Ok(Ending::Landed(Box::new(landed), shortfall.flatten()))
}

fn choose_branch(
    dir: &RunDir,
    approved: &Approved,
    checkout: &Checkout,
    request: &Request,
    wording: Wording,
) -> Result<Branch> {
    let current = Branch::of(checkout, approved.tree)?;
    match &request.branch {
        Some(name) => side_branch::select(dir, checkout, &current, name, request.shares_branch),
        None if request.pr => {
            side_branch::for_pull_request(dir, checkout, &current, &approved.subject(&checkout.root, wording)?)
        }
        None => Ok(current),
    }
}

fn place(branch: Option<&str>, checkout: &std::path::Path) -> String {
    format!("{} in {}", branch.unwrap_or("the detached HEAD"), checkout.display())
}

fn describe(landed: &Landed) -> String {
    let (commit, place) = (short(&landed.commit), place(landed.branch.as_deref(), &landed.checkout));
    let mut lines = vec![match landed.duplicate {
        false => format!("Landed as {commit} on {place}:\n{}", ChangedFile::lines(&landed.files)),
        true if landed.pull_request.is_none() => format!("Nothing to do: {place} has the change already, at {commit}."),
        true => format!("Nothing to commit: {place} has the change already, at {commit}."),
    }];
    if landed.left_in_files {
        lines.push("The run worked in your files, so they still hold the change, uncommitted.".into());
    }
    if !landed.hooks_skipped.is_empty() {
        let why = if landed.hooks_run.is_empty() { "--hooks runs them" } else { "the commit is not checked out" };
        lines.push(format!("Skipped the commit hooks {}: {why}.", landed.hooks_skipped.join(", ")));
    }
    lines.extend(landed.pull_request.as_ref().and_then(PullRequest::describe));
    lines.join("\n")
}
