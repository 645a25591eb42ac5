//! All retained runs: finding one, and the rules that hold between them.

use super::database::Database;
use super::run_dir::RunDir;
use agents_base::error::IoContext;
use agents_base::ids::SessionName;
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::Workspace;
use agents_core::view::{Live, RunView};
use agents_core::workflow::{State, Status};
use agents_host::{files, paths};
use std::path::{Path, PathBuf};

/// The code of a refusal that passes by itself.
pub const BUSY: &str = "catalogue_busy";

fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// Run ids begin with their time, so names alone give the order.
fn newest_first(sessions: impl Iterator<Item = PathBuf>) -> Vec<RunDir> {
    let runs = sessions.flat_map(|session| folders(&session)).filter(|run| run.join("manifest.json").exists());
    let mut runs: Vec<_> = runs.map(RunDir::new).collect();
    runs.sort_by_cached_key(|run| std::cmp::Reverse(run.run_id().to_owned()));
    runs
}

/// Every run, the predecessor's included, newest first.
pub fn all() -> Vec<RunDir> {
    newest_first(folders(&paths::state_root()))
}

/// One session's runs, newest first. The name is compared, never joined, so it cannot lead elsewhere.
pub fn of_session(session: &str) -> Vec<RunDir> {
    newest_first(folders(&paths::state_root()).filter(|folder| folder.file_name().is_some_and(|name| name == session)))
}

/// As the first of [`of_session`], with no look at the other sessions.
pub fn latest_named(session: &SessionName) -> Option<RunDir> {
    newest_first([paths::state_root().join(session.as_str())].into_iter()).into_iter().next()
}

/// Removes a run's folder, and keeps the journal of what it spent.
pub fn remove(dir: &RunDir) -> Result<()> {
    super::spending::keep(dir)?;
    dir.remove_runtime();
    dir.set_broker_failure(None);
    // Renamed first, so that a kill leaves no half of a run. The next `clean` removes what it does leave.
    let doomed = dir.path.parent().unwrap_or(&dir.path).with_file_name(format!("{}.removing", dir.run_id()));
    files::remove_tree(&doomed)?;
    std::fs::rename(&dir.path, &doomed).at("remove", &dir.path)?;
    files::remove_tree(&doomed)?;
    // This fails, rightly, while the session has other runs.
    let _ = dir.path.parent().map(std::fs::remove_dir);
    Ok(())
}

/// Removes what is left of runs whose removal was cut off. No session's name has a dot.
pub fn finish_removals() {
    for folder in folders(&paths::state_root()).filter(|folder| folder.extension().is_some_and(|end| end == "removing"))
    {
        let _ = files::remove_tree(&folder);
    }
}

/// Whether it is one of ours that is not approved, stopped or failed; or may be, if its marker is missing.
pub fn may_be_unfinished(dir: &RunDir) -> bool {
    !dir.finished_marker().exists() && dir.database().exists()
}

/// The view from the database alone. It lacks only what the broker has not committed: progress ticks.
pub fn stored_view(dir: &RunDir) -> Result<RunView> {
    let (manifest, running) = (dir.manifest()?, dir.is_running());
    let (run, recent) = Database::read(&dir.database(), |database| Ok((database.run()?, database.recent_events()?)))?;
    let mut status = run.status(&manifest.plan, running);
    if let Some(failure) = dir.broker_failure().filter(|_| status.state == State::Interrupted) {
        status = Status::abandoned(&manifest.plan, &failure);
    }
    if run.undone.is_some() && dir.undoing_marker().exists() {
        status = Status::half_undone(&manifest.plan);
    }
    Ok(RunView::new(manifest, Live { run, status, recent }, running))
}

/// The named run; or the current project's only live run, or else its latest.
pub fn select(session: Option<&str>, run_id: Option<&str>) -> Result<RunDir> {
    let dir = find(session, run_id)?;
    if dir.database().exists() {
        agents_host::trace::start(&dir.path);
    }
    Ok(dir)
}

fn find(session: Option<&str>, run_id: Option<&str>) -> Result<RunDir> {
    let has_id = |dir: &RunDir, id: &str| dir.run_id() == id || dir.short_id() == id;
    let wanted = |dir: &RunDir| run_id.is_none_or(|id| has_id(dir, id));
    let list = format!("`{PROGRAM} list --all` shows every run.");
    if let Some(session) = session {
        let by_id = || all().into_iter().find(|dir| has_id(dir, session) && wanted(dir));
        return of_session(session).into_iter().find(wanted).or_else(by_id).ok_or_else(|| {
            let run = run_id.map(|id| format!(" with a run {id:?}")).unwrap_or_default();
            Error::refused("session_not_found", format!("There is no session {session:?}{run}."), list)
        });
    }
    let (here, runs) = (paths::project(None)?, all());
    let runs = || runs.iter().filter(|dir| wanted(dir));
    let live: Vec<_> = runs().filter(|dir| dir.is_running() && concerns(dir, &here)).collect();
    if live.len() > 1 {
        let names: Vec<_> = live.iter().map(|dir| dir.session()).collect();
        let message = format!("This project has several live runs: {}.", names.join(", "));
        return Err(Error::refused("session_ambiguous", message, "Name the one you mean.").with("sessions", names));
    }
    live.first().copied().or_else(|| runs().find(|dir| concerns(dir, &here))).cloned().ok_or_else(|| {
        let hint = format!("Start one with `{PROGRAM} run \"TASK\"`, or name a session: {list}");
        Error::refused("session_not_found", format!("There is no run for {}.", here.display()), hint)
    })
}

/// Whether `folder` lies in the run's project, in that project's checkout, or in the run's worktree.
pub fn concerns(dir: &RunDir, folder: &Path) -> bool {
    // A repository inside the project is a project of its own.
    let within = |top: &Path| {
        folder.starts_with(top) && !folder.ancestors().take_while(|at| *at != top).any(|at| at.join(".git").exists())
    };
    dir.header().is_ok_and(|header| match header.workspace.and_then(|workspace| workspace.repository) {
        Some(repository) => within(&repository.origin) || within(&repository.root),
        None => within(&header.project),
    })
}

/// Keeps every other `start`, `resume` and `land` waiting until it is dropped.
pub fn lock() -> Result<std::fs::File> {
    let lock = open_lock()?;
    lock.lock().at("lock", &paths::state_root()).map(|()| lock)
}

fn open_lock() -> Result<std::fs::File> {
    let root = paths::state_root();
    files::create_private_dir(&root)?;
    // The state may lie inside a checkout, and must never become part of a change.
    if !root.join(".gitignore").exists() {
        files::replace(&root.join(".gitignore"), "*\n")?;
    }
    files::open_private(&root.join(".lock"))
}

/// Takes the lock, and refuses if a run other than `own` may write in the same checkout.
pub fn claim_checkout(workspace: &Workspace, own: Option<&RunDir>, may_wait: bool) -> Result<std::fs::File> {
    let lock = open_lock()?;
    if may_wait {
        lock.lock().at("lock", &paths::state_root())?;
    } else if lock.try_lock().is_err() {
        return Err(Error::refused(BUSY, "Another run is being started or landed.", "Try again in a moment."));
    }
    require_no_writer(workspace.checkout(), own).map(|()| lock)
}

pub fn require_no_writer(checkout: &Path, own: Option<&RunDir>) -> Result<()> {
    for dir in all().iter().filter(|dir| Some(*dir) != own && may_be_unfinished(dir)) {
        if !dir.manifest().is_ok_and(|manifest| manifest.workspace.checkout() == checkout) {
            continue;
        }
        let state = match stored_view(dir) {
            Ok(view) if view.holds_checkout() => view.status.state.as_str(),
            Err(_) if dir.is_running() => "running",
            _ => continue,
        };
        let session = dir.session();
        return Err(Error::refused(
            "checkout_busy",
            format!("The run {session} ({state}) may still write in {}.", checkout.display()),
            format!("Start with --worktree to work beside it, or end it with `{PROGRAM} stop {session} --yes`."),
        )
        .with("session", session));
    }
    Ok(())
}

/// Whether a new run under this name would hide one that is not finished.
pub fn is_in_use(session: &SessionName) -> bool {
    let unfinished = |dir: &RunDir| may_be_unfinished(dir) && stored_view(dir).is_ok_and(|view| view.holds_checkout());
    of_session(session.as_str()).iter().any(|dir| dir.is_running() || unfinished(dir))
}

/// Whether the name is another project's, or is the way to a worktree whose work has not been landed.
pub fn would_hide_work(session: &SessionName, project: &Path) -> bool {
    let Some(latest) = of_session(session.as_str()).into_iter().next() else { return false };
    let unlanded = |view: RunView| view.manifest.plan.options.worktree && !view.is_landed();
    latest.header().is_ok_and(|header| header.project != project) || stored_view(&latest).is_ok_and(unlanded)
}
