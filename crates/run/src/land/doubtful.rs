//! The few files in a run's worktree that no tree has, and that may be somebody's work. Who wrote a file decides, and
//! never the name of its folder alone.

use crate::custody::record::inventory::is_scratch;
use crate::custody::record::{Author, FileState, Record, Time};
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::observation::{ConcernCode, Facts};
use agents_base::{Result, expendable};
use agents_core::texts::Texts;
use agents_core::view::RunView;
use agents_evidence::owned::{self, ToolsFolder};
use agents_git::disk::Step;
use agents_git::snapshot::Checkout;
use agents_git::{git, guard};
use agents_host::{files, process};
use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

/// More files than this, written among the packages by one command, are an installer's.
const BY_HAND: usize = 100;

struct Search<'a> {
    record: &'a Record,
    /// The top of the user's checkout.
    origin: &'a Path,
    in_tree: HashSet<PathBuf>,
    /// When the worktree was made, and when the work in it began.
    made: Time,
    began: Time,
}

/// `record` is that of `worktree`, whose files are the second of `trees`. The first is what its change is measured from.
pub fn files(
    dir: &RunDir,
    view: &RunView,
    record: &Record,
    worktree: &Checkout,
    trees: (&str, &str),
) -> Result<Vec<PathBuf>> {
    let Some(repository) = &view.manifest.workspace.repository else { return Ok(Vec::new()) };
    let (root, mut in_tree, mut tops) = (record.root(), HashSet::from([PathBuf::from(".git")]), Vec::new());
    list_tree(worktree, trees.1, "".as_ref(), &mut in_tree, &mut tops)?;
    // A run of an earlier release got its record late.
    let events = Database::read(&dir.database(), |database| database.events(None, 0, 1000))?;
    let assigned =
        events.iter().find(|event| event.event == "assignment_created").map(|event| event.at as Time * 1_000_000);
    let began = assigned.unwrap_or(Time::MAX).min(record.state.began);
    let made =
        root.metadata().and_then(|it| it.created()).ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    let search =
        Search { record, origin: &repository.origin, in_tree, made: made.map_or(0, |at| at.as_nanos() as Time), began };
    let packages = RefCell::new(Vec::new());
    let is_passed = |path: &Path| match FileState::at(root, path) {
        _ if search.in_tree.contains(path) => true,
        _ if path.ends_with(".git") => {
            !has_own_commits(&root.join(path).with_file_name(""), &search.origin.join(path).with_file_name(""))
        }
        Some(file) => !search.is_doubtful(path, file),
        None if !root.join(path).is_dir() => true,
        None if path.as_os_str().is_empty() || tops.iter().any(|top| top == path) => false,
        None => {
            let kind = owned::tools_folder(&root.join(path));
            packages.borrow_mut().extend((kind == Some(ToolsFolder::Packages)).then(|| path.to_owned()));
            kind.is_some()
        }
    };
    let mut found = BTreeSet::from_iter(guard::files_below(root, "".as_ref(), is_passed));
    let words = LazyCell::new(|| added_words(worktree, trees));
    for folder in packages.take() {
        found.extend(search.among_packages(&folder, &|word| words.contains(word)));
    }
    let by_tools =
        record.state.histories.iter().filter(|(_, history)| history.iter().any(|it| it.author == Author::Tool));
    let mut named: Vec<_> = by_tools.map(|(path, _)| path.clone()).collect();
    for concern in view.run.concerns.iter().filter(|concern| concern.code == ConcernCode::NeedsIgnoredFiles) {
        let paths = dir.json::<Facts>(&concern.facts)?.paths;
        named.extend(paths.iter().filter(|_| paths.len() <= BY_HAND).map(PathBuf::from));
    }
    found.extend(named.into_iter().filter(|path| FileState::at(root, path).is_some() && search.is_only_here(path)));
    Ok(found.into_iter().collect())
}

impl Search<'_> {
    fn is_only_here(&self, path: &Path) -> bool {
        !self.in_tree.contains(path) && !files::is_same(&self.record.root().join(path), &self.origin.join(path))
    }

    fn is_doubtful(&self, path: &Path, file: FileState) -> bool {
        let whole = self.record.root().join(path);
        let is_anybodys = match self.record.history(path).last() {
            // It was copied in, with its time, or the set-up command made it. The user may have deleted the original.
            _ if file.changed <= self.began => {
                file.written < self.made && self.origin.join(path).symlink_metadata().is_err()
            }
            Some(last) => last.author != Author::Checks && !self.record.state.made.contains(path),
            None => self.record.author_at(file.changed) != Author::Checks,
        };
        let is_tools = || expendable::is_cache_file(path) || owned::is_compiled(&whole);
        is_anybodys && file.bytes > 0 && !whole.is_symlink() && !is_tools() && self.is_only_here(path)
    }

    /// What was written in a folder of packages when no installer ran. `is_named` says whether the change has a word.
    fn among_packages(&self, folder: &Path, is_named: &dyn Fn(&str) -> bool) -> Vec<PathBuf> {
        let (root, by_period, is_installed) = (self.record.root(), RefCell::new(HashMap::new()), RefCell::new(false));
        guard::files_below(root, folder, |path| {
            let Some(file) = FileState::at(root, path) else { return path != folder && is_scratch(path) };
            let (is_record, mut by_period) = (owned::is_install_record(path), by_period.borrow_mut());
            *is_installed.borrow_mut() |= is_record || file.changed <= self.began;
            let written = by_period.entry(self.record.period_at(file.changed)).or_insert(Some(Vec::new()));
            if file.changed > self.began {
                written.take_if(|paths: &mut Vec<PathBuf>| is_record || paths.len() > BY_HAND);
                written
                    .iter_mut()
                    .filter(|_| !is_scratch(path) && self.is_doubtful(path, file))
                    .for_each(|it| it.push(path.into()));
            }
            true
        });
        let is_used = |path: &PathBuf| {
            let names = path
                .strip_prefix(folder)
                .unwrap_or(path)
                .iter()
                .filter_map(|name| Path::new(name).file_stem()?.to_str());
            *is_installed.borrow() || names.into_iter().any(is_named)
        };
        by_period.take().into_values().flatten().flatten().filter(is_used).collect()
    }
}

/// The words in the lines that a change adds.
fn added_words(checkout: &Checkout, (from, to): (&str, &str)) -> HashSet<String> {
    let patch = checkout.line(&["diff-tree", "-p", "-U0", from, to]).unwrap_or_default();
    let added = patch.lines().filter(|line| line.starts_with('+') && !line.starts_with("+++ "));
    added.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it))).map(Into::into).collect()
}

/// Adds each file of `tree` and of its submodules to `files`, and the submodules to `tops`.
fn list_tree(
    checkout: &Checkout,
    tree: &str,
    within: &Path,
    files: &mut HashSet<PathBuf>,
    tops: &mut Vec<PathBuf>,
) -> Result<()> {
    for Step { path, to, .. } in Step::between(checkout, git::empty_tree(tree), tree)? {
        match to.filter(|entry| entry.is_submodule()) {
            Some(commit) if checkout.root.join(&path).join(".git").exists() => {
                tops.push(within.join(&path));
                list_tree(&checkout.inner(&path)?, &commit.object, &within.join(&path), files, tops)?;
            }
            Some(_) => {}
            None => files.extend([within.join(path)]),
        }
    }
    Ok(())
}

/// Whether a nested repository has a commit that neither its remotes nor its twin in the user's checkout have.
fn has_own_commits(ours: &Path, twin: &Path) -> bool {
    let Ok(unpushed) = git::bytes(ours, &["rev-list", "--all", "--not", "--remotes"]) else { return true };
    let look_up = || process::stdout(&mut git::command(twin, &["cat-file", "--batch-check"]), &unpushed);
    let has_all = || look_up().is_ok_and(|answers| !String::from_utf8_lossy(&answers).contains("missing"));
    !(unpushed.is_empty() || (twin.join(".git").exists() && has_all()))
}
