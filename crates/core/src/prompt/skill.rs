//! The skills that an operator chose for a role, in a form that Pi is sure to offer.

use serde_json::Value;
use std::collections::BTreeSet;
use yaml_rust2::YamlLoader;

const DESCRIPTION: &str = "Guidance that the operator chose for your role. Read it first.";

/// Pi passes over a skill whose front matter is no YAML, has no description, hides it from the model, or repeats
/// a name. Such a one gets front matter of ours, above its whole text.
pub fn skills(texts: &[String]) -> Vec<String> {
    let mut names = BTreeSet::new();
    let offered = |(slot, text): (usize, &String)| {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let front = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")).map_or("", |(front, _)| front);
        let yaml = YamlLoader::load_from_str(front).ok().and_then(|documents| documents.into_iter().next());
        let field = |key: &str| {
            let line = || front.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
            let value = yaml.as_ref().map_or_else(line, |yaml| yaml[key].as_str());
            value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let (name, description) = (field("name"), field("description"));
        let is_taken = name.as_ref().is_some_and(|name| !names.insert(name.clone()));
        if description.is_some()
            && !is_taken
            && yaml.as_ref().is_some_and(|yaml| yaml["disable-model-invocation"].is_badvalue())
        {
            return text;
        }
        let name = Value::from(name.filter(|_| !is_taken).unwrap_or(format!("skill-{slot}")));
        format!(
            "---\nname: {name}\ndescription: {}\n---\n{text}",
            Value::from(description.unwrap_or(DESCRIPTION.into()))
        )
    };
    texts.iter().enumerate().map(offered).collect()
}
