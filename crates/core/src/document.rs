//! Strict JSON for the files that users edit. Every fault names the file, the place in it and the fix.

use agents_base::format::{Format, JsonStep};
use agents_base::text::clip;
use agents_base::{Error, PROGRAM, Result};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;

/// A file being read, and the error code for its faults.
#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub path: &'a Path,
    pub code: &'static str,
}

impl Document<'_> {
    /// A fault at a JSON path such as `projects[0].profile`; the empty path is the whole file.
    pub fn fault(self, at: &str, problem: impl AsRef<str>, hint: impl Into<String>) -> Error {
        let at = if at.is_empty() || at == "." { "$".into() } else { format!("$.{}", clip(at, 200)) };
        let problem = clip(problem.as_ref().trim_end_matches('.'), 1200);
        Error::refused(self.code, format!("{}, at {at}: {problem}.", self.path.display()), hint)
            .with("file", self.path.to_string_lossy())
            .with("json_path", at)
    }

    /// Places another rule's refusal in this file.
    pub fn place<T>(self, at: &str, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.fault(at, error.message, error.hint))
    }

    pub fn at_most(self, at: &str, count: usize, limit: usize) -> Result<()> {
        if count <= limit {
            return Ok(());
        }
        Err(self.fault(at, format!("{count} entries are over the limit of {limit}"), "Remove some."))
    }

    /// Refuses the first of `values` that repeats an earlier one. `at` gives an entry's path.
    pub fn unique<T: Ord>(self, values: impl IntoIterator<Item = T>, at: impl Fn(usize) -> String) -> Result<()> {
        let mut seen = BTreeSet::new();
        match values.into_iter().position(|value| !seen.insert(value)) {
            Some(index) => Err(self.fault(&at(index), "it repeats an earlier entry", "Keep only one of them.")),
            None => Ok(()),
        }
    }

    /// An older file is upgraded in memory, and keeps the `version` that its author wrote.
    pub fn parse<T: DeserializeOwned + Serialize>(self, text: &str, format: &Format<JsonStep>) -> Result<T> {
        serde_path_to_error::deserialize::<_, UniqueKeys>(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| self.malformed(&error.path().to_string(), error.inner()))?;
        let mut given: Value = serde_json::from_str(text).map_err(|cause| self.malformed("", &cause))?;
        if !given.is_object() {
            return Err(self.fault("", "the file is not a JSON object", "Write it as { \"version\": …, … }."));
        }
        let steps = given["version"].as_u64().and_then(|version| format.steps_from(self.path, version).ok());
        for step in steps.ok_or_else(|| self.unreadable_version(given.get("version"), format))? {
            step(&mut given);
        }
        let parsed: T = serde_path_to_error::deserialize(&given)
            .map_err(|error| self.explain(&error.path().to_string(), &error.inner().to_string()))?;
        match misshapen(&given, &serde_json::to_value(&parsed).unwrap_or_default()) {
            Some(at) => Err(self.fault(at.trim_start_matches('.'), "it has the wrong shape", SEE_SCHEMA)),
            None => Ok(parsed),
        }
    }

    fn unreadable_version(self, version: Option<&Value>, format: &Format<JsonStep>) -> Error {
        let (name, current) = (format.name, format.current());
        let write = format!("Write \"version\": {current}");
        match version {
            Some(later) if later.as_u64() > Some(current.into()) => self.fault(
                "version",
                format!("this {name} has version {later}, and this release reads up to {current}"),
                format!("{write}, or use the later {PROGRAM} that the file is meant for."),
            ),
            Some(other) => self.fault("version", format!("{other} is not a version of the {name}"), write + "."),
            None => self.fault("version", "the version is missing", write + "."),
        }
    }

    fn malformed(self, at: &str, cause: &serde_json::Error) -> Error {
        let hint = if cause.is_data() {
            "Keep only one of them."
        } else {
            "Mend the JSON there: it takes straight double quotes, no comments and no trailing commas."
        };
        self.fault(at.trim_end_matches('?').trim_end_matches('.'), cause.to_string(), hint)
    }

    fn explain(self, at: &str, cause: &str) -> Error {
        // Our own types refuse with a cause and a hint, on two lines.
        if let Some((problem, hint)) = cause.rsplit_once(".\n") {
            return self.fault(at, problem, hint);
        }
        let names: Vec<_> = cause.split('`').skip(1).step_by(2).collect();
        match (cause.split(" `").next(), names.split_first()) {
            (Some(kind @ ("unknown field" | "unknown variant")), Some((name, known))) => {
                let like = |other: &&&str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase()) > 0.85;
                let guess = crate::spelling::closest(name, known.iter().filter(like), 1).pop();
                let guess = guess.map(|guess| format!("Did you mean {guess:?}? ")).unwrap_or_default();
                let problem = format!("{name:?} is an {}", kind.replace("variant", "value"));
                self.fault(at, problem, format!("{guess}Use one of: {}.", known.join(", ")))
            }
            (Some("missing field"), Some((name, _))) => {
                self.fault(at, format!("the field {name:?} is missing"), format!("Add {name:?} there."))
            }
            _ => {
                let (found, expected) = cause.rsplit_once(", expected ").unwrap_or((cause, ""));
                let found = found.replace("sequence", "list").replace(": map", ": object");
                let hint = match expected.split(' ').next_back() {
                    Some("sequence") => "Write a list: [ … ].",
                    _ if expected.contains("string") => "Write text in double quotes.",
                    Some("boolean") => "Write true or false, without quotes.",
                    Some("number") => "Write a number, without quotes.",
                    _ if expected == "a map" || expected.starts_with("struct") => "Write an object: { … }.",
                    _ => SEE_SCHEMA,
                };
                self.fault(at, found, hint)
            }
        }
    }
}

const SEE_SCHEMA: &str = "Write it as docs/configuration.md shows.";

/// Serde also fills a struct from a list and an enum from an object. Writing the result back reveals both.
fn misshapen(given: &Value, understood: &Value) -> Option<String> {
    match (given, understood) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().find_map(|(key, value)| Some(format!(".{key}{}", misshapen(value, &understood[key])?)))
        }
        (Value::Array(items), Value::Array(_)) => {
            items.iter().enumerate().find_map(|(i, item)| Some(format!("[{i}]{}", misshapen(item, &understood[i])?)))
        }
        (Value::Object(_) | Value::Array(_), _) => Some(String::new()),
        _ => None,
    }
}

/// Any JSON in which no object has a key twice.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $kind)?) -> std::result::Result<Self, E> {
            Ok(self)
        })+
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> std::result::Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some(key) = fields.next_key::<String>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("duplicate key {key:?}")));
            }
            fields.next_value::<Self>()?;
        }
        Ok(self)
    }
}
