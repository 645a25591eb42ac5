//! One read-only run of an agent: the gates in order, Pi, the second look, the receipt, then the evidence.

use super::child::{self, Echo, Kit, Runtime};
use super::tasks::{self, Authority};
use super::{admission, now};
use crate::headless::{self, Finished};
use crate::repo::Repo;
use crate::rules::gates::{self, DISPATCH_MARKER, Disposition, Pair, reason};
use crate::rules::limits::DISPATCH_ATTEMPTS;
use crate::rules::lint::Recheck;
use crate::rules::records::dispatch as record;
use crate::rules::records::dispatch::{ATTEMPT_SUFFIX, Attempt, Ending, RECEIPT_SUFFIX};
use crate::rules::records::transcript::{ECHO_ENTRY, Spent};
use crate::rules::{compose, task};
use crate::store::records::Records;
use agents_base::ids::Digest;
use agents_base::receipt::DIGEST_KEY;
use agents_base::{Error, PROGRAM, Result};
use agents_host::{files, signals};
use agents_pi::environment::Environment;
use agents_pi::pi;
use schemars::JsonSchema;
use serde::Serialize;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

pub const ANSWER: &str = "answer.md";

pub struct Request<'a> {
    pub agent: &'a str,
    pub task: &'a str,
    pub objective: &'a str,
    /// For an agent whose manifest names none.
    pub model: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dispatched {
    agent: String,
    task: u64,
    attempt_index: u32,
    effect_disposition: Disposition,
    pub output: String,
    output_path: PathBuf,
    pub receipt_path: PathBuf,
    receipt_sha256: Digest,
    evidence_id: Option<u64>,
    usage: Spent,
}

/// Gives the settled result. An error after Pi has started carries its own disposition.
pub fn run(request: &Request, timeout: Duration) -> Result<Dispatched> {
    gates::check_agent_name(request.agent)?;
    let task_id = task::parse_id(request.task)?;
    gates::check_dispatch_objective(request.objective)?;
    admission::refuse_recursion("recursive_dispatch")?;
    let runtime = Runtime::locate().map_err(reason("asc_execution_unavailable"))?;
    let agent = admission::find(request.agent)?;
    let (pair, records) = (Pair { agent: agent.manifest.name.clone(), task: task_id }, Records::of_dispatches());
    let lock_path = records.path(&format!("{}lock", record::prefix(&pair)));
    let index = next_attempt(&records, &pair);
    if files::is_locked(&lock_path) {
        return Err(in_progress(&pair));
    }
    let index = index?;
    let origin = admission::observe_origin(".".as_ref())?;
    let task = tasks::authorized(task_id, &origin.root)?;
    gates::check_read_only(&agent.manifest)?;
    let (pinned, agent_repo) = admission::pin(&agent)?;
    let resolved = agent.resolve()?;

    let kit = Kit::new(&runtime, &pinned, &resolved, request.model);
    let dir = records.path(&record::stem(&pair, index));
    let attempt = Attempt {
        pair: &pair,
        index,
        id: agents_host::random_id(),
        agent: &pinned,
        equipment: &kit.equipment,
        task: &task,
        objective: request.objective,
        origin: &origin,
        session_file: dir.join("session.jsonl").to_string_lossy().into(),
        timeout_seconds: timeout.as_secs(),
    };
    let session_file = Some(attempt.session_file.clone().into());
    let argv = kit.argv(&dir, pi::Launch { mode: Some("json"), session_file, ..Default::default() });
    gates::check_argv(&argv).map_err(reason("agent_resolution_failed"))?;
    let mut child = kit.child(&records, &dir, &origin.root, argv, (DISPATCH_MARKER, pair.to_string()));
    child.echo = Some((ECHO_ENTRY.into(), Echo { effect_correlation_id: attempt.correlation_id() }));

    let _turn = take_turn(&records, &lock_path, &attempt)?;
    let watch = signals::catch();
    let marker = record::stem(&pair, index) + ATTEMPT_SUFFIX;
    kit.stage(&child)
        .and_then(|()| records.publish_new(&marker, &attempt.marker(&now())))
        .map_err(reason("receipt_write_failed"))?;
    let brief = compose::brief(&task, request.objective, compose::DISPATCH_ENDING);
    let finished = headless::run(&mut child.command(&Environment::current()), &dir, brief, timeout, &watch);
    child::tidy(&dir);
    let result = finished
        .map_err(reason("dispatch_failed"))
        .and_then(|finished| write_receipt(&records, &attempt, &finished, &agent_repo));
    result.map_err(|error| {
        Disposition::Indeterminate.mark(error).with("spawnAttempted", true).with("attemptIndex", index)
    })
}

fn next_attempt(records: &Records, pair: &Pair) -> Result<u32> {
    let names = records.names(&record::prefix(pair)).map_err(reason("receipt_write_failed"))?;
    record::next_attempt(pair, &names, |name| records.read(name))
}

fn in_progress(Pair { agent, task }: &Pair) -> Error {
    let message = format!("Another dispatch of {agent} on task {task} got there first.");
    Error::refused("dispatch_in_progress", message, format!("Let it end, then see `{PROGRAM} agents show {agent}`."))
}

/// Of the dispatches that passed the gates together, one gets the lock while the attempt is still unused.
fn take_turn(records: &Records, lock_path: &std::path::Path, attempt: &Attempt) -> Result<File> {
    let lock = files::create_private_dir(&records.0).and_then(|()| files::try_lock(lock_path));
    match lock.map_err(reason("receipt_write_failed"))? {
        Some(lock) if next_attempt(records, attempt.pair)? == attempt.index => {
            // An attempt whose dispatcher was killed may have left its agent running.
            (1..attempt.index).for_each(|earlier| child::tidy(&records.path(&record::stem(attempt.pair, earlier))));
            Ok(lock)
        }
        _ => Err(in_progress(attempt.pair)),
    }
}

fn write_receipt(records: &Records, attempt: &Attempt, finished: &Finished, agent_repo: &Repo) -> Result<Dispatched> {
    let (stem, answer) = (record::stem(attempt.pair, attempt.index), &finished.transcript.answer);
    let answer_path = records.path(&stem).join(ANSWER);
    let saved = files::publish_once(&answer_path, answer);
    // Whatever fails from here on, the caller still gets what the agent said.
    let failure = |code: &str, message: String, hint: &str| {
        let kept = if answer.is_empty() || saved.is_err() {
            String::new()
        } else {
            format!(" Its last words are in {}.", answer_path.display())
        };
        Error::external(code, message, format!("{hint}{kept}")).with("output", answer.as_str())
    };
    let origin = admission::observe_origin(attempt.origin.root.as_ref()).map_err(|error| {
        failure(&error.code, error.message.clone(), "Find out what happened to the repository.").caused_by(error)
    })?;
    let ending = Ending {
        status: finished.status,
        exit_code: finished.exit_code,
        transcript: &finished.transcript,
        origin: &origin,
        agent_stable: agent_repo.recheck() == Recheck::Unchanged,
    };
    let receipt = attempt.receipt(&ending, &now());
    let receipt_path = (saved.clone().and_then(|_| records.publish_new(&(stem + RECEIPT_SUFFIX), &receipt.json)))
        .map_err(|error| failure("receipt_write_failed", error.message.clone(), &error.hint).caused_by(error))?;
    let failure = |code, message, hint: &str| {
        failure(code, message, hint)
            .with("receiptPath", receipt_path.to_string_lossy())
            .with(DIGEST_KEY, receipt.digest.as_str())
    };
    let (agent, used) = (&attempt.pair.agent, format!("That was attempt {} of {DISPATCH_ATTEMPTS}.", attempt.index));
    if !attempt.completed(&ending) {
        let problem = finished.problem.as_deref().unwrap_or("Pi ran without our extension").trim_end_matches('.');
        return Err(failure(
            "dispatch_failed",
            format!("{agent} gave no answer: {problem}."),
            &format!("Mend that before you try again. {used}"),
        ));
    }
    if !attempt.left_no_change(&ending) {
        let place = if ending.agent_stable { origin.root.clone() } else { agent_repo.root.display().to_string() };
        let message = format!("{place} changed while {agent} ran, so its answer does not count.");
        return Err(failure(
            "read_only_violation_observed",
            message,
            &format!("See git status there, and leave it alone during a dispatch. {used}"),
        ));
    }
    let evidence = attempt.evidence(&ending, &receipt);
    let evidence_id = Authority::open()
        .and_then(|authority| authority.record_evidence(attempt.pair.task, &evidence))
        .map_err(|error| {
        let message =
            format!("{agent} answered and the receipt stands, but no evidence was recorded. {}", error.message);
        Disposition::Settled.mark(
            failure("evidence_record_failed", message, "Do not dispatch again.").with("evidence", evidence.clone()),
        )
    })?;
    Ok(Dispatched {
        agent: agent.to_string(),
        task: attempt.pair.task,
        attempt_index: attempt.index,
        effect_disposition: Disposition::Settled,
        output: answer.clone(),
        output_path: answer_path,
        receipt_path,
        receipt_sha256: receipt.digest,
        evidence_id,
        usage: finished.transcript.usage.clone(),
    })
}
