//! What the JSON events of a dispatched Pi amount to.

use agents_base::named_enum;
use agents_pi::message::{self, CallUsage};
use serde::Serialize;
use serde_json::Value;

/// The session entry in which our extension repeats the correlation id, which proves that it was loaded.
pub const ECHO_ENTRY: &str = "standing-agent-dispatch";

named_enum!(
    /// How Pi's run ended.
    RunStatus { Done = "done", Error = "error", Aborted = "aborted", TimedOut = "timed_out" }
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spent {
    turns: u64,
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
    cost: f64,
}

/// What Pi's JSON events have said so far.
#[derive(Debug, Default)]
pub struct Transcript {
    pub started: bool,
    pub answer: String,
    /// Why the latest assistant message is no answer.
    pub problem: Option<String>,
    pub usage: Spent,
    pub(super) echo: Option<String>,
    pub(super) model: Option<String>,
}

impl Transcript {
    pub fn observe(&mut self, event: &Value) {
        let (message, entry) = (&event["message"], &event["entry"]);
        match event["type"].as_str() {
            Some("agent_start") => self.started = true,
            Some("entry_appended") if entry["customType"] == ECHO_ENTRY => {
                self.echo = entry["data"]["effectCorrelationId"].as_str().map(Into::into);
            }
            Some("message_end") if message["role"] == "assistant" => self.take_reply(message),
            _ => {}
        }
    }

    fn take_reply(&mut self, message: &Value) {
        self.answer = message::texts(message).collect::<Vec<_>>().join("\n");
        self.problem = match message["stopReason"].as_str().unwrap_or_default() {
            "stop" if self.answer.trim().is_empty() => Some("the model's answer was empty".into()),
            "stop" => None,
            "length" => Some("the answer was cut off at the model's output limit".into()),
            other => Some(
                message["errorMessage"].as_str().map_or_else(|| format!("the model stopped with {other}"), Into::into),
            ),
        };
        self.model = message["provider"].as_str().zip(message["model"].as_str()).map(|(by, id)| format!("{by}/{id}"));
        let (spent, usage) = (&mut self.usage, CallUsage::read(&message["usage"]).unwrap_or_default());
        spent.turns += 1;
        spent.cost += usage.cost;
        for (total, more) in [
            (&mut spent.input, usage.input),
            (&mut spent.output, usage.output),
            (&mut spent.cache_read, usage.cache_read),
            (&mut spent.cache_write, usage.cache_write),
        ] {
            *total = total.saturating_add(more);
        }
    }

    pub fn has_answer(&self) -> bool {
        self.usage.turns > 0 && self.problem.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_whole_last_message_is_an_answer() {
        let mut transcript = Transcript::default();
        assert!(!transcript.has_answer());
        for (reason, text, answers) in
            [("error", "", false), ("stop", "Yes", true), ("length", "Ye", false), ("stop", " ", false)]
        {
            let message =
                json!({"role": "assistant", "stopReason": reason, "content": [{"type": "text", "text": text}]});
            transcript.observe(&json!({"type": "message_end", "message": message}));
            assert_eq!(transcript.has_answer(), answers, "{reason}");
        }
    }
}
