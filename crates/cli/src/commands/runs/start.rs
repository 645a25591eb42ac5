//! `start` and `run`.

use crate::output::run::RunWorkspace;
use crate::output::{self, Outcome};
use crate::plan::{self, Planned, Preview, StartArgs};
use crate::present::person::AtTerminal;
use crate::present::progress::Progress;
use agents_base::{Error, PROGRAM, Result};
use agents_core::view::RunView;
use agents_run::launch;
use agents_run::operator::require_operator;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Started {
    #[serde(flatten)]
    plan: Preview,
    run_id: String,
    workspace: RunWorkspace,
}

crate::outputs! { Started => ["start", "review"], Preview => ["start", "run", "review"] }

pub(super) fn dry_run(mut planned: Planned) -> Result<Outcome> {
    launch::admit(&mut planned.plan, planned.named_session)?;
    if planned.plan.check_models {
        agents_run::resources::check_models(&planned.plan)?;
    }
    let (data, text) = plan::preview(&planned, None);
    Ok(Outcome::new(data, text))
}

pub fn in_tmux(args: &StartArgs, as_json: bool) -> Result<Outcome> {
    require_operator("start")?;
    launch_in_tmux(args, as_json, plan::resolve(args, false)?)
}

pub(super) fn launch_in_tmux(args: &StartArgs, as_json: bool, mut planned: Planned) -> Result<Outcome> {
    if args.attach && as_json {
        return Err(Error::refused(
            "invalid_arguments",
            "--attach cannot be combined with --json.",
            "Leave one of them out.",
        ));
    }
    if args.dry_run {
        return dry_run(planned);
    }
    let prepared = launch::create(planned.plan.clone(), &planned.brief, planned.named_session, &AtTerminal::UNASKED)?;
    let dir = prepared.dir.clone();
    let view = prepared.in_tmux()?;
    planned.plan = view.manifest.plan;
    // Pi has picked a model for each role that had none.
    planned.plan.roles.iter_mut().for_each(|(id, spec)| spec.model = view.run.roles[id].model.clone());
    let (data, text) = plan::preview(&planned, Some((&dir.path, &dir.socket()?)));
    if args.attach {
        output::note(&text);
        return super::attach::run(&dir);
    }
    Ok(Outcome::new(
        Started { plan: data, run_id: dir.run_id().into(), workspace: (&view.manifest.workspace).into() },
        format!("{text}Next: {PROGRAM} attach {}", dir.session()),
    ))
}

pub fn in_foreground(args: &StartArgs) -> Result<Outcome> {
    require_operator("run")?;
    if args.attach {
        return Err(Error::refused("invalid_arguments", "`run` has no panes to attach to.", "Use `start --attach`."));
    }
    let planned = plan::resolve(args, true)?;
    if args.dry_run {
        return dry_run(planned);
    }
    Ok(super::verdict(supervise(planned)?, |status| status))
}

/// Makes the run, and sees it through in this process.
pub(super) fn supervise(planned: Planned) -> Result<RunView> {
    planned.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    let prepared = launch::create(planned.plan, &planned.brief, planned.named_session, &AtTerminal::UNASKED)?;
    output::note(&format!("Running {}. Ctrl-C interrupts it, and `resume` goes on.", prepared.dir.session()));
    prepared.in_foreground(&mut Progress::after(0))
}
