//! Signals as ordinary messages.

use nix::sys::signal::Signal;
use tokio::signal::unix::{SignalKind, signal};

pub const ENDING: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];

/// From now on these signals call `deliver` instead of ending the process. Children are not affected.
pub fn watch(signals: &[Signal], deliver: impl Fn(Signal) + Clone + Send + 'static) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().expect("a runtime can be built");
    let entered = runtime.enter();
    for &wanted in signals {
        let mut arrivals = signal(SignalKind::from_raw(wanted as i32)).expect("these signals can be caught");
        let deliver = deliver.clone();
        runtime.spawn(async move {
            while arrivals.recv().await.is_some() {
                deliver(wanted);
            }
        });
    }
    drop(entered);
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
}
