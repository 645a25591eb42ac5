//! JSON Schemas: of the files that users edit, and of the tools that Pi offers.

use super::limits::{DISPATCH_ATTEMPTS, DISPATCH_OBJECTIVE_CHARS, LAUNCH_OBJECTIVE_BYTES};
use super::manifest::{self, CREATION_TASK, EXTENSION, Form, NAME, NONBLANK, PROFILE, SKILL, TOOL, VERSION};
use super::peer::ReportBack;
use super::profiles;
use crate::roles::Thinking;
use agents_base::PROGRAM;
use schemars::{Schema, json_schema};
use serde_json::Value;
use std::collections::BTreeMap;

const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

fn string(form: &Form, description: &str) -> Schema {
    json_schema!({"type": "string", "pattern": form.pattern, "description": description})
}

fn set(items: Schema) -> Schema {
    json_schema!({"type": "array", "uniqueItems": true, "items": items})
}

fn with(mut schema: Schema, key: &str, value: impl Into<Value>) -> Schema {
    schema.insert(key.into(), value.into());
    schema
}

/// Each schema's file name and content.
pub fn schemas() -> Vec<(&'static str, Value)> {
    let skills = set(with(string(&SKILL, "A folder that holds a SKILL.md"), "maxLength", manifest::SKILL_CHARS));
    let nullable = |schema| with(schema, "type", ["string", "null"]);
    let path = |about| with(string(&NONBLANK, about), "not", json_schema!({"pattern": r"^/|(^|/)\.\.(/|$)"}));
    let agent = json_schema!({
        "$schema": DRAFT,
        "title": "A standing agent's agent.json",
        "type": "object",
        "required": ["schema", "name", "system_prompt_file", "tools"],
        "properties": {
            "schema": {"const": manifest::SCHEMA},
            "name": with(string(&NAME, "Equal to the folder's name"), "not", json_schema!({"enum": manifest::RESERVED_NAMES})),
            "system_prompt_file": path("The persona, relative to the repository"),
            "tools": set(string(&TOOL, "To run, an agent needs read, bash or both, and no other")),
            "version": string(&VERSION, "The agent's own version"),
            "display_name": string(&NONBLANK, "A name for people"),
            "role": string(&NONBLANK, "What it is for; unique in the fleet"),
            "creation_task": string(&CREATION_TASK, "The task under which it was made"),
            "skills": {"type": "object", "properties": {
                "profile": nullable(string(&PROFILE, "A profile or alias of the profiles file")),
                "extra": skills,
            }},
            "extensions": set(with(string(&EXTENSION, "Loaded by dispatch"), "not", json_schema!({"pattern": r"\.\."}))),
            "defaults": {"type": "object", "properties": {
                "model": nullable(string(&NONBLANK, "PROVIDER/ID; null takes the caller's model")),
                "thinking": {"enum": Thinking::NAMES, "default": Thinking::Medium},
            }},
            "scope": {"type": "object", "description": "Advice, added to the prompt", "properties": {
                "repos": {"type": "array", "items": string(&NONBLANK, "Where to work")},
                "forbidden": {"type": "array", "items": string(&NONBLANK, "What to stay out of")},
                "note": {"type": "string"},
            }},
            "activities": set(path("A file of the repository; its name may hold * and ?")),
        },
    });
    let map = |values: Schema| json_schema!({"type": "object", "propertyNames": {"pattern": PROFILE.pattern}, "additionalProperties": values});
    let profiles = json_schema!({
        "$schema": DRAFT,
        "title": "Skill profiles for standing agents",
        "type": "object",
        "required": ["schema", "profiles"],
        "additionalProperties": false,
        "properties": {
            "schema": {"const": profiles::SCHEMA},
            "profiles": map(skills),
            "deprecated_aliases": map(string(&PROFILE, "The profile that this old name stands for")),
            "generated": {"description": "Ignored"},
        },
    });
    vec![("agent.schema.json", agent.into()), ("skill-profiles.schema.json", profiles.into())]
}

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
    super::to_json(&BTreeMap::from([
        ("agent_registry", registry),
        ("dispatch_agent", dispatch),
        ("standing_agent_spawn", spawn),
    ]))
}
