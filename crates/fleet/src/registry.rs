//! The agents on disk. One that is broken is listed with its cause, and never hides the rest.

use super::discovery::{self, Roots};
use crate::rules::limits::{MANIFEST_BYTES, REPOSITORIES};
use crate::rules::manifest::{self, AgentManifest};
use crate::rules::roots;
use agents_base::{Error, PROGRAM, Result};
use agents_host::files::read_regular;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Serialize, schemars::JsonSchema)]
#[schemars(rename = "StandingAgent")]
pub struct Agent {
    #[serde(flatten)]
    pub manifest: AgentManifest,
    pub path: PathBuf,
}

#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "BrokenAgent")]
pub struct Broken {
    /// Its name, or else its folder's.
    pub agent: String,
    pub path: PathBuf,
    pub error: Error,
}

#[derive(Default, Serialize, schemars::JsonSchema)]
#[schemars(rename = "AgentRegistry")]
pub struct Registry {
    pub agents: Vec<Agent>,
    pub broken: Vec<Broken>,
}

fn has_manifest(folder: &Path) -> bool {
    folder.join(manifest::FILE).symlink_metadata().is_ok()
}

pub fn fleet_exists() -> bool {
    Roots::choose(&[]).discover().is_ok_and(|found| found.folders.iter().any(|folder| has_manifest(folder)))
}

pub fn read_manifest(folder: &Path) -> Result<Vec<u8>> {
    read_regular(&folder.join(manifest::FILE), MANIFEST_BYTES)
}

impl Registry {
    pub fn load() -> Result<Self> {
        let roots = Roots::choose(&[]);
        let found = roots.discover()?;
        if found.folders.len() > REPOSITORIES {
            return roots::failure(format!("The roots hold more than the limit of {REPOSITORIES} repositories."));
        }
        let mut registry = Self::default();
        for root in found.empty.iter().filter(|_| roots.explicit) {
            match discovery::matchless(root) {
                Err(error) if !found.folders.is_empty() => registry.add_broken(root.clone(), None, error),
                nothing_at_all => return nothing_at_all,
            }
        }
        let mut by_name: BTreeMap<String, Vec<Agent>> = BTreeMap::new();
        for path in found.folders.into_iter().filter(|folder| has_manifest(folder)) {
            match read_manifest(&path).and_then(|bytes| AgentManifest::parse(&bytes)) {
                Ok(manifest) => by_name.entry(manifest.name.to_string()).or_default().push(Agent { manifest, path }),
                Err(error) => registry.add_broken(path, None, error),
            }
        }
        for (name, namesakes) in by_name {
            let [first, second, ..] = &namesakes[..] else {
                registry.agents.extend(namesakes);
                continue;
            };
            let message = format!("{} and {} are both named {name}.", first.path.display(), second.path.display());
            let error = Error::refused("duplicate_agent_name", message, "Give each its own name in agent.json.");
            for agent in namesakes {
                registry.add_broken(agent.path, Some(name.clone()), error.clone());
            }
        }
        Ok(registry)
    }

    fn add_broken(&mut self, path: PathBuf, name: Option<String>, error: Error) {
        let agent = name.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into());
        self.broken.push(Broken { agent, path, error });
    }

    pub fn find(&self, name: &str) -> Result<Agent> {
        if let Some(agent) = self.agents.iter().find(|agent| agent.manifest.name.as_str() == name) {
            return Ok(agent.clone());
        }
        Err(match self.broken.iter().find(|broken| broken.agent == name) {
            Some(Broken { error, .. }) => {
                Error::refused("unknown_agent", format!("{name} cannot be loaded. {}", error.message), &error.hint)
            }
            None => Error::refused(
                "unknown_agent",
                format!("There is no agent named {:?}.", agents_base::text::clip(name, 80)),
                format!("See `{PROGRAM} agents list`, or make one with `{PROGRAM} agents new NAME`."),
            ),
        })
    }
}
