//! The branches that `land --branch` and `land --pr` made for a run. A follow-up goes onto the same one, until that
//! is merged.

use super::target::{self, Branch, SideBranch, Standing};
use crate::store::run_dir::{RunDir, damaged};
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_base::{Error, PROGRAM, Result};
use agents_core::commit;
use agents_git::snapshot::Checkout;
use agents_git::{git, history, merge};
use agents_host::files;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Version 2 has more keys, each of which may be absent.
const FORMAT: Format<JsonStep> = Format { name: "record of branches", first: 1, steps: &[|_| {}] };

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    branches: Vec<SideBranch>,
}

fn path(dir: &RunDir) -> PathBuf {
    dir.path.join("branches.json")
}

/// The latest comes last.
pub fn of_run(dir: &RunDir) -> Result<Vec<SideBranch>> {
    if !path(dir).exists() {
        return Ok(Vec::new());
    }
    let bytes = std::fs::read(path(dir)).at("read", &path(dir))?;
    let stored: Stored = serde_json::from_slice(&bytes).map_err(|cause| damaged(&path(dir), cause))?;
    FORMAT.steps_from(&path(dir), stored.version.into()).map(|_| stored.branches)
}

pub fn latest(dir: &RunDir) -> Result<Option<SideBranch>> {
    Ok(of_run(dir)?.pop())
}

/// What the run knows of `branch`.
pub fn behind(dir: &RunDir, branch: &Branch) -> Result<SideBranch> {
    Ok(match &branch.standing {
        Standing::New(side) | Standing::Aside(side) => *side.clone(),
        Standing::CheckedOut => {
            of_run(dir)?.into_iter().find(|side| side.name == branch.describe()).unwrap_or_default()
        }
    })
}

fn store(dir: &RunDir, branches: Vec<SideBranch>) -> Result<()> {
    files::replace(&path(dir), serde_json::to_vec(&Stored { version: FORMAT.current(), branches }).expect("plain data"))
}

/// Before the branch is made, so that a second try knows it for its own.
fn remember(dir: &RunDir, branch: &Branch) -> Result<()> {
    let (Standing::New(side) | Standing::Aside(side)) = &branch.standing else { return Ok(()) };
    let mut branches = of_run(dir)?;
    branches.retain(|other| other.name != side.name);
    branches.push(*side.clone());
    store(dir, branches)
}

/// It does nothing if the run has no branch of that name.
pub fn update(dir: &RunDir, name: &str, change: impl FnOnce(&mut SideBranch)) -> Result<()> {
    let mut branches = of_run(dir)?;
    let changed = branches.iter_mut().find(|side| side.name == name).map(change);
    changed.map_or(Ok(()), |()| store(dir, branches))
}

impl SideBranch {
    pub fn tip(&self, checkout: &Checkout) -> Result<Option<String>> {
        checkout.resolve(&format!("refs/heads/{}", self.name))
    }

    /// The commit that has its work now.
    pub fn newest(&self, checkout: &Checkout) -> Result<Option<String>> {
        self.merged.clone().map_or_else(|| self.tip(checkout), |merged| Ok(Some(merged)))
    }
}

/// The branch at whose tip the present change began, unless `current` has all of that.
pub fn continued(
    dir: &RunDir,
    checkout: &Checkout,
    current: &Branch,
    follow_up: Option<u32>,
) -> Result<Option<Branch>> {
    let side =
        latest(dir)?.filter(|side| side.merged.is_none() && follow_up.is_some() && side.continued_in == follow_up);
    let Some((side, head)) = side.zip(current.commit.as_ref()) else { return Ok(None) };
    let lacked = side.tip(checkout)?.filter(|tip| !merge::holds(checkout, head, tip));
    lacked.map(|_| select(dir, checkout, current, &side.name, false)).transpose()
}

/// Points a branch that is not checked out at `commit`, unless someone else has made or moved it meanwhile.
pub fn advance(dir: &RunDir, checkout: &Checkout, branch: &Branch, commit: &str) -> Result<()> {
    let (Some(name), false) = (&branch.name, branch.is_checked_out()) else { return Ok(()) };
    let expected = branch.commit.as_deref().filter(|_| matches!(branch.standing, Standing::Aside(_)));
    if checkout.resolve(name)?.as_deref() != expected || checked_out_in(checkout, name)?.is_some() {
        let message =
            format!("{} was moved or checked out during the landing. Nothing was changed.", branch.describe());
        return Err(Error::refused("branch_moved", message, "Land again."));
    }
    remember(dir, branch)?;
    let reason = format!("{PROGRAM}: land");
    git::line(&checkout.root, &["update-ref", "-m", &reason, name, commit, expected.unwrap_or_default()]).map(drop)
}

/// The run's latest branch unless it is merged, or else a new one that is named after `subject`.
pub fn for_pull_request(dir: &RunDir, checkout: &Checkout, current: &Branch, subject: &str) -> Result<Branch> {
    if let Some(side) = latest(dir)?.filter(|side| side.merged.is_none()) {
        return select(dir, checkout, current, &side.name, false);
    }
    let slug = commit::slug(subject);
    let names = [slug.clone()].into_iter().chain((2..).map(|number| format!("{slug}-{number}")));
    let mut tries = names.map(|name| select(dir, checkout, current, &name, false));
    tries.find(|tried| !tried.as_ref().is_err_and(|error| error.code == "branch_exists")).expect("names never run out")
}

/// The branch `name` as a place to land. It must be new or the run's own, unless `may_exist`.
pub fn select(dir: &RunDir, checkout: &Checkout, current: &Branch, name: &str, may_exist: bool) -> Result<Branch> {
    let whole = format!("refs/heads/{name}");
    if name.starts_with('-') || ["HEAD", "@"].contains(&name) || checkout.line(&["check-ref-format", &whole]).is_err() {
        let message = format!("Git allows no branch called {name:?}.");
        return Err(Error::refused("invalid_branch", message, "Choose a name such as fix/empty-list."));
    }
    let known = of_run(dir)?.into_iter().find(|side| side.name == name);
    if !may_exist && known.as_ref().is_some_and(|side| side.merged.is_some()) {
        let message = format!("The branch {name} has been merged. Nothing was changed.");
        return Err(Error::refused("branch_exists", message, "Choose another name, or leave --branch out."));
    }
    let is_allowed = may_exist || known.is_some();
    let before = latest(dir)?.filter(|side| side.merged.is_some()).unwrap_or_default();
    let is_pulled =
        |merged: &String| current.commit.as_ref().is_some_and(|it| history::is_ancestor(checkout, merged, it));
    let (start, from) = match before.merged.filter(|merged| !is_pulled(merged)) {
        Some(merged) => (Some(merged), before.from),
        None => (current.commit.clone(), current.short_name().map(Into::into)),
    };
    let new = SideBranch { name: name.into(), from, after_round: before.last_round, ..SideBranch::default() };
    let side = Box::new(known.unwrap_or(new));
    let taken = |what: String| {
        let message = format!("{what}. Nothing was changed.");
        Err(Error::refused("branch_exists", message, "Choose another name, or switch to that branch and land there."))
    };
    let listing = git::line(&checkout.root, &["for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"])?;
    // A file system that ignores case would take one for the other.
    let clashes = |other: &&str| {
        let [one, other] = [whole.as_str(), other].map(|name| format!("{}/", name.to_lowercase()));
        one.starts_with(&other) || other.starts_with(&one)
    };
    let is_remotes = |other: &&str| {
        other.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/')).is_some_and(|(_, rest)| rest == name)
    };
    let is_ours = |other: &&str| is_allowed && *other == whole;
    match (listing.lines().find(is_ours).or(listing.lines().find(clashes)), listing.lines().find(is_remotes)) {
        (Some(found), _) if !is_ours(&found) => {
            return taken(format!("The branch {} exists", &found["refs/heads/".len()..]));
        }
        (None, Some(found)) if !is_allowed => {
            return taken(format!("The branch {} exists", &found["refs/remotes/".len()..]));
        }
        _ if current.name.as_ref() == Some(&whole) && is_allowed => return Ok(current.clone()),
        _ => {}
    }
    if let Some(place) = checked_out_in(checkout, &whole)? {
        let message = format!("{name} is in use in {}. Nothing was changed.", place.display());
        return Err(Error::refused("branch_in_use", message, "Give the command there, once any rebase is done."));
    }
    // The user may have deleted a branch that they had pushed.
    let pushed = listing.lines().find(is_remotes).map(|found| checkout.resolve(found)).transpose()?.flatten();
    let (tip, standing) = match checkout.resolve(&whole)? {
        Some(tip) => (Some(tip), Standing::Aside(side)),
        None => (pushed.or(start), Standing::New(side)),
    };
    let tree = match &tip {
        Some(tip) if tip != current.commit.as_deref().unwrap_or_default() => target::tree_of(checkout, tip)?,
        _ => current.tree.clone(),
    };
    Ok(Branch { name: Some(whole), commit: tip, tree, standing })
}

/// Moving a branch under a checkout would make its files look like the reverse of the change, and under a rebase
/// would make that fail at its end.
pub fn checked_out_in(checkout: &Checkout, whole: &str) -> Result<Option<PathBuf>> {
    let listing = git::line(&checkout.root, &["worktree", "list", "--porcelain"])?;
    let is_rebasing = |place: &PathBuf| {
        let git_dir = Checkout::open(place, "/dev/null".as_ref()).map(|it| it.git_dir().to_owned()).unwrap_or_default();
        let name = |kind: &str| std::fs::read_to_string(git_dir.join(kind).join("head-name")).unwrap_or_default();
        ["rebase-merge", "rebase-apply"].iter().any(|kind| name(kind).trim() == whole)
    };
    let if_it_has_it = |entry: &str| {
        let place = PathBuf::from(entry.lines().next()?.strip_prefix("worktree ")?);
        let says =
            |line: &str| line.strip_prefix("branch ") == Some(whole) || (line == "detached" && is_rebasing(&place));
        entry.lines().any(says).then_some(place)
    };
    Ok(listing.split("\n\n").find_map(if_it_has_it))
}
