//! Makes a new run: its name, its place to work, and its directory.

use crate::person::Person;
use crate::store::catalog;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use crate::trial;
use agents_base::ids::SessionName;
use agents_base::{Error, PROGRAM, Result};
use agents_core::manifest::{Brief, Manifest, Plan, Repository, Workspace};
use agents_core::stored::upgrades::MANIFEST;
use agents_core::versions;
use agents_core::workflow::Run;
use agents_evidence::copy::{Installed, Worktree};
use agents_git::git;
use agents_host::liveness::Lock;
use agents_host::tmux::Tmux;
use agents_host::{clock, files, paths, process};

/// A run that has no supervisor yet. While this lives it counts as running.
pub struct Prepared {
    pub dir: RunDir,
    pub manifest: Manifest,
    pub launcher: std::fs::File,
}

/// Where the run would work if it had no worktree of its own.
fn in_place(plan: &Plan) -> Result<Workspace> {
    let (top, head, version) = std::thread::scope(|scope| {
        let version = scope.spawn(|| process::line(std::process::Command::new("git").arg("--version")));
        let head = scope.spawn(|| match &plan.start_commit {
            Some(commit) => Ok(Some(commit.clone())),
            None => git::resolve(&plan.project, "HEAD^{commit}"),
        });
        (
            git::toplevel(&plan.project),
            head.join().expect("git calls do not panic"),
            version.join().expect("git calls do not panic"),
        )
    });
    versions::require("git", &version.unwrap_or_default(), versions::GIT)?;
    let top = top?;
    let is_bound = top.is_some() && !agents_git::snapshot::is_ignored(&plan.project)?;
    let repository = top
        .filter(|_| is_bound)
        .map(|root| Ok(Repository { origin: root.clone(), root, head: head?, worktree_branch: None }))
        .transpose()?;
    if plan.options.worktree && repository.as_ref().is_none_or(|repository| repository.head.is_none()) {
        let message = format!("--worktree starts from a commit, and {} has none.", plan.project.display());
        return Err(Error::refused("worktree_needs_commit", message, "Commit first, or leave --worktree out."));
    }
    Ok(Workspace { directory: plan.project.clone(), repository })
}

/// Chooses the run's name, and refuses it if another run may write in the same checkout.
pub fn admit(plan: &mut Plan, named: bool) -> Result<Workspace> {
    let workspace = in_place(plan)?;
    let in_tmux = |name: &SessionName| !plan.headless && Tmux::default().has_session(name.as_str());
    let taken = |name: &SessionName| catalog::is_in_use(name) || in_tmux(name);
    if named && taken(&plan.session) {
        let hint = format!(
            "Choose another --session, or end that one with `{PROGRAM} stop {} --yes` if it is a run.",
            plan.session
        );
        return Err(Error::refused("session_exists", format!("The session name {} is taken.", plan.session), hint));
    }
    if !plan.options.worktree && plan.writes() {
        catalog::require_no_writer(workspace.checkout(), None)?;
    }
    let base = plan.session.to_string();
    let mut names = (2..).filter_map(|attempt| format!("{base}-{attempt}").parse().ok());
    let mut name = plan.session.clone();
    while !named && (taken(&name) || catalog::would_hide_work(&name, &plan.project)) {
        name = names.next().expect("there are always more names");
    }
    plan.session = name;
    Ok(workspace)
}

pub fn create(plan: Plan, brief: &Brief, named: bool, person: &dyn Person) -> Result<Prepared> {
    create_with(plan, brief, named, None, person)
}

/// Its worktree gets what earlier runs have `installed`.
pub fn create_with(
    mut plan: Plan,
    brief: &Brief,
    named: bool,
    installed: Option<Installed>,
    person: &dyn Person,
) -> Result<Prepared> {
    let catalog_lock = catalog::lock()?;
    let mut workspace = admit(&mut plan, named)?;
    let now = clock::now();
    let run_id = format!("{}{}", clock::format(now, "%Y%m%dT%H%M%SZ-%3f"), std::process::id());
    if let Some(repository) = workspace.repository.as_mut().filter(|_| plan.options.worktree) {
        // The folder for sockets may do for a copy, but a restart may empty it.
        let lasting = paths::home_for_copies(&[&repository.origin])?;
        let folder =
            if lasting == paths::visible_home() { lasting } else { paths::agent_dir().join("orchestration-worktrees") };
        repository.root = Worktree::place(&folder.join(format!("{}-{run_id}", plan.session)), &repository.origin);
        repository.worktree_branch = Some(format!("{PROGRAM}/{}-{run_id}", plan.session));
        let within = plan.project.strip_prefix(&repository.origin).unwrap_or("".as_ref());
        workspace.directory = repository.root.components().chain(within.components()).collect();
    }
    let brief = &Brief { recent_subjects: crate::land::recent_subjects(&workspace), ..brief.clone() };
    let dir = RunDir::new(paths::state_root().join(plan.session.as_str()).join(&run_id));
    let write = || {
        files::create_private_dir(&dir.path)?;
        agents_host::trace::start(&dir.path);
        let launcher = dir.lock(Lock::Launcher)?;
        crate::custody::note_own_output(&dir, &workspace);
        let head = workspace.repository.as_ref().and_then(|repository| repository.head.clone());
        let head = plan.review.as_ref().map_or(head, |review| review.base.clone());
        Database::create(&dir.database(), &Run::new(&plan, agents_host::random_id(), head, now))?;
        dir.write_tokens(&agents_host::random_id())?;
        let (created_at, coord, brief) = (clock::rfc3339(now), dir.path.clone(), dir.put_json(brief)?);
        let manifest = Manifest { version: MANIFEST.current(), run_id, created_at, coord, workspace, brief, plan };
        dir.write_manifest(&manifest)?;
        Ok(Prepared { dir: dir.clone(), manifest, launcher })
    };
    let prepared = write().inspect_err(|_| drop(catalog::remove(&dir)))?;
    drop(catalog_lock);
    trial::worktree::create(&dir, &prepared.manifest, installed, person)
        .inspect_err(|_| drop(crate::land::removal::remove(&dir)))?;
    Ok(prepared)
}
