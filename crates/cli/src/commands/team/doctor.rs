use crate::doctor::{self, Examination, Finding, ModelCheck, Status, TmuxSettings};
use crate::output::{Exit, Outcome, table};
use crate::plan::settings::Location;
use agents_base::shell_policy::Protection;
use agents_base::{Error, PROGRAM, Result};
use agents_core::budget::BudgetPolicy;
use agents_core::manifest::{ExecutionProfile, ProjectConfig};
use agents_host::{paths, sandbox};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Serialize, JsonSchema)]
struct Diagnosis<'a> {
    /// Whether a run would start, and could pass its checks.
    ready: bool,
    /// The programs that a run starts.
    commands: &'a [Finding],
    /// Every finding, with those on the programs first.
    findings: &'a [Finding],
    tmux: TmuxSettings,
    protection: Protection,
    model_checks: Vec<ModelCheck>,
    model_policy: ModelPolicy<'a>,
    budget_policy: BudgetFile<'a>,
    paths: DoctorPaths<'a>,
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
    let Examination { commands, findings, is_ready, tmux, model_checks, team } =
        doctor::examine(&project, args.headless, &crate::present::check::rehearsal::announce(" in a copy"));
    let (config, budget) = (Location::config(), Location::budget());
    let data = Diagnosis {
        ready: is_ready,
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
    Ok(conclude(data, &findings, team.as_ref().is_ok_and(|team| !team.checking.checks.is_empty())))
}

fn conclude(data: Diagnosis, findings: &[Finding], has_checks: bool) -> Outcome {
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
    let Some(first) = failed.first() else {
        let verdict = match (data.ready, has_checks) {
            (true, true) => "Ready to run.".into(),
            (true, false) => format!("Ready to run, but with no check. `{PROGRAM} init` finds the project's."),
            (false, _) => "A run would start, but it was not seen that its checks can pass.".into(),
        };
        return Outcome::new(data, format!("{text}\n{verdict}"));
    };
    let mut names: Vec<_> = failed.iter().map(|finding| finding.name.as_str()).collect();
    names.dedup();
    let verdict = format!("Not ready: {}.", names.join(", "));
    let message = format!("{verdict} {}: {}", first.name, first.detail);
    let why = Error::external("doctor_failed", message, first.hint.clone().unwrap_or_default());
    Outcome::new(data, format!("{text}\n{verdict}")).falling_short(Exit::Failed, why)
}
