//! The registry of custom specialists, and the verification of what it pins.

use crate::document::Document;
use crate::manifest::{CustomRole, Resource};
use crate::roles::RoleId;
use crate::trust::{Boundary, Source};
use agents_base::format::{Format, JsonStep};
use agents_base::limits::{CUSTOM_PROMPT_BYTES, CUSTOM_ROLES, CUSTOM_SKILL_BYTES, CUSTOM_SKILLS, SETTINGS_FILE_BYTES};
use agents_base::{Error, PROGRAM, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

const FORMAT: Format<JsonStep> = Format { name: "role registry", first: 1, steps: &[] };

/// The user's read-only specialists. Registering one does not start it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registry {
    #[schemars(range(min = 1, max = FORMAT.current()))]
    pub version: u32,
    #[schemars(length(max = CUSTOM_ROLES))]
    pub roles: Vec<CustomRole>,
}

/// The texts of a role's pinned files, as they were when their digests matched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verified {
    pub prompt: Option<String>,
    pub skills: Vec<String>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { version: FORMAT.current(), roles: Vec::new() }
    }
}

impl Registry {
    /// Reads the registry itself, and none of the files that it names.
    pub fn read(path: &Path, boundary: Boundary) -> Result<Self> {
        let content = Source { name: "role registry", path, limit: SETTINGS_FILE_BYTES }.read_trusted(boundary)?;
        Self::parse(path, &content.text)
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let document = Document { path, code: "invalid_registry" };
        let registry = Self { version: FORMAT.current(), ..document.parse(text, &FORMAT)? };
        document.at_most("roles", registry.roles.len(), CUSTOM_ROLES)?;
        document.unique(registry.roles.iter().map(|role| &role.id), |index| format!("roles[{index}].id"))?;
        for (index, role) in registry.roles.iter().enumerate() {
            document.place(&format!("roles[{index}].id"), require_custom(&role.id))?;
            document.at_most(&format!("roles[{index}].skills"), role.skills.len(), CUSTOM_SKILLS)?;
            if let Some(slot) = role.resources().position(|resource| !is_markdown(&resource.path)) {
                let field = slot.checked_sub(1).map_or("prompt".into(), |skill| format!("skills[{skill}]"));
                let at = format!("roles[{index}].{field}.path");
                return Err(document.fault(&at, "this is not a Markdown file", "Name a file that ends in .md."));
            }
            let paths = role.resources().map(|resource| &resource.path);
            document.unique(paths, |slot| format!("roles[{index}].skills[{}].path", slot - 1))?;
        }
        Ok(registry)
    }

    /// The text to write to `path`, checked as a reader will check it.
    pub fn encode(&self, path: &Path) -> Result<String> {
        let document = Document { path, code: "invalid_registry" };
        let text = serde_json::to_string_pretty(self)
            .map_err(|cause| document.fault("", cause.to_string(), "Use paths that are UTF-8."))?;
        Self::parse(path, &text).map(|_| text + "\n")
    }

    pub fn get(&self, id: &RoleId) -> Result<&CustomRole> {
        self.roles.iter().find(|role| role.id == *id).ok_or_else(|| {
            let known: Vec<_> = self.roles.iter().map(|role| role.id.as_str()).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            Error::refused(
                "role_not_registered",
                format!("{id} is not in the role registry (registered: {known})."),
                format!("Register it with `{PROGRAM} role add {id} --prompt FILE`."),
            )
        })
    }

    /// Verifies a role that a run pinned: its entry must be the same, and so must its files.
    pub fn verify_pinned(&self, pinned: &CustomRole, boundary: Boundary) -> Result<Verified> {
        if self.get(&pinned.id)? != pinned {
            return Err(Error::refused(
                "role_changed",
                format!("The registry's entry for {} has changed since this run selected it.", pinned.id),
                "Put the earlier entry and its files back, or start a new run.",
            ));
        }
        pinned.verify(boundary, "Put the earlier text back, or approve the change and start a new run.")
    }

    /// Verifies every file of every role.
    pub fn verify(&self, boundary: Boundary) -> Result<()> {
        self.roles.iter().try_for_each(|role| role.verify_registered(boundary).map(drop))
    }
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

pub fn require_custom(id: &RoleId) -> Result<()> {
    if id.is_custom() {
        return Ok(());
    }
    Err(Error::refused("invalid_role", format!("{id} is a built-in role."), "Use an id such as custom-security."))
}

impl CustomRole {
    /// The prompt, then the skills.
    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        [&self.prompt].into_iter().chain(&self.skills)
    }

    /// What the file in a slot of [`Self::resources`] is called, and its limit in bytes.
    pub fn slot(&self, slot: usize) -> (String, usize) {
        match slot {
            0 => (format!("{} prompt", self.id), CUSTOM_PROMPT_BYTES),
            _ => (format!("{} skill", self.id), CUSTOM_SKILL_BYTES),
        }
    }

    pub fn verify_registered(&self, boundary: Boundary) -> Result<Verified> {
        self.verify(boundary, &format!("Review the change and pin it with `{PROGRAM} role approve {}`.", self.id))
    }

    fn verify(&self, boundary: Boundary, remedy: &str) -> Result<Verified> {
        let mut texts = self.resources().enumerate().map(|(slot, pinned)| {
            let (name, limit) = self.slot(slot);
            let source = Source { name: &name, path: &pinned.path, limit };
            source.matching(source.read_trusted(boundary)?, pinned, remedy)
        });
        Ok(Verified { prompt: texts.next().transpose()?, skills: texts.collect::<Result<_>>()? })
    }
}
