//! A list of tasks, read from a Markdown checklist or from a folder of files, and known again after it is edited.

mod checklist;
mod header;
mod identity;
mod outline;
#[cfg(test)]
mod tests;

pub use identity::Identity;

use crate::front_matter::FrontMatter;
use agents_base::limits::{BATCH_TASKS, LIST_PROSE_BYTES, LISTED_TASK_BYTES, PATH_CHARS};
use agents_base::text::{self, clip, one_line};
use agents_base::{Error, Result, named_enum};
use std::collections::HashMap;

named_enum!(By { Item = "item", Heading = "heading" });

pub struct TaskList {
    /// Every task, done or not, so that ticking one moves no other.
    pub tasks: Vec<Task>,
    /// The pieces of the file that are no task.
    prose: Vec<String>,
    /// What its writer may not expect of this reading.
    pub notes: Vec<String>,
}

pub struct Task {
    pub title: String,
    pub identity: Identity,
    pub text: String,
    /// The headings above it, outermost first.
    under: String,
    /// In a checklist.
    pub line: Option<usize>,
    /// In a folder.
    pub file: Option<String>,
    pub is_done: bool,
    /// The pieces of prose that it is given.
    prose: Vec<usize>,
}

fn require_few(count: usize, applies: bool) -> Result<()> {
    if count <= BATCH_TASKS || !applies {
        return Ok(());
    }
    let message = format!("The list has {count} tasks, open or done, which is over the limit of {BATCH_TASKS}.");
    Err(Error::refused("too_many_tasks", message, "Split it into several lists."))
}

/// Whether a folder's file of this name is a task.
pub fn is_task_file(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".md") && !name.starts_with('.') && !name.starts_with("readme.")
}

impl TaskList {
    pub fn of_checklist(name: &str, text: &str, by: Option<By>) -> Result<Self> {
        checklist::read(name, text, by)?.checked(name)
    }

    /// `files` are names with their texts.
    pub fn of_folder(name: &str, mut files: Vec<(String, String)>) -> Result<Self> {
        require_few(files.len(), true)?;
        files.sort_by_cached_key(|(file, _)| (natural_order(file), file.clone()));
        let task = |(file, whole): (String, String)| {
            let front = FrontMatter::in_yaml(&whole);
            let (front, body) = (header::read(&file, front.as_ref())?, front.map_or(&*whole, |front| front.body));
            let first_line =
                body.lines().map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.trim().is_empty());
            let text = front.title.iter().map(String::as_str).chain([body.trim()]).collect::<Vec<_>>().join("\n\n");
            Ok(Task {
                title: one_line(front.title.as_deref().or(first_line).unwrap_or(&file)),
                identity: Identity::new(&file, &text, identity::rough("")),
                text: text.trim().into(),
                under: String::new(),
                line: None,
                file: Some(file),
                is_done: front.is_done,
                prose: Vec::new(),
            })
        };
        let tasks = files.into_iter().map(task).collect::<Result<_>>()?;
        Self { tasks, prose: Vec::new(), notes: Vec::new() }.checked(name)
    }

    fn checked(self, name: &str) -> Result<Self> {
        if self.tasks.is_empty() {
            let message = format!("{name} holds no task. {}", self.notes.join(" "));
            let hint =
                "Give a Markdown file with items such as \"- [ ] Add a --quiet flag\", or a folder of .md files.";
            return Err(Error::refused("task_list_empty", message.trim_end(), hint));
        }
        let mut seen = HashMap::new();
        for task in self.tasks.iter().filter(|task| !task.is_done) {
            text::check(&format!("task at {}", task.source()), &task.text, LISTED_TASK_BYTES)?;
            if let Some(twin) = seen.insert(task.identity.key(), task) {
                let message = format!("{name} has the same task at {} and at {}.", twin.source(), task.source());
                return Err(Error::refused("task_list_ambiguous", message, "Remove one, or say how they differ."));
            }
        }
        drop(seen);
        Ok(self)
    }

    /// What the team is told. `path` is the list's.
    pub fn brief(&self, task: &Task, path: &str) -> String {
        let path = clip(&task.file.as_ref().map_or(path.into(), |file| format!("{path}/{file}")), PATH_CHARS);
        let under = if task.under.is_empty() { String::new() } else { format!(", under \"{}\"", task.under) };
        let prose: Vec<_> =
            task.prose.iter().map(|piece| self.prose[*piece].as_str()).filter(|piece| !piece.is_empty()).collect();
        let prose = match prose.join("\n\n") {
            prose if prose.is_empty() => prose,
            prose => format!(" Apart from its tasks, the file says:\n\n{}", clip(&prose, LIST_PROSE_BYTES)),
        };
        format!(
            "{}\n\n## Where this task is from\nIt is in {path}{under}. Do this task alone, and do not mark it as done there.{prose}",
            task.text
        )
    }

    /// For each task, which of `known` it is.
    pub fn recognise(&self, known: &[&Identity]) -> Vec<Option<usize>> {
        identity::recognise(&self.tasks.iter().map(|task| &task.identity).collect::<Vec<_>>(), known)
    }
}

impl Task {
    pub fn source(&self) -> String {
        self.file.clone().unwrap_or_else(|| format!("line {}", self.line.unwrap_or(1)))
    }
}

/// Sorts `task-2` before `task-10`, and `task-1` before `task-1.1`.
fn natural_order(file: &str) -> Vec<(String, usize, String)> {
    let name = file.to_lowercase();
    let mut rest = name.strip_suffix(".md").unwrap_or(&name);
    let mut key = Vec::new();
    while !rest.is_empty() {
        let (words, after) = rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let (digits, after) = after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
        let number = digits.trim_start_matches('0');
        key.push((words.into(), number.len(), number.into()));
        rest = after;
    }
    key
}

/// One of several parts of a list, which has every `of`th task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

impl Shard {
    /// `position` counts from 0.
    pub fn has(self, position: usize) -> bool {
        position % self.of + 1 == self.number
    }
}

impl std::str::FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(number, of)| number.trim().parse().ok().zip(of.trim().parse().ok()));
        numbers.filter(|(number, of)| (1..=*of).contains(number)).map(|(number, of)| Self { number, of }).ok_or_else(
            || {
                Error::refused(
                    "invalid_arguments",
                    format!("{text:?} is no shard."),
                    "Write I/N, with I from 1 to N, as in 2/4.",
                )
            },
        )
    }
}
