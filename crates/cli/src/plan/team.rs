//! Who is on a run's team, and with which model, skills and context.

use super::args::{StartArgs, TeamArgs, switch};
use super::settings::Location;
use agents_base::limits::{CUSTOM_ROLES, WORKER_SKILLS};
use agents_base::{Error, Result};
use agents_core::config::file::Config;
use agents_core::config::registry::require_custom;
use agents_core::config::team::{Layers, Profile};
use agents_core::manifest::{CustomPolicy, RoleSpec};
use agents_core::options::{Choice, Origin, Origins, Project, ProjectFile, at_most};
use agents_core::roles::{Contract, Model, RoleId, Thinking};
use agents_core::trust::Boundary;
use agents_pi::models;
use agents_run::resources::{self, absent};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

type Roles = BTreeMap<RoleId, RoleSpec>;

pub fn layers(args: &StartArgs, config: &Config, entry: &Project) -> Result<Layers> {
    Ok(Layers {
        flags: args.choices(),
        project: entry.choices(),
        user: config.choices(),
        profile: Profile::select(args.profile.as_deref(), Some(entry), config)?,
        parent: Choice::of(args.fallback_model.as_ref(), args.fallback_thinking),
        pi: models::default_model()?,
    })
}

/// The team, and the registry that its custom roles come from.
pub fn select(
    args: &TeamArgs,
    layers: &Layers,
    entry: &Project,
    file: Option<&ProjectFile>,
    project: &Path,
    origins: &mut Origins,
) -> Result<(Roles, Option<PathBuf>)> {
    let mut built_in = vec![RoleId::implementer(), RoleId::reviewer()];
    for (contract, flag) in [
        (Contract::Probe, switch(args.with_probe, args.without_probe)),
        (Contract::Playwright, switch(args.with_playwright, args.without_playwright)),
        (Contract::Django, switch(args.with_django_expert, args.without_django_expert)),
    ] {
        let flag = flag.or(args.with.iter().any(|name| built_in_named(name) == Some(contract)).then_some(true));
        let listed = |list: &Option<Vec<Contract>>| list.as_ref().map(|list| list.contains(&contract));
        let shared = file.and_then(|file| listed(&file.specialists));
        if origins.pick(&format!("{contract}.enabled"), flag, listed(&entry.specialists), shared) == Some(true) {
            built_in.push(contract.role());
        }
    }
    let mut roles = Roles::new();
    for role in built_in {
        let seat = layers.seat(&role)?;
        origins.set(format!("{role}.provider"), seat.provider_origin);
        origins.set(format!("{role}.model"), seat.model_origin);
        origins.set(format!("{role}.thinking"), seat.thinking_origin);
        roles.insert(role, spec(seat.model, seat.thinking));
    }
    let registry = add_custom(args, &layers.profile, entry, project, &mut roles, origins)?;
    force(args, &mut roles)?;
    equip(args, &mut roles)?;
    Ok((roles, registry))
}

fn built_in_named(name: &str) -> Option<Contract> {
    name.to_lowercase().trim_end_matches("-expert").parse().ok()
}

/// The registered specialists that `--with` names. They get the reviewer's model and thinking level.
fn added(args: &TeamArgs, roles: &Roles) -> Result<Vec<Wanted>> {
    let reviewer = &roles[&RoleId::reviewer()];
    let add = |name: &String| {
        let id: RoleId = format!("custom-{}", name.to_lowercase().trim_start_matches("custom-")).parse()?;
        let model = reviewer.model.as_ref().ok_or_else(|| {
            Error::refused("invalid_arguments", format!("{id} needs a model, and Pi has no default."), "Add --model.")
        })?;
        Ok((id, Model::for_custom_role(&model.provider, &model.model)?, Some(reviewer.thinking)))
    };
    args.with.iter().filter(|name| built_in_named(name).is_none()).map(add).collect()
}

fn spec(model: Option<Model>, thinking: Thinking) -> RoleSpec {
    RoleSpec { model, thinking, forced: false, context: None, skills: vec![], custom_role: None, custom_policy: None }
}

/// A custom role as it was asked for. Without a thinking level, it takes the profile's.
type Wanted = (RoleId, Model, Option<Thinking>);

pub const CUSTOM_ROLE_FORM: &str = "Give the id as `role list` shows it, then its model and thinking, such as: \
--custom-role custom-security anthropic claude-sonnet-4-5 profile";

fn wanted(args: &TeamArgs, entry: &Project) -> Result<(Vec<Wanted>, Origin)> {
    if args.custom_role.is_empty() {
        let listed = entry.custom_roles.iter().filter(|_| !args.no_project_custom_roles);
        let listed = listed.map(|role| {
            Ok((role.id.clone(), Model::for_custom_role(&role.provider, &role.model)?, Some(role.thinking)))
        });
        return Ok((listed.collect::<Result<_>>()?, Origin::Project));
    }
    let (given, _) = args.custom_role.as_chunks::<4>();
    at_most("custom roles", given.len(), CUSTOM_ROLES)?;
    let parse = |[id, provider, model, thinking]: &[String; 4]| {
        let id = id.parse().and_then(|id| require_custom(&id).map(|()| id));
        let id = id.map_err(|error| Error { hint: CUSTOM_ROLE_FORM.into(), ..error })?;
        Ok((
            id,
            Model::for_custom_role(provider, model)?,
            (thinking != "profile").then(|| thinking.parse()).transpose()?,
        ))
    };
    Ok((given.iter().map(parse).collect::<Result<_>>()?, Origin::Flag))
}

fn add_custom(
    args: &TeamArgs,
    profile: &Profile,
    entry: &Project,
    project: &Path,
    roles: &mut Roles,
    origins: &mut Origins,
) -> Result<Option<PathBuf>> {
    let (listed, origin) = wanted(args, entry)?;
    let mut wanted: Vec<_> = listed.into_iter().map(|role| (role, origin)).collect();
    for role in added(args, roles)? {
        if wanted.iter().all(|(other, _)| other.0 != role.0) {
            wanted.push((role, Origin::Flag));
        }
    }
    at_most("custom roles", wanted.len(), CUSTOM_ROLES)?;
    if wanted.is_empty() {
        let message = "--role-registry is given, but this run has no custom role.";
        let unused = Error::refused("invalid_arguments", message, "Add --custom-role, or leave the flag out.");
        return if args.role_registry.is_some() { Err(unused) } else { Ok(None) };
    }
    let (location, boundary) = (Location::registry(args.role_registry.as_deref()), Boundary::outside(project));
    let registry = location.read_registry(boundary)?;
    registry.verify(boundary)?;
    for ((id, model, level), origin) in wanted {
        let forced = args.force_specialist.contains(&id);
        let (selection, stated) =
            if origin == Origin::Flag { ("per-run", "per-run-override") } else { ("project-config", "project-config") };
        let role = RoleSpec {
            custom_role: Some(registry.get(&id)?.clone()),
            custom_policy: Some(CustomPolicy {
                selection_source: selection.into(),
                thinking_source: if level.is_some() { stated } else { Origin::Profile.as_str() }.into(),
                activation_source: if forced { "per-run-force" } else { "deterministic-contract-rule" }.into(),
            }),
            ..spec(Some(model), level.map_or_else(|| profile.custom_level(&id), Ok)?)
        };
        for setting in ["enabled", "provider", "model"] {
            origins.set(format!("{id}.{setting}"), origin);
        }
        origins.set(format!("{id}.thinking"), level.map_or(Origin::Profile, |_| origin));
        if roles.insert(id.clone(), role).is_some() {
            return Err(repeated("--custom-role", &id));
        }
    }
    Ok(Some(location.path))
}

fn force(args: &TeamArgs, roles: &mut Roles) -> Result<()> {
    for role in &args.force_specialist {
        if !role.is_specialist() {
            let message = format!("The {role} is no specialist, and always runs.");
            return Err(Error::refused("invalid_role", message, format!("Leave out --force-specialist {role}.")));
        }
        let spec = roles.get_mut(role).ok_or_else(|| absent("--force-specialist", role))?;
        if std::mem::replace(&mut spec.forced, true) {
            return Err(repeated("--force-specialist", role));
        }
    }
    Ok(())
}

fn equip(args: &TeamArgs, roles: &mut Roles) -> Result<()> {
    for (role, mode) in &args.worker_context {
        if built_in_member(roles, "--worker-context", role)?.context.replace(*mode).is_some() {
            return Err(repeated("--worker-context", role));
        }
    }
    for (role, path) in &args.worker_skill {
        let skills = &mut built_in_member(roles, "--worker-skill", role)?.skills;
        at_most(&format!("skills for the {role}"), skills.len() + 1, WORKER_SKILLS)?;
        let skill = resources::pin_skill(role, path)?;
        if skills.contains(&skill) {
            return Err(repeated("--worker-skill", &path.display()));
        }
        skills.push(skill);
    }
    Ok(())
}

fn built_in_member<'a>(roles: &'a mut Roles, flag: &str, role: &RoleId) -> Result<&'a mut RoleSpec> {
    if role.is_custom() {
        let hint = "A custom role's skills come from the registry, and its context is always pruned.";
        return Err(Error::refused("invalid_role", format!("{flag} is for built-in roles, not {role}."), hint));
    }
    roles.get_mut(role).ok_or_else(|| absent(flag, role))
}

fn repeated(flag: &str, what: &dyn std::fmt::Display) -> Error {
    Error::refused("invalid_arguments", format!("{flag} names {what} twice."), "Keep only one of them.")
}
