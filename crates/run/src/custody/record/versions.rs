//! Puts each change that a scan found down to its author, and keeps a copy where one may be needed.

use super::journal::{Author, Content, FileState, Line, Period, Reach, Time, Version};
use super::scan::Scan;
use super::{Record, presence};
use agents_base::ids::Digest;
use agents_base::limits::{COPIED_FILE_BYTES, COPIED_TOTAL_BYTES, KEPT_VERSIONS_BYTES};
use agents_base::{Result, expendable};
use agents_git::snapshot::Name;
use agents_host::files;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Of a file that only the run has written. Its copy serves only to tell which lines the user adds to it.
const RUNS_FILE_BYTES: u64 = 256 << 10;

impl Record {
    /// `ours` are files that we have written ourselves.
    pub(super) fn catch_up(&mut self, ours: &BTreeSet<PathBuf>) -> Result<()> {
        let period = self.state.period().clone();
        let is_open = !matches!(period, Period::Idle { .. });
        let cut_off = if is_open && self.presence.is_none() { presence::ended(&self.folder) } else { None };
        let author_of = |path: &Path, now: Option<FileState>| match &period {
            _ if now.zip(cut_off).is_some_and(|(now, end)| now.changed > end) => Author::User,
            // What a command has left running may delete as well as the command could.
            Period::Idle { has_jobs: true } if now.is_none() => Author::Command,
            Period::Tools(named) if named.contains(path) => Author::Tool,
            Period::Idle { .. } | Period::Tools(_) => Author::User,
            Period::Command => Author::Command,
            Period::Checks => Author::Checks,
        };
        let by_command = matches!(period, Period::Command | Period::Checks);
        let switched = self.look_at_git(by_command);
        let suspects = self.watch.changed();
        let mut found = Scan::of(self, suspects, None);
        let named =
            if let Period::Tools(named) = &period { named.iter().map(|it| &it.0).collect() } else { Vec::new() };
        for path in named.into_iter().filter(|path| self.is_in_bulk(path)).chain(&self.state.singled_out) {
            let now = FileState::at(self.root(), path);
            if self.state.folder_of(path).is_none() && now != self.state.file(path) {
                found.changes.insert(path.clone(), now);
            }
        }
        for (path, now) in found.changes.into_iter().filter(|(path, _)| !ours.contains(path)) {
            let is_as_committed = switched.get(&path).filter(|_| !self.has_users_version(&path));
            if let Some(&holds) = is_as_committed {
                self.note(Line::File(
                    Name(path.clone()),
                    Version::new(Author::Nobody, now.filter(|_| holds), Content::InTree),
                ));
            }
            if is_as_committed != Some(&true) {
                self.note_file(&path, now, author_of(&path, now));
            }
        }
        for path in ours {
            self.note_file(path, FileState::at(self.root(), path), Author::Nobody);
        }
        found.gone.into_iter().for_each(|folder| self.note(Line::FolderGone(folder.into())));
        if let Some(end) = cut_off {
            self.note(Line::Period(end.min(presence::now(&self.folder)?), Period::Idle { has_jobs: false }));
        }
        if by_command { Ok(()) } else { self.add_to_inventory(&found.bulk, &[]) }
    }

    fn is_in_bulk(&self, path: &Path) -> bool {
        let nearest = path.ancestors().skip(1).find_map(|folder| self.state.folders.get(folder));
        nearest.is_some_and(|folder| folder.reach == Reach::Bulk)
    }

    /// Follows a file that a tool is about to write, although its folder is not followed.
    pub(super) fn single_out(&mut self, path: &Path) {
        let is_unknown = self.is_in_bulk(path) && !self.state.histories.contains_key(path);
        if let Some(file) = FileState::at(self.root(), path).filter(|_| is_unknown) {
            let author = self.author_at(file.changed);
            self.note_file(path, Some(file), if author == Author::User { Author::Start } else { author });
        }
    }

    fn has_users_version(&self, path: &Path) -> bool {
        self.state.histories.get(path).is_some_and(|history| history.iter().any(Version::is_users))
    }

    pub(super) fn note_file(&mut self, path: &Path, file: Option<FileState>, author: Author) {
        let whole = self.root().join(path);
        let content = file.filter(|file| file.bytes <= COPIED_FILE_BYTES).and_then(|_| files::content(&whole).ok());
        let (digest, history) =
            (content.map(Digest::of), self.state.histories.get(path).map_or(&[][..], Vec::as_slice));
        let before = history.last().filter(|last| digest.is_some() && last.digest == digest).and_then(|last| last.file);
        let is_written = file.is_some_and(|file| before.is_none_or(|before| before.written != file.written));
        let wants_copy = digest.is_some() && file.is_some_and(|file| self.has_room(path, file.bytes, author, history));
        if author == Author::Checks && is_written && !self.state.made.contains(path) {
            self.note(Line::Made(path.into()));
        }
        if let Some((_, file)) =
            before.zip(file).filter(|(before, file)| before.mode == file.mode && author != Author::Nobody)
        {
            return self.note(Line::Restamped(path.into(), file));
        }
        let otherwise = if author == Author::Nobody { Content::InTree } else { Content::NotKept };
        let content = if wants_copy { self.copy(&whole).unwrap_or(otherwise) } else { otherwise };
        self.note(Line::File(path.into(), Version { digest, ..Version::new(author, file, content) }));
    }

    /// The run's own versions get half of each bound, so that they cannot crowd the user's out.
    fn has_room(&self, path: &Path, bytes: u64, author: Author, history: &[Version]) -> bool {
        let copied = history.iter().filter(|it| matches!(it.content, Content::Copied(_)) && it.author != Author::Start);
        let copied: u64 = copied.filter_map(|version| Some(version.file?.bytes)).sum();
        let is_runs = matches!(author, Author::Tool | Author::Command | Author::Checks);
        let is_ignored = self.state.folder_of(path).is_none_or(|folder| folder.reach == Reach::Ignored);
        let is_wanted = !is_runs || self.has_users_version(path) || (bytes <= RUNS_FILE_BYTES && !is_ignored);
        let is_growing_log = expendable::is_log(path) && history.len() > 2;
        let share = if is_runs { 2 } else { 1 };
        self.state.keeps_copies
            && is_wanted
            && !is_growing_log
            && copied + bytes <= KEPT_VERSIONS_BYTES / share
            && self.state.copied_bytes + bytes <= COPIED_TOTAL_BYTES / share
    }

    /// `None` if it cannot be read, or the disk is full. Its loss would then be told as one that cannot be undone.
    pub(super) fn copy(&self, whole: &Path) -> Option<Content> {
        let copy = self.copy_path(self.state.copies);
        let _ = std::fs::remove_file(&copy);
        let copied = files::copy_entry(whole, &copy);
        copied.and_then(|()| if copy.is_symlink() { Ok(()) } else { files::set_mode(&copy, 0o600) }).ok()?;
        Some(Content::Copied(self.state.copies))
    }

    pub(super) fn copy_path(&self, number: u32) -> PathBuf {
        self.folder.join("copies").join(number.to_string())
    }

    /// The private copy of a version, if there is one.
    pub fn copy_of(&self, version: &Version) -> Option<PathBuf> {
        let Content::Copied(number) = version.content else { return None };
        Some(self.copy_path(number))
    }

    /// The number of the period in which a file changed, by its stamp. What came before all of them has 0.
    pub fn period_at(&self, time: Time) -> usize {
        let periods = &self.state.periods;
        // Within one tick of the clock, the call may still have been at work.
        let has_begun =
            |(at, period): &(Time, Period)| *at < time || (*at == time && !matches!(period, Period::Idle { .. }));
        periods.iter().rposition(has_begun).map_or(0, |index| index + 1)
    }

    /// For a file that is not followed, whose stamp tells only of its last change.
    pub fn author_at(&self, time: Time) -> Author {
        match self.period_at(time).checked_sub(1).map(|index| &self.state.periods[index].1) {
            Some(Period::Command) => Author::Command,
            Some(Period::Checks) => Author::Checks,
            _ => Author::User,
        }
    }
}
