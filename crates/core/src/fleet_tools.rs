//! The standing agents' tools as Pi offers them, which is all that the addon needs of the fleet.

use agents_base::limits::KIB;
use agents_base::{PROGRAM, named_enum};
use schemars::{Schema, json_schema};
use serde_json::Value;
use std::collections::BTreeMap;

pub const DISPATCH_OBJECTIVE_CHARS: usize = 100_000;
pub const DISPATCH_ATTEMPTS: u32 = 3;
pub const LAUNCH_OBJECTIVE_BYTES: usize = 32 * KIB;

named_enum!(ReportBack { Intercom = "intercom", Manual = "manual", None = "none" });

#[derive(serde::Serialize)]
struct Tool {
    description: String,
    parameters: Schema,
}

/// The description and parameters of each tool, by name.
pub fn tools() -> Value {
    let object = |properties: Schema, required: &[&str]| json_schema!({"type": "object", "properties": properties, "required": required});
    let text = |description: String| json_schema!({"type": "string", "description": description});
    let agent = json_schema!({"type": "string"});
    let task = json_schema!({"type": "integer", "description": format!("A claimed task of this repository (`{PROGRAM} task`)")});
    let call = ["agent", "task", "objective"];
    let registry = Tool {
        description: "Inspect the standing agents. show needs agent, and includes its receipts and reports.".into(),
        parameters: object(
            json_schema!({
                "action": {"type": "string", "enum": ["list", "show", "validate", "lint", "refresh"]},
                "agent": agent,
            }),
            &["action"],
        ),
    };
    let dispatch = Tool {
        description: format!(
            "Run a standing agent once, read-only, and get its answer. An agent gets {DISPATCH_ATTEMPTS} attempts \
             and one answer for each task."
        ),
        parameters: object(
            json_schema!({
                "agent": agent,
                "task": task,
                "objective": text(format!("What to find out; {DISPATCH_OBJECTIVE_CHARS} characters at most")),
            }),
            &call,
        ),
    };
    let spawn = Tool {
        description: "Open a standing agent, read-only, in a window of its own. PEER_ACK and PEER_FINAL arrive \
            later as messages: do not poll. Never retry a launch; only the user can permit another."
            .into(),
        parameters: object(
            json_schema!({
                "agent": agent,
                "task": task,
                "objective": text(format!("What to find out; {LAUNCH_OBJECTIVE_BYTES} bytes at most")),
                "reportBack": {"type": "string", "enum": ReportBack::NAMES, "default": ReportBack::Intercom},
                "parentPeerTarget": text("session-UUID; this session by default".into()),
                "cwd": text("A folder of this repository; its root by default".into()),
            }),
            &call,
        ),
    };
    serde_json::to_value(BTreeMap::from([
        ("agent_registry", registry),
        ("dispatch_agent", dispatch),
        ("standing_agent_spawn", spawn),
    ]))
    .expect("plain data")
}
