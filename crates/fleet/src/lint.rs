//! Gathers what the lint judges, from several repositories at a time.

use super::discovery::{self, Roots};
use super::resolve::{self, PROFILES_VARIABLE};
use crate::repo::{self, Repo};
use crate::rules::lint::{
    Checkout, Code, Fleet, Policy, ProfileSource, Recheck, Report, Repository, TEMPLATE_FILES, Templates,
};
use crate::rules::{manifest, roots};
use agents_base::blob::Committed;
use agents_base::{Error, PROGRAM, Result};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub struct Options {
    pub roots: Vec<PathBuf>,
    pub profiles: Option<PathBuf>,
    pub observed_at: jiff::Timestamp,
    pub stale_after_days: u32,
    pub max_repositories: usize,
}

pub fn run(options: &Options) -> Result<Report> {
    let (roots, folders) = candidates(&options.roots)?;
    let named = options.profiles.is_some() || agents_host::paths::from_env(PROFILES_VARIABLE).is_some();
    let path = options.profiles.as_deref().map_or_else(resolve::profiles_path, discovery::absolute);
    let read = (named || path.symlink_metadata().is_ok()).then(|| resolve::read_profiles(&path)).transpose()?;
    let path = path.canonicalize().unwrap_or(path);
    let home = read.as_ref().and_then(|_| {
        let repo = Repo::holding(path.parent()?).ok()??;
        Some((repo.files(), path.strip_prefix(&repo.root).ok()?, repo))
    });
    let source = read.map(|(profiles, raw)| ProfileSource {
        label: roots::label(&path),
        profiles,
        raw,
        home: home.as_ref().map(|(files, path, repo)| (files as &(dyn Committed + Sync), &repo.revision, *path)),
    });
    let policy = Policy {
        observed_at: options.observed_at.as_millisecond(),
        stale_after_days: options.stale_after_days,
        profiles: source.as_ref(),
    };
    let repositories = lint_all(&folders[..folders.len().min(options.max_repositories)], &policy);
    let fleet = Fleet {
        observed_at: format!("{:.3}", options.observed_at),
        roots: roots.iter().map(|root| roots::label(root)).collect(),
        candidates: folders.len(),
        repositories,
        policy: &policy,
        profiles_recheck: home.as_ref().map_or(Recheck::Unchanged, |(_, _, repo)| repo.recheck()),
    };
    Ok(fleet.report())
}

/// The roots in use, and their folders.
fn candidates(given: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut roots = Roots::choose(given);
    if !roots.explicit {
        roots.paths.truncate(roots::LINTED_BY_DEFAULT);
    }
    let found = roots.discover()?;
    match found.empty.first() {
        Some(root) if roots.explicit => return discovery::matchless(root),
        Some(root) if found.folders.is_empty() => {
            let hint = format!("Make an agent with `{PROGRAM} agents new NAME`, or give --root.");
            return discovery::matchless(root).map_err(|error| Error { hint, ..error });
        }
        _ => roots.paths.retain(|root| !found.empty.contains(root)),
    }
    Ok((roots.paths, found.folders))
}

fn lint_all(folders: &[PathBuf], policy: &Policy) -> Vec<Repository> {
    let (queue, trees) = (Mutex::new(folders.iter()), Mutex::default());
    let next = || queue.lock().ok()?.next();
    // The time goes into starting git, so more threads than cores still pay.
    let threads = std::thread::available_parallelism().map_or(2, |cores| 2 * cores.get()).min(16);
    std::thread::scope(|scope| {
        let work = || std::iter::from_fn(next).map(|folder| lint_one(folder, policy, &trees)).collect::<Vec<_>>();
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a lint thread does not panic")).collect()
    })
}

fn lint_one(folder: &Path, policy: &Policy, trees: &Trees) -> Repository {
    if !folder.is_dir() {
        return Repository::unread(folder, Code::ResolveFailed, "The path leads to no folder.");
    }
    let lint = || {
        let Some(repo) = Repo::at(folder)? else {
            return Ok(Repository::unread(
                folder,
                Code::RevisionInvalid,
                "The folder is not the root of a git repository with a commit.",
            ));
        };
        let files = repo.files();
        let checkout = Checkout {
            revision: &repo.revision,
            files: &files,
            templates: &LocalTemplates { folder, trees },
            manifest_on_disk: folder.join(manifest::FILE).symlink_metadata().is_ok(),
            activity: repo.latest_activity()?,
        };
        let mut repository = Repository::lint(folder, &checkout, policy);
        repository.finalize(repo.recheck_through(&files));
        Ok(repository)
    };
    lint().unwrap_or_else(|error: Error| {
        let message = error.message.replace(&*folder.to_string_lossy(), &roots::label(folder));
        Repository::unread(folder, Code::LintFailed, &agents_base::text::one_line(&message))
    })
}

/// Most of a fleet comes from a few commits of one template.
type Trees = Mutex<HashMap<(PathBuf, String), Option<String>>>;

struct LocalTemplates<'a> {
    folder: &'a Path,
    trees: &'a Trees,
}

impl Templates for LocalTemplates<'_> {
    fn tree(&self, source: &str, commit: &str) -> Option<String> {
        let source = self.folder.join(agents_host::paths::expand_home(source.as_ref())).canonicalize().ok()?;
        let mut trees = self.trees.lock().ok()?;
        trees
            .entry((source.clone(), commit.into()))
            .or_insert_with(|| repo::subtree(&source, commit, &TEMPLATE_FILES))
            .clone()
    }
}
