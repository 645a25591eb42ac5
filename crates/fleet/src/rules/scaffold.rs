//! The files of a new agent: ready to dispatch, and free of lint errors.

use super::manifest::{self, AgentManifest, AgentName};
use super::{persona, to_json};
use agents_base::{PROGRAM, Result};
use serde::Serialize;

pub struct Scaffold<'a> {
    pub name: &'a AgentName,
    pub role: Option<&'a str>,
    pub model: Option<&'a str>,
    pub profile: Option<&'a str>,
    pub creation_task: Option<u64>,
}

#[derive(Serialize)]
struct ManifestFile<'a> {
    schema: &'static str,
    name: &'a AgentName,
    version: &'static str,
    role: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    creation_task: Option<String>,
    system_prompt_file: &'static str,
    tools: [&'static str; 2],
    skills: Skills<'a>,
    defaults: Defaults<'a>,
}

#[derive(Serialize)]
struct Skills<'a> {
    profile: Option<&'a str>,
    extra: Vec<String>,
}

#[derive(Serialize)]
struct Defaults<'a> {
    model: Option<&'a str>,
    thinking: &'static str,
}

impl Scaffold<'_> {
    /// Each file's path and text.
    pub fn files(&self) -> Result<Vec<(String, String)>> {
        let name = self.name;
        let role = self.role.map_or_else(|| format!("Read-only inspector {name}"), String::from);
        let manifest = to_json(&ManifestFile {
            schema: manifest::SCHEMA,
            name,
            version: "0.1.0",
            role: &role,
            creation_task: self.creation_task.map(|id| format!("AK-{id}")),
            system_prompt_file: persona::COMPILED,
            tools: ["read", "bash"],
            skills: Skills { profile: self.profile, extra: Vec::new() },
            defaults: Defaults { model: self.model, thinking: "medium" },
        });
        let manifest_text = format!("{manifest:#}\n");
        AgentManifest::parse(manifest_text.as_bytes())?;
        let bodies = [
            "The sections below say who you are and how you work.\n".into(),
            format!("You are {name}, a standing agent. Your role: {role}.\n"),
            "People call on you when they need a careful answer about a repository that must stay as it is.\n".into(),
            "Read what the objective points to, and answer it.\n".into(),
            "Whoever reads your answer can act on it without repeating your work.\n".into(),
            "- Lead with the answer.\n- Name the file and line behind each claim.\n- Say what you did not check.\n"
                .into(),
        ];
        let readme = format!(
            "# {name}\n\nA standing agent. To change it, edit `agent.json` or the files in `{}/`, run\n\
             `{PROGRAM} agents compile {name}`, and commit.\n",
            persona::FOLDER
        );
        let mut files = vec![
            (manifest::FILE.into(), manifest_text),
            (persona::COMPILED.into(), persona::compile(&manifest, &bodies)),
            ("README.md".into(), readme),
            ("docs/learnings/README.md".into(), "Keep here what this agent's tasks have taught you.\n".into()),
        ];
        files.extend(persona::PARTS.iter().map(|part| format!("{}/{part}", persona::FOLDER)).zip(bodies));
        Ok(files)
    }
}
