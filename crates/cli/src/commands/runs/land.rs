//! `land`.

use super::Target;
use crate::output::run::RunName;
use crate::output::{self, Exit, Outcome};
use crate::plan::switch;
use crate::present::listing::ChangedFile;
use crate::present::person::AtTerminal;
use crate::present::text::short;
use crate::present::{self, projection};
use agents_base::text::shell_words;
use agents_base::{Error, PROGRAM, Result};
use agents_run::delivery::{self, Delivered, Ending, Request, place};
use agents_run::land::{self, pull_request::PullRequest};
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct Landed {
    #[serde(flatten)]
    name: RunName,
    landed: bool,
    commit: String,
    /// The approved tree.
    tree: String,
    /// The branch had the change already.
    duplicate: bool,
    /// Null where `HEAD` is detached.
    branch: Option<String>,
    checkout: PathBuf,
    files: Vec<ChangedFile>,
    /// Those that hold edits of the user's, made while no tool call ran.
    users_files: Vec<String>,
    /// The commit's tree is not the approved one, and the checks passed on it too.
    checked_again: bool,
    /// The run worked in this checkout and the commit went to another branch, so the files still hold the change.
    left_in_files: bool,
    hooks_run: Vec<&'static str>,
    /// The commit hooks that `git commit` would have run.
    hooks_skipped: Vec<&'static str>,
    /// Null without `--pr`.
    pull_request: Option<PullRequest>,
}

crate::outputs! { Landed => ["land"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    /// The commit's message, in place of the implementer's; each further one is a paragraph
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Vec<String>,
    /// Add your Signed-off-by trailer
    #[arg(short, long)]
    signoff: bool,
    /// Leave that out, even if the project asks for it
    #[arg(long, conflicts_with = "signoff")]
    no_signoff: bool,
    /// Run the repository's commit hooks; if one fails or changes a file, nothing lands
    #[arg(long)]
    hooks: bool,
    /// Skip them, even if the project asks for them
    #[arg(long, conflicts_with = "hooks")]
    no_hooks: bool,
    /// Commit to this new branch, and leave your files and your branch alone
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Push such a branch and open a pull request with `gh`, or update the run's open one
    #[arg(long)]
    pr: bool,
    /// Open that pull request as a draft
    #[arg(long, requires = "pr")]
    draft: bool,
    /// If it conflicts with your branch, or a check or a hook objects, open a reviewed round to resolve that
    #[arg(long)]
    repair: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    land::follow_moved_project()?;
    let dir = args.target.named().select_to_land(args.flags.pr)?;
    let Flags { message, signoff, no_signoff, hooks, no_hooks, branch, pr, draft, repair, yes } = &args.flags;
    let request = Request {
        message,
        signoff: switch(*signoff, *no_signoff),
        hooks: switch(*hooks, *no_hooks),
        branch: branch.as_deref(),
        is_draft: *draft,
        pull_request_body: pr.then_some(present::pull_request::body),
        repair: *repair,
    };
    let refused = |error: &Error| land::refusal::note(&dir, error);
    let mut delivered = match delivery::deliver(&dir, &request, &AtTerminal { yes: *yes }).inspect_err(refused)? {
        Ending::Landed(delivered) => *delivered,
        Ending::Repair(id, command) => return super::resume::go_on(&dir, &id, &command).inspect_err(refused),
    };
    let (shortfall, landed) = (delivered.unopened.take(), Landed::of(&dir, delivered));
    let text = describe(&landed, dir.session());
    let Some(why) = shortfall else {
        let tidy = if dir.is_running() { "stop" } else { "clean" };
        let last = format!("When you are done with the run: {PROGRAM} {tidy} {} --yes", dir.session());
        return Ok(Outcome::new(landed, format!("{text}\n{last}")));
    };
    output::note(&format!("error: {}\nhint: {}", why.message, why.hint));
    Ok(Outcome::new(landed, text).falling_short(Exit::Failed, why))
}

impl Landed {
    fn of(dir: &RunDir, delivered: Delivered) -> Self {
        Self {
            name: projection::name(dir),
            landed: true,
            commit: delivered.landing.commit,
            tree: delivered.landing.tree,
            duplicate: delivered.steps.is_none(),
            branch: delivered.branch,
            checkout: delivered.checkout,
            files: ChangedFile::all(&delivered.steps.unwrap_or_default()),
            users_files: delivered.users_files,
            checked_again: delivered.checked_again,
            left_in_files: delivered.left_in_files,
            hooks_run: delivered.hooks_run,
            hooks_skipped: delivered.hooks_skipped,
            pull_request: delivered.pull_request,
        }
    }
}

fn describe(landed: &Landed, session: &str) -> String {
    let (commit, place) = (short(&landed.commit), place(landed.branch.as_deref(), &landed.checkout));
    let mut lines = vec![match landed.duplicate {
        false => format!("Landed as {commit} on {place}:\n{}", ChangedFile::lines(&landed.files)),
        true if landed.pull_request.is_none() => format!("Nothing to do: {place} has the change already, at {commit}."),
        true => format!("Nothing to commit: {place} has the change already, at {commit}."),
    }];
    lines.extend(delivery::users_edits(&landed.users_files));
    if landed.left_in_files {
        let switch = shell_words(["git", "switch", landed.branch.as_deref().unwrap_or_default()]);
        lines.push(format!(
            "Your files still hold the change, uncommitted. Before `{switch}`, or a pull of the merge, take it out: {PROGRAM} undo {session} --yes"
        ));
    }
    if !landed.hooks_skipped.is_empty() {
        let why = if landed.hooks_run.is_empty() { "--hooks runs them" } else { "the commit is not checked out" };
        lines.push(format!("Skipped the commit hooks {}: {why}.", landed.hooks_skipped.join(", ")));
    }
    if let Some(opened) = landed.pull_request.as_ref().and_then(PullRequest::describe) {
        lines.push(format!(
            "{opened}\nTo answer its comments and failed checks: {PROGRAM} resume {session} --from-pr --yes"
        ));
    }
    lines.join("\n")
}
