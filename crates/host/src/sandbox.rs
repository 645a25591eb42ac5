//! Runs one shell command under a [`ShellPolicy`]: Landlock on Linux, Seatbelt on macOS.

use crate::process;
use crate::shell::{self, Variables, Workdir};
use agents_base::shell_policy::{Protection, ShellPolicy};
use agents_base::{Error, Result};
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

pub(crate) const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub fn available() -> Protection {
    #[cfg(target_os = "linux")]
    if landlock_rules::supported() {
        return Protection::Landlock;
    }
    if cfg!(target_os = "macos") && Path::new(SANDBOX_EXEC).exists() { Protection::Seatbelt } else { Protection::None }
}

/// Where a command runs. By default that is the current folder.
#[derive(Default)]
pub struct Place {
    /// A trial copy.
    pub workdir: Option<Workdir>,
    /// The files in it, from its top, that are to be read-only although it is writable.
    pub protected: Vec<PathBuf>,
    /// An empty folder, for mounting those.
    pub mirror: PathBuf,
    /// Ignored folders of the checkout that are writable too.
    pub caches: Vec<PathBuf>,
    /// They point tools at folders that they may write in.
    pub variables: Variables,
}

/// Runs `script`, and gives its exit status.
pub fn run(policy: &ShellPolicy, place: &Place, script: &OsStr) -> Result<i32> {
    let writable = policy.writable_paths(place.caches.clone());
    let command = || {
        let mut command = shell_under(policy, &writable);
        command.envs(place.variables.iter().cloned());
        if let Some(workdir) = &place.workdir {
            command.current_dir(&workdir.directory).envs(workdir.variables.iter().cloned());
        }
        policy.secrets.variables.iter().for_each(|name| _ = command.env_remove(name));
        command.arg("-c").arg(script);
        Ok(command)
    };
    let mut child = start(policy, &writable, place, command)?;
    let status = child.wait().map_err(|cause| unavailable(&cause).caused_by(cause))?;
    #[cfg(target_os = "linux")]
    if let Some(notice) = agents_base::shell_policy::kernel_notice(policy.protection, landlock_rules::can_move())
        && !status.success()
    {
        eprintln!("{notice}");
    }
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

/// Starts a shell whose arguments and streams `finish` gives.
pub fn spawn(policy: &ShellPolicy, finish: &dyn Fn(Command) -> std::io::Result<Command>) -> Result<Child> {
    let writable = policy.writable_paths(Vec::new());
    let command = || finish(shell_under(policy, &writable)).map_err(|cause| unavailable(&cause).caused_by(cause));
    start(policy, &writable, &Place::default(), command)
}

fn shell_under(policy: &ShellPolicy, writable: &[PathBuf]) -> Command {
    if policy.protection != Protection::Seatbelt {
        return Command::new(shell::program());
    }
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(policy.seatbelt_arguments(writable)).arg(shell::program());
    command
}

fn start(
    policy: &ShellPolicy,
    writable: &[PathBuf],
    place: &Place,
    command: impl Fn() -> Result<Command>,
) -> Result<Child> {
    match policy.protection {
        Protection::Landlock => spawn_restricted(policy, writable, place, command),
        Protection::None | Protection::Seatbelt => process::spawn(&mut command()?),
    }
}

#[cfg(target_os = "linux")]
fn spawn_restricted(
    policy: &ShellPolicy,
    writable: &[PathBuf],
    place: &Place,
    command: impl Fn() -> Result<Command>,
) -> Result<Child> {
    use super::mounts::ReadOnlyFiles;
    use std::os::unix::process::CommandExt;
    let spawn = |mounts: Option<ReadOnlyFiles>| {
        let rules = landlock_rules::create(policy, writable).map_err(|cause| unavailable(&cause).caused_by(cause))?;
        let mut rules = Some(rules);
        let restrict = move || {
            mounts.as_ref().map_or(Ok(()), ReadOnlyFiles::mount)?;
            give_up_prying();
            let rules = rules.take().ok_or(std::io::ErrorKind::PermissionDenied)?;
            rules.restrict_self().map(drop).map_err(|_| std::io::ErrorKind::PermissionDenied.into())
        };
        let mut command = command()?;
        // SAFETY: between fork and exec this makes only system calls, on what was prepared before.
        process::spawn(unsafe { command.pre_exec(restrict) })
            .map_err(|error| unavailable(&error.message).caused_by(error))
    };
    // Many systems let no ordinary user mount. A change to one of those files is then found afterwards.
    let mounts =
        place.workdir.as_ref().map(|workdir| ReadOnlyFiles::new(&workdir.root, &place.mirror, &place.protected));
    mounts.and_then(|mounts| spawn(Some(mounts)).ok()).map_or_else(|| spawn(None), Ok)
}

/// For a child between fork and exec. With these rights, root could read a key in another process's environment.
#[cfg(target_os = "linux")]
pub(crate) fn give_up_prying() {
    const SYS_PTRACE_SYS_ADMIN_AND_PERFMON: [nix::libc::c_ulong; 3] = [19, 21, 38];
    for capability in SYS_PTRACE_SYS_ADMIN_AND_PERFMON {
        // SAFETY: it takes only numbers. It fails for a user who has no such right to lose.
        unsafe { nix::libc::prctl(nix::libc::PR_CAPBSET_DROP, capability, 0, 0, 0) };
    }
}

#[cfg(not(target_os = "linux"))]
fn spawn_restricted(_: &ShellPolicy, _: &[PathBuf], _: &Place, _: impl Fn() -> Result<Command>) -> Result<Child> {
    Err(unavailable(&"Landlock needs Linux"))
}

fn unavailable(cause: &dyn std::fmt::Display) -> Error {
    Error::external(
        "sandbox_failed",
        format!("The read-only shell could not start, so the command did not run: {cause}."),
        "Use the read, grep and find tools, and mention this in your report.",
    )
}

#[cfg(target_os = "linux")]
pub(crate) mod landlock_rules {
    use agents_base::shell_policy::{DEVICES, ShellPolicy};
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
        Scope, path_beneath_rules,
    };
    use std::collections::BTreeSet;
    use std::path::PathBuf;

    /// Version 1 already denies writes; newer kernels also get truncation, signals and sockets.
    fn base() -> Result<Ruleset, RulesetError> {
        let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        Ok(required.handle_access(AccessFs::from_write(ABI::V1))?.set_compatibility(CompatLevel::BestEffort))
    }

    pub fn supported() -> bool {
        base().and_then(Ruleset::create).is_ok()
    }

    /// Under version 1, no file can be moved or linked into another folder.
    pub fn can_move() -> bool {
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer).is_ok()
    }

    pub fn create(policy: &ShellPolicy, writable: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
        let everything = AccessFs::from_write(ABI::V9) | AccessFs::ReadFile;
        let readable = all_but(&[policy.hidden.as_slice(), &policy.secrets.files].concat());
        let holds_checkout = |device: &&&str| policy.checkout.as_ref().is_some_and(|root| root.starts_with(device));
        base()?
            .handle_access(everything)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(readable.iter().chain(&policy.readable), AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(DEVICES.iter().filter(|device| !holds_checkout(device)), everything))?
            .add_rules(path_beneath_rules(writable, everything))
    }

    /// `None` where files could then not be moved between folders, which ordinary tools need.
    pub fn all_open_but(guarded: &[PathBuf], open: &[PathBuf], hidden: &[PathBuf]) -> Option<RulesetCreated> {
        let writing = AccessFs::from_write(ABI::V3);
        let rules = base().ok().filter(|_| can_move())?.handle_access(writing | AccessFs::ReadFile).ok()?;
        let rules = rules.create().ok()?.add_rules(path_beneath_rules(all_but(hidden), AccessFs::ReadFile)).ok()?;
        rules.add_rules(path_beneath_rules(all_but(guarded).iter().chain(open), writing)).ok()
    }

    /// Landlock can only grant, so a folder is left out by granting what lies beside it and beside its ancestors.
    fn all_but(folders: &[PathBuf]) -> Vec<PathBuf> {
        if folders.is_empty() {
            return vec!["/".into()];
        }
        let above: BTreeSet<_> = folders.iter().flat_map(|folder| folder.ancestors().skip(1)).collect();
        let entries = above.iter().filter_map(|ancestor| ancestor.read_dir().ok()).flatten().flatten();
        // A link may lead back to an ancestor. What it leads to is granted under its own name.
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        let is_apart = |path: &PathBuf| !folders.iter().any(|it| it.starts_with(path) || path.starts_with(it));
        real.map(|entry| entry.path()).filter(is_apart).collect()
    }
}
