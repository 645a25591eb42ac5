//! `attach`.

use crate::output::Outcome;
use agents_base::{Error, PROGRAM, Result};
use agents_run::panes::Session;
use agents_run::store::catalog;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Attached<'a> {
    session: &'a str,
    attached: bool,
}

crate::outputs! { Attached<'_> => ["attach"] }

pub fn run(dir: &RunDir) -> Result<Outcome> {
    let (view, name) = (catalog::stored_view(dir)?, dir.session());
    let session = Session::find(view.run.tmux_socket.as_deref(), &dir.path).ok_or_else(|| {
        let (why, verb) =
            if view.manifest.plan.headless { ("it is headless", "status") } else { ("it is not running", "resume") };
        Error::refused(
            "no_tmux_session",
            format!("{name} has no tmux session: {why}."),
            format!("Use `{PROGRAM} {verb} {name}`."),
        )
    })?;
    session.tmux.attach(&session.id)?;
    Ok(Outcome::new(Attached { session: name, attached: true }, ""))
}
