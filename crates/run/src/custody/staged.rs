//! The versions that only the user's index had, and that a command has staged over. `undo` stages them again; a run
//! that lands must keep them.

use super::record::Record;
use super::record::inventory::walk;
use super::rescue;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_git::disk::{Step, file};
use agents_git::git;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// In the run's folder. It has a folder of files for each start that had any.
const FOLDER: &str = "staged";

/// Keeps those of the record's start, which is about to be replaced or removed.
pub fn keep(dir: &RunDir, record: &Record) -> Result<()> {
    let checkout = &record.checkout;
    let start = checkout.start().filter(|_| record.state.git.staged_by_run);
    let Some((start, staged)) = start.and_then(|start| Some((start, start.staged.as_deref()?))) else { return Ok(()) };
    let lacked_by = |tree: &str| -> Result<BTreeSet<_>> {
        let steps = Step::between(checkout, tree, staged)?;
        Ok(steps.into_iter().filter(|step| file(&step.to).is_some()).map(|step| step.path).collect())
    };
    let mut paths = &lacked_by(start.head.as_deref().unwrap_or(git::empty_tree(staged)))? & &lacked_by(&start.base)?;
    if paths.is_empty() {
        return Ok(());
    }
    // An index with a conflict gives no tree, and then nothing is known to be there still.
    if let Ok(now) = checkout.copy_of_index()?.write_tree() {
        paths = &paths & &lacked_by(&now)?;
    }
    rescue::write_out(checkout, staged, "".as_ref(), &Vec::from_iter(paths), &dir.path.join(FOLDER).join(staged))
}

/// Rescues all that were kept. Gives their paths.
pub fn hand_over(dir: &RunDir) -> Result<Vec<PathBuf>> {
    let mut kept = Vec::new();
    walk(&dir.path, FOLDER.as_ref(), &mut |path, found| {
        kept.extend((!found.is_dir()).then(|| (dir.path.join(path), PathBuf::from_iter(path.iter().skip(2)))));
        true
    });
    kept.into_iter().map(|(source, path)| rescue::take(dir, &source, &path).map(|()| path)).collect()
}
