//! Combines the layers of settings into a plan.

use super::args::StartArgs;
use super::checks::CheckSettings;
use super::planned::Planned;
use super::settings::Location;
use super::{brief, options, team, warnings};
use agents_base::Result;
use agents_base::ids::SessionName;
use agents_core::manifest::{ConfigFile, Plan, Transport};
use agents_core::options::{Origin, Origins, Project};
use agents_core::roles::Flow;
use agents_host::{fence, sandbox};
use agents_pi::models;
use agents_run::{capsule, resources};

/// Decides everything about a run. It creates nothing, and starts Pi only to look a backup model up.
pub fn resolve(args: &StartArgs, headless: bool) -> Result<Planned> {
    let project = args.checking.project()?;
    let task = brief::required_task(args, &project)?;
    resolve_with(args, headless, project, task)
}

/// As [`resolve`], for a task that comes from elsewhere than the flags.
pub fn resolve_with(
    args: &StartArgs,
    headless: bool,
    project: std::path::PathBuf,
    task: brief::Task,
) -> Result<Planned> {
    let mut brief = brief::read(args, &task)?;
    let (plan, origins) = without_task(args, headless, project)?;
    brief::check_role_tasks(&brief, &plan)?;
    resources::check_backup_model(&plan)?;
    let wanted = args.workers.workspace_capsule.or(plan.project_config.workspace_capsule);
    brief.workspace_capsule = capsule::build(wanted.unwrap_or(false), &plan.project, &args.workspace_relevant_path)?;
    let mut warnings = warnings::of(args, &plan, &origins);
    warnings.extend(task.issue.iter().flat_map(warnings::of_issue));
    Ok(Planned {
        plan,
        brief,
        named_session: args.session.is_some(),
        origins,
        change: None,
        issue: task.issue,
        warnings,
    })
}

/// The plan alone, which needs no task.
pub fn without_task(args: &StartArgs, headless: bool, project: std::path::PathBuf) -> Result<(Plan, Origins)> {
    let location = Location::config();
    let config = location.read_config(&project)?;
    let entry = &config.project(&project).cloned().unwrap_or_default();
    let found = args.checking.project_file(&project, !args.dry_run)?;
    let file = found.as_ref().map(|found| &found.settings);
    let CheckSettings { options: checking, checks_above, setup_above, mut origins } =
        args.checking.resolve(&project, entry, found.as_ref().map(|found| (&found.settings, found.folder())))?;
    let layers = team::layers(args, &config, entry)?;
    origins.set("profile", layers.profile.origin);
    let (roles, custom_role_registry) = team::select(&args.team, &layers, entry, file, &project, &mut origins)?;
    let (trust_project, origin) =
        if args.approve_project { (true, Origin::Flag) } else { models::project_trust(&project)? };
    origins.set("trust", origin);
    let folder = project.file_name().unwrap_or_default().to_string_lossy();
    let session = origins.pick("session", args.session.clone(), None, None);
    let flow = origins.pick("implementation_flow", args.team.implementation_flow, entry.implementation_flow, None);
    let workers = args.workers.over(entry, file, &mut origins)?;
    let options = options::run(args, entry, file, &project, &mut origins)?;
    let plan = Plan {
        session: session.unwrap_or_else(|| SessionName::for_project(&folder, 1)),
        transport: if headless || args.rpc_workers { Transport::Rpc } else { Transport::Tui },
        headless,
        approve_project: args.approve_project,
        trust_project,
        check_models: !args.skip_model_check,
        roles,
        custom_role_registry,
        execution_profile: layers.profile.record(),
        orchestration_config: ConfigFile { path: location.path, version: config.version },
        project_config: config.project(&project).map(Project::record).unwrap_or_default(),
        implementation_flow: if options.approve_plan { Flow::Phased } else { flow.unwrap_or(Flow::Single) },
        review: None,
        start_commit: None,
        backup_model: workers.backup_model.map(|id| id.0),
        limit_wait_seconds: workers.wait_for_limits.and_then(|limit| limit.0),
        allowance: options::allowance(&args.limits, entry, file, &project, &mut origins)?,
        checking,
        checks_above,
        setup_above,
        options,
        protection: sandbox::available(),
        can_confine: fence::can_guard(&project),
        project,
    };
    Ok((plan, origins))
}
