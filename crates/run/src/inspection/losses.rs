//! What the run's records say of the user's work, once the checks have run.

use super::gate::Subject;
use crate::custody::{self, Seen, Witness};
use crate::trial::Inputs;
use agents_base::Result;
use agents_base::observation::{ConcernCode, Observation};
use agents_evidence::copy::Purpose;

/// `head` is the commit that the run's folder has now.
pub fn observe(subject: &Subject, witness: &mut Witness, head: &Option<String>) -> Result<Seen> {
    let Subject { dir, manifest, run, checkout, .. } = *subject;
    let Some(repository) = manifest.workspace.repository.as_ref().filter(|_| manifest.plan.writes()) else {
        return Ok(Seen::default());
    };
    let copy = Purpose::Checks.root(&Inputs::of(dir, manifest, &[])?.scratch, &repository.origin);
    witness.of(manifest).map(|record| record.compare_with(&copy)).transpose()?;
    let in_place = repository.worktree_branch.is_none();
    let seen = witness
        .users()
        .map(|record| record.put_back_stashes().and_then(|()| custody::observe(record, in_place, &copy)));
    let mut seen = seen.transpose()?.unwrap_or_default();
    if !in_place && *head != run.head && checkout.and_then(|it| it.start()).is_some_and(|start| start.head != *head) {
        let summary = "HEAD moved in the run's worktree.";
        seen.history = Some(Observation::of_paths(ConcernCode::HistoryChanged, summary, Vec::new()));
    }
    Ok(seen)
}
