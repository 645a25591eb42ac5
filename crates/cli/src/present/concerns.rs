//! A run's concerns, for people and for a parent Pi.

use agents_base::Result;
use agents_base::observation::{ConcernCode, Waiver};
use agents_core::concern::{Concern, FullConcern};
use agents_core::reproduction::ReproductionState;
use agents_core::view::RunView;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

/// A fact that the engine saw. `report` has its paths, test names and reason.
#[derive(Serialize, JsonSchema)]
pub struct ConcernState {
    id: String,
    code: ConcernCode,
    /// Whether it needs a waiver; false for one that is only shown.
    blocking: bool,
    waived_by: Option<Waiver>,
}

#[derive(Serialize, JsonSchema)]
pub struct EvidenceState {
    /// Whether the change's tests were seen to fail without its code; null if that was not established.
    pub tests_detect_change: Option<bool>,
}

/// What became of a finding's reproducer. `report` has its command and output.
#[derive(Serialize, JsonSchema)]
pub struct ReproducerState {
    /// The finding's.
    id: String,
    state: ReproductionState,
}

pub fn reproductions(view: &RunView) -> Vec<ReproducerState> {
    let all = view.run.reproductions.iter();
    all.filter_map(|it| Some(ReproducerState { id: it.id.clone(), state: it.state? })).collect()
}

pub fn states(view: &RunView) -> Vec<ConcernState> {
    let state = |concern: &Concern| ConcernState {
        id: concern.id.clone(),
        code: concern.code,
        blocking: concern.code.is_blocking(),
        waived_by: concern.waived_by,
    };
    view.run.open_concerns().map(state).collect()
}

pub fn evidence(view: &RunView) -> EvidenceState {
    EvidenceState {
        tests_detect_change: view.run.candidate.as_ref().and_then(|candidate| candidate.tests_detect_change),
    }
}

pub fn in_full(dir: &RunDir, view: &RunView) -> Result<Vec<FullConcern>> {
    view.run.open_concerns().map(|concern| concern.in_full(dir)).collect()
}

/// With no text of a user's or a model's.
pub fn gist(concern: &Concern) -> String {
    let answer = match concern.waived_by {
        Some(by) => format!(" (waived by the {by})"),
        None if concern.holds_back() => " (not waived)".into(),
        None => String::new(),
    };
    format!("{} {}: {}{answer}", concern.id, concern.code, concern.code.gist())
}

/// One line: the facts, then the answer.
pub fn line(concern: &FullConcern) -> String {
    let answer = concern.waiver().or(concern.blocking.then(|| "Not waived".into()));
    format!("{}{}", concern.in_brief(), answer.map(|answer| format!(" [{answer}]")).unwrap_or_default())
}

pub fn list(concerns: &[FullConcern]) -> String {
    concerns
        .iter()
        .map(|concern| format!("- {}", agents_core::markdown::line(&line(concern))))
        .collect::<Vec<_>>()
        .join("\n")
}
