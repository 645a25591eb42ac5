//! Which runs `clean` may remove, and their removal.

use crate::custody::rescue::Rescued;
use crate::land;
use crate::land::removal::{self, OnlyCopies};
use crate::store::run_dir::RunDir;
use crate::store::{batch, catalog};
use crate::{custody, delivery, launch};
use agents_base::Result;
use agents_base::error::ErrorKind;
use agents_base::paths::some_of;
use agents_base::text::head;
use agents_core::view::RunView;
use agents_core::workflow::Reason;
use agents_host::liveness::Lock;
use agents_host::{clock, paths};
use std::time::Duration;

/// What `clean` makes of one run.
#[derive(Default, PartialEq)]
pub struct Decision {
    /// Why the run must stay, if it must.
    pub reason: Option<String>,
    pub at_stake: OnlyCopies,
}

impl Decision {
    pub fn of(dir: &RunDir, force: bool) -> Self {
        let keep = |reason: &str| Self { reason: Some(reason.into()), ..Self::default() };
        let in_doubt = || Self { reason: None, at_stake: OnlyCopies { is_in_doubt: true, ..OnlyCopies::default() } };
        let view = match catalog::stored_view(dir) {
            Err(error) if error.kind == ErrorKind::Refused => return keep("made by another tool or a later version"),
            _ if dir.is_running() => return keep("still running; stop it first"),
            Ok(view) if view.status.reason == Some(Reason::UndoUnfinished) && !force => {
                return keep("its undo was cut off; undo it again");
            }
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

    /// Decides anew, and keeps a run that is no longer as the person was `shown` it.
    pub fn at_its_turn(dir: &RunDir, force: bool, shown: Option<Self>) -> Self {
        let mut decision = Self::of(dir, force);
        if decision.reason.is_none() && shown.is_some_and(|shown| shown != decision) {
            decision.reason = Some("it changed while you were asked; give the command again".into());
        }
        decision
    }

    /// The run's own work that goes with it, in words.
    pub fn own_work(&self) -> Vec<String> {
        own_work(&self.at_stake)
    }
}

fn own_work(OnlyCopies { unlanded, commits, .. }: &OnlyCopies) -> Vec<String> {
    let commits: Vec<_> = commits.iter().map(|commit| head(commit, 12)).collect();
    let parts = [
        (!unlanded.is_empty()).then(|| format!("work that was not landed ({})", some_of(unlanded))),
        (!commits.is_empty()).then(|| format!("commits that no other branch reaches ({})", some_of(&commits))),
    ];
    parts.into_iter().flatten().collect()
}

/// `--force` gives up the run's own work, and never the user's.
fn reason_to_keep(at_stake: &OnlyCopies, view: &RunView, force: bool) -> Option<String> {
    let (own, can_undo) = (own_work(at_stake), view.run.landing.is_none() && view.run.undone.is_none());
    if let Some(commit) = at_stake.users_commit.as_deref().map(|commit| head(commit, 12)) {
        return Some(format!("it alone keeps your commit {commit}; keep that with `git branch NAME {commit}`"));
    }
    if !at_stake.users_files.is_empty() && (can_undo || !force) {
        let next = if can_undo { "`undo` gives it back" } else { "--force saves it in a folder first" };
        return Some(format!("holds the only copy of your own work ({}); {next}", some_of(&at_stake.users_files)));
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

/// The runs of `session`, or else this project's, or with `all` every project's.
pub fn selected(session: Option<&str>, all: bool, older_than: Option<Duration>) -> Result<Vec<RunDir>> {
    let here = paths::project(None)?;
    let mut runs = match session {
        Some(session) => match catalog::select(Some(session), None)? {
            named if named.session() == session => catalog::of_session(session),
            by_id => vec![by_id],
        },
        None => catalog::all().into_iter().filter(|dir| all || catalog::concerns(dir, &here)).collect(),
    };
    if let Some(age) = older_than {
        let is_old = |changed: u64| u128::from(clock::now().saturating_sub(changed)) >= age.as_millis();
        runs.retain(|dir| catalog::stored_view(dir).is_ok_and(|view| is_old(view.run.updated_at)));
    }
    Ok(runs)
}

/// Gives what it has saved.
pub fn remove(dir: &RunDir, at_stake: &OnlyCopies) -> Result<Option<Rescued>> {
    if at_stake.is_half_landed {
        delivery::recover(dir)?;
    }
    let _nobody_resumes = (dir.lock(Lock::Launcher)?, dir.lock(Lock::Supervisor)?);
    launch::end_processes(dir);
    agents_host::sweep::end_marked(&dir.landing_mark(), None);
    let repository = dir.manifest().ok().and_then(|manifest| manifest.workspace.repository);
    if repository.is_some_and(|repository| land::target::has_refs_of(&repository.origin, dir)) {
        let ended = custody::after_the_end(dir).map(drop);
        if at_stake.is_in_doubt { ended.unwrap_or_default() } else { ended? }
    }
    let rescued = removal::rescue(dir, at_stake)?;
    if let Ok(view) = catalog::stored_view(dir)
        && let Some((done, (home, _))) = batch::Done::of(&view).zip(batch::of(&view.manifest.plan))
    {
        home.note_done(&view.manifest.plan.session, done)?;
    }
    removal::remove(dir).map(|()| rescued)
}
