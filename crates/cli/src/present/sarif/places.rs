//! A place in the reviewed tree for everything that is reported. GitHub shows nothing that lacks one.

use super::log::{Artifact, Location, PhysicalLocation, Region};
use agents_base::Result;
use agents_base::blob::{Blob, Committed};
use agents_base::limits::CROSSED_FILE_BYTES;
use agents_core::concern::FullConcern;
use agents_core::prompt::Evidence;
use agents_core::view::RunView;
use agents_git::blobs::Files;
use agents_git::git;
use agents_git::snapshot::Checkout;
use agents_run::custody;
use agents_run::store::run_dir::RunDir;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::path::{Component, Path, PathBuf};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Places {
    /// Absent outside git, where no path can be checked.
    files: Option<Files>,
    base: Option<Files>,
    /// The project's folder, from the top of the repository.
    within: PathBuf,
    /// The changed files, source first, and then those at the top of the tree.
    fallbacks: Vec<String>,
}

pub struct Place {
    /// From the top of the repository.
    pub path: String,
    pub line: usize,
    /// Of that line.
    pub text: String,
}

impl Places {
    pub fn of(dir: &RunDir, view: &RunView, evidence: &Evidence) -> Result<Self> {
        let workspace = &view.manifest.workspace;
        let within: PathBuf = workspace.directory.strip_prefix(workspace.checkout()).unwrap_or("".as_ref()).into();
        let Some((repository, tree)) = workspace.repository.as_ref().zip(view.run.tree()) else {
            return Ok(Self { files: None, base: None, within, fallbacks: Vec::new() });
        };
        let source = custody::checkout(dir, &repository.origin)?;
        let changed = evidence.change.iter().flat_map(|change| &change.files).map(|file| file.path.clone());
        Self::in_tree(&source, view.run.base.as_deref(), tree, &within, changed.collect())
    }

    pub fn in_tree(
        source: &Checkout,
        base: Option<&str>,
        tree: &str,
        within: &Path,
        changed: Vec<String>,
    ) -> Result<Self> {
        let top = source.bytes(&["ls-tree", "-z", "--name-only", tree])?;
        let top = git::entries(&top).map(|name| String::from_utf8_lossy(name).into());
        let (files, base) = (Some(source.files(tree)), base.map(|base| source.files(base)));
        Ok(Self { files, base, within: within.into(), fallbacks: changed.into_iter().chain(top).collect() })
    }

    pub fn first_of(&self, paths: &[String]) -> Option<Place> {
        paths.iter().find_map(|path| self.at(path, None))
    }

    /// Each line that its summary names as `path:line`, or else the first of its paths.
    pub fn of_concern(&self, concern: &FullConcern) -> Vec<Place> {
        let lines_of = |path: &String| {
            let start = format!(" {path}:");
            let after = concern.summary.split(&start).skip(1);
            let lines = after.filter_map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok());
            lines.filter_map(|line| self.at(path, Some(line))).collect::<Vec<_>>()
        };
        let named: Vec<_> = concern.paths.iter().flat_map(lines_of).collect();
        if named.is_empty() { Vec::from_iter(self.first_of(&concern.paths)) } else { named }
    }

    /// GitHub shows a remark beside a pull request's patch only if its line is in that.
    fn first_changed_line(&self, path: &str, content: &str) -> usize {
        let Some(Blob::Found { bytes, .. }) = self.base.as_ref().map(|base| base.blob(path, CROSSED_FILE_BYTES)) else {
            return 1;
        };
        let before = String::from_utf8_lossy(&bytes);
        let same = before.lines().zip(content.lines()).take_while(|(old, new)| old == new).count();
        if before == content { 1 } else { same + 1 }
    }

    /// Where a role's path leads. Models write them from the project's folder, or from the top, as git prints them.
    pub fn named(&self, path: &str, line: Option<u32>) -> Option<Place> {
        [self.within.join(path), path.into()].iter().find_map(|path| self.at(&plain(path)?, line))
    }

    /// `path` is from the top. With no `line`, it is the first that the change touches.
    pub fn at(&self, path: &str, line: Option<u32>) -> Option<Place> {
        let line = line.map(|line| line.max(1) as usize);
        let (line, text) = match self.files.as_ref().map(|files| files.blob(path, CROSSED_FILE_BYTES)) {
            Some(Blob::Found { bytes, .. }) => {
                let content = String::from_utf8_lossy(&bytes);
                let nearest =
                    (1..=line.unwrap_or_else(|| self.first_changed_line(path, &content))).zip(content.lines()).last();
                nearest.map_or((1, String::new()), |(number, text)| (number, text.into()))
            }
            Some(Blob::Absent) => return None,
            _ => (line.unwrap_or(1), String::new()),
        };
        Some(Place { path: path.into(), line, text })
    }

    pub fn fallback(&self) -> Place {
        let found = self.first_of(&self.fallbacks);
        found.unwrap_or_else(|| {
            let path = self.fallbacks.first().cloned().unwrap_or(".".into());
            Place { path, line: 1, text: String::new() }
        })
    }
}

/// Without `.` and `..`; `None` if it leads out of the repository.
fn plain(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_str()?),
            Component::ParentDir => drop(names.pop()?),
            Component::CurDir => {}
            _ => return None,
        }
    }
    (!names.is_empty()).then(|| names.join("/"))
}

impl Place {
    pub fn location(&self) -> Location {
        let end_column = self.text.encode_utf16().count().max(1) + 1;
        let region = Region { start_line: self.line, start_column: 1, end_line: self.line, end_column };
        let artifact_location = Artifact { uri: utf8_percent_encode(&self.path, ESCAPED).to_string() };
        Location { physical_location: PhysicalLocation { artifact_location, region } }
    }
}
