//! `send` and `abort`.

use super::{Idempotency, Target, acknowledgement};
use crate::files;
use crate::output::Outcome;
use crate::present::projection::merged;
use crate::store::run_dir::RunDir;
use crate::{client, plan};
use agents_core::limits::MESSAGE_BYTES;
use agents_core::roles::RoleId;
use agents_core::wire::Command;
use agents_core::workflow::Delivery;
use agents_core::{PROGRAM, Result, text};
use serde_json::{Value, json};
use std::path::PathBuf;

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

fn give(dir: &RunDir, idempotency: &Idempotency, command: &Command, more: Value) -> Result<Value> {
    let id = idempotency.id();
    let accepted = acknowledgement(dir, &id, command, client::command(dir, &id, command)?);
    Ok(merged(merged(accepted, more), json!({"event_sequence": null, "transport": dir.manifest()?.plan.transport})))
}

pub fn send(args: SendArgs) -> Result<Outcome> {
    let dir = args.target.select_as_operator("send")?;
    let message = match &args.message_file {
        Some(path) => files::read_user_text("message", path, MESSAGE_BYTES)?,
        None => args.message.unwrap_or_default(),
    };
    text::check("message", &message, MESSAGE_BYTES)?;
    let command = Command::Send { role: args.role.clone(), text: message, delivery: args.delivery };
    let next = (!dir.is_running()).then(|| format!("{PROGRAM} resume {} --yes", dir.session()));
    let data = give(&dir, &args.idempotency, &command, json!({"sent": true, "delivery": args.delivery, "next": next}))?;
    let words = match next {
        _ if data["duplicate"] == true => "That message was sent before, and is not repeated.".into(),
        None => format!("Sent to {}.", args.role),
        Some(next) => format!("Stored for {}. The run has no process, so go on with: {next}", args.role),
    };
    Ok(Outcome::new(data, words))
}

pub fn abort(args: AbortArgs) -> Result<Outcome> {
    let dir = args.target.select_as_operator("abort")?;
    let data = give(&dir, &args.idempotency, &Command::Abort { role: args.role.clone() }, json!({"aborted": true}))?;
    Ok(Outcome::new(data, format!("Aborted the turn of {}. `send` or `resume` sets it going again.", args.role)))
}
