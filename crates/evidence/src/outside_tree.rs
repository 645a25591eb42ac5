//! What a change made in place has outside its tree, and so would not take along.

use crate::copy::spare::files_at;
use crate::copy::{Untracked, enclosing};
use crate::experiments::Experiments;
use agents_base::Result;
use agents_base::limits::IGNORED_FILES;
use agents_base::observation::{ConcernCode, Observation};
use agents_base::paths::names;
use agents_git::snapshot::{Checkout, changed_at};
use agents_host::paths;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const CLOCK_TICK_MILLIS: u64 = 4;

/// The ignored files that were made between the source's start and `until`, when the checks began, whatever their
/// folders are called. The `claimed` ones come last. What the checks made, they make again.
pub fn made(experiments: &Experiments, claimed: &[PathBuf], until: SystemTime) -> Result<Vec<PathBuf>> {
    let (repository, checks, untracked) =
        (experiments.change.repository, experiments.runner.checks, experiments.untracked);
    let root = &repository.source.root;
    let Some(start) = repository.source.start() else { return Ok(Vec::new()) };
    let reports = checks.junit.as_ref().map(|path| root.join(repository.checks_folder(checks)).join(path));
    let not_the_change: Vec<_> = reports.into_iter().chain([paths::agent_dir()]).collect();
    let until = until.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    // A file's clock may run a tick behind ours.
    let is_authors =
        |file: &PathBuf| untracked.is_new(file) && changed_at(&root.join(file)) < Some(until - CLOCK_TICK_MILLIS);
    let (handmade, mut made) = (untracked.handmade_dependencies()?, Vec::new());
    for entry in &untracked.listed()?.ignored {
        let is_installed = enclosing(root, entry).is_some() && !handmade.iter().any(|folder| entry.starts_with(folder));
        if is_installed || not_the_change.iter().any(|folder| root.join(entry).starts_with(folder)) {
            continue;
        }
        match files_at(root, entry, IGNORED_FILES) {
            Some(files) => made.extend(files.into_iter().filter(is_authors)),
            None => made.extend((!start.ignored.covers(entry)).then(|| entry.clone())),
        }
    }
    untracked.withheld.replace(handmade);
    made.retain(|path| !claimed.contains(path));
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
