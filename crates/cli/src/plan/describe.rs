//! A plan in words: the short summary, and the dry run's table of settings and their origins.

use super::planned::Planned;
use super::settings::Location;
use super::warnings::thresholds;
use crate::output::table;
use agents_base::text::{clip, printable};
use agents_core::budget::{Allowance, Enforcement, Level};
use agents_core::duration::spell_seconds;
use agents_core::manifest::{Plan, RoleSpec};
use agents_core::roles::{Flow, RoleId};

const SUMMARY_LINES: usize = 10;
const SUMMARY_WIDTH: usize = 72;

/// Short enough for a dialog in a terminal of 80 by 24.
pub fn summary(plan: &Plan) -> Vec<String> {
    let place = match plan.options.worktree {
        true => "a git worktree of its own",
        false if plan.writes() => "in place",
        false => "read-only, in a trial copy",
    };
    let copies = if plan.options.worktree { "," } else { "; copies" };
    let setup = plan.checking.setup.as_ref().map(|setup| format!("{copies} set up by: {setup}")).unwrap_or_default();
    let phased = match plan.implementation_flow {
        Flow::Phased if plan.options.approve_plan => "; its plan waits for you",
        Flow::Phased => "; plans first",
        Flow::Single => "",
    };
    let checks = match plan.checking.checks.len() {
        0 => "Checks: none".into(),
        1 => format!("Check: {}", plan.checking.checks[0]),
        count => format!("Checks ({count}): {}", plan.checking.checks.join("; ")),
    };
    let confined = match plan.confinement() {
        _ if !plan.writes() || !plan.options.worktree => "",
        confinement if confinement.is_lacking() => ", not confined",
        _ => ", confined",
    };
    let mut rest = vec![
        checks,
        format!("Limits: {}", limits(&plan.allowance)),
        format!("Guard: {}", plan.protection.describe()),
        format!("Works: {place}{confined}{phased}{setup}"),
    ];
    rest.extend(plan.options.notify.iter().map(|notify| format!("Notifies: {notify}")));
    let mut team: Vec<_> = plan.roles.iter().map(|(id, spec)| format!("{id}: {}", seat(spec))).collect();
    let room = SUMMARY_LINES - rest.len();
    if team.len() > room {
        let others: Vec<_> = plan.roles.keys().skip(room - 1).map(RoleId::as_str).collect();
        team.splice(room - 1.., [format!("and {} more: {}", others.len(), others.join(", "))]);
    }
    team.iter().chain(&rest).map(|line| clip(&flat(line), SUMMARY_WIDTH)).collect()
}

pub fn started(planned: &Planned) -> String {
    let Planned { plan, warnings, .. } = planned;
    let lines = summary(plan).into_iter().map(|line| format!("  {line}\n"));
    let lines = lines.chain(warnings.iter().map(|warning| format!("warning: {warning}\n")));
    format!("Started {} in {}\n{}", plan.session, plan.project.display(), lines.collect::<String>())
}

pub fn dry_run(planned: &Planned) -> String {
    let Planned { plan, brief, origins, warnings, .. } = planned;
    let from = |setting: &str| origins.get(setting).describe();
    let mut rows = vec![["SETTING", "FROM", "VALUE"].map(String::from).to_vec()];
    let mut row = |name: &str, origin: &str, value: &str| rows.push(vec![name.into(), origin.into(), flat(value)]);
    row("session", from("session"), plan.session.as_str());
    row("profile", from("profile"), &plan.execution_profile.name);
    for (id, spec) in &plan.roles {
        let from = |field: &str| from(&format!("{id}.{field}"));
        if id.is_specialist() {
            row(
                id.as_str(),
                from("enabled"),
                if spec.forced { "runs every round" } else { "runs when its rule matches" },
            );
        }
        if let Some(model) = spec.model.as_ref().filter(|_| from("provider") != from("model")) {
            row(&format!("{id} provider"), from("provider"), &model.provider);
        }
        row(&format!("{id} model"), from("model"), &model(spec));
        row(&format!("{id} thinking"), from("thinking"), spec.thinking.as_str());
        spec.context.iter().for_each(|mode| row(&format!("{id} context"), "flag", mode.as_str()));
        spec.skills.iter().for_each(|skill| row(&format!("{id} skill"), "flag", &skill.path.to_string_lossy()));
    }
    row("flow", from("implementation_flow"), plan.implementation_flow.as_str());
    plan.backup_model.iter().for_each(|model| row("backup model", from("backup_model"), &model.to_string()));
    row("wait for limits", from("wait_for_limits"), &plan.limit_wait_seconds.map_or("off".into(), spell_seconds));
    plan.checking.rows().chain(plan.options.rows()).for_each(|it| row(it.label, from(it.setting), &it.value));
    for (setting, limit) in ceilings(&plan.allowance) {
        row(&setting.replace('_', " "), from(setting), limit.as_deref().unwrap_or("off"));
    }
    row("budget", from("budget_policy"), plan.allowance.budget_policy.enforcement.as_str());
    thresholds(&plan.allowance.budget_policy).for_each(|(_, threshold)| row("", "", &threshold));
    row("workspace capsule", from("workspace_capsule"), yes_or_no(brief.workspace_capsule.is_some()));
    row("trust project's .pi", from("trust"), yes_or_no(plan.trust_project));
    let config = match (Location::config().exists(), plan.project_config.matched) {
        (false, _) => "absent",
        (true, false) => "no entry for this project",
        (true, true) => "has an entry for this project",
    };
    format!(
        "Dry run: nothing was started.{}\nProject:       {}\nConfiguration: {} ({config})\nProtection:    {}\nConfinement:   {}\n\n{}{}{}",
        planned.change.as_ref().map(|change| format!(" {change}")).unwrap_or_default(),
        plan.project.display(),
        plan.orchestration_config.path.display(),
        plan.protection.describe(),
        plan.confinement().describe(),
        table(&rows),
        planned
            .issue
            .as_ref()
            .map(|issue| format!("\nThe task, as it was read:\n\n{}\n", issue.task))
            .unwrap_or_default(),
        warnings.iter().map(|warning| format!("\nwarning: {warning}")).collect::<String>(),
    )
}

/// On one line. A break stays visible, since in a command it starts another command.
fn flat(text: &str) -> String {
    printable(text).replace('\n', r"\n").replace('\t', " ")
}

fn model(spec: &RoleSpec) -> String {
    spec.model.as_ref().map_or("Pi's own choice".into(), ToString::to_string)
}

fn seat(spec: &RoleSpec) -> String {
    format!("{}, thinking {}{}", model(spec), spec.thinking, if spec.forced { ", forced" } else { "" })
}

fn yes_or_no(value: bool) -> &'static str {
    if value { "yes" } else { "no" }
}

fn ceilings(allowance: &Allowance) -> [(&'static str, Option<String>); 5] {
    let count = |count: u64, unit: &str| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    [
        ("max_repair_rounds", allowance.max_repair_rounds.map(|rounds| count(rounds.into(), "repair"))),
        ("max_cost", allowance.ceilings.max_cost.map(|cost| format!("${cost}"))),
        ("max_tokens", allowance.ceilings.max_tokens.map(|tokens| count(tokens, "token"))),
        ("max_calls", allowance.ceilings.max_calls.map(|calls| count(calls, "call"))),
        ("max_time", allowance.ceilings.max_seconds.map(spell_seconds)),
    ]
}

fn limits(allowance: &Allowance) -> String {
    let policy = &allowance.budget_policy;
    let hard = policy.enforcement == Enforcement::Hard && thresholds(policy).any(|(level, _)| level == Level::Hard);
    let limits = ceilings(allowance).into_iter().filter_map(|(_, limit)| limit);
    let limits: Vec<_> = limits.chain(hard.then(|| "a hard budget".into())).collect();
    if limits.is_empty() { "none".into() } else { limits.join(", ") }
}
