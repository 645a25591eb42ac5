//! Turns flags, configuration and defaults into the plan of a run.

mod args;
pub mod batch;
mod brief;
mod capsule;
mod describe;
mod options;
mod preview;
pub mod project_file;
mod resources;
pub mod review;
pub mod settings;
mod team;
pub mod typed;

pub use team::CUSTOM_ROLE_FORM;

pub use agents_core::config::registry::Verified;
pub use args::{LimitArgs, StartArgs, one_of};
pub use capsule::is_current as capsule_is_current;
pub use options::{at_most, require_valid_checks};
pub use preview::{Preview, Settings, preview, public_role};
pub use resources::{check_models, model_verdicts, verify_resources};

use crate::host::models;
use agents_base::Result;
use agents_base::ids::SessionName;
use agents_base::limits::{DEFAULT_CHECK_SECONDS, DEFAULT_SILENCE_SECONDS};
use agents_core::config::file::Project;
use agents_core::config::team::{Origin, first};
use agents_core::manifest::{Brief, ConfigFile, Flow, Plan, Transport, above};
use agents_core::roles::Contract;
use agents_host::{paths, sandbox};
use project_file::Found;
use settings::Location;
use std::collections::BTreeMap;

pub struct Planned {
    pub plan: Plan,
    pub brief: Brief,
    /// The user chose the session's name, so it is never replaced.
    pub named_session: bool,
    pub origins: Origins,
    /// For a review: a sentence on what it looks at.
    pub change: Option<String>,
    /// What does not stop the run, but may not be what the user meant.
    pub warnings: Vec<describe::Warning>,
}

/// Where each effective setting came from, by the setting's name.
#[derive(Clone, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Origins(BTreeMap<String, Origin>);

impl Origins {
    fn set(&mut self, setting: impl Into<String>, origin: Origin) {
        self.0.insert(setting.into(), origin);
    }

    fn get(&self, setting: &str) -> Origin {
        self.0.get(setting).copied().unwrap_or(Origin::Default)
    }

    /// Of what the project chose, the settings in `shared` came from its file.
    fn credit_project_file(&mut self, shared: &[&str]) {
        for (setting, origin) in self.0.iter_mut().filter(|(_, origin)| **origin == Origin::Project) {
            let is_built_in_specialist =
                setting.strip_suffix(".enabled").is_some_and(|role| role.parse::<Contract>().is_ok());
            if shared.contains(&if is_built_in_specialist { "specialists" } else { setting.as_str() }) {
                *origin = Origin::ProjectFile;
            }
        }
    }

    /// The flag's value, else the project's, noting which it was.
    fn pick<T>(&mut self, setting: &str, flag: Option<T>, project: Option<T>) -> Option<T> {
        let (value, origin) = first([(flag, Origin::Flag), (project, Origin::Project)]).unzip();
        self.set(setting, origin.unwrap_or(Origin::Default));
        value
    }
}

/// Decides everything about a run. It creates nothing, and starts Pi only to look a backup model up.
pub fn resolve(args: &StartArgs, headless: bool) -> Result<Planned> {
    let project = paths::project(args.project.as_deref())?;
    resolve_with(args, headless, project, brief::required_task(args)?)
}

/// The same, for a task that comes from elsewhere than the flags.
pub fn resolve_with(args: &StartArgs, headless: bool, project: std::path::PathBuf, task: String) -> Result<Planned> {
    let mut brief = brief::read(args, task)?;
    let (plan, mut origins) = settle(args, headless, project)?;
    brief::check_role_tasks(&brief, &plan)?;
    resources::check_backup_model(&plan)?;
    let wanted = args::switch(args.workspace_capsule, args.no_workspace_capsule);
    let wanted = origins.pick("workspace_capsule", wanted, plan.project_config.workspace_capsule);
    brief.workspace_capsule = capsule::build(wanted.unwrap_or(false), &plan.project, &args.workspace_relevant_path)?;
    let warnings = describe::warnings(args, &plan, &origins);
    Ok(Planned { plan, brief, named_session: args.session.is_some(), origins, change: None, warnings })
}

/// The plan alone, which needs no task.
pub fn settle(args: &StartArgs, headless: bool, project: std::path::PathBuf) -> Result<(Plan, Origins)> {
    let location = Location::config();
    let config = location.read_config(&project)?;
    let mut entry = config.project(&project).cloned().unwrap_or_default();
    let file = Found::nearest(&project)?;
    if let Some(file) = file.as_ref().filter(|_| !args.trust_project_file) {
        file.require_approval(!args.dry_run)?;
    }
    let shared = file.as_ref().map(|file| file.settings.fill(&mut entry)).unwrap_or_default();
    let entry = &entry;
    let depth = file.as_ref().map_or(0, |file| project.iter().count() - file.folder().iter().count());
    let levels_up = |setting, has_flag: bool| if shared.contains(&setting) && !has_flag { depth } else { 0 };
    let checks_above = levels_up("checks", args.no_checks || !args.check.is_empty());
    let mut origins = Origins::default();
    let layers = team::layers(args, &config, entry)?;
    origins.set("profile", layers.profile.origin);
    let (roles, custom_role_registry) = team::select(&args.team, &layers, entry, &project, &mut origins)?;
    let (trust_project, origin) =
        if args.approve_project { (true, Origin::Flag) } else { models::project_trust(&project)? };
    origins.set("trust", origin);
    let folder = project.file_name().unwrap_or_default().to_string_lossy();
    let session = origins.pick("session", args.session.clone(), None);
    let flow = origins.pick("implementation_flow", args.team.implementation_flow, entry.implementation_flow);
    let check_timeout = origins.pick("check_timeout", args.check_timeout, entry.check_timeout);
    let silence_limit = origins.pick("silence_limit", args.silence_limit, entry.silence_limit);
    let strict = origins.pick("strict", args::switch(args.strict, args.no_strict), entry.strict);
    let known_failures = args::switch(args.allow_known_failures, args.no_allow_known_failures);
    let known_failures = origins.pick("allow_known_failures", known_failures, entry.allow_known_failures);
    let experiments = args::switch(args.experiments, args.no_experiments);
    let approve_plan = args::switch(args.team.approve_plan, args.team.no_approve_plan);
    let approve_plan = origins.pick("approve_plan", approve_plan, entry.approve_plan).unwrap_or(false);
    let backup_model = origins.pick("backup_model", args.backup_model.as_ref(), entry.backup_model.as_ref());
    let limit_wait = origins.pick("wait_for_limits", args.wait_for_limits, entry.wait_for_limits);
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
        implementation_flow: if approve_plan { Flow::Phased } else { flow.unwrap_or(Flow::Single) },
        approve_plan,
        review: None,
        start_commit: None,
        backup_model: backup_model.map(|id| id.0.clone()),
        limit_wait_seconds: limit_wait.and_then(|limit| limit.0),
        allowance: options::allowance(&args.limits, entry, &project, &mut origins)?,
        checks: options::checks(args, entry, &mut origins)?,
        check_seconds: check_timeout.map_or(DEFAULT_CHECK_SECONDS, |seconds| seconds.0),
        strict: strict.unwrap_or(false),
        allow_known_failures: known_failures.unwrap_or(false),
        hooks: origins.pick("hooks", None, entry.hooks).unwrap_or(false),
        signoff: origins.pick("signoff", None, entry.signoff).unwrap_or(false),
        checks_above,
        setup_above: levels_up("setup", args.setup.is_some()),
        silence_seconds: silence_limit.map_or(DEFAULT_SILENCE_SECONDS, |seconds| seconds.0),
        experiments: origins.pick("experiments", experiments, entry.experiments).unwrap_or(true),
        test_paths: options::test_paths(args, entry, &mut origins)?,
        junit: options::junit(args, entry, above(&project, checks_above), &mut origins)?,
        worktree: options::worktree(args, entry, &project, &mut origins)?,
        setup: options::command("setup", &args.setup, &entry.setup, &mut origins)?,
        notify: options::command("notify", &args.notify, &entry.notify, &mut origins)?,
        writable: options::writable(args, entry, &project, &mut origins)?,
        protection: sandbox::available(),
        project,
    };
    origins.credit_project_file(&shared);
    Ok((plan, origins))
}
