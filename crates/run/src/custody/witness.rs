//! What the implementer itself did, as against the user, who may be at work in the same repository.
//!
//! Pi's conversation has each tool call with its times, and git notes each of its own commands in a file that only
//! the implementer's environment names. Both are read only when something has changed that needs an author.

use crate::store::run_dir::RunDir;
use agents_core::roles::RoleId;
use agents_pi::conversation::{self, Conversation};
use agents_pi::message;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Files are stamped by a clock that lags by up to a tick.
const CLOCK_LAG_MILLIS: u64 = 5;
/// How much of a call's arguments is kept.
const KEPT_BYTES: usize = 16 << 10;
const READING_TOOLS: &[&str] = &["read", "grep", "find", "ls", "shell", "orchestrator_report"];

fn git_log(dir: &RunDir) -> PathBuf {
    dir.role(&RoleId::implementer()).join("git.log")
}

/// Has every git that `implementer` starts note its command.
pub fn trace_git(implementer: &mut std::process::Command, dir: &RunDir) -> agents_base::Result<()> {
    agents_host::files::open_private(&git_log(dir))?;
    implementer.env("GIT_TRACE2", git_log(dir)).env("GIT_TRACE2_BRIEF", "1");
    Ok(())
}

/// What it did for a change that has landed says nothing of the next.
pub fn forget_git_commands(dir: &RunDir) -> agents_base::Result<()> {
    agents_host::files::replace(&git_log(dir), "")
}

fn lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let lines = std::fs::File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    lines.map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into())
}

pub struct GitCommand {
    /// With aliases resolved.
    pub name: String,
    line: String,
}

impl GitCommand {
    pub fn has(&self, word: &str) -> bool {
        self.line.split(' ').any(|each| each == word)
    }
}

/// The implementer's git commands in any of `checkouts`. A test suite's own repositories are none of those.
pub fn git_commands(dir: &RunDir, checkouts: &[&Path]) -> Vec<GitCommand> {
    let (mut commands, mut line, mut is_here) = (Vec::new(), String::new(), false);
    for entry in lines(&git_log(dir)) {
        match entry.split_once(' ') {
            Some(("start", arguments)) => {
                line = arguments.into();
                is_here = false;
            }
            Some(("worktree", path)) => is_here = checkouts.contains(&Path::new(path)),
            // A stash resets the files as one of its steps.
            Some(("cmd_name", names)) if is_here && !names.contains("stash/") => {
                commands
                    .push(GitCommand { name: names.split(' ').next().unwrap_or_default().into(), line: line.clone() });
            }
            _ => {}
        }
    }
    commands
}

/// A call of a tool that may write.
pub struct ToolCall {
    id: String,
    pub tool: String,
    /// Its `path`, if it has one.
    pub path: Option<String>,
    /// Its other arguments.
    pub text: String,
    pub failed: bool,
    began: u64,
    ended: Option<u64>,
}

impl ToolCall {
    pub fn was_running_at(&self, time: u64) -> bool {
        self.began <= time + CLOCK_LAG_MILLIS && self.ended.is_none_or(|ended| time <= ended)
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        self.text.split(|each: char| !each.is_alphanumeric()).any(|word| words.contains(&word))
    }

    pub fn names(&self, path: &Path) -> bool {
        let Some(name) = path.file_name().map(|name| name.to_string_lossy()) else { return false };
        self.path.as_ref().map_or(&self.text, |path| path).contains(&*name)
    }
}

fn conversations(dir: &RunDir) -> PathBuf {
    dir.conversations(&RoleId::implementer())
}

/// Without one, the lack of a call shows nothing.
pub fn has_conversation(dir: &RunDir) -> bool {
    conversations(dir).read_dir().is_ok_and(|mut files| files.next().is_some())
}

pub fn tool_calls(dir: &RunDir) -> Vec<ToolCall> {
    let files = conversation::files_in(&conversations(dir));
    let mut calls: Vec<ToolCall> = Vec::new();
    for entry in files.iter().filter_map(|file| Conversation::open(file)).flat_map(Conversation::without_skipping) {
        let (Some(at), message) = (entry.millis(), &entry.message) else { continue };
        if message["role"] == "assistant" {
            // A call that a crash cut off had ended by now.
            calls.iter_mut().rev().take_while(|call| call.ended.is_none()).for_each(|call| call.ended = Some(at));
            let writing = message::tool_calls(message).filter(|call| !READING_TOOLS.contains(&call.name));
            calls.extend(writing.map(|call| tool_call(call, at)));
        } else if let Some(call) = calls.iter_mut().rev().take(100).find(|call| message["toolCallId"] == call.id) {
            call.ended = Some(at);
            call.failed = message["isError"] == true;
        }
    }
    calls
}

fn tool_call(message::ToolCall { id, name, arguments }: message::ToolCall, began: u64) -> ToolCall {
    let plain = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let others = arguments.as_object().into_iter().flatten().filter(|(key, _)| *key != "path");
    let text = others.map(|(_, value)| plain(value)).collect::<Vec<_>>().join("\n");
    let (path, text) = (arguments.get("path").map(plain), agents_base::text::head(&text, KEPT_BYTES).into());
    ToolCall { id: id.into(), tool: name.into(), path, text, failed: false, began, ended: None }
}
