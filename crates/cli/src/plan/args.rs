//! The options of `start` and `run`.

use super::checks::CheckArgs;
use super::flags::{Flags, one_of};
use agents_base::ids::SessionName;
use agents_base::{Error, Result};
use agents_core::budget::{Allowance, Enforcement};
use agents_core::config::budgets::{self, Override};
use agents_core::manifest::ContextMode;
use agents_core::options::heading::{LIMITS, MODELS, TASK, TEAM};
use agents_core::options::{Choice, Choices, LimitLayer, ModelId, RunLayer, WorkerLayer};
use agents_core::roles::{Flow, RoleId, Thinking, check_model_part};
use std::path::PathBuf;
use std::str::FromStr;

const RUN: &str = "The run";
const ROLE_MODELS: &str = "Models of single roles";

fn for_role<T: FromStr<Err: std::fmt::Display>>(text: &str) -> Result<(RoleId, T)> {
    let invalid = |cause: String| Error::refused("invalid_arguments", cause, "Write ROLE=VALUE, as --help shows.");
    let (role, value) = text.split_once('=').ok_or_else(|| invalid(format!("{text:?} has no '='.")))?;
    Ok((role.parse()?, value.parse().map_err(|cause: T::Err| invalid(cause.to_string()))?))
}

fn model_part(text: &str) -> Result<String> {
    check_model_part(text).map(|()| text.into())
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct StartArgs {
    /// What the team should do (up to 64 KiB)
    #[arg(value_name = "TASK", group = "task_source")]
    pub task_text: Option<String>,
    /// The model of every built-in role [default: your default Pi model]
    #[arg(long, value_name = "PROVIDER/ID")]
    pub model: Option<ModelId>,
    /// Show the effective settings and where each came from; start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Attach to the tmux session once it is up
    #[arg(long)]
    pub attach: bool,

    /// The task, as an option
    #[arg(long, value_name = "TEXT", group = "task_source", allow_hyphen_values = true, help_heading = TASK)]
    pub task: Option<String>,
    /// Read the task from a file; - is standard input
    #[arg(long, value_name = "PATH", group = "task_source", help_heading = TASK)]
    pub task_file: Option<PathBuf>,
    /// Take the task from this GitHub issue, through `gh`; `land --pr` then closes it
    #[arg(long, value_name = "NUMBER|URL", group = "task_source", help_heading = TASK)]
    pub issue: Option<String>,
    /// Background for every worker, such as decisions and constraints (up to 12 KiB)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TASK)]
    pub context_capsule: Option<String>,
    /// Read that background from a file
    #[arg(long, value_name = "PATH", conflicts_with = "context_capsule", help_heading = TASK)]
    pub context_capsule_file: Option<PathBuf>,
    /// Add a project-relative path to the workspace capsule; repeatable
    #[arg(long, value_name = "PATH", help_heading = TASK)]
    pub workspace_relevant_path: Vec<String>,

    #[command(flatten)]
    pub checking: CheckArgs,

    /// The thinking level of every built-in role
    #[arg(long, value_name = "LEVEL", value_parser = one_of::<Thinking>(Thinking::NAMES), help_heading = MODELS)]
    pub thinking: Option<Thinking>,
    /// Thinking levels by role: economy, balanced, thorough or one of yours [default: thorough]
    #[arg(long, value_name = "NAME", help_heading = MODELS)]
    pub profile: Option<String>,
    #[command(flatten)]
    pub workers: Flags<WorkerLayer>,
    /// Do not compare the models with those that Pi lists
    #[arg(long, help_heading = MODELS)]
    pub skip_model_check: bool,
    #[arg(long, hide = true)]
    pub fallback_model: Option<ModelId>,
    #[arg(long, hide = true)]
    pub fallback_thinking: Option<Thinking>,

    #[command(flatten)]
    pub team: TeamArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub options: Flags<RunLayer>,
    /// The run's name: letters, digits, '-' and '_' [default: pi-FOLDER-agents]
    #[arg(long, value_name = "NAME", help_heading = RUN)]
    pub session: Option<SessionName>,
    /// Show each worker as a plain event log instead of Pi's interactive screen
    #[arg(long, help_heading = RUN)]
    pub rpc_workers: bool,
    /// Trust the project's .pi settings and resources for this run
    #[arg(long, help_heading = RUN)]
    pub approve_project: bool,
    #[command(flatten)]
    pub role_models: RoleModelArgs,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct TeamArgs {
    /// With phased, the implementer plans read-only before it implements [default: single]
    #[arg(long, value_name = "FLOW", value_parser = one_of::<Flow>(Flow::NAMES), help_heading = TEAM)]
    pub implementation_flow: Option<Flow>,
    /// Add a specialist: probe, playwright, django or one of yours; repeatable
    #[arg(long, value_name = "ROLE", help_heading = TEAM)]
    pub with: Vec<String>,
    /// Add the probe, which tests the change's assumptions and risks
    #[arg(long, help_heading = TEAM)]
    pub with_probe: bool,
    /// Leave the probe out, even if the project's entry lists it
    #[arg(long, conflicts_with = "with_probe", help_heading = TEAM)]
    pub without_probe: bool,
    /// What the probe should look at
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TEAM)]
    pub probe_task: Option<String>,
    /// Read the probe's task from a file
    #[arg(long, value_name = "PATH", conflicts_with = "probe_task", help_heading = TEAM)]
    pub probe_task_file: Option<PathBuf>,
    /// Add the Playwright specialist, which tries the change in a browser
    #[arg(long, help_heading = TEAM)]
    pub with_playwright: bool,
    /// Leave the Playwright specialist out, even if the project's entry lists it
    #[arg(long, conflicts_with = "with_playwright", help_heading = TEAM)]
    pub without_playwright: bool,
    /// What the Playwright specialist should look at
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TEAM)]
    pub playwright_task: Option<String>,
    /// Read the Playwright specialist's task from a file
    #[arg(long, value_name = "PATH", conflicts_with = "playwright_task", help_heading = TEAM)]
    pub playwright_task_file: Option<PathBuf>,
    /// Add the Django specialist, which reviews models, migrations and views
    #[arg(long, help_heading = TEAM)]
    pub with_django_expert: bool,
    /// Leave the Django specialist out, even if the project's entry lists it
    #[arg(long, conflicts_with = "with_django_expert", help_heading = TEAM)]
    pub without_django_expert: bool,
    /// What the Django specialist should look at
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TEAM)]
    pub django_task: Option<String>,
    /// Read the Django specialist's task from a file
    #[arg(long, value_name = "PATH", conflicts_with = "django_task", help_heading = TEAM)]
    pub django_task_file: Option<PathBuf>,
    /// Add a registered specialist; THINKING is a level or `profile`; repeatable; replaces the project's list
    #[arg(long, num_args = 4, value_names = ["ID", "PROVIDER", "MODEL", "THINKING"], help_heading = TEAM)]
    pub custom_role: Vec<String>,
    /// Leave out the custom roles of the project's entry
    #[arg(long, help_heading = TEAM)]
    pub no_project_custom_roles: bool,
    /// The absolute path of another role registry
    #[arg(long, value_name = "PATH", help_heading = TEAM)]
    pub role_registry: Option<PathBuf>,
    /// Run this specialist of the team in every round, whatever changed; repeatable
    #[arg(long, value_name = "ROLE", help_heading = TEAM)]
    pub force_specialist: Vec<RoleId>,
    /// Give a built-in role a Markdown skill; repeatable
    #[arg(long, value_name = "ROLE=PATH", value_parser = for_role::<PathBuf>, help_heading = TEAM)]
    pub worker_skill: Vec<(RoleId, PathBuf)>,
    /// Keep (retain) or drop (prune, the default) a built-in role's turns from earlier rounds; repeatable
    #[arg(long, value_name = "ROLE=MODE", value_parser = for_role::<ContextMode>, help_heading = TEAM)]
    pub worker_context: Vec<(RoleId, ContextMode)>,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct LimitArgs {
    #[command(flatten)]
    pub ceilings: Flags<LimitLayer>,
    /// Whether the budget's hard thresholds pause the run [default: warn-only]
    #[arg(long, value_name = "MODE", value_parser = one_of::<Enforcement>(Enforcement::NAMES), help_heading = LIMITS)]
    pub budget_enforcement: Option<Enforcement>,
    /// Set one budget threshold, such as hard.run.provider_calls=200; the value off lifts it; repeatable
    #[arg(long, value_name = "LEVEL.SCOPE.METRIC=VALUE", help_heading = LIMITS)]
    pub budget_override: Vec<Override>,
    /// Refuse any of these flags that loosens a limit: they come from a model
    #[arg(long, hide = true)]
    pub only_tighten: bool,
}

impl LimitArgs {
    /// `base` with every limit that these flags name replaced.
    pub fn apply(&self, base: &Allowance) -> Result<Allowance> {
        let budget_policy = budgets::overlay(&base.budget_policy, self.budget_enforcement, &self.budget_override)?;
        let mut allowance = Allowance { budget_policy, ..*base };
        self.ceilings.apply(&mut allowance);
        if self.only_tighten {
            agents_core::observer::require_no_raise(base, &allowance)?;
        }
        Ok(allowance)
    }
}

/// `--ROLE-provider`, `--ROLE-model` and `--ROLE-thinking`, for each built-in role.
#[derive(Clone, Debug, Default)]
pub struct RoleModelArgs(std::collections::BTreeMap<RoleId, Choice>);

impl clap::Args for RoleModelArgs {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(RoleId::built_in().flat_map(|role| {
            let option = |field: &str, value: &'static str, what: &str| {
                let name = format!("{role}-{field}");
                let help = format!("The {role} role's {what}");
                clap::Arg::new(&name).long(name).value_name(value).help(help).help_heading(ROLE_MODELS)
            };
            [
                option("provider", "PROVIDER", "provider").value_parser(model_part),
                option("model", "ID", "model id, without the provider").value_parser(model_part),
                option("thinking", "LEVEL", "thinking level")
                    .value_parser(one_of::<Thinking>(Thinking::NAMES))
                    .hide_possible_values(true),
            ]
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for RoleModelArgs {
    fn from_arg_matches(matches: &clap::ArgMatches) -> std::result::Result<Self, clap::Error> {
        let choice = |role: &RoleId| Choice {
            provider: matches.get_one(&format!("{role}-provider")).cloned(),
            model: matches.get_one(&format!("{role}-model")).cloned(),
            thinking: matches.get_one(&format!("{role}-thinking")).copied(),
        };
        Ok(Self(RoleId::built_in().map(|role| (role.clone(), choice(&role))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

impl StartArgs {
    pub(super) fn choices(&self) -> Choices {
        Choices { all: Choice::of(self.model.as_ref(), self.thinking), roles: self.role_models.0.clone() }
    }
}

/// What a pair of flags such as `--with-probe` and `--without-probe` says, if either is given.
pub fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}
