//! The look at a project, its settings and its models.

use super::programs::{self, Finding, Status};
use crate::plan::settings::Location;
use crate::plan::{self, StartArgs};
use agents_base::Result;
use agents_base::shell_policy::Protection;
use agents_core::manifest::Plan;
use agents_core::roles::RoleId;
use agents_core::trust::Boundary;
use agents_evidence::Progress;
use agents_git::git;
use agents_host::tmux::{Script, Tmux};
use agents_host::{paths, sandbox};
use nix::unistd::{AccessFlags, access};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::Path;

pub struct Examination {
    /// The programs that a run starts.
    pub commands: [Finding; 6],
    /// Every finding, with those on the programs first.
    pub findings: Vec<Finding>,
    /// Whether a run would start, and was seen to be able to pass its checks.
    pub is_ready: bool,
    pub tmux: TmuxSettings,
    pub model_checks: Vec<ModelCheck>,
    /// The plan that the project's settings give.
    pub team: Result<Plan>,
}

#[derive(Serialize, JsonSchema)]
pub struct TmuxSettings {
    version: String,
    server_running: bool,
    extended_keys: String,
    extended_keys_format: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ModelCheck {
    role: RoleId,
    provider: String,
    model: String,
    /// Whether the role is on the project's team.
    enabled: bool,
    available: bool,
    detail: String,
}

/// With `headless`, only `run` has to work.
pub fn examine(project: &Path, headless: bool, progress: &(dyn Fn(Progress) + Sync)) -> Examination {
    let commands = programs::examine(headless);
    let [pi, tmux, _, git, ..] = &commands;
    let team = plan::without_task(&StartArgs { dry_run: true, ..StartArgs::default() }, headless, project.into())
        .map(|(plan, _)| plan);
    let mut findings = commands.to_vec();
    let tmux = tmux_settings(tmux, &mut findings);
    findings.extend((git.status == Status::Ok).then(|| repository(project)));
    findings.extend([protection(), state_root(), settings(&team, &Location::config())]);
    findings.extend(registry(project));
    let usable = team.as_ref().ok().filter(|_| pi.status == Status::Ok);
    let model_checks = usable.map(|team| models(team, &mut findings)).unwrap_or_default();
    let checks = team.iter().filter(|_| git.status != Status::Fail).flat_map(|it| super::checks::examine(it, progress));
    let checks: Vec<_> = checks.collect();
    let is_ready =
        checks.iter().all(|it| it.status == Status::Ok) && findings.iter().all(|it| it.status != Status::Fail);
    findings.extend(checks);
    Examination { commands, findings, is_ready, tmux, model_checks, team }
}

fn tmux_settings(program: &Finding, findings: &mut Vec<Finding>) -> TmuxSettings {
    let ask = |words: &[&str]| Tmux::default().run(Script::of(words)).ok();
    let option = |name| ask(&["show-options", "-gv", name]).unwrap_or_else(|| "unknown".into());
    let keys = option("extended-keys");
    if keys == "off" {
        let detail = "extended-keys is off, so Shift+Enter in a worker's pane sends the message";
        let hint = "Add `set -g extended-keys on` to ~/.tmux.conf.";
        findings.push(Finding::ok("tmux keys", "").but(Status::Warn, detail, hint));
    }
    TmuxSettings {
        version: program.version.clone().unwrap_or("unknown".into()),
        server_running: ask(&["list-sessions"]).is_some(),
        extended_keys: keys,
        extended_keys_format: option("extended-keys-format"),
    }
}

fn repository(project: &Path) -> Finding {
    let found = Finding::ok("project", project.to_string_lossy());
    match git::toplevel(project) {
        Ok(Some(_)) => found,
        Ok(None) => {
            let detail = format!("{} is outside git, so an approval is bound to no tree", project.display());
            found.but(Status::Warn, &detail, "Run `git init` there.")
        }
        Err(error) => Finding::problem("project", Status::Fail, &error),
    }
}

fn protection() -> Finding {
    let protection = sandbox::available();
    let found = Finding::ok("sandbox", protection.describe());
    let hint = "Use Linux with Landlock enabled, or macOS, to stop a reviewer's writes as they happen.";
    if protection == Protection::None { found.but(Status::Warn, protection.describe(), hint) } else { found }
}

fn state_root() -> Finding {
    let root = paths::state_root();
    let found = Finding::ok("run files", root.to_string_lossy());
    let nearest = root.ancestors().find(|folder| folder.exists()).unwrap_or(&root);
    if nearest.is_dir() && access(nearest, AccessFlags::W_OK | AccessFlags::X_OK).is_ok() {
        return found;
    }
    let detail = format!("{} is not a folder that you can write to", nearest.display());
    found.but(Status::Fail, &detail, "Mend its permissions, or set PI_CODING_AGENT_DIR.")
}

fn settings(team: &Result<Plan>, config: &Location) -> Finding {
    match team {
        Err(error) => Finding::problem("settings", Status::Fail, error),
        Ok(team) => {
            let file = if config.exists() { config.path.to_string_lossy() } else { "no configuration file".into() };
            let entry = if team.project_config.matched { ", with an entry for this project" } else { "" };
            Finding::ok("settings", format!("{file}{entry}; profile {}", team.execution_profile.name))
        }
    }
}

/// A damaged registry fails only a run that selects a custom role, which the settings' finding covers.
fn registry(project: &Path) -> Option<Finding> {
    let location = Some(Location::registry(None)).filter(|location| location.chosen || location.exists())?;
    let boundary = Boundary::outside(project);
    let count = location.read_registry(boundary).and_then(|all| all.verify(boundary).map(|()| all.roles.len()));
    Some(match count {
        Ok(count) => Finding::ok("custom roles", format!("{count} in {}", location.path.display())),
        Err(error) => Finding::problem("custom roles", Status::Warn, &error),
    })
}

/// Checks every built-in role's model. Only those of the project's own team can fail a run.
fn models(team: &Plan, findings: &mut Vec<Finding>) -> Vec<ModelCheck> {
    let mut args = StartArgs { dry_run: true, ..StartArgs::default() };
    args.team.with_probe = true;
    args.team.with_playwright = true;
    args.team.with_django_expert = true;
    let everyone =
        plan::without_task(&args, team.headless, team.project.clone()).map_or_else(|_| team.clone(), |all| all.0);
    let verdicts = agents_run::resources::model_verdicts(&everyone).unwrap_or_else(|error| {
        findings.push(Finding::problem("models", Status::Fail, &error));
        Vec::new()
    });
    let check = |(role, verdict): (_, Result<()>)| {
        let model = &everyone.roles[&role].model;
        let (name, enabled) = (format!("{role} model"), team.roles.contains_key(&role));
        let shared = team.roles.values().any(|member| member.model == *model);
        match &verdict {
            Ok(()) if enabled => {
                findings.push(Finding::ok(&name, model.as_ref().map_or("Pi's own choice".into(), ToString::to_string)));
            }
            Err(error) if enabled => findings.push(Finding::problem(&name, Status::Fail, error)),
            Err(error) if !shared => findings.push(Finding::problem(&name, Status::Warn, error)),
            _ => {}
        }
        let public = plan::public_role(&everyone, &role);
        ModelCheck {
            role,
            provider: public.provider,
            model: public.model,
            enabled,
            available: verdict.is_ok(),
            detail: verdict.map_or_else(|error| error.message, |()| "available".into()),
        }
    };
    verdicts.into_iter().map(check).collect()
}
