//! Making an agent, and compiling its prompt after an edit.

use super::discovery::{self, Roots};
use super::registry::{self, Agent, Registry};
use super::tasks::Authority;
use super::{now, resolve};
use crate::repo;
use crate::rules::manifest::AgentName;
use crate::rules::persona;
use crate::rules::roots::Pattern;
use crate::rules::scaffold::Scaffold;
use agents_base::error::IoContext;
use agents_base::{Error, PROGRAM, Result};
use std::path::{Path, PathBuf};

/// Makes the repository under `parent`, or under the first root that would find it. Gives its path and commit.
pub fn create(scaffold: Scaffold, parent: Option<&Path>) -> Result<(PathBuf, String)> {
    let name = scaffold.name;
    scaffold.files()?;
    scaffold.profile.map(resolve::profile).transpose()?;
    let path = parent.map_or_else(|| place_for(name), |parent| Ok(discovery::absolute(parent).join(name.as_str())))?;
    let taken = |path: &Path| {
        let hint = format!("Choose another name, or see `{PROGRAM} agents show {name}`.");
        Error::refused("agent_exists", format!("The name {name} is taken by {}.", path.display()), hint)
    };
    if let Ok(namesake) = Registry::load().and_then(|registry| registry.find(name.as_str())) {
        return Err(taken(&namesake.path));
    }
    agents_host::files::create_private_dir(path.parent().unwrap_or(&path))?;
    match std::fs::create_dir(&path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => return Err(taken(&path)),
        made => made.at("create", &path)?,
    }
    let path = path.canonicalize().at("open", &path)?;
    let commit = fill(&path, scaffold).inspect_err(|_| drop(std::fs::remove_dir_all(&path)))?;
    Ok((path, commit))
}

fn place_for(name: &AgentName) -> Result<PathBuf> {
    let roots = Roots::choose(&[]).paths;
    let finds_it = |root: &PathBuf| match Pattern::of(root) {
        Some((parent, pattern)) => pattern.matches(name.as_str()).then(|| parent.join(name.as_str())),
        None => root.ends_with(name.as_str()).then(|| root.clone()),
    };
    roots.iter().find_map(finds_it).ok_or_else(|| {
        let roots: Vec<_> = roots.iter().map(|root| root.display().to_string()).collect();
        let message = format!("No root would find a folder named {name}; the roots are {}.", roots.join(", "));
        Error::refused("no_root_for_agent", message, "Choose a name that a root's pattern matches, or give --in DIR.")
    })
}

fn fill(path: &Path, mut scaffold: Scaffold) -> Result<String> {
    let subject = format!("Create the standing agent {}", scaffold.name);
    if scaffold.creation_task.is_none()
        && let Authority::Ledger(ledger) = Authority::open()?
    {
        let id = ledger.add(&path.to_string_lossy(), &subject, &now())?.id;
        scaffold.creation_task = Some(ledger.finish(id)?.id);
    }
    for (relative, text) in scaffold.files()? {
        let file = path.join(relative);
        std::fs::create_dir_all(file.parent().unwrap_or(path))
            .and_then(|()| std::fs::write(&file, text))
            .at("write", &file)?;
    }
    repo::create(path, &subject)
}

/// Rewrites the compiled prompt unless it is current. Gives its path, and whether it changed.
pub fn compile(agent: &Agent) -> Result<(PathBuf, bool)> {
    let bodies = persona::PARTS.iter().map(|part| agent.text(&format!("{}/{part}", persona::FOLDER)));
    let bodies = bodies.collect::<Result<Vec<_>>>()?;
    let manifest = serde_json::from_slice(&registry::read_manifest(&agent.path)?).unwrap_or_default();
    let path = agent.path.join(persona::COMPILED);
    let stale = !agent.text(persona::COMPILED).is_ok_and(|prompt| persona::is_current(&prompt, &manifest, &bodies));
    if stale {
        agents_host::files::replace(&path, persona::compile(&manifest, &bodies))?;
    }
    Ok((path, stale))
}
