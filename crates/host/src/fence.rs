//! Starts a program that cannot write in a few folders or read a few files, by the most exact means that the system has.

use crate::process;
use crate::shell::Fence;
use agents_base::Result;
use agents_base::error::IoContext;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

/// Finishes a command that has only its program. It may be called more than once.
type Finish<'a> = &'a dyn Fn(Command) -> std::io::Result<Command>;

/// What was made for the command, and goes when this does.
#[derive(Default)]
pub struct Fenced {
    _tmp: Option<tempfile::TempDir>,
    /// The expected folders, each with a shared lock and with whether it was made for this command.
    expected: Vec<(PathBuf, File, bool)>,
}

impl Drop for Fenced {
    fn drop(&mut self) {
        // Those that a tool has used stay, and so do those that another fenced command may yet use.
        for (folder, lock, is_ours) in self.expected.iter().rev() {
            let _ = (*is_ours && lock.try_lock().is_ok()).then(|| std::fs::remove_dir(folder));
        }
    }
}

/// With no fence, where the system has no means.
pub fn spawn(fence: &Fence, program: &Path, finish: Finish) -> Result<(Child, Fenced)> {
    let is_needed = !fence.guarded.is_empty() || !fence.hidden.is_empty();
    let fenced = if is_needed { spawn_fenced(fence, program, finish)? } else { None };
    fenced.map_or_else(|| Ok((process::spawn(&mut plain(program, finish)?)?, Fenced::default())), Ok)
}

/// `None` if the system has no means.
pub fn spawn_fenced(fence: &Fence, program: &Path, finish: Finish) -> Result<Option<(Child, Fenced)>> {
    let existing = |paths: &[PathBuf]| paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let [guarded, open, settings, own, hidden] =
        [&fence.guarded, &fence.open, &fence.settings, &fence.own, &fence.hidden].map(|paths| existing(paths));
    by_any_means(&Fence { guarded, open, settings, own, hidden, expected: fence.expected.clone() }, program, finish)
}

/// Whether a worker's Pi can be kept out of the checkout that holds `project`, and still lock its own files.
pub fn can_guard(project: &Path) -> bool {
    let pis = crate::paths::agent_dir();
    let checkout = project.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project);
    checkout != pis && has_means(checkout, checkout.starts_with(&pis))
}

fn plain(program: &Path, finish: Finish) -> Result<Command> {
    finish(Command::new(program)).at("start", program)
}

/// `is_in_open` says that the folder above `guarded` must stay as writable as it is.
#[cfg(target_os = "linux")]
fn has_means(guarded: &Path, is_in_open: bool) -> bool {
    let fence = Fence { guarded: vec![guarded.into()], ..Fence::default() };
    (!is_in_open && crate::sandbox::landlock_rules::can_move())
        || with_mounts(&fence, Command::new("true")).is_ok_and(|mut probe| probe.wait().is_ok())
}

#[cfg(target_os = "linux")]
fn with_mounts(fence: &Fence, mut command: Command) -> Result<Child> {
    use std::os::unix::process::CommandExt;
    let guarded = [&fence.guarded[..], &fence.settings, &fence.own].concat();
    let (mounts, has_secrets) =
        (crate::mounts::ReadOnlyFolders::new(&guarded, &fence.open, &fence.hidden), !fence.hidden.is_empty());
    let enter = move || mounts.mount().map(|()| has_secrets.then(crate::sandbox::give_up_prying)).map(drop);
    // SAFETY: between fork and exec this makes only system calls, on what was prepared before.
    process::spawn(unsafe { command.pre_exec(enter) })
}

#[cfg(target_os = "linux")]
fn by_any_means(fence: &Fence, program: &Path, finish: Finish) -> Result<Option<(Child, Fenced)>> {
    use crate::{paths, sandbox};
    use std::os::unix::process::CommandExt;
    if let Ok(child) = with_mounts(fence, plain(program, finish)?) {
        return Ok(Some((child, Fenced::default())));
    }
    // Many systems let no ordinary user mount. Landlock can only grant, so it is given all that lies beside the
    // guarded folders and beside those above them, and nothing new can be made directly in one of those.
    let is_shut = |folder: &Path| {
        fence.guarded.iter().chain(&fence.hidden).any(|kept| kept.starts_with(folder) || folder.starts_with(kept))
    };
    let shared = [paths::home(), paths::agent_dir(), std::env::temp_dir()].map(|folder| paths::resolved(&folder));
    let shuts_no_more = |own: &&PathBuf| {
        let is_above_guarded = |folder: &PathBuf| fence.guarded.iter().any(|guarded| guarded.starts_with(folder));
        shared.iter().filter(|folder| own.starts_with(folder)).all(is_above_guarded)
    };
    let is_in_shut = |path: &&PathBuf| path.parent().is_some_and(|above| is_shut(&paths::resolved(above)));
    let hold = |folder: &PathBuf| {
        let is_ours = std::fs::create_dir(folder).is_ok();
        let lock = File::open(folder).ok().filter(|lock| lock.lock_shared().is_ok())?;
        Some((folder.clone(), lock, is_ours))
    };
    let (expected, mut tmp) = (fence.expected.iter().filter(is_in_shut).filter_map(hold).collect(), None);
    let mut command = plain(program, finish)?;
    if is_shut(&paths::resolved(&std::env::temp_dir())) {
        let parent = paths::runtime_dir()?;
        command
            .env("TMPDIR", tmp.insert(tempfile::TempDir::with_prefix_in("t", &parent).at("write in", &parent)?).path());
    }
    let fenced = Fenced { _tmp: tmp, expected };
    let further = fence.settings.iter().filter(is_in_shut).chain(fence.own.iter().filter(shuts_no_more));
    let guarded: Vec<_> = fence.guarded.iter().chain(further).cloned().collect();
    let Some(rules) = sandbox::landlock_rules::all_open_but(&guarded, &fence.open, &fence.hidden) else {
        return Ok(None);
    };
    let (mut rules, has_secrets) = (Some(rules), !fence.hidden.is_empty());
    let restrict = move || {
        has_secrets.then(sandbox::give_up_prying);
        let rules = rules.take().ok_or(std::io::ErrorKind::PermissionDenied)?;
        rules.restrict_self().map(drop).map_err(|_| std::io::ErrorKind::PermissionDenied.into())
    };
    // SAFETY: as above.
    Ok(Some((process::spawn(unsafe { command.pre_exec(restrict) })?, fenced)))
}

#[cfg(not(target_os = "linux"))]
const OPEN_PROFILE: &str = "(version 1)(allow default)";

/// One sandbox cannot be started inside another, such as that of the agent whose hook we are.
#[cfg(not(target_os = "linux"))]
fn has_means(_: &Path, _: bool) -> bool {
    process::stdout(Command::new(crate::sandbox::SANDBOX_EXEC).args(["-p", OPEN_PROFILE, "/usr/bin/true"]), b"").is_ok()
}

#[cfg(not(target_os = "linux"))]
fn by_any_means(fence: &Fence, program: &Path, finish: Finish) -> Result<Option<(Child, Fenced)>> {
    if !has_means(program, false) {
        return Ok(None);
    }
    let (mut profile, mut command) = (String::from(OPEN_PROFILE), Command::new(crate::sandbox::SANDBOX_EXEC));
    // Later rules win, so the inner ones come last. Paths travel as parameters, so none is read as profile text.
    let denied = fence.guarded.iter().chain(&fence.settings).chain(&fence.own).map(|path| ("deny file-write*", path));
    let mut rules: Vec<_> = denied.chain(fence.open.iter().map(|path| ("allow file-write*", path))).collect();
    rules.sort_by_key(|(_, path)| path.components().count());
    rules.extend(fence.hidden.iter().map(|path| ("deny file-read-data", path)));
    for (index, (rule, path)) in rules.into_iter().enumerate() {
        profile += &format!("({rule} (subpath (param \"P{index}\")))");
        command.arg(format!("-DP{index}={}", path.display()));
    }
    command.args(["-p", &profile]).arg(program);
    Ok(Some((process::spawn(&mut finish(command).at("start", program)?)?, Fenced::default())))
}
