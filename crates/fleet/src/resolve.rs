//! Finds on disk everything that a manifest names: the persona, skills, extensions and activities.

use super::registry::Agent;
use crate::rules::compose;
use crate::rules::gates::reason;
use crate::rules::limits::{PROFILES_BYTES, PROMPT_BYTES, SKILL_BYTES};
use crate::rules::profiles::{self, Profiles};
use crate::rules::roots::Pattern;
use agents_base::error::IoContext;
use agents_base::read::plain_text;
use agents_base::{Error, Result};
use agents_host::files::read_regular;
use agents_host::paths;
use serde::Serialize;
use std::path::{Path, PathBuf};

pub const PROFILES_VARIABLE: &str = "PI_AGENT_REGISTRY_EC_PROFILES";
const FAILED: &str = "agent_resolution_failed";

#[derive(PartialEq, Serialize, schemars::JsonSchema)]
#[schemars(rename = "AgentSkill")]
pub struct Skill {
    pub name: String,
    pub path: PathBuf,
    #[serde(skip)]
    pub text: String,
}

#[derive(PartialEq, Serialize, schemars::JsonSchema)]
#[schemars(rename = "ResolvedAgent")]
pub struct Resolved {
    /// The profile's current name.
    pub profile: Option<String>,
    pub skills: Vec<Skill>,
    pub extensions: Vec<PathBuf>,
    pub activities: Vec<PathBuf>,
    pub system_prompt: String,
}

pub fn profiles_path() -> PathBuf {
    let default = || paths::home().join("ai-society/core/engineering-core/skills/profiles.json");
    super::discovery::absolute(&paths::from_env(PROFILES_VARIABLE).unwrap_or_else(default))
}

pub fn read_profiles(path: &Path) -> Result<(Profiles, Vec<u8>)> {
    let hint = format!("Correct {}, or name another profiles file in {PROFILES_VARIABLE}.", path.display());
    let read = read_regular(path, PROFILES_BYTES).and_then(|bytes| Ok((Profiles::parse(&bytes)?, bytes)));
    read.map_err(|error| Error::refused("profiles_invalid", &error.message, hint).caused_by(error))
}

pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    plain_text(&read_regular(path, limit)?).ok_or_else(|| {
        Error::refused("file_unreadable", format!("{} is not UTF-8 text.", path.display()), "Save it as UTF-8.")
    })
}

/// The current name and the members of a profile.
pub fn profile(requested: &str) -> Result<(String, Vec<String>)> {
    let (profiles, _) = read_profiles(&profiles_path())?;
    let (name, members) = profiles.resolve(requested).ok_or_else(|| {
        let hint = format!("Use one of: {}.", profiles.names().join(", "));
        Error::refused(FAILED, format!("There is no skill profile named {requested}."), hint)
    })?;
    Ok((name.into(), members.into()))
}

impl Agent {
    pub fn resolve(&self) -> Result<Resolved> {
        let manifest = &self.manifest;
        let resolve = || {
            let (profile, members) = manifest.profile.as_deref().map(profile).transpose()?.unzip();
            let members = members.unwrap_or_default();
            let skills = profiles::selection(&members, &manifest.extra_skills);
            let activities = manifest.activities.iter().map(|pattern| self.activities(pattern));
            Ok(Resolved {
                profile,
                skills: skills.into_iter().map(|name| self.skill(name)).collect::<Result<_>>()?,
                extensions: manifest.extensions.iter().map(|name| self.extension(name)).collect::<Result<_>>()?,
                activities: activities.collect::<Result<Vec<_>>>()?.concat(),
                system_prompt: compose::system_prompt(&self.text(&manifest.system_prompt_file)?, manifest),
            })
        };
        resolve().map_err(reason(FAILED))
    }

    /// A persona file of the agent's.
    pub fn text(&self, relative: &str) -> Result<String> {
        read_text(&self.inside(relative.as_ref())?, PROMPT_BYTES)
    }

    pub fn inside(&self, relative: &Path) -> Result<PathBuf> {
        let path = self.path.join(relative);
        let real = path.canonicalize().at("find", &path)?;
        if real.starts_with(&self.path) {
            return Ok(real);
        }
        let message = format!("{} leads out of the agent's repository.", path.display());
        Err(Error::refused(FAILED, message, "Replace the link with the file itself."))
    }

    fn skill(&self, name: &str) -> Result<Skill> {
        let users =
            paths::from_env("PI_AGENT_REGISTRY_USER_SKILLS").unwrap_or_else(|| paths::agent_dir().join("skills"));
        let places = [profiles_path().with_file_name(name), self.path.join(".pi/skills").join(name), users.join(name)];
        let path = first_existing(&format!("the skill {name}"), places.map(|folder| folder.join("SKILL.md")).into())?;
        Ok(Skill { name: name.into(), text: compose::staged_skill(&read_text(&path, SKILL_BYTES)?), path })
    }

    /// Nothing is ever installed for an agent: a package must be among the user's own.
    fn extension(&self, name: &str) -> Result<PathBuf> {
        if name.starts_with("./") {
            return self.inside(name.as_ref());
        }
        let places = ["npm/node_modules/{}", "extensions/{}", "extensions/{}.ts", "extensions/{}.js"];
        first_existing(
            &format!("the extension {name}"),
            places.map(|place| paths::agent_dir().join(place.replace("{}", name))).into(),
        )
    }

    fn activities(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let Some((folder, names)) = Pattern::of(pattern.as_ref()) else {
            return Ok(vec![self.inside(pattern.as_ref())?]);
        };
        let entries = self.inside(folder)?.read_dir().into_iter().flatten().flatten();
        let matching = entries.filter(|entry| entry.file_name().to_str().is_some_and(|name| names.matches(name)));
        let mut found = matching.map(|entry| self.inside(&entry.path())).collect::<Result<Vec<_>>>()?;
        found.sort();
        if found.is_empty() {
            return Err(Error::refused(
                FAILED,
                format!("The activity {pattern} matches no file."),
                "Correct activities in agent.json.",
            ));
        }
        Ok(found)
    }
}

fn first_existing(what: &str, places: Vec<PathBuf>) -> Result<PathBuf> {
    places.iter().find_map(|path| path.canonicalize().ok()).ok_or_else(|| {
        let places: Vec<_> = places.iter().map(|path| path.display().to_string()).collect();
        Error::refused(FAILED, format!("Cannot find {what}."), format!("Put it at one of: {}.", places.join(", ")))
    })
}
