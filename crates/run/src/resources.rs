//! Checks that what a plan pinned is still there: its roles' files, and their models.

use agents_base::limits::WORKER_SKILL_BYTES;
use agents_base::{Error, Result};
use agents_core::config::registry::{Registry, Verified, is_markdown};
use agents_core::manifest::{Plan, Resource};
use agents_core::roles::{Contract, RoleId};
use agents_core::trust::{Boundary, Source};
use agents_host::paths;
use agents_pi::models::Catalog;
use agents_pi::pi::{self, trust_flag};
use std::path::Path;

pub fn pin_skill(role: &RoleId, given: &Path) -> Result<Resource> {
    let given = paths::expand_home(given);
    let source = Source { name: &format!("{role} skill"), path: &given, limit: WORKER_SKILL_BYTES };
    let sha256 = source.read_regular()?.sha256;
    let path = given.canonicalize().ok().filter(|path| path.to_str().is_some() && is_markdown(path));
    path.map(|path| Resource { path, sha256 }).ok_or_else(|| {
        let message = format!("The skill {} is not a Markdown file.", given.display());
        Error::refused("invalid_skill", message, "Name the skill's .md file.")
    })
}

/// Reads a role's pinned files again, under every rule, and gives their texts if nothing has changed.
pub fn verify_resources(plan: &Plan, role: &RoleId) -> Result<Verified> {
    let spec = plan.roles.get(role).ok_or_else(|| absent("This command", role))?;
    match (&spec.custom_role, &plan.custom_role_registry) {
        (Some(pinned), Some(registry)) if pinned.id == *role => {
            let boundary = Boundary::outside(&plan.project);
            Registry::read(registry, boundary)?.verify_pinned(pinned, boundary)
        }
        (None, _) if !role.is_custom() => {
            let verify = |pinned: &Resource| {
                let source = Source { name: &format!("{role} skill"), path: &pinned.path, limit: WORKER_SKILL_BYTES };
                source.matching(source.read_regular()?, pinned, "Put the earlier text back, or start a new run.")
            };
            Ok(Verified { prompt: None, skills: spec.skills.iter().map(verify).collect::<Result<_>>()? })
        }
        _ => Err(Error::external(
            "manifest_damaged",
            format!("The run's manifest does not bind {role} to an entry of a registry."),
            "Start a new run.",
        )),
    }
}

/// Refuses an unknown model or a missing login. It costs a start-up of Pi.
pub fn check_models(plan: &Plan) -> Result<()> {
    model_verdicts(plan)?.into_iter().try_for_each(|(_, verdict)| verdict)
}

/// No worker starts with it, so a mistake would otherwise show only in the night.
pub fn check_backup_model(plan: &Plan) -> Result<()> {
    let Some(backup) = plan.backup_model.as_ref().filter(|_| plan.check_models) else { return Ok(()) };
    Catalog::load(&plan.project, &[trust_flag(plan.trust_project)])?.require("backup", Some(backup))
}

/// Whether Pi lists each role's model.
pub fn model_verdicts(plan: &Plan) -> Result<Vec<(RoleId, Result<()>)>> {
    let trust = trust_flag(plan.trust_project);
    // A custom role loads no extension, so it lacks the providers that extensions add.
    let (full, bare) = std::thread::scope(|scope| {
        let load_bare = || Catalog::load(&plan.project, &[pi::NO_DISCOVERY, &[trust]].concat());
        let bare = plan.has_custom_roles().then(|| scope.spawn(load_bare));
        (Catalog::load(&plan.project, &[trust]), bare.map(|thread| thread.join().expect("listing does not panic")))
    });
    let (full, bare) = (full?, bare.transpose()?);
    let verdicts = plan.roles.iter().map(|(role, spec)| {
        let verdict = full.require(role.as_str(), spec.model.as_ref()).and_then(|()| match &bare {
            Some(bare) if role.is_custom() => bare.require(role.as_str(), spec.model.as_ref()).map_err(|error| Error {
                message: format!("{role} loads no extension, and only an extension provides its model."),
                ..error
            }),
            _ => Ok(()),
        });
        (role.clone(), verdict.map_err(|error| error.with("role", role.as_str())))
    });
    Ok(verdicts.collect())
}

pub fn absent(flag: &str, role: &RoleId) -> Error {
    let add = match role.as_str().parse() {
        Ok(Contract::Django) => "--with-django-expert".into(),
        Ok(contract) => format!("--with-{contract}"),
        Err(_) => format!("--custom-role {role} PROVIDER MODEL THINKING"),
    };
    Error::refused(
        "role_not_enabled",
        format!("{flag} needs {role}, which is not on this team."),
        format!("Add {add}."),
    )
}
