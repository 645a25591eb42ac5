//! Which model and thinking level each role gets, and which layer of settings said so.

use super::file::Config;
use crate::manifest::ExecutionProfile;
use crate::options::{Choice, Choices, Origin, Project, first};
use crate::roles::Thinking::{self, High, Low, Medium, Xhigh};
use crate::roles::{Model, RoleId};
use agents_base::{Error, PROGRAM, Result};
use std::collections::BTreeMap;

/// Levels in the order of [`RoleId::built_in`].
pub const PACKAGED: [(&str, [Thinking; 5]); 3] = [
    ("economy", [Medium, Medium, Low, Medium, Medium]),
    ("balanced", [High, High, Medium, Medium, Medium]),
    (DEFAULT_PROFILE, [Xhigh, High, High, High, High]),
];
const DEFAULT_PROFILE: &str = "thorough";

pub fn levels(config: &Config, name: &str) -> Result<BTreeMap<RoleId, Thinking>> {
    let packaged = PACKAGED.iter().find(|(packaged, _)| *packaged == name);
    let packaged = packaged.map(|(_, levels)| RoleId::built_in().zip(*levels).collect());
    packaged.or_else(|| config.profiles.get(name).cloned()).ok_or_else(|| {
        let known = PACKAGED.iter().map(|(name, _)| *name).chain(config.profiles.keys().map(String::as_str));
        Error::refused(
            "unknown_profile",
            format!("There is no profile {:?}.", agents_base::text::clip(name, 80)),
            format!("Use one of: {}.", known.collect::<Vec<_>>().join(", ")),
        )
    })
}

pub struct Profile {
    pub name: String,
    pub origin: Origin,
    packaged: bool,
    levels: BTreeMap<RoleId, Thinking>,
}

impl Profile {
    pub fn select(flag: Option<&str>, project: Option<&Project>, config: &Config) -> Result<Self> {
        let (name, origin) = first([
            (flag, Origin::Flag),
            (project.and_then(|project| project.profile.as_deref()), Origin::Project),
            (config.default_profile.as_deref(), Origin::User),
        ])
        .unwrap_or((DEFAULT_PROFILE, Origin::Default));
        let packaged = !config.profiles.contains_key(name);
        Ok(Self { name: name.into(), origin, packaged, levels: levels(config, name)? })
    }

    pub fn record(&self) -> ExecutionProfile {
        let kind = if self.packaged { "packaged" } else { "custom" };
        ExecutionProfile { name: self.name.clone(), kind: kind.into(), source: self.origin.to_string() }
    }

    /// The level for a custom role that was selected with the thinking level `profile`.
    pub fn custom_level(&self, role: &RoleId) -> Result<Thinking> {
        let problem = match self.levels.get(role) {
            _ if self.origin == Origin::Project => "was selected by the project's entry, and so cannot set it",
            Some(level) => return Ok(*level),
            None => "has no level for it",
        };
        Err(Error::refused(
            "profile_lacks_role",
            format!("{role} takes its thinking level from the profile, but the profile {} {problem}.", self.name),
            format!("Give a level such as medium, or choose with --profile a profile of yours that names {role}."),
        ))
    }
}

/// Every layer that can choose a built-in role's model, the strongest first.
pub struct Layers {
    pub flags: Choices,
    pub project: Choices,
    pub user: Choices,
    pub profile: Profile,
    pub parent: Choice,
    pub pi: Choice,
}

/// A role's effective model and thinking level.
#[derive(Clone, Debug, PartialEq)]
pub struct Seat {
    pub model: Option<Model>,
    pub thinking: Thinking,
    pub provider_origin: Origin,
    pub model_origin: Origin,
    pub thinking_origin: Origin,
}

impl Layers {
    pub fn seat(&self, role: &RoleId) -> Result<Seat> {
        let named = [
            (self.flags.roles.get(role), Origin::Flag),
            (Some(&self.flags.all), Origin::Flag),
            (self.project.roles.get(role), Origin::ProjectRole),
            (Some(&self.project.all), Origin::Project),
            (self.user.roles.get(role), Origin::UserRole),
            (Some(&self.user.all), Origin::User),
        ];
        let named = || named.iter().filter_map(|(choice, origin)| Some(((*choice)?, *origin)));
        let fallbacks = [(&self.parent, Origin::Parent), (&self.pi, Origin::Pi)];
        let provider = first(named().map(|(choice, origin)| (choice.provider.as_ref(), origin)));
        let model = first(named().map(|(choice, origin)| (choice.model.as_ref(), origin)));
        // A fallback's model means nothing under another provider.
        let fallback = fallbacks.iter().find_map(|(choice, origin)| {
            let own = choice.provider.as_ref().filter(|own| provider.is_none_or(|(named, _)| named == *own))?;
            Some(((own, *origin), (choice.model.as_ref()?, *origin)))
        });
        let (model, provider_origin, model_origin) =
            match (provider.or(fallback.map(|pair| pair.0)), model.or(fallback.map(|pair| pair.1))) {
                (Some(provider), Some(model)) => (Some(Model::new(provider.0, model.0)?), provider.1, model.1),
                (None, None) => (None, Origin::Default, Origin::Default),
                (Some((id, _)), None) => return Err(incomplete(role, "provider", id, "model")),
                (None, Some((id, _))) => return Err(incomplete(role, "model", id, "provider")),
            };
        let parents = self.parent.thinking.filter(|_| self.profile.origin == Origin::Default);
        let levels = named().map(|(choice, origin)| (choice.thinking, origin)).chain([(parents, Origin::Parent)]);
        let (thinking, thinking_origin) = first(levels).unwrap_or((self.profile.levels[role], Origin::Profile));
        Ok(Seat { model, thinking, provider_origin, model_origin, thinking_origin })
    }
}

fn incomplete(role: &RoleId, has: &str, id: &str, lacks: &str) -> Error {
    Error::refused(
        "model_incomplete",
        format!("The {role} has the {has} {id:?} but no {lacks}."),
        format!("Add --{role}-{lacks}, or \"{lacks}\" in the configuration; `{PROGRAM} models` lists the ids."),
    )
}
