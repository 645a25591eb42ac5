//! The likely cause, where one can be seen, of tests that pass without loading the changed code.

use crate::copy::Untracked;
use crate::copy::spare::files_at;
use crate::ecosystems;
use agents_base::Result;
use agents_base::blob::{Blob, Committed};
use agents_base::limits::{CROSSED_FILE_BYTES, SPARE_KIND_FILES};
use agents_host::process;
use std::path::{Path, PathBuf};

/// Of the changed files, that are looked for.
const SOUGHT: usize = 5;

/// `trees` are the base and the candidate.
pub fn cause(untracked: &Untracked, trees: [&str; 2], paths: &[String]) -> Result<Option<String>> {
    let trees = trees.map(|tree| untracked.source.files(tree));
    for path in paths.iter().take(SOUGHT) {
        let versions = trees.each_ref().map(|files| files.blob(path, CROSSED_FILE_BYTES));
        let is_same = |file: &Path| {
            let found = std::fs::read(file).unwrap_or_default();
            !found.is_empty() && versions.iter().any(|it| matches!(it, Blob::Found { bytes, .. } if *bytes == found))
        };
        let outside = || in_libraries(path.as_ref()).into_iter().find(|file| is_same(file));
        if let Some(installed) = untracked.namesake(path.as_ref(), &is_same)?.or_else(outside) {
            let advice = "Install the project as editable or linked, or have --setup install it.";
            return Ok(Some(format!("They may load an installed copy, {}. {advice}", installed.display())));
        }
    }
    Ok(None)
}

/// Those of `builds` in which nothing was written since the last of `sources` was.
pub fn outdated(root: &Path, mut builds: Vec<PathBuf>, sources: &[String]) -> Vec<PathBuf> {
    let written = |path: &Path| root.join(path).symlink_metadata().and_then(|metadata| metadata.modified()).ok();
    let changed = sources.iter().filter_map(|source| written(source.as_ref())).max();
    let is_older = |files: Vec<PathBuf>| files.iter().all(|file| written(file) < changed);
    builds.retain(|build| files_at(root, build, SPARE_KIND_FILES).is_some_and(is_older));
    builds
}

/// Where a file would lie if it were installed beside a folder on `PATH`.
fn in_libraries(path: &Path) -> Vec<PathBuf> {
    let search = process::environment().into_iter().find(|(name, _)| name == "PATH").unwrap_or_default().1;
    let libraries = |programs: PathBuf| ecosystems::ALL.iter().flat_map(move |it| (it.libraries)(&programs));
    let tails: Vec<PathBuf> = (0..path.iter().count()).map(|skipped| path.iter().skip(skipped).collect()).collect();
    let folders = std::env::split_paths(&search).flat_map(libraries);
    folders.flat_map(|folder| tails.iter().map(|tail| folder.join(tail)).collect::<Vec<_>>()).collect()
}
