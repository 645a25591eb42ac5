//! Where tools keep their caches, for a command that may write to neither the tree nor the home.

use agents_base::shell_policy::ShellPolicy;
use agents_base::{Result, expendable};
use agents_git::git;
use agents_host::sandbox::Place;
use agents_host::shell::{Variables, Workdir};
use std::path::{Path, PathBuf};

/// For a command in `copy`, or else in the policy's own checkout.
pub fn place(policy: &ShellPolicy, copy: Option<Workdir>) -> Result<Place> {
    let in_checkout = policy.checkout.as_deref().filter(|_| copy.is_none());
    let caches = in_checkout.map_or(Ok(Vec::new()), cache_directories)?;
    let builds_in_tree = copy.is_some() || caches.iter().any(|dir| dir.ends_with("target"));
    Ok(Place { workdir: copy, caches, variables: redirections(policy, builds_in_tree), ..Place::default() })
}

/// The ignored folders that tools can fill again. Any other may hold the only copy of the user's data.
fn cache_directories(checkout: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        git::bytes(checkout, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let directories = git::entries(&listing).filter(|entry| entry.ends_with(b"/")).map(git::path);
    Ok(directories.filter(|path| expendable::is_cache(path)).map(|path| checkout.join(path)).collect())
}

/// Points common tools at the private cache, so that test suites run without writing to the tree or the home.
fn redirections(policy: &ShellPolicy, builds_in_tree: bool) -> Variables {
    let mut variables = Variables::new();
    let mut set = |name: &str, value: PathBuf| variables.push((name.into(), value.into()));
    let users_cache =
        agents_host::paths::from_env("XDG_CACHE_HOME").unwrap_or_else(|| agents_host::paths::home().join(".cache"));
    let browsers = users_cache.join("ms-playwright");
    if browsers.is_dir() && std::env::var_os("PLAYWRIGHT_BROWSERS_PATH").is_none() {
        set("PLAYWRIGHT_BROWSERS_PATH", browsers);
    }
    if !builds_in_tree || std::env::var_os("CARGO_TARGET_DIR").is_some() {
        set("CARGO_TARGET_DIR", policy.cache.join("cargo"));
    }
    let caches = [
        ("XDG_CACHE_HOME", "xdg"),
        ("npm_config_cache", "npm"),
        ("GOCACHE", "go"),
        ("RUFF_CACHE_DIR", "ruff"),
        ("MYPY_CACHE_DIR", "mypy"),
        ("COVERAGE_FILE", "coverage"),
    ];
    caches.iter().for_each(|(name, folder)| set(name, policy.cache.join(folder)));
    set("TMPDIR", policy.tmp.clone());
    set("GIT_OPTIONAL_LOCKS", "0".into());
    set("PYTHONDONTWRITEBYTECODE", "1".into());
    let pytest = std::env::var("PYTEST_ADDOPTS").unwrap_or_default();
    set("PYTEST_ADDOPTS", format!("{pytest} -o cache_dir={}/pytest", policy.tmp.display()).into());
    variables
}
