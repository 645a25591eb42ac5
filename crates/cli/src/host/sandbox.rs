//! Runs one shell command under a [`ShellPolicy`]: Landlock on Linux, Seatbelt on macOS.

use super::git;
use agents_core::policy::sandbox::{Protection, ShellPolicy};
use agents_core::{Error, Result};
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub fn available() -> Protection {
    #[cfg(target_os = "linux")]
    if landlock_rules::supported() {
        return Protection::Landlock;
    }
    if cfg!(target_os = "macos") && Path::new(SANDBOX_EXEC).exists() { Protection::Seatbelt } else { Protection::None }
}

/// Becomes a shell that runs `script`. It returns only if it could not.
pub fn exec(policy: &ShellPolicy, script: &OsStr) -> Result<std::convert::Infallible> {
    let ignored = policy.checkout.as_deref().map_or(Ok(Vec::new()), ignored_directories)?;
    let builds_in_tree = ignored.iter().any(|dir| dir.ends_with("target"));
    let writable = policy.writable_paths(ignored);
    let shell = which::which("bash").unwrap_or_else(|_| "/bin/sh".into());
    let mut command = match policy.protection {
        Protection::None => Command::new(shell),
        Protection::Seatbelt => {
            let mut wrapper = Command::new(SANDBOX_EXEC);
            wrapper.args(policy.seatbelt_arguments(&writable)).arg(shell);
            wrapper
        }
        #[cfg(target_os = "linux")]
        Protection::Landlock => {
            landlock_rules::restrict_self(policy, &writable).map_err(|cause| unavailable(&cause).caused_by(cause))?;
            Command::new(shell)
        }
        #[cfg(not(target_os = "linux"))]
        Protection::Landlock => return Err(unavailable(&"Landlock needs Linux")),
    };
    redirect_caches(&mut command, policy, builds_in_tree);
    Err(unavailable(&command.arg("-c").arg(script).exec()))
}

fn unavailable(cause: &dyn std::fmt::Display) -> Error {
    Error::external(
        "sandbox_failed",
        format!("The read-only shell could not start, so the command did not run: {cause}."),
        "Use the read, grep and find tools, and mention this in your report.",
    )
}

fn ignored_directories(checkout: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        git::bytes(checkout, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let directories = git::entries(&listing).filter(|entry| entry.ends_with(b"/"));
    Ok(directories.map(|entry| checkout.join(git::path(entry))).collect())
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
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
        path_beneath_rules,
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

    pub fn restrict_self(policy: &ShellPolicy, writable: &[PathBuf]) -> Result<(), RulesetError> {
        let everything = AccessFs::from_write(ABI::V9) | AccessFs::ReadFile;
        let readable = policy.hidden.as_deref().map_or_else(|| vec!["/".into()], all_but);
        let holds_checkout = |device: &&&str| policy.checkout.as_ref().is_some_and(|root| root.starts_with(device));
        base()?
            .handle_access(everything)?
            .scope(Scope::Signal)?
            .create()?
            .add_rules(path_beneath_rules(readable.iter().chain(&policy.readable), AccessFs::ReadFile))?
            .add_rules(path_beneath_rules(DEVICES.iter().filter(|device| !holds_checkout(device)), everything))?
            .add_rules(path_beneath_rules(writable, everything))?
            .restrict_self()
            .map(drop)
    }

    /// Landlock can only grant, so a folder is hidden by granting what lies beside it and beside its ancestors.
    fn all_but(hidden: &Path) -> Vec<PathBuf> {
        let entries = hidden.ancestors().skip(1).filter_map(|ancestor| ancestor.read_dir().ok()).flatten().flatten();
        // A link may lead back to an ancestor. What it leads to is granted under its own name.
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        real.map(|entry| entry.path()).filter(|path| !hidden.starts_with(path)).collect()
    }
}
