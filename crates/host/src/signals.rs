//! Signals as ordinary messages, for as long as somebody watches.

use nix::libc;
use nix::sys::signal::Signal;
use signal_hook::iterator::{Handle, Signals};
use signal_hook::{SigId, flag, low_level};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};

pub const ENDING: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
const CATCHABLE: &str = "these signals can be caught";

/// `nohup` has asked us not to hear of a closed terminal, and a handler would undo that.
static IGNORES_HANGUP: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it in.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
});

fn heard(signals: &[Signal]) -> Vec<i32> {
    signals
        .iter()
        .filter(|signal| **signal != Signal::SIGHUP || !*IGNORES_HANGUP)
        .map(|signal| *signal as i32)
        .collect()
}

static WATCHES: Mutex<usize> = Mutex::new(0);
/// A handler cannot be taken back, so while this is true ours does what the system would have done.
static UNWATCHED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let unwatched = Arc::new(AtomicBool::new(true));
    for signal in heard(&ENDING) {
        flag::register_conditional_default(signal, unwatched.clone()).expect(CATCHABLE);
    }
    unwatched
});

/// While any of these exists, the [`ENDING`] signals do not end the process. Children are not affected.
#[must_use = "dropping it stops the watching"]
pub struct Watch {
    interrupted: Arc<AtomicBool>,
    hooks: Vec<SigId>,
    delivery: Option<Handle>,
}

/// For a caller that asks [`Watch::interrupted`] between its steps.
pub fn catch() -> Watch {
    let interrupted = Arc::<AtomicBool>::default();
    let hooks = heard(&ENDING)
        .into_iter()
        .map(|signal| flag::register(signal, interrupted.clone()).expect(CATCHABLE))
        .collect();
    count_watches(1);
    Watch { interrupted, hooks, delivery: None }
}

/// Like [`catch`], and each of `signals` calls `deliver` on a thread of its own.
pub fn watch(signals: &[Signal], deliver: impl Fn(Signal) + Send + 'static) -> Watch {
    let mut arrivals = Signals::new(heard(signals)).expect(CATCHABLE);
    let mut watch = catch();
    watch.delivery = Some(arrivals.handle());
    std::thread::spawn(move || arrivals.forever().flat_map(Signal::try_from).for_each(deliver));
    watch
}

impl Watch {
    /// Whether an [`ENDING`] signal has come since this began.
    pub fn interrupted(&self) -> bool {
        self.interrupted.load(SeqCst)
    }

    /// For a process that must get to say its last words, however many signals come.
    pub fn until_exit(self) {
        std::mem::forget(self);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        count_watches(-1);
        for hook in &self.hooks {
            low_level::unregister(*hook);
        }
        if let Some(delivery) = &self.delivery {
            delivery.close();
        }
    }
}

fn count_watches(change: isize) {
    let mut watches = WATCHES.lock().expect("counting does not panic");
    *watches = watches.saturating_add_signed(change);
    UNWATCHED.store(*watches == 0, SeqCst);
}

#[cfg(test)]
mod tests {
    use super::*;
    use nix::sys::signal::raise;
    use std::os::unix::process::ExitStatusExt;

    #[test]
    fn a_signal_ends_the_process_only_once_the_last_watch_is_gone() {
        const IN_CHILD: &str = "SIGNALS_TEST_CHILD";
        if std::env::var_os(IN_CHILD).is_none() {
            let mut this_test = std::process::Command::new(std::env::current_exe().unwrap());
            let child = this_test.arg("once_the_last_watch_is_gone").env(IN_CHILD, "1").output().unwrap();
            assert_eq!(child.status.signal(), Some(Signal::SIGTERM as i32), "{child:?}");
            return;
        }
        let (sender, delivered) = std::sync::mpsc::channel();
        let outer = catch();
        drop(catch());
        assert!(!outer.interrupted());
        raise(Signal::SIGINT).unwrap();
        let inner = watch(&ENDING, move |signal| sender.send(signal).unwrap());
        assert!(outer.interrupted() && !inner.interrupted());
        drop(outer);
        raise(Signal::SIGTERM).unwrap();
        assert_eq!(delivered.recv(), Ok(Signal::SIGTERM));
        assert!(inner.interrupted());
        drop(inner);
        raise(Signal::SIGTERM).unwrap();
    }
}
