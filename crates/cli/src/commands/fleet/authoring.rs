//! `agents new` and `agents compile`.

use crate::output::Outcome;
use agents_base::{Error, PROGRAM, Result};
use agents_fleet::authoring;
use agents_fleet::registry::Registry;
use agents_fleet::rules::manifest::AgentName;
use agents_fleet::rules::scaffold::Scaffold;
use agents_fleet::rules::{persona, task};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
pub struct AgentCreated {
    name: AgentName,
    path: PathBuf,
    commit: String,
    /// Whether a root finds it.
    discovered: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentCompiled {
    path: PathBuf,
    changed: bool,
}

/// Make a committed agent repository that is ready to dispatch
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pi-tmux-agents agents new owl --role \"Auditor of error handling\"")]
pub struct New {
    /// Lowercase letters, digits and '-'
    name: String,
    /// What the agent is for
    #[arg(long, value_name = "TEXT")]
    role: Option<String>,
    /// Its own model; the caller's by default
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// A skill profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The task under which it is made; by default a finished one is added to the built-in ledger
    #[arg(long, value_name = "ID", value_parser = task::parse_id)]
    creation_task: Option<u64>,
    /// The folder to make it in; by default the first root that would find it
    #[arg(long = "in", value_name = "DIR")]
    parent: Option<PathBuf>,
}

impl New {
    pub fn run(self) -> Result<Outcome> {
        let mistyped = |error: Error| match error.code.as_str() {
            "manifest_invalid" => Error::refused("invalid_request", error.message, "Give another value."),
            _ => error,
        };
        let name: AgentName = self.name.parse().map_err(mistyped)?;
        let scaffold = Scaffold {
            name: &name,
            role: self.role.as_deref(),
            model: self.model.as_deref(),
            profile: self.profile.as_deref(),
            creation_task: self.creation_task,
        };
        let (path, commit) = authoring::create(scaffold, self.parent.as_deref()).map_err(mistyped)?;
        let discovered = Registry::load().and_then(|registry| registry.find(name.as_str())).is_ok();
        let next = match discovered {
            true => format!("Add and claim a task (`{PROGRAM} task --help`), then `{PROGRAM} agents dispatch {name}`."),
            false => "No root finds it yet: add its path to PI_AGENT_REGISTRY_ROOTS.".into(),
        };
        let text = format!("Made {name} in {}; its persona is in {}/.\n{next}", path.display(), persona::FOLDER);
        Ok(Outcome::new(AgentCreated { name, path, commit, discovered }, text))
    }
}

pub fn compile(name: &str) -> Result<Outcome> {
    let (path, changed) = authoring::compile(&Registry::load()?.find(name)?)?;
    let state = if changed { "is rebuilt. Commit it with its inputs" } else { "is current" };
    let text = format!("{} {state}.", path.display());
    Ok(Outcome::new(AgentCompiled { path, changed }, text))
}
