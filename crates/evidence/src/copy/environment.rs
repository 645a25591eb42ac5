//! An environment that the project has outside the checkout. A copy gets its own, or a set-up would alter the user's.

use super::folders::Folder;
use super::relocation::Relocation;
use crate::ecosystems;
use agents_base::Result;
use agents_host::{files, paths};
use std::path::Path;

/// Where the copy's environment comes from.
pub struct Origin<'a> {
    /// The top of the checkout whose dependencies the copy gets.
    pub source: &'a Path,
    /// The scratch folder of that, if it is a worktree of ours, whose own environment then counts.
    pub worktree_scratch: Option<&'a Path>,
}

/// Copies it if it is new or has changed.
pub fn bring(origin: &Origin, relocation: &mut Relocation) -> Result<()> {
    let view = |to: &Path, scratch: &Path| Relocation::new(&[origin.source], to.into(), scratch.into());
    let of_worktree = origin.worktree_scratch.map(|scratch| view(origin.source, scratch));
    let environments = match of_worktree {
        Some(worktree) if worktree.environments.is_empty() => return Ok(()),
        Some(worktree) => [worktree.environments.clone(), vec![worktree.environment_folder()]].concat(),
        None if !relocation.environments.is_empty() => relocation.environments.clone(),
        None => {
            let found = ecosystems::ALL.iter().find_map(|it| (it.environment)(&relocation.project));
            let found =
                found.map(|folder| paths::resolved(&folder)).filter(|folder| !folder.starts_with(origin.source));
            let Some(found) = found else { return Ok(()) };
            vec![found]
        }
    };
    let folder = Folder::read(environments.last().expect("there is one"), "".as_ref(), |_| true);
    let (note, state) = (relocation.scratch.join("environment.state"), folder.fingerprint().to_string());
    if std::fs::read_to_string(&note).is_ok_and(|noted| noted == state) {
        return Ok(());
    }
    relocation.note_environments(environments)?;
    folder.copy_below(&relocation.environment_folder(), relocation)?;
    files::write_scratch(&note, state)
}
