//! What `init` proposes for a project, from the files in a folder or in a tree.

use agents_base::blob::{Blob, Committed};
use agents_base::limits::CROSSED_FILE_BYTES;
use agents_base::{Result, read};
use agents_evidence::detect::{self, Folder, Offer, Proposal};
use agents_git::blobs::Files;
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::path::{Path, PathBuf};
use wildmatch::WildMatch;

/// The folders from `project` up to the top, each by its path from there.
pub(super) fn folders<'p>(project: &'p Path, source: &Checkout) -> Vec<&'p Path> {
    project.strip_prefix(&source.root).unwrap_or("".as_ref()).ancestors().collect()
}

/// For the top, as `init` has it, or else for the outermost folder on the way to `project` that has tests. Gives how
/// far above `project` that is.
pub fn for_tree(project: &Path, source: &Checkout, tree: &str) -> Result<Option<(usize, Proposal)>> {
    let listing = source.bytes(&["ls-tree", "-r", "-t", "-z", "--name-only", "--full-tree", tree])?;
    let (paths, files) = (git::entries(&listing).map(git::path).collect::<Vec<_>>(), source.files(tree));
    let at = |(levels, within)| {
        let proposal = detect::propose(&InTree { paths: &paths, files: &files, root: &source.root, within });
        (!proposal.checks.is_empty()).then_some((levels, proposal))
    };
    Ok(folders(project, source).into_iter().enumerate().rev().find_map(at))
}

/// What `init` proposes for the files in `folder`.
pub fn for_folder(folder: &Path) -> Proposal {
    detect::propose(&OnDisk(folder))
}

/// The linters of the project's CI that `checks` do not run.
pub fn from_workflows(folder: &Path, checks: &[String]) -> Vec<Offer> {
    let top = crate::plan::project_file::top(folder).unwrap_or(folder);
    let files = top.join(".github/workflows").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|it| it.extension().is_some_and(|end| end == "yml" || end == "yaml")).collect();
    files.sort();
    files.push(top.join(".gitlab-ci.yml"));
    let texts: Vec<_> = files.iter().filter_map(|file| read::plain_text(&std::fs::read(file).ok()?)).collect();
    detect::offers(&texts, folder.strip_prefix(top).unwrap_or("".as_ref()), &OnDisk(folder), checks)
}

/// The pattern's folder, and a test for the names in it.
fn parts(pattern: &Path) -> (&Path, impl Fn(&Path) -> bool) {
    let name = WildMatch::new(&pattern.file_name().unwrap_or_default().to_string_lossy());
    let fits = move |path: &Path| name.matches(&path.file_name().unwrap_or_default().to_string_lossy());
    (pattern.parent().unwrap_or("".as_ref()), fits)
}

struct OnDisk<'a>(&'a Path);

impl OnDisk<'_> {
    fn find(&self, pattern: &str) -> Option<PathBuf> {
        let (folder, fits) = parts(pattern.as_ref());
        self.0.join(folder).read_dir().ok()?.flatten().map(|entry| entry.path()).filter(|path| fits(path)).min()
    }
}

impl Folder for OnDisk<'_> {
    fn has(&self, path: &str) -> bool {
        self.find(path).is_some_and(|found| found.exists())
    }

    fn text(&self, path: &str) -> String {
        let bytes = self.find(path).filter(|file| file.is_file()).and_then(|file| std::fs::read(file).ok());
        bytes.and_then(|bytes| read::plain_text(&bytes)).unwrap_or_default()
    }
}

struct InTree<'a> {
    paths: &'a [&'a Path],
    files: &'a Files,
    root: &'a Path,
    within: &'a Path,
}

impl InTree<'_> {
    fn find(&self, pattern: &str) -> Option<&Path> {
        let whole = self.within.join(pattern);
        let (folder, fits) = parts(&whole);
        let prefix = folder.as_os_str().as_encoded_bytes();
        let is_inside = |path: &Path| path.as_os_str().as_encoded_bytes().starts_with(prefix);
        self.paths.iter().copied().find(|path| is_inside(path) && path.parent() == Some(folder) && fits(path))
    }
}

impl Folder for InTree<'_> {
    /// No tree holds what is installed, and every copy gets it from the checkout.
    fn has(&self, path: &str) -> bool {
        let is_installed = |name: &str| agents_base::expendable::is_dependency_folder(name);
        self.find(path).is_some()
            || (path.split('/').any(is_installed) && OnDisk(&self.root.join(self.within)).has(path))
    }

    fn text(&self, path: &str) -> String {
        match self.find(path).map(|path| self.files.blob(&path.to_string_lossy(), CROSSED_FILE_BYTES)) {
            Some(Blob::Found { bytes, .. }) => read::plain_text(&bytes).unwrap_or_default(),
            _ => String::new(),
        }
    }
}
