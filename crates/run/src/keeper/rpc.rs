//! The client that a Pi in RPC mode needs: it drains its events, declines its dialogs, and in a pane
//! shows its work as plain lines and passes on what is typed.

use agents_base::receipt::canonical;
use agents_base::text::printable;
use agents_core::roles::RoleId;
use agents_pi::message::{brief, brief_call, text_of};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc;

/// What we say to Pi.
#[derive(serde::Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum RpcCommand {
    Prompt { message: String, streaming_behavior: &'static str },
    ExtensionUiResponse { id: Value, cancelled: bool },
}

/// `pane` is the role to show, if there is a terminal to show it on.
pub fn follow_events(mut input: ChildStdin, output: ChildStdout, pane: Option<RoleId>) {
    let (commands, queue) = mpsc::channel::<RpcCommand>();
    std::thread::spawn(move || queue.iter().try_for_each(|command| writeln!(input, "{}", canonical(&command))));
    if let Some(role) = &pane {
        show(&format!("{role} (RPC). A line typed here is a message to it."));
        let commands = commands.clone();
        std::thread::spawn(move || {
            let mut typed = std::io::stdin().lines().map_while(Result::ok).filter(|line| !line.trim().is_empty());
            typed.try_for_each(|line| commands.send(RpcCommand::Prompt { message: line, streaming_behavior: "steer" }))
        });
    }
    std::thread::spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            let Ok(event) = serde_json::from_slice::<Value>(&line) else { continue };
            let asks = ["select", "confirm", "input", "editor"].iter().any(|method| event["method"] == *method);
            if event["type"] == "extension_ui_request" && asks {
                let _ = commands.send(RpcCommand::ExtensionUiResponse { id: event["id"].clone(), cancelled: true });
            }
            if let Some(text) = pane.as_ref().and_then(|_| describe(&event)).filter(|text| !text.is_empty()) {
                show(&text);
            }
        }
    });
}

fn show(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", printable(text));
}

fn describe(event: &Value) -> Option<String> {
    let message = &event["message"];
    match event["type"].as_str()? {
        "message_end" if message["role"] == "custom" => {
            Some(format!("\n{}", message["details"]["text"].as_str()?.lines().next()?))
        }
        "message_end" if message["role"] == "assistant" => {
            Some(message["errorMessage"].as_str().map_or_else(|| text_of(message), brief))
        }
        "tool_execution_start" => Some(format!("> {}", brief_call(event["toolName"].as_str()?, &event["args"]))),
        "tool_execution_end" if event["isError"] == true => {
            Some(format!("  failed: {}", brief(&text_of(&event["result"]))))
        }
        "extension_ui_request" if event["method"] == "notify" => message.as_str().map(brief),
        "extension_error" | "response" => event["error"].as_str().map(brief),
        _ => None,
    }
}
