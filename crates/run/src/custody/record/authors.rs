//! Whose a file is, from its history.

use super::Record;
use super::journal::{Author, Version};
use std::path::{Path, PathBuf};

/// `before` is the place in its history of the last version that was not the run's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// No call has changed it. It may have changed under the checks.
    Users,
    /// `is_known` says that only `write` and `edit` made it so.
    Runs { before: usize, is_known: bool },
    /// The user has edited it since the run did.
    Mixed { before: usize },
}

fn fate(history: &[Version]) -> Fate {
    let mut fates: Vec<Fate> = Vec::new();
    for (index, Version { author, file, digest, .. }) in history.iter().enumerate() {
        // What comes back, as after a stash, is whose it was.
        let earlier = history[..index].iter().rposition(|other| digest.is_some() && other.digest == *digest);
        let is_known = *author == Author::Tool;
        fates.push(match (author, fates.last().copied().unwrap_or(Fate::Users), earlier) {
            (Author::Start | Author::Nobody, ..) => Fate::Users,
            (Author::User | Author::Checks, _, Some(earlier)) => fates[earlier],
            (Author::User, Fate::Users, _) => Fate::Users,
            // Putting back what went under the checks takes nothing from anybody.
            (Author::Checks, Fate::Users, _) if file.is_some() || !history[index - 1].is_users() => Fate::Users,
            (_, Fate::Users, _) => Fate::Runs { before: index - 1, is_known },
            (_, Fate::Runs { before, .. } | Fate::Mixed { before }, _) if file.is_none() => {
                Fate::Runs { before, is_known: true }
            }
            (Author::User, Fate::Runs { before, .. }, _) | (_, Fate::Mixed { before }, _) => Fate::Mixed { before },
            (_, Fate::Runs { before, is_known: so_far }, _) => Fate::Runs { before, is_known: is_known && so_far },
        });
    }
    fates.pop().unwrap_or(Fate::Users)
}

impl Record {
    pub fn history(&self, path: &Path) -> &[Version] {
        self.state.histories.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn fate(&self, path: &Path) -> Fate {
        fate(self.history(path))
    }

    /// Those of `paths` that hold an edit which was made while no call ran.
    pub fn with_users_edits<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
        paths.filter(|path| self.has_users_edit(path)).cloned().collect()
    }

    fn has_users_edit(&self, path: &Path) -> bool {
        let history = self.history(path);
        let ends_with_users = |versions: &[Version]| {
            versions.iter().rfind(|it| it.author != Author::Checks).is_some_and(|it| it.author == Author::User)
        };
        match fate(history) {
            Fate::Users => ends_with_users(history),
            Fate::Mixed { .. } => true,
            Fate::Runs { before, .. } => {
                let is_deleted = history.last().is_some_and(|last| last.file.is_none() && last.author == Author::User);
                is_deleted || ends_with_users(&history[..=before])
            }
        }
    }
}
