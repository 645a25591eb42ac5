//! Reads a task list from the disk.

use agents_base::error::IoContext;
use agents_base::limits::{BATCH_TASKS, TASK_LIST_BYTES};
use agents_base::{Error, Result, read};
use agents_core::task_list::{By, TaskList, is_task_file};
use agents_git::git;
use agents_host::files;
use std::path::{Path, PathBuf};

pub struct Source {
    /// Canonical.
    pub path: PathBuf,
    pub list: TaskList,
}

impl Source {
    pub fn locate(given: &Path) -> Result<PathBuf> {
        given.canonicalize().map_err(|cause| unreadable(given, &cause))
    }

    pub fn read(given: &Path, by: Option<By>) -> Result<Self> {
        let (name, path) = (given.to_string_lossy(), Self::locate(given)?);
        let mut room = TASK_LIST_BYTES;
        if !path.is_dir() {
            return Ok(Self { list: TaskList::of_checklist(&name, &text(&path, &mut room)?, by)?, path });
        } else if by.is_some() {
            let message = "--by is for a checklist. In a folder, each file is a task.";
            return Err(Error::refused("invalid_arguments", message, "Leave --by out, or name one file."));
        }
        let entries = path.read_dir().at("list", &path)?.flatten().filter(|entry| !entry.path().is_dir());
        let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
        let task_files = named.filter(|(name, _)| is_task_file(name)).take(BATCH_TASKS + 1);
        let files = task_files.map(|(name, file)| Ok((name, text(&file, &mut room)?))).collect::<Result<_>>()?;
        Ok(Self { list: TaskList::of_folder(&name, files)?, path })
    }

    /// The path by which a worker in a worktree of `project` finds the list.
    pub fn path_for_workers(&self, project: &Path) -> String {
        let within = self.path.strip_prefix(project).ok().and_then(Path::to_str).filter(|path| !path.is_empty());
        let is_committed =
            |path: &&str| git::resolve(project, &format!("HEAD:./{path}")).is_ok_and(|found| found.is_some());
        within.filter(is_committed).map_or_else(|| self.path.to_string_lossy().into(), String::from)
    }
}

fn unreadable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    let message = format!("Cannot read tasks from {}: {cause}.", path.display());
    Error::refused("file_unreadable", message, "Name a Markdown file saved as UTF-8, or a folder of them.")
}

/// Takes the file's size out of `room`.
fn text(path: &Path, room: &mut usize) -> Result<String> {
    if !path.is_file() {
        return Err(unreadable(path, &"it is not a regular file"));
    }
    let content = files::read_argument(path, *room).map_err(|cause| unreadable(path, &cause))?;
    if content.over_limit {
        let message = format!("The list is over the limit of {} MiB.", TASK_LIST_BYTES >> 20);
        return Err(Error::refused("task_list_too_large", message, "Split it into several lists."));
    }
    *room -= content.bytes.len();
    read::plain_text(&content.bytes).ok_or_else(|| unreadable(path, &"it is not UTF-8"))
}
