//! The beginning of a record: every file's stamp, and a copy of each file that only the user has.

use super::journal::{Author, Content, FileState, GitState, Line, Reach, Version};
use super::scan::{self, Scan};
use super::{FORMAT, JOURNAL, Record, presence};
use agents_base::error::IoContext;
use agents_base::ids::Digest;
use agents_base::limits::{COPIED_FILE_BYTES, KEPT_IGNORED_BYTES, KEPT_IGNORED_FILE_BYTES, KEPT_IGNORED_FILES};
use agents_base::{Result, expendable};
use agents_evidence::owned;
use agents_git::disk::{self, Entry, Step};
use agents_git::git;
use agents_git::snapshot::{Checkout, Name};
use agents_host::{files, process};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What a run of an earlier release had done before it had a record.
#[derive(Default)]
pub struct Earlier {
    /// The files that differ from the start, each with those who have changed it, in order.
    pub authors: BTreeMap<PathBuf, Vec<Author>>,
    pub has_moved_head: bool,
    /// As in [`Record::begin_again`].
    pub landed: Option<String>,
}

/// The files of a tree that no commit has, each with its repository and its entry there.
type Uncommitted = BTreeMap<PathBuf, (Checkout, Option<Entry>)>;

fn add_uncommitted(checkout: &Checkout, within: &Path, head: &str, tree: &str, found: &mut Uncommitted) -> Result<()> {
    for Step { path, to, .. } in Step::between(checkout, head, tree)? {
        match to {
            Some(commit) if commit.is_submodule() && checkout.root.join(&path).join(".git").exists() => {
                // It may be another repository by now.
                let _ = add_uncommitted(&checkout.inner(&path)?, &within.join(path), "HEAD", &commit.object, found);
            }
            Some(commit) if commit.is_submodule() => {}
            entry => drop(found.insert(within.join(path), (checkout.clone(), entry))),
        }
    }
    Ok(())
}

/// A clean filter can make a file look committed while it holds more, such as a notebook's outputs.
fn filtered(checkout: &Checkout) -> Vec<PathBuf> {
    let keys = checkout.line(&["config", "--name-only", "--get-regexp", r"^filter\..*\.clean$"]).unwrap_or_default();
    let names = keys.lines().filter_map(|key| key.strip_prefix("filter.")?.strip_suffix(".clean"));
    let patterns = names.filter(|name| *name != "lfs").map(|name| format!(":(attr:filter={name})"));
    let listings = patterns.filter_map(|pattern| checkout.bytes(&["ls-files", "-z", "--", &pattern]).ok());
    listings.flat_map(|listing| git::entries(&listing).map(|it| git::path(it).to_owned()).collect::<Vec<_>>()).collect()
}

/// Of the ignored folders, the small ones are followed. A name only says which to give up first.
fn choose_reach(root: &Path, ignored: &BTreeSet<PathBuf>) -> BTreeMap<PathBuf, Reach> {
    let folders = ignored.iter().filter(|path| disk::metadata(root, path).is_some_and(|found| found.is_dir()));
    let count = |path: &Path| {
        owned::tools_folder(&root.join(path)).is_none().then(|| scan::count(root, path, KEPT_IGNORED_FILES)).flatten()
    };
    let mut counted: Vec<_> = folders.map(|path| (expendable::is_cache(path), count(path), path.clone())).collect();
    counted.sort();
    let mut room = KEPT_IGNORED_FILES;
    let mut reach = |count: Option<usize>| {
        let left = count.and_then(|count| room.checked_sub(count));
        room = left.unwrap_or(room);
        if left.is_some() { Reach::Ignored } else { Reach::Bulk }
    };
    counted.into_iter().map(|(_, count, path)| (path, reach(count))).collect()
}

impl Record {
    /// `files` is the tree that the run began with, on top of `head`.
    pub fn begin(
        checkout: Checkout,
        folder: &Path,
        (head, files): (Option<&str>, &str),
        keeps_copies: bool,
        earlier: &Earlier,
    ) -> Result<()> {
        files::remove_tree(folder)?;
        files::create_private_dir(&folder.join("copies"))?;
        let mut record = Self::open(checkout, folder);
        let (start, now) = (record.checkout.start().map(|start| start.at as i64 * 1_000_000), presence::now(folder)?);
        let begun = Line::Begun { version: FORMAT.current(), at: start.unwrap_or(now), keeps_copies };
        record.state.apply(&begun);
        let (ignored, repositories) = record.list_files(&begun)?;
        let (commit, branch) = record.checkout.position()?;
        let (first_commit, was_moved) = (head.map(String::from), earlier.has_moved_head);
        let users_commit = if was_moved { first_commit.clone() } else { commit.clone() };
        let staged = !earlier.authors.is_empty();
        record.note_git(GitState {
            is_moved: commit != users_commit,
            files: (files.into(), 0),
            landed: earlier.landed.clone(),
            staged_by_run: staged,
            staged_by_user: staged,
            was_moved,
            commit,
            branch,
            first_commit,
            users_commit,
            ..GitState::default()
        });
        record.look_at_git(false);
        let mut uncommitted = Uncommitted::new();
        if keeps_copies {
            add_uncommitted(
                &record.checkout,
                "".as_ref(),
                head.unwrap_or(git::empty_tree(files)),
                files,
                &mut uncommitted,
            )?;
            record.keep_users_files(&uncommitted, &ignored, &repositories, earlier);
            record.add_to_inventory(&[], &repositories).and_then(|()| record.take_inventory())?;
        }
        record.note_earlier(earlier, &uncommitted);
        files::write_scratch(&folder.join(JOURNAL), &record.unwritten)
    }

    /// Gives what git ignores, and the `.git` of each repository inside the checkout.
    fn list_files(&mut self, begun: &Line) -> Result<(BTreeSet<PathBuf>, Vec<PathBuf>)> {
        let mut ignored = BTreeSet::from_iter(self.checkout.ignored_tops()?);
        for Name(path) in self.checkout.start().iter().flat_map(|start| start.submodules.keys()) {
            let inner = self.checkout.inner(path).ok().filter(|inner| inner.root.join(".git").exists());
            ignored.extend(inner.and_then(|inner| inner.ignored_tops().ok()).iter().flatten().map(|it| path.join(it)));
        }
        let (chosen, mode) = (choose_reach(self.root(), &ignored), self.root().metadata().map_or(0, |it| it.mode()));
        self.note(Line::Folder { path: PathBuf::new().into(), mode, reach: Reach::Followed, files: Vec::new() });
        let found = Scan::of(self, None, Some(&chosen));
        found.changes.into_iter().for_each(|(path, file)| self.state.set_file(&path, file));
        // One line for each folder with its files is much shorter than what the scan has noted.
        self.unwritten.clear();
        self.write(begun);
        for path in BTreeSet::from_iter(self.state.folders.keys().cloned()) {
            let (folder, mode) = (&self.state.folders[&path], self.state.folder_modes[&path]);
            let files = folder.files.iter().map(|(name, file)| (Name(name.into()), *file)).collect();
            self.write(&Line::Folder { reach: folder.reach, path: path.into(), mode, files });
        }
        Ok((ignored, found.repositories))
    }

    fn keep_users_files(
        &mut self,
        uncommitted: &Uncommitted,
        ignored: &BTreeSet<PathBuf>,
        repositories: &[PathBuf],
        earlier: &Earlier,
    ) {
        let watched = self.checkout.start().into_iter().flat_map(|start| start.watched.keys()).map(|it| it.0.clone());
        let watched: Vec<_> = watched.collect();
        let is_as_at_start = |path: &PathBuf| !earlier.authors.contains_key(path);
        let whole: BTreeSet<_> = uncommitted.keys().cloned().chain(filtered(&self.checkout)).collect();
        for path in whole.into_iter().filter(|path| is_as_at_start(path) && !expendable::is_litter(path)) {
            if uncommitted.contains_key(&path) || self.state.file(&path).is_some() {
                self.keep(&path, true);
            }
        }
        watched.iter().filter(|path| is_as_at_start(path)).for_each(|path| self.keep(path, false));
        // The history of a repository that lies in the checkout may go with its files.
        let embedded = repositories.iter().filter(|path| self.root().join(path).is_dir());
        let embedded: BTreeSet<_> = embedded.filter_map(|path| path.parent()).collect();
        let mut others = Vec::new();
        for (folder, found) in &self.state.folders {
            let is_embedded = folder.ancestors().any(|above| embedded.contains(above));
            for (path, file) in found.files.iter().map(|(name, file)| (folder.join(name), file)) {
                let is_ignored = found.reach == Reach::Ignored || ignored.contains(&path);
                if (is_ignored || is_embedded) && is_as_at_start(&path) && !self.state.histories.contains_key(&path) {
                    others.push((!is_ignored, expendable::is_cache(&path), file.bytes, path));
                }
            }
        }
        others.sort();
        let (mut count, mut total) = (0, 0);
        for (is_tracked, _, bytes, path) in others {
            let fits =
                bytes <= KEPT_IGNORED_FILE_BYTES && total + bytes <= KEPT_IGNORED_BYTES && count < KEPT_IGNORED_FILES;
            if fits {
                (count, total) = (count + 1, total + bytes);
            }
            if fits || !is_tracked {
                self.keep(&path, fits);
            }
        }
    }

    fn keep(&mut self, path: &Path, wants_copy: bool) {
        let (file, whole) = (self.state.file(path), self.root().join(path));
        let content = file.filter(|_| wants_copy).and_then(|_| self.copy(&whole)).unwrap_or(Content::NotKept);
        self.note_start(path, file, content);
    }

    fn note_start(&mut self, path: &Path, file: Option<FileState>, content: Content) {
        let mut version = Version::new(Author::Start, file, content);
        let copy = self.copy_of(&version).filter(|_| file.is_some_and(|file| file.bytes <= COPIED_FILE_BYTES));
        version.digest = copy.and_then(|copy| files::content(&copy).ok()).map(Digest::of);
        self.note(Line::File(path.into(), version));
    }

    fn note_earlier(&mut self, earlier: &Earlier, uncommitted: &Uncommitted) {
        for (path, authors) in &earlier.authors {
            let (now, unknown) = (self.state.file(path), FileState::from((0, 0, 0, 0, 0)));
            let was_uncopied = self.checkout.start().is_some_and(|start| start.uncopied().any(|(it, _)| it == path));
            match uncommitted.get(path) {
                Some((checkout, Some(entry))) => {
                    let file = self.write_out(checkout, path, entry).ok();
                    let content = file.map_or(Content::InTree, |_| Content::Copied(self.state.copies));
                    self.note_start(path, file.or(Some(unknown)), content);
                }
                Some((_, None)) => self.note_start(path, None, Content::NotKept),
                None if was_uncopied => self.note_start(path, Some(unknown), Content::NotKept),
                None => self.note(Line::File(path.clone().into(), Version::new(Author::Nobody, None, Content::InTree))),
            }
            let (last, before) = authors.split_last().expect("somebody has changed it");
            for author in before {
                self.note(Line::File(path.clone().into(), Version::new(*author, Some(unknown), Content::NotKept)));
            }
            self.note_file(path, now, *last);
        }
    }

    /// Makes the next copy from what git has of a file.
    fn write_out(&self, checkout: &Checkout, path: &Path, entry: &Entry) -> Result<FileState> {
        let (copy, whole) = (self.copy_path(self.state.copies), self.root().join(path));
        let mut git = checkout.git(&["cat-file", "--filters", "--path"]);
        let mode = if entry.is_plain() {
            let bytes =
                process::stdout(git.arg(whole.strip_prefix(&checkout.root).unwrap_or(path)).arg(&entry.object), b"")?;
            files::write_scratch(&copy, bytes)?;
            if entry.mode == "100755" { 0o100755 } else { 0o100644 }
        } else {
            let target = checkout.blob(&entry.object)?;
            std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(&target), &copy).at("write", &copy)?;
            0o120777
        };
        Ok(FileState { mode, ..FileState::of(&copy.symlink_metadata().at("read", &copy)?) })
    }
}
