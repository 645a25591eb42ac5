//! The one record of who changed what in a checkout, with a private copy of each version that only the user had.
//!
//! Time is cut into periods at the ends of tool calls and of the checks. At each cut the files' stamps are compared
//! with the last ones, and what differs is put down to the period that has just ended. No command's text is read.

mod authors;
mod first_look;
mod head;
pub mod inventory;
mod journal;
mod presence;
mod scan;
mod versions;

pub use authors::Fate;
pub use first_look::Earlier;
pub use journal::{Author, Content, FileState, Period, Time, Version};

use crate::store::run_dir::damaged;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_git::snapshot::{Checkout, Name};
use agents_host::watch::Watch;
use journal::{Line, State};
use presence::Presence;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const FORMAT: Format<JsonStep> = Format { name: "record of changes", first: 1, steps: &[] };
const JOURNAL: &str = "journal";

pub struct Record {
    /// With the record of its start.
    pub checkout: Checkout,
    pub state: State,
    folder: PathBuf,
    /// How much of the journal `state` holds, and the lines that it holds beyond that.
    read: u64,
    unwritten: Vec<u8>,
    watch: Watch,
    /// While this process keeps a period open, with the number of that period.
    presence: Option<(Presence, usize)>,
}

impl Record {
    pub fn exists(folder: &Path) -> bool {
        folder.join(JOURNAL).exists()
    }

    /// It has read nothing until it has looked.
    pub fn open(checkout: Checkout, folder: &Path) -> Self {
        let (state, read, unwritten, watch, presence) = Default::default();
        Self { checkout, state, folder: folder.into(), read, unwritten, watch, presence }
    }

    /// The copies that may be the user's, newest first, each with its path and mode. It reads what it can of a damaged
    /// record, and gives a copy whose line is lost a number for its name.
    pub fn salvage(folder: &Path) -> Vec<(PathBuf, PathBuf, Option<u32>)> {
        let lines =
            std::fs::File::open(folder.join(JOURNAL)).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        let mut known = std::collections::HashMap::new();
        for line in lines.map_while(std::io::Result::ok).filter_map(|text| serde_json::from_slice(&text).ok()) {
            if let Line::File(Name(path), version @ Version { content: Content::Copied(number), .. }) = line {
                known.insert(number, (path, version));
            }
        }
        let copies = folder.join("copies").read_dir().into_iter().flatten().flatten();
        let copies = copies.filter_map(|entry| Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path())));
        let named =
            BTreeSet::from_iter(copies).into_iter().rev().filter_map(|(number, copy)| match known.remove(&number) {
                Some((path, version)) => version.is_users().then(|| (copy, path, version.file.map(|file| file.mode))),
                None => Some((copy, format!("unnamed/{number}").into(), None)),
            });
        named.collect()
    }

    /// For a process that will look again and again.
    pub fn watch(&mut self) {
        self.watch = Watch::start();
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    fn note(&mut self, line: Line) {
        self.state.apply(&line);
        self.write(&line);
    }

    fn write(&mut self, line: &Line) {
        serde_json::to_writer(&mut self.unwritten, line).expect("plain data");
        self.unwritten.push(b'\n');
    }

    /// Does `work` alone, on all that any process has noted. After an error the record must be opened anew.
    fn update<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let path = self.folder.join(JOURNAL);
        let mut file = std::fs::File::options().read(true).append(true).open(&path).at("open", &path)?;
        file.lock().and_then(|()| file.seek(SeekFrom::Start(self.read))).at("read", &path)?;
        let (mut reader, mut text) = (BufReader::new(&file), Vec::new());
        while reader.read_until(b'\n', &mut text).at("read", &path)? > 0 {
            if !text.ends_with(b"\n") {
                // A kill cut it short, and what it saw will be seen again.
                file.set_len(self.read).at("write", &path)?;
                break;
            }
            let line: Line = serde_json::from_slice(&text).map_err(|cause| damaged(&path, cause))?;
            if let Line::Begun { version, .. } = line {
                FORMAT.steps_from(&path, version.into())?;
            }
            self.state.apply(&line);
            self.read += std::mem::take(&mut text).len() as u64;
        }
        let outcome = work(self);
        file.write_all(&self.unwritten).at("write", &path)?;
        self.read += std::mem::take(&mut self.unwritten).len() as u64;
        // A program that is being started beside us holds the file for a moment too.
        file.unlock().at("lock", &path).and(outcome)
    }

    /// Takes note of what has changed since anybody last looked.
    pub fn look(&mut self) -> Result<()> {
        self.update(|record| record.catch_up(&BTreeSet::new()))
    }

    /// Ends the present period, and begins one that lasts until [`Self::leave`]. One of tools only widens another.
    pub fn enter(&mut self, period: Period) -> Result<()> {
        self.update(|record| {
            let at = presence::now(&record.folder)?;
            record.catch_up(&BTreeSet::new())?;
            let period = match (period, record.state.period().clone()) {
                (Period::Tools(named), present) => {
                    let within = |Name(path): &Name| path.strip_prefix(record.root()).ok().map(Name::from);
                    let named: BTreeSet<_> = named.iter().filter_map(within).collect();
                    named.iter().for_each(|Name(path)| record.single_out(path));
                    match present {
                        Period::Tools(others) => Period::Tools(&named | &others),
                        Period::Command => Period::Command,
                        _ => Period::Tools(named),
                    }
                }
                (period, _) => period,
            };
            record.note(Line::Period(at, period));
            let presence = record.presence.take().map_or_else(|| Presence::begin(&record.folder), |(it, _)| Ok(it))?;
            record.presence = Some((presence, record.state.periods.len()));
            Ok(())
        })
    }

    /// `has_jobs` is absent if the caller cannot tell whether a command has left a process running.
    pub fn leave(&mut self, has_jobs: Option<bool>) -> Result<()> {
        self.update(|record| {
            let at = presence::now(&record.folder)?;
            record.catch_up(&BTreeSet::new())?;
            // Checks that were cancelled may end after the next call has begun.
            let is_ours = record.presence.take().is_some_and(|(_, number)| number == record.state.periods.len());
            let idle = Period::Idle { has_jobs: has_jobs.unwrap_or(record.state.has_jobs()) };
            if is_ours || (matches!(record.state.period(), Period::Idle { .. }) && *record.state.period() != idle) {
                record.note(Line::Period(at, idle));
            }
            Ok(())
        })
    }

    /// These files are as we have just made them, and their histories count from here.
    pub fn count_from_here(&mut self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        self.update(|record| record.catch_up(paths))
    }

    /// A change has landed, and the next is measured from `files`. `past` are the versions that the last one took.
    /// `landed` is its commit, if the checkout's branch lacks that and so the run keeps its base.
    pub fn begin_again(&mut self, files: &str, past: &[(&Path, usize)], landed: Option<&str>) -> Result<()> {
        self.update(|record| {
            past.iter().for_each(|(path, index)| record.note(Line::Past((*path).into(), *index)));
            let has_changed = |history: &[Version]| history.last().is_some_and(|last| last.author != Author::Start);
            let changed = record.state.histories.iter().filter(|(_, history)| has_changed(history));
            record.catch_up(&changed.map(|(path, _)| path.clone()).collect())?;
            record.measure_from(files, landed);
            record.take_inventory()
        })
    }

    /// We have written the run's change at `paths` anew, on top of the tree `files`.
    pub fn rebase(&mut self, files: &str, paths: &BTreeSet<PathBuf>) -> Result<()> {
        self.update(|record| {
            for path in paths {
                record.note(Line::File(path.clone().into(), Version::new(Author::Nobody, None, Content::InTree)));
                record.note_file(path, FileState::at(record.root(), path), Author::Tool);
            }
            record.measure_from(files, None);
            Ok(())
        })
    }

    pub fn note_rescued(&mut self, versions: &[(&Path, usize)]) -> Result<()> {
        self.update(|record| {
            versions.iter().for_each(|(path, index)| record.note(Line::Rescued((*path).into(), *index)));
            Ok(())
        })
    }

    /// Takes note of the files that a command wrote here, and that the checks or the set-up also wrote in `copy`.
    pub fn compare_with(&mut self, copy: &Path) -> Result<()> {
        self.update(|record| {
            let is_made = |(path, history): &(&PathBuf, &Vec<Version>)| {
                let times = history.iter().filter_map(|version| Some(version.file?.written));
                !record.state.made.contains(*path)
                    && history.iter().any(|version| version.author == Author::Command)
                    && record.is_made_in(copy, path, &times.collect::<Vec<_>>())
            };
            let made: Vec<_> = record.state.histories.iter().filter(is_made).map(|(path, _)| path).collect();
            // A copy has the tree's files too.
            record.checkout.among_ignored(&made)?.into_iter().for_each(|path| record.note(Line::Made(path.into())));
            Ok(())
        })
    }

    /// A file that was brought into a copy keeps its time, which is one of `times`.
    fn is_made_in(&self, copy: &Path, path: &Path, times: &[Time]) -> bool {
        FileState::at(copy, path).is_some_and(|twin| twin.written > self.state.began && !times.contains(&twin.written))
    }
}
