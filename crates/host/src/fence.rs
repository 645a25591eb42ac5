//! Starts a shell that cannot write in a few folders, by the most exact means that the system has.

use crate::process;
use crate::shell::{self, Fence};
use agents_base::Result;
use agents_base::error::IoContext;
use std::path::PathBuf;
use std::process::{Child, Command};

/// Finishes a command whose program is the shell. It may be called more than once.
type Finish<'a> = &'a dyn Fn(Command) -> std::io::Result<Command>;

/// What was made for the command, and goes when this does.
#[derive(Default)]
pub struct Fenced {
    _tmp: Option<tempfile::TempDir>,
    made: Vec<PathBuf>,
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // Those that a tool has used stay.
        self.made.iter().rev().for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
}

pub fn spawn(fence: &Fence, finish: Finish) -> Result<(Child, Fenced)> {
    let existing = |folders: &[PathBuf]| folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    let fence = Fence { guarded: existing(&fence.guarded), open: existing(&fence.open), ..fence.clone() };
    let fenced = if fence.guarded.is_empty() { None } else { spawn_fenced(&fence, finish)? };
    fenced.map_or_else(|| Ok((process::spawn(&mut plain(finish)?)?, Fenced::default())), Ok)
}

fn plain(finish: Finish) -> Result<Command> {
    finish(Command::new(shell::program())).at("start", &shell::program())
}

/// `None` if the system has no means.
#[cfg(target_os = "linux")]
fn spawn_fenced(fence: &Fence, finish: Finish) -> Result<Option<(Child, Fenced)>> {
    use crate::mounts::ReadOnlyFolders;
    use crate::{paths, sandbox::landlock_rules};
    use std::os::unix::process::CommandExt;
    let mounts = ReadOnlyFolders::new(&fence.guarded, &fence.open);
    let mut command = plain(finish)?;
    // SAFETY: between fork and exec this makes only system calls, on what was prepared before.
    if let Ok(child) = process::spawn(unsafe { command.pre_exec(move || mounts.mount()) }) {
        return Ok(Some((child, Fenced::default())));
    }
    // Many systems let no ordinary user mount. Landlock can only grant, so it is given all that lies beside the
    // guarded folders and beside those above them, and nothing new can be made directly in one of those.
    let is_shut = |folder: &std::path::Path| {
        fence.guarded.iter().any(|guarded| guarded.starts_with(folder) || folder.starts_with(guarded))
    };
    let is_needed = |folder: &&PathBuf| folder.parent().is_some_and(|above| is_shut(&paths::resolved(above)));
    let made = fence.expected.iter().filter(is_needed).filter(|folder| std::fs::create_dir(folder).is_ok());
    let (made, mut command, mut tmp) = (made.cloned().collect(), plain(finish)?, None);
    if is_shut(&paths::resolved(&std::env::temp_dir())) {
        let parent = paths::runtime_dir()?;
        command
            .env("TMPDIR", tmp.insert(tempfile::TempDir::with_prefix_in("t", &parent).at("write in", &parent)?).path());
    }
    let fenced = Fenced { _tmp: tmp, made };
    let Some(rules) = landlock_rules::all_writable_but(&fence.guarded, &fence.open) else { return Ok(None) };
    let mut rules = Some(rules);
    let restrict = move || {
        let rules = rules.take().ok_or(std::io::ErrorKind::PermissionDenied)?;
        rules.restrict_self().map(drop).map_err(|_| std::io::ErrorKind::PermissionDenied.into())
    };
    // SAFETY: as above.
    Ok(Some((process::spawn(unsafe { command.pre_exec(restrict) })?, fenced)))
}

#[cfg(not(target_os = "linux"))]
fn spawn_fenced(fence: &Fence, finish: Finish) -> Result<Option<(Child, Fenced)>> {
    let (mut profile, mut command) =
        (String::from("(version 1)(allow default)"), Command::new("/usr/bin/sandbox-exec"));
    // One sandbox cannot be started inside another, such as that of the agent whose hook we are.
    let mut probe = Command::new(command.get_program());
    if process::stdout(probe.args(["-p", &profile, "/usr/bin/true"]), b"").is_err() {
        return Ok(None);
    }
    // Later rules win. Paths travel as parameters, so none is read as profile text.
    let rules = fence.guarded.iter().map(|path| ("deny", path)).chain(fence.open.iter().map(|path| ("allow", path)));
    for (index, (verb, path)) in rules.enumerate() {
        profile += &format!("({verb} file-write* (subpath (param \"P{index}\")))");
        command.arg(format!("-DP{index}={}", path.display()));
    }
    command.args(["-p", &profile]).arg(shell::program());
    Ok(Some((process::spawn(&mut finish(command).at("start", &shell::program())?)?, Fenced::default())))
}
