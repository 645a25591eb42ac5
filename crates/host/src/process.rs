//! Running programs, and collecting what they print.

use agents_base::{Error, Result, text};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

fn name(command: &Command) -> String {
    std::path::Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into()
}

/// The subcommand of a git or a tmux. Any other argument may be a user's or a model's text, and is never traced.
fn verb(command: &Command) -> Option<&str> {
    let is_word = |argument: &&str| {
        argument.starts_with(|first: char| first.is_ascii_lowercase())
            && argument.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
    };
    let has_verbs = matches!(name(command).as_str(), "git" | "tmux");
    command.get_args().filter_map(|argument| argument.to_str()).find(is_word).filter(|_| has_verbs)
}

/// What programs get in place of this process's environment, which cannot be changed once it has threads.
static BASE_ENVIRONMENT: Mutex<Option<Vec<(OsString, OsString)>>> = Mutex::new(None);

pub fn start_programs_with(environment: Vec<(OsString, OsString)>) {
    *BASE_ENVIRONMENT.lock().expect("no holder panics") = Some(environment);
}

/// The environment that programs get.
pub fn environment() -> Vec<(OsString, OsString)> {
    BASE_ENVIRONMENT.lock().expect("no holder panics").clone().unwrap_or_else(|| std::env::vars_os().collect())
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    if let Some(base) = BASE_ENVIRONMENT.lock().expect("no holder panics").clone() {
        let own: Vec<_> =
            command.get_envs().map(|(name, value)| (name.to_owned(), value.map(OsString::from))).collect();
        command.env_clear().envs(base);
        for (name, value) in own {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
    let name = name(command);
    let cause = match command.spawn() {
        Ok(child) => {
            tracing::debug!(program = name, verb = verb(command), child = child.id(), "started");
            return Ok(child);
        }
        Err(cause) => cause,
    };
    let error = match command.get_current_dir().filter(|dir| !dir.is_dir()) {
        Some(dir) => Error::external(
            "project_not_found",
            format!("Cannot start {name}: the folder {} is gone.", dir.display()),
            "Put the folder back, then try again.",
        ),
        None => Error::external(
            &format!("{name}_unavailable"),
            format!("Cannot start {name}: {cause}."),
            format!("Install {name} and put it on PATH; `{} doctor` checks it.", agents_base::PROGRAM),
        ),
    };
    Err(error.caused_by(cause))
}

fn trace_end(child: u32, status: Option<ExitStatus>) {
    let (exit, signal) = (status.and_then(|status| status.code()), status.and_then(|status| status.signal()));
    tracing::debug!(child, exit, signal, "ended");
}

/// Runs `command` with `input` on its stdin and gives its output, whatever its exit status.
pub fn output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let child = spawn_piped(command, input)?;
    collect(command, child, input)
}

fn spawn_piped(command: &mut Command, input: &[u8]) -> Result<Child> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    spawn(command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()))
}

fn collect(command: &Command, mut child: Child, input: &[u8]) -> Result<Output> {
    std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // A program that stops reading says why in its exit status.
            scope.spawn(move || stdin.write_all(input));
        }
        let id = child.id();
        let output = child.wait_with_output().map_err(|cause| failure(command, &cause.to_string()).caused_by(cause))?;
        trace_end(id, Some(output.status));
        Ok(output)
    })
}

fn succeeded(command: &Command, output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(failure(command, &format!("{} ({})", text::tail(said.trim(), 2000), output.status)))
}

/// Like [`output`], but a non-zero exit is an error that quotes the program's stderr.
pub fn stdout(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = output(command, input)?;
    succeeded(command, output)
}

/// Like [`stdout`], with a file as the input.
pub fn stdout_from(command: &mut Command, input: std::fs::File) -> Result<Vec<u8>> {
    let child = spawn(command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    succeeded(command, collect(command, child, b"")?)
}

/// Like [`stdout`], but the program is ended with its children at `limit`.
pub fn stdout_within(command: &mut Command, input: &[u8], limit: Duration) -> Result<Vec<u8>> {
    let child = spawn_piped(command.process_group(0), input)?;
    match within(pid(&child), limit, || collect(command, child, input)) {
        Some(output) => succeeded(command, output?),
        None => Err(failure(command, &format!("it had not finished after {} seconds", limit.as_secs()))),
    }
}

/// The start and end of what a program prints, if it succeeds. At `limit` it is ended, with its children.
pub fn text_within(command: &mut Command, limit: Duration, each_end: usize) -> Result<String> {
    let mut child = spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0))?;
    let stdout = child.stdout.take().map(|pipe| Capture::start(pipe, each_end));
    let stderr = child.stderr.take().map(|pipe| Capture::start(pipe, 1000));
    let said = |capture: Option<Capture>| capture.map(Capture::finish).unwrap_or_default();
    match wait_within(&mut child, limit) {
        Some(status) if status.success() => Ok(said(stdout)),
        Some(status) => Err(failure(command, &format!("{} ({status})", said(stderr).trim()))),
        None => Err(failure(command, &format!("it had not finished after {} seconds", limit.as_secs()))),
    }
}

/// Hands a program's output to `read` as it comes, so that none of it need be held.
pub fn stream<T>(command: &mut Command, read: impl FnOnce(&mut dyn std::io::BufRead) -> Result<T>) -> Result<T> {
    let mut child = spawn_piped(command, b"")?;
    let stderr = child.stderr.take().map(|pipe| Capture::start(pipe, 1000));
    let result = read(&mut std::io::BufReader::new(child.stdout.take().expect("it is piped")));
    let mut output = collect(command, child, b"")?;
    output.stderr = stderr.map(Capture::finish).unwrap_or_default().into();
    result.and_then(|value| succeeded(command, output).map(|_| value))
}

/// The output of a successful run as text, without the final newline.
pub fn line(command: &mut Command) -> Result<String> {
    let text = String::from_utf8_lossy(&stdout(command, b"")?).into_owned();
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}

#[track_caller]
fn failure(command: &Command, cause: &str) -> Error {
    let name = name(command);
    Error::external(
        &format!("{name}_failed"),
        format!("{name} failed: {cause}"),
        "Mend what it reports, then try again.",
    )
}

pub fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}

/// Waits for a child that leads its own process group, and kills the group at `limit`, giving `None`.
pub fn wait_within(child: &mut Child, limit: Duration) -> Option<ExitStatus> {
    let status = within(pid(child), limit, || child.wait().ok()).flatten();
    trace_end(child.id(), status);
    status
}

fn within<T>(group: Pid, limit: Duration, wait: impl FnOnce() -> T) -> Option<T> {
    let (finished, watch) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        // Counting slices, not time, leaves out a laptop's sleep.
        let slice = (limit / 20).clamp(Duration::from_millis(10), Duration::from_secs(5));
        let mut slices = 0..limit.as_millis().div_ceil(slice.as_millis());
        slices.all(|_| watch.recv_timeout(slice) == Err(mpsc::RecvTimeoutError::Timeout))
            && killpg(group, Signal::SIGKILL).is_ok()
    });
    let result = wait();
    drop(finished);
    (!watchdog.join().unwrap_or(false)).then_some(result)
}

/// Makes orphaned descendants our children, so that a sweep finds those that left their process group.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// Waits until a child has ended, and leaves it to be reaped. `None` if there is none, or orphans are never adopted.
pub fn next_ended() -> Option<Pid> {
    #[cfg(target_os = "linux")]
    loop {
        use nix::sys::wait::{Id, WaitPidFlag, waitid};
        match waitid(Id::All, WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) {
            Err(nix::Error::EINTR) => {}
            status => return status.ok()?.pid(),
        }
    }
    #[cfg(not(target_os = "linux"))]
    None
}

/// Whether an adopted orphan still runs beside our one `child`. `None` where the system does not say.
pub fn has_adopted(child: Pid) -> Option<bool> {
    let children = std::fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id())).ok()?;
    let runs = |pid: &str| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z'))
    };
    Some(children.split_whitespace().any(|pid| pid != child.to_string() && runs(pid)))
}

/// Collects what a pipe gives, keeping its start and its end, so that endless output cannot fill memory.
pub struct Capture {
    kept: Arc<Mutex<Kept>>,
    closed: mpsc::Receiver<()>,
}

#[derive(Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    /// Keeps `each_end` bytes from either end.
    pub fn start(mut pipe: impl Read + Send + 'static, each_end: usize) -> Self {
        let (kept, (open, closed)) = (Arc::<Mutex<Kept>>::default(), mpsc::channel());
        let shared = kept.clone();
        std::thread::spawn(move || {
            let (_open, mut buffer) = (open, [0; 8192]);
            while let (Ok(count @ 1..), Ok(mut kept)) = (pipe.read(&mut buffer), shared.lock()) {
                let (head, tail) = buffer[..count].split_at(count.min(each_end - kept.head.len()));
                kept.head.extend(head);
                kept.tail.extend(tail);
                let excess = kept.tail.len().saturating_sub(each_end);
                kept.tail.drain(..excess);
                kept.dropped += excess;
            }
        });
        Self { kept, closed }
    }

    /// Call it once the writers are gone. One that escaped cannot make it wait for long.
    pub fn finish(self) -> String {
        let _ = self.closed.recv_timeout(Duration::from_secs(1));
        let Ok(mut kept) = self.kept.lock() else { return String::new() };
        let gap = if kept.dropped > 0 { format!("\n[{} bytes left out]\n", kept.dropped) } else { String::new() };
        let Kept { head, tail, .. } = &mut *kept;
        String::from_utf8_lossy(&[head, gap.as_bytes(), tail.make_contiguous()].concat()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_subcommand_of_a_git_or_a_tmux_is_traced() {
        let traced = |words: &[&str]| verb(Command::new(words[0]).args(&words[1..])).map(String::from);
        assert_eq!(traced(&["git", "-c", "gc.auto=0", "commit-tree", "-m", "secret"]).unwrap(), "commit-tree");
        assert_eq!(traced(&["/bin/tmux", "-S", "/tmp/s", "new-session", "secret"]).unwrap(), "new-session");
        assert_eq!(traced(&["bash", "-c", "secret"]), None);
    }
}
