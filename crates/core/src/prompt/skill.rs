//! The skills that an operator chose for a role, in a form that Pi is sure to offer.

use crate::front_matter::FrontMatter;
use serde_json::Value;
use std::collections::BTreeSet;

const DESCRIPTION: &str = "Guidance that the operator chose for your role. Read it first.";

/// Pi passes over a skill whose front matter is no YAML, has no description, hides it from the model, or repeats
/// a name. Such a one gets front matter of ours, above its whole text.
pub fn skills(texts: &[String]) -> Vec<String> {
    let mut names = BTreeSet::new();
    let offered = |(slot, text): (usize, &String)| {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // Pi knows front matter only in this form.
        let front = FrontMatter::in_yaml(&text).filter(|front| text.starts_with("---\n") && front.closing == "---");
        let yaml = front.as_ref().and_then(FrontMatter::yaml);
        let field = |key: &str| {
            let value =
                yaml.as_ref().map_or_else(|| front.as_ref()?.value(key), |yaml| yaml[key].as_str().map(Into::into));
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
