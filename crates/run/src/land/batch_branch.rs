//! The branch of a batch, which takes its tasks' commits whichever command lands them.

use super::side_branch;
use super::target::Branch;
use crate::store::batch::{self, Target};
use crate::store::run_dir::RunDir;
use agents_base::text::{head, shell_words};
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Plan;
use agents_git::snapshot::Checkout;
use agents_git::{git, history, merge};
use std::path::Path;

fn whole(name: &str) -> String {
    format!("refs/heads/{name}")
}

/// Where a landing was asked to go.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub branch: Option<&'a str>,
    pub pull_request: bool,
}

/// `None` for a run that no batch owns, and once the list is done and its branch merged or gone.
pub fn select(
    dir: &RunDir,
    plan: &Plan,
    checkout: &Checkout,
    current: &Branch,
    asked: Asked,
) -> Result<Option<Branch>> {
    let Some((_, record)) = batch::of(plan) else { return Ok(None) };
    let Some(target) = &record.target else { return Ok(None) };
    let (root, place, tip) = (&checkout.root, target.describe(), target.tip(&checkout.root).ok());
    let is_merged = |tip: &String| {
        current.describe() != place && current.commit.as_ref().is_some_and(|head| merge::holds(checkout, head, tip))
    };
    let is_committed = record.entry_of(&plan.session).is_some_and(|entry| entry.done.is_some());
    let is_elsewhere = asked.branch.is_some_and(|name| name != place);
    let is_over = record.is_settled && (record.lands || tip.as_ref().is_none_or(is_merged));
    if is_committed && (is_over || is_elsewhere) {
        return Ok(None);
    }
    if is_elsewhere || asked.pull_request {
        let message =
            format!("{} is a task of a batch, whose commits go to {place}. Nothing was changed.", plan.session);
        let pushing = format!(" `{PROGRAM} batch {} --pr` pushes that branch.", shell_words(record.arguments()));
        let hint = format!("Leave --branch and --pr out.{}", if record.lands { "" } else { &pushing });
        return Err(Error::refused("batch_owns_run", message, hint));
    }
    if record.lands {
        return target.require_in_place(root, true).map(|()| Some(current.clone()));
    }
    match (&tip, &target.latest) {
        (None, Some(latest)) => return Err(target.gone(latest)),
        _ => target.create(root)?,
    }
    side_branch::select(dir, checkout, current, place, true).map(Some)
}

impl Target {
    pub fn describe(&self) -> &str {
        self.branch.as_deref().unwrap_or("the detached HEAD")
    }

    pub fn gone(&self, latest: &str) -> Error {
        let (place, restore) = (self.describe(), shell_words(["git", "branch", self.describe(), head(latest, 12)]));
        Error::refused(
            "batch_branch_gone",
            format!("The branch {place} is gone, with the tasks that were done on it."),
            format!("`{restore}` brings it back. Or tick the tasks that are done, and give `batch` --restart."),
        )
    }

    /// Refuses if a commit would now go anywhere but where the user asked.
    pub fn require_in_place(&self, root: &Path, lands: bool) -> Result<()> {
        let name = self.describe();
        let (message, hint) = if lands {
            if self.branch.as_deref().unwrap_or_default() == git::line(root, &["branch", "--show-current"])? {
                return Ok(());
            }
            (format!("This list lands on {name}, which is not checked out now."), "Switch back to it")
        } else {
            let place = git::line(root, &["for-each-ref", "--format=%(worktreepath)", &whole(name)])?;
            if place.is_empty() {
                return Ok(());
            }
            let message = format!("{name} is checked out in {place}, and a batch changes no checkout without --land.");
            (message, "Switch to another branch there")
        };
        Err(Error::refused("batch_branch_in_use", message, format!("{hint}, then give the command again.")))
    }

    pub fn tip(&self, root: &Path) -> Result<String> {
        history::commit(root, &self.branch.as_deref().map_or("HEAD".into(), whole))
    }

    /// Makes the branch if it is absent, so that it matters not where the user's `HEAD` goes meanwhile.
    pub fn create(&self, root: &Path) -> Result<()> {
        let Some(name) = self.branch.as_deref().filter(|_| self.tip(root).is_err()) else { return Ok(()) };
        git::line(root, &["update-ref", "-m", &format!("{PROGRAM}: batch"), &whole(name), &self.base, ""]).map(drop)
    }

    /// Takes back a branch that we made and that never moved. Gives whether it did.
    pub fn remove_if_unused(&self, root: &Path) -> bool {
        // Git refuses if it has moved.
        let remove = || git::line(root, &["update-ref", "-d", &whole(self.describe()), &self.base]).is_ok();
        self.latest.is_none() && self.require_in_place(root, false).is_ok() && remove()
    }
}
