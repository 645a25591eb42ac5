//! Runs one shell command under a [`ShellPolicy`]: Landlock on Linux, Seatbelt on macOS.

use super::checks::{self, Site};
use super::{git, process};
use agents_core::policy::sandbox::{Protection, ShellPolicy};
use agents_core::{Error, Result, expendable};
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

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
    pub site: Option<Site>,
    /// The files in it, from its top, that are to be read-only although it is writable.
    pub protected: Vec<PathBuf>,
    /// An empty folder, for mounting those.
    pub mirror: PathBuf,
}

/// Runs `script`, and gives its exit status.
pub fn run(policy: &ShellPolicy, place: &Place, script: &OsStr) -> Result<i32> {
    let in_checkout = policy.checkout.as_deref().filter(|_| place.site.is_none());
    let caches = in_checkout.map_or(Ok(Vec::new()), cache_directories)?;
    let builds_in_tree = caches.iter().any(|dir| dir.ends_with("target"));
    let writable = policy.writable_paths(caches);
    let command = || {
        let mut command = Command::new(checks::shell_program());
        if policy.protection == Protection::Seatbelt {
            command = Command::new(SANDBOX_EXEC);
            command.args(policy.seatbelt_arguments(&writable)).arg(checks::shell_program());
        }
        redirect_caches(&mut command, policy, builds_in_tree || place.site.is_some());
        if let Some(site) = &place.site {
            command.current_dir(&site.directory).envs(site.variables.iter().cloned());
        }
        command.arg("-c").arg(script);
        command
    };
    let mut child = match policy.protection {
        Protection::Landlock => spawn_restricted(policy, &writable, place, command)?,
        Protection::None | Protection::Seatbelt => process::spawn(&mut command())?,
    };
    let status = child.wait().map_err(|cause| unavailable(&cause).caused_by(cause))?;
    #[cfg(target_os = "linux")]
    if let Some(notice) = agents_core::policy::sandbox::kernel_notice(policy.protection, landlock_rules::can_move())
        && !status.success()
    {
        eprintln!("{notice}");
    }
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

#[cfg(target_os = "linux")]
fn spawn_restricted(
    policy: &ShellPolicy,
    writable: &[PathBuf],
    place: &Place,
    command: impl Fn() -> Command,
) -> Result<Child> {
    use super::mounts::ReadOnlyFiles;
    use std::os::unix::process::CommandExt;
    let spawn = |mounts: Option<ReadOnlyFiles>| {
        let rules = landlock_rules::create(policy, writable).map_err(|cause| unavailable(&cause).caused_by(cause))?;
        let mut rules = Some(rules);
        let restrict = move || {
            mounts.as_ref().map_or(Ok(()), ReadOnlyFiles::mount)?;
            let rules = rules.take().ok_or(std::io::ErrorKind::PermissionDenied)?;
            rules.restrict_self().map(drop).map_err(|_| std::io::ErrorKind::PermissionDenied.into())
        };
        let mut command = command();
        // SAFETY: between fork and exec this makes only system calls, on what was prepared before.
        process::spawn(unsafe { command.pre_exec(restrict) })
            .map_err(|error| unavailable(&error.message).caused_by(error))
    };
    // Many systems let no ordinary user mount. A change to one of those files is then found afterwards.
    let mounts = place.site.as_ref().map(|site| ReadOnlyFiles::new(&site.root, &place.mirror, &place.protected));
    mounts.and_then(|mounts| spawn(Some(mounts)).ok()).map_or_else(|| spawn(None), Ok)
}

#[cfg(not(target_os = "linux"))]
fn spawn_restricted(_: &ShellPolicy, _: &[PathBuf], _: &Place, _: impl Fn() -> Command) -> Result<Child> {
    Err(unavailable(&"Landlock needs Linux"))
}

fn unavailable(cause: &dyn std::fmt::Display) -> Error {
    Error::external(
        "sandbox_failed",
        format!("The read-only shell could not start, so the command did not run: {cause}."),
        "Use the read, grep and find tools, and mention this in your report.",
    )
}

/// The ignored folders that tools can fill again. Any other may hold the only copy of the user's data.
fn cache_directories(checkout: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        git::bytes(checkout, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let directories = git::entries(&listing).filter(|entry| entry.ends_with(b"/")).map(git::path);
    Ok(directories.filter(|path| expendable::is_cache(path)).map(|path| checkout.join(path)).collect())
}

/// Points common tools at the private cache, so that test suites run without writing to the tree or the home.
fn redirect_caches(command: &mut Command, policy: &ShellPolicy, builds_in_tree: bool) {
    let users_cache = crate::paths::from_env("XDG_CACHE_HOME").unwrap_or_else(|| crate::paths::home().join(".cache"));
    let browsers = users_cache.join("ms-playwright");
    if browsers.is_dir() && std::env::var_os("PLAYWRIGHT_BROWSERS_PATH").is_none() {
        command.env("PLAYWRIGHT_BROWSERS_PATH", browsers);
    }
    if !builds_in_tree || std::env::var_os("CARGO_TARGET_DIR").is_some() {
        command.env("CARGO_TARGET_DIR", policy.cache.join("cargo"));
    }
    let caches = [
        ("XDG_CACHE_HOME", "xdg"),
        ("npm_config_cache", "npm"),
        ("GOCACHE", "go"),
        ("RUFF_CACHE_DIR", "ruff"),
        ("MYPY_CACHE_DIR", "mypy"),
        ("COVERAGE_FILE", "coverage"),
    ];
    command.envs(caches.map(|(name, folder)| (name, policy.cache.join(folder))));
    command.env("TMPDIR", &policy.tmp).env("GIT_OPTIONAL_LOCKS", "0").env("PYTHONDONTWRITEBYTECODE", "1");
    let pytest = std::env::var("PYTEST_ADDOPTS").unwrap_or_default();
    command.env("PYTEST_ADDOPTS", format!("{pytest} -o cache_dir={}/pytest", policy.tmp.display()));
}

#[cfg(target_os = "linux")]
mod landlock_rules {
    use agents_core::policy::sandbox::{DEVICES, ShellPolicy};
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
        Scope, path_beneath_rules,
    };
    use std::path::{Path, PathBuf};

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
        let readable = policy.hidden.as_deref().map_or_else(|| vec!["/".into()], all_but);
        let holds_checkout = |device: &&&str| policy.checkout.as_ref().is_some_and(|root| root.starts_with(device));
        base()?
            .handle_access(everything)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(readable.iter().chain(&policy.readable), AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(DEVICES.iter().filter(|device| !holds_checkout(device)), everything))?
            .add_rules(path_beneath_rules(writable, everything))
    }

    /// Landlock can only grant, so a folder is hidden by granting what lies beside it and beside its ancestors.
    fn all_but(hidden: &Path) -> Vec<PathBuf> {
        let entries = hidden.ancestors().skip(1).filter_map(|ancestor| ancestor.read_dir().ok()).flatten().flatten();
        // A link may lead back to an ancestor. What it leads to is granted under its own name.
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        real.map(|entry| entry.path()).filter(|path| !hidden.starts_with(path)).collect()
    }
}
