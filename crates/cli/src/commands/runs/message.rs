//! `send` and `abort`.

use super::{Acknowledgement, Idempotency, Target};
use crate::output::Outcome;
use crate::output::run::NextStep;
use crate::plan;
use crate::present::person::AtTerminal;
use agents_base::limits::MESSAGE_BYTES;
use agents_base::{Result, text};
use agents_core::manifest::Transport;
use agents_core::roles::RoleId;
use agents_core::wire::Command;
use agents_core::workflow::{Delivery, Next, NextCommand};
use agents_host::files;
use agents_run::store::run_dir::RunDir;
use agents_run::{client, delivery};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct Given {
    #[serde(flatten)]
    accepted: Acknowledgement,
    event_sequence: (),
    transport: Transport,
}

#[derive(Serialize, JsonSchema)]
struct Sent {
    #[serde(flatten)]
    given: Given,
    sent: bool,
    delivery: Delivery,
    #[serde(flatten)]
    next: NextStep,
}

#[derive(Serialize, JsonSchema)]
struct Aborted {
    #[serde(flatten)]
    given: Given,
    aborted: bool,
}

crate::outputs! { Sent => ["send"], Aborted => ["abort"] }

#[derive(clap::Args)]
pub struct SendArgs {
    #[command(flatten)]
    target: Target,
    /// Who gets it
    #[arg(long, default_value = "implementer")]
    role: RoleId,
    /// The message
    #[arg(long, value_name = "TEXT", required_unless_present = "message_file", allow_hyphen_values = true)]
    message: Option<String>,
    /// Read the message from a file; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "message")]
    message_file: Option<PathBuf>,
    /// Ask a read-only question and print the answer; it opens no round, and an approval stands
    #[arg(long, conflicts_with = "delivery")]
    ask: bool,
    /// Whether a working role sees it before its next model call, or when it is about to finish
    #[arg(long, default_value = "steer", value_parser = plan::one_of::<Delivery>(Delivery::NAMES))]
    delivery: Delivery,
    #[command(flatten)]
    idempotency: Idempotency,
}

#[derive(clap::Args)]
pub struct AbortArgs {
    #[command(flatten)]
    target: Target,
    /// Whose turn to stop
    #[arg(long)]
    role: RoleId,
    #[command(flatten)]
    idempotency: Idempotency,
}

fn give(dir: &RunDir, idempotency: &Idempotency, command: &Command) -> Result<Given> {
    let id = idempotency.id();
    let accepted = Acknowledgement::new(dir, &id, command.role(), client::command(dir, &id, command)?);
    Ok(Given { accepted, event_sequence: (), transport: dir.manifest()?.plan.transport })
}

pub fn send(args: SendArgs) -> Result<Outcome> {
    let dir = args.target.named().select_as_operator("send")?;
    let message = match &args.message_file {
        Some(path) => files::read_user_text("message", path, MESSAGE_BYTES)?,
        None => args.message.unwrap_or_default(),
    };
    text::check("message", &message, MESSAGE_BYTES)?;
    if args.ask {
        return super::ask::run(&dir, &args.idempotency.id(), args.role, message);
    }
    delivery::before_message(&dir, &AtTerminal::UNASKED)?;
    let command = Command::Send { role: args.role.clone(), text: message, delivery: args.delivery };
    let session = dir.session().parse()?;
    let next = (!dir.is_running()).then(|| Next::on(NextCommand::Resume, &session).confirmed());
    let given = give(&dir, &args.idempotency, &command)?;
    let words = match &next {
        _ if given.accepted.duplicate => "That message was sent before, and is not repeated.".into(),
        None => format!("Sent to {}.", args.role),
        Some(next) => format!("Stored for {}. The run has no process, so go on with: {next}", args.role),
    };
    Ok(Outcome::new(Sent { given, sent: true, delivery: args.delivery, next: next.into() }, words))
}

pub fn abort(args: AbortArgs) -> Result<Outcome> {
    let dir = args.target.named().select_as_operator("abort")?;
    let data =
        Aborted { given: give(&dir, &args.idempotency, &Command::Abort { role: args.role.clone() })?, aborted: true };
    Ok(Outcome::new(
        data,
        format!("Aborted the turn of {}. `resume` sets it going again, with or without --message.", args.role),
    ))
}
