//! The user's `git`, set up so that no hook, monitor or ambient variable can act or redirect it.

use crate::hooks;
use agents_base::Result;
use agents_host::process;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set inside a hook or by a wrapper, these would point git at another repository or change its output.
pub const REDIRECTING_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

const OFF: &str = "PI_TMUX_AGENTS_HOOKS";
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustctime=true",
    "core.safecrlf=false",
    "core.quotePath=false",
    "color.ui=false",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// These write no index and no ref, so git runs no hook for them.
const HOOKLESS: &[&str] =
    &["cat-file", "config", "for-each-ref", "log", "ls-files", "ls-tree", "merge-base", "rev-list", "rev-parse", "var"];

/// With the user's hooks and settings, for what they would otherwise type themselves.
pub fn as_user(dir: &Path, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    for name in REDIRECTING_VARIABLES {
        git.env_remove(name);
    }
    git.current_dir(dir).args(arguments);
    git
}

pub fn command(dir: &Path, arguments: &[&str]) -> Command {
    let mut git = as_user(dir, &[]);
    git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_REPLACE_OBJECTS", "1").env("LC_ALL", "C");
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    let is_hookless = arguments.first().is_some_and(|name| HOOKLESS.contains(name));
    for hook in if is_hookless { Vec::new() } else { hooks::configured(dir, as_user) } {
        // Unlike `-c`, this takes a name that holds "=".
        git.env(OFF, "false").arg(format!("--config-env=hook.{}.enabled={OFF}", hook.name));
    }
    git.args(arguments);
    git
}

/// The configured hooks that run on `event`, such as `pre-commit`, before the one in the hooks' folder.
pub fn hooks_on(dir: &Path, event: &str) -> Vec<hooks::Configured> {
    hooks::configured(dir, as_user).into_iter().filter(|hook| hook.runs_on(event)).collect()
}

pub fn line(dir: &Path, arguments: &[&str]) -> Result<String> {
    process::line(&mut command(dir, arguments))
}

pub fn bytes(dir: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    process::stdout(&mut command(dir, arguments), b"")
}

/// The entries of `-z` output.
pub fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

pub fn path(entry: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(entry))
}

/// The top of the checkout that holds `dir`, or `None` outside one. A repository that git refuses to open
/// is an error, so that it is never mistaken for a plain folder.
pub fn toplevel(dir: &Path) -> Result<Option<PathBuf>> {
    match line(dir, &["rev-parse", "--show-toplevel"]) {
        Ok(top) => Ok(Some(top.into())),
        Err(error) if error.message.contains("not a git repository (or any") => Ok(None),
        Err(error) => Err(error),
    }
}

/// The object that `revision` names, if any.
pub fn resolve(dir: &Path, revision: &str) -> Result<Option<String>> {
    resolve_with(command(dir, &["rev-parse"]), revision)
}

/// `git` is a `rev-parse` with no arguments yet.
pub(crate) fn resolve_with(mut git: Command, revision: &str) -> Result<Option<String>> {
    let output = process::output(git.args(["-q", "--verify", "--end-of-options", revision]), b"")?;
    Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into()))
}

/// The empty tree, in the same hash as `object`. Git knows it without it being stored.
pub fn empty_tree(object: &str) -> &'static str {
    match object.len() {
        40 => "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        _ => "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
    }
}
