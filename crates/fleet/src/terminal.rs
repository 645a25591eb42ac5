//! Opens one window that runs one of our hidden subcommands, and hands it the caller's environment.

use crate::rules::records::launch::{Admission, Terminal, Transport};
use agents_base::{Error, Result};
use agents_host::process;
use agents_host::tmux::{self, Script, Tmux};
use agents_pi::handover::Offer;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const GHOSTTY_APP: &str = "/Applications/Ghostty.app";

pub fn check_available(terminal: Terminal) -> Result<()> {
    let app = terminal == Terminal::Ghostty && cfg!(target_os = "macos") && Path::new(GHOSTTY_APP).exists();
    if app || which::which(terminal.as_str()).is_ok() {
        return Ok(());
    }
    Err(Error::refused(
        "visible_transport_unavailable",
        format!("{terminal} is not on PATH."),
        format!("Install {terminal}, choose another --terminal, or use `{} agents dispatch`.", agents_base::PROGRAM),
    ))
}

pub struct Window<'a> {
    pub title: &'a str,
    /// The name of the tmux session, where one must be made.
    pub session: &'a str,
    pub cwd: &'a str,
    /// The program and its arguments. The address of the environment is added as the last.
    pub program: Vec<OsString>,
}

/// Admitted means that our process ran in the window and took the environment.
pub fn open(terminal: Terminal, mut window: Window) -> Transport {
    let outcome = |admission, target, error: Option<Error>| Transport {
        terminal,
        admission,
        target,
        failure: error.map(|error| error.message),
    };
    let opened = Offer::new().and_then(|offer| {
        window.program.push(offer.address().into());
        match terminal {
            Terminal::Tmux => open_tmux(&window).map(|target| (offer, Some(target), None)),
            Terminal::Ghostty => open_ghostty(&window).map(|launcher| (offer, None, Some(launcher))),
        }
    });
    let (offer, target, mut launcher) = match opened {
        Ok(opened) => opened,
        Err(error) => return outcome(Admission::NotAdmitted, None, Some(error)),
    };
    let address = offer.address();
    let giving = std::thread::spawn(|| offer.give());
    while !giving.is_finished() {
        if let Some(status) = launcher.as_mut().and_then(|ghostty| ghostty.try_wait().ok()?).filter(|s| !s.success()) {
            // Without the environment, a window that opens after all starts nothing.
            let _ = address.parent().map(std::fs::remove_dir_all);
            let failure = Some(format!("Ghostty ended ({status}) before it ran our process."));
            return Transport { failure, ..outcome(Admission::Unproven, None, None) };
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    match giving.join() {
        Ok(Ok(())) => outcome(Admission::Admitted, target, None),
        failed => outcome(Admission::Unproven, target, failed.ok().and_then(Result::err)),
    }
}

fn open_tmux(window: &Window) -> Result<String> {
    let place = if tmux::inside_tmux() {
        Script::of(["new-window"])
    } else {
        Script::of(["new-session", "-s", window.session])
    };
    let (title, cwd) = (tmux::literal(window.title), tmux::literal(window.cwd));
    let options = ["-d", "-P", "-F", "#{session_name}:#{window_id}", "-n", &title, "-c", &cwd, "--"];
    let script = place.with(options).with(&window.program);
    let stay = ["set-option", "-t", &format!("={}:", window.session), "destroy-unattached", "off"];
    Tmux::default().run(if tmux::inside_tmux() { script } else { script.then(stay) })
}

fn open_ghostty(window: &Window) -> Result<Child> {
    // On macOS, Ghostty's own executable opens no window.
    let mut ghostty = Command::new(if cfg!(target_os = "macos") { "open" } else { "ghostty" });
    if cfg!(target_os = "macos") {
        ghostty.args(["-na", "Ghostty.app", "--args"]);
    }
    ghostty.arg(format!("--working-directory={}", window.cwd)).arg("-e").args(&window.program);
    ghostty.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The new window is not a pane of the caller's tmux.
    ghostty.env_remove("TMUX").env_remove("TMUX_PANE");
    // SAFETY: setsid is async-signal-safe. It lets the window outlive the caller's terminal.
    unsafe { ghostty.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    process::spawn(&mut ghostty)
}
