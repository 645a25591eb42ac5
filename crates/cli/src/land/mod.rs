//! Puts an approved change on the user's branch. Until the last step it works on trees alone, so that
//! whatever stands in the way, nothing of the user's has changed.

mod checkout;
mod merge;
mod obstacle;

pub use obstacle::Obstacle;

use crate::experiments::{self, Verdict};
use crate::host::snapshot;
use crate::host::{git, process};
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use crate::{custody, output};
use agents_core::ids::Digest;
use agents_core::manifest::{Brief, Repository};
use agents_core::prompt::Texts;
use agents_core::report::Report;
use agents_core::view::RunView;
use agents_core::workflow::{Landing, Record};
use agents_core::{Error, PROGRAM, Result, text};

const SUBJECT_BYTES: usize = 72;

/// An approval that names a tree, and whose receipt is intact.
pub struct Approved<'a> {
    dir: &'a RunDir,
    view: &'a RunView,
    pub repository: &'a Repository,
    pub receipt: &'a Digest,
    pub tree: &'a str,
    /// What the part of the change that is not yet landed is measured from.
    base: &'a str,
}

pub enum Attempt {
    Landed(Landing),
    AlreadyThere(Landing),
    Blocked(Obstacle),
}

fn unlanded_base(view: &RunView) -> Option<&str> {
    view.run.landing.as_ref().map(|landing| &landing.tree).or(view.run.base.as_ref()).map(String::as_str)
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
            "Restore it, or `send` the implementer a message for a new review.",
        ));
    }
    match (&view.manifest.workspace.repository, &approval.tree, unlanded_base(view)) {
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

/// A list for a message: its start, and how much more there is.
pub fn some_of(paths: &[impl AsRef<str>]) -> String {
    let named: Vec<_> = paths.iter().take(10).map(AsRef::as_ref).collect();
    let rest =
        if paths.len() > named.len() { format!(" and {} more", paths.len() - named.len()) } else { String::new() };
    format!("{}{rest}", named.join(", "))
}

/// Whether the run made a change that the user's branch lacks. When in doubt, it did.
pub fn has_unlanded_work(view: &RunView) -> bool {
    let (Some(repository), Some(base)) = (&view.manifest.workspace.repository, unlanded_base(view)) else {
        return false;
    };
    let lacks = || -> Result<bool> {
        let dir = RunDir::new(&view.manifest.coord);
        let own_worktree = view.manifest.plan.worktree && repository.root.exists();
        let tree = if own_worktree {
            Some(custody::workspace(&dir, repository)?.snapshot()?)
        } else {
            view.run.tree().cloned()
        };
        let Some(tree) = tree.filter(|tree| tree != base) else { return Ok(false) };
        let branch = merge::Branch::of(&repository.origin, base)?;
        Ok(merge::onto(&custody::checkout(&dir, &repository.origin)?, &branch, base, &tree)?.tree != branch.tree)
    };
    lacks().unwrap_or(true)
}

pub fn attempt(approved: &Approved) -> Result<Attempt> {
    let Approved { view, repository, tree, base, .. } = *approved;
    let origin = &repository.origin;
    crate::client::require_this_release(approved.dir)?;
    if let Some(landing) = view.run.landing.clone().filter(|_| view.is_landed()) {
        return Ok(Attempt::AlreadyThere(landing));
    }
    if tree == base {
        return Err(Error::refused(
            "nothing_to_land",
            "The approved run changed no file.",
            format!("`{PROGRAM} report` says why."),
        ));
    }
    approved.require_committed_submodules()?;
    let branch = merge::Branch::of(origin, base)?;
    let target = custody::checkout(approved.dir, origin)?;
    let merged = merge::onto(&target, &branch, base, tree)?;
    target.publish(&[&merged.tree], &[&branch.tree])?;
    if !merged.conflicts.is_empty() {
        return Ok(Attempt::Blocked(Obstacle { branch, merged, failed_checks: None }));
    }
    if let Some(commit) = branch.commit.clone().filter(|_| merged.tree == branch.tree) {
        return Ok(Attempt::AlreadyThere(Landing { commit, tree: tree.into() }));
    }
    let files = checkout::Update::plan(approved, &branch, &merged.tree)?;
    if branch.commit != view.run.head
        && merged.tree != tree
        && let Some(failures) = approved.check(&branch, &merged.tree)?
    {
        return Ok(Attempt::Blocked(Obstacle { branch, merged, failed_checks: Some(failures) }));
    }
    let commit = approved.commit(&branch, &merged.tree)?;
    let _no_run_starts = catalog::lock()?;
    catalog::require_no_writer(origin, Some(approved.dir))?;
    files.apply(&commit)?;
    Ok(Attempt::Landed(Landing { commit, tree: tree.into() }))
}

impl Approved<'_> {
    fn require_committed_submodules(&self) -> Result<()> {
        let changes = custody::checkout(self.dir, &self.repository.origin)?.changes(self.base, self.tree)?;
        for change in changes.iter().filter(|change| change.new_mode == snapshot::SUBMODULE_MODE) {
            let subject = custody::checkout(self.dir, &self.repository.root.join(&change.path))
                .and_then(|inner| inner.line(&["log", "-1", "--no-show-signature", "--format=%s", &change.new_object]));
            if subject.is_ok_and(|subject| subject == snapshot::UNCOMMITTED_SUBJECT) {
                let message =
                    format!("The change includes uncommitted work inside the submodule {}.", change.path.display());
                return Err(Error::refused(
                    "submodule_uncommitted",
                    message,
                    "Commit there, then commit here by hand.",
                ));
            }
        }
        Ok(())
    }

    /// Runs the checks on a merge that no check has seen, and gives the output of those that fail.
    fn check(&self, branch: &merge::Branch, tree: &str) -> Result<Option<String>> {
        output::note("Your branch has moved, so the checks run again on the merged result.");
        let source = custody::checkout(self.dir, &self.repository.origin)?;
        Ok(match experiments::verdict(self.dir, self.view, &source, tree, branch.commit.as_deref())? {
            Verdict::Passed => None,
            Verdict::Failed(said) | Verdict::NotEstablished(said) => Some(said),
        })
    }

    /// The task's first line, then what the implementer reported in each round.
    fn message(&self) -> Result<String> {
        let task = self.dir.json::<Brief>(&self.view.manifest.brief)?.task;
        let first_line =
            task.lines().map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.trim().is_empty());
        let mut paragraphs = vec![text::clip(&text::one_line(first_line.unwrap_or("Approved change")), SUBJECT_BYTES)];
        let history = Database::read(&self.dir.database(), Database::history)?;
        for reported in history
            .iter()
            .filter_map(Record::report)
            .filter(|report| report.kind == agents_core::roles::Kind::Implementation)
        {
            paragraphs.push(self.dir.json::<Report>(&reported.digest)?.summary.trim().into());
        }
        paragraphs.dedup();
        Ok(text::printable(&format!(
            "{}\n\nApproved-Tree: {}\nApproval-Receipt: sha256:{}\n",
            paragraphs.join("\n\n"),
            self.tree,
            self.receipt
        )))
    }

    /// As the user, and signed if they sign. No hook runs, since a hook could change what was approved.
    fn commit(&self, branch: &merge::Branch, tree: &str) -> Result<String> {
        let origin = &self.repository.origin;
        let signs = git::line(origin, &["config", "--type=bool", "--default=false", "commit.gpgSign"])? == "true";
        let mut command = git::command(
            origin,
            &["-c", "i18n.commitEncoding=UTF-8", "commit-tree", if signs { "-S" } else { "--no-gpg-sign" }],
        );
        command.args(branch.commit.iter().flat_map(|parent| ["-p", parent])).arg(tree);
        Ok(String::from_utf8_lossy(&process::stdout(&mut command, self.message()?.as_bytes())?).trim().into())
    }
}
