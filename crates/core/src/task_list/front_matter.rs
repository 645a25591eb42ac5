//! The YAML at the top of a task's file.

use agents_base::{Error, Result};
use yaml_rust2::{Yaml, YamlLoader};

const FINISHED: &[&str] = &["done", "complete", "completed", "closed", "finished", "cancelled", "canceled"];

#[derive(Default)]
pub struct FrontMatter {
    pub title: Option<String>,
    pub is_done: bool,
}

/// The front matter, which may be empty, and what follows it.
pub fn split(text: &str) -> (&str, &str) {
    let Some((opening, rest)) = text.trim_start().split_once('\n') else { return ("", text) };
    // A rule at the top of a file opens no front matter.
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-\"'".contains(c));
    let has_key = |line: &str| line.split_once(':').is_some_and(|(key, _)| is_key(key.trim_end()));
    if opening.trim_end() != "---"
        || !rest.trim_start().lines().find(|line| !line.starts_with('#')).is_some_and(has_key)
    {
        return ("", text);
    }
    let mut at = 0;
    for line in rest.split_inclusive('\n') {
        if matches!(line.trim_end(), "---" | "...") {
            return (&rest[..at], &rest[at + line.len()..]);
        }
        at += line.len();
    }
    ("", text)
}

/// People write `title: Fix: it` and `assignee: @me`, which are no YAML, so each line that matters is read alone.
pub fn read(file: &str, yaml: &str) -> Result<FrontMatter> {
    let mut found = FrontMatter::default();
    for (key, raw) in yaml.lines().filter_map(|line| line.split_once(':')) {
        let key = key.trim_end().trim_matches(['"', '\'']).to_lowercase();
        let value = || match YamlLoader::load_from_str(raw).ok().and_then(|values| values.into_iter().next()) {
            Some(Yaml::String(text)) => text,
            Some(Yaml::Boolean(flag)) => flag.to_string(),
            _ => raw.trim().into(),
        };
        match key.as_str() {
            "title" => found.title = Some(value()).filter(|title| title.contains(char::is_alphanumeric)),
            "status" | "state" => {
                found.is_done |= FINISHED.contains(&value().to_lowercase().trim_matches(|c: char| !c.is_alphanumeric()))
            }
            "done" | "completed" => match value().to_lowercase().as_str() {
                "true" | "yes" => found.is_done = true,
                "false" | "no" | "null" | "~" | "" => {}
                date if date.starts_with(|c: char| c.is_ascii_digit()) && date.len() >= 8 => found.is_done = true,
                other => {
                    let message = format!("{file} says \"{key}: {other}\", which does not tell whether it is done.");
                    return Err(Error::refused("task_list_ambiguous", message, "Write true or false."));
                }
            },
            _ => {}
        }
    }
    Ok(found)
}
