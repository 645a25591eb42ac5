//! The one reader of a Pi message, whether it comes from a session file or from Pi's events.

use agents_base::text::{clip, head, one_line, printable};
use serde_json::Value;

const LINE_BYTES: usize = 300;
/// The arguments that say most about a call.
const TELLING: &[&str] = &["command", "pattern", "path", "question", "verdict", "summary"];

pub struct ToolCall<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a Value,
}

/// What a provider reported of one call.
#[derive(Clone, Copy, Default)]
pub struct CallUsage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cost: f64,
}

impl CallUsage {
    pub fn read(usage: &Value) -> Option<Self> {
        let [input, output, cache_read, cache_write] =
            ["input", "output", "cacheRead", "cacheWrite"].map(|key| usage[key].as_u64().unwrap_or_default());
        let cost = usage["cost"]["total"].as_f64().unwrap_or_default();
        usage.is_object().then_some(Self { input, output, cache_read, cache_write, cost })
    }

    pub fn tokens(self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write].into_iter().fold(0, u64::saturating_add)
    }
}

fn parts(message: &Value) -> impl Iterator<Item = &Value> {
    message["content"].as_array().into_iter().flatten()
}

pub fn texts(message: &Value) -> impl Iterator<Item = &str> {
    parts(message).filter_map(|part| part["text"].as_str()).chain(message["content"].as_str())
}

pub fn text_of(message: &Value) -> String {
    texts(message).collect()
}

pub fn tool_calls(message: &Value) -> impl Iterator<Item = ToolCall<'_>> {
    parts(message).filter(|part| part["type"] == "toolCall").map(|part| ToolCall {
        id: part["id"].as_str().unwrap_or_default(),
        name: part["name"].as_str().unwrap_or_default(),
        arguments: &part["arguments"],
    })
}

/// `text` as one short line that is safe for a terminal.
pub fn brief(text: &str) -> String {
    clip(&one_line(&printable(head(text, 4 * LINE_BYTES))), LINE_BYTES)
}

/// A call as one short line.
pub fn brief_call(name: &str, arguments: &Value) -> String {
    let telling: Vec<_> = TELLING.iter().filter_map(|key| arguments[key].as_str()).collect();
    let said = if telling.is_empty() { arguments.to_string() } else { telling.join(" ") };
    brief(&format!("{name} {said}"))
}
