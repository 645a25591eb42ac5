//! What a change made in place has outside its tree, and so would not take along.

use crate::copy::Untracked;
use crate::request::{Checks, Repository};
use agents_base::Result;
use agents_base::observation::{ConcernCode, Observation};
use agents_git::snapshot::{Checkout, changed_at};
use agents_host::paths;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub fn names(paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into()).collect()
}

/// The ignored files that were made since the source's start, with the `claimed` ones last.
pub fn made(repository: &Repository, checks: &Checks, claimed: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let source = repository.source;
    if source.start().is_none() {
        return Ok(Vec::new());
    }
    let reports = checks.junit.as_ref().map(|path| source.root.join(repository.checks_folder(checks)).join(path));
    let not_the_change: Vec<_> = reports.into_iter().chain([paths::agent_dir()]).collect();
    let mut made = source.new_ignored()?;
    made.retain(|path| {
        !not_the_change.iter().any(|folder| source.root.join(path).starts_with(folder)) && !claimed.contains(path)
    });
    Ok([made, claimed.into()].concat())
}

/// Those of the `claimed` files that were made since the source's start, and that `tree` lacks.
pub fn claimed(source: &Checkout, claimed: &[PathBuf], base: &str, tree: &str) -> Result<Vec<PathBuf>> {
    let Some(start) = source.start() else { return Ok(Vec::new()) };
    let mut new = Vec::new();
    for whole in claimed.iter().map(|path| paths::resolved(path)) {
        let Ok(path) = whole.strip_prefix(&source.root) else { continue };
        let is_new = whole.is_file() && changed_at(&whole) >= Some(start.at) && !start.ignored.files.contains_key(path);
        let is_repository = |folder: &Path| start.submodules.contains_key(folder);
        if is_new && !path.ancestors().any(is_repository) {
            new.push(path.to_owned());
        }
    }
    if !new.is_empty() {
        let changes = source.changes(base, tree)?;
        new.retain(|path| !changes.iter().any(|change| change.path == *path));
    }
    let mut lacking = Vec::new();
    for path in new {
        lacking.extend(source.resolve(&format!("{tree}:{}", path.display()))?.is_none().then_some(path));
    }
    Ok(lacking)
}

/// `until` is when the checks began, after which they may have written among the dependencies themselves.
pub fn edited_dependencies(untracked: &Untracked, until: SystemTime) -> Result<Option<Observation>> {
    let Some(start) = untracked.source.start() else { return Ok(None) };
    let written = untracked.written_between(SystemTime::UNIX_EPOCH + Duration::from_millis(start.at + 1), until)?;
    let summary = "Installed dependencies changed during the run while no manifest did, so that will not land.";
    Ok((!written.is_empty()).then(|| Observation::of_paths(ConcernCode::NeedsIgnoredFiles, summary, names(&written))))
}
