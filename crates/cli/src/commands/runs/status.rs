//! `status` and `wait`.

use super::Target;
use crate::output::{Exit, Outcome};
use crate::present::{projection, retained, text};
use agents_base::{Error, Result};
use agents_host::tmux::Tmux;
use agents_run::{client, panes};
use std::time::{Duration, Instant};

crate::outputs! {
    projection::RunStatus => ["status", "wait", "run"],
    crate::output::predecessor::PredecessorStatus => ["status"],
}

pub fn show(target: &Target) -> Result<Outcome> {
    let dir = target.select()?;
    if dir.is_predecessors() {
        return retained::status(&dir).map(|status| Outcome::new(&status, retained::words(&status)));
    }
    let view = client::view(&dir)?;
    let tmux = view.run.tmux_socket.clone().filter(|_| view.running).map(|socket| Tmux { socket: Some(socket) });
    let (view, panes) = std::thread::scope(|scope| {
        let panes = scope.spawn(|| tmux.and_then(|tmux| panes::list(&tmux, &dir.path).ok()));
        (client::with_approval_checked(&dir, view), panes.join().ok().flatten().unwrap_or_default())
    });
    Ok(Outcome::new(projection::status(&view, &panes), text::status(&view)))
}

#[derive(clap::Args)]
pub struct WaitArgs {
    #[command(flatten)]
    target: Target,
    /// Give up after this many seconds, with exit status 4
    #[arg(long, value_name = "SECONDS", value_parser = agents_core::duration::parse)]
    timeout: Option<Duration>,
}

pub fn wait(args: &WaitArgs) -> Result<Outcome> {
    let dir = args.target.select()?;
    dir.manifest()?;
    let deadline = args.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let view = match client::follow(&dir, deadline, |live| !live.status.state.is_moving())? {
        Some(view) => view,
        None => client::view(&dir)?,
    };
    if !view.status.state.is_moving() {
        return Ok(super::verdict(view, |status| status));
    }
    let timed_out = Error::refused("timed_out", "The run is still going.", "Wait again; it goes on either way.");
    Ok(Outcome::new(projection::status(&view, &[]), text::status(&view)).falling_short(Exit::TimedOut, timed_out))
}
