//! What a role said and did, as plain lines.

use agents_base::text::printable;
use agents_core::roles::RoleId;
use agents_pi::conversation::{self, Conversation, Entry, SKIPPED};
use agents_pi::message::{self, brief, brief_call, text_of};
use agents_run::store::run_dir::RunDir;
use serde_json::Value;

/// Enough for the latest call, unless that writes a large file.
const END_BYTES: u64 = 64 << 10;

fn tool_calls(message: &Value) -> impl Iterator<Item = String> {
    message::tool_calls(message).map(|call| brief_call(call.name, call.arguments))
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
    let newest = conversation::files_in(&dir.conversations(role)).pop()?;
    let replies = Conversation::open_end(&newest, END_BYTES)?.filter(|entry| entry.message["role"] == "assistant");
    tool_calls(&replies.last()?.message).last()
}
