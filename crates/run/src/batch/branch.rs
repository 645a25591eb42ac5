//! The branch that a batch's commits go to.

use super::Batch;
use super::record::Target;
use agents_base::text::head;
use agents_base::{Error, PROGRAM, Result};
use agents_git::history::is_ancestor;
use agents_git::snapshot::Checkout;
use agents_git::{git, history};
use std::path::Path;

fn whole(name: &str) -> String {
    format!("refs/heads/{name}")
}

/// Where the commits go, as git has it now. It changes nothing.
pub fn choose(batch: &Batch, asked: Option<&str>, lands: bool) -> Result<Target> {
    let (root, record) = (&batch.root, &batch.record);
    let checkout = Checkout::open(root, "/dev/null".as_ref())?.disposable()?;
    let head_commit = history::commit(root, "HEAD")?;
    let current = checkout.position()?.1.map(|name| name.trim_start_matches("refs/heads/").to_owned());
    let anew = |branch| Target { branch, from: current.clone(), base: head_commit.clone(), latest: None };
    let new = || Ok(anew(if lands { current.clone() } else { Some(new_name(root, asked, &batch.name)?) }));
    let Some(earlier) = &record.target else { return new() };
    let place = earlier.branch.as_deref().unwrap_or("the detached HEAD");
    let restart = "Or tick the tasks that are done, and add --restart.";
    if record.lands != lands {
        let (was, hint) = match lands {
            true => ("without", format!("Leave --land out, and then `git merge {place}`. {restart}")),
            false => ("with", format!("Add --land. {restart}")),
        };
        return Err(Error::refused(
            "batch_begun_otherwise",
            format!("This list was begun {was} --land, on {place}."),
            hint,
        ));
    }
    if batch.is_complete() {
        return Ok(earlier.clone());
    }
    if lands {
        return match record.is_settled {
            true => new(),
            false if earlier.branch == current => Ok(earlier.clone()),
            false => Err(not_on(place)),
        };
    }
    let tip = git::resolve(root, &whole(place))?;
    let is_merged = |commit: &String| is_ancestor(&checkout, commit, &head_commit);
    match (tip, &earlier.latest) {
        (Some(tip), _) if record.is_settled && is_merged(&tip) && asked.is_none() => new(),
        (Some(tip), _) if record.is_settled => {
            require_aside(root, place).map(|()| Target { base: tip, ..earlier.clone() })
        }
        (Some(_), _) => require_aside(root, place).map(|()| earlier.clone()),
        (None, Some(latest)) if !record.is_settled && !is_merged(latest) => {
            let message = format!("The branch {place} is gone, with the tasks that were done on it.");
            Err(Error::refused(
                "batch_branch_gone",
                message,
                format!("`git branch {place} {}` brings it back. {restart}", head(latest, 12)),
            ))
        }
        // A run that is under way would bring its base's commits along to any other.
        (None, None) if record.tasks.iter().any(|entry| entry.done.is_none() && entry.run().is_some()) => {
            Ok(earlier.clone())
        }
        (None, _) => new(),
    }
}

fn not_on(branch: &str) -> Error {
    let message = format!("This list lands on {branch}, which is not checked out now.");
    Error::refused("batch_branch_in_use", message, "Switch back to it, then give the command again.")
}

fn new_name(root: &Path, asked: Option<&str>, list: &str) -> Result<String> {
    let listing = git::line(root, &["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"])?;
    // One branch cannot lie in another, and a disk may ignore case.
    let folder = |name: &str| format!("{}/", name.to_lowercase());
    let taken: Vec<_> = listing.lines().map(|whole| folder(history::branch_of(whole))).collect();
    let is_free =
        |name: &str| taken.iter().all(|other| !other.starts_with(&folder(name)) && !folder(name).starts_with(other));
    let Some(name) = asked else {
        let names = [format!("batch-{list}")].into_iter().chain((2..).map(|number| format!("batch-{list}-{number}")));
        return Ok(names.into_iter().find(|name| is_free(name)).expect("names never run out"));
    };
    if git::line(root, &["check-ref-format", "--branch", name]).ok().as_deref() != Some(name) || name == "@" {
        return Err(Error::refused(
            "invalid_branch",
            format!("Git allows no branch called {name:?}."),
            "Choose a name such as night/todo.",
        ));
    } else if !is_free(name) {
        let hint = "Choose another name, or switch to that branch and use --land.";
        return Err(Error::refused(
            "branch_exists",
            format!("The branch {name} exists, or one that clashes with it."),
            hint,
        ));
    }
    Ok(name.into())
}

fn require_aside(root: &Path, name: &str) -> Result<()> {
    let place = git::line(root, &["for-each-ref", "--format=%(worktreepath)", &whole(name)])?;
    if place.is_empty() {
        return Ok(());
    }
    let message = format!("{name} is checked out in {place}, and a batch changes no checkout without --land.");
    Err(Error::refused("batch_branch_in_use", message, "Switch to another branch there, then give the command again."))
}

impl Target {
    /// Refuses if a commit would now go anywhere but where the user asked.
    pub fn require_in_place(&self, root: &Path, lands: bool) -> Result<()> {
        let current = git::line(root, &["branch", "--show-current"])?;
        match &self.branch {
            Some(name) if !lands => require_aside(root, name),
            branch if branch.as_deref().unwrap_or_default() == current => Ok(()),
            branch => Err(not_on(branch.as_deref().unwrap_or("the detached HEAD"))),
        }
    }

    pub fn tip(&self, root: &Path) -> Result<String> {
        history::commit(root, &self.branch.as_deref().map_or("HEAD".into(), whole))
    }

    /// Makes the branch if it is absent, so that it matters not where the user's `HEAD` goes meanwhile.
    pub fn create(&self, root: &Path) -> Result<()> {
        let Some(name) = self.branch.as_deref().filter(|_| self.tip(root).is_err()) else { return Ok(()) };
        git::line(root, &["update-ref", "-m", &format!("{PROGRAM}: batch"), &whole(name), &self.base, ""]).map(drop)
    }

    /// Takes back a branch that we made and that never moved.
    pub fn remove_if_unused(&self, root: &Path) {
        if let Some(name) =
            self.branch.as_deref().filter(|name| self.latest.is_none() && require_aside(root, name).is_ok())
        {
            // Git refuses if it has moved.
            let _ = git::line(root, &["update-ref", "-d", &whole(name), &self.base]);
        }
    }
}
