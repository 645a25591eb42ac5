//! A run in words, for a terminal.

use crate::output::table;
use agents_core::roles::RoleId;
use agents_core::usage::Spending;
use agents_core::view::RunView;
use agents_core::workflow::{Next, NextCommand};

pub fn short(object: &str) -> &str {
    agents_base::text::head(object, 12)
}

pub fn tokens(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.2}M", count as f64 / 1e6),
    }
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// What holds the read-only roles, and what keeps a run that has a worktree out of the checkout.
pub fn guard(plan: &agents_core::manifest::Plan) -> String {
    let confinement = (plan.writes() && plan.options.worktree).then(|| plan.confinement().describe());
    [plan.protection.describe()].into_iter().chain(confinement).collect::<Vec<_>>().join("; ")
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A length of time in its largest unit.
pub fn span(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn spending(spent: impl Into<Spending>) -> String {
    let spent = spent.into();
    format!("{}, {} tokens, ${:.2}", counted(spent.calls, "call"), tokens(spent.tokens), spent.cost)
}

/// What a role is doing, in a word or two.
pub fn doing(view: &RunView, id: &RoleId) -> String {
    let role = &view.run.roles[id];
    match (view.role_state(id), role.activity) {
        ("active", Some(activity)) => activity.to_string(),
        ("idle", _) if role.activation.is_some_and(|activation| !activation.rule.runs()) => "skipped".into(),
        ("disconnected", _) if !view.running && role.assignment.is_none() => "ended".into(),
        (state, _) => state.into(),
    }
}

pub fn approval(view: &RunView) -> Option<String> {
    let Some(tree) = &view.run.approval.as_ref()?.tree else {
        return Some("unbound: outside git, nothing ties it to the files".into());
    };
    let since = match (&view.run.landing, view.approval_current) {
        (Some(landing), _) if view.is_landed() => format!(", landed as {}", short(&landing.commit)),
        (_, Some(true)) => ", which the files still match".into(),
        (_, Some(false)) => ", but the files have CHANGED since".into(),
        (_, None) => String::new(),
    };
    Some(format!("tree {}{since}", short(tree)))
}

/// The command that a person would most likely type now.
pub fn next(view: &RunView) -> Option<Next> {
    let on = |command| Next::on(command, &view.manifest.plan.session);
    let has_pull_request = || {
        let side =
            agents_run::land::side_branch::latest(&agents_run::store::run_dir::RunDir::new(&view.manifest.coord));
        side.is_ok_and(|side| side.is_some_and(|side| side.url.is_some()))
    };
    let landing = || match &view.land_refusal {
        None if has_pull_request() => on(NextCommand::Land).with("--pr").confirmed(),
        None => on(NextCommand::Land).confirmed(),
        Some(refusal)
            if refusal.details.as_ref().is_some_and(|details| details.get("repairable") == Some(&true.into())) =>
        {
            on(NextCommand::Land).with("--repair").confirmed()
        }
        Some(_) => on(NextCommand::Diff),
    };
    let next = view.status.next.clone().or_else(|| view.has_change_to_land().then(landing))?;
    Some(next.naming(view.name()))
}

/// Each check, with its result on the latest candidate.
pub fn checks(view: &RunView) -> impl Iterator<Item = String> {
    view.run.checks(&view.manifest.plan).iter().map(|command| {
        let result =
            view.run.candidate.iter().flat_map(|candidate| &candidate.checks).find(|result| result.command == *command);
        format!("{command}: {}", result.map_or("not run yet".into(), |result| result.describe()))
    })
}

pub fn status(view: &RunView) -> String {
    let (plan, run, workspace) = (&view.manifest.plan, &view.run, &view.manifest.workspace);
    let findings: Vec<_> = run.findings.iter().map(|finding| format!("{} {}", finding.id, finding.severity)).collect();
    let before = [
        ("Project", Some(plan.project.display().to_string())),
        ("Worktree", plan.options.worktree.then(|| workspace.directory.display().to_string())),
        ("Approval", approval(view)),
        ("Landing", view.land_refusal.as_ref().map(|refusal| format!("refused ({}). {}", refusal.code, refusal.hint))),
    ];
    let after = [
        ("Findings", (!findings.is_empty()).then(|| findings.join(", "))),
        ("Spent", Some(spending(&run.usage()))),
        ("Guard", Some(guard(plan))),
    ];
    let tests = run.candidate.as_ref().and_then(agents_core::prompt::render::tests_verdict);
    let facts = (before.into_iter().chain(checks(view).map(|check| ("Check", Some(check)))))
        .chain([("Evidence", tests.map(|tests| format!("the change's tests {tests}")))])
        .chain(run.open_concerns().map(|concern| ("Concern", Some(super::concerns::gist(concern)))))
        .chain(after);
    let facts: Vec<_> = facts.filter_map(|(name, value)| Some(vec![name.into(), value?])).collect();
    let roles = run.roles.iter().map(|(id, role)| {
        let model = role.model.as_ref().map_or("Pi's default".into(), ToString::to_string);
        vec![id.to_string(), doing(view, id), model, spending(&role.usage)]
    });
    format!(
        "{}: {}, round {}\n{}\n\n{}\n{}{}",
        plan.session,
        view.status.state,
        run.round,
        view.status.explanation,
        table(&facts),
        table(&roles.collect::<Vec<_>>()),
        next(view).map(|next| format!("\nNext: {next}")).unwrap_or_default(),
    )
}
