//! What may be landed.

use crate::store::run_dir::RunDir;
use agents_base::ids::Digest;
use agents_base::{Error, Result};
use agents_core::manifest::Repository;
use agents_core::view::RunView;
use std::path::Path;

/// An approval that names a tree, and whose receipt is intact.
pub struct Approved<'a> {
    pub(super) dir: &'a RunDir,
    pub(super) view: &'a RunView,
    pub repository: &'a Repository,
    pub receipt: &'a Digest,
    pub tree: &'a str,
    /// The files at the run's start.
    pub(super) base: &'a str,
}

pub fn approved<'a>(dir: &'a RunDir, view: &'a RunView) -> Result<Approved<'a>> {
    let Some(approval) = &view.run.approval else {
        return Err(Error::refused(
            "not_approved",
            format!("{} is not approved. {}", dir.session(), view.status.explanation),
            view.status.next_hint(&view.manifest.plan),
        ));
    };
    if dir.receipt(&approval.receipt).is_none_or(|receipt| receipt.tree != approval.tree) {
        let message =
            format!("The receipt {} is missing or has been altered.", dir.receipt_path(&approval.receipt).display());
        return Err(Error::refused(
            "receipt_damaged",
            message,
            "Restore it, or ask for a new review with `resume --message`.",
        ));
    }
    match (&view.manifest.workspace.repository, &approval.tree, &view.run.base) {
        (Some(repository), Some(tree), Some(base)) => {
            Ok(Approved { dir, view, repository, receipt: &approval.receipt, tree, base })
        }
        _ => Err(Error::refused(
            "approval_unbound",
            "The run was outside git, so its approval names no tree.",
            "Use `git init` before the next run.",
        )),
    }
}

impl Approved<'_> {
    /// Whether the run wrote in the checkout at `root`.
    pub fn worked_in(&self, root: &Path) -> bool {
        self.repository.root == root
    }
}
