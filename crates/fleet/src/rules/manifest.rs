//! `agent.json`: who a standing agent is, and what it may use.

use super::limits::MANIFEST_BYTES;
use agents_base::{Error, Result, checked_string, text};
use agents_core::roles::Thinking;
use regex_lite::Regex;
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::HashSet;
use std::sync::OnceLock;

pub const FILE: &str = "agent.json";
pub const SCHEMA: &str = "ai-society.agent/1";
pub(super) const RESERVED_NAMES: &[&str] = &["custom", "explorer", "reviewer", "tester", "researcher", "minimal"];

/// The form of a string: one pattern serves the check and the JSON Schema.
pub(super) struct Form {
    pub pattern: &'static str,
    pub described: &'static str,
    compiled: OnceLock<Regex>,
}

impl Form {
    pub const fn new(pattern: &'static str, described: &'static str) -> Self {
        Self { pattern, described, compiled: OnceLock::new() }
    }

    pub fn fits(&self, text: &str) -> bool {
        self.compiled.get_or_init(|| Regex::new(self.pattern).expect("our patterns are valid")).is_match(text)
    }
}

pub(super) static NAME: Form =
    Form::new("^[a-z][a-z0-9-]{0,63}$", "up to 64 lowercase letters, digits and '-', starting with a letter");
pub(super) static TOOL: Form = Form::new("^[a-z0-9_]+$", "a tool's name in lowercase letters, digits and '_'");
pub(super) static VERSION: Form = Form::new(r"^\d+\.\d+\.\d+([-+][0-9A-Za-z.-]+)?$", "a version such as 1.0.0");
pub(super) static CREATION_TASK: Form = Form::new("^AK-[1-9][0-9]*$", "a task such as AK-12");
pub(super) static PROFILE: Form = Form::new("^[a-z0-9][a-z0-9._-]*$", "lowercase letters, digits, '.', '_' and '-'");
pub(super) static SKILL: Form =
    Form::new("^[a-z0-9]+(-[a-z0-9]+)*$", "up to 64 lowercase letters and digits, with single '-' between them");
pub(super) static EXTENSION: Form = Form::new(
    r"^([A-Za-z0-9.][A-Za-z0-9@._-]*|(@|\./)[A-Za-z0-9@/._-]*)$",
    "a package's name, or a file that starts with ./, without '..'",
);
pub(super) static NONBLANK: Form = Form::new(r"\S", "text that is not blank");
pub(super) const SKILL_CHARS: usize = 64;

checked_string!(
    /// A standing agent's name, safe in a file name and as a tmux window's name.
    AgentName,
    |name: &str| match name {
        _ if RESERVED_NAMES.contains(&name) => Err(invalid("name", &format!("is {name:?}, which is reserved"))),
        _ => conform("name", name, &NAME).map(drop),
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
pub struct AgentManifest {
    pub name: AgentName,
    pub system_prompt_file: String,
    pub tools: Vec<String>,
    pub version: Option<String>,
    pub display_name: Option<String>,
    pub role: Option<String>,
    pub creation_task: Option<String>,
    pub profile: Option<String>,
    pub extra_skills: Vec<String>,
    pub extensions: Vec<String>,
    /// `None` inherits the caller's.
    pub model: Option<String>,
    pub thinking: Thinking,
    pub scope: Scope,
    pub activities: Vec<String>,
    /// Keys that this version does not know, as dotted paths.
    pub ignored_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[schemars(rename = "AgentScope")]
pub struct Scope {
    pub repos: Vec<String>,
    pub forbidden: Vec<String>,
    pub note: Option<String>,
}

impl AgentManifest {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut top = Fields { prefix: String::new(), rest: object(bytes)? };
        if top.rest.remove("schema").is_none_or(|schema| schema != SCHEMA) {
            return Err(invalid("schema", &format!("must be {SCHEMA:?}")));
        }
        let (mut skills, mut defaults, mut scope) =
            (top.section("skills")?, top.section("defaults")?, top.section("scope")?);
        skills.drop_if("profile", Value::is_null);
        defaults.drop_if("model", Value::is_null);
        scope.drop_if("note", |note| note.as_str().is_some_and(|note| note.trim().is_empty()));
        let thinking = defaults.rest.remove("thinking").map_or(Ok(Thinking::Medium), |level| {
            serde_json::from_value(level)
                .map_err(|_| invalid("defaults.thinking", &format!("must be one of {}", Thinking::NAMES.join(", "))))
        })?;
        if !top.rest.contains_key("tools") {
            return Err(invalid("tools", "is missing"));
        }
        let manifest = Self {
            name: top.required("name")?.parse()?,
            system_prompt_file: inside("system_prompt_file", &top.required("system_prompt_file")?)?,
            tools: top.unique("tools", &TOOL)?,
            version: top.text("version", &VERSION)?,
            display_name: top.text("display_name", &NONBLANK)?,
            role: top.text("role", &NONBLANK)?,
            creation_task: top.text("creation_task", &CREATION_TASK)?,
            profile: skills.text("profile", &PROFILE)?,
            extra_skills: skills.unique("extra", &SKILL)?,
            extensions: top.unique("extensions", &EXTENSION)?,
            model: defaults.text("model", &NONBLANK)?,
            thinking,
            scope: Scope {
                repos: scope.list("repos", &NONBLANK)?.iter().map(|entry| entry.trim().into()).collect(),
                forbidden: scope.list("forbidden", &NONBLANK)?.iter().map(|entry| entry.trim().into()).collect(),
                note: scope.text("note", &NONBLANK)?,
            },
            activities: (top.unique("activities", &NONBLANK)?.iter())
                .map(|path| inside("activities", path))
                .collect::<Result<_>>()?,
            ignored_keys: [top, skills, defaults, scope].iter().flat_map(Fields::left_over).collect(),
        };
        if manifest.extra_skills.iter().any(|skill| skill.len() > SKILL_CHARS) {
            return Err(invalid("skills.extra", &format!("must be {}", SKILL.described)));
        }
        if manifest.extensions.iter().any(|extension| extension.contains("..")) {
            return Err(invalid("extensions", &format!("must be {}", EXTENSION.described)));
        }
        Ok(manifest)
    }
}

fn object(bytes: &[u8]) -> Result<Map<String, Value>> {
    let problem = match str::from_utf8(bytes) {
        _ if bytes.len() > MANIFEST_BYTES => format!("is over the limit of {MANIFEST_BYTES} bytes"),
        Err(_) => "is not UTF-8 text".into(),
        Ok(json) if json.starts_with('\u{feff}') => "starts with a byte-order mark, which the format forbids".into(),
        Ok(json) => match serde_json::from_str(json) {
            Ok(Value::Object(fields)) => return Ok(fields),
            Ok(_) => "is not a JSON object".into(),
            Err(cause) => format!("is not valid JSON: {cause}"),
        },
    };
    let hint = "Save it as one JSON object, in UTF-8 without a byte-order mark.";
    Err(Error::refused("manifest_invalid", format!("{FILE} {problem}."), hint))
}

/// One object of the manifest. Each key is removed as it is read, so what is left is unknown.
struct Fields {
    prefix: String,
    rest: Map<String, Value>,
}

impl Fields {
    fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn left_over(&self) -> Vec<String> {
        self.rest.keys().map(|key| self.path(key)).collect()
    }

    fn drop_if(&mut self, key: &str, means_absent: impl Fn(&Value) -> bool) {
        self.rest.retain(|name, value| name != key || !means_absent(value));
    }

    fn section(&mut self, key: &str) -> Result<Self> {
        match self.rest.remove(key).unwrap_or_else(|| Map::new().into()) {
            Value::Object(rest) => Ok(Self { prefix: format!("{key}."), rest }),
            _ => Err(invalid(key, "must be an object")),
        }
    }

    fn text(&mut self, key: &str, form: &Form) -> Result<Option<String>> {
        match self.rest.remove(key) {
            None => Ok(None),
            Some(Value::String(text)) => conform(&self.path(key), text.trim(), form).map(Some),
            Some(_) => Err(invalid(&self.path(key), "must be a string")),
        }
    }

    fn required(&mut self, key: &str) -> Result<String> {
        self.text(key, &NONBLANK)?.ok_or_else(|| invalid(key, "is missing"))
    }

    fn list(&mut self, key: &str, form: &Form) -> Result<Vec<String>> {
        let entries = self.rest.remove(key).map_or(Ok(Vec::new()), serde_json::from_value::<Vec<String>>);
        let entries = entries.map_err(|_| invalid(&self.path(key), "must be an array of strings"))?;
        entries.iter().map(|entry| conform(&self.path(key), entry, form)).collect()
    }

    fn unique(&mut self, key: &str, form: &Form) -> Result<Vec<String>> {
        let entries = self.list(key, form)?;
        let mut seen = HashSet::new();
        match entries.iter().find(|entry| !seen.insert(*entry)) {
            Some(twice) => Err(invalid(&self.path(key), &format!("lists {:?} twice", text::clip(twice, 80)))),
            None => Ok(entries),
        }
    }
}

fn conform(field: &str, value: &str, form: &Form) -> Result<String> {
    if form.fits(value) {
        return Ok(value.into());
    }
    Err(invalid(field, &format!("must be {}, not {:?}", form.described, text::clip(value, 80))))
}

/// `path` as git spells it, if it cannot lead out of the repository.
fn inside(field: &str, path: &str) -> Result<String> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.starts_with('/') || path.contains('\0') || parts.is_empty() || parts.contains(&"..") {
        return Err(invalid(field, "must be a relative path inside the repository, without '..'"));
    }
    Ok(parts.join("/"))
}

fn invalid(field: &str, problem: &str) -> Error {
    Error::refused("manifest_invalid", format!("The agent's {field} {problem}."), format!("Correct {field} in {FILE}."))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use serde_json::json;

    pub fn owl(changes: Value) -> Result<AgentManifest> {
        let mut manifest = json!({"schema": SCHEMA, "name": "owl", "system_prompt_file": "owl.md", "tools": ["read"]});
        manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        AgentManifest::parse(manifest.to_string().as_bytes())
    }

    #[test]
    fn defaults_trimming_and_unknown_keys() {
        let manifest = owl(json!({"name": " owl ", "system_prompt_file": "./a//b.md", "later": 1,
            "skills": {"profile": null, "x": 1}, "defaults": {"model": null}, "scope": {"note": " ", "repos": [" a "]}}));
        let manifest = manifest.unwrap();
        assert_eq!((manifest.name.as_str(), manifest.system_prompt_file.as_str()), ("owl", "a/b.md"));
        assert_eq!((manifest.thinking, manifest.model, manifest.profile), (Thinking::Medium, None, None));
        assert_eq!(manifest.scope, Scope { repos: vec!["a".into()], ..Scope::default() });
        assert_eq!(manifest.ignored_keys, ["later", "skills.x"]);
    }

    #[test]
    fn each_broken_rule_names_its_field() {
        for (field, changes) in [
            ("schema", json!({"schema": " ai-society.agent/1"})),
            ("name", json!({"name": "reviewer"})),
            ("name", json!({"name": "Owl"})),
            ("name", json!({"name": "a".repeat(65)})),
            ("system_prompt_file", json!({"system_prompt_file": "a/../../b"})),
            ("system_prompt_file", json!({"system_prompt_file": "/etc/motd"})),
            ("tools", json!({"tools": ["read", "read"]})),
            ("tools", json!({"tools": [" read"]})),
            ("tools", json!({"tools": null})),
            ("version", json!({"version": "1.0"})),
            ("role", json!({"role": null})),
            ("role", json!({"role": " "})),
            ("creation_task", json!({"creation_task": "AK-0"})),
            ("skills", json!({"skills": null})),
            ("skills.extra", json!({"skills": {"extra": ["a--b"]}})),
            ("skills.extra", json!({"skills": {"extra": ["a".repeat(65)]}})),
            ("extensions", json!({"extensions": ["a/b"]})),
            ("extensions", json!({"extensions": ["./../b"]})),
            ("defaults.thinking", json!({"defaults": {"thinking": "loud"}})),
            ("scope.repos", json!({"scope": {"repos": "a"}})),
            ("activities", json!({"activities": ["../a"]})),
        ] {
            let message = owl(changes).unwrap_err().message;
            assert!(message.starts_with(&format!("The agent's {field} ")), "{field}: {message}");
        }
    }

    #[test]
    fn forbidden_encodings_are_named() {
        let message = |bytes: &[u8]| AgentManifest::parse(bytes).unwrap_err().message;
        assert!(message("\u{feff}{}".as_bytes()).contains("byte-order mark"));
        assert!(message(b"\xff\xfe{\0").contains("UTF-8"));
        assert!(message(br#"{"role": "\ud800"}"#).contains("not valid JSON"));
        assert!(message(&vec![b' '; MANIFEST_BYTES + 1]).contains("65536"));
    }
}
