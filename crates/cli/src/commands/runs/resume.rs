//! `resume` and `continue`.

use super::{Acknowledgement, Idempotency, Target};
use crate::output::{self, Outcome};
use crate::plan::LimitArgs;
use crate::present::concerns;
use crate::present::person::AtTerminal;
use crate::present::projection::RunStatus;
use agents_base::ids::Id;
use agents_base::limits::{MESSAGE_BYTES, REASON_BYTES};
use agents_base::{PROGRAM, Result, text};
use agents_core::options::CheckLayer;
use agents_core::roles::RoleId;
use agents_core::wire::Command;
use agents_core::workflow::Stage;
use agents_run::client;
use agents_run::delivery::{self, TakenFeedback};
use agents_run::steering::{self, Going};
use agents_run::store::catalog;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

/// A headless run is supervised by the command that sets it going, which then also gives its status.
#[derive(Serialize, JsonSchema)]
struct Resumed {
    #[serde(flatten)]
    accepted: Acknowledgement,
    #[serde(flatten)]
    status: Option<RunStatus>,
    /// With `--from-pr`.
    #[serde(skip_serializing_if = "Option::is_none")]
    feedback: Option<TakenFeedback>,
}

crate::outputs! { Resumed => ["resume", "continue", "accept", "land", "restart"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    confirmed: ContinueArgs,
    #[command(flatten)]
    limits: LimitArgs,
    /// Replace the run's checks, keeping its base and its work; repeatable
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// First send this: an answer, a correction, or a follow-up to an approved change
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Who gets the message [default: implementer]
    #[arg(long, requires = "message")]
    role: Option<RoleId>,
    /// Open a round on the pull request's new comments and failed checks; nothing is pushed
    #[arg(long)]
    from_pr: bool,
}

#[derive(clap::Args)]
pub struct AcceptArgs {
    #[command(flatten)]
    confirmed: ContinueArgs,
    /// Why; it goes into the receipt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

#[derive(clap::Args)]
pub struct ContinueArgs {
    #[command(flatten)]
    target: Target,
    /// Do not ask
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    idempotency: Idempotency,
}

pub fn run(Args { confirmed, limits, check, message, role, from_pr }: &Args) -> Result<Outcome> {
    let (dir, id) = (confirmed.target.named().select_as_operator("resume")?, confirmed.idempotency.id());
    message.iter().try_for_each(|message| text::check("message", message, MESSAGE_BYTES))?;
    CheckLayer { checks: Some(check.clone()), ..CheckLayer::default() }.check()?;
    let mut allowance = limits.apply(&catalog::stored_view(&dir)?.run.allowance)?;
    let (person, role) = (&AtTerminal { yes: confirmed.yes }, role.clone().unwrap_or_else(RoleId::implementer));
    delivery::settle(&dir, person)?;
    let feedback = from_pr.then(|| delivery::take_feedback(&dir, person)).transpose()?;
    let has_news = feedback.as_ref().is_some_and(|feedback| !feedback.is_empty());
    let view = catalog::stored_view(&dir)?;
    if let Some(said) = feedback.as_ref().map(TakenFeedback::describe) {
        if !has_news && message.is_none() {
            let next = crate::present::text::next(&view).map(|next| format!("\nNext: {next}")).unwrap_or_default();
            let accepted = Acknowledgement::new(&dir, &id, role, false);
            return Ok(Outcome::new(Resumed { accepted, status: None, feedback }, said + &next));
        }
        output::note(&said);
    }
    let checks = (!check.is_empty()).then(|| check.clone());
    // A message to the implementer opens a round, which looks at the files as they are.
    let edited = !(message.is_some() && role.is_implementer()) && steering::needs_new_review(&dir, &view)?;
    let action = match (&checks, edited) {
        (Some(checks), _) => format!("check {} with {} from now on", dir.session(), checks.join("; ")),
        (None, true) => format!("have the files of {} checked and reviewed as they are now", dir.session()),
        (None, false) if message.is_some() => format!("give {role} that message, and set {} going", dir.session()),
        (None, false) => format!("set {} going again, repeating any delivery that is in doubt", dir.session()),
    };
    output::confirm(confirmed.yes || has_news, &action)?;
    if let Some(message) = message {
        delivery::before_message(&dir, person)?;
        client::command(&dir, &id.derive("message"), &steering::message(role, message.clone()))?;
    }
    let run = catalog::stored_view(&dir)?.run;
    // Who tells the implementer what to do has allowed it the round to do that in.
    let is_same_limit = allowance.max_repair_rounds == run.allowance.max_repair_rounds;
    if (message.is_some() || has_news) && run.stage == Stage::RepairLimit && is_same_limit {
        allowance.max_repair_rounds = run.limit_for_one_more_repair();
    }
    give(&dir, &id, &Command::Resume { allowance, checks, edited, new_environment: false }, false, feedback)
}

pub fn accept(AcceptArgs { confirmed, reason }: &AcceptArgs) -> Result<Outcome> {
    let dir = confirmed.target.named().select_one_that("accept", |view| view.run.stage == Stage::Concerns)?;
    reason.iter().try_for_each(|reason| text::check("reason", reason, REASON_BYTES))?;
    let view = catalog::stored_view(&dir)?;
    if view.run.stage == Stage::Concerns {
        steering::require_as_reviewed(&dir, &view)?;
        let mut waiting = concerns::in_full(&dir, &view)?;
        waiting.retain(|concern| concern.blocking && concern.waived_by.is_none());
        let action = format!(
            "approve {} in spite of:\n{}\nThe receipt names you as having waived that",
            dir.session(),
            concerns::list(&waiting)
        );
        output::confirm(confirmed.yes, &action)?;
    }
    give(&dir, &confirmed.idempotency.id(), &Command::Accept { reason: reason.clone() }, true, None)
}

pub fn carry_on(args: &ContinueArgs) -> Result<Outcome> {
    let dir = args.target.named().select_as_operator("continue")?;
    let action = match catalog::stored_view(&dir)?.run.stage {
        Stage::PlanApproval => format!("accept the plan of {}, and let it be carried out", dir.session()),
        _ => format!("allow {} one more repair round", dir.session()),
    };
    output::confirm(args.yes, &action)?;
    go_on(&dir, &args.idempotency.id(), &Command::Continue {})
}

/// Gives a command that needs a team, and brings the team back if it is gone: in tmux, or here if it was headless.
pub fn go_on(dir: &RunDir, id: &Id, command: &Command) -> Result<Outcome> {
    give(dir, id, command, false, None)
}

/// With `until_rest`, a run in tmux is followed to its outcome too.
fn give(
    dir: &RunDir,
    id: &Id,
    command: &Command,
    until_rest: bool,
    feedback: Option<TakenFeedback>,
) -> Result<Outcome> {
    let accepted = |duplicate| Acknowledgement::new(dir, id, command.role(), duplicate);
    let resumed = |duplicate, status| Resumed { accepted: accepted(duplicate), status, feedback: feedback.clone() };
    let outcome = |view| super::verdict(view, |status| resumed(false, Some(status)));
    let going = |duplicate| {
        let words = if duplicate {
            "That was accepted before, and is not repeated.".into()
        } else if until_rest {
            let view = client::follow(dir, None, |live| !live.status.state.is_moving())?;
            return view.map_or_else(|| client::view(dir), Ok).map(outcome);
        } else {
            format!("Going on. Follow it with `{PROGRAM} wait {}`.", dir.session())
        };
        Ok(Outcome::new(resumed(duplicate, None), words))
    };
    match steering::go_on(dir, id, command, &AtTerminal::UNASKED)? {
        Going::Repeat => going(true),
        Going::Elsewhere => going(false),
        Going::Rested(view) => Ok(outcome(*view)),
    }
}
