//! `resume` and `continue`.

use super::{Acknowledgement, Idempotency, Target};
use crate::output::{self, Outcome};
use crate::plan::LimitArgs;
use crate::present::concerns;
use crate::present::person::AtTerminal;
use crate::present::projection::RunStatus;
use agents_base::ids::Id;
use agents_base::limits::REASON_BYTES;
use agents_base::{PROGRAM, Result, text};
use agents_core::options::CheckLayer;
use agents_core::wire::Command;
use agents_core::workflow::Stage;
use agents_run::client;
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

pub fn run(Args { confirmed, limits, check }: &Args) -> Result<Outcome> {
    let dir = confirmed.target.named().select_as_operator("resume")?;
    let view = catalog::stored_view(&dir)?;
    let allowance = limits.apply(&view.run.allowance)?;
    CheckLayer { checks: Some(check.clone()), ..CheckLayer::default() }.check()?;
    let checks = (!check.is_empty()).then(|| check.clone());
    let edited = steering::needs_new_review(&dir, &view)?;
    let action = match (&checks, edited) {
        (Some(checks), _) => format!("check {} with {} from now on", dir.session(), checks.join("; ")),
        (None, true) => format!("have the files of {} checked and reviewed as they are now", dir.session()),
        (None, false) => format!("set {} going again, repeating any delivery that is in doubt", dir.session()),
    };
    output::confirm(confirmed.yes, &action)?;
    go_on(&dir, &confirmed.idempotency.id(), &Command::Resume { allowance, checks, edited, new_environment: false })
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
    give(&dir, &confirmed.idempotency.id(), &Command::Accept { reason: reason.clone() }, true)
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
    give(dir, id, command, false)
}

/// With `until_rest`, a run in tmux is followed to its outcome too.
fn give(dir: &RunDir, id: &Id, command: &Command, until_rest: bool) -> Result<Outcome> {
    let accepted = |duplicate| Acknowledgement::new(dir, id, command.role(), duplicate);
    let outcome = |view| super::verdict(view, |status| Resumed { accepted: accepted(false), status: Some(status) });
    let going = |duplicate| {
        let words = if duplicate {
            "That was accepted before, and is not repeated.".into()
        } else if until_rest {
            let view = client::follow(dir, None, |live| !live.status.state.is_moving())?;
            return view.map_or_else(|| client::view(dir), Ok).map(outcome);
        } else {
            format!("Going on. Follow it with `{PROGRAM} wait {}`.", dir.session())
        };
        Ok(Outcome::new(Resumed { accepted: accepted(duplicate), status: None }, words))
    };
    match steering::go_on(dir, id, command, &AtTerminal::UNASKED)? {
        Going::Repeat => going(true),
        Going::Elsewhere => going(false),
        Going::Rested(view) => Ok(outcome(*view)),
    }
}
