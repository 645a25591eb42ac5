//! `send --ask`.

use super::Acknowledgement;
use crate::client;
use crate::launch::{self, Prepared};
use crate::output::{self, Outcome};
use crate::present::progress::Progress;
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::ids::{Digest, Id};
use agents_base::{Error, PROGRAM, Result};
use agents_core::prompt::Texts;
use agents_core::roles::RoleId;
use agents_core::wire::Command;
use agents_core::workflow::{Record, State};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Answered<'a> {
    #[serde(flatten)]
    accepted: Acknowledgement,
    answer: &'a str,
}

crate::outputs! { Answered<'_> => ["send"] }

pub fn run(dir: &RunDir, id: &Id, role: RoleId, question: String) -> Result<Outcome> {
    let (asked, earlier) = (Digest::of(&question), Database::read(&dir.database(), Database::history)?.len());
    let duplicate = put(dir, id, &Command::Ask { role: role.clone(), question })?;
    client::follow(dir, None, |live| live.run.roles[&role].inquiry.is_none())?;
    let history = Database::read(&dir.database(), Database::history)?;
    let reply = history[if duplicate { 0 } else { earlier }..].iter().rev().find_map(|record| match record {
        Record::Reply { role: by, question, answer, failed, .. } if *by == role && *question == asked => {
            Some((answer, *failed))
        }
        _ => None,
    });
    let unanswered = |why: &str| {
        let hint = format!("Nothing was changed. Ask again; `{PROGRAM} logs {}` shows what it did.", dir.session());
        Error::external("no_answer", format!("{role} gave no answer: {why}"), hint)
    };
    let (answer, failed) = reply.ok_or_else(|| unanswered("its process ended first."))?;
    let answer = dir.text(answer)?;
    if failed {
        return Err(unanswered(&answer));
    }
    Ok(Outcome::new(Answered { accepted: Acknowledgement::new(dir, id, role, duplicate), answer: &answer }, &answer))
}

/// Gives the command, and brings the team back for it if that is gone. True if it was a repeat.
fn put(dir: &RunDir, id: &Id, command: &Command) -> Result<bool> {
    let role = command.role();
    let (has_team, view) = (launch::has_team(dir), catalog::stored_view(dir)?);
    if has_team {
        if view.run.role(&role)?.is_at_work() {
            output::note(&format!("{role} is at work, and answers when its turn ends."));
        }
        return client::command(dir, id, command);
    }
    // Its team would take the work up again, and a question must not spend that.
    if view.status.state == State::Interrupted {
        let session = dir.session();
        let message = format!("{session} was interrupted in the middle of its work.");
        let hint = format!("Ask after `{PROGRAM} resume {session} --yes`, or after `{PROGRAM} stop {session} --yes`.");
        return Err(Error::refused("run_interrupted", message, hint));
    }
    match Prepared::again(dir, id, command)? {
        None => return Ok(true),
        Some(prepared) if prepared.manifest.plan.headless => prepared.in_foreground(&mut Progress::after(u64::MAX))?,
        Some(prepared) => prepared.in_tmux()?,
    };
    Ok(false)
}
