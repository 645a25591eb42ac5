//! What a batch remembers: its settings, which run each task has, and which are done. It holds none of the list's text.

use super::spending;
use crate::person::Person;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_base::ids::{Digest, SessionName};
use agents_base::text::head;
use agents_base::{Error, Result};
use agents_core::manifest::Plan;
use agents_core::options::CheckOptions;
use agents_core::task_list::Identity;
use agents_core::usage::Spending;
use agents_core::view::RunView;
use agents_core::workflow::BatchLimit;
use agents_host::{files, paths};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::path::{Path, PathBuf};

const FORMAT: Format<JsonStep> = Format { name: "batch record", first: 1, steps: &[with_no_settings] };
/// In dollars: what adding costs up can leave over by itself.
const ROUNDING: f64 = 1e-9;

/// Version 1 kept none. The next sitting fills them in.
fn with_no_settings(record: &mut serde_json::Value) {
    record["settings"] = serde_json::Value::Null;
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// Sets its runs' names apart from those of any other batch.
    id: String,
    /// How many runs it has named.
    runs: u32,
    /// Whether the commits go to the user's own branch.
    pub lands: bool,
    /// Absent until work begins.
    pub target: Option<Target>,
    /// Every task that the list has had, in case one comes back.
    pub tasks: Vec<Entry>,
    /// What was spent by runs that an edit of their task left behind.
    pub set_aside: Spending,
    /// What it had cost when the whole list was last done. The limit binds what follows.
    pub settled_cost: f64,
    /// Whether the whole list was done at the end of the last sitting.
    pub is_settled: bool,
    /// Those of the latest sitting.
    pub settings: Option<Settings>,
}

/// What tells one batch from another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Key {
    /// The top of the user's checkout.
    pub root: PathBuf,
    /// Canonical.
    pub list: PathBuf,
    pub shard: Option<(usize, usize)>,
    /// The name that the user gave it.
    pub branch: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub key: Key,
    pub project: PathBuf,
    /// By each flag's name, the arguments that give it again.
    pub flags: Flags,
    pub max_cost: Option<f64>,
    pub checks: Checks,
}

pub type Flags = std::collections::BTreeMap<String, Vec<String>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Checks {
    pub options: CheckOptions,
    pub checks_above: usize,
    pub setup_above: usize,
}

impl From<&Plan> for Checks {
    fn from(plan: &Plan) -> Self {
        Self { options: plan.checking.clone(), checks_above: plan.checks_above, setup_above: plan.setup_above }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// Absent for `--land` on a detached `HEAD`.
    pub branch: Option<String>,
    /// The user's branch when it began.
    pub from: Option<String>,
    /// The commit that independent tasks start from.
    pub base: String,
    /// The latest commit that it made there.
    pub latest: Option<String>,
    /// The address of its pull request.
    pub url: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub identity: Identity,
    /// Stored before the run is made, so that no run is made twice.
    pub session: Option<SessionName>,
    pub spent: Spending,
    pub done: Option<Done>,
    /// Its detail has been changed since it was done.
    #[serde(default)]
    pub is_edited: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Done {
    /// Absent if the task needed no change.
    pub commit: Option<String>,
    pub receipt: Digest,
    /// The codes of the concerns that it was approved with.
    pub concerns: Vec<String>,
    /// Whether it had any check. Version 1 did not say.
    pub is_checked: Option<bool>,
    /// Its worktree, if that holds work which has not landed.
    pub kept: Option<PathBuf>,
    /// The folder with those of its worktree's files that no tree has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rescued: Option<PathBuf>,
}

impl Record {
    pub fn new(lands: bool) -> Self {
        Self {
            version: FORMAT.current(),
            id: head(agents_host::random_id().as_str(), 6).into(),
            runs: 0,
            lands,
            target: None,
            tasks: Vec::new(),
            set_aside: Spending::default(),
            settled_cost: 0.0,
            is_settled: false,
            settings: None,
        }
    }

    pub fn name_a_run(&mut self, batch: &str) -> Result<SessionName> {
        self.runs += 1;
        format!("{batch}-{}-{}", self.id, self.runs).parse()
    }

    pub fn entry_of(&self, session: &SessionName) -> Option<&Entry> {
        self.tasks.iter().find(|entry| entry.session.as_ref() == Some(session))
    }

    /// Takes each task's spending from its run's journal, whichever command drove that run.
    pub fn count_spending(&mut self) {
        let removed = spending::of_removed_sessions();
        for entry in &mut self.tasks {
            let counted = entry.session.as_ref().and_then(|session| spending::of_session(session, &removed));
            entry.spent = counted.filter(|counted| counted.calls >= entry.spent.calls).unwrap_or(entry.spent);
        }
    }

    /// What was spent by every run that the list has had.
    pub fn spent(&self) -> Spending {
        self.tasks.iter().map(|entry| entry.spent).chain([self.set_aside]).sum()
    }

    /// Its limit, if its runs have together reached that.
    pub fn reached_limit(&mut self) -> Option<BatchLimit> {
        let cost = self.settings.as_ref()?.max_cost?;
        self.count_spending();
        (self.spent().cost - self.settled_cost > cost - ROUNDING)
            .then(|| BatchLimit { cost, arguments: self.arguments() })
    }

    /// What follows `batch` in a command that goes on with this one, wherever it is typed.
    pub fn arguments(&self) -> Vec<String> {
        let Some(Settings { key, project, .. }) = &self.settings else { return vec!["LIST".into()] };
        let flags = [
            ("--project", Some(project.to_string_lossy().into())),
            ("--shard", key.shard.map(|(number, of)| format!("{number}/{of}"))),
            ("--branch", key.branch.clone()),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
        [key.list.to_string_lossy().into()]
            .into_iter()
            .chain(flags)
            .chain(self.lands.then(|| "--land".into()))
            .collect()
    }
}

impl Done {
    /// For an approved run that has nothing left to land.
    pub fn of(view: &RunView) -> Option<Self> {
        let approval = view.run.approval.as_ref().filter(|_| !view.has_change_to_land())?;
        // A landing with no result only found the change there.
        let made = view.run.landing.as_ref().filter(|landing| landing.result.is_some());
        Some(Self {
            commit: made.map(|landing| landing.commit.clone()),
            receipt: approval.receipt.clone(),
            concerns: view.run.open_concerns().map(|concern| concern.code.to_string()).collect(),
            is_checked: Some(!view.run.checks(&view.manifest.plan).is_empty()),
            kept: None,
            rescued: None,
        })
    }
}

impl Entry {
    pub fn new(identity: Identity) -> Self {
        Self { identity, session: None, spent: Spending::default(), done: None, is_edited: false }
    }
}

/// A batch's folder.
pub struct Home {
    pub path: PathBuf,
    _lock: Option<File>,
}

fn homes() -> PathBuf {
    paths::agent_dir().join("orchestration-batches")
}

/// Every batch whose record can be read.
pub fn all() -> impl Iterator<Item = (Home, Record)> {
    let homes =
        homes().read_dir().into_iter().flatten().flatten().map(|entry| Home { path: entry.path(), _lock: None });
    homes.filter_map(|home| home.read().ok().flatten().map(|record| (home, record)))
}

/// The batch that has a run of this plan as one of its tasks.
pub fn of(plan: &Plan) -> Option<(Home, Record)> {
    let may_belong = plan.start_commit.is_some() && plan.review.is_none();
    may_belong.then(all)?.find(|(_, record)| record.entry_of(&plan.session).is_some())
}

impl Key {
    fn folder(&self) -> PathBuf {
        let key = Digest::of(format!("{:?}", (&self.root, &self.list, self.shard, &self.branch)));
        homes().join(head(key.as_str(), 32))
    }

    /// With no branch given, the list's only batch is meant, whatever branch that was given.
    pub fn completed(self) -> Result<Self> {
        if self.branch.is_some() || self.folder().join("batch.json").exists() {
            return Ok(self);
        }
        let keys = all().filter_map(|(_, record)| Some(record.settings?.key));
        let mut keys: Vec<_> = keys.filter(|key| Self { branch: None, ..key.clone() } == self).collect();
        if keys.len() < 2 {
            return Ok(keys.pop().unwrap_or(self));
        }
        let names: Vec<_> = keys.into_iter().filter_map(|key| key.branch).collect();
        let message = format!("This list has a batch on each of the branches {}.", names.join(", "));
        Err(Error::refused("batch_ambiguous", message, "Name one with --branch, or begin anew with --restart."))
    }
}

impl Home {
    pub fn open(key: &Key, to_write: bool, person: &dyn Person) -> Result<Self> {
        let (batches, path) = (homes(), key.folder());
        if !to_write {
            return Ok(Self { path, _lock: None });
        }
        files::create_private_dir(&path)?;
        // Pi's folder may lie inside a checkout.
        files::write_scratch(&batches.join(".gitignore"), "*\n")?;
        let lock = files::try_lock(&path.join("batch.lock"))?.ok_or_else(|| {
            Error::refused(
                "batch_busy",
                "Another `batch` is working through this list.",
                "Let it finish, or end it with Ctrl-C.",
            )
        })?;
        if files::try_lock(&tasks_lock(&path))?.is_none() {
            person.note("Waiting for the tasks of the last sitting to stop.");
            files::lock(&tasks_lock(&path))?;
        }
        Ok(Self { path, _lock: Some(lock) })
    }

    /// Holds what the tasks so far have installed, until the list is done.
    pub fn installed(&self) -> PathBuf {
        self.path.join("installed")
    }

    pub fn read(&self) -> Result<Option<Record>> {
        let path = self.path.join("batch.json");
        if !path.exists() {
            return Ok(None);
        }
        let damaged = |cause: serde_json::Error| {
            let message = format!("{} is damaged: {cause}.", path.display());
            Error::external("state_damaged", message, "Tick the tasks that are done, and add --restart.")
                .caused_by(cause)
        };
        let mut document: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&path).at("read", &path)?).map_err(damaged)?;
        FORMAT.upgrade(&path, document["version"].as_u64().unwrap_or_default(), &mut document)?;
        serde_json::from_value(document).map(Some).map_err(damaged)
    }

    pub fn write(&self, record: &Record) -> Result<()> {
        files::replace(&self.path.join("batch.json"), serde_json::to_vec(record).expect("plain data"))
    }

    fn note_path(&self, session: &SessionName) -> PathBuf {
        self.path.join(format!("done-{session}.json"))
    }

    /// For a task whose run is about to be removed. A sitting may hold the record, so this lies beside it.
    pub fn note_done(&self, session: &SessionName, done: Done) -> Result<()> {
        let note = DoneNote { version: FORMAT.current(), done };
        files::replace(&self.note_path(session), serde_json::to_vec(&note).expect("plain data"))
    }

    pub fn noted_done(&self, session: &SessionName) -> Option<Done> {
        serde_json::from_slice::<DoneNote>(&std::fs::read(self.note_path(session)).ok()?).ok().map(|note| note.done)
    }
}

#[derive(Serialize, Deserialize)]
struct DoneNote {
    version: u32,
    done: Done,
}

fn tasks_lock(home: &Path) -> PathBuf {
    home.join("tasks.lock")
}

/// Held by each task's process, which may outlive a batch that was killed by a moment.
pub fn hold_for_task(home: &Path) -> Result<File> {
    let file = files::open_private(&tasks_lock(home))?;
    file.lock_shared().at("lock", home).map(|()| file)
}
