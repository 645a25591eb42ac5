//! Turns a request to end into a flag, so that a command can stop its agent and record what happened.

use crate::host::process;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, sigaction};
use nix::unistd::Pid;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static RELAY_TO: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(_signal: i32) {
    REQUESTED.store(true, SeqCst);
    relay();
}

fn relay() {
    if let child @ 1.. = RELAY_TO.load(SeqCst) {
        let _ = kill(Pid::from_raw(child), Signal::SIGTERM);
    }
}

fn handle_with(handler: SigHandler) {
    let action = SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty());
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        // SAFETY: our handler uses only atomics and kill, which are async-signal-safe.
        let _ = unsafe { sigaction(signal, &action) };
    }
}

pub fn catch() {
    handle_with(SigHandler::Handler(note));
}

pub fn stop_catching() {
    handle_with(SigHandler::SigDfl);
}

pub fn requested() -> bool {
    REQUESTED.load(SeqCst)
}

/// Waits for `child`, and passes on any request to end: a closing window signals only its first process.
pub fn relay_until_exit(child: &mut Child) -> std::io::Result<ExitStatus> {
    RELAY_TO.store(process::pid(child).as_raw(), SeqCst);
    if requested() {
        relay();
    }
    let exit = child.wait();
    RELAY_TO.store(0, SeqCst);
    exit
}
