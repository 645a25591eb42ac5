//! What a run that has a worktree did to the user's checkout. The user works there, and other runs land there, so
//! a change counts only if it was made during a tool call that leads there.

use super::witness::{self, ToolCall};
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_core::manifest::{Manifest, Repository};
use agents_git::snapshot::changed_at;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Ways to the checkout that do not spell its path.
const INDIRECT: &[&str] = &["git-common-dir", "commondir", "worktree list", "../../"];

fn leads_to_checkout(text: &str, repository: &Repository) -> bool {
    let text = text.replace(&*repository.root.to_string_lossy(), "");
    let from_home =
        std::env::home_dir().and_then(|home| Some(Path::new("/").join(repository.origin.strip_prefix(home).ok()?)));
    let mut spellings = [Some(repository.origin.clone()), from_home].into_iter().flatten();
    spellings.any(|path| text.contains(&*path.to_string_lossy())) || INDIRECT.iter().any(|way| text.contains(way))
}

/// Relative to the checkout.
pub fn written_outside(dir: &RunDir, manifest: &Manifest) -> Result<Vec<PathBuf>> {
    let Some(repository) = manifest.workspace.repository.as_ref().filter(|_| manifest.plan.options.worktree) else {
        return Ok(Vec::new());
    };
    let mut calls = witness::tool_calls(dir);
    calls.retain(|call| !(call.failed && call.path.is_some()));
    let leads = |text: &str| leads_to_checkout(text, repository);
    let Some(first) = calls.iter().position(|call| leads(&call.text) || call.path.as_deref().is_some_and(leads)) else {
        return Ok(Vec::new());
    };
    let calls = &calls[first..];
    // A script that it wrote may hold the way, and a link that it made leaves only the file's name in the call.
    let scripts: Vec<_> = calls.iter().filter(|call| leads(&call.text)).filter_map(|call| call.path.as_ref()).collect();
    let reaches = |call: &ToolCall, path: &Path| match &call.path {
        Some(written) => leads(written),
        None => leads(&call.text) || call.names(path) || scripts.iter().any(|script| call.names(script.as_ref())),
    };
    let origin = super::origin(dir, repository)?.disposable()?;
    let Some(start) = origin.start() else { return Ok(Vec::new()) };
    let snapshot = origin.snapshot_in_full()?;
    let mut changed: BTreeSet<_> =
        origin.changes(&start.base, &snapshot.tree)?.into_iter().map(|change| change.path).collect();
    changed.extend(
        [origin.changed_outside_tree(&snapshot), origin.uncopied_and_gone(&snapshot)?, origin.new_ignored()?].concat(),
    );
    let ran_git_there =
        witness::git_commands(dir, &[&repository.origin]).iter().any(|git| super::observe::moves_head(&git.name));
    if let (Some(before), Some(now)) = (&start.head, origin.position()?.0.filter(|_| !ran_git_there)) {
        let uncommitted: BTreeSet<_> =
            origin.changes(&now, &snapshot.tree)?.into_iter().map(|change| change.path).collect();
        for landed in origin.changes(before, &now)?.iter().filter(|change| !uncommitted.contains(&change.path)) {
            changed.remove(&landed.path);
        }
    }
    let by_the_run = |path: &PathBuf| {
        let is_running = |call: &ToolCall| match changed_at(&origin.root.join(path)) {
            Some(at) => call.was_running_at(at),
            // A file that is gone has no time of its own, and its folder's may be a later change's.
            None => path.ancestors().find_map(|part| changed_at(&origin.root.join(part))).is_some_and(|at| {
                call.was_running_at(at) || (call.names(path) && leads(&call.text) && call.has_word(&["rm", "mv"]))
            }),
        };
        calls.iter().any(|call| reaches(call, path) && is_running(call))
    };
    Ok(changed.into_iter().filter(by_the_run).collect())
}
