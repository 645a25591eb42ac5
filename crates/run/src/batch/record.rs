//! What a batch remembers: which run each task has, and which are done. It holds none of the list's text.

use crate::person::Person;
use agents_base::error::IoContext;
use agents_base::format::{Format, JsonStep};
use agents_base::ids::{Digest, SessionName};
use agents_base::text::head;
use agents_base::{Error, Result};
use agents_core::task_list::Identity;
use agents_core::usage::Spending;
use agents_host::{files, paths};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::path::{Path, PathBuf};

const FORMAT: Format<JsonStep> = Format { name: "batch record", first: 1, steps: &[] };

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
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub identity: Identity,
    /// Stored before the run is made, so that no run is made twice.
    pub session: Option<SessionName>,
    pub spent: Spending,
    pub done: Option<Done>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Done {
    /// Absent if the task needed no change.
    pub commit: Option<String>,
    pub receipt: Digest,
    /// The codes of the concerns that it was approved with.
    pub concerns: Vec<String>,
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
        }
    }

    pub fn name_a_run(&mut self, batch: &str) -> Result<SessionName> {
        self.runs += 1;
        format!("{batch}-{}-{}", self.id, self.runs).parse()
    }
}

impl Entry {
    pub fn new(identity: Identity) -> Self {
        Self { identity, session: None, spent: Spending::default(), done: None }
    }
}

/// A batch's folder.
pub struct Home {
    pub path: PathBuf,
    _lock: Option<File>,
}

impl Home {
    pub fn open(key: &Digest, to_write: bool, person: &dyn Person) -> Result<Self> {
        let batches = paths::agent_dir().join("orchestration-batches");
        let path = batches.join(head(key.as_str(), 32));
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
}

fn tasks_lock(home: &Path) -> PathBuf {
    home.join("tasks.lock")
}

/// Held by each task's process, which may outlive a batch that was killed by a moment.
pub fn hold_for_task(home: &Path) -> Result<File> {
    let file = files::open_private(&tasks_lock(home))?;
    file.lock_shared().at("lock", home).map(|()| file)
}
