//! Roles as data: who they are, what they report, and which model they use.

use agents_base::limits::{MODEL_CHARS, ROLE_ID_CHARS};
use agents_base::{Error, Result, checked_string, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::fmt;

named_enum!(Flow { Single = "single", Phased = "phased" });
named_enum!(
    /// What an assignment asks for, and so the one kind of report that ends it.
    Kind {
        Plan = "plan",
        Implementation = "implementation",
        Review = "review",
        Probe = "probe",
        Playwright = "playwright",
        Django = "django",
    }
);

named_enum!(
    /// The report contract of a specialist. Each has a built-in role of the same name.
    Contract { Probe = "probe", Playwright = "playwright", Django = "django" }
);

named_enum!(Thinking {
    Off = "off",
    Minimal = "minimal",
    Low = "low",
    Medium = "medium",
    High = "high",
    Xhigh = "xhigh",
    Max = "max",
});

impl Contract {
    pub fn kind(self) -> Kind {
        match self {
            Self::Probe => Kind::Probe,
            Self::Playwright => Kind::Playwright,
            Self::Django => Kind::Django,
        }
    }

    pub fn role(self) -> RoleId {
        RoleId(self.as_str().into())
    }
}

const IMPLEMENTER: &str = "implementer";
const REVIEWER: &str = "reviewer";
pub const CUSTOM_PREFIX: &str = "custom-";
/// Names that would read as an authority or as a target, even behind the custom prefix.
const RESERVED: &[&str] = &[
    "all",
    "broker",
    "controller",
    "coordinator",
    "monitor",
    "observer",
    "operator",
    "orchestrator",
    "parent",
    "relay",
    "supervisor",
    "system",
    "user",
    "worker",
    "writer",
];

checked_string!(
    /// A built-in role's name, or `custom-` and a name of lowercase words joined by hyphens.
    RoleId,
    check_role
);

impl RoleId {
    pub fn implementer() -> Self {
        Self(IMPLEMENTER.into())
    }

    pub fn reviewer() -> Self {
        Self(REVIEWER.into())
    }

    pub fn built_in() -> impl Iterator<Item = Self> {
        built_in_names().map(|name| Self(name.into()))
    }

    pub fn is_implementer(&self) -> bool {
        self.0 == IMPLEMENTER
    }

    pub fn is_reviewer(&self) -> bool {
        self.0 == REVIEWER
    }

    pub fn is_specialist(&self) -> bool {
        !self.is_implementer() && !self.is_reviewer()
    }

    pub fn is_custom(&self) -> bool {
        self.0.starts_with(CUSTOM_PREFIX)
    }
}

/// Roles sort as they are shown: implementer, reviewer, built-in specialists, custom ones.
impl Ord for RoleId {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |id: &Self| built_in_names().position(|name| name == id.0).unwrap_or(usize::MAX);
        (rank(self), &self.0).cmp(&(rank(other), &other.0))
    }
}

impl PartialOrd for RoleId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn built_in_names() -> impl Iterator<Item = &'static str> {
    [IMPLEMENTER, REVIEWER].into_iter().chain(Contract::NAMES.iter().copied())
}

fn check_role(text: &str) -> Result<()> {
    let built_in = |name: &str| built_in_names().any(|known| known == name);
    let word = |w: &str| !w.is_empty() && w.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    let problem = match text.strip_prefix(CUSTOM_PREFIX) {
        None if built_in(text) => return Ok(()),
        None => "is not a built-in role and does not start with \"custom-\"".into(),
        Some(_) if text.len() > ROLE_ID_CHARS => format!("is over the limit of {ROLE_ID_CHARS} characters"),
        Some(name) if built_in(name) || RESERVED.contains(&name) => "is reserved".into(),
        Some(name) if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split('-').all(word) => return Ok(()),
        Some(_) => "must go on with a letter, then lowercase letters and digits joined by single hyphens".into(),
    };
    Err(Error::refused(
        "invalid_role",
        format!("The role id {:?} {problem}.", agents_base::text::clip(text, 80)),
        format!("Use {}, or an id such as custom-security.", built_in_names().collect::<Vec<_>>().join(", ")),
    ))
}

/// A model by its exact ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Model {
    pub provider: String,
    pub model: String,
}

impl Model {
    pub fn new(provider: &str, model: &str) -> Result<Self> {
        check_model_part(provider)?;
        check_model_part(model)?;
        Ok(Self { provider: provider.into(), model: model.into() })
    }

    pub fn for_custom_role(provider: &str, model: &str) -> Result<Self> {
        match [provider, model].into_iter().find(|part| part.contains(' ')) {
            Some(part) => Err(invalid_model(part, "A custom role's provider and model have no spaces")),
            None => Self::new(provider, model),
        }
    }
}

/// Checks a provider or model id, which goes to Pi as an argument.
pub fn check_model_part(text: &str) -> Result<()> {
    let plain = text.trim() == text && !text.chars().any(|c| (c.is_whitespace() && c != ' ') || c.is_control());
    if plain && !text.starts_with('-') && (1..=MODEL_CHARS).contains(&text.chars().count()) {
        return Ok(());
    }
    Err(invalid_model(text, &format!("An id has 1 to {MODEL_CHARS} printable characters, and no leading '-'")))
}

fn invalid_model(text: &str, rule: &str) -> Error {
    let message = format!("{:?} is not a provider or model id.", agents_base::text::clip(text, 80));
    Error::refused("invalid_model", message, format!("{rule}; see `pi --list-models`."))
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.provider, self.model))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn custom_ids_follow_the_rule() {
        for id in ["custom-security", "custom-a11y-2", "custom-abcdefghijklmnopqrstuvwxy"] {
            assert!(id.parse::<RoleId>().is_ok_and(|id| id.is_custom()), "{id}");
        }
        let long = "custom-abcdefghijklmnopqrstuvwxyz";
        let reserved = ["custom-reviewer", "custom-parent", "custom-broker", "custom-django"];
        let malformed =
            ["security", "custom-", "custom-1a", "custom-a--b", "custom-a-", "custom-A", "custom-a.b", long];
        for id in reserved.into_iter().chain(malformed) {
            assert!(id.parse::<RoleId>().is_err(), "{id}");
        }
    }

    #[test]
    fn the_implementer_and_reviewer_sort_first() {
        let mut ids = ["custom-a", "django", "reviewer", "implementer"].map(|id| id.parse::<RoleId>().unwrap());
        ids.sort();
        assert_eq!(ids.map(|id| id.0), ["implementer", "reviewer", "django", "custom-a"]);
    }
}
