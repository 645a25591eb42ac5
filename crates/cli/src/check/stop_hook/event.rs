//! Each agent's stop event, and its form of answer.

use agents_base::limits::STOP_EVENT_BYTES;
use agents_base::{Error, PROGRAM, Result, named_enum, read};
use agents_host::paths;
use serde::Deserialize;
use serde_json::json;
use std::io::IsTerminal;
use std::path::PathBuf;

named_enum!(Agent { Claude = "claude", Codex = "codex", Gemini = "gemini", Cursor = "cursor", Pi = "pi" });

/// The fields of any agent's event that we use.
#[derive(Debug, Deserialize)]
pub struct Event {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    stop_hook_active: Option<bool>,
    /// Codex's.
    turn_id: Option<serde_json::Value>,
    /// Cursor's, like the next three.
    conversation_id: Option<String>,
    workspace_roots: Option<Vec<PathBuf>>,
    status: Option<String>,
    loop_count: Option<u64>,
    /// From our extension, which unlike the other agents' hooks also loads in a project that is not trusted.
    project_trusted: Option<bool>,
}

impl Event {
    pub fn read() -> Result<Self> {
        let invalid = |cause: &dyn std::fmt::Display| {
            let message = format!("--stop-hook needs an agent's stop event, as JSON on standard input: {cause}.");
            let hint =
                format!("Have the agent call it, with `{PROGRAM} init --stop-hook AGENT`; or leave the flag out.");
            Error::refused("invalid_stop_event", message, hint)
        };
        if std::io::stdin().is_terminal() {
            return Err(invalid(&"that is a terminal"));
        }
        let given = read::bounded(std::io::stdin(), STOP_EVENT_BYTES).map_err(|cause| invalid(&cause))?;
        if given.over_limit {
            return Err(invalid(&format!("it is over the limit of {} MiB", STOP_EVENT_BYTES >> 20)));
        }
        let text = String::from_utf8_lossy(&given.bytes);
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| invalid(&cause))
    }

    /// Cursor also runs the hooks of Claude Code, so the event tells and the settings do not.
    pub fn agent(&self) -> Agent {
        match self.hook_event_name.as_deref() {
            _ if self.conversation_id.is_some() || self.workspace_roots.is_some() => Agent::Cursor,
            Some("AfterAgent") => Agent::Gemini,
            Some("agent_before_settle") => Agent::Pi,
            _ if self.turn_id.is_some() => Agent::Codex,
            _ => Agent::Claude,
        }
    }

    pub fn session(&self) -> &str {
        self.conversation_id.as_deref().or(self.session_id.as_deref()).unwrap_or_default()
    }

    /// Whether the agent says that a hook has sent it back already. Some never do.
    pub fn was_sent_back(&self) -> bool {
        self.stop_hook_active == Some(true) || self.loop_count > Some(0)
    }

    /// Whether the user or an error stopped it, so that it should not go on.
    pub fn was_cut_off(&self) -> bool {
        self.status.as_deref().is_some_and(|status| status != "completed")
    }

    pub fn is_trusted(&self) -> bool {
        self.project_trusted != Some(false)
    }

    /// Where the agent works. Cursor names several folders, and starts a hook of the user's in none of them.
    pub fn project(&self) -> Result<PathBuf> {
        let roots: Vec<_> = self.workspace_roots.iter().flatten().map(|root| paths::resolved(root)).collect();
        let here = paths::project(None).ok().filter(|here| roots.iter().any(|root| here.starts_with(root)));
        let repository = roots.iter().find(|root| root.ancestors().any(|above| above.join(".git").exists()));
        paths::project(self.cwd.as_ref().or(here.as_ref()).or(repository).or(roots.first()).map(PathBuf::as_path))
    }

    /// With a `reason` it sends the agent back, and else lets it stop.
    pub fn answer(&self, reason: Option<&str>) -> serde_json::Value {
        match (reason, self.agent()) {
            (None, _) => json!({}),
            (Some(reason), Agent::Cursor) => json!({"followup_message": reason}),
            (Some(reason), Agent::Gemini) => json!({"decision": "deny", "reason": reason}),
            (Some(reason), Agent::Claude | Agent::Codex | Agent::Pi) => json!({"decision": "block", "reason": reason}),
        }
    }
}
