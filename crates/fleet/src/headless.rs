//! Runs Pi once without a terminal, and follows its JSON events.

use crate::rules::limits::STARTUP_SECONDS;
use crate::rules::records::transcript::{RunStatus, Transcript};
use agents_base::{Result, text};
use agents_host::process::{self, Capture};
use agents_host::signals::Watch;
use agents_host::sweep;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);

pub struct Finished {
    pub status: RunStatus,
    pub exit_code: Option<i32>,
    pub transcript: Transcript,
    /// Why there is no answer.
    pub problem: Option<String>,
}

/// Gives `prompt` to a Pi that is marked for `owner`. When it returns, nothing that Pi started is left.
pub fn run(pi: &mut Command, owner: &Path, prompt: String, limit: Duration, watch: &Watch) -> Result<Finished> {
    process::adopt_orphans();
    pi.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = process::spawn(pi)?;
    let stderr = child.stderr.take().map(|pipe| Capture::start(pipe, 2000));
    let stdin = child.stdin.take();
    let stdout = child.stdout.take();
    let (sender, lines) = mpsc::sync_channel(64);
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(prompt.as_bytes())));
    std::thread::spawn(move || {
        stdout.map(|pipe| {
            BufReader::new(pipe).split(b'\n').map_while(|line| line.ok()).try_for_each(|line| sender.send(line))
        })
    });

    let began = Instant::now();
    let mut transcript = Transcript::default();
    let stopped = loop {
        match lines.recv_timeout(TICK) {
            Ok(line) => transcript.observe(&serde_json::from_slice(&line).unwrap_or_default()),
            Err(RecvTimeoutError::Disconnected) if !matches!(child.try_wait(), Ok(None)) => break None,
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(TICK / 10),
            // Something that outlived Pi holds the pipe open.
            Err(RecvTimeoutError::Timeout) if !matches!(child.try_wait(), Ok(None)) => sweep::end_descendants(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if watch.interrupted() {
            break Some((RunStatus::Aborted, "it was interrupted".into()));
        } else if began.elapsed() > limit {
            break Some((RunStatus::TimedOut, format!("it ran past the limit of {} seconds", limit.as_secs())));
        } else if !transcript.started && began.elapsed().as_secs() >= STARTUP_SECONDS {
            break Some((RunStatus::TimedOut, format!("Pi did not start within {STARTUP_SECONDS} seconds")));
        }
    };
    sweep::end_descendants();
    sweep::end_marked(owner, None);
    let exit = child.wait().ok();
    let said = stderr.map(Capture::finish).unwrap_or_default();
    let (status, problem) = match stopped {
        Some((status, problem)) => (status, Some(problem)),
        None if exit.is_some_and(|exit| exit.success()) && transcript.has_answer() => (RunStatus::Done, None),
        None => {
            let exit = exit.map(|exit| exit.to_string()).unwrap_or_default();
            let ended = || format!("Pi ended ({exit}) without an answer: {}", text::one_line(&said));
            (RunStatus::Error, Some(transcript.problem.clone().unwrap_or_else(ended)))
        }
    };
    Ok(Finished { status, exit_code: exit.and_then(|exit| exit.code()), transcript, problem })
}
