//! tox, which builds its own environments and hides most variables from what it runs.

use crate::ecosystems::ecosystem::{Folder, value_of};
use agents_host::shell::Variables;
use std::path::Path;

/// Where each of its forms of settings keeps what all environments share.
const SHARED_SECTIONS: [&str; 3] = ["testenv", "env_run_base", "tool.tox.env_run_base"];

pub fn is_used(folder: &dyn Folder) -> bool {
    let has = |path: &str, section: &str| folder.text(path).lines().any(|line| line.starts_with(section));
    let is_set_up = has("tox.ini", "[testenv") || has("setup.cfg", "[tox:tox") || has("pyproject.toml", "[tool.tox");
    (is_set_up || folder.has("tox.toml")) && folder.has_program("tox")
}

/// A copy may start from these, since tox installs the project into them again each time.
pub fn is_environments(folder: &Path) -> bool {
    let is_environment = |entry: std::fs::DirEntry| entry.path().join(".tox-info.json").is_file();
    folder.file_name().is_some_and(|name| name == ".tox")
        && folder.read_dir().into_iter().flatten().flatten().any(is_environment)
}

pub fn is_reusable(_: &Path, inner: &Path) -> bool {
    !inner.starts_with(".tmp") && inner.iter().nth(1).is_none_or(|name| name != "log" && name != "dist")
}

/// Lets git's trace through, by which a check is seen to ask git.
pub fn for_checks(variables: &mut Variables) {
    let mut overrides = value_of(variables, "TOX_OVERRIDE").unwrap_or_default();
    for section in SHARED_SECTIONS {
        overrides.push(format!("{}{section}.pass_env+=GIT_TRACE2_EVENT*", if overrides.is_empty() { "" } else { ";" }));
    }
    variables.push(("TOX_OVERRIDE".into(), overrides));
}
