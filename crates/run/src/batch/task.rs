//! One task of a batch, from wherever it stands to its commit. Every step can be taken again.

use super::task_process::{Order, interrupted};
use crate::delivery::{self, Ending, Request};
use crate::land::removal;
use crate::operator::require_operator;
use crate::person::Person;
use crate::store::batch::Done;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use crate::{client, launch, steering, trial};
use agents_base::limits::BATCH_MERGE_REPAIRS;
use agents_base::{Error, Result};
use agents_core::provider::Trouble;
use agents_core::view::RunView;
use agents_core::wire::Command;
use agents_core::workflow::{BatchLimit, Hold, Landing, Next, NextCommand, Reason, Role, State};
use agents_evidence::copy::Installed;
use agents_host::signals::{self, Watch};

pub fn carry_out(order: Order, person: &dyn Person) -> Result<Done> {
    require_operator("batch")?;
    let watch = signals::catch();
    let outcome = bring_to_rest(&order, &watch, person).and_then(|dir| commit(&dir, &order, &watch, person));
    outcome.map_err(|error| if watch.interrupted() { interrupted() } else { error })
}

fn look(dir: &RunDir) -> Result<RunView> {
    client::view(dir).map(|view| client::with_approval_checked(dir, view))
}

fn require_wanted(watch: &Watch) -> Result<()> {
    if watch.interrupted() { Err(interrupted()) } else { Ok(()) }
}

/// Starts the task's run, or sets it going again unless it waits for a person.
fn bring_to_rest(order: &Order, watch: &Watch, person: &dyn Person) -> Result<RunDir> {
    if let Some(dir) = catalog::latest_named(&order.plan.session) {
        if launch::has_team(&dir) {
            person.note("Another command is running this task. Waiting for it.");
            while launch::has_team(&dir) {
                require_wanted(watch)?;
                std::thread::sleep(client::STORE_PAUSE);
            }
        }
        delivery::recover(&dir)?;
        change_models(&dir, order)?;
        let view = look(&dir)?;
        if view.run.base.is_some() {
            return go_on(&dir, &view, order, person).map(|()| dir);
        }
        // It was cut off while its worktree was made, before any work.
        launch::end_processes(&dir);
        removal::remove(&dir)?;
    }
    let prepared =
        launch::create_with(order.plan.clone(), &order.brief, true, order.installed.as_deref().map(Installed), person)?;
    let dir = prepared.dir.clone();
    require_wanted(watch)?;
    prepared.in_foreground(&mut *person.progress(0)).map(|_| dir)
}

/// A role that its provider has stopped gets the model that the command names now, if that is a new one.
fn change_models(dir: &RunDir, order: &Order) -> Result<()> {
    let view = catalog::stored_view(dir)?;
    for (id, role) in &view.run.roles {
        let is_stopped = role.trouble().is_some();
        let model = order.plan.roles.get(id).and_then(|spec| spec.model.clone());
        if is_stopped && model.is_some() && model != role.model && model != view.manifest.plan.roles[id].model {
            client::command(
                dir,
                &agents_host::random_id(),
                &Command::Restart { role: id.clone(), model, thinking: None },
            )?;
        }
    }
    Ok(())
}

fn go_on(dir: &RunDir, view: &RunView, order: &Order, person: &dyn Person) -> Result<()> {
    let (status, plan) = (&view.status, &order.plan);
    let only_goes_on = |next: &Next| {
        matches!(next.command, NextCommand::Resume | NextCommand::Batch)
            && next.choice.as_ref().is_none_or(|choice| choice.flag != "--message")
    };
    let needs_no_answer =
        status.next.as_ref().is_some_and(only_goes_on) || status.reason == Some(Reason::RepairRoundLimit);
    if !needs_no_answer || status.state == State::Stopped {
        return Ok(());
    }
    let is_mended =
        status.reason == Some(Reason::CheckBroken) && view.run.checks(&view.manifest.plan) != plan.checking.checks;
    let command = Command::Resume {
        allowance: plan.allowance.clone(),
        checks: is_mended.then(|| plan.checking.checks.clone()),
        edited: status.reason == Some(Reason::ChangedSinceApproval),
        new_environment: false,
    };
    match steering::go_on(dir, &agents_host::random_id(), &command, person) {
        Err(error) if error.code != "limit_not_raised" => Err(error),
        _ => Ok(()),
    }
}

/// Lands the approved run. If the branch has moved against it, a reviewed round resolves that.
fn commit(dir: &RunDir, order: &Order, watch: &Watch, person: &dyn Person) -> Result<Done> {
    let mut repairs = 0;
    loop {
        require_wanted(watch)?;
        let view = look(dir)?;
        let (Some(approval), Some(repository), true) =
            (&view.run.approval, &view.manifest.workspace.repository, view.is_approved())
        else {
            return Err(why_it_waits(&view));
        };
        order.target.require_in_place(&repository.origin, order.lands)?;
        let request = Request { repair: repairs < BATCH_MERGE_REPAIRS, ..Request::default() };
        match delivery::deliver(dir, &request, person) {
            Ok(Ending::Repair(id, command)) => {
                steering::go_on(dir, &id, &command, person)?;
                repairs += 1;
                continue;
            }
            Ok(Ending::Landed(..)) => {}
            // An empty landing is recorded, so that the run counts as finished once its worktree is gone.
            Err(error) if error.code == "nothing_to_land" => {
                let (commit, tree) = (order.target.tip(&repository.origin)?, approval.tree.clone().unwrap_or_default());
                client::command(
                    dir,
                    &agents_host::random_id(),
                    &Command::Land { landing: Landing { commit, tree, result: None } },
                )?;
            }
            Err(error) => return Err(error),
        }
        let landed = catalog::stored_view(dir)?;
        let done = Done::of(&landed).ok_or_else(|| why_it_waits(&landed))?;
        let handed_on = order.installed.as_deref().map(|it| trial::worktree::hand_on(dir, repository, Installed(it)));
        if let Some(Err(error)) = handed_on {
            person.note(&format!("warning: The next task will lack what earlier ones installed. {}", error.message));
        }
        let rescued = removal::remove_spent_worktree(dir, &landed).unwrap_or_default();
        let kept = repository.root.exists().then(|| repository.root.clone());
        return Ok(Done { kept, rescued: rescued.map(|rescued| rescued.folder), ..done });
    }
}

pub fn out_of_money(limit: &BatchLimit) -> Error {
    let hint = format!("Give the command again with --max-cost {}.", limit.cost * 2.0);
    Error::refused(Reason::MaxCost.as_str(), format!("The batch reached its limit of ${}.", limit.cost), hint)
}

fn why_it_waits(view: &RunView) -> Error {
    if let (Some(Hold::Batch { limit }), Some(Reason::MaxCost)) = (&view.run.hold, view.status.reason) {
        return out_of_money(limit);
    }
    let why = view.why_not_approved();
    let waiting = view.status.role.as_ref().and_then(|id| view.run.roles.get(id));
    match view.status.reason {
        // Every other task would be told the same.
        _ if waiting.and_then(Role::trouble) == Some(Trouble::UnsupportedModel) => {
            Error { code: Reason::ModelUnavailable.to_string(), ..why }
        }
        Some(Reason::MaxCost) => Error { hint: "Give the command again with a higher --max-task-cost.".into(), ..why },
        Some(Reason::Undone) => Error { hint: "Reword the task to have it done anew, or tick it.".into(), ..why },
        _ => why,
    }
}
