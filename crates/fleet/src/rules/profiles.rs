//! Skill profiles: named sets of skills that agents share.

use super::manifest::{Form, PROFILE, SKILL, SKILL_CHARS};
use agents_base::read::plain_text;
use agents_base::{Error, Result, text};
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

pub const SCHEMA: &str = "engineering-core.skill-profiles/1";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profiles {
    /// `None` in the legacy form, a bare map of profiles.
    pub schema: Option<String>,
    profiles: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    deprecated_aliases: BTreeMap<String, String>,
    #[serde(default, rename = "generated")]
    _generated: serde::de::IgnoredAny,
}

impl Profiles {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let json = plain_text(bytes).ok_or_else(|| invalid("it is not UTF-8 text"))?;
        let value: Value = serde_json::from_str(&json).map_err(invalid)?;
        let file: Self = match value.get("schema") {
            Some(schema) if schema == SCHEMA => serde_path_to_error::deserialize(value).map_err(invalid)?,
            Some(_) => return Err(invalid(format!("its schema must be {SCHEMA:?}"))),
            None => Self { profiles: serde_path_to_error::deserialize(value).map_err(invalid)?, ..Self::default() },
        };
        file.check().map(|()| file)
    }

    fn check(&self) -> Result<()> {
        let misnamed = |name: &str, form: &Form| {
            Err(invalid(format!("the name {:?} must be {}", text::clip(name, 80), form.described)))
        };
        if let Some(name) = self.profiles.keys().chain(self.deprecated_aliases.keys()).find(|n| !PROFILE.fits(n)) {
            return misnamed(name, &PROFILE);
        }
        for (profile, skills) in &self.profiles {
            let mut seen = HashSet::new();
            for skill in skills {
                if skill.len() > SKILL_CHARS || !SKILL.fits(skill) {
                    return misnamed(skill, &SKILL);
                }
                if !seen.insert(skill) {
                    return Err(invalid(format!("the profile {profile} lists {skill} twice")));
                }
            }
        }
        for (alias, target) in &self.deprecated_aliases {
            if self.profiles.contains_key(alias) {
                return Err(invalid(format!("{alias} is both a profile and an alias")));
            }
            if !self.profiles.contains_key(target) {
                return Err(invalid(format!("the alias {alias} must name a profile, not {target:?}")));
            }
        }
        Ok(())
    }

    /// The canonical name and the members of a profile or an alias.
    pub fn resolve(&self, requested: &str) -> Option<(&str, &[String])> {
        let name = self.deprecated_aliases.get(requested).map_or(requested, String::as_str);
        self.profiles.get_key_value(name).map(|(name, members)| (name.as_str(), members.as_slice()))
    }

    pub fn names(&self) -> Vec<&str> {
        self.profiles.keys().map(String::as_str).collect()
    }
}

/// An agent's skills: its profile's members, then its extras, each once.
pub fn selection<'a>(members: &'a [String], extras: &'a [String]) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    members.iter().chain(extras).map(String::as_str).filter(|skill| seen.insert(*skill)).collect()
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    let message = format!("The skill profiles are not valid: {problem}.");
    Error::refused("profiles_invalid", message, "Correct the profiles file.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn aliases_and_the_legacy_form_resolve() {
        let file = json!({"schema": SCHEMA, "profiles": {"web": ["a", "b"]}, "deprecated_aliases": {"old": "web"},
            "generated": {"by": "a script"}});
        let profiles = Profiles::parse(format!("\u{feff}{file:#}\r\n").as_bytes()).unwrap();
        let (name, members) = profiles.resolve("old").unwrap();
        assert_eq!((name, selection(members, &["b".into(), "c".into()])), ("web", vec!["a", "b", "c"]));
        let legacy = Profiles::parse(br#"{"web": ["a"]}"#).unwrap();
        assert_eq!((legacy.schema.as_ref(), legacy.names()), (None, vec!["web"]));
    }

    #[test]
    fn each_broken_rule_is_named() {
        let file = |profiles, aliases| json!({"schema": SCHEMA, "profiles": profiles, "deprecated_aliases": aliases});
        for (cause, file) in [
            ("twice", file(json!({"a": ["x", "x"]}), json!({}))),
            ("\"x_y\"", file(json!({"a": ["x_y"]}), json!({}))),
            ("\"A\"", file(json!({"A": []}), json!({}))),
            ("both", file(json!({"a": []}), json!({"a": "a"}))),
            ("must name a profile", file(json!({"a": []}), json!({"b": "a", "c": "b"}))),
            ("unknown field", json!({"schema": SCHEMA, "profiles": {}, "more": 1})),
            ("its schema", json!({"schema": "other/2"})),
        ] {
            let message = Profiles::parse(file.to_string().as_bytes()).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
