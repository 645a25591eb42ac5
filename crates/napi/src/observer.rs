//! What a parent Pi makes of a run's snapshots.

use crate::{Result, thrown};
use agents_core::observer::{self, Pinned};
use agents_core::view::Live;
use agents_core::wire::frame::malformed;
use napi_derive::napi;

#[napi(object)]
pub struct Observation {
    /// For the status line.
    pub progress: String,
    /// Names the approval, pause or question that the run rests on.
    pub outcome_id: Option<String>,
}

/// The identities and contracts of one run.
#[napi]
pub struct PinnedRun(Pinned);

#[napi]
impl PinnedRun {
    /// Takes the `roles` of `status`.
    #[napi(constructor, catch_unwind)]
    pub fn new(roles_json: String) -> Result<Self> {
        serde_json::from_str(&roles_json).map_err(malformed).and_then(Pinned::new).map(Self).map_err(thrown)
    }

    /// Throws if the snapshot has other roles, or work outside a role's contract.
    #[napi(catch_unwind)]
    pub fn observe(&self, live_json: String) -> Result<Observation> {
        let live: Live = serde_json::from_str(&live_json).map_err(malformed).map_err(thrown)?;
        self.0.check(&live.run).map_err(thrown)?;
        let outcome_id = observer::outcome_id(&live.run, &live.status).map(|id| id.to_string());
        Ok(Observation { progress: observer::progress(&live), outcome_id })
    }
}
