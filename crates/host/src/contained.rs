//! Runs a shell command so that all which it started ends with it, however that renamed or detached itself.

use crate::shell::{self, Fence, Variables};
use crate::{fence, process, sandbox, sweep};
use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::shell_policy::ShellPolicy;
use nix::sys::signal::{Signal, killpg};
use std::io::{ErrorKind, PipeWriter, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// A shell that adopts the command's orphans, tells its exit status, and stays until we have ended them.
const HOLDER: &str = r#"trap : TERM INT HUP; "$0" -c -- "$1" 2>&1 </dev/null; echo $? >&0; read -r _"#;

pub struct Contained<'a> {
    pub script: &'a str,
    pub fence: &'a Fence,
    pub directory: &'a Path,
    pub variables: Variables,
    /// The variables that it does not get.
    pub withheld: &'a [String],
    /// The mark by which another process can end it.
    pub owner: &'a Path,
    pub part: &'a str,
    pub limit: Duration,
    /// In place of the fence: it can write only what this allows.
    pub sandbox: Option<&'a ShellPolicy>,
}

impl Contained<'_> {
    /// Gives its exit status, or `None` if it was ended at its limit. Both of its streams go to `output`.
    pub fn run(&self, output: PipeWriter) -> Result<Option<i32>> {
        let (ours, holders) = UnixStream::pair().at("run a command in", self.directory)?;
        let finish = |mut command: Command| {
            command.args(["-c", HOLDER]).arg(shell::program()).arg(self.script);
            command.current_dir(self.directory).envs(self.variables.iter().cloned());
            self.withheld.iter().for_each(|name| _ = command.env_remove(name));
            command.stdin(OwnedFd::from(holders.try_clone()?)).stdout(output.try_clone()?).stderr(Stdio::null());
            sweep::mark(&mut command, self.owner, self.part);
            // SAFETY: between fork and exec this makes only system calls.
            unsafe {
                command.pre_exec(|| {
                    process::adopt_orphans();
                    // With no terminal of its own, a command that asks there fails, where it would be stopped for good.
                    Ok(nix::unistd::setsid().map(drop)?)
                })
            };
            Ok(command)
        };
        let (mut holder, _fenced) = match self.sandbox {
            Some(policy) => (sandbox::spawn(policy, &finish)?, fence::Fenced::default()),
            None => fence::spawn(self.fence, &shell::program(), &finish)?,
        };
        drop((holders, output));
        let (said, group) = (read_line(&ours, self.limit), process::pid(&holder));
        let told = said.as_ref().and_then(|line| line.trim().parse().ok());
        if told.is_none() || has_children(holder.id()) {
            sweep::end_held(self.owner, self.part, holder.id());
        }
        let _ = killpg(group, Signal::SIGKILL);
        // If the holder was killed, that is all there is to know.
        let own = holder.wait().ok().map(|status| status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
        Ok(said.and(told.or(own)))
    }
}

/// What comes before the end of the line or of the stream, or `None` at `limit`.
fn read_line(mut stream: &UnixStream, limit: Duration) -> Option<String> {
    // Counting slices, not time, leaves out a laptop's sleep.
    let slice = (limit / 20).clamp(Duration::from_millis(10), Duration::from_secs(5));
    let (mut slices, mut line) = (limit.as_millis().div_ceil(slice.as_millis()), [0; 16]);
    let _ = stream.set_read_timeout(Some(slice));
    while slices > 0 {
        match stream.read(&mut line) {
            Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => slices -= 1,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            read => return Some(String::from_utf8_lossy(&line[..read.unwrap_or(0)]).into()),
        }
    }
    None
}

/// True also where the system does not say.
fn has_children(pid: u32) -> bool {
    !std::fs::read(format!("/proc/{pid}/task/{pid}/children")).is_ok_and(|children| children.is_empty())
}
