//! The work that the user had uncommitted at the start, and that is no longer in their files.

use super::witness::{self, ToolCall};
use crate::store::run_dir::RunDir;
use agents_base::limits::COPIED_FILE_BYTES;
use agents_base::{Result, expendable};
use agents_core::user_work;
use agents_core::view::RunView;
use agents_core::workflow::Stage;
use agents_git::git;
use agents_git::snapshot::{
    ABSENT_MODE, Change, Checkout, SUBMODULE_MODE, Snapshot, Stamp, UNCOMMITTED_SUBJECT, changed_at,
};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Whether an edit is gone, from a file's committed, edited and present bytes.
type Judge = fn(&[u8], &[u8], &[u8]) -> bool;

/// The edits and untracked files of the start that `tree` lacks. The run's store has them.
pub(super) fn restorable(checkout: &Checkout, tree: &str) -> Result<Vec<PathBuf>> {
    lacking(checkout, tree, user_work::is_lost)
}

fn lacking(checkout: &Checkout, tree: &str, judge: Judge) -> Result<Vec<PathBuf>> {
    let Some(start) = checkout.start().filter(|start| start.has_uncommitted) else { return Ok(Vec::new()) };
    let mut lost = between(checkout, start.head.as_deref().unwrap_or(git::empty_tree(tree)), &start.base, tree, judge)?;
    lost.retain(|path| !(start.untracked.contains(path.as_path()) && is_certainly_made(path)));
    Ok(lost)
}

/// An untracked file that nobody has ignored yet may be a tool's all the same; but `build/` may hold a person's script.
fn is_certainly_made(path: &Path) -> bool {
    let in_cache =
        path.iter().any(|name| ["__pycache__", ".pytest_cache", "node_modules"].iter().any(|cache| name == *cache));
    in_cache || path.file_name().is_some_and(|name| expendable::is_editors(name.as_ref()))
}

fn between(checkout: &Checkout, committed: &str, edited: &str, now: &str, judge: Judge) -> Result<Vec<PathBuf>> {
    let since = checkout.changes(edited, now)?;
    if since.is_empty() {
        return Ok(Vec::new());
    }
    let users: BTreeMap<_, _> =
        checkout.changes(committed, edited)?.into_iter().map(|change| (change.path.clone(), change)).collect();
    let elsewhere: BTreeSet<_> = since.iter().map(|change| &change.new_object).collect();
    let mut lost = Vec::new();
    for (user, change) in since.iter().filter_map(|change| Some((users.get(&change.path)?, change))) {
        let was_moved = user.new_mode != ABSENT_MODE && elsewhere.contains(&user.new_object);
        if change.moves_submodule() {
            lost.extend(in_submodule(checkout, user, change, judge)?.iter().map(|path| change.path.join(path)));
        } else if !was_moved && is_lost(checkout, user, change, judge)? {
            lost.push(change.path.clone());
        }
    }
    Ok(lost)
}

fn in_submodule(checkout: &Checkout, user: &Change, change: &Change, judge: Judge) -> Result<Vec<PathBuf>> {
    let inner = checkout.inner(&change.path)?;
    let subject = inner.line(&["log", "-1", "--no-show-signature", "--format=%s", &user.new_object, "--"]);
    match subject {
        Ok(subject) if subject == UNCOMMITTED_SUBJECT => {
            between(&inner, &format!("{}^", user.new_object), &user.new_object, &change.new_object, judge)
        }
        Ok(_) => Ok(Vec::new()),
        // It is another repository now.
        Err(_) => Ok(vec![PathBuf::new()]),
    }
}

fn is_lost(checkout: &Checkout, user: &Change, change: &Change, judge: Judge) -> Result<bool> {
    if change.new_object == user.old_object || change.new_mode == ABSENT_MODE {
        return Ok(true);
    }
    if user.new_mode == ABSENT_MODE {
        return Ok(false);
    }
    if [&user.old_mode, &user.new_mode, &change.new_mode].iter().any(|mode| *mode == SUBMODULE_MODE) {
        return Ok(true);
    }
    let mut versions = Vec::new();
    for (mode, object) in
        [(&user.old_mode, &user.old_object), (&user.new_mode, &user.new_object), (&change.new_mode, &change.new_object)]
    {
        if mode == ABSENT_MODE {
            versions.push(Vec::new());
        } else if checkout.line(&["cat-file", "-s", object])?.parse().is_ok_and(|bytes: u64| bytes <= COPIED_FILE_BYTES)
        {
            versions.push(checkout.blob(object)?);
        } else {
            // Too large to compare, and it has changed: the patch shows how.
            return Ok(false);
        }
    }
    Ok(judge(&versions[0], &versions[1], &versions[2]))
}

/// The ignored and watched files that the implementer deleted or wrote over. We hold no copy of these. Tests, servers
/// and the user change such files all the time, so one counts only if a call of the implementer's accounts for it.
pub(super) fn beyond_restoring(dir: &RunDir, checkout: &Checkout, snapshot: &Snapshot) -> Result<Vec<PathBuf>> {
    let (mut gone, mut written) = (checkout.uncopied_and_gone(snapshot)?, checkout.changed_outside_tree(snapshot));
    let Some(start) = checkout.start().filter(|_| !gone.is_empty() || !written.is_empty()) else {
        return Ok(Vec::new());
    };
    let calls = witness::tool_calls(dir);
    let cleans =
        witness::git_commands(dir, &[&checkout.root]).iter().any(|git| git.name == "clean" || git.name == "stash");
    let removes = |call: &ToolCall, path: &Path| {
        let deletes = call.has_word(&["rm", "mv", "delete", "unlink", "rmtree", "remove", "rmSync", "rimraf"]);
        call.path.is_none() && deletes && (call.text.contains('*') || path.ancestors().any(|part| call.names(part)))
    };
    gone.retain(|path| {
        cleans || start.watched.contains_key(path.as_path()) || calls.iter().any(|call| removes(call, path))
    });
    written.retain(|path| {
        let whole = checkout.root.join(path);
        let before = start.ignored.files.get(path.as_path()).or(start.watched.get(path.as_path()));
        let (Some(before), Some(now), Some(at)) = (before, Stamp::at(&whole), changed_at(&whole)) else { return false };
        let replaces = |call: &ToolCall| {
            call.tool == "write" || (call.path.is_none() && (now.bytes < before.bytes || call.has_word(&["cp", "mv"])))
        };
        calls.iter().any(|call| call.was_running_at(at) && call.names(path) && replaces(call))
    });
    Ok([gone, written].concat())
}

/// The user's work that the run took, and that is now only in the run's store.
pub fn only_copies(dir: &RunDir, view: &RunView) -> Result<Vec<PathBuf>> {
    let Some(repository) = &view.manifest.workspace.repository else { return Ok(Vec::new()) };
    let origin = super::origin(dir, repository)?.disposable()?;
    if !origin.start().is_some_and(|start| start.has_uncommitted) {
        return Ok(Vec::new());
    }
    let settled = view.run.tree().filter(|_| !matches!(view.run.stage, Stage::Implementing | Stage::Checking));
    // What the run is known to have taken is back only if all of it is. After `undo` it was.
    let is_known = settled.is_some() && view.run.undone.is_none();
    let judge: Judge = if is_known { user_work::is_incomplete } else { user_work::is_lost };
    let mut lost = lacking(&origin, &origin.snapshot()?, judge)?;
    // What the user has changed since is their own affair.
    let by_the_run = match settled {
        _ if lost.is_empty() => return Ok(lost),
        _ if repository.worktree_branch.is_some() => super::written_outside(dir, &view.manifest)?,
        Some(tree) => restorable(&origin, tree)?,
        _ => return Ok(lost),
    };
    lost.retain(|path| by_the_run.iter().any(|taken| path.starts_with(taken)));
    Ok(lost)
}
