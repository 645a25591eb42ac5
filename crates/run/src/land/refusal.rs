//! The latest refusal of `land`, so that nobody is told to type what has just failed.

use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::Error;
use agents_base::ids::Digest;
use agents_core::view::RunView;
use agents_core::wire::VERSION_MISMATCH;
use agents_git::git;
use agents_host::files;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// Refusals with these codes say nothing against the change.
const PASSING: &[&str] = &[
    "confirmation_required",
    "cancelled",
    "not_approved",
    "invalid_arguments",
    "operator_only",
    "message_empty",
    "invalid_branch",
    "branch_exists",
    "branch_in_use",
    "no_remote",
    "batch_owns_run",
    "batch_branch_in_use",
    "pull_request_closed",
    "pull_request_merged",
    VERSION_MISMATCH,
    "broker_unresponsive",
    catalog::BUSY,
];

#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    /// It holds for this approval, on this commit of the user's.
    when: (Digest, Option<String>),
    error: Error,
}

fn path(dir: &RunDir) -> std::path::PathBuf {
    dir.path.join("land-refusal.json")
}

fn circumstances(view: &RunView) -> Option<(Digest, Option<String>)> {
    let (approval, repository) = view.run.approval.as_ref().zip(view.manifest.workspace.repository.as_ref())?;
    Some((approval.receipt.clone(), git::line(&repository.origin, &["rev-parse", "--verify", "HEAD"]).ok()))
}

fn can_stand(error: &Error) -> bool {
    !PASSING.contains(&error.code.as_str())
}

/// It is only advice, so a failure to keep it is no error.
pub fn note(dir: &RunDir, error: &Error) {
    let view = catalog::stored_view(dir).ok().filter(|_| can_stand(error));
    if let Some(when) = view.as_ref().and_then(circumstances) {
        let note = Note { version: VERSION, when, error: error.clone() };
        let _ = files::replace(&path(dir), serde_json::to_vec(&note).expect("plain data"));
    }
}

pub fn standing(dir: &RunDir, view: &RunView) -> Option<Error> {
    let note: Note = serde_json::from_slice(&std::fs::read(path(dir)).ok()?).ok()?;
    (note.version == VERSION && can_stand(&note.error) && !view.is_landed() && circumstances(view)? == note.when)
        .then_some(note.error)
}
