//! Sets a run going again, and the rules on when a person may.

use crate::client;
use crate::launch::{self, Prepared};
use crate::person::Person;
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::ids::{Digest, Id};
use agents_base::{Error, PROGRAM, Result};
use agents_core::prompt::Texts;
use agents_core::roles::{Model, RoleId};
use agents_core::view::RunView;
use agents_core::wire::Command;
use agents_core::workflow::{Delivery, Record, Stage, State};
use agents_git::{git, history};

/// What came of a command that needs a team.
pub enum Going {
    /// It was accepted before under this id.
    Repeat,
    /// Other processes carry the run on.
    Elsewhere,
    /// The run went on in this process, until it no longer moved.
    Rested(Box<RunView>),
}

pub fn message(role: RoleId, text: String) -> Command {
    Command::Send { role, text, delivery: Delivery::Steer }
}

/// Gives a command that needs a team, and brings the team back if it is gone: in tmux, or here if it was headless.
pub fn go_on(dir: &RunDir, id: &Id, command: &Command, person: &dyn Person) -> Result<Going> {
    if launch::has_team(dir) {
        return Ok(if client::command(dir, id, command)? { Going::Repeat } else { Going::Elsewhere });
    }
    let latest_event = catalog::stored_view(dir)?.recent.last().map_or(0, |event| event.sequence);
    bring_back(dir, id, command, person, latest_event)
}

/// `person` is shown the events after `seen`.
fn bring_back(dir: &RunDir, id: &Id, command: &Command, person: &dyn Person, seen: u64) -> Result<Going> {
    let was_shelved = launch::unshelve(dir, person)?;
    match Prepared::again(dir, id, command)? {
        None => Ok(Going::Repeat),
        Some(prepared) if prepared.manifest.plan.headless => {
            let view = prepared.in_foreground(&mut *person.progress(seen))?;
            if was_shelved && view.is_landed() {
                // If this fails, `clean` still removes it.
                let _ = crate::land::removal::remove_spent_worktree(dir, &view);
            }
            Ok(Going::Rested(view.into()))
        }
        Some(prepared) => prepared.in_tmux().map(|_| Going::Elsewhere),
    }
}

/// Whether `resume` must have the files checked and reviewed as they now are.
pub fn needs_new_review(dir: &RunDir, view: &RunView) -> Result<bool> {
    let edited = was_edited_since_review(dir, view)?;
    if edited && !view.manifest.plan.writes() {
        require_same_base(view)?;
    }
    Ok(edited)
}

/// A waiver is of the files that were reviewed.
pub fn require_as_reviewed(dir: &RunDir, view: &RunView) -> Result<()> {
    if was_edited_since_review(dir, view)? {
        let message = "The files have changed since they were reviewed, so there is nothing to accept yet.";
        let hint = format!("Have them checked and reviewed: {PROGRAM} resume {} --yes", dir.session());
        return Err(Error::refused("changed_since_review", message, hint));
    }
    Ok(())
}

fn was_edited_since_review(dir: &RunDir, view: &RunView) -> Result<bool> {
    let is_reviewed = matches!(view.run.stage, Stage::Ready | Stage::Concerns | Stage::ChangesRequested)
        && !view.is_landed()
        && view.manifest.plan.reviewed_commit().is_none();
    let Some(repository) = view.manifest.workspace.repository.as_ref().filter(|_| is_reviewed) else {
        return Ok(false);
    };
    Ok(Some(&crate::custody::look(dir, repository)?) != view.run.tree())
}

/// After a rebase, a merge or a switch, the files measured from a review's base would hold other people's commits.
fn require_same_base(view: &RunView) -> Result<()> {
    let root = view.manifest.workspace.checkout();
    let before = view.run.candidate.as_ref().and_then(|candidate| candidate.head.clone());
    let now = git::resolve(root, "HEAD^{commit}")?;
    let fork_point = |head: &Option<String>| head.as_ref().and_then(|head| history::fork_point(root, head).ok());
    if before == now || fork_point(&before) == fork_point(&now) {
        return Ok(());
    }
    let message = "The branch no longer begins where it did, so this review's base is out of date.";
    Err(Error::refused("base_moved", message, format!("Give `{PROGRAM} review` again.")))
}

/// The role's new model, if a provider or an id is given. With `look_up`, Pi must list it.
pub fn model_for_restart(
    dir: &RunDir,
    view: &RunView,
    role: &RoleId,
    [provider, id]: [&Option<String>; 2],
    look_up: bool,
) -> Result<Option<Model>> {
    let is_new = provider.is_some() || id.is_some();
    if !view.running && (view.run.end.is_some() || !is_new) {
        let hint = format!("`{PROGRAM} resume {} --yes` starts every role again.", dir.session());
        return Err(Error::refused("not_running", format!("{} is not running.", dir.session()), hint));
    }
    let present = view.run.role(role)?.model.as_ref();
    let part = |given: &Option<String>, kept: Option<&String>| given.as_ref().or(kept).cloned().unwrap_or_default();
    let (provider, id) =
        (part(provider, present.map(|model| &model.provider)), part(id, present.map(|model| &model.model)));
    let model = is_new.then(|| Model::new(&provider, &id)).transpose()?;
    crate::resources::verify_resources(&view.manifest.plan, role)?;
    if model.is_some() && look_up {
        let mut only = view.manifest.plan.clone();
        only.roles.retain(|id, _| id == role);
        only.roles.values_mut().for_each(|spec| spec.model = model.clone());
        crate::resources::check_models(&only)?;
    }
    Ok(model)
}

/// Puts a read-only question to a role. Gives its answer, and whether it had been asked before under this id.
pub fn ask(dir: &RunDir, id: &Id, role: RoleId, question: String, person: &dyn Person) -> Result<(String, bool)> {
    let (asked, earlier) = (Digest::of(&question), Database::read(&dir.database(), Database::history)?.len());
    let duplicate = put(dir, id, &Command::Ask { role: role.clone(), question }, person)?;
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
    Ok((answer, duplicate))
}

/// Gives the command, and brings the team back for it if that is gone. True if it was a repeat.
fn put(dir: &RunDir, id: &Id, command: &Command, person: &dyn Person) -> Result<bool> {
    let role = command.role();
    let (has_team, view) = (launch::has_team(dir), catalog::stored_view(dir)?);
    if has_team {
        if view.run.role(&role)?.is_at_work() {
            person.note(&format!("{role} is at work, and answers when its turn ends."));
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
    bring_back(dir, id, command, person, u64::MAX).map(|going| matches!(going, Going::Repeat))
}
