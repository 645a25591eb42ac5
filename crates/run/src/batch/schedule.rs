//! One sitting of a batch: which task starts next, and what ends the sitting early.

use super::Batch;
use super::task;
use super::task_process::{self, Leash, Order};
use crate::person::Person;
use crate::store::batch::{Done, Target};
use agents_base::text::clip;
use agents_base::{Error, Result};
use agents_core::manifest::{Brief, Plan};
use agents_core::workflow::Reason;
use agents_git::git;
use agents_host::{files, signals};
use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc;

/// What would stop every other task just the same.
const SHARED_TROUBLES: &[Reason] = &[
    Reason::ProviderAuth,
    Reason::ProviderUsageLimit,
    Reason::ProviderRateLimit,
    Reason::ProviderUnavailable,
    Reason::ModelUnavailable,
    Reason::CheckBroken,
    Reason::DiskFull,
];

pub struct Terms {
    pub jobs: usize,
    /// Whether each task starts from the base, and fails alone.
    pub is_independent: bool,
    pub max_task_cost: Option<f64>,
    /// Whether the commits go to the user's own branch.
    pub lands: bool,
}

enum Event {
    Ended(usize, Result<Done>),
    Said(usize, String),
    Signalled,
}

struct Sitting<'a> {
    batch: &'a mut Batch,
    terms: &'a Terms,
    person: &'a dyn Person,
    target: Target,
    list_path: String,
    /// Rows, by their index.
    queue: VecDeque<usize>,
    /// A leash is dropped once its task has been told to stop.
    running: BTreeMap<usize, Option<Leash>>,
    events: mpsc::Sender<Event>,
    pause: Option<Error>,
}

/// Chooses the branch and stores that, before any other batch can choose the same.
pub fn begin(batch: &mut Batch, lands: bool, accept: impl FnOnce(&Target) -> Result<()>) -> Result<Target> {
    let _one_at_a_time = files::lock(&batch.home.path.with_file_name("branches.lock"))?;
    let target = super::branch::choose(batch, lands)?;
    accept(&target)?;
    if batch.is_complete() {
        return batch.save().map(|()| target);
    }
    // Better now than after the first task has been paid for.
    git::line(&batch.root, &["var", "GIT_COMMITTER_IDENT"]).map_err(|error| Error {
        hint: "Set user.name and user.email with `git config`; the commits are made as you.".into(),
        ..error
    })?;
    if batch.record.target.is_none() {
        // They belong to a batch that was given up.
        files::remove_tree(&batch.home.installed())?;
    }
    batch.record.target = Some(target.clone());
    batch.record.is_settled = false;
    batch.save()?;
    target.create(&batch.root).map(|()| target)
}

/// Works through what is left. Gives why the whole batch paused, if it did.
pub fn sit(batch: &mut Batch, target: &Target, terms: &Terms, person: &dyn Person) -> Result<Option<Error>> {
    let edited = git::bytes(&batch.root, &["diff", "--name-only", "-z", "HEAD", "--"])?;
    if git::entries(&edited).any(|path| !batch.root.join(git::path(path)).starts_with(&batch.source.path)) {
        person.note("warning: The tasks start from a commit, so they do not see your uncommitted work.");
    }
    person.note("Ctrl-C interrupts the batch, and the same command goes on.");
    let pause = work(batch, target.clone(), terms, person).filter(|_| !batch.is_complete());
    let (is_complete, record) = (batch.is_complete(), &mut batch.record);
    if is_complete {
        (record.is_settled, record.settled_cost) = (true, record.spent().cost);
        files::remove_tree(&batch.home.installed())?;
    }
    // A task that waits may be landed by hand.
    if !terms.lands && !record.has_runs_under_way() {
        record.target.take_if(|target| target.remove_if_unused(&batch.root));
    }
    batch.save().map(|()| pause)
}

/// Works until no task can go further.
fn work(batch: &mut Batch, target: Target, terms: &Terms, person: &dyn Person) -> Option<Error> {
    let (events, inbox) = mpsc::channel();
    let signalled = events.clone();
    let _watch = signals::watch(&signals::ENDING, move |_| drop(signalled.send(Event::Signalled)));
    let queue = (0..batch.rows.len()).filter(|index| batch.entry(&batch.rows[*index]).done.is_none()).collect();
    let list_path = batch.source.path_for_workers(&batch.plan.project);
    let mut sitting =
        Sitting { batch, terms, person, target, list_path, queue, running: BTreeMap::new(), events, pause: None };
    loop {
        if let Err(error) = sitting.start_more() {
            sitting.pause.get_or_insert(error);
        }
        if sitting.running.is_empty() {
            return sitting.pause;
        }
        match inbox.recv().expect("the sitting holds a sender") {
            Event::Ended(index, outcome) => sitting.ended(index, outcome),
            Event::Said(index, line) => person.note(&format!("{} {line}", sitting.label(index))),
            Event::Signalled => {
                sitting.pause = Some(task_process::interrupted());
                sitting.running.values_mut().for_each(|leash| *leash = None);
            }
        }
    }
}

impl Sitting<'_> {
    fn start_more(&mut self) -> Result<()> {
        while self.pause.is_none() && self.running.len() < self.terms.jobs {
            let Some(&index) = self.queue.front() else { break };
            // To land what is approved costs nothing.
            if let Some(limit) = self.batch.record.reached_limit()
                && !self.batch.entry(&self.batch.rows[index]).is_approved()
            {
                return Err(task::out_of_money(&limit));
            }
            self.start(index)?;
            self.queue.pop_front();
        }
        Ok(())
    }

    fn start(&mut self, index: usize) -> Result<()> {
        let batch = &mut *self.batch;
        let entry = batch.rows[index].entry;
        if batch.record.tasks[entry].run().is_none() {
            let session = batch.record.name_a_run(&batch.name)?;
            batch.record.set_aside.include(std::mem::take(&mut batch.record.tasks[entry].spent));
            batch.record.tasks[entry].session = Some(session);
            batch.save()?;
        }
        let (entry, task) = (&batch.record.tasks[entry], batch.task(&batch.rows[index]));
        let start = if self.terms.is_independent { self.target.base.clone() } else { self.target.tip(&batch.root)? };
        let session = entry.session.clone().expect("it has just been named");
        let mut plan = Plan { session, start_commit: Some(start), ..batch.plan.clone() };
        plan.options.notify = None;
        // The batch's own limit is held against all its runs at each call. This binds a run that it lets go of.
        let ceilings = &mut plan.allowance.ceilings;
        ceilings.max_cost = ceilings.max_cost.into_iter().chain(self.terms.max_task_cost).reduce(f64::min);
        let brief = Brief { task: batch.source.list.brief(task, &self.list_path), ..batch.brief.clone() };
        let installed = (!self.terms.is_independent).then(|| batch.home.installed());
        let order = Order { installed, plan, brief, target: self.target.clone(), lands: batch.record.lands };

        let (label, lines, events) = (self.label(index), self.events.clone(), self.events.clone());
        self.person.note(&format!("{label} {}", clip(&self.batch.task(&self.batch.rows[index]).title, 100)));
        let said = move |line| drop(lines.send(Event::Said(index, line)));
        let ended = move |outcome| drop(events.send(Event::Ended(index, outcome)));
        self.running.insert(index, Some(task_process::start(&self.batch.home.path, &order, said, ended)?));
        Ok(())
    }

    fn label(&self, index: usize) -> String {
        format!("[{}/{}]", index + 1, self.batch.rows.len())
    }

    fn ended(&mut self, index: usize, outcome: Result<Done>) {
        let label = self.label(index);
        self.running.remove(&index);
        let (record, row) = (&mut self.batch.record, &mut self.batch.rows[index]);
        record.count_spending();
        let is_out_of_money = record.reached_limit().is_some();
        let entry = &mut record.tasks[row.entry];
        row.waits = None;
        match outcome {
            Ok(done) => {
                self.person.note(&format!(
                    "{label} {}",
                    if done.commit.is_some() { "committed" } else { "done, with no change" }
                ));
                self.target.latest = done.commit.clone().or(self.target.latest.take());
                record.target = Some(self.target.clone());
                entry.done = Some(done);
            }
            Err(why) if why.code == Reason::MaxCost.as_str() && is_out_of_money => {
                self.pause.get_or_insert(why.clone());
                row.waits = Some(why);
            }
            Err(why) => {
                self.person.note(&format!("{label} waits: {}", why.message));
                let is_shared = SHARED_TROUBLES.iter().any(|reason| why.code == reason.as_str());
                // A run that could not be made failed for no reason of its task's.
                if is_shared || why.code == "batch_branch_in_use" || entry.run().is_none() {
                    let hint = if is_shared { "Mend that, then give the same command again." } else { &why.hint };
                    self.pause.get_or_insert(Error { hint: hint.into(), ..why.clone() });
                } else if !self.terms.is_independent {
                    self.queue.clear();
                }
                row.waits = Some(why);
            }
        }
        if let Err(error) = self.batch.save() {
            self.pause.get_or_insert(error);
        }
    }
}
