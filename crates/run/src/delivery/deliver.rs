//! The whole of `land`: the turn, the question, the checks, the commit, its record, and the pull request.

use super::catch_up;
use super::push::{Offer, Push};
use super::settling::{record, recover_files};
use crate::client;
use crate::land::batch_branch::{self, Asked};
use crate::land::hooks::{AFTER_COMMIT, Hooks};
use crate::land::private_names::PrivateNames;
use crate::land::pull_request::{PullRequest, Text};
use crate::land::target::{self, Branch};
use crate::land::{self, Approved, Attempt, Obstacle, Wording, side_branch};
use crate::person::{Person, Question};
use crate::store::run_dir::RunDir;
use agents_base::ids::Id;
use agents_base::observation::some_of;
use agents_base::{Error, PROGRAM, Result};
use agents_core::prompt::Evidence;
use agents_core::texts::Texts;
use agents_core::view::RunView;
use agents_core::wire::Command;
use agents_core::workflow::Landing;
use agents_git::disk::Step;
use agents_git::snapshot::Checkout;
use std::path::PathBuf;

type Body = fn(&RunDir, &RunView, &Offer) -> Result<String>;

#[derive(Default)]
pub struct Request<'a> {
    /// The paragraphs of the commit's message, in place of the implementer's.
    pub message: &'a [String],
    /// Where this or `hooks` is not given, the run's own option decides.
    pub signoff: Option<bool>,
    pub hooks: Option<bool>,
    /// A new branch for the commit, which leaves the user's files and branch alone.
    pub branch: Option<&'a str>,
    /// Asks for a pull request, and writes its text.
    pub pull_request_body: Option<Body>,
    pub is_draft: bool,
    /// Whether an obstacle leads to a reviewed round instead of a refusal.
    pub repair: bool,
}

pub enum Ending {
    Landed(Box<Delivered>),
    /// The run's files are ready for the round that this command opens.
    Repair(Id, Box<Command>),
}

pub struct Delivered {
    pub landing: Landing,
    /// What the commit changes; absent if the branch had the change already.
    pub steps: Option<Vec<Step>>,
    /// Those of its files that were edited while no tool call ran.
    pub users_files: Vec<String>,
    pub branch: Option<String>,
    pub checkout: PathBuf,
    pub checked_again: bool,
    pub left_in_files: bool,
    pub hooks_run: Vec<&'static str>,
    pub hooks_skipped: Vec<&'static str>,
    pub pull_request: Option<PullRequest>,
    /// Why the pull request that was asked for is not open.
    pub unopened: Option<Error>,
}

/// What a person is told of a change that holds edits of their own.
pub fn users_edits(files: &[String]) -> Option<String> {
    (!files.is_empty())
        .then(|| format!("The change holds edits of yours, made while no tool call ran: {}.", some_of(files, 10)))
}

pub fn deliver(dir: &RunDir, request: &Request, person: &dyn Person) -> Result<Ending> {
    client::require_this_release(dir)?;
    let runs_turn = land::take_turn(&dir.path, person)?;
    match recover_files(dir)? {
        Some((id, command)) if request.repair => return Ok(Ending::Repair(id, command.into())),
        Some((id, command)) => drop(client::command(dir, &id, &command)?),
        None => {}
    }
    let view = client::view(dir)?;
    let (approved, plan) = (land::approved(dir, &view)?, &view.manifest.plan);
    let checkout = target::checkout(dir, approved.repository)?;
    let checkouts_turn = land::take_turn(checkout.git_dir(), person)?;
    let signs_off = request.signoff.unwrap_or(plan.options.signoff);
    let wording = Wording { paragraphs: request.message, signs_off, after_round: 0 };
    let branch = choose_branch(dir, (&view, &approved), &checkout, (request, wording), person)?;
    let wording = Wording { after_round: side_branch::behind(dir, &branch)?.after_round, ..wording };
    let push = request.pull_request_body.map(|_| Push::of(dir, &approved, &checkout, &branch)).transpose()?;
    let hooks = Hooks::of(&checkout.root)?;
    let runs_hooks = request.hooks.unwrap_or(plan.options.hooks);
    let blocked = |obstacle: &Obstacle| {
        if !request.repair {
            return Err(obstacle.explain());
        }
        person.confirm(Question { action: &obstacle.remedy(), ..Question::default() })?;
        obstacle.prepare_repair().map(|(id, command)| Ending::Repair(id, command.into()))
    };
    let evidence = view.run.candidate.as_ref().and_then(|candidate| dir.json::<Evidence>(&candidate.evidence).ok());
    let users_files = evidence.map(|evidence| evidence.users_files).unwrap_or_default();
    let place = place(branch.short_name(), &checkout.root);
    let (landing, proposal) = match land::propose(&approved, &checkout, &branch)? {
        Attempt::Blocked(obstacle) => return blocked(&obstacle),
        Attempt::AlreadyThere(landing) => {
            if let Some((push, tip)) = push.as_ref().zip(branch.commit.as_ref()) {
                if push.offer(dir, &view, &checkout, tip)?.contents.commits.is_empty() {
                    let hint = format!("`{PROGRAM} resume {} --message \"...\"` begins a follow-up.", dir.session());
                    return Err(Error::refused("pull_request_merged", "The change is merged already.", hint));
                }
                person.confirm(Question { action: &push.action(), files: None, warning: &push.warning() })?;
            }
            // A new branch starts from one that has the change.
            branch.commit.iter().try_for_each(|tip| side_branch::advance(dir, &checkout, &branch, tip))?;
            (landing, None)
        }
        Attempt::Ready(mut proposal) => {
            let message = proposal.message(wording)?;
            let subject = message.lines().next().unwrap_or_default();
            let mut action = format!("commit the approved change of {} to {place}, as \"{subject}\"", dir.session());
            action.extend(push.iter().map(|push| format!(", then {}", push.action())));
            let warning = users_edits(&users_files)
                .into_iter()
                .chain(push.iter().map(Push::warning))
                .collect::<Vec<_>>()
                .join("\n");
            person.confirm(Question { action: &action, files: Some(&proposal.steps), warning: &warning })?;
            let mut checked = proposal.check(message.clone(), runs_hooks.then_some(&hooks), person)?;
            if checked.as_ref().is_err_and(Obstacle::is_failed_check)
                && let Some(whole) = proposal.with_set_up()?
            {
                let warning = "The checks fail without what the set-up rewrote, so that goes into the commit too.";
                person.note(warning);
                person.confirm(Question { action: &action, files: Some(&whole.steps), warning })?;
                checked = whole.check(message, runs_hooks.then_some(&hooks), person)?;
                proposal = whole;
            }
            match checked {
                Ok(message) => (proposal.land(&message)?, Some(proposal)),
                Err(obstacle) => return blocked(&obstacle),
            }
        }
    };
    side_branch::update(dir, branch.describe(), |side| side.last_round = view.run.round)?;
    record(dir, &landing)?;
    // A hook may call us, and a push may be slow.
    drop((runs_turn, checkouts_turn));
    let due = hooks.names.iter().copied().filter(|_| proposal.is_some());
    let (hooks_run, hooks_skipped): (Vec<_>, _) =
        due.partition(|name| runs_hooks && (*name != AFTER_COMMIT || branch.is_checked_out()));
    if hooks_run.contains(&AFTER_COMMIT) {
        hooks.after_commit(&approved, &checkout, person)?;
    }
    let open = |(push, body): (Push, Body)| {
        let tip = branch.commit.as_ref().filter(|_| proposal.is_none()).unwrap_or(&landing.commit);
        let body = body(dir, &view, &push.offer(dir, &view, &checkout, tip)?)?;
        let body = &PrivateNames::of(dir, &view, &checkout, tip)?.leave_out_of(&body);
        let (title, kept) = (&approved.subject(&checkout.root, wording)?, &dir.path.join("pull-request.md"));
        push.carry_out(dir, tip, &Text { title, body, kept, is_draft: request.is_draft }, person)
    };
    let (pull_request, unopened) = push.zip(request.pull_request_body).map(open).transpose()?.unzip();
    let delivered = Delivered {
        landing,
        steps: proposal.as_ref().map(|proposal| proposal.steps.clone()),
        users_files: if proposal.is_some() { users_files } else { Vec::new() },
        unopened: unopened.flatten(),
        branch: branch.short_name().map(Into::into),
        checkout: checkout.root.clone(),
        checked_again: proposal.as_ref().is_some_and(|proposal| proposal.needs_check()),
        left_in_files: !branch.is_checked_out() && approved.worked_in(&checkout.root) && proposal.is_some(),
        hooks_run,
        hooks_skipped,
        pull_request,
    };
    Ok(Ending::Landed(Box::new(delivered)))
}

fn choose_branch(
    dir: &RunDir,
    (view, approved): (&RunView, &Approved),
    checkout: &Checkout,
    (request, wording): (&Request, Wording),
    person: &dyn Person,
) -> Result<Branch> {
    let asked = Asked { branch: request.branch, pull_request: request.pull_request_body.is_some() };
    let is_latest = |name: &str| side_branch::latest(dir).is_ok_and(|side| side.is_some_and(|side| side.name == name));
    if asked.pull_request
        && asked.branch.is_none_or(is_latest)
        && let Some(pull) = catch_up::as_far_as_known(dir, checkout, person)?
        && !(pull.is_open() || pull.is_merged())
    {
        return Err(pull.closed());
    }
    let current = Branch::of(checkout, approved.tree)?;
    if let Some(branch) = batch_branch::select(dir, &view.manifest.plan, checkout, &current, asked)? {
        return Ok(branch);
    }
    match asked.branch {
        Some(name) => side_branch::select(dir, checkout, &current, name, false),
        None if asked.pull_request => {
            let after_round = side_branch::latest(dir)?.map_or(0, |side| side.last_round);
            let subject = approved.subject(&checkout.root, Wording { after_round, ..wording })?;
            side_branch::for_pull_request(dir, checkout, &current, &subject)
        }
        None => Ok(side_branch::continued(dir, checkout, &current, view.run.follow_up)?.unwrap_or(current)),
    }
}

pub fn place(branch: Option<&str>, checkout: &std::path::Path) -> String {
    format!("{} in {}", branch.unwrap_or("the detached HEAD"), checkout.display())
}
