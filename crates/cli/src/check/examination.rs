//! One call of `check`: choosing the change, and having the engine examine it in a copy.

use super::cache::Slot;
use super::settings::Settings;
use super::verdict::Verdict;
use crate::plan::change::{self, ChangeArgs, ChosenChange, Ends};
use crate::plan::checks::CheckArgs;
use agents_base::Result;
use agents_base::observation::ConcernCode;
use agents_evidence::{Candidate, Change, Progress, Question, Repository, examine, runner};
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::path::{Path, PathBuf};

/// What was typed.
#[derive(Debug)]
pub struct Request<'a> {
    pub change: &'a ChangeArgs,
    pub checks: &'a CheckArgs,
    /// These concerns are shown, and do not fail the change.
    pub allowed: &'a [ConcernCode],
}

/// The change as it was when the call began. Its objects last as long as this does.
pub struct Subject {
    pub project: PathBuf,
    pub source: Checkout,
    pub ends: Ends,
    /// A snapshot, unless the change is commits alone.
    files: Option<String>,
    slot: Slot,
}

impl Subject {
    pub fn take(request: &Request, project: PathBuf) -> Result<Self> {
        let root = change::repository(&project, "check")?;
        let slot = Slot::take(&root)?;
        let source = Checkout::open(&root, &slot.store())?;
        let (ends, files) = std::thread::scope(|scope| {
            let ends = scope.spawn(|| request.change.ends(&root));
            let files = request.change.commit.is_none().then(|| source.snapshot()).transpose();
            (ends.join().expect("git calls do not panic"), files)
        });
        if slot.watch.interrupted() {
            return Err(runner::cancelled());
        }
        Ok(Self { project, source, ends: ends?, files: files?, slot })
    }

    /// A tree, or a commit.
    pub fn candidate(&self) -> &str {
        self.files.as_deref().or(self.ends.tip.as_deref()).expect("a change of commits alone has a tip")
    }

    /// A commit, or the empty tree.
    pub fn base(&self) -> &str {
        self.ends.base.as_deref().unwrap_or(git::empty_tree(self.candidate()))
    }

    /// The project's folder, from the top.
    pub fn within(&self) -> &Path {
        self.project.strip_prefix(&self.source.root).unwrap_or("".as_ref())
    }

    /// An empty change is refused.
    pub fn measure(&self) -> Result<ChosenChange> {
        self.ends.clone().measure(&self.source, self.files.as_deref(), "check")
    }

    /// Ctrl-C gives the error `cancelled`.
    pub fn examine(
        &mut self,
        request: &Request,
        change: ChosenChange,
        settings: Settings,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Verdict> {
        let both = [self.base(), self.candidate()].map(|end| format!("{end}^{{tree}}"));
        let both = self.source.line(&["rev-parse", &both[0], &both[1]])?;
        let (base, tree) = both.split_once('\n').expect("git gives a line for each");
        if self.slot.watch.interrupted() {
            return Err(runner::cancelled());
        }
        self.slot.is_used = true;
        let source = &self.source;
        let repository = &Repository { source, origin: &source.root, worktree: None, within: self.within() };
        let asked = Change {
            repository,
            scratch: &self.slot.scratch,
            base,
            candidate: Candidate::Tree(tree),
            head: self.ends.tip.as_deref(),
            question: Question::Everything { despite_old_failures: true, task: "" },
        };
        let report = runner::interruptible(&settings.checks, &self.slot.path, progress, |runner| {
            examine(runner, agents_evidence::Subject::Change(asked))
        })?;
        self.slot.is_finished = true;
        Ok(Verdict::new(change, tree.into(), settings, report, request.allowed))
    }
}
