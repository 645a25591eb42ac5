//! The folder in which a run leaves what may be somebody's only copy. It lies beside the runs, and outlives this one.

use super::lost::Loss;
use super::record::Record;
use super::witness::RECORDS;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::paths::some_of;
use agents_git::disk::{Step, file};
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_host::{files, paths, process};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What one command has saved.
pub struct Rescued {
    pub folder: PathBuf,
    /// Empty if it was an earlier command, which may have been cut off before it could say so.
    pub paths: BTreeSet<PathBuf>,
}

impl Rescued {
    /// `None` if the run has never had anything to save.
    pub fn of(dir: &RunDir, paths: impl IntoIterator<Item = PathBuf>) -> Option<Self> {
        Some(Self { folder: folder(dir), paths: paths.into_iter().collect() }).filter(|it| it.folder.exists())
    }

    pub fn describe(&self) -> String {
        let what = if self.paths.is_empty() {
            "Files that were saved earlier are".into()
        } else {
            format!("Saved {}", some_of(&self.paths))
        };
        format!("{what} in {}.", self.folder.display())
    }
}

/// It exists once something has been rescued.
pub fn folder(dir: &RunDir) -> PathBuf {
    paths::agent_dir().join("orchestration-rescued").join(format!("{}-{}", dir.session(), dir.run_id()))
}

/// A free place for what was at `path`, or `None` if the same as `source` is there already.
fn place(dir: &RunDir, source: &Path, path: &Path) -> Result<Option<PathBuf>> {
    let folder = folder(dir);
    for top in [folder.clone()].into_iter().chain((2..).map(|number| folder.join(format!("version-{number}")))) {
        let (place, is_blocked) =
            (top.join(path), |above: &Path| top.join(above).symlink_metadata().is_ok_and(|it| !it.is_dir()));
        if path.ancestors().skip(1).any(is_blocked) {
            continue;
        } else if files::is_same(source, &place) {
            break;
        } else if place.symlink_metadata().is_err() {
            return files::create_private_dir(place.parent().unwrap_or(&top)).map(|()| Some(place));
        }
    }
    Ok(None)
}

/// Keeps a copy of `source` as `path`.
pub fn copy(dir: &RunDir, source: &Path, path: &Path, mode: Option<u32>) -> Result<()> {
    let Some(place) = place(dir, source, path)? else { return Ok(()) };
    // A kill must leave no half of a file under its own name.
    let partial = folder(dir).join(".partial");
    files::remove_tree(&partial)?;
    files::copy_entry(source, &partial).at("copy", source)?;
    mode.filter(|_| !partial.is_symlink())
        .map_or(Ok(()), |mode| files::set_mode(&partial, mode))
        .at("write", &place)?;
    std::fs::rename(&partial, &place).at("write", &place)
}

/// As [`copy`], for a source that is about to be removed.
pub fn take(dir: &RunDir, source: &Path, path: &Path) -> Result<()> {
    match place(dir, source, path)? {
        Some(place) if std::fs::rename(source, &place).is_err() => copy(dir, source, path, None),
        _ => Ok(()),
    }
}

/// Hands over our copies of `losses`. Gives their paths.
pub fn hand_over(dir: &RunDir, record: &mut Record, losses: &[Loss]) -> Result<Vec<PathBuf>> {
    let held: Vec<_> = losses.iter().rev().filter(|loss| loss.is_held()).collect();
    for Loss { path, version, copy: source, .. } in &held {
        source.iter().try_for_each(|source| copy(dir, source, path, version.file.map(|file| file.mode)))?;
    }
    record.note_rescued(&held.iter().map(|loss| (loss.path.as_path(), loss.index)).collect::<Vec<_>>())?;
    Ok(held.into_iter().map(|loss| loss.path.clone()).collect())
}

/// For a run that cannot say what it took: each copy of the user's whose like is not in its place in `checkout`.
pub fn every_copy(dir: &RunDir, checkout: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut copies: Vec<_> = RECORDS.iter().flat_map(|name| Record::salvage(&dir.path.join(name))).collect();
    copies.retain(|(source, path, _)| checkout.is_none_or(|root| !files::is_same(source, &root.join(path))));
    copies.into_iter().map(|(source, path, mode)| copy(dir, &source, &path, mode).map(|()| path)).collect()
}

/// Writes the `wanted` files of `tree`, which lies `within` the top, into `folder`.
pub fn write_out(checkout: &Checkout, tree: &str, within: &Path, wanted: &[PathBuf], folder: &Path) -> Result<()> {
    let mut steps = Step::between(checkout, git::empty_tree(tree), tree)?;
    steps.retain(|step| wanted.iter().any(|path| path.starts_with(within.join(&step.path))));
    let index = checkout.empty_index()?;
    index.set(
        steps
            .iter()
            .filter_map(|step| file(&step.to).map(|to| (to.mode.as_str(), to.object.as_str(), step.path.as_path()))),
    )?;
    process::line(
        index.command(&["checkout-index", "--all", "--force", "--prefix"]).arg(folder.join(within).join("")),
    )?;
    for Step { path, to, .. } in steps {
        if let Some(commit) = to.filter(|entry| entry.is_submodule()) {
            write_out(&checkout.inner(&path)?, &commit.object, &within.join(path), wanted, folder)?;
        }
    }
    Ok(())
}
