//! The one guard before files are overwritten or deleted. It looks at the disk as it is, so git's silence about
//! ignored files, links and nested repositories does not matter.

use super::disk::{self, Step, file};
use crate::git;
use crate::snapshot::Checkout;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_host::process;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

/// Every file and link at or below `top`, from `root`. A repository's `.git` counts as one, and so does a folder
/// that cannot be listed. `skip` prunes.
pub fn files_below(root: &Path, top: &Path, skip: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let (mut found, mut unread) = (Vec::new(), vec![top.to_owned()]);
    while let Some(path) = unread.pop() {
        let whole = root.join(&path);
        let Some(metadata) = whole.symlink_metadata().ok().filter(|_| !skip(&path)) else { continue };
        match (metadata.is_dir() && !path.ends_with(".git")).then(|| whole.read_dir()) {
            Some(Ok(entries)) => unread.extend(entries.flatten().map(|entry| path.join(entry.file_name()))),
            _ => found.push(path),
        }
    }
    found.sort();
    found
}

/// What no step names, and would have to go to make room for `step`.
pub fn in_the_way(root: &Path, step: &Step, leaving: &HashSet<&Path>) -> Vec<PathBuf> {
    if step.to.is_none() {
        return Vec::new();
    }
    let is_folder = |path: &Path| disk::metadata(root, path).map(|found| found.is_dir());
    let above = step.path.ancestors().skip(1).filter(|folder| is_folder(folder) == Some(false)).map(PathBuf::from);
    let replaces_folder = file(&step.to).is_some() && is_folder(&step.path) == Some(true);
    let below = if replaces_folder { files_below(root, &step.path, |_| false) } else { Vec::new() };
    above.chain(below).filter(|path| !leaving.contains(path.as_path())).collect()
}

/// The files that the steps themselves take away.
pub fn leaving(steps: &[Step]) -> HashSet<&Path> {
    let leaves = |step: &&Step| file(&step.from).is_some() && file(&step.to).is_none();
    steps.iter().filter(leaves).map(|step| step.path.as_path()).collect()
}

pub fn all_in_the_way(root: &Path, steps: &[Step]) -> BTreeSet<PathBuf> {
    let leaving = leaving(steps);
    steps.iter().flat_map(|step| in_the_way(root, step, &leaving)).collect()
}

/// The only copies that `steps` would destroy, given that git reads each file as its step's `from`.
pub fn only_copies(checkout: &Checkout, steps: &[Step]) -> Result<BTreeSet<PathBuf>> {
    let mut paths = all_in_the_way(&checkout.root, steps);
    paths.extend(hidden_by_filters(checkout, steps)?);
    Ok(paths)
}

/// A clean filter can make a file look committed while it holds more, such as a notebook's outputs.
fn hidden_by_filters(checkout: &Checkout, steps: &[Step]) -> Result<Vec<PathBuf>> {
    let overwritten = steps
        .iter()
        .filter_map(|step| Some((step.path.as_path(), step.from.as_ref().filter(|entry| entry.is_plain())?)));
    let overwritten: std::collections::HashMap<_, _> = overwritten.collect();
    if overwritten.is_empty() {
        return Ok(Vec::new());
    }
    let input = disk::nul_separated(overwritten.keys().copied());
    let listing = process::stdout(&mut checkout.git(&["check-attr", "-z", "--stdin", "filter"]), &input)?;
    let fields: Vec<_> = listing.split(|byte| *byte == 0).collect();
    let filtered = fields.chunks_exact(3).filter(|entry| !matches!(entry[2], b"unspecified" | b"unset" | b"lfs"));
    let mut hidden = Vec::new();
    for path in filtered.map(|entry| git::path(entry[0])) {
        let (whole, object) = (checkout.root.join(path), &overwritten[path].object);
        let on_disk = std::fs::read(&whole).at("read", &whole)?;
        if on_disk == checkout.blob(object)? {
            continue;
        }
        let smudged = process::stdout(checkout.git(&["cat-file", "--filters", "--path"]).arg(path).arg(object), b"")?;
        let counts = |byte: &u8| *byte != b'\r';
        if !smudged.into_iter().filter(counts).eq(on_disk.into_iter().filter(counts)) {
            hidden.push(path.into());
        }
    }
    Ok(hidden)
}
