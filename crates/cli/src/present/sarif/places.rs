//! A place in the reviewed tree for everything that is reported. GitHub shows nothing that lacks one.

use super::fingerprint;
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
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Places {
    /// Absent outside git, where no path can be checked.
    files: Option<Files>,
    /// The lines that the change adds, by file. Where it only takes away, the line before stands for that.
    changed: HashMap<String, Vec<RangeInclusive<usize>>>,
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
    pub fingerprint: String,
    pub is_in_diff: bool,
}

impl Places {
    pub fn of(dir: &RunDir, view: &RunView, evidence: &Evidence) -> Result<Self> {
        let workspace = &view.manifest.workspace;
        let within: PathBuf = workspace.directory.strip_prefix(workspace.checkout()).unwrap_or("".as_ref()).into();
        let Some((repository, tree)) = workspace.repository.as_ref().zip(view.run.tree()) else {
            return Ok(Self { files: None, changed: HashMap::new(), within, fallbacks: Vec::new() });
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
        let lines = base.map(|base| changed_lines(source, base, tree)).transpose()?.unwrap_or_default();
        let mut unlisted: Vec<_> = lines.keys().cloned().collect();
        unlisted.sort();
        let (with_lines, others): (Vec<_>, Vec<_>) = changed.into_iter().partition(|path| lines.contains_key(path));
        let fallbacks = with_lines.into_iter().chain(unlisted).chain(others).chain(top).collect();
        Ok(Self { files: Some(source.files(tree)), changed: lines, within: within.into(), fallbacks })
    }

    /// Those that the change touches come first.
    pub fn first_of(&self, paths: &[String]) -> Option<Place> {
        let touched = paths.iter().filter(|path| self.changed.contains_key(*path));
        touched.chain(paths).find_map(|path| self.at(path, None))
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

    /// In the same file, if the change touches that.
    pub fn nearest_change(&self, Place { path, line, .. }: &Place) -> Place {
        let ends = self.changed.get(path).into_iter().flatten().flat_map(|lines| [*lines.start(), *lines.end()]);
        let nearest = ends.min_by_key(|end| end.abs_diff(*line));
        nearest.and_then(|line| self.at(path, Some(line as u32))).unwrap_or_else(|| self.fallback())
    }

    /// Where a role's path leads. Models write them from the project's folder, or from the top, as git prints them.
    pub fn named(&self, path: &str, line: Option<u32>) -> Option<Place> {
        [self.within.join(path), path.into()].iter().find_map(|path| self.at(&plain(path)?, line))
    }

    /// `path` is from the top. With no `line`, it is the first that the change touches.
    pub fn at(&self, path: &str, line: Option<u32>) -> Option<Place> {
        let changed = self.changed.get(path).map_or(&[][..], Vec::as_slice);
        let wanted = line.map(|line| line as usize).or(changed.first().map(|lines| *lines.start())).unwrap_or(1).max(1);
        let content = match self.files.as_ref().map(|files| files.blob(path, CROSSED_FILE_BYTES)) {
            Some(Blob::Found { bytes, .. }) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Some(Blob::Absent) => return None,
            _ => None,
        };
        let nearest = content.as_ref().map(|content| (1..=wanted).zip(content.lines()).last().unwrap_or((1, "")));
        let (line, text) = nearest.unwrap_or((wanted, ""));
        Some(Place {
            path: path.into(),
            line,
            text: text.into(),
            fingerprint: fingerprint::of(content.as_deref().unwrap_or_default(), line),
            is_in_diff: self.changed.is_empty() || changed.iter().any(|lines| lines.contains(&line)),
        })
    }

    pub fn fallback(&self) -> Place {
        let found = self.first_of(&self.fallbacks);
        found.unwrap_or_else(|| {
            let path = self.fallbacks.first().cloned().unwrap_or(".".into());
            Place { path, line: 1, text: String::new(), fingerprint: fingerprint::of("", 1), is_in_diff: false }
        })
    }
}

/// From the headers of a patch with no context, in which a renamed file shows only its edits.
fn changed_lines(source: &Checkout, base: &str, tree: &str) -> Result<HashMap<String, Vec<RangeInclusive<usize>>>> {
    let marks = ["--output-indicator-new=>", "--output-indicator-old=<", "--no-prefix"];
    let patch = source.bytes(&[&["diff-tree", "-r", "-M", "-U0"], &marks[..], &[base, tree]].concat())?;
    let (mut changed, mut path) = (HashMap::<_, Vec<_>>::new(), String::new());
    for line in String::from_utf8_lossy(&patch).lines() {
        if let Some(name) = line.strip_prefix("+++ ") {
            path = serde_json::from_str(name.trim_end())
                .ok()
                .filter(|_| name.starts_with('"'))
                .unwrap_or(name.trim_end_matches('\t').into());
        } else if let Some(range) = line.strip_prefix("@@ ").and_then(|header| header.split(' ').nth(1)) {
            let mut numbers = range.split(',').map(|number| number.parse::<usize>().unwrap_or(1).max(1));
            let (start, count) = (numbers.next().unwrap_or(1), numbers.next().unwrap_or(1));
            changed.entry(path.clone()).or_default().push(start..=start + count - 1);
        }
    }
    changed.remove("/dev/null");
    Ok(changed)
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
