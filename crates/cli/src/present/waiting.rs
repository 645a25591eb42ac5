//! What a paused run waits on.

use agents_base::{Error, Result};
use agents_core::prompt::{Texts, render};
use agents_core::view::RunView;
use agents_core::workflow::Reason;
use agents_run::store::run_dir::RunDir;

/// What the run waits on, in the words of the worker or the program concerned.
pub fn detail(dir: &RunDir, view: &RunView) -> Result<Option<String>> {
    if let (Some(Reason::Plan), Some(plan)) = (view.status.reason, &view.run.plan) {
        return Ok(Some(render::report(&dir.json(plan)?, &[]).replace("\n> ", "\n").trim_start_matches("> ").into()));
    }
    let stored = view.status.detail.as_ref().map(|digest| dir.text(digest)).transpose()?;
    Ok(stored.map(|text| serde_json::from_str::<Error>(&text).map_or(text, |error| error.to_string())))
}
