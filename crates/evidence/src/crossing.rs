//! Makes the crossed trees of a change: one side's code with the other side's tests.

use crate::Called;
use crate::paths::Pattern;
use crate::request::{Checks, Repository};
use crate::split::{self, ChangedFile, Edit, Rules, Side, Split};
use agents_base::Result;
use agents_base::blob::{Blob, Committed};
use agents_base::limits::CROSSED_FILE_BYTES;
use agents_git::snapshot::{ABSENT_MODE, Change, Checkout};
use agents_host::process;

pub struct Crossing<'a> {
    source: &'a Checkout,
    pub base: String,
    tree: String,
    changes: Vec<Change>,
    pub split: Split,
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
        Ok(Self { source, base: base.into(), tree: tree.into(), changes, split, called })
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
                (Edit::Text(text), _) => ("100644", self.store(text)?),
            };
            entries.push((mode, object, change.path.as_path()));
        }
        let index = self.source.empty_index()?;
        index.run(&["read-tree", code], b"")?;
        index.set(entries.iter().map(|(mode, object, path)| (*mode, object.as_str(), *path)))?;
        index.write_tree()
    }

    fn store(&self, text: &str) -> Result<String> {
        let mut git = self.source.git(&["hash-object", "-w", "--no-filters", "--stdin"]);
        Ok(String::from_utf8_lossy(&process::stdout(&mut git, text.as_bytes())?).trim().into())
    }
}
