//! What does not stop a run, but may not be what the user meant.

use super::args::StartArgs;
use super::settings::Location;
use agents_base::PROGRAM;
use agents_base::limits::COPIED_FILE_BYTES;
use agents_base::observation::some_of;
use agents_base::shell_policy::Confinement;
use agents_core::budget::{BudgetPolicy, Enforcement, Level};
use agents_core::manifest::Plan;
use agents_core::options::{Choice, Origin, Origins};
use agents_git::snapshot::{self, Outlook};
use agents_pi::models;
use agents_run::github::issue::Issue;
use std::collections::BTreeSet;

/// What Pi's trust decision covers under a project's `.pi`.
const TRUST_GATED: &[&str] =
    &["settings.json", "mcp.json", "extensions", "skills", "prompts", "SYSTEM.md", "APPEND_SYSTEM.md"];

agents_base::named_enum!(WarningCode {
    SettingsFileMissing = "settings_file_missing",
    RoleNotOnTeam = "role_not_on_team",
    BudgetOnlyWarns = "budget_only_warns",
    ModelUnpriced = "model_unpriced",
    ProjectUntrusted = "project_untrusted",
    LargeUntrackedFiles = "large_untracked_files",
    ProjectIgnored = "project_ignored",
    NoChecks = "no_checks",
    EntryNotApplied = "project_entry_not_applied",
    EntryFolderMissing = "project_entry_folder_missing",
    NotConfined = "not_confined",
    SettingsUnused = "settings_unused",
    IssueClosed = "issue_closed",
    CommentsLeftOut = "comments_left_out",
    CommitsLeftOut = "commits_left_out",
});

/// Something that does not stop a run, but may not be what the user meant.
#[derive(Clone, serde::Serialize, schemars::JsonSchema)]
pub struct Warning {
    code: WarningCode,
    message: String,
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

pub fn of_issue(issue: &Issue) -> impl Iterator<Item = Warning> {
    let closed = (!issue.is_open).then(|| (WarningCode::IssueClosed, format!("{} is closed.", issue.url)));
    let is_partial = issue.comments_left_out + issue.comments_cut > 0;
    let partial = is_partial.then(|| (WarningCode::CommentsLeftOut, issue.about_comments()));
    closed.into_iter().chain(partial).map(|(code, message)| Warning { code, message })
}

/// `commits` come before a review's base, newest first, and no remote has them.
pub fn of_unreviewed(commits: &[String]) -> Option<Warning> {
    let (oldest, _) = commits.last()?.split_once(' ')?;
    let message = format!(
        "The review leaves out commits that no remote has, and that a push would take along: {}. `--base {oldest}^` takes them in.",
        some_of(commits, 10)
    );
    Some(Warning { code: WarningCode::CommitsLeftOut, message })
}

pub fn of(args: &StartArgs, plan: &Plan, origins: &Origins) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |code, message: &str| warnings.push(Warning { code, message: message.into() });
    for file in [Location::config(), Location::budget()].iter().filter(|file| file.chosen && !file.exists()) {
        let message = format!("The environment names {}, which does not exist.", file.path.display());
        warn(WarningCode::SettingsFileMissing, &message);
    }
    if plan.checking.checks.is_empty() && args.checking.flags.checks.is_none() {
        let message =
            format!("This run has no checks, so no test must pass. `{PROGRAM} init` sets them up, or add --check.");
        warn(WarningCode::NoChecks, &message);
    }
    if plan.writes() && plan.confinement() == Confinement::Unavailable {
        warn(
            WarningCode::NotConfined,
            "No sandbox here can keep this run out of your checkout. A file that is lost there will be reported.",
        );
    }
    let settings = Location::config().read_config(&plan.project).unwrap_or_default();
    let (config, entries, unused) =
        (plan.orchestration_config.path.display(), &settings.projects, settings.unused_keys());
    if !unused.is_empty() {
        let message = format!(
            "{config} has the predecessor's {}. No model chooses the team here, so that is not used.",
            unused.join(" and ")
        );
        warn(WarningCode::SettingsUnused, &message);
    }
    let folders = || entries.iter().map(|entry| &entry.directory).filter(|_| !plan.project_config.matched);
    if let Some(folder) = folders().filter(|folder| plan.project.starts_with(folder)).max() {
        let message = format!(
            "Your entry for {} in {config} does not apply in a subfolder, so neither do its checks and limits. Run there, or share them with `{PROGRAM} init`.",
            folder.display()
        );
        warn(WarningCode::EntryNotApplied, &message);
    }
    for folder in folders().filter(|folder| !agents_host::paths::expand_home(folder).exists()) {
        let message =
            format!("{config} has an entry for {}, which is gone. If it has moved, mend the entry.", folder.display());
        warn(WarningCode::EntryFolderMissing, &message);
    }
    for (role, choice) in args.choices().roles {
        if choice != Choice::default() && !plan.roles.contains_key(&role) {
            warn(
                WarningCode::RoleNotOnTeam,
                &format!("The --{role}-* flags have no effect: {role} is not on this team."),
            );
        }
    }
    let policy = &plan.allowance.budget_policy;
    if policy.enforcement == Enforcement::WarnOnly && thresholds(policy).any(|(level, _)| level == Level::Hard) {
        warn(
            WarningCode::BudgetOnlyWarns,
            "The budget's hard thresholds only warn; --budget-enforcement hard makes them pause.",
        );
    }
    if plan.allowance.ceilings.max_cost.is_some() || thresholds(policy).any(|(_, name)| name.contains(".cost")) {
        let used = plan.roles.values().filter_map(|spec| spec.model.as_ref()).chain(&plan.backup_model);
        let unpriced: BTreeSet<_> = used.filter(|model| models::lacks_price(model)).map(ToString::to_string).collect();
        for model in unpriced {
            let message =
                format!("{model} has no price in Pi, so no cost limit can stop it. Add --max-tokens or --max-calls.");
            warn(WarningCode::ModelUnpriced, &message);
        }
    }
    let gated = TRUST_GATED.iter().any(|name| plan.project.join(".pi").join(name).exists())
        || plan.project.join(".agents/skills").exists();
    if gated && origins.get("trust") == Origin::Default {
        warn(
            WarningCode::ProjectUntrusted,
            "Workers ignore the project's .pi folder and skills until you trust it in Pi or add --approve-project.",
        );
    }
    match (!plan.options.worktree).then(|| snapshot::preview(&plan.project)) {
        Some(Ok(Outlook::Watched(paths))) if !paths.is_empty() => {
            let (paths, limit) = (some_of(&agents_base::paths::names(&paths), 5), COPIED_FILE_BYTES >> 20);
            let message = format!(
                "Untracked files over {limit} MiB are watched, not copied, so `undo` cannot restore them: {paths}."
            );
            warn(WarningCode::LargeUntrackedFiles, &message);
        }
        Some(Ok(Outlook::Ignored)) => warn(
            WarningCode::ProjectIgnored,
            "The repository around this folder ignores it, so an approval will be unbound. `git init` here binds it.",
        ),
        _ => {}
    }
    warnings
}

/// Each threshold, as `--budget-override` spells it.
pub fn thresholds(policy: &BudgetPolicy) -> impl Iterator<Item = (Level, String)> {
    [(Level::Warning, &policy.warning), (Level::Hard, &policy.hard)].into_iter().flat_map(|(level, scopes)| {
        scopes.iter().flat_map(move |(scope, metrics)| {
            metrics.iter().map(move |(metric, threshold)| (level, format!("{level}.{scope}.{metric}={threshold}")))
        })
    })
}
