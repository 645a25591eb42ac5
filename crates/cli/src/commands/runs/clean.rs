//! `clean`.

use crate::land;
use crate::land::removal::{self, OnlyCopies};
use crate::output::run::RunName;
use crate::output::{self, Exit, Outcome};
use crate::present::projection;
use crate::present::text::{counted, short};
use crate::store::catalog;
use crate::store::run_dir::{Lock, RunDir};
use crate::{client, custody, launch};
use agents_base::error::ErrorKind;
use agents_base::{Error, PROGRAM, Result};
use agents_core::view::RunView;
use agents_host::{clock, paths};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Serialize, JsonSchema)]
struct Cleaned {
    removed: Vec<CleanedRun>,
    kept: Vec<CleanedRun>,
    /// How many results and copies that `check` had kept were removed.
    cached: usize,
}

#[derive(Serialize, JsonSchema)]
struct CleanedRun {
    #[serde(flatten)]
    name: RunName,
    /// Why it was kept.
    reason: Option<String>,
    /// The files that exist only in the run or its worktree.
    paths: Vec<String>,
    /// The commits that only its worktree reaches.
    commits: Vec<String>,
    /// Where --force saved the user's own files.
    rescued: Option<PathBuf>,
}

crate::outputs! { Cleaned => ["clean"] }

#[derive(clap::Args)]
pub struct Args {
    /// The runs of this name, or the one with this id [default: this project's runs]
    session: Option<String>,
    /// Only runs that last changed longer ago than this, such as 30d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| agents_core::duration::Dialect::Period.parse(text))]
    older_than: Option<Duration>,
    /// Every project's runs
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Also remove unfinished runs, and their own work that exists nowhere else
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

/// What `clean` makes of one run.
#[derive(Default, PartialEq)]
struct Decision {
    /// Why the run must stay, if it must.
    reason: Option<String>,
    at_stake: OnlyCopies,
}

impl Decision {
    fn of(dir: &RunDir, force: bool) -> Self {
        let keep = |reason: &str| Self { reason: Some(reason.into()), ..Self::default() };
        let in_doubt = || {
            let users_files = removal::users_files_in_doubt(dir).unwrap_or_default();
            Self { reason: None, at_stake: OnlyCopies { users_files, ..OnlyCopies::default() } }
        };
        let view = match catalog::stored_view(dir) {
            Err(error) if error.kind == ErrorKind::Refused => return keep("made by another tool or a later version"),
            _ if dir.is_running() => return keep("still running; stop it first"),
            Ok(view) if view.holds_checkout() && !force => return keep("unfinished; resume it, or add --force"),
            Ok(view) => view,
            Err(_) if force => return in_doubt(),
            Err(_) => return keep("unreadable; add --force"),
        };
        match removal::only_copies(dir, &view) {
            Ok(at_stake) => Self { reason: reason_to_keep(&at_stake, &view, force), at_stake },
            Err(_) if force => in_doubt(),
            Err(error) => {
                keep(&format!("what it holds cannot be told. {} {} Or add --force", error.message, error.hint))
            }
        }
    }

    /// The run's own work that goes with it, in words.
    fn own_work(&self) -> Vec<String> {
        own_work(&self.at_stake)
    }
}

fn own_work(OnlyCopies { unlanded, strays, commits, .. }: &OnlyCopies) -> Vec<String> {
    let commits: Vec<_> = commits.iter().map(|commit| short(commit)).collect();
    let parts = [
        (!unlanded.is_empty()).then(|| format!("work that was not landed ({})", land::some_of(unlanded))),
        (!strays.is_empty())
            .then(|| format!("files in its worktree that git has no copy of ({})", land::some_of(strays))),
        (!commits.is_empty()).then(|| format!("commits that no other branch reaches ({})", land::some_of(&commits))),
    ];
    parts.into_iter().flatten().collect()
}

/// `--force` gives up the run's own work, and never the user's.
fn reason_to_keep(at_stake: &OnlyCopies, view: &RunView, force: bool) -> Option<String> {
    let (own, can_undo) = (own_work(at_stake), view.run.landing.is_none() && view.run.undone.is_none());
    if let Some(commit) = at_stake.users_commit.as_deref().map(short) {
        return Some(format!("it alone keeps your commit {commit}; keep that with `git branch NAME {commit}`"));
    }
    if !at_stake.users_files.is_empty() && (can_undo || !force) {
        let next = if can_undo { "`undo` restores it" } else { "--force saves it in a folder first" };
        return Some(format!(
            "holds the only copy of your own work ({}); {next}",
            land::some_of(&at_stake.users_files)
        ));
    }
    match () {
        () if force => None,
        () if at_stake.is_half_landed => Some("its landing was cut off; land it again".into()),
        () if own.is_empty() => None,
        () if at_stake.unlanded.is_empty() => {
            Some(format!("holds {}; keep what you need, then add --force", own.join(" and ")))
        }
        () => Some(format!("holds {}; land it, or add --force", own.join(" and "))),
    }
}

fn selected(args: &Args) -> Result<Vec<RunDir>> {
    let here = paths::project(None)?;
    let mut runs = match &args.session {
        Some(session) => match catalog::select(Some(session), None)? {
            named if named.session() == session => catalog::of_session(session),
            by_id => vec![by_id],
        },
        None => catalog::all().into_iter().filter(|dir| args.all || catalog::concerns(dir, &here)).collect(),
    };
    if let Some(age) = args.older_than {
        let is_old = |changed: u64| u128::from(clock::now().saturating_sub(changed)) >= age.as_millis();
        runs.retain(|dir| catalog::stored_view(dir).is_ok_and(|view| is_old(view.run.updated_at)));
    }
    Ok(runs)
}

/// Gives the folder that the user's own files were saved in, if there were any.
fn remove(dir: &RunDir, at_stake: &OnlyCopies) -> Result<Option<PathBuf>> {
    if at_stake.is_half_landed {
        super::land::settle(dir)?;
    }
    let _nobody_resumes = (dir.lock(Lock::Launcher)?, dir.lock(Lock::Supervisor)?);
    launch::end_processes(dir);
    let repository = dir.manifest().ok().and_then(|manifest| manifest.workspace.repository);
    if repository.is_some_and(|repository| land::target::has_refs_of(&repository.origin, dir)) {
        custody::put_back_stashes(dir)?;
    }
    let rescued =
        (!at_stake.users_files.is_empty()).then(|| removal::rescue(dir, &at_stake.users_files)).transpose()?;
    removal::remove(dir).map(|()| rescued)
}

pub fn run(args: &Args) -> Result<Outcome> {
    client::require_operator("clean")?;
    land::follow_moved_project()?;
    let runs = selected(args)?;
    let name = |dir: &RunDir| format!("{} {}", dir.session(), dir.run_id());
    // With no question to wait for, each run is looked at once, just before it goes.
    let shown: Vec<_> = runs.iter().map(|dir| (!args.yes).then(|| Decision::of(dir, args.force))).collect();
    let going: Vec<_> = runs
        .iter()
        .zip(&shown)
        .filter_map(|(dir, shown)| Some((dir, shown.as_ref()?)))
        .filter(|(_, shown)| shown.reason.is_none())
        .collect();
    if !going.is_empty() {
        let losses = going
            .iter()
            .flat_map(|(dir, shown)| shown.own_work().into_iter().map(|work| format!("  {}: {work}", name(dir))));
        let action = format!(
            "delete the reports, receipts, conversations and worktrees of {}",
            counted(going.len() as u64, "run")
        );
        output::confirm_with(false, &action, &losses.collect::<Vec<_>>().join("\n"))?;
    }
    let (mut data, mut words) = (Cleaned { removed: Vec::new(), kept: Vec::new(), cached: 0 }, Vec::new());
    for (dir, shown) in runs.iter().zip(shown) {
        // Another `clean` may have removed it by now.
        let Some(_turn) = land::take_turn(&dir.path).ok().filter(|_| dir.path.exists()) else { continue };
        let mut decision = Decision::of(dir, args.force);
        if decision.reason.is_none() && shown.is_some_and(|shown| shown != decision) {
            decision.reason = Some("it changed while you were asked; give the command again".into());
        }
        let OnlyCopies { unlanded, strays, commits, users_files, .. } = &decision.at_stake;
        let mut entry = CleanedRun {
            name: projection::name(dir),
            reason: decision.reason.clone(),
            paths: land::names(unlanded.iter().chain(strays).chain(users_files)),
            commits: commits.clone(),
            rescued: None,
        };
        if let Some(reason) = &decision.reason {
            words.push(format!("Kept {}: {reason}.", name(dir)));
            data.kept.push(entry);
            continue;
        }
        decision.own_work().iter().for_each(|work| output::note(&format!("Removing {}, with {work}.", name(dir))));
        entry.rescued = remove(dir, &decision.at_stake)?;
        words.extend(
            entry
                .rescued
                .iter()
                .map(|folder| format!("Saved your {} in {}.", land::some_of(users_files), folder.display())),
        );
        data.removed.push(entry);
    }
    catalog::finish_removals();
    if args.session.is_none() {
        data.cached = crate::check::cache::prune(args.older_than.unwrap_or_default());
        words.extend((data.cached > 0).then(|| "Removed what `check` had cached.".into()));
    }
    let is_refused = args.session.is_some() && data.removed.is_empty() && !data.kept.is_empty();
    let why = words.join("\n");
    let outcome = Outcome::new(&data, format!("Removed {}.\n{why}", counted(data.removed.len() as u64, "run")));
    if is_refused {
        return Ok(
            outcome.falling_short(Exit::Refused, Error::refused("run_kept", why, format!("See `{PROGRAM} status`.")))
        );
    }
    Ok(outcome)
}
