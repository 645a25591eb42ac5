//! Reports as real models write them. Where the meaning is plain, a report is put into the strict form here, and
//! so costs no further call. What is left unclear is left as it is, for the contract to refuse: no verdict and no
//! severity is ever guessed.

use super::shape::{Field, Shape};
use super::{RequirementStatus, Severity, fields};
use crate::roles::{Kind, RoleId};
use serde_json::{Map, Value, json};

const PLACEHOLDERS: &[&str] = &[
    "",
    "none",
    "n/a",
    "na",
    "null",
    "nil",
    "undefined",
    "no",
    "false",
    "nothing",
    "not applicable",
    "no question",
    "no questions",
    "no open questions",
    "none needed",
    "not needed",
    "not blocked",
    "none at this time",
];
/// Other names that models give a field.
const ALIASES: &[(&str, &[&str])] = &[
    ("summary", &["description", "message", "title", "issue"]),
    ("findings", &["issues"]),
    ("path", &["file", "filepath", "filename"]),
    ("line", &["linenumber"]),
    ("name", &["command"]),
    ("changed_paths", &["changedfiles", "fileschanged"]),
    ("reproduce", &["reproducer", "repro", "reproduction", "reprocommand", "command"]),
    ("text", &["requirement", "description", "name", "title", "summary"]),
    ("status", &["state", "met"]),
    ("evidence", &["reason", "details", "notes"]),
    ("id", &["finding", "findingid"]),
];
/// Other words for a status.
const STATUSES: &[(&str, &[&str])] = &[
    ("passed", &["pass", "ok"]),
    ("failed", &["fail"]),
    ("skipped", &["skip", "notrun"]),
    ("met", &["true", "yes", "satisfied", "fulfilled", "done", "pass", "passed", "ok", "verified"]),
    (
        "unmet",
        &["false", "no", "notmet", "unsatisfied", "missing", "fail", "failed", "partial", "partiallymet", "partlymet"],
    ),
    ("unchecked", &["notchecked", "unknown", "unverified", "notverified", "untested", "nottested", "skipped"]),
];
/// A custom role that claims a writer's or a judge's part is told so.
const AUTHORITY: &[&str] = &["verdict", "changed_paths"];

/// `roots` are the folders to which an absolute path may be made relative, the innermost first.
pub fn normalise(role: &RoleId, kind: Kind, report: Value, roots: &[String]) -> Value {
    let Value::Object(given) = parsed(report.clone()) else { return report };
    let fields = fields(kind);
    let mut clean = object(&fields, given.clone(), roots);
    clean.entry("kind").or_insert(kind.as_str().into());
    let is_foreign = |key: &str| AUTHORITY.contains(&key) && fields.iter().all(|field| field.name != key);
    clean
        .extend(given.into_iter().filter(|(key, value)| role.is_custom() && is_foreign(key) && !is_placeholder(value)));
    clean.into()
}

fn bare(text: &str) -> String {
    text.to_lowercase().replace(|each: char| !each.is_alphanumeric(), "")
}

fn is_placeholder(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => {
            PLACEHOLDERS.contains(&text.trim_matches(|each: char| !each.is_alphanumeric()).to_lowercase().as_str())
        }
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// A list or an object that was sent as its JSON text.
fn parsed(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(|inner| inner.is_array() || inner.is_object()).unwrap_or(value)
}

fn object(fields: &[Field], mut given: Map<String, Value>, roots: &[String]) -> Map<String, Value> {
    let mut clean = Map::new();
    for field in fields {
        let aliases = ALIASES.iter().filter(|(name, _)| *name == field.name).flat_map(|(_, aliases)| *aliases);
        let mut names = [bare(field.name)].into_iter().chain(aliases.map(|alias| alias.to_string()));
        let spelt = || names.find_map(|name| given.keys().find(|key| bare(key) == name).cloned());
        let key = Some(field.name.to_owned()).filter(|name| given.contains_key(name)).or_else(spelt);
        let value = key.and_then(|key| given.remove(&key)).filter(|value| {
            !value.is_null() && (field.required || !is_placeholder(value) || is_false_command(field, value))
        });
        let value = if field.name == "requirements" { value.map(listed_requirements) } else { value };
        let empty = || (field.required && matches!(field.shape, Shape::List(..))).then(|| Value::Array(Vec::new()));
        if let Some(value) = value.and_then(|value| fit(field.shape, value, roots)).or_else(empty) {
            clean.insert(field.name.into(), value);
        }
    }
    clean
}

/// As a command, that word is no placeholder.
fn is_false_command(field: &Field, value: &Value) -> bool {
    matches!(field.shape, Shape::Command(_)) && value == "false"
}

/// A requirement that is only listed has not been checked, and a map gives each its status.
fn listed_requirements(given: Value) -> Value {
    let is_statuses =
        |map: &Map<String, Value>| map.values().all(|value| status_of(RequirementStatus::NAMES, value).is_some());
    let items = match parsed(given) {
        Value::Object(map) if is_statuses(&map) => {
            map.into_iter().map(|(text, status)| json!({"text": text, "status": status})).collect()
        }
        Value::Array(items) => items,
        single => vec![single],
    };
    let whole = |item: Value| match parsed(item) {
        Value::String(text) => json!({"text": text, "status": "unchecked"}),
        other => other,
    };
    items.into_iter().filter(|item| !is_placeholder(item)).map(whole).collect()
}

fn status_of(choices: &[&'static str], value: &Value) -> Option<&'static str> {
    let given = bare(&value.as_str().map(String::from).or(value.as_bool().map(|it| it.to_string()))?);
    let meant = STATUSES.iter().find(|(status, words)| words.contains(&given.as_str()) && choices.contains(status));
    choices.iter().copied().find(|choice| bare(choice) == given).or(meant.map(|(status, _)| *status))
}

/// Without the marks of Markdown or of a prompt around it.
fn bare_command(text: &str) -> &str {
    let text = text.trim();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n')).map(|(_, it)| it);
    let inline = || text.strip_prefix('`')?.strip_suffix('`').filter(|inner| !inner.contains('`'));
    let command = fenced.or_else(inline).unwrap_or(text).trim();
    command.strip_prefix("$ ").unwrap_or(command)
}

/// `None` for a value that says nothing.
fn fit(shape: Shape, value: Value, roots: &[String]) -> Option<Value> {
    Some(match (shape, value) {
        (Shape::Object(fields), value) => match parsed(value) {
            Value::Object(given) => object(fields, given, roots).into(),
            other => other,
        },
        (Shape::List(most, item), value) => {
            let items = match parsed(value) {
                Value::Array(items) => items,
                single => vec![single],
            };
            let mut items: Vec<_> = items
                .into_iter()
                .filter(|value| !is_placeholder(value))
                .filter_map(|value| fit(*item, value, roots))
                .collect();
            if items.len() > most {
                items.sort_by_key(|item| {
                    let status = item["status"].as_str().and_then(|status| status.parse::<RequirementStatus>().ok());
                    (item["severity"].as_str().and_then(|severity| severity.parse::<Severity>().ok()), status)
                });
                items.truncate(most);
            }
            items.into()
        }
        (Shape::LineNumber, value) => {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            let mut numbers =
                text.trim().split(|each: char| !each.is_ascii_digit()).filter(|digits| !digits.is_empty());
            numbers.next()?.parse::<u32>().ok().filter(|line| *line > 0 && !text.starts_with('-'))?.into()
        }
        (Shape::Choice(choices), value) => status_of(choices, &value).map_or(value, Into::into),
        (Shape::Command(_), Value::String(text)) => bare_command(&text).into(),
        (Shape::Command(_), Value::Object(mut given)) if given.contains_key("command") => {
            return fit(shape, given.remove("command")?, roots);
        }
        (Shape::Text(most) | Shape::RelativePath(most), Value::String(text)) => {
            let within =
                |root: &String| text.strip_prefix(root.as_str())?.strip_prefix('/').filter(|rest| !rest.is_empty());
            let text = roots.iter().find_map(within).unwrap_or(&text);
            if text.chars().count() > most {
                text.chars().take(most - 1).chain(['…']).collect::<String>().into()
            } else {
                text.into()
            }
        }
        (Shape::Text(_), value @ (Value::Number(_) | Value::Object(_))) => {
            return fit(shape, value.to_string().into(), roots);
        }
        (Shape::Text(_) | Shape::Command(_), Value::Array(lines)) if lines.iter().all(Value::is_string) => {
            return fit(shape, lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into(), roots);
        }
        (_, value) => value,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::validate;

    fn taken(role: &str, kind: Kind, report: Value) -> Result<Value, String> {
        validate(kind, &normalise(&role.parse().unwrap(), kind, report, &["/p".into()])).map_err(|error| error.message)
    }

    #[test]
    fn a_plain_meaning_is_taken() {
        let finding = json!({"Severity": "HIGH", "description": "x".repeat(520), "file": "/p/a.py", "line": "L42-45", "extra": 1});
        let report = json!({
            "summary": "s", "verdict": "Changes Requested", "question": "N/A.", "risks": "none", "limitations": "Not run",
            "findings": json!([finding, {"severity": "low", "summary": "s", "line": 0, "id": "none"}]).to_string(),
            "checks": {"name": "unit", "status": "pass"}, "confidence": 0.9,
        });
        let expected = json!({
            "kind": "review", "summary": "s", "verdict": "changes_requested", "limitations": ["Not run"],
            "findings": [{"severity": "high", "summary": "x".repeat(499) + "…", "path": "a.py", "line": 42}, {"severity": "low", "summary": "s"}],
            "checks": [{"name": "unit", "status": "passed"}],
        });
        assert_eq!(taken("reviewer", Kind::Review, report), Ok(expected));
        assert_eq!(
            taken("implementer", Kind::Plan, json!({"summary": "None", "risks": "None"})).unwrap()["risks"],
            json!([])
        );
        let asks = json!({"summary": "s", "question": "None of them fits; which one?"});
        assert!(taken("implementer", Kind::Implementation, asks).unwrap()["question"].is_string());
    }

    #[test]
    fn loose_requirements_and_reproducers_are_taken() {
        let review = |key: &str, value| {
            taken("reviewer", Kind::Review, json!({"summary": "s", "verdict": "approved", key: value}))
                .map(|it| it[key].clone())
        };
        let requirements = [
            (
                json!([{"requirement": "a", "status": "Not met", "reason": "e"}]),
                json!({"text": "a", "status": "unmet", "evidence": "e"}),
            ),
            (json!({"text": "a", "met": false}), json!({"text": "a", "status": "unmet"})),
            (json!({"a": "Satisfied"}), json!({"text": "a", "status": "met"})),
            (json!(r#"[{"text": "a", "status": "MET", "evidence": "N/A"}]"#), json!({"text": "a", "status": "met"})),
            (json!(["a", "none"]), json!({"text": "a", "status": "unchecked"})),
        ];
        for (given, meant) in requirements {
            assert_eq!(review("requirements", given), Ok(json!([meant])));
        }
        assert!(review("requirements", json!([{"text": "a", "status": "mostly"}])).is_err());
        let mut many = vec![json!({"text": "a", "status": "met"}); 60];
        many.push(json!({"text": "z", "status": "unmet"}));
        assert_eq!(review("requirements", many.into()).unwrap()[0]["text"], "z");

        let command = |key: &str, value| {
            review("findings", json!([{"severity": "low", "summary": "s", key: value}]))
                .map(|it| it[0]["reproduce"].clone())
        };
        for given in [json!("```sh\n$ a\nb\n```"), json!(["a", "b"]), json!({"command": "a\nb"}), json!("`a\nb`")] {
            assert_eq!(command("Repro", given), Ok(json!("a\nb")));
        }
        assert_eq!(
            [command("reproduce", json!("N/A")), command("reproduce", json!("false"))],
            [Ok(Value::Null), Ok(json!("false"))]
        );
        assert!(command("reproduce", json!("x".repeat(4001))).is_err_and(|message| message.contains("limit is 4000")));
    }

    #[test]
    fn the_gravest_findings_outlast_a_cut() {
        let mut findings = vec![json!({"severity": "low", "summary": "s"}); 60];
        findings.push(json!({"severity": "critical", "summary": "s"}));
        let report = taken("probe", Kind::Probe, json!({"summary": "s", "findings": findings})).unwrap();
        assert_eq!(report["findings"][0]["severity"], "critical");
    }

    #[test]
    fn nothing_is_guessed() {
        let cases = [
            ("reviewer", Kind::Review, json!({"summary": "Approved"}), "verdict is required"),
            ("reviewer", Kind::Review, json!({"summary": "s", "verdict": "not approved"}), "verdict must be"),
            ("reviewer", Kind::Review, json!({"summary": "s", "verdict": "ok"}), "verdict must be"),
            (
                "reviewer",
                Kind::Review,
                json!({"summary": "s", "verdict": "approved", "findings": "It crashes"}),
                "must be an object",
            ),
            ("implementer", Kind::Implementation, json!({"kind": "review", "summary": "s"}), "kind must be"),
            (
                "implementer",
                Kind::Implementation,
                json!({"summary": "s", "changed_paths": ["/p2/a"]}),
                "must be relative",
            ),
            ("custom-a", Kind::Probe, json!({"summary": "s", "changed_paths": ["a"]}), "changed_paths is not allowed"),
        ];
        for (role, kind, report, problem) in cases {
            assert!(taken(role, kind, report).is_err_and(|message| message.contains(problem)), "{problem}");
        }
    }
}
