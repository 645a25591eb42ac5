//! `batch`.

mod summary;

use crate::output::{self, Exit, Outcome};
use crate::plan::batch::BatchArgs;
use crate::plan::{self, Planned};
use crate::present::person::AtTerminal;
use agents_base::{Error, Result};
use agents_run::batch::record::Target;
use agents_run::batch::schedule::{self, Terms};
use agents_run::batch::task_process::INTERRUPTED;
use agents_run::batch::{Batch, Opening, Source, branch};
use agents_run::land::pull_request::Destination;
use agents_run::operator::require_operator;
use agents_run::supervisor::notify;
use summary::Summary;

crate::outputs! { Summary => ["batch"] }

pub fn run(args: &BatchArgs) -> Result<Outcome> {
    require_operator("batch")?;
    let source = Source::read(&args.list()?, args.by)?;
    let planned = plan::batch::resolve(args)?;
    let opening = Opening {
        shard: args.shard,
        branch: args.branch.as_deref(),
        named_session: planned.named_session,
        lands: args.land,
        restart: args.restart,
        dry_run: args.run.dry_run,
    };
    let mut batch = Batch::open(&opening, source, planned.plan.clone(), planned.brief.clone(), &AtTerminal::UNASKED)?;
    let target = branch::choose(&batch, args.branch.as_deref(), args.land)?;
    let pushed = target.branch.as_ref().filter(|_| args.pr);
    let destination = pushed.map(|name| Destination::of(&batch.root, name, target.from.as_deref())).transpose()?;
    if args.run.dry_run {
        return dry_run(&batch, &planned, target);
    }
    let pause = if batch.is_complete() { None } else { sit(&mut batch, &planned, args, &target)? };
    let mut summary = Summary::of(&batch, target.branch.clone(), false);
    let is_interrupted = pause.as_ref().is_some_and(|why| why.code == INTERRUPTED);
    let mut shortfall = pause.clone().or(summary.shortfall()).map(|why| (Exit::NotApproved, why));
    if let Some(destination) = destination.filter(|_| summary.has_commits() && !is_interrupted)
        && let Err(why) = open_pull_request(&batch, &target, &destination, &mut summary)
    {
        output::note(&format!("error: {}\nhint: {}", why.message, why.hint));
        shortfall = Some((Exit::Failed, why));
    }
    if !is_interrupted {
        announce(&batch, &summary, shortfall.as_ref().map(|(_, why)| why));
    }
    let outcome = Outcome::new(&summary, summary.text(pause.as_ref()));
    Ok(match shortfall {
        Some((exit, why)) => outcome.falling_short(exit, why),
        None => outcome,
    })
}

fn dry_run(batch: &Batch, planned: &Planned, target: Target) -> Result<Outcome> {
    if batch.plan.check_models {
        agents_run::resources::check_models(&batch.plan)?;
    }
    let (preview, settings) = plan::preview(planned, None);
    let mut summary = Summary::of(batch, target.branch, true);
    summary.plan = Some(preview);
    Ok(Outcome::new(&summary, format!("{settings}\n\n{}", summary.reading())))
}

/// Works through what is left. Gives why the whole batch paused, if it did.
fn sit(batch: &mut Batch, planned: &Planned, args: &BatchArgs, target: &Target) -> Result<Option<Error>> {
    planned.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    batch.source.list.notes.iter().for_each(|note| output::note(&format!("warning: {note}")));
    let terms = Terms {
        jobs: args.jobs.unwrap_or(1) as usize,
        is_independent: args.is_independent(),
        max_task_cost: args.max_task_cost.and_then(|limit| limit.0),
        lands: args.land,
    };
    schedule::sit(batch, target, &terms, &AtTerminal::UNASKED)
}

fn open_pull_request(batch: &Batch, target: &Target, destination: &Destination, summary: &mut Summary) -> Result<()> {
    let receipts: Vec<_> =
        batch.record.tasks.iter().filter_map(|entry| Some(entry.done.as_ref()?.receipt.to_string())).collect();
    let others = destination.also_going(&target.tip(&batch.root)?, &receipts)?;
    if !others.is_empty() {
        output::note(&format!(
            "warning: Commits of yours that {} lacks go too:\n  {}",
            destination.remote,
            others.join("\n  ")
        ));
    }
    let title = format!("Work through {}", batch.source.path.file_name().unwrap_or_default().to_string_lossy());
    let (request, failure) =
        destination.publish(&title, &summary.markdown(), &batch.home.path.join("pull-request.md"), others);
    summary.pull_request = Some(request);
    failure.map_or(Ok(()), Err)
}

fn announce(batch: &Batch, summary: &Summary, why: Option<&Error>) {
    let plan = &batch.plan;
    let Some(script) = &plan.options.notify else { return };
    let facts = [
        ("PROJECT", plan.project.display().to_string()),
        ("LIST", batch.source.path.display().to_string()),
        ("BRANCH", summary.branch.clone().unwrap_or_default()),
        ("STATE", if why.is_some() { "needs_attention" } else { "ready" }.into()),
        ("REASON", why.map(|why| why.code.clone()).unwrap_or_default()),
        ("MESSAGE", summary.headline()),
    ];
    if let Err(error) = notify::run(script, &plan.project, &batch.home.path, &facts) {
        output::note(&format!("warning: {}", error.message));
    }
}
