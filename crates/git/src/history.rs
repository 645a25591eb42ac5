//! Which commits reach which, and where a branch's own begin.

use super::git;
use crate::snapshot::Checkout;
use agents_base::{Error, Result};
use std::path::Path;

/// Branches that hold everybody's work, beside those that a remote names as its default.
const SHARED: &[&str] = &["main", "master", "trunk", "develop"];

struct Ref {
    /// As `refs/heads/main`.
    whole: String,
    /// Without its remote.
    branch: String,
    is_remote: bool,
    is_current: bool,
    /// For a remote's `HEAD`, the ref that it names; for a branch, the ref that it follows.
    leads_to: String,
}

fn refs(folder: &Path) -> Result<Vec<Ref>> {
    let format = "--format=%(refname)%09%(HEAD)%09%(symref)%(upstream)%09.";
    let parse = |line: &str| {
        let [whole, mark, leads_to, _] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
        Some(Ref {
            whole: whole.into(),
            branch: branch_of(whole).into(),
            is_remote: whole.starts_with("refs/remotes/"),
            is_current: mark == "*",
            leads_to: leads_to.into(),
        })
    };
    Ok(git::line(folder, &["for-each-ref", format, "refs/heads", "refs/remotes"])?.lines().filter_map(parse).collect())
}

/// The name of a branch, local or remote, without its remote.
pub fn branch_of(whole: &str) -> &str {
    let remote = whole.strip_prefix("refs/remotes/").and_then(|rest| Some(rest.split_once('/')?.1));
    remote.or(whole.strip_prefix("refs/heads/")).unwrap_or(whole)
}

/// The refs whose commits are not the current branch's own. Any of them may be behind another, so all count.
fn others<'a>(refs: &'a [Ref], configured: &str) -> Vec<&'a str> {
    let current = refs.iter().find(|found| found.is_current);
    let is_current = |name: &str| current.is_some_and(|current| current.branch == name);
    let mut names: Vec<&str> = SHARED.iter().copied().chain([configured]).collect();
    // A clone of somebody's checkout takes whichever branch they were on for the default.
    let has_usual_default = refs.iter().any(|found| names.contains(&found.branch.as_str()));
    let defaults = refs.iter().filter(|found| found.is_remote && found.branch == "HEAD");
    let defaults =
        defaults.map(|head| branch_of(&head.leads_to)).filter(|name| !(has_usual_default && is_current(name)));
    names.extend(defaults);
    if let Some(shared) = current.filter(|current| names.contains(&current.branch.as_str())) {
        names = vec![&shared.branch];
    }
    // A branch that follows one of another name was made from that one.
    names.extend(current.map(|current| branch_of(&current.leads_to)).filter(|name| !is_current(name)));
    refs.iter()
        .filter(|found| !found.is_current && names.contains(&found.branch.as_str()))
        .map(|found| &*found.whole)
        .collect()
}

/// The commit at which the current branch left the shared ones. It is `head` for a branch with no commit of its own.
pub fn fork_point(folder: &Path, head: &str) -> Result<String> {
    let refs = refs(folder)?;
    let configured = git::line(folder, &["config", "--default=main", "init.defaultBranch"])?;
    let others = others(&refs, &configured);
    if others.is_empty() {
        let is_shared = |found: &Ref| SHARED.contains(&found.branch.as_str()) || found.branch == configured;
        let is_alone = refs.iter().all(|found| found.is_current) && !is_shallow(folder);
        return match is_alone || refs.iter().any(|found| found.is_current && is_shared(found)) {
            true => Ok(head.into()),
            false => Err(no_base(folder, "There is no default branch here to measure the change from")),
        };
    }
    match &merge_bases(folder, head, &others)?[..] {
        [base] => Ok(base.clone()),
        bases => Err(Error::refused(
            "base_ambiguous",
            format!(
                "This branch holds {} lines of other people's commits, which have not been merged with each other.",
                bases.len()
            ),
            "Bring your default branch up to date and merge it into this one, or choose with --base REV.",
        )),
    }
}

/// Where `head` left `revision`. A local branch may lag, so the ref that it follows counts too.
pub fn fork_point_from(folder: &Path, head: &str, revision: &str) -> Result<String> {
    let (commit, refs) = (commit(folder, revision)?, refs(folder)?);
    let named = refs.iter().find(|found| !found.is_remote && found.branch == revision);
    let followed = named.and_then(|named| refs.iter().find(|found| found.whole == named.leads_to));
    let label = if named.is_some() { format!("refs/heads/{revision}") } else { commit };
    let others: Vec<_> = [label.as_str()].into_iter().chain(followed.map(|found| &*found.whole)).collect();
    Ok(merge_bases(folder, head, &others)?.remove(0))
}

/// Never empty.
fn merge_bases(folder: &Path, head: &str, others: &[&str]) -> Result<Vec<String>> {
    let found = git::line(folder, &[&["merge-base", "--all", head], others].concat()).unwrap_or_default();
    if found.is_empty() {
        return Err(no_base(folder, &format!("HEAD shares no commit with {}", branch_of(others[0]))));
    }
    Ok(found.lines().map(String::from).collect())
}

pub fn commit(folder: &Path, revision: &str) -> Result<String> {
    // In two steps, since a revision such as `:/text` takes all that follows it.
    let object = git::resolve(folder, revision)?;
    let commit = object.map(|object| git::resolve(folder, &format!("{object}^{{commit}}"))).transpose()?.flatten();
    commit.ok_or_else(|| {
        let hint =
            if is_shallow(folder) { UNSHALLOW } else { "Give a branch, a tag or a commit; fetch it first if need be." };
        Error::refused("revision_not_found", format!("Git knows no commit {revision:?}."), hint)
    })
}

/// Absent for a root. At the edge of a shallow clone, git passes any commit off as one.
pub fn first_parent(folder: &Path, commit: &str) -> Result<Option<String>> {
    let text = String::from_utf8_lossy(&git::bytes(folder, &["cat-file", "commit", commit])?).into_owned();
    let Some(parent) = text.lines().nth(1).and_then(|line| line.strip_prefix("parent ")) else { return Ok(None) };
    match git::resolve(folder, &format!("{parent}^{{commit}}"))? {
        None => Err(no_base(folder, "The commit's parent is missing")),
        found => Ok(found),
    }
}

const UNSHALLOW: &str =
    "Fetch the history and the base branch: `git fetch --unshallow`, or `fetch-depth: 0` in GitHub Actions.";

pub fn is_shallow(folder: &Path) -> bool {
    git::line(folder, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
}

fn no_base(folder: &Path, cause: &str) -> Error {
    match is_shallow(folder) {
        true => Error::refused("no_merge_base", format!("{cause}, because this clone is shallow."), UNSHALLOW),
        false => Error::refused(
            "no_merge_base",
            format!("{cause}."),
            "Choose with --base REV, --commit REV or --uncommitted.",
        ),
    }
}

/// The messages of the latest `most` commits that `tip` has and `base` lacks, oldest first.
pub fn messages(folder: &Path, base: Option<&str>, tip: &str, most: usize) -> Result<Vec<String>> {
    let (most, range) = (format!("--max-count={most}"), base.map_or(tip.into(), |base| format!("{base}..{tip}")));
    let log = ["log", "-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--format=%B", &most, &range, "--"];
    Ok(git::entries(&git::bytes(folder, &log)?).map(|message| String::from_utf8_lossy(message).trim().into()).collect())
}

/// The commits up to `commit` that no remote is known to have, as `ID SUBJECT`, newest first. None if there is no remote.
pub fn unpushed(folder: &Path, commit: &str) -> Result<Vec<String>> {
    if git::line(folder, &["for-each-ref", "--count=1", "refs/remotes"])?.is_empty() {
        return Ok(Vec::new());
    }
    let log = git::line(folder, &["log", "--no-show-signature", "--format=%h %s", commit, "--not", "--remotes", "--"])?;
    Ok(log.lines().map(Into::into).collect())
}

pub fn is_ancestor(checkout: &Checkout, older: &str, newer: &str) -> bool {
    older == newer || checkout.line(&["merge-base", "--is-ancestor", older, newer]).is_ok()
}

/// Whether a branch, a tag or `HEAD` reaches `commit`. The run's own branch does not count.
pub fn is_on_a_branch(checkout: &Checkout, commit: &str, own_branch: Option<&str>) -> bool {
    let own = format!("--exclude={}", own_branch.unwrap_or("/"));
    let others = ["--not", "HEAD", &own, "--branches", "--tags", "--remotes", "--"];
    let unreached = checkout.line(&[&["rev-list", "--max-count=1", commit, "--ignore-missing"], &others[..]].concat());
    unreached.is_ok_and(|unreached| unreached.is_empty())
}
