//! Brings a run's side branch up to what has become of its pull request. Nothing is pushed or posted.

use crate::github::pull::Pull;
use crate::land::pull_request::Destination;
use crate::land::side_branch;
use crate::land::target::{self, Branch, SideBranch};
use crate::person::Person;
use crate::store::run_dir::RunDir;
use agents_base::text::shell_words;
use agents_base::{Error, Result};
use agents_git::history::is_ancestor;
use agents_git::snapshot::Checkout;
use agents_git::{git, merge};
use agents_host::process;

/// The run's latest branch, unless that is merged or a batch's.
pub fn open_branch(dir: &RunDir) -> Result<Option<SideBranch>> {
    let is_own = crate::store::batch::of(&dir.manifest()?.plan).and_then(|(_, record)| record.target?.branch);
    Ok(side_branch::latest(dir)?.filter(|side| side.merged.is_none() && is_own.as_ref() != Some(&side.name)))
}

/// Notes a merge, and takes the commits that others have pushed.
pub fn with_host(dir: &RunDir, checkout: &Checkout, side: &SideBranch) -> Result<Option<Pull>> {
    let destination = Destination::of(&checkout.root, &side.name, side.from.as_deref())?;
    let Some(pull) = destination.look(side.url.as_deref())? else { return Ok(None) };
    let merged = pull.is_merged().then(|| destination.fetch_base(&pull)).transpose()?;
    side_branch::update(dir, &side.name, |side| (side.url, side.merged) = (Some(pull.url.clone()), merged))?;
    if pull.is_open() && side.tip(checkout)?.as_ref() != Some(&pull.head_ref_oid) {
        follow(dir, checkout, side, &destination)?;
    }
    Ok(Some(pull))
}

/// As [`with_host`], for work that can go on without it. The last fetch may still show that the branch is merged.
pub fn as_far_as_known(dir: &RunDir, checkout: &Checkout, person: &dyn Person) -> Result<Option<Pull>> {
    let Some(side) = open_branch(dir)? else { return Ok(None) };
    match with_host(dir, checkout, &side) {
        Ok(Some(pull)) => return Ok(Some(pull)),
        Err(error) if side.url.is_some() => {
            person.note(&format!("warning: What has become of the pull request is not known. {}", error.message));
        }
        _ => {}
    }
    let base = Destination::of(&checkout.root, &side.name, side.from.as_deref()).ok().and_then(|it| it.fetched_base());
    let merged = base.zip(side.tip(checkout)?.or(side.pushed)).filter(|(base, tip)| merge::holds(checkout, base, tip));
    merged.map_or(Ok(()), |(base, _)| side_branch::update(dir, &side.name, |side| side.merged = Some(base)))?;
    Ok(None)
}

fn follow(dir: &RunDir, checkout: &Checkout, side: &SideBranch, destination: &Destination) -> Result<()> {
    let (theirs, current) = (&destination.fetch_branch()?, Branch::of(checkout, "")?);
    let branch = side_branch::select(dir, checkout, &current, &side.name, false)?;
    let Some(ours) = side.tip(checkout)?.filter(|ours| ours != theirs) else {
        return side_branch::advance(dir, checkout, &branch, theirs);
    };
    // Somebody may have rebased what we pushed. Then theirs has all that ours has.
    let is_replaced = side.pushed.as_ref() == Some(&ours) && !branch.is_checked_out();
    match (is_ancestor(checkout, &ours, theirs), branch.is_checked_out()) {
        _ if is_ancestor(checkout, theirs, &ours) => return Ok(()),
        (true, true) => {
            target::require_idle(checkout)?;
            process::line(&mut git::command(&checkout.root, &["merge", "-q", "--ff-only", theirs]))?;
        }
        (is_behind, _) if is_behind || is_replaced => side_branch::advance(dir, checkout, &branch, theirs)?,
        _ => {
            let message = format!("{} and its pull request each have commits that the other lacks.", side.name);
            let pull = shell_words(["git", "pull", "--rebase", &destination.remote, &side.name]);
            return Err(Error::refused(
                "branch_diverged",
                message,
                format!("On that branch, `{pull}`. Then try again."),
            ));
        }
    }
    Ok(())
}
