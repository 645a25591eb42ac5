//! Which branch a batch's commits go to.

use super::Batch;
use crate::land::pull_request::Destination;
use crate::land::target::common_dir;
use crate::store::batch::{self, Record, Target};
use agents_base::text::shell_words;
use agents_base::{Error, Result};
use agents_git::snapshot::Checkout;
use agents_git::{git, history, merge};

/// Where the commits go, as git has it now. It changes no branch.
pub fn choose(batch: &Batch, lands: bool) -> Result<Target> {
    let (root, record) = (&batch.root, &batch.record);
    let checkout = Checkout::open(root, "/dev/null".as_ref())?.disposable()?;
    let head = history::commit(root, "HEAD")?;
    let current = checkout.position()?.1.map(|name| name.trim_start_matches("refs/heads/").to_owned());
    let new = || {
        let branch = if lands { current.clone() } else { Some(new_name(batch)?) };
        Ok(Target { branch, from: current.clone(), base: head.clone(), latest: None, url: None })
    };
    let Some(earlier) = &record.target else { return new() };
    if record.lands != lands {
        return Err(begun_otherwise(earlier, record.lands));
    }
    if batch.is_complete() {
        return Ok(earlier.clone());
    }
    if lands {
        return if record.is_settled { new() } else { earlier.require_in_place(root, true).map(|()| earlier.clone()) };
    }
    let is_merged = |commit: &String| merge::holds(&checkout, &head, commit);
    if let Some(base) = record.is_settled.then(|| merged_base(batch, earlier)).flatten() {
        let base = if history::is_ancestor(&checkout, &base, &head) { head.clone() } else { base };
        return Ok(Target { base, from: earlier.from.clone(), ..new()? });
    }
    // A run that is under way would bring its base's commits along to any other.
    let is_needed = record.has_runs_under_way() || !earlier.latest.iter().all(is_merged);
    let is_anothers = || claims(batch).iter().any(|(name, _)| name == earlier.describe());
    let kept = |target: Target| earlier.require_in_place(root, false).map(|()| target);
    match (earlier.tip(root).ok(), &earlier.latest) {
        (Some(_), _) if !is_needed && is_anothers() => new(),
        (Some(tip), _) if record.is_settled && is_merged(&tip) && asked(record).is_none() => new(),
        (Some(tip), _) if record.is_settled => kept(Target { base: tip, ..earlier.clone() }),
        (Some(_), _) => kept(earlier.clone()),
        (None, Some(latest)) if !record.is_settled && !is_merged(latest) => Err(earlier.gone(latest)),
        (None, None) if is_needed => Ok(earlier.clone()),
        (None, _) => new(),
    }
}

/// The tip of the branch that its pull request was merged into, if the host says so.
fn merged_base(batch: &Batch, earlier: &Target) -> Option<String> {
    let destination = Destination::of(&batch.root, earlier.describe(), earlier.from.as_deref()).ok()?;
    let pull = destination.look(Some(earlier.url.as_ref()?)).ok()?.filter(|pull| pull.is_merged())?;
    destination.fetch_base(&pull).ok()
}

fn begun_otherwise(earlier: &Target, lands: bool) -> Error {
    let (place, restart) = (earlier.describe(), "Or tick the tasks that are done, and add --restart.");
    let (was, hint) = match lands {
        true => ("with", format!("Add --land. {restart}")),
        false => ("without", format!("Leave --land out, and then `git merge {}`. {restart}", shell_words([place]))),
    };
    Error::refused("batch_begun_otherwise", format!("This list was begun {was} --land, on {place}."), hint)
}

fn asked(record: &Record) -> Option<&str> {
    record.settings.as_ref()?.key.branch.as_deref()
}

/// The branches of this repository's other batches, whether or not git has them now. With each, whether work for it
/// is under way.
fn claims(batch: &Batch) -> Vec<(String, bool)> {
    let repository = common_dir(&batch.root);
    let is_here = |record: &Record, target: &Target| match &record.settings {
        Some(settings) => settings.key.root == batch.root || common_dir(&settings.key.root) == repository,
        None => history::commit(&batch.root, &target.base).is_ok(),
    };
    let claim = |record: Record| {
        let target = record.target.as_ref().filter(|target| !record.lands && is_here(&record, target))?;
        Some((target.branch.clone()?, record.has_runs_under_way()))
    };
    batch::all().filter(|(home, _)| home.path != batch.home.path).filter_map(|(_, record)| claim(record)).collect()
}

fn new_name(batch: &Batch) -> Result<String> {
    let (root, list, asked, claims) = (&batch.root, &batch.name, asked(&batch.record), claims(batch));
    let listing = git::line(root, &["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"])?;
    let claimed = claims.iter().filter(|(_, is_under_way)| *is_under_way || asked.is_none()).map(|(name, _)| &**name);
    // One branch cannot lie in another, and a disk may ignore case.
    let folder = |name: &str| format!("{}/", name.to_lowercase());
    let taken: Vec<_> = listing.lines().map(history::branch_of).chain(claimed).map(folder).collect();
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
            format!("The branch {name} exists, or clashes with another, or is another batch's."),
            hint,
        ));
    }
    Ok(name.into())
}
