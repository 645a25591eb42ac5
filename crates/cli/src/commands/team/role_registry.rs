use crate::output::{Outcome, table};
use crate::plan::settings::Location;
use agents_base::{PROGRAM, Result};
use agents_core::manifest::CustomRole;
use agents_core::trust::Boundary;
use agents_host::paths;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Serialize, JsonSchema)]
struct RoleRegistry<'a> {
    version: u32,
    registry_path: &'a Path,
    configured: bool,
    launch_supported: bool,
    roles: &'a [CustomRole],
}

crate::outputs! { RoleRegistry<'_> => ["role-registry"] }

#[derive(clap::Args)]
pub struct Args {
    /// The project that the files must lie outside [default: the current folder]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// The absolute path of another registry, which must exist
    #[arg(long, value_name = "PATH")]
    registry: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let project = paths::project(args.project.as_deref())?;
    let (location, boundary) = (Location::registry(args.registry.as_deref()), Boundary::outside(&project));
    let registry = location.read_registry(boundary)?;
    registry.verify(boundary)?;
    let data = RoleRegistry {
        version: registry.version,
        registry_path: &location.path,
        configured: location.exists(),
        launch_supported: true,
        roles: &registry.roles,
    };
    Ok(Outcome::new(data, listing(&location, registry.roles.iter().map(|role| (role, "valid")))))
}

/// Roles with their states, as a table.
pub fn listing<'a>(location: &Location, roles: impl Iterator<Item = (&'a CustomRole, &'a str)>) -> String {
    let mut rows = vec![["ROLE", "CONTRACT", "STATE", "SKILLS", "PROMPT"].map(String::from).to_vec()];
    rows.extend(roles.map(|(role, state)| {
        let (skills, prompt) = (role.skills.len().to_string(), role.prompt.path.display().to_string());
        vec![role.id.to_string(), role.contract.to_string(), state.into(), skills, prompt]
    }));
    let none = || format!("No custom roles. Add one with `{PROGRAM} role add NAME --prompt FILE`.");
    format!("Registry: {}\n{}", location.path.display(), if rows.len() == 1 { none() } else { table(&rows) })
}
