//! What the engine is asked.

use agents_base::limits::DEFAULT_CHECK_SECONDS;
use agents_base::shell_policy::Secrets;
use agents_git::snapshot::Checkout;
use agents_host::shell::Workdir;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// The user's checks, and how they are run.
#[derive(Clone, Debug, Serialize)]
pub struct Checks {
    pub commands: Vec<String>,
    /// For each command.
    pub seconds: u64,
    /// Prepares each copy.
    pub setup: Option<String>,
    /// How many folders above the project the commands run, and the set-up.
    pub checks_above: usize,
    pub setup_above: usize,
    /// Where the commands leave JUnit XML, from the folder that they run in.
    pub junit: Option<PathBuf>,
    /// Patterns for further paths that are tests.
    pub test_paths: Vec<String>,
    /// Whether the commands may run on other trees than the candidate.
    pub experiments: bool,
    /// For the variants of the code, if the user gave it. No kept result depends on it.
    #[serde(skip)]
    pub experiment_seconds: Option<u64>,
    /// Whether commands in a copy or a worktree are kept from writing to the checkouts.
    #[serde(skip)]
    pub confine: bool,
    #[serde(skip)]
    pub secrets: Secrets,
}

impl Default for Checks {
    fn default() -> Self {
        Self {
            commands: Vec::new(),
            seconds: DEFAULT_CHECK_SECONDS,
            setup: None,
            checks_above: 0,
            setup_above: 0,
            junit: None,
            test_paths: Vec::new(),
            experiments: true,
            experiment_seconds: None,
            confine: true,
            secrets: Secrets::default(),
        }
    }
}

pub struct Repository<'a> {
    /// Gives the objects, the filters and the dependencies.
    pub source: &'a Checkout,
    /// The top of the user's own checkout, which may be the source.
    pub origin: &'a Path,
    /// The top and the scratch folder of a [`crate::copy::Worktree`] in which the change was made.
    pub worktree: Option<(&'a Path, &'a Path)>,
    /// The project's folder, from the top.
    pub within: &'a Path,
}

impl Repository<'_> {
    /// Where `checks` run, from the top.
    pub(crate) fn checks_folder(&self, checks: &Checks) -> &Path {
        self.within.ancestors().nth(checks.checks_above).unwrap_or("".as_ref())
    }
}

/// The folders that the engine may write in.
pub struct Scratch {
    /// Holds the copies. It lies outside every checkout, or tools would find that one's settings and packages.
    pub copies: PathBuf,
    /// Holds their locks.
    pub locks: PathBuf,
    /// Holds what the checks made of other trees, so that none is tried twice.
    pub results: PathBuf,
    /// Holds which ignored files each project needs in a copy, so that finding them is paid once.
    pub needs: PathBuf,
    /// Whether `results` serves other changes too, so that the dependencies may have been replaced since. The copy is
    /// then emptied of all but a large tree's files, which the next change need not write again.
    pub is_shared: bool,
}

impl Scratch {
    /// Held by whoever uses the copy of this name.
    pub fn lock(&self, name: &str) -> PathBuf {
        self.locks.join(format!("copy-{name}.lock"))
    }
}

pub enum Subject<'a> {
    /// Files outside git, where there are no trees to compare.
    Folder(&'a Workdir),
    Change(Change<'a>),
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub repository: &'a Repository<'a>,
    pub scratch: &'a Scratch,
    pub base: &'a str,
    pub candidate: Candidate<'a>,
    /// The commit that a copy's `HEAD` names.
    pub head: Option<&'a str>,
    pub question: Question<'a>,
}

#[derive(Clone, Copy)]
pub enum Candidate<'a> {
    /// Checked in a copy.
    Tree(&'a str),
    /// The source's files, checked where they are. The checks may rewrite them.
    Files {
        workdir: &'a Workdir,
        /// The files that the author says it changed.
        claimed: &'a [PathBuf],
    },
}

#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// All that the checks and the experiments can show.
    Everything {
        /// Whether the experiments also run while a check fails that fails on the base too.
        despite_old_failures: bool,
        /// What was asked of the change, if that is known. A value that it gives is no shortcut.
        task: &'a str,
    },
    /// How the checks fare on a tree that is its own base, once its copy has the ignored files that they need.
    Copy {
        /// Run nothing unless the checkout has ignored files that have not been tried with these checks.
        only_to_search: bool,
    },
    /// Only whether the checks pass.
    Passes {
        /// A failure that the base leaves in doubt is compared with each of these trees in turn.
        other_bases: &'a [&'a str],
        /// Whether somebody has accepted that these tests fail.
        is_accepted: &'a dyn Fn(&[String]) -> bool,
    },
}
