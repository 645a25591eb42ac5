//! Runs the checks on a tree that they have not seen.

use super::Approved;
use super::obstacle::Cause;
use super::target::Branch;
use crate::custody;
use crate::experiments::{self, Verdict};
use crate::host::checks;
use agents_base::Result;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_core::prompt::render;
use agents_git::snapshot::Checkout;
use agents_host::shell::Workdir;

/// `None` if they pass.
pub fn failure(approved: &Approved, checkout: &Checkout, branch: &Branch, tree: &str) -> Result<Option<Cause>> {
    let Approved { dir, view, repository, .. } = *approved;
    let files_are_that_tree =
        || approved.worked_in(&checkout.root) && custody::look(dir, repository).is_ok_and(|files| files == tree);
    match experiments::verdict(dir, view, checkout, tree, branch.commit.as_deref())? {
        Verdict::Passed => Ok(None),
        Verdict::Failed(said) => Ok(Some(Cause::Checks(said))),
        Verdict::NotEstablished(_) if files_are_that_tree() => in_place(approved),
        Verdict::NotEstablished(why) => Ok(Some(Cause::NotEstablished(why))),
    }
}

/// For checks that pass only where they passed before.
fn in_place(Approved { dir, view, repository, .. }: &Approved) -> Result<Option<Cause>> {
    let (plan, directory) = (&view.manifest.plan, view.manifest.workspace.directory.clone());
    let site = Workdir { root: repository.root.clone(), directory, variables: Vec::new() };
    let ran = checks::in_foreground(plan, &dir.path, |runner| runner.run_all(view.run.checks(plan), &site))?;
    Ok(ran.iter().find(|ran| !ran.result.passed()).map(|ran| {
        let output = render::fence("", &ran.excerpt(CHECK_OUTPUT_BYTES));
        Cause::Checks(format!("`{}` {}:\n{output}", ran.result.command, ran.result.describe()))
    }))
}
