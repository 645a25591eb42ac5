//! What a batch says at its end, and in a dry run.

use crate::output::table;
use crate::plan::Preview;
use crate::present::text::{counted, short, spending};
use crate::present::waiting;
use agents_base::ids::SessionName;
use agents_base::text::{clip, one_line};
use agents_base::{Error, PROGRAM, Result, named_enum};
use agents_core::markdown;
use agents_core::report::Report;
use agents_core::roles::RoleId;
use agents_core::texts::Texts;
use agents_core::usage::Spending;
use agents_run::batch::{Batch, Row};
use agents_run::land::contents::Contents;
use agents_run::land::pull_request::PullRequest;
use agents_run::store::catalog;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

named_enum!(TaskState { Done = "done", Waiting = "waiting", Pending = "pending" });

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BatchSummary")]
pub struct Summary {
    list: PathBuf,
    /// Null for `--land` on a detached `HEAD`.
    pub branch: Option<String>,
    /// The open tasks of the list, or of this shard.
    tasks: Vec<BatchTask>,
    /// How many the list marks as done.
    ticked: usize,
    /// What the list's writer may not expect of how it was read.
    notes: Vec<String>,
    /// What was spent by every run that the list has had.
    spent: Spending,
    /// Null without `--pr`.
    pub pull_request: Option<PullRequest>,
    /// In a dry run: what each run would start from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Preview>,
}

#[derive(Serialize, JsonSchema)]
struct BatchTask {
    number: usize,
    title: String,
    /// Its line, or its file.
    source: String,
    /// In a dry run: its title and its detail.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    state: TaskState,
    /// Why it waits: a run's reason, or an error's code.
    reason: Option<String>,
    message: Option<String>,
    hint: Option<String>,
    /// Its question or its error if it waits, and its account if it is done with no change.
    words: Option<String>,
    session: Option<SessionName>,
    /// Null unless it is done and changed a file.
    commit: Option<String>,
    /// The codes of those that it was approved with.
    concerns: Vec<String>,
    /// Whether any check was run on it. Null unless it is done.
    checked: Option<bool>,
    /// Its worktree, if it is done and that holds work which has not landed.
    kept_worktree: Option<PathBuf>,
    /// The folder with the files that it left outside its commit, and that may be somebody's work.
    rescued: Option<PathBuf>,
    spent: Spending,
}

/// How much of a task's own words the summary has. `report` has them all.
const WORDS_BYTES: usize = 600;

fn words(dir: &RunDir) -> Result<Option<String>> {
    let view = catalog::stored_view(dir)?;
    let implementer = view.run.roles.get(&RoleId::implementer()).filter(|_| view.run.approval.is_some());
    let words = match implementer.and_then(|role| role.last_report.as_ref()) {
        Some(reported) => {
            let Report { summary, details, .. } = dir.json(&reported.digest)?;
            Some([vec![summary], details.limitations].concat().join(" "))
        }
        None => waiting::detail(dir, &view)?,
    };
    Ok(words.map(|words| clip(&one_line(&words), WORDS_BYTES)).filter(|words| !words.is_empty()))
}

impl BatchTask {
    fn of(batch: &Batch, row: &Row, number: usize, with_text: bool) -> Self {
        let (task, entry) = (batch.task(row), batch.entry(row));
        let (done, waits) = (entry.done.as_ref(), row.waits.as_ref());
        let is_told = waits.is_some() || done.is_some_and(|done| done.commit.is_none());
        Self {
            number,
            title: clip(&task.title, 200),
            source: task.source(),
            text: with_text.then(|| task.text.clone()),
            state: match (done, waits) {
                (Some(_), _) => TaskState::Done,
                (None, Some(_)) => TaskState::Waiting,
                (None, None) => TaskState::Pending,
            },
            reason: waits.map(|why| why.code.clone()),
            message: waits.map(|why| why.message.clone()),
            hint: waits.map(|why| why.hint.clone()),
            words: is_told.then(|| entry.run()).flatten().and_then(|dir| words(&dir).ok()?),
            checked: done.and_then(|done| done.is_checked),
            session: entry.session.clone().filter(|_| done.is_some() || entry.run().is_some()),
            commit: done.and_then(|done| done.commit.clone()),
            concerns: done.map(|done| done.concerns.clone()).unwrap_or_default(),
            kept_worktree: done.and_then(|done| done.kept.clone()),
            rescued: done.and_then(|done| done.rescued.clone()),
            spent: entry.spent,
        }
    }

    fn result(&self) -> String {
        match (self.state, &self.commit) {
            (TaskState::Done, Some(commit)) if self.concerns.is_empty() => short(commit).into(),
            (TaskState::Done, Some(commit)) => format!("{} ({})", short(commit), self.concerns.join(", ")),
            (TaskState::Done, None) => "no change".into(),
            _ => self.reason.clone().unwrap_or_default(),
        }
    }
}

impl Summary {
    pub fn of(batch: &Batch, branch: Option<String>, is_dry_run: bool) -> Self {
        let list = &batch.source.list;
        Self {
            list: batch.source.path.clone(),
            branch,
            tasks: (1..).zip(&batch.rows).map(|(number, row)| BatchTask::of(batch, row, number, is_dry_run)).collect(),
            ticked: list.tasks.iter().filter(|task| task.is_done).count(),
            notes: list.notes.clone(),
            spent: batch.record.spent(),
            pull_request: None,
            plan: None,
        }
    }

    fn count(&self, state: TaskState) -> usize {
        self.tasks.iter().filter(|task| task.state == state).count()
    }

    pub fn has_commits(&self) -> bool {
        self.tasks.iter().any(|task| task.commit.is_some())
    }

    fn place(&self) -> &str {
        self.branch.as_deref().unwrap_or("the detached HEAD")
    }

    /// It quotes no task.
    pub fn headline(&self) -> String {
        if self.tasks.is_empty() {
            return "No task is open.".into();
        }
        let place = if self.has_commits() { format!(", on {}", self.place()) } else { String::new() };
        format!("{} of {} done{place}.", self.count(TaskState::Done), counted(self.tasks.len() as u64, "task"))
    }

    /// Why the exit status is not 0, unless every task is done.
    pub fn shortfall(&self) -> Option<Error> {
        let hint = "Answer what waits, then give the same command again.";
        (self.count(TaskState::Done) < self.tasks.len()).then(|| Error::refused("tasks_waiting", self.headline(), hint))
    }

    fn spending(&self) -> String {
        spending(self.spent)
    }

    pub fn reading(&self) -> String {
        let row = |task: &BatchTask| {
            let lines = task.text.as_ref().map_or(0, |text| text.lines().count()) as u64;
            let state = if task.state == TaskState::Done {
                "done"
            } else if task.session.is_some() {
                "begun"
            } else {
                "to do"
            };
            vec![
                task.number.to_string(),
                state.into(),
                task.source.clone(),
                counted(lines, "line"),
                clip(&task.title, 80),
            ]
        };
        let head = ["#", "STATE", "FROM", "SIZE", "TASK"].map(String::from).to_vec();
        let rows: Vec<_> = [head].into_iter().chain(self.tasks.iter().map(row)).collect();
        let notes: String = self.notes.iter().map(|note| format!("note: {note}\n")).collect();
        let open = counted(self.tasks.len() as u64, "open task");
        format!(
            "{open}, and {} marked as done. The commits would go to {}.\n\n{}{notes}",
            self.ticked,
            self.place(),
            table(&rows)
        )
    }

    pub fn text(&self, pause: Option<&Error>) -> String {
        let row = |task: &BatchTask| {
            let (cost, session) = match &task.session {
                Some(session) => (format!("${:.2}", task.spent.cost), session.to_string()),
                None => Default::default(),
            };
            vec![task.number.to_string(), clip(&task.title, 44), task.state.to_string(), task.result(), cost, session]
        };
        let head = ["#", "TASK", "STATE", "RESULT", "COST", "RUN"].map(String::from).to_vec();
        let rows: Vec<_> = [head].into_iter().chain(self.tasks.iter().map(row)).collect();
        let mut lines: Vec<_> = (!self.tasks.is_empty()).then(|| table(&rows)).into_iter().collect();
        for task in &self.tasks {
            let is_own = pause.is_none_or(|pause| task.reason.as_ref() != Some(&pause.code));
            let waits = task.message.as_ref().zip(task.hint.as_ref()).filter(|_| is_own);
            let words = task.words.as_ref().map(|words| format!("\n  > {words}")).unwrap_or_default();
            lines
                .extend(waits.map(|(message, hint)| format!("Task {} waits. {message}{words}\n  {hint}", task.number)));
            if let Some(session) = task.session.as_ref().filter(|_| task.state == TaskState::Done && !words.is_empty())
            {
                let more = format!("If it needs more: {PROGRAM} resume {session} --yes --message \"...\"");
                lines.push(format!("Task {} changed nothing.{words}\n  {more}", task.number));
            }
            let saved = |path: &PathBuf| {
                format!("Task {} left files that git has no copy of. They are in {}.", task.number, path.display())
            };
            lines.extend(task.rescued.iter().map(saved));
            lines.extend(task.kept_worktree.iter().map(|path| {
                format!("Task {} left work that has not landed, so its worktree stays: {}", task.number, path.display())
            }));
        }
        lines.push(format!("{} Spending: {}.", self.headline(), self.spending()));
        lines.extend(self.pull_request.as_ref().and_then(PullRequest::describe));
        match (pause, self.shortfall()) {
            (Some(why), _) => lines.push(format!("The batch is paused. {} {}", why.message, why.hint)),
            (None, why) => lines.extend(why.map(|why| why.hint)),
        }
        lines.join("\n")
    }

    /// The body of its pull request. A task that an earlier one has merged is left out.
    pub fn markdown(&self, contents: &Contents) -> String {
        let is_here = |commit: &String| contents.commits.iter().any(|it| it.id == *commit);
        let tasks: Vec<_> = self.tasks.iter().filter(|task| task.commit.iter().all(is_here)).collect();
        let item = |task: &&BatchTask| {
            let (mark, title) =
                (if task.state == TaskState::Done { 'x' } else { ' ' }, markdown::line(&one_line(&task.title)));
            let result = Some(task.result()).filter(|result| !result.is_empty()).unwrap_or("not begun".into());
            let unchecked = if task.checked == Some(false) { ", no check was run" } else { "" };
            let words =
                task.words.as_ref().filter(|_| task.state == TaskState::Done).map(|words| markdown::line(words));
            format!(
                "- [{mark}] {title}: {result}{unchecked}\n{}",
                words.map(|it| format!("  > {it}\n")).unwrap_or_default()
            )
        };
        let all_checked = tasks.iter().all(|task| task.state != TaskState::Done || task.checked == Some(true));
        let others = contents.commits.iter().filter(|commit| commit.receipt.is_empty()).count() as u64;
        format!(
            "Each ticked task was done by a model{} and approved by a second one. Concerns are in brackets.\n\n{}\n{}Spent: {}.",
            if all_checked { ", checked," } else { "" },
            tasks.iter().map(item).collect::<String>(),
            if others > 0 {
                format!("No approval covers {} on this branch.\n\n", counted(others, "other commit"))
            } else {
                String::new()
            },
            self.spending()
        )
    }
}
