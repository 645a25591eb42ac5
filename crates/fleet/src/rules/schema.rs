//! JSON Schemas of the files that users edit.

use super::manifest::{self, CREATION_TASK, EXTENSION, Form, NAME, NONBLANK, PROFILE, SKILL, TOOL, VERSION};
use super::profiles;
use agents_core::roles::Thinking;
use schemars::{Schema, json_schema};
use serde_json::Value;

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
