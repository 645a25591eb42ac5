//! The concerns about the user's work, their checkout and their history.

use super::{lost, witness};
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::observation::{ConcernCode, Observation};
use agents_base::paths::names;
use agents_core::manifest::Manifest;
use agents_git::snapshot::{Checkout, Snapshot, Start, Stash};
use std::path::PathBuf;

const COMMITTING: &[&str] = &["commit", "merge", "rebase", "cherry-pick", "revert", "am", "pull", "update-ref"];
const SWITCHING: &[&str] = &["checkout", "switch", "symbolic-ref", "branch", "bisect"];

pub(super) fn moves_head(command: &str) -> bool {
    COMMITTING.contains(&command) || SWITCHING.contains(&command) || command == "reset"
}

/// Whether the implementer ran a git command there that can move `HEAD`.
pub fn moved_head(dir: &RunDir, checkout: &Checkout) -> bool {
    witness::git_commands(dir, &[&checkout.root]).iter().any(|git| moves_head(&git.name))
}

/// Whether a git command of the implementer's may have changed the index.
pub fn changed_index(dir: &RunDir, checkout: &Checkout) -> bool {
    let staging = ["add", "rm", "mv", "reset", "restore", "checkout", "stash", "read-tree", "update-index"];
    witness::git_commands(dir, &[&checkout.root]).iter().any(|git| staging.contains(&git.name.as_str()))
}

/// `position` is the checkout's commit and branch, and `dropped` the stash entries that were put back.
pub fn observe(
    dir: &RunDir,
    manifest: &Manifest,
    checkout: &Checkout,
    snapshot: &Snapshot,
    position: &(Option<String>, Option<String>),
    dropped: &[Stash],
) -> Result<Vec<Observation>> {
    let Some(start) = checkout.start() else { return Ok(Vec::new()) };
    let mut taken = Taken::default();
    let code =
        if let Some(repository) = manifest.workspace.repository.as_ref().filter(|_| manifest.plan.options.worktree) {
            let paths = super::written_outside(dir, manifest)?;
            let paths = paths.iter().map(|path| repository.origin.join(path)).collect();
            taken.add("The implementer wrote in the user's checkout, outside its worktree.", paths);
            let branch = repository.worktree_branch.as_deref().unwrap_or_default();
            let stashed = witness::git_commands(dir, &[&repository.root]).iter().any(|git| git.name == "stash");
            if stashed && checkout.stashes()?.iter().any(|stash| stash.message.contains(branch)) {
                taken.sentences.push("It left an entry of its own on the user's stash.".into());
            }
            ConcernCode::WroteOutside
        } else {
            let restorable = lost::restorable(checkout, &snapshot.tree)?;
            taken.add("Work that the user had uncommitted at the start is gone; `undo` restores it.", restorable);
            let for_good = lost::beyond_restoring(dir, checkout, snapshot)?;
            let sentence = format!(
                "These ignored or very large files were deleted or replaced, and cannot be restored: {}.",
                agents_base::observation::some_of(&names(&for_good), 5)
            );
            taken.add(&sentence, for_good);
            ConcernCode::UserWorkLost
        };
    let put_back =
        |stash: &Stash| format!("It dropped the user's stash entry \"{}\", which was put back.", stash.message);
    taken.sentences.extend(dropped.iter().take(10).map(put_back));
    let taken = (!taken.sentences.is_empty())
        .then(|| Observation::of_paths(code, taken.sentences.join(" "), names(&taken.paths)));
    Ok(taken.into_iter().chain(history(dir, checkout, start, position)).collect())
}

#[derive(Default)]
struct Taken {
    sentences: Vec<String>,
    paths: Vec<PathBuf>,
}

impl Taken {
    fn add(&mut self, sentence: &str, paths: Vec<PathBuf>) {
        self.sentences.extend((!paths.is_empty()).then(|| sentence.into()));
        self.paths.extend(paths);
    }
}

fn history(
    dir: &RunDir,
    checkout: &Checkout,
    start: &Start,
    (head, branch): &(Option<String>, Option<String>),
) -> Option<Observation> {
    let commands = witness::git_commands(dir, &[&checkout.root]);
    let ran = |names: &[&str]| commands.iter().any(|git| names.contains(&git.name.as_str()));
    let has_moved = *head != start.head;
    let resets = commands.iter().any(|git| git.name == "reset" && (git.has("--hard") || has_moved || ran(&["commit"])));
    let acts = [
        ("committed", ran(COMMITTING) && has_moved),
        ("reset", resets),
        ("switched branch", ran(SWITCHING) && *branch != start.branch),
    ];
    let done: Vec<_> = acts.iter().filter(|(_, did)| *did).map(|(what, _)| *what).collect();
    let summary = format!("The implementer {} in git.", done.join(" and "));
    (!done.is_empty()).then(|| Observation::of_paths(ConcernCode::HistoryChanged, summary, Vec::new()))
}
