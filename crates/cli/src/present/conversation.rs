//! What a role said and did, as plain lines.

use crate::store::conversations::{self, Conversation, Entry, SKIPPED};
use crate::store::run_dir::RunDir;
use agents_base::text::{clip, head, one_line, printable};
use agents_core::roles::RoleId;
use serde_json::Value;

const LINE_BYTES: usize = 300;
/// Enough for the latest call, unless that writes a large file.
const END_BYTES: u64 = 64 << 10;
/// The arguments that say most about a call.
const TELLING: &[&str] = &["command", "pattern", "path", "question", "verdict", "summary"];

pub fn brief(text: &str) -> String {
    clip(&one_line(&printable(head(text, 4 * LINE_BYTES))), LINE_BYTES)
}

pub fn text_of(message: &Value) -> String {
    let parts = message["content"].as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
    parts.chain(message["content"].as_str()).collect()
}

pub fn tool_call(name: &str, arguments: &Value) -> String {
    let telling: Vec<_> = TELLING.iter().filter_map(|key| arguments[key].as_str()).collect();
    let said = if telling.is_empty() { arguments.to_string() } else { telling.join(" ") };
    brief(&format!("{name} {said}"))
}

fn tool_calls(message: &Value) -> impl Iterator<Item = String> {
    let calls = message["content"].as_array().into_iter().flatten().filter(|part| part["type"] == "toolCall");
    calls.map(|call| tool_call(call["name"].as_str().unwrap_or_default(), &call["arguments"]))
}

/// Each is safe for a terminal.
pub fn lines(Entry { kind, message, custom_type, details, .. }: &Entry) -> Vec<String> {
    let words = |mark: &str, text: &str| {
        let text = printable(text);
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("{mark} {line}")).collect::<Vec<_>>()
    };
    let ours = details["text"].as_str().unwrap_or_default();
    match (kind.as_str(), message["role"].as_str()) {
        ("message", Some("assistant")) => {
            let error = message["errorMessage"].as_str().map(|error| format!("! {}", brief(error)));
            let calls = tool_calls(message).map(|call| format!("> {call}"));
            words("|", &text_of(message)).into_iter().chain(calls).chain(error).collect()
        }
        ("message", Some("toolResult")) if message["isError"] == true => {
            vec![format!("! {}", brief(&text_of(message)))]
        }
        ("message", Some("user")) => words("<", &text_of(message)),
        ("custom_message", _) if custom_type == "assignment" => words("<", ours.lines().next().unwrap_or_default()),
        ("custom_message", _) => words("<", ours),
        ("compaction", _) => vec!["< (Pi summarised the conversation)".into()],
        (SKIPPED, _) => vec!["! (an entry too long to show)".into()],
        _ => Vec::new(),
    }
}

/// The tool call that a role has asked for last.
pub fn latest_call(dir: &RunDir, role: &RoleId) -> Option<String> {
    let newest = conversations::files_in(&dir.conversations(role)).pop()?;
    let replies = Conversation::open_end(&newest, END_BYTES)?.filter(|entry| entry.message["role"] == "assistant");
    tool_calls(&replies.last()?.message).last()
}
