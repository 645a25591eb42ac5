use super::programs::{self, Finding, Status};
use crate::output::{Exit, Outcome, table};
use crate::plan::settings::Location;
use crate::plan::{self, StartArgs};
use agents_base::shell_policy::Protection;
use agents_base::{Error, Result};
use agents_core::budget::BudgetPolicy;
use agents_core::manifest::{ExecutionProfile, Plan, ProjectConfig};
use agents_core::roles::RoleId;
use agents_core::trust::Boundary;
use agents_git::git;
use agents_host::tmux::{Script, Tmux};
use agents_host::{paths, sandbox};
use nix::unistd::{AccessFlags, access};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Serialize, JsonSchema)]
struct Diagnosis<'a> {
    /// The programs that a run starts.
    commands: &'a [Finding],
    /// Those, and everything else.
    findings: &'a [Finding],
    tmux: TmuxSettings,
    protection: Protection,
    model_checks: Vec<ModelCheck>,
    model_policy: ModelPolicy<'a>,
    budget_policy: BudgetFile<'a>,
    paths: DoctorPaths<'a>,
}

#[derive(Serialize, JsonSchema)]
struct TmuxSettings {
    version: String,
    server_running: bool,
    extended_keys: String,
    extended_keys_format: String,
}

#[derive(Serialize, JsonSchema)]
struct ModelCheck {
    role: RoleId,
    provider: String,
    model: String,
    /// Whether the role is on the project's team.
    enabled: bool,
    available: bool,
    detail: String,
}

#[derive(Serialize, JsonSchema)]
struct ModelPolicy<'a> {
    config_path: &'a Path,
    configured: bool,
    execution_profile: Option<&'a ExecutionProfile>,
    project_config: Option<&'a ProjectConfig>,
}

#[derive(Serialize, JsonSchema)]
struct BudgetFile<'a> {
    config_path: &'a Path,
    configured: bool,
    effective: Option<BudgetPolicy>,
}

#[derive(Serialize, JsonSchema)]
struct DoctorPaths<'a> {
    project: &'a Path,
    state_root: PathBuf,
    model_config: &'a Path,
    budget_config: &'a Path,
}

crate::outputs! { Diagnosis<'_> => ["doctor"] }

#[derive(clap::Args)]
pub struct Args {
    /// The project whose settings to check [default: the current folder]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Check only what `run` needs, which leaves out tmux
    #[arg(long)]
    headless: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let project = paths::project(args.project.as_deref())?;
    let commands = programs::examine(args.headless);
    let [pi, tmux, _, git, ..] = &commands;
    let team = plan::without_task(&StartArgs { dry_run: true, ..StartArgs::default() }, args.headless, project.clone())
        .map(|(plan, _)| plan);
    let (config, budget) = (Location::config(), Location::budget());
    let mut findings = commands.to_vec();
    let tmux = tmux_settings(tmux, &mut findings);
    findings.extend((git.status == Status::Ok).then(|| repository(&project)));
    findings.extend([protection(), state_root(), settings(&team, &config)]);
    findings.extend(registry(&project));
    let usable = team.as_ref().ok().filter(|_| pi.status == Status::Ok);
    let model_checks = usable.map(|team| models(team, &mut findings)).unwrap_or_default();
    let data = Diagnosis {
        commands: &commands,
        findings: &findings,
        tmux,
        protection: sandbox::available(),
        model_checks,
        model_policy: ModelPolicy {
            config_path: &config.path,
            configured: config.exists(),
            execution_profile: team.as_ref().ok().map(|team| &team.execution_profile),
            project_config: team.as_ref().ok().map(|team| &team.project_config),
        },
        budget_policy: BudgetFile {
            config_path: &budget.path,
            configured: budget.exists(),
            effective: budget.read_budget(&project).ok(),
        },
        paths: DoctorPaths {
            project: &project,
            state_root: paths::state_root(),
            model_config: &config.path,
            budget_config: &budget.path,
        },
    };
    Ok(conclude(data, &findings))
}

fn conclude(data: Diagnosis, findings: &[Finding]) -> Outcome {
    let rows = findings.iter().flat_map(|finding| {
        let status = match finding.status {
            Status::Ok => "ok",
            Status::Warn => "warn",
            Status::Fail => "FAIL",
        };
        let lines = finding.detail.lines().chain(finding.hint.as_deref()).enumerate();
        lines.map(move |(index, line)| {
            let lead = if index == 0 { [status, &finding.name] } else { ["", ""] };
            lead.into_iter().chain([line]).map(String::from).collect()
        })
    });
    let text = table(&rows.collect::<Vec<_>>());
    let failed: Vec<_> = findings.iter().filter(|finding| finding.status == Status::Fail).collect();
    let Some(first) = failed.first() else { return Outcome::new(data, text + "\nReady to run.") };
    let names: Vec<_> = failed.iter().map(|finding| finding.name.as_str()).collect();
    let verdict = format!("A run would fail: {}.", names.join(", "));
    let message = format!("{verdict} {}: {}", first.name, first.detail);
    let why = Error::external("doctor_failed", message, first.hint.clone().unwrap_or_default());
    Outcome::new(data, format!("{text}\n{verdict}")).falling_short(Exit::Failed, why)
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
    let verdicts = plan::model_verdicts(&everyone).unwrap_or_else(|error| {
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
