//! A run of the predecessor's in `status` and `list`.

use super::{projection::merged, text};
use crate::host::tmux::Tmux;
use crate::output::table;
use crate::store::predecessor::Retained;
use crate::store::run_dir::RunDir;
use agents_core::Result;
use serde_json::{Value, json};

/// Its `status`. The predecessor's workers live in a tmux session, and without it nothing recorded as moving moves.
pub fn status(dir: &RunDir) -> Result<Value> {
    let mut status = Retained::open(dir)?.status()?;
    let latest = crate::store::catalog::of_session(dir.session()).first() == Some(dir);
    let running = latest && Tmux::default().has_session(dir.session());
    status["running"] = running.into();
    let state = status["broker"]["workflow"]["state"].as_str();
    if !running && state.is_some_and(|state| !matches!(state, "ready" | "needs_attention" | "uncertain")) {
        let workflow = &mut status["broker"]["workflow"];
        workflow["recorded_state"] = workflow["state"].take();
        workflow["state"] = "interrupted".into();
        workflow["reason"] = "no_process".into();
    }
    Ok(status)
}

/// A value as words; what was never recorded is a dash.
pub fn shown(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn state(status: &Value) -> &str {
    status["broker"]["workflow"]["state"].as_str().unwrap_or("retained")
}

pub fn cost(usage: &Value) -> String {
    usage["cost_total"].as_f64().map_or("-".into(), |cost| format!("${cost:.2}"))
}

pub fn words(status: &Value) -> String {
    let roles = status["roles"].as_array().into_iter().flatten().map(|role| {
        let (state, model) = (&role["broker_state"], format!("{}/{}", shown(&role["provider"]), shown(&role["model"])));
        let tokens =
            state["total_tokens"].as_u64().map_or("-".into(), |count| format!("{} tokens", text::tokens(count)));
        vec![shown(&role["name"]), shown(&state["state"]), model, tokens, cost(state)]
    });
    format!(
        "{}: {}, round {}\nMade by pi-tmux-orchestrator (manifest {}), so it can only be read.\n\nProject  {}\nFiles    {}\n\n{}",
        shown(&status["session"]),
        state(status),
        shown(&status["broker"]["workflow"]["round"]),
        status["manifest_version"],
        shown(&status["project"]),
        shown(&status["paths"]["coordination"]),
        table(&roles.collect::<Vec<_>>()),
    )
}

/// Its entry in `list`.
pub fn summary(status: &Value) -> Value {
    let (broker, roles) = (&status["broker"], status["roles"].as_array().map_or(&[][..], Vec::as_slice));
    let connected = roles.iter().filter(|role| status["running"] == true && role["broker_state"]["connected"] == true);
    let dashboard = json!({
        "available": !broker.is_null(),
        "roles": {"connected": connected.count(), "total": roles.len()},
        "usage": broker["usage"],
        "workflow": broker["workflow"],
    });
    merged(
        super::supervisor_api::identity(status),
        json!({"valid": true, "running": status["running"], "dashboard": dashboard}),
    )
}
