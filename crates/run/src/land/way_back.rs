//! For each file that has changed, what `undo` makes of it. The record of who changed what decides.

use crate::custody::parts::{self, Part};
use crate::custody::record::{Author, Content, Fate, FileState, Record, Version};
use agents_base::{Result, expendable};
use agents_git::disk::{self, Entry, Step};
use agents_git::rewrite::{Exact, Rewrite};
use agents_host::files;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct WayBack {
    /// The checkout's own comes first, then one for each submodule.
    pub parts: Vec<(Part, Rewrite)>,
    /// What stays as it is. From the top of the checkout, like those below.
    pub left: BTreeSet<PathBuf>,
    /// The run's files that the user has edited since.
    pub edited: BTreeSet<PathBuf>,
    /// What is taken back although anybody may have written it.
    pub unknown: Vec<PathBuf>,
}

enum Action {
    Nothing,
    Leave,
    /// The step between the trees, with what git does not know of the file.
    Step(Option<Exact>),
    Copy(Exact),
    Remove,
}

/// One path, with the step that takes it from the present tree to the one before the run.
struct Case<'a> {
    record: &'a Record,
    path: &'a Path,
    step: Option<&'a Step>,
    now: Option<FileState>,
    is_ignored: bool,
}

impl Case<'_> {
    /// The way to the version at `index` of its history.
    fn back_to(&self, index: usize) -> Action {
        let (history, whole) = (self.record.history(self.path), self.record.root().join(self.path));
        let (version @ Version { file, content, .. }, now) = (&history[index], self.now);
        let exact = |source, file: FileState| Exact { source, mode: file.mode, bytes: file.bytes };
        let is_output = self.record.state.made.contains(self.path) && expendable::is_cache(self.path);
        if now.is_some() && self.is_ignored && (is_output || expendable::is_log(self.path)) {
            return Action::Nothing;
        }
        match (*file, self.record.copy_of(version), now) {
            (Some(file), Some(copy), Some(now)) if now.mode == file.mode && files::is_same(&copy, &whole) => {
                Action::Nothing
            }
            (Some(file), Some(copy), _) => Action::Copy(exact(Some(copy), file)),
            _ if *content == Content::InTree && self.step.is_some() => {
                let is_file = self.step.is_some_and(|step| disk::file(&step.to).is_some());
                Action::Step(file.filter(|_| is_file).map(|file| exact(None, file)))
            }
            (None, _, None) => Action::Nothing,
            (None, _, Some(_)) if self.step.is_some() || history[..index].iter().any(|it| it.file.is_some()) => {
                Action::Remove
            }
            (None, ..) if *content == Content::InTree && !self.is_ignored && self.is_in_tree() => Action::Nothing,
            // Git sees no difference in a mode, or in line endings that it converts.
            (Some(file), _, Some(now)) if *content == Content::InTree && !self.is_ignored && self.is_in_tree() => {
                let is_same = (now.mode, now.bytes) == (file.mode, file.bytes);
                if is_same { Action::Nothing } else { Action::Copy(exact(Some(whole), file)) }
            }
            (Some(file), _, Some(now)) if now.identity() == file.identity() => Action::Nothing,
            _ => Action::Leave,
        }
    }

    fn is_in_tree(&self) -> bool {
        self.now.is_some_and(|now| now.bytes <= agents_base::limits::COPIED_FILE_BYTES)
    }

    /// For a path that the record does not follow, such as a submodule.
    fn by_its_stamp(&self) -> Action {
        let is_submodule = |entry: &Option<Entry>| entry.as_ref().is_some_and(Entry::is_submodule);
        let is_runs = self.now.is_none_or(|now| self.record.author_at(now.changed) == Author::Command);
        match self.step {
            Some(step) if is_runs && !(is_submodule(&step.from) && is_submodule(&step.to)) => Action::Step(None),
            _ => Action::Leave,
        }
    }
}

impl WayBack {
    /// `now` is the checkout's files as a tree.
    pub fn of(record: &Record, now: &str, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Self> {
        let parts = parts::between(&record.checkout, "".as_ref(), now, &record.files_before()?)?;
        let mut steps: BTreeMap<_, _> =
            record.state.histories.iter().filter(|it| it.1.len() > 1).map(|it| (it.0.clone(), None)).collect();
        steps.extend(
            parts
                .iter()
                .flat_map(|part| part.steps.iter().map(|step| (part.within.join(&step.path), Some(step.clone())))),
        );
        let outputs = record.checkout.outputs();
        steps.retain(|path, _| is_wanted(path) && !outputs.contains(path));
        let ignored = record.checkout.among_ignored(&steps.keys().collect::<Vec<_>>())?;
        let mut way =
            Self { parts: parts.into_iter().map(|part| (part, Rewrite::default())).collect(), ..Self::default() };
        let mut folders = BTreeSet::new();
        for (path, step) in steps.iter().rev() {
            let is_followed = !record.history(path).is_empty();
            // As the record last saw it, so that a later save stops the rewrite.
            let now = if is_followed { record.state.file(path) } else { FileState::at(record.root(), path) };
            let case =
                Case { record, path, step: step.as_ref(), now, is_ignored: step.is_none() && ignored.contains(path) };
            let (action, is_known) = match record.fate(path) {
                _ if !is_followed => (case.by_its_stamp(), false),
                Fate::Runs { before, is_known } => (case.back_to(before), is_known),
                Fate::Mixed { before } if matches!(case.back_to(before), Action::Nothing) => continue,
                Fate::Mixed { .. } if step.is_some() => {
                    way.edited.insert(path.clone());
                    continue;
                }
                Fate::Users if step.is_none() => continue,
                _ => (Action::Leave, false),
            };
            let is_written = matches!(&action, Action::Copy(_))
                || (matches!(&action, Action::Step(_)) && step.iter().any(|it| it.to.is_some()));
            // The user has had a file and a folder there, at different times. The file is handed over instead.
            let action = if is_written && folders.contains(path.as_path()) { Action::Remove } else { action };
            folders.extend(path.ancestors().skip(1).filter(|_| is_written));
            way.add(&case, action, is_known);
        }
        for (part, rewrite) in &mut way.parts {
            rewrite.files.reverse();
            let folders = rewrite.files.iter().flat_map(|step| step.path.ancestors().skip(1));
            let mode =
                |folder: &Path| Some((folder.into(), *record.state.folder_modes.get(&part.within.join(folder))?));
            rewrite.folder_modes = folders.filter_map(mode).collect();
        }
        Ok(way)
    }

    fn add(&mut self, case: &Case, action: Action, is_known: bool) {
        let innermost =
            self.parts.iter_mut().filter(|(part, _)| case.path.starts_with(&part.within) && case.path != part.within);
        let Some((part, rewrite)) = innermost.max_by_key(|(part, _)| part.within.iter().count()) else { return };
        let path = case.path.strip_prefix(&part.within).unwrap_or(case.path).to_owned();
        // No tree need have a file that is copied or removed.
        let some_file = || Some(Entry { mode: "100644".into(), object: String::new() });
        let (to, exact) = match action {
            Action::Nothing => return,
            Action::Leave => {
                let is_worth_a_word = !(case.is_ignored && expendable::is_cache(case.path));
                return self.left.extend(is_worth_a_word.then(|| case.path.into()));
            }
            Action::Step(exact) => (case.step.and_then(|step| step.to.clone()), exact),
            Action::Copy(exact) => (some_file(), Some(exact)),
            Action::Remove => (None, None),
        };
        let submodule = case.step.and_then(|step| step.from.clone()).filter(Entry::is_submodule);
        let from = case.now.and_then(|_| some_file()).or(submodule);
        if from.is_none() && to.is_none() {
            return;
        }
        let mark = case.now.map(|now| {
            (now.inode, now.bytes, now.changed.div_euclid(1_000_000_000), now.changed.rem_euclid(1_000_000_000))
        });
        rewrite.marks.insert(path.clone(), mark);
        rewrite.exact.extend(exact.map(|exact| (path.clone(), exact)));
        rewrite.files.push(Step { path, from, to });
        self.unknown.extend((!is_known && case.now.is_some()).then(|| case.path.into()));
    }

    /// From the top of the checkout.
    pub fn steps(&self) -> Vec<Step> {
        let of_part = |(part, rewrite): &(Part, Rewrite)| {
            rewrite
                .files
                .iter()
                .map(|step| Step { path: part.within.join(&step.path), ..step.clone() })
                .collect::<Vec<_>>()
        };
        self.parts.iter().flat_map(of_part).collect()
    }
}
