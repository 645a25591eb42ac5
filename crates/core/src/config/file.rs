//! `tmux-orchestrator.json`: models, profiles and each project's defaults.

use super::registry::require_custom;
use super::team;
use crate::document::Document;
use crate::manifest::ProjectConfig;
use crate::options::{Choice, Choices, Project};
use crate::roles::{Model, RoleId, Thinking};
use agents_base::Result;
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{CUSTOM_ROLES, PROFILE_NAME_CHARS, PROFILES, PROJECTS};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// Each later version only added fields.
const FORMAT: Format<JsonStep> = Format { name: "configuration", first: 1, steps: &[|_| {}, |_| {}, |_| {}, |_| {}] };
/// The latest with a field that we use. Version 5 is the predecessor's.
pub const LATEST_VERSION: u32 = 4;

/// The user's defaults for every run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[schemars(range(min = 1, max = FORMAT.current()))]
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
    /// The predecessor's; it is not used.
    pub planner: Option<Unused>,
    /// The predecessor's; it is not used.
    pub worker_candidates: Option<Unused>,
}

pub type Unused = serde_json::Map<String, serde_json::Value>;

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

    /// The keys that are accepted, and have no effect.
    pub fn unused_keys(&self) -> Vec<&'static str> {
        let keys = [("planner", &self.planner), ("workerCandidates", &self.worker_candidates)];
        keys.into_iter().filter(|(_, value)| value.is_some()).map(|(key, _)| key).collect()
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
        self.check_options(document, prefix)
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
