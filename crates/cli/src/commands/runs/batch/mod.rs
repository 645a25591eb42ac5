//! `batch`.

mod summary;

use crate::output::{self, Exit, Outcome};
use crate::plan::batch::BatchArgs;
use crate::plan::{self, Planned, remembered};
use crate::present::person::AtTerminal;
use agents_base::{Error, Result};
use agents_git::git;
use agents_run::batch::schedule::{self, Terms};
use agents_run::batch::task_process::INTERRUPTED;
use agents_run::batch::{Batch, Opening, Source, branch};
use agents_run::land::contents::Contents;
use agents_run::land::pull_request::{Destination, Text};
use agents_run::operator::require_operator;
use agents_run::store::batch::{Home, Key, Record, Target};
use agents_run::supervisor::notify;
use std::path::Path;
use summary::Summary;

crate::outputs! { Summary => ["batch"] }

pub fn run(typed: &BatchArgs) -> Result<Outcome> {
    require_operator("batch")?;
    let (mut batch, planned, args) = open(typed)?;
    let destination_of = |root: &std::path::Path, target: &Target| {
        let pushed = target.branch.as_ref().filter(|_| args.pr);
        pushed.map(|name| Destination::of(root, name, target.from.as_deref())).transpose()
    };
    if args.run.dry_run {
        let target = branch::choose(&batch, args.land)?;
        return destination_of(&batch.root, &target).and_then(|_| dry_run(&batch, &planned, target));
    }
    let root = batch.root.clone();
    let target = schedule::begin(&mut batch, args.land, |target| destination_of(&root, target).map(drop))?;
    batch.source.list.notes.iter().for_each(|note| output::note(&format!("warning: {note}")));
    let pause = if batch.is_complete() { None } else { sit(&mut batch, &planned, &args, &target)? };
    let mut summary = Summary::of(&batch, target.branch.clone(), false);
    let is_interrupted = pause.as_ref().is_some_and(|why| why.code == INTERRUPTED);
    let mut shortfall = pause.clone().or(summary.shortfall()).map(|why| (Exit::NotApproved, why));
    if let Some(destination) = destination_of(&root, &target)?.filter(|_| summary.has_commits() && !is_interrupted)
        && let Err(why) = open_pull_request(&mut batch, &target, &destination, args.draft, &mut summary)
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

/// Finds the list's record, and adds the flags that it has kept to those that were `typed`.
fn open(typed: &BatchArgs) -> Result<(Batch, Planned, BatchArgs)> {
    let (list, project) = (typed.list()?, typed.run.checking.project()?);
    let key = Key {
        list: Source::locate(&list)?,
        root: git::toplevel(&project)?.unwrap_or(project),
        shard: typed.shard.map(|shard| (shard.number, shard.of)),
        branch: typed.branch.clone(),
    };
    let key = if typed.restart { key } else { key.completed()? };
    let home = Home::open(&key, !typed.run.dry_run, &AtTerminal::UNASKED)?;
    let record = if typed.restart { None } else { home.read()? };
    let mut flags = typed.typed.flags::<BatchArgs>();
    let earlier = record.as_ref().and_then(|record| record.settings.as_ref());
    let kept = earlier.map(|it| remembered::still_in_force::<BatchArgs>(&it.flags, &flags)).unwrap_or_default();
    let names: Vec<_> = kept.keys().filter(|name| *name != "project").map(|name| format!("--{name}")).collect();
    if !names.is_empty() {
        output::note(&format!("Kept from the last time, until you give them anew: {}.", names.join(" ")));
    }
    flags.extend(kept);
    let args: BatchArgs = remembered::parse(&flags, &list.to_string_lossy())?;
    let source = Source::read(&list, args.by)?;
    let planned = plan::batch::resolve(&args, record.as_ref().and_then(Record::checks))?;
    let flags = remembered::to_keep(flags, &planned.plan, &planned.brief);
    let opening = Opening { key, home, record, flags, named_session: planned.named_session, lands: args.land };
    Ok((Batch::open(opening, source, planned.plan.clone(), planned.brief.clone()), planned, args))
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
    let terms = Terms {
        jobs: args.jobs.unwrap_or(1) as usize,
        is_independent: args.is_independent(),
        max_task_cost: args.max_task_cost.and_then(|limit| limit.0),
        lands: args.land,
    };
    schedule::sit(batch, target, &terms, &AtTerminal::UNASKED)
}

fn open_pull_request(
    batch: &mut Batch,
    target: &Target,
    destination: &Destination,
    is_draft: bool,
    summary: &mut Summary,
) -> Result<()> {
    match destination.look(target.url.as_deref()) {
        Ok(Some(pull)) if pull.is_merged() => {
            let message = format!("{} is merged. Nothing was pushed.", pull.url);
            let hint = "Finish the list without --pr. Tasks that are added after that get a new branch.";
            return Err(Error::refused("pull_request_merged", message, hint));
        }
        Ok(Some(pull)) if !pull.is_open() => {
            return Err(Error { hint: format!("Reopen it with `gh pr reopen {}`.", pull.url), ..pull.closed() });
        }
        // Whatever is in the way of `gh` is told when the branch has been pushed.
        _ => {}
    }
    let tip = target.tip(&batch.root)?;
    let receipts: Vec<_> =
        batch.record.tasks.iter().filter_map(|entry| Some(entry.done.as_ref()?.receipt.to_string())).collect();
    let others = destination.also_going(&tip, &receipts)?;
    if !others.is_empty() {
        output::note(&format!(
            "warning: Commits of yours that {} lacks go too:\n  {}",
            destination.remote,
            others.join("\n  ")
        ));
    }
    // The name of a file that is in no commit is not ours to publish.
    let is_committed =
        |list: &&Path| git::resolve(&batch.root, &format!("{tip}:{}", list.display())).is_ok_and(|id| id.is_some());
    let name = batch.source.path.strip_prefix(&batch.root).ok().filter(is_committed).and_then(Path::file_name);
    let title = format!("Work through {}", name.map_or("a list of tasks".into(), |name| name.to_string_lossy()));
    let contents = Contents::of(&batch.root, Some(&destination.fetched_base().unwrap_or(target.base.clone())), &tip)?;
    let (body, kept) = (&summary.markdown(&contents), &batch.home.path.join("pull-request.md"));
    let (request, failure) = destination.publish(&Text { title: &title, body, kept, is_draft }, others);
    if let Some(target) = batch.record.target.as_mut().filter(|_| request.url.is_some()) {
        target.url.clone_from(&request.url);
        batch.save()?;
    }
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
