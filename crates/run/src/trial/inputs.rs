//! A run, as the engine needs to know it.

use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_core::manifest::Manifest;
use agents_core::options::CheckOptions;
use agents_evidence::copy::{Purpose, TrialCopy};
use agents_evidence::runner::{self, Runner};
use agents_evidence::{Checks, Progress, Repository, Scratch};
use agents_git::snapshot::Checkout;
use agents_host::{paths, sweep};
use agents_pi::keys;
use std::path::PathBuf;

/// The last two say how many folders above the project the commands run.
pub fn for_engine(options: &CheckOptions, checks_above: usize, setup_above: usize) -> Checks {
    let CheckOptions { checks, check_seconds, setup, junit, test_paths, experiments, .. } = options.clone();
    Checks {
        commands: checks,
        seconds: check_seconds,
        setup,
        checks_above,
        setup_above,
        junit,
        test_paths,
        experiments,
        experiment_seconds: options.experiment_seconds,
        ..Checks::default()
    }
}

pub struct Inputs<'a> {
    dir: &'a RunDir,
    manifest: &'a Manifest,
    pub checks: Checks,
    pub scratch: Scratch,
    worktree_scratch: PathBuf,
    /// The mark on its commands.
    owner: PathBuf,
}

impl<'a> Inputs<'a> {
    /// `commands` are the checks in force, which `resume` may have replaced.
    pub fn of(dir: &'a RunDir, manifest: &'a Manifest, commands: &[String]) -> Result<Self> {
        let (plan, repository) = (&manifest.plan, manifest.workspace.repository.as_ref());
        let checks = Checks {
            commands: commands.into(),
            confine: plan.options.confine,
            // The code under review may be anybody's.
            secrets: plan.review.as_ref().map(|_| keys::secrets(&plan.options.pass_env)).unwrap_or_default(),
            ..for_engine(&plan.checking, plan.checks_above, plan.setup_above)
        };
        let checkouts: Vec<_> = repository.iter().flat_map(|it| [it.root.as_path(), &it.origin]).collect();
        let (copies, results) = (dir.copies(&checkouts)?, dir.experiments());
        let scratch =
            Scratch { copies, locks: dir.path.clone(), results, needs: paths::needs_root(), is_shared: false };
        Ok(Self { dir, manifest, checks, scratch, worktree_scratch: dir.worktree_scratch(), owner: dir.path.clone() })
    }

    /// The commands of `land` are its own: the run's processes may come and go meanwhile, and must not end them.
    pub fn for_landing(self) -> Self {
        Self { owner: self.dir.landing_mark(), ..self }
    }

    /// With the objects and dependencies of `source`.
    pub fn repository<'s>(&'s self, source: &'s Checkout) -> Repository<'s> {
        let workspace = &self.manifest.workspace;
        let own = workspace.repository.as_ref().filter(|repository| repository.worktree_branch.is_some());
        Repository {
            source,
            origin: workspace.repository.as_ref().map_or(&source.root, |repository| &repository.origin),
            worktree: own.map(|repository| (repository.root.as_path(), self.worktree_scratch.as_path())),
            within: workspace.directory.strip_prefix(workspace.checkout()).unwrap_or("".as_ref()),
        }
    }

    pub fn copy<'s>(&'s self, source: &'s Checkout, purpose: Purpose, runner: Runner<'s>) -> Result<TrialCopy<'s>> {
        TrialCopy::open(&self.repository(source), &self.scratch, purpose, runner)
    }

    /// For work that nobody follows or cancels. `part` marks its processes.
    pub fn unwatched<'s>(&'s self, part: &'s str) -> Runner<'s> {
        Runner { checks: &self.checks, owner: &self.owner, part, wanted: &|| true, progress: &|_| () }
    }

    /// For a command at a terminal. Ctrl-C gives the error `cancelled`.
    pub fn in_foreground<T>(
        &self,
        progress: &(dyn Fn(Progress) + Sync),
        work: impl FnOnce(Runner) -> Result<T>,
    ) -> Result<T> {
        runner::interruptible(&self.checks, &self.owner, progress, work)
    }

    /// As [`Self::in_foreground`], for `work` that makes a copy.
    pub fn with_copies<T>(
        &self,
        progress: &(dyn Fn(Progress) + Sync),
        work: impl FnOnce(Runner) -> Result<T>,
    ) -> Result<T> {
        // A command that was killed may have left its check running in the copy.
        sweep::end_marked(&self.owner, Some(runner::PART));
        let outcome = self.in_foreground(progress, work);
        // No supervisor is left to do it.
        if !self.dir.is_running() {
            self.dir.remove_copies();
        }
        outcome
    }
}
