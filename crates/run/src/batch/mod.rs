//! A batch only starts runs, waits for them and lands them. It keeps a small record, so that it can go on.

pub mod branch;
mod list;
pub mod schedule;
pub mod task;
pub mod task_process;

pub use list::Source;

use crate::store::batch::{Checks, Done, Entry, Flags, Home, Key, Record, Settings};
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::text::head;
use agents_base::{Error, Result};
use agents_core::commit;
use agents_core::manifest::{Brief, Plan};
use agents_core::task_list::{Shard, Task};
use agents_core::workflow::Hold;
use std::path::PathBuf;

pub struct Batch {
    pub source: Source,
    /// What each run starts from.
    pub plan: Plan,
    pub brief: Brief,
    /// The top of the user's checkout.
    pub root: PathBuf,
    pub home: Home,
    pub record: Record,
    /// The open tasks of this shard, in the list's order.
    pub rows: Vec<Row>,
    /// What its branch and its runs are named after.
    name: String,
}

/// Which batch a command means, and how it takes it up.
pub struct Opening {
    pub key: Key,
    pub home: Home,
    /// Absent for a new batch, and for one that begins again.
    pub record: Option<Record>,
    /// The flags that hold until they are given anew.
    pub flags: Flags,
    /// The user chose the plan's session name, and the branch and the runs are named after that.
    pub named_session: bool,
    /// Whether the commits go to the user's own branch.
    pub lands: bool,
}

pub struct Row {
    /// The task's place in the list.
    position: usize,
    /// The task's place in the record.
    entry: usize,
    /// Why it got no further in this sitting.
    pub waits: Option<Error>,
}

impl Batch {
    /// Holds the list against the record, and changes nothing.
    pub fn open(opening: Opening, source: Source, plan: Plan, brief: Brief) -> Self {
        let Opening { key, home, record, flags, named_session, lands } = opening;
        let stem = commit::slug(&source.path.file_stem().unwrap_or_default().to_string_lossy());
        let stem = if named_session { plan.session.to_string() } else { stem };
        let part = key.shard.map(|(number, of)| format!("-{number}-of-{of}")).unwrap_or_default();
        let name = format!("{}{}", head(&stem, 32), head(&part, 16));
        let (root, shard) = (key.root.clone(), key.shard.map(|(number, of)| Shard { number, of }));
        let mut record = record.unwrap_or_else(|| Record::new(lands));
        if record.target.is_none() {
            record.lands = lands;
        }
        let (project, max_cost) = (plan.project.clone(), plan.allowance.ceilings.max_cost);
        record.settings = Some(Settings { key, project, flags, max_cost, checks: (&plan).into() });
        let mut batch = Self { source, plan, brief, root, home, record, rows: Vec::new(), name };
        batch.catch_up();
        batch.recognise(shard);
        batch
    }

    /// With what people have done to its runs by hand.
    fn catch_up(&mut self) {
        let Self { record, home, .. } = self;
        record.count_spending();
        for entry in &mut record.tasks {
            if entry.done.as_ref().is_none_or(|done| done.commit.is_none()) {
                // One that changed nothing may have been told more since.
                let view = entry.done.as_ref().and_then(|_| catalog::stored_view(&entry.run()?).ok());
                let newer = view.as_ref().and_then(Done::of).or_else(|| home.noted_done(entry.session.as_ref()?));
                let newer = newer.filter(|newer| entry.done.is_none() || newer.commit.is_some());
                if let Some((newer, target)) = newer.as_ref().zip(record.target.as_mut()) {
                    target.latest = newer.commit.clone().or(target.latest.take());
                }
                entry.done = newer.or(entry.done.take());
            }
            // Only a sitting can raise the limit that a follow-up has reached, so it takes that up too.
            entry.done = entry.done.take().filter(|_| !entry.waits_for_batch());
        }
    }

    fn recognise(&mut self, shard: Option<Shard>) {
        let (list, entries) = (&mut self.source.list, &mut self.record.tasks);
        let known = list.recognise(&entries.iter().map(|entry| &entry.identity).collect::<Vec<_>>());
        let is_left_over = |index: &usize| entries[*index].done.is_some() && !known.contains(&Some(*index));
        let left_over: Vec<_> = (0..entries.len()).filter(is_left_over).collect();
        for (position, (task, known)) in list.tasks.iter().zip(known).enumerate() {
            if task.is_done || shard.is_some_and(|shard| !shard.has(position)) {
                continue;
            }
            let (identity, source) = (task.identity.clone(), task.source());
            if known.is_none() && left_over.iter().any(|index| entries[*index].identity.has_same_text(&identity)) {
                list.notes.push(format!(
                    "The words of {source} were done under another heading, so this is a new task. Tick it if it is done."
                ));
            }
            let index = known.unwrap_or_else(|| {
                entries.push(Entry::new(identity.clone()));
                entries.len() - 1
            });
            let entry = &mut entries[index];
            if !entry.identity.has_same_text(&identity) {
                entry.is_edited = entry.done.is_some() || entry.is_approved();
                if !entry.is_edited {
                    // Its run was told something else. That run stays, with its work, until `clean`.
                    self.record.set_aside.include(std::mem::take(&mut entry.spent));
                    entry.session = None;
                }
            }
            if entry.is_edited {
                list.notes.push(format!(
                    "The detail of {source} was changed after that task was done. Tick it, and make what is new a task of its own."
                ));
            }
            entry.identity = identity;
            self.rows.push(Row { position, entry: index, waits: None });
        }
    }

    pub fn task(&self, row: &Row) -> &Task {
        &self.source.list.tasks[row.position]
    }

    pub fn entry(&self, row: &Row) -> &Entry {
        &self.record.tasks[row.entry]
    }

    pub fn is_complete(&self) -> bool {
        self.rows.iter().all(|row| self.entry(row).done.is_some())
    }

    pub fn save(&self) -> Result<()> {
        self.home.write(&self.record)
    }
}

impl Record {
    /// Those of its latest sitting. A record of version 1 leaves that to its latest run.
    pub fn checks(&self) -> Option<Checks> {
        let of_runs = || self.tasks.iter().rev().find_map(|entry| Some((&entry.run()?.manifest().ok()?.plan).into()));
        self.settings.as_ref().map(|settings| settings.checks.clone()).or_else(of_runs)
    }

    fn has_runs_under_way(&self) -> bool {
        self.tasks.iter().any(|entry| entry.done.is_none() && entry.run().is_some())
    }
}

impl Entry {
    pub fn run(&self) -> Option<RunDir> {
        catalog::latest_named(self.session.as_ref()?)
    }

    fn is_approved(&self) -> bool {
        self.run().is_some_and(|dir| catalog::stored_view(&dir).is_ok_and(|view| view.run.approval.is_some()))
    }

    fn waits_for_batch(&self) -> bool {
        let unfinished = self.run().filter(catalog::may_be_unfinished).and_then(|dir| catalog::stored_view(&dir).ok());
        unfinished.is_some_and(|view| matches!(view.run.hold, Some(Hold::Batch { .. })))
    }
}
