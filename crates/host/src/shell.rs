//! The shell for the commands that users write, and where it runs.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub type Variables = Vec<(OsString, OsString)>;

/// People write commands for bash: under dash, `false &> /dev/null` passes.
pub fn program() -> PathBuf {
    which::which("bash").unwrap_or_else(|_| "/bin/sh".into())
}

pub fn command(script: &str, directory: &Path) -> Command {
    let mut shell = Command::new(program());
    shell.args(["-c", "--", script]).current_dir(directory).stdin(Stdio::null()).process_group(0);
    shell
}

/// Where commands run: a checkout, a run's worktree or a trial copy.
#[derive(Clone, Default)]
pub struct Workdir {
    /// The top of the tree.
    pub root: PathBuf,
    pub directory: PathBuf,
    pub variables: Variables,
    pub fence: Fence,
    /// Whether it is a linked worktree whose commands get a git folder of their own.
    pub has_own_git: bool,
}

/// Where commands may not write. All else stays as writable as the system lets us leave it.
#[derive(Clone, Default)]
pub struct Fence {
    pub guarded: Vec<PathBuf>,
    /// Writable although they may lie in one of those.
    pub open: Vec<PathBuf>,
    /// Folders that tools make on first use. Some systems cannot let a command make one beside a guarded folder.
    pub expected: Vec<PathBuf>,
    /// Guarded too, unless that would keep commands from making anything in one more folder.
    pub settings: Vec<PathBuf>,
    /// Folders of ours. Guarded too, unless that alone would keep commands from making anything in the home, in Pi's
    /// folder or among the temporary files.
    pub own: Vec<PathBuf>,
    /// Files that cannot be read.
    pub hidden: Vec<PathBuf>,
}
