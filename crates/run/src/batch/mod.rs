//! A batch only starts runs, waits for them and lands them. It keeps a small record, so that it can go on.

pub mod branch;
mod list;
pub mod record;
pub mod schedule;
pub mod task;
pub mod task_process;

pub use list::Source;

use crate::person::Person;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::ids::Digest;
use agents_base::text::head;
use agents_base::{Error, Result};
use agents_core::commit;
use agents_core::manifest::{Brief, Plan};
use agents_core::task_list::{Shard, Task};
use agents_core::usage::Spending;
use agents_git::git;
use record::{Entry, Home, Record};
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
pub struct Opening<'a> {
    pub shard: Option<Shard>,
    pub branch: Option<&'a str>,
    /// The user chose the plan's session name, and the branch and the runs are named after that.
    pub named_session: bool,
    /// Whether the commits go to the user's own branch.
    pub lands: bool,
    /// Whether to forget what was done from the list.
    pub restart: bool,
    pub dry_run: bool,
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
    /// Reads the list and the record, and changes nothing. Unless this is a dry run, no other can work on them.
    pub fn open(opening: &Opening, source: Source, plan: Plan, brief: Brief, person: &dyn Person) -> Result<Self> {
        let root = git::toplevel(&plan.project)?.unwrap_or_else(|| plan.project.clone());
        let shard = opening.shard.map(|shard| (shard.number, shard.of));
        let key = Digest::of(format!("{:?}", (&root, &source.path, shard, &opening.branch)));
        let home = Home::open(&key, !opening.dry_run, person)?;
        let record = if opening.restart { None } else { home.read()? };
        let stem = commit::slug(&source.path.file_stem().unwrap_or_default().to_string_lossy());
        let stem = if opening.named_session { plan.session.to_string() } else { stem };
        let part = shard.map(|(number, of)| format!("-{number}-of-{of}")).unwrap_or_default();
        let name = format!("{}{}", head(&stem, 32), head(&part, 16));
        let record = record.unwrap_or_else(|| Record::new(opening.lands));
        let mut batch = Self { source, plan, brief, root, home, record, rows: Vec::new(), name };
        batch.recognise(opening);
        Ok(batch)
    }

    fn recognise(&mut self, opening: &Opening) {
        let (list, entries) = (&self.source.list, &mut self.record.tasks);
        let known = list.recognise(&entries.iter().map(|entry| &entry.identity).collect::<Vec<_>>());
        // The user may have set a run going by hand.
        entries.iter_mut().filter(|entry| entry.done.is_none()).for_each(Entry::note_spending);
        for (position, (task, known)) in list.tasks.iter().zip(known).enumerate() {
            if task.is_done || opening.shard.is_some_and(|shard| !shard.has(position)) {
                continue;
            }
            let identity = task.identity();
            let index = known.unwrap_or_else(|| {
                entries.push(Entry::new(identity.clone()));
                entries.len() - 1
            });
            let entry = &mut entries[index];
            if entry.done.is_none() && !entry.identity.has_same_text(&identity) && !entry.is_approved() {
                // Its run was told something else. That run stays, with its work, until `clean`.
                self.record.set_aside.include(std::mem::take(&mut entry.spent));
                entry.session = None;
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

    /// What was spent by every run that the list has had.
    pub fn spent(&self) -> Spending {
        let mut total = self.record.set_aside;
        self.record.tasks.iter().for_each(|entry| total.include(entry.spent));
        total
    }

    pub fn save(&self) -> Result<()> {
        self.home.write(&self.record)
    }
}

impl Entry {
    pub fn run(&self) -> Option<RunDir> {
        catalog::of_session(self.session.as_ref()?.as_str()).into_iter().next()
    }

    fn is_approved(&self) -> bool {
        self.run().is_some_and(|dir| catalog::stored_view(&dir).is_ok_and(|view| view.run.approval.is_some()))
    }

    fn note_spending(&mut self) {
        if let Some(view) = self.run().and_then(|dir| catalog::stored_view(&dir).ok()) {
            self.spent = (&view.run.usage()).into();
        }
    }
}
