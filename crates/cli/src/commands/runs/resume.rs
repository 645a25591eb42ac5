//! `resume` and `continue`.

use super::{Acknowledgement, Idempotency, Target};
use crate::client;
use crate::launch::Prepared;
use crate::output::{self, Outcome};
use crate::plan::LimitArgs;
use crate::present::progress::Progress;
use crate::present::projection::RunStatus;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_core::ids::Id;
use agents_core::wire::Command;
use agents_core::{PROGRAM, Result};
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

crate::outputs! { Resumed => ["resume", "continue", "land"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    confirmed: ContinueArgs,
    #[command(flatten)]
    limits: LimitArgs,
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

pub fn run(Args { confirmed, limits }: &Args) -> Result<Outcome> {
    let dir = confirmed.target.select_as_operator("resume")?;
    let allowance = limits.apply(&catalog::stored_view(&dir)?.run.allowance)?;
    output::confirm(
        confirmed.yes,
        &format!("set {} going again, repeating any delivery that is in doubt", dir.session()),
    )?;
    go_on(&dir, &confirmed.idempotency.id(), &Command::Resume { allowance })
}

pub fn one_more_repair(args: &ContinueArgs) -> Result<Outcome> {
    let dir = args.target.select_as_operator("continue")?;
    output::confirm(args.yes, &format!("allow {} one more repair round", dir.session()))?;
    go_on(&dir, &args.idempotency.id(), &Command::Continue {})
}

/// Gives a command that needs a team, and brings the team back if it is gone: in tmux, or here if it was headless.
pub fn go_on(dir: &RunDir, id: &Id, command: &Command) -> Result<Outcome> {
    let accepted = |duplicate| Acknowledgement::new(dir, id, command.role(), duplicate);
    let going = |duplicate| {
        let words = if duplicate {
            "That was accepted before, and is not repeated.".into()
        } else {
            format!("Going on. Follow it with `{PROGRAM} wait {}`.", dir.session())
        };
        Outcome::new(Resumed { accepted: accepted(duplicate), status: None }, words)
    };
    if crate::launch::has_team(dir) {
        return client::command(dir, id, command).map(going);
    }
    let latest_event = catalog::stored_view(dir)?.recent.last().map_or(0, |event| event.sequence);
    match Prepared::again(dir, id, command)? {
        None => Ok(going(true)),
        Some(prepared) if prepared.manifest.plan.headless => {
            let view = prepared.in_foreground(&mut Progress::after(latest_event))?;
            Ok(super::verdict(view, |status| Resumed { accepted: accepted(false), status: Some(status) }))
        }
        Some(prepared) => prepared.in_tmux().map(|_| going(false)),
    }
}
