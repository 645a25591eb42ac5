//! One visible launch: the gates in order, the reservation, the recheck, the window, then the receipt.

use super::child::{Kit, Runtime};
use super::dispatch::Request;
use super::registry::Agent;
use super::resolve::Resolved;
use super::{admission, now, tasks};
use crate::repo::Repo;
use crate::rules::gates::{self, Disposition, LAUNCH_MARKER, Pair, reason};
use crate::rules::lint::Recheck;
use crate::rules::peer::{self, Route, RunId};
use crate::rules::records::launch as record;
use crate::rules::records::launch::{Admission, Launch, RESERVATION_SUFFIX, Stability, Terminal, Transport};
use crate::rules::{compose, task};
use crate::store::mailbox::Mailbox;
use crate::store::records::Records;
use crate::terminal::{self, Window};
use agents_base::ids::Digest;
use agents_base::receipt::DIGEST_KEY;
use agents_base::{Error, PROGRAM, Result};
use agents_core::fleet_tools::ReportBack;
use agents_git::git;
use agents_host::signals::{self, Watch};
use agents_host::{clock, files};
use agents_pi::pi;
use schemars::JsonSchema;
use serde::Serialize;
use std::fs::File;
use std::path::{Path, PathBuf};

pub const WINDOW_COMMAND: &str = "_standing-agent";

pub struct Placement<'a> {
    pub report_back: ReportBack,
    pub parent_peer_target: Option<&'a str>,
    pub cwd: Option<&'a Path>,
    pub terminal: Terminal,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spawned {
    pub agent: String,
    task: u64,
    pub run_id: RunId,
    admission: Admission,
    effect_disposition: Disposition,
    terminal: Terminal,
    /// The tmux window, as a target.
    pub target: Option<String>,
    pub receipt_path: PathBuf,
    receipt_sha256: Digest,
}

/// Gives the admitted launch. Nothing here ever tries twice.
pub fn run(request: &Request, placement: &Placement) -> Result<Spawned> {
    let watch = signals::catch();
    gates::check_agent_name(request.agent)?;
    let task_id = task::parse_id(request.task)?;
    gates::check_launch_objective(request.objective)?;
    check_not_cancelled(&watch)?;
    let parent = peer::target(placement.report_back, placement.parent_peer_target)?;
    admission::refuse_recursion("recursive_launch")?;
    terminal::check_available(placement.terminal)?;
    let agent = admission::find(request.agent)?;
    gates::check_read_only(&agent.manifest)?;
    gates::check_no_extensions(&agent.manifest)?;
    let origin = admission::observe_origin(".".as_ref())?;
    let cwd = folder_within(&origin.root, placement.cwd)?;
    let task = tasks::authorized(task_id, &origin.root)?;
    let (pinned, agent_repo) = admission::pin(&agent)?;
    let resolved = agent.resolve()?;
    let runtime = Runtime::locate().map_err(reason("bootstrap_unavailable"))?;
    let executable = agents_host::paths::executable().map_err(reason("bootstrap_unavailable"))?;

    let (pair, records) = (Pair { agent: agent.manifest.name.clone(), task: task_id }, Records::of_launches());
    let run_id = RunId::new(clock::now(), &agents_host::random_id());
    let (kit, dir) = (Kit::new(&runtime, &pinned, &resolved, request.model), records.path(run_id.as_str()));
    let brief = compose::brief(&task, request.objective, compose::launch_ending(placement.report_back));
    let conversation =
        pi::Launch { session_dir: Some(dir.clone()), first_message: Some(brief.clone()), ..Default::default() };
    let argv = kit.argv(&dir, conversation);
    gates::check_argv(&argv)?;
    let launch = Launch {
        pair: &pair,
        run_id: &run_id,
        agent: &pinned,
        equipment: &kit.equipment,
        task: &task,
        origin: &origin,
        bootstrap: &runtime.bootstrap,
        objective: request.objective,
        system_prompt: &kit.system_prompt,
        brief: &brief,
        argv: &argv,
        report_back: placement.report_back,
        parent_peer_target: parent.as_deref(),
        cwd: &cwd,
    };
    let mut child = kit.child(&records, &dir, &origin.root, argv.clone(), (LAUNCH_MARKER, format!("{run_id}:{pair}")));
    child.cwd = cwd.clone().into();
    child.reports =
        parent.clone().filter(|_| placement.report_back == ReportBack::Intercom).map(|parent_peer_target| {
            (Route { run_id: run_id.clone(), parent_peer_target, pair: pair.clone() }, Mailbox::of(&records).0.0)
        });

    check_not_cancelled(&watch)?;
    let _launching = reserve(&records, &launch)?;
    let reserved = || {
        kit.stage(&child).map_err(reason("reservation_failed"))?;
        let look = || stability(&launch, &agent, &agent_repo, &resolved, &runtime);
        recheck(&launch, look)?;
        check_not_cancelled(&watch)?;
        let (title, program) = (launch.title(), vec![executable.into(), WINDOW_COMMAND.into(), dir.clone().into()]);
        let session = format!("{title}-{}", run_id.suffix());
        let transport =
            terminal::open(placement.terminal, Window { title: &title, session: &session, cwd: &cwd, program });
        conclude(&records, &launch, &transport, look()).map_err(|error| error.with("spawnAttempted", true))
    };
    reserved().map_err(|error| {
        Error { hint: format!("{} {}", error.hint, release_hint(&pair)), ..error }.with("runId", run_id.as_str())
    })
}

fn check_not_cancelled(watch: &Watch) -> Result<()> {
    if watch.interrupted() {
        return Err(Error::refused("cancelled", "The launch was cancelled.", "No window was opened."));
    }
    Ok(())
}

/// A repository nested in the task's is another repository.
fn folder_within(root: &str, given: Option<&Path>) -> Result<String> {
    let Some(given) = given else { return Ok(root.into()) };
    let in_origin = |dir: &PathBuf| git::toplevel(dir).is_ok_and(|top| top.is_some_and(|top| top == Path::new(root)));
    let folder = agents_host::paths::project(Some(given)).ok().filter(in_origin);
    folder.map(|folder| folder.to_string_lossy().into()).ok_or_else(|| {
        let message = format!("{} is not a folder of the repository {root}.", given.display());
        Error::refused("task_repo_mismatch", message, "Give a folder inside it, or leave --cwd out.")
    })
}

fn release_hint(Pair { agent, task }: &Pair) -> String {
    format!("The pair stays reserved until its owner runs `{PROGRAM} agents release {agent} --task {task} --yes`.")
}

pub fn lock_path(records: &Records, pair: &Pair) -> PathBuf {
    records.path(&format!("{}.lock", record::stem(pair)))
}

/// Creating the reservation decides a race. The lock only keeps `release` out until this launch has ended.
fn reserve(records: &Records, launch: &Launch) -> Result<File> {
    let (pair, name) = (launch.pair, record::stem(launch.pair) + RESERVATION_SUFFIX);
    let attempt = || {
        files::create_private_dir(&records.0)?;
        let Some(lock) = files::try_lock(&lock_path(records, pair))? else { return Ok(None) };
        Ok(records.publish(&name, &launch.reservation(&now()))?.then_some(lock))
    };
    attempt().map_err(reason("reservation_failed"))?.ok_or_else(|| {
        let message = format!("A launch of {} on task {} is already reserved.", pair.agent, pair.task);
        let hint = format!("See `{PROGRAM} agents show {}`. {}", pair.agent, release_hint(pair));
        let error = Error::refused("launch_already_reserved", message, hint);
        match records.read(&name)["runId"].as_str().and_then(|id| id.parse::<RunId>().ok()) {
            Some(earlier) => error.with("runId", earlier.as_str()),
            None => error,
        }
    })
}

fn stability(launch: &Launch, agent: &Agent, agent_repo: &Repo, resolved: &Resolved, runtime: &Runtime) -> Stability {
    Stability {
        agent_revision: agent_repo.recheck() == Recheck::Unchanged,
        origin_revision: admission::observe_origin(launch.origin.root.as_ref()).as_ref() == Ok(launch.origin),
        inputs: admission::pin(agent).is_ok_and(|(now, _)| now == *launch.agent)
            && agent.resolve().as_ref() == Ok(resolved),
        bootstrap: Runtime::locate().as_ref() == Ok(runtime),
    }
}

/// The last gates, between the reservation and the window.
fn recheck(launch: &Launch, look: impl Fn() -> Stability) -> Result<()> {
    let id = launch.task.id;
    let changed = |cause: &str| {
        Error::refused(
            "ak_unavailable",
            format!("Task {id} changed during the launch. {cause}").trim_end(),
            "Check the task.",
        )
    };
    if tasks::authorized(id, &launch.origin.root).map_err(|error| changed(&error.message).caused_by(error))?
        != *launch.task
    {
        return Err(changed(""));
    }
    if let Some(what) = look().drift() {
        return Err(Error::refused(
            "agent_repo_drift",
            format!("Just before the launch, {what} changed."),
            "No window was opened.",
        ));
    }
    Ok(())
}

fn conclude(records: &Records, launch: &Launch, transport: &Transport, stability: Stability) -> Result<Spawned> {
    let admission = transport.admission_given(stability);
    let disposition =
        if admission == Admission::NotAdmitted { Disposition::NoEffects } else { Disposition::Indeterminate };
    let moment = clock::now();
    let receipt = launch.receipt(transport, stability, &super::timestamp(moment));
    let path = records.publish_new(&launch.receipt_name(&clock::format(moment, "%Y%m%dT%H%M%SZ")), &receipt.json);
    let path = path.map_err(|error| disposition.mark(reason("receipt_write_failed")(error)))?;
    let drift = || format!("The window opened, but {} changed meanwhile.", stability.drift().unwrap_or_default());
    let (code, hint) = match admission {
        Admission::NotAdmitted => ("launch_failed", "No window was opened."),
        Admission::Unproven => ("launch_indeterminate", "The agent may be running: look for its window."),
        Admission::Admitted => {
            return Ok(Spawned {
                agent: launch.pair.agent.to_string(),
                task: launch.pair.task,
                run_id: launch.run_id.clone(),
                admission,
                effect_disposition: transport.disposition(),
                terminal: transport.terminal,
                target: transport.target.clone(),
                receipt_path: path,
                receipt_sha256: receipt.digest,
            });
        }
    };
    let error = Error::external(code, transport.failure.clone().unwrap_or_else(drift), hint);
    Err(disposition.mark(error).with("receiptPath", path.to_string_lossy()).with(DIGEST_KEY, receipt.digest.as_str()))
}
