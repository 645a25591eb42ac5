//! Makes the crossed trees of a change: one side's code with the other side's tests.

use crate::Called;
use crate::ecosystems;
use crate::paths::Pattern;
use crate::paths::{self, Purpose};
use crate::reading;
use crate::request::{Checks, Repository};
use crate::split::{self, ChangedFile, Edit, Rules, Side, Split};
use agents_base::Result;
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::limits::CROSSED_FILE_BYTES;
use agents_git::blobs::Files;
use agents_git::git;
use agents_git::snapshot::{ABSENT_MODE, Change, Checkout};
use agents_host::process;
use std::collections::HashMap;
use std::path::Path;

pub struct Crossing<'a> {
    pub source: &'a Checkout,
    pub base: String,
    pub tree: String,
    sides: [Files; 2],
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
        let mut crossing = Self {
            source,
            base: base.into(),
            tree: tree.into(),
            sides: [base, tree].map(|tree| source.files(tree)),
            changes: source.changes(base, tree)?,
            split: Split::default(),
            within: within.iter().map(|name| format!("{}/", name.to_string_lossy())).collect(),
            patterns: checks.test_paths.iter().map(|pattern| Pattern::new(pattern)).collect::<Result<_>>()?,
            called: Vec::new(),
        };
        let both = |file: &str| {
            let path = format!("{}{file}", crossing.within);
            [Side::Base, Side::New].into_iter().filter_map(|side| crossing.read(side, &path)).collect()
        };
        crossing.called = checks.commands.iter().map(|check| Called::by(check, &both)).collect();
        crossing.split_anew();
        Ok(crossing)
    }

    fn split_anew(&mut self) {
        let describe = |change: &Change| ChangedFile {
            path: change.path.to_string_lossy().into(),
            in_base: change.old_mode != ABSENT_MODE,
            in_new: change.new_mode != ABSENT_MODE,
        };
        let rules = Rules { within: &self.within, patterns: &self.patterns, called: &self.called };
        let files: Vec<_> = self.changes.iter().map(describe).collect();
        self.split = split::split(&files, &rules, &|side, path| self.read(side, path));
    }

    /// The text of a regular file of a fair size.
    pub fn read(&self, side: Side, path: &str) -> Option<String> {
        match self.sides[side as usize].blob(path, CROSSED_FILE_BYTES) {
            Blob::Found { bytes, .. } => String::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// Those that changed.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().filter_map(|change| change.path.to_str())
    }

    fn index(&self, path: &str) -> Option<usize> {
        self.changes.iter().position(|change| change.path == Path::new(path))
    }

    fn new_mode(&self, path: &str) -> &str {
        self.index(path).map_or("100644", |index| &self.changes[index].new_mode)
    }

    /// Whether a changed path is a regular file in the new tree.
    pub fn is_file(&self, path: &str) -> bool {
        self.new_mode(path).starts_with("100")
    }

    /// From the project's folder.
    pub fn own_path<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(&self.within).unwrap_or(path)
    }

    pub fn purpose(&self, path: &str) -> Purpose {
        paths::purpose(path, &self.within, &self.patterns)
    }

    /// Whether a check runs this file to test the rest.
    pub fn is_called(&self, path: &str) -> bool {
        self.called.iter().any(|called| called.has_file(path))
    }

    /// Stands for the new tree, but for its documents.
    pub fn without_documents(&self) -> Digest {
        let is_document =
            |path: &str| self.purpose(path) == Purpose::Inert && ecosystems::ends_in(path, &["md", "rst"]);
        let others = self.changes.iter().filter(|change| !is_document(&change.path.to_string_lossy()));
        let others: Vec<_> = others.map(|change| (&change.path, &change.new_mode, &change.new_object)).collect();
        Digest::of(format!("{} {others:?}", self.base))
    }

    pub fn count_as_tests(&mut self, paths: &[String]) -> Result<()> {
        for path in paths {
            self.patterns.push(Pattern::new(&format!("/{}", globset::escape(self.own_path(path))))?);
        }
        if !paths.is_empty() {
            self.split_anew();
        }
        Ok(())
    }

    pub fn count_as_settings(&mut self, paths: &[String]) {
        for (path, index) in paths.iter().filter_map(|path| Some((path, self.index(path)?))).collect::<Vec<_>>() {
            self.split.shape.settings.push(path.clone());
            self.split.base_settings.push((index, Edit::Swap));
        }
    }

    /// The examples in the documentation of these files of code go with the tests.
    pub fn count_examples_as_tests(&mut self, paths: &[String]) {
        for path in paths {
            let (Some(index), Some(old)) = (self.index(path), self.read(Side::Base, path)) else { continue };
            let crossed = self.split.base_tests.iter().find(|(other, _)| *other == index).map(|(_, edit)| edit.clone());
            let code = match crossed {
                Some(Edit::Text(text)) => Some(text),
                Some(Edit::Swap) => None,
                None => self.read(Side::New, path),
            };
            if let Some(with_old) =
                code.and_then(|code| Some(reading::with_examples_of(path, &code, &old)).filter(|it| *it != code))
            {
                self.split.base_tests.retain(|(other, _)| *other != index);
                self.split.base_tests.push((index, Edit::Text(with_old)));
                self.split.shape.altered.retain(|other| other != path);
                self.split.shape.altered.push(path.clone());
            }
        }
    }

    /// The tree with the tests of `side`, and the other side's code.
    pub fn with_tests_of(&self, side: Side) -> Result<String> {
        match side {
            Side::Base => self.with_edits(&self.tree, &self.split.base_tests, side),
            Side::New => self.with_edits(&self.base, &self.split.new_tests, side),
        }
    }

    pub fn with_base_settings(&self) -> Result<String> {
        self.with_edits(&self.tree, &self.split.base_settings, Side::Base)
    }

    /// The new tree, with these texts in its changed files.
    pub fn with_texts(&self, texts: impl Iterator<Item = (String, String)>) -> Result<String> {
        let stored = texts.map(|(path, text)| Ok((path, store(self.source, &text)?))).collect::<Result<Vec<_>>>()?;
        let entries = stored.iter().map(|(path, object)| (self.new_mode(path), object.clone(), Path::new(path)));
        edited(self.source, &self.tree, &entries.collect::<Vec<_>>())
    }

    /// A swap takes the file of `side`.
    fn with_edits(&self, code: &str, edits: &[(usize, Edit)], side: Side) -> Result<String> {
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
        let files = paths.map(|path| (self.new_mode(path), path.as_str()));
        with_unloadable(self.source, &self.tree, &files.collect::<Vec<_>>())
    }

    /// The new tree, with all of its source unloadable but for its tests and their set-up.
    pub fn with_no_code(&self) -> Result<String> {
        let listing = self.source.bytes(&["ls-tree", "-r", "-z", "--full-tree", &self.tree])?;
        let entries = git::entries(&listing).filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\t'));
        let files = entries.map(|(label, path)| (&label[..6], path));
        let files = files.filter(|(_, path)| self.purpose(path) == Purpose::Code && !self.is_called(path));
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
