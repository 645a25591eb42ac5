//! `tmux-orchestrator.json`: models, profiles and each project's defaults.

use super::json::Document;
use super::quantity::{CostLimit, CountLimit, Limits, RoundLimit, Seconds, TimeLimit};
use super::registry::require_custom;
use super::team::{self, Choice, Choices, ModelId};
use crate::manifest::{Flow, ProjectConfig};
use crate::roles::{Contract, Model, RoleId, Thinking};
use agents_base::Error;
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{
    CHECKS, COMMAND_BYTES, CUSTOM_ROLES, PROFILE_NAME_CHARS, PROFILES, PROJECTS, TEST_PATHS, WRITABLE_PATHS,
};
use agents_base::{Result, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Versions 2, 3 and 4 only added fields.
const FORMAT: Format<JsonStep> = Format { name: "configuration", first: 1, steps: &[|_| {}, |_| {}, |_| {}] };
pub const LATEST_VERSION: u32 = FORMAT.current();

/// The user's defaults for every run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[schemars(range(min = 1, max = LATEST_VERSION))]
    pub version: u32,
    /// For every built-in role.
    #[serde(default)]
    pub defaults: Choice,
    /// For one built-in role.
    #[serde(default)]
    pub roles: BTreeMap<RoleId, Choice>,
    /// Needs version 2.
    pub default_profile: Option<String>,
    /// A thinking level for each built-in role, and perhaps for custom ones. Needs version 2.
    #[serde(default)]
    pub profiles: BTreeMap<String, BTreeMap<RoleId, Thinking>>,
    /// Needs version 3.
    #[serde(default)]
    #[schemars(length(max = PROJECTS))]
    pub projects: Vec<Project>,
}

/// The defaults for one folder. A flag overrides each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Project {
    /// An existing folder, as `pwd -P` prints it. It matches that folder alone.
    pub directory: PathBuf,
    pub profile: Option<String>,
    /// PROVIDER/ID for every built-in role; short for `defaults.provider` and `defaults.model`.
    pub model: Option<ModelId>,
    /// Short for `defaults.thinking`.
    pub thinking: Option<Thinking>,
    #[serde(default)]
    pub defaults: Choice,
    #[serde(default)]
    pub roles: BTreeMap<RoleId, Choice>,
    pub implementation_flow: Option<Flow>,
    pub specialists: Option<Vec<Contract>>,
    pub workspace_capsule: Option<bool>,
    /// Registered specialists to add to the team. Needs version 4.
    #[serde(default)]
    #[schemars(length(max = CUSTOM_ROLES))]
    pub custom_roles: Vec<ProjectRole>,
    /// Shell commands that must pass before each review.
    #[schemars(length(max = CHECKS))]
    pub checks: Option<Vec<String>>,
    pub check_timeout: Option<Seconds>,
    /// Only a person can waive a concern.
    pub strict: Option<bool>,
    /// Approve although tests fail, if only those that failed before the change.
    pub allow_known_failures: Option<bool>,
    /// With false, the checks run on the candidate alone.
    pub experiments: Option<bool>,
    /// Patterns, as in .gitignore, for further paths that are tests or test set-up.
    #[schemars(length(max = TEST_PATHS))]
    pub test_paths: Option<Vec<String>>,
    /// The file or folder in which the checks leave JUnit XML.
    pub junit: Option<PathBuf>,
    /// PROVIDER/ID of the model that takes over a built-in role whose provider is down or at its limit.
    pub backup_model: Option<ModelId>,
    /// How long to wait for a provider's usage limit to lift.
    pub wait_for_limits: Option<TimeLimit>,
    /// Pause with the implementer's plan, until a person accepts it.
    pub approve_plan: Option<bool>,
    /// Have `land` run the repository's commit hooks.
    pub hooks: Option<bool>,
    /// Have `land` add a Signed-off-by trailer.
    pub signoff: Option<bool>,
    pub silence_limit: Option<Seconds>,
    /// Give each run a git worktree of its own.
    pub worktree: Option<bool>,
    /// A shell command that prepares a new worktree, and each trial copy.
    pub setup: Option<String>,
    /// A shell command to run when a run is approved or needs a person.
    pub notify: Option<String>,
    /// Paths that read-only shells may write to: absolute, or relative to the project.
    pub writable: Option<Vec<PathBuf>>,
    pub max_cost: Option<CostLimit>,
    pub max_tokens: Option<CountLimit>,
    pub max_calls: Option<CountLimit>,
    pub max_time: Option<TimeLimit>,
    pub max_repair_rounds: Option<RoundLimit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectRole {
    pub id: RoleId,
    pub provider: String,
    pub model: String,
    pub thinking: Thinking,
}

pub fn document(path: &Path) -> Document<'_> {
    Document { path, code: "invalid_config" }
}

impl Config {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let document = document(path);
        let config: Self = document.parse(text, &FORMAT)?;
        let since = |version: u32, at: &str, used: bool| {
            if used && config.version < version {
                let problem = format!("this field needs version {version}, and the file says {}", config.version);
                return Err(document.fault(at, problem, format!("Write \"version\": {LATEST_VERSION}.")));
            }
            Ok(())
        };
        since(2, "defaultProfile", config.default_profile.is_some())?;
        since(2, "profiles", !config.profiles.is_empty())?;
        since(3, "projects", !config.projects.is_empty())?;
        check_choices(document, "", &config.defaults, &config.roles)?;
        document.at_most("profiles", config.profiles.len(), PROFILES)?;
        for (name, levels) in &config.profiles {
            check_profile(document, name, levels)?;
        }
        let known = |at: &str, name: &Option<String>| {
            name.iter().try_for_each(|name| document.place(at, team::levels(&config, name)).map(drop))
        };
        known("defaultProfile", &config.default_profile)?;
        document.at_most("projects", config.projects.len(), PROJECTS)?;
        let directories = config.projects.iter().map(|project| &project.directory);
        document.unique(directories, |index| format!("projects[{index}].directory"))?;
        for (index, project) in config.projects.iter().enumerate() {
            let at = format!("projects[{index}].");
            since(4, &format!("{at}customRoles"), !project.custom_roles.is_empty())?;
            known(&format!("{at}profile"), &project.profile)?;
            project.check(document, &at)?;
        }
        Ok(config)
    }

    pub fn project(&self, directory: &Path) -> Option<&Project> {
        self.projects.iter().find(|project| project.directory == directory)
    }

    pub fn choices(&self) -> Choices {
        Choices { all: self.defaults.clone(), roles: self.roles.clone() }
    }
}

impl Project {
    pub(super) fn check(&self, document: Document, prefix: &str) -> Result<()> {
        let at = |field: &str| format!("{prefix}{field}");
        check_choices(document, prefix, &self.defaults, &self.roles)?;
        let model_twice = self.model.is_some() && (self.defaults.provider.is_some() || self.defaults.model.is_some());
        if model_twice || (self.thinking.is_some() && self.defaults.thinking.is_some()) {
            let field = if model_twice { "model" } else { "thinking" };
            return Err(document.fault(&at(field), "\"defaults\" sets this too", "Keep only one of them."));
        }
        document.unique(self.specialists.iter().flatten(), |index| at(&format!("specialists[{index}]")))?;
        document.at_most(&at("customRoles"), self.custom_roles.len(), CUSTOM_ROLES)?;
        let ids = self.custom_roles.iter().map(|role| &role.id);
        document.unique(ids, |index| at(&format!("customRoles[{index}].id")))?;
        for (index, role) in self.custom_roles.iter().enumerate() {
            document.place(&at(&format!("customRoles[{index}].id")), require_custom(&role.id))?;
            document
                .place(&at(&format!("customRoles[{index}]")), Model::for_custom_role(&role.provider, &role.model))?;
        }
        document.at_most(&at("checks"), self.checks.iter().flatten().count(), CHECKS)?;
        document.at_most(&at("writable"), self.writable.iter().flatten().count(), WRITABLE_PATHS)?;
        document.at_most(&at("testPaths"), self.test_paths.iter().flatten().count(), TEST_PATHS)?;
        for (index, pattern) in self.test_paths.iter().flatten().enumerate() {
            document.place(&at(&format!("testPaths[{index}]")), check_pattern(pattern))?;
        }
        let checks = self.checks.iter().flatten().enumerate().map(|(i, check)| (format!("checks[{i}]"), Some(check)));
        let others = [("setup".into(), self.setup.as_ref()), ("notify".into(), self.notify.as_ref())];
        for (field, command) in checks.chain(others) {
            document.place(&at(&field), command.map_or(Ok(()), |command| check_command("command", command)))?;
        }
        Ok(())
    }

    pub fn choices(&self) -> Choices {
        let short = Choice::of(self.model.as_ref(), self.thinking);
        let all = Choice {
            provider: short.provider.or(self.defaults.provider.clone()),
            model: short.model.or(self.defaults.model.clone()),
            thinking: short.thinking.or(self.defaults.thinking),
        };
        Choices { all, roles: self.roles.clone() }
    }

    pub fn limits(&self) -> Limits {
        Limits {
            cost: self.max_cost,
            tokens: self.max_tokens,
            calls: self.max_calls,
            time: self.max_time,
            repair_rounds: self.max_repair_rounds,
        }
    }

    /// What a run records of this entry.
    pub fn record(&self) -> ProjectConfig {
        ProjectConfig {
            matched: true,
            directory: Some(self.directory.clone()),
            profile: self.profile.clone(),
            implementation_flow: self.implementation_flow,
            model_defaults: self.choices().all != Choice::default(),
            role_overrides: self.roles.keys().cloned().collect(),
            specialists: self.specialists.clone(),
            workspace_capsule: self.workspace_capsule,
        }
    }
}

pub fn check_command(name: &str, command: &str) -> Result<()> {
    let hint = || format!("Give a shell command of up to {COMMAND_BYTES} bytes; put a longer one in a script.");
    text::check(name, command, COMMAND_BYTES).map_err(|error| agents_base::Error { hint: hint(), ..error })
}

fn check_choices(document: Document, prefix: &str, all: &Choice, roles: &BTreeMap<RoleId, Choice>) -> Result<()> {
    let check = |at: &str, choice: &Choice| {
        choice.parts().try_for_each(|(field, result)| document.place(&format!("{at}.{field}"), result))
    };
    check(&format!("{prefix}defaults"), all)?;
    for (role, choice) in roles {
        let at = format!("{prefix}roles.{role}");
        if role.is_custom() {
            let hint = "Give a custom role its model in a project's \"customRoles\", or with --custom-role.";
            return Err(document.fault(&at, "only built-in roles belong here", hint));
        }
        check(&at, choice)?;
    }
    Ok(())
}

fn check_profile(document: Document, name: &str, levels: &BTreeMap<RoleId, Thinking>) -> Result<()> {
    let at = format!("profiles.{name}");
    let plain = name.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-');
    if !plain || !name.starts_with(|c: char| c.is_ascii_lowercase()) || name.len() > PROFILE_NAME_CHARS {
        let hint = format!("Use up to {PROFILE_NAME_CHARS} lowercase letters, digits and hyphens, a letter first.");
        return Err(document.fault(&at, "this is not a profile name", hint));
    }
    if team::PACKAGED.iter().any(|(packaged, _)| *packaged == name) {
        return Err(document.fault(&at, "a packaged profile cannot be replaced", "Choose another name."));
    }
    if let Some(role) = RoleId::built_in().find(|role| !levels.contains_key(role)) {
        let hint = format!("A profile names all five built-in roles: add \"{role}\": \"medium\".");
        return Err(document.fault(&at, format!("{role} has no thinking level"), hint));
    }
    document.at_most(&at, levels.keys().filter(|role| role.is_custom()).count(), CUSTOM_ROLES)
}

pub fn check_pattern(pattern: &str) -> Result<()> {
    let plain = pattern.trim_start_matches("./").trim_matches('/');
    if !plain.is_empty()
        && pattern.len() <= agents_base::limits::PATH_CHARS
        && plain.split('/').all(|part| part != "..")
    {
        return Ok(());
    }
    let message = format!("{:?} is no pattern for paths in the project.", agents_base::text::head(pattern, 100));
    Err(Error::refused("invalid_test_path", message, "Write it as in .gitignore, such as checks/ or '*.golden'."))
}
