//! Makes the crossed trees of a change: one side's code with the other side's tests.

use crate::Called;
use crate::ecosystems;
use crate::paths::Pattern;
use crate::paths::{self, Purpose};
use crate::request::{Checks, Repository};
use crate::split::{self, ChangedFile, Edit, Rules, Side, Split};
use agents_base::Result;
use agents_base::blob::{Blob, Committed};
use agents_base::limits::CROSSED_FILE_BYTES;
use agents_git::git;
use agents_git::snapshot::{ABSENT_MODE, Change, Checkout};
use agents_host::process;
use std::collections::HashMap;
use std::path::Path;

pub struct Crossing<'a> {
    source: &'a Checkout,
    pub base: String,
    tree: String,
    changes: Vec<Change>,
    pub split: Split,
    within: String,
    patterns: Vec<Pattern>,
    /// For each check.
    pub called: Vec<Called>,
}

impl<'a> Crossing<'a> {
    pub fn of(repository: &Repository<'a>, checks: &Checks, base: &str, tree: &str) -> Result<Self> {
        let (source, within) = (repository.source, repository.checks_folder(checks));
        let within: String = within.iter().map(|name| format!("{}/", name.to_string_lossy())).collect();
        let sides = [base, tree].map(|tree| source.files(tree));
        let read = |side: Side, path: &str| match sides[side as usize].blob(path, CROSSED_FILE_BYTES) {
            Blob::Found { bytes, .. } => String::from_utf8(bytes).ok(),
            _ => None,
        };
        let both = |file: &str| [Side::Base, Side::New].map(|side| read(side, &format!("{within}{file}")));
        let called: Vec<_> = checks
            .commands
            .iter()
            .map(|check| Called::by(check, &|file| both(file).into_iter().flatten().collect()))
            .collect();
        let changes = source.changes(base, tree)?;
        let describe = |change: &Change| ChangedFile {
            path: change.path.to_string_lossy().into(),
            in_base: change.old_mode != ABSENT_MODE,
            in_new: change.new_mode != ABSENT_MODE,
        };
        let patterns = checks.test_paths.iter().map(|pattern| Pattern::new(pattern)).collect::<Result<Vec<_>>>()?;
        let rules = Rules { within: &within, patterns: &patterns, called: &called };
        let split = split::split(&changes.iter().map(describe).collect::<Vec<_>>(), &rules, &read);
        Ok(Self { source, base: base.into(), tree: tree.into(), changes, split, within, patterns, called })
    }

    /// The tree with the tests of `side`, and the other side's code.
    pub fn with_tests_of(&self, side: Side) -> Result<String> {
        let (code, edits) = match side {
            Side::Base => (&self.tree, &self.split.base_tests),
            Side::New => (&self.base, &self.split.new_tests),
        };
        let mut entries = Vec::new();
        for (index, edit) in edits {
            let change = &self.changes[*index];
            let (mode, object) = match (edit, side) {
                (Edit::Swap, Side::Base) => (change.old_mode.as_str(), change.old_object.clone()),
                (Edit::Swap, Side::New) => (change.new_mode.as_str(), change.new_object.clone()),
                (Edit::Text(text), _) => ("100644", store(self.source, text)?),
            };
            entries.push((mode, object, change.path.as_path()));
        }
        edited(self.source, code, &entries)
    }

    /// The new tree, in which none of these files of source can be loaded.
    pub fn with_unloadable<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<String> {
        let mode =
            |path: &str| self.changes.iter().find(|change| change.path == Path::new(path)).map(|it| &*it.new_mode);
        let files = paths.map(|path| (mode(path).unwrap_or("100644"), path.as_str()));
        with_unloadable(self.source, &self.tree, &files.collect::<Vec<_>>())
    }

    /// The new tree, with all of its source unloadable but for its tests and their set-up.
    pub fn with_no_code(&self) -> Result<String> {
        let listing = self.source.bytes(&["ls-tree", "-r", "-z", "--full-tree", &self.tree])?;
        let entries = git::entries(&listing).filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\t'));
        let is_code = |path: &str| paths::purpose(path, &self.within, &self.patterns) == Purpose::Code;
        let files = entries.map(|(label, path)| (&label[..6], path));
        let files = files.filter(|(_, path)| is_code(path) && !self.called.iter().any(|called| called.has_file(path)));
        with_unloadable(self.source, &self.tree, &files.collect::<Vec<_>>())
    }
}

/// `files` are modes and paths.
fn with_unloadable(source: &Checkout, tree: &str, files: &[(&str, &str)]) -> Result<String> {
    let (mut stored, mut entries) = (HashMap::new(), Vec::new());
    for (mode, path) in files.iter().filter(|(mode, _)| mode.starts_with("100")) {
        let Some(text) = ecosystems::unloadable(path) else { continue };
        if !stored.contains_key(text) {
            stored.insert(text, store(source, text)?);
        }
        entries.push((*mode, stored[text].clone(), Path::new(path)));
    }
    edited(source, tree, &entries)
}

/// `entries` are modes, objects and paths.
fn edited(source: &Checkout, tree: &str, entries: &[(&str, String, &Path)]) -> Result<String> {
    let index = source.empty_index()?;
    index.run(&["read-tree", tree], b"")?;
    index.set(entries.iter().map(|(mode, object, path)| (*mode, object.as_str(), *path)))?;
    index.write_tree()
}

fn store(source: &Checkout, text: &str) -> Result<String> {
    let mut git = source.git(&["hash-object", "-w", "--no-filters", "--stdin"]);
    Ok(String::from_utf8_lossy(&process::stdout(&mut git, text.as_bytes())?).trim().into())
}
