//! Finds and reads the three files that users edit.

use agents_base::limits::SETTINGS_FILE_BYTES;
use agents_base::{Error, Result};
use agents_core::budget::BudgetPolicy;
use agents_core::config::file::{self, Config, LATEST_VERSION};
use agents_core::config::registry::Registry;
use agents_core::config::{BUDGET_FILE, CONFIG_FILE, REGISTRY_FILE, budgets};
use agents_core::options::Project;
use agents_core::trust::{Boundary, MISSING, Source};
use agents_host::paths;
use std::path::{Path, PathBuf};

/// Where one of the files is looked for.
#[derive(Clone, Debug)]
pub struct Location {
    pub path: PathBuf,
    /// A flag or a variable named it.
    pub chosen: bool,
}

impl Location {
    fn of(given: Option<&Path>, variable: &str, name: &str) -> Self {
        let chosen = given.map(PathBuf::from).or_else(|| paths::from_env(variable));
        Self { chosen: chosen.is_some(), path: chosen.unwrap_or_else(|| paths::agent_dir().join(name)) }
    }

    pub fn config() -> Self {
        Self::of(None, "PI_TMUX_ORCHESTRATOR_CONFIG", CONFIG_FILE)
    }

    pub fn budget() -> Self {
        Self::of(None, "PI_TMUX_ORCHESTRATOR_BUDGET_CONFIG", BUDGET_FILE)
    }

    pub fn registry(given: Option<&Path>) -> Self {
        Self::of(given, "PI_TMUX_ORCHESTRATOR_ROLE_REGISTRY", REGISTRY_FILE)
    }

    pub fn exists(&self) -> bool {
        !self.path.symlink_metadata().is_err_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
    }

    fn read_settings(&self, name: &str, project: &Path) -> Result<Option<String>> {
        if !self.path.is_absolute() {
            let message = format!("The environment gives the {name} as {}, a relative path.", self.path.display());
            return Err(Error::refused("path_not_canonical", message, "Give an absolute path outside the project."));
        }
        match (Source { name, path: &self.path, limit: SETTINGS_FILE_BYTES }).read_settings(Boundary::outside(project))
        {
            Err(error) if error.code == MISSING => Ok(None),
            content => Ok(Some(content?.text)),
        }
    }

    pub fn read_config(&self, project: &Path) -> Result<Config> {
        let Some(text) = self.read_settings("configuration", project)? else {
            return Ok(Config { version: LATEST_VERSION, ..Config::default() });
        };
        let config = Config::parse(&self.path, &text)?;
        // An entry that can never match would silently drop its checks and limits.
        for (index, directory) in config.projects.iter().map(|entry| &entry.directory).enumerate() {
            let (problem, hint) = match paths::expand_home(directory).canonicalize() {
                _ if directory.is_relative() && !directory.starts_with("~") => {
                    ("is relative".into(), "Write the folder as `pwd -P` prints it.".into())
                }
                Ok(real) if !real.is_dir() => ("is not a folder".into(), "Name the project's folder.".into()),
                Ok(real) if real == *directory => continue,
                Ok(real) => ("is not the folder's real path".into(), format!("Write {real:?}.")),
                // Its folder has moved, which is no reason to stop other projects. A run warns of it.
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => continue,
                Err(cause) => (format!("cannot be opened: {cause}"), "Mend the path, or remove the entry.".into()),
            };
            let (at, problem, hint): (_, String, String) = (format!("projects[{index}].directory"), problem, hint);
            return Err(file::document(&self.path).fault(&at, format!("{directory:?} {problem}"), hint));
        }
        Ok(config)
    }

    pub fn read_budget(&self, project: &Path) -> Result<BudgetPolicy> {
        let text = self.read_settings("budget file", project)?;
        text.map_or_else(|| Ok(BudgetPolicy::default()), |text| budgets::parse(&self.path, &text))
    }

    /// The default registry may be absent, and then holds no roles. One that was named must exist.
    pub fn read_registry(&self, boundary: Boundary) -> Result<Registry> {
        if self.chosen || self.exists() { Registry::read(&self.path, boundary) } else { Ok(Registry::default()) }
    }
}

/// The user's own defaults for `project`, which say nothing if it has no entry.
pub fn project_entry(project: &Path) -> Result<Project> {
    Ok(Location::config().read_config(project)?.project(project).cloned().unwrap_or_default())
}
