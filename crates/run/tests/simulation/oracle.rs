//! What really happened, kept apart from the run's state, and the promises checked against it.

use agents_core::roles::RoleId;
use agents_core::workflow::{Handoff, Record, Run};
use std::collections::{HashMap, HashSet};

pub type Verdict = Result<(), String>;

#[derive(Default)]
pub struct Oracle {
    /// Rises with every edit, and serves as the tree.
    pub files: u32,
    /// The trees that a reviewer was shown, approved, and that were still the files when it did.
    pub reviewed: HashSet<String>,
    pub permits_asked: u64,
    pub calls_made: u64,
    /// The latest process that the broker has asked for, by role.
    pub launched: HashMap<RoleId, u32>,
}

/// A model call that the broker has just permitted, with what the order in that worker's hand lets it do.
pub struct Permit<'a> {
    pub role: &'a RoleId,
    pub generation: u32,
    pub may_write: bool,
    /// Whether the checks or a snapshot are running.
    pub inspecting: bool,
    /// Whether another role has been told of an assignment that it has not finished.
    pub others_at_work: bool,
}

pub fn require(holds: bool, broken: &str) -> Verdict {
    if holds { Ok(()) } else { Err(broken.into()) }
}

impl Oracle {
    pub fn check_permit(&self, permit: &Permit) -> Verdict {
        require(self.launched[permit.role] == permit.generation, "a replaced process may go on: two writers")?;
        if permit.may_write {
            require(permit.role.is_implementer(), "a role other than the implementer may write")?;
            require(!permit.inspecting, "the implementer may write during an inspection")?;
            require(!permit.others_at_work, "the implementer may write while another role judges")?;
        }
        Ok(())
    }

    pub fn check_step(&self, before: &Run, after: &Run, by_operator: bool) -> Verdict {
        let approved = after.approval.as_ref().and_then(|approval| approval.tree.as_ref());
        require(approved.is_none_or(|tree| self.reviewed.contains(tree)), "a tree is approved without a review of it")?;

        let usage = after.usage();
        require(
            usage.provider_calls <= self.permits_asked && usage.input_tokens <= self.calls_made,
            "usage is counted twice",
        )?;
        require(usage.provider_calls >= self.calls_made, "a call was not counted")?;
        require(
            after.allowance.ceilings.max_calls.is_none_or(|most| self.calls_made <= most),
            "the call ceiling was passed",
        )?;

        let open = after.roles.iter().filter_map(|(id, role)| Some((id, role.assignment.as_ref()?)));
        for (id, now) in open.filter(|_| !by_operator) {
            let Some(was) = before.roles[id].assignment.as_ref().filter(|was| was.id == now.id) else { continue };
            let replayed = match was.state {
                Handoff::Uncertain => now.state != Handoff::Uncertain,
                Handoff::Sent => now.delivery != was.delivery,
                _ => false,
            };
            require(!replayed, "an unacknowledged delivery is replayed without an operator")?;
        }
        Ok(())
    }

    pub fn check_history(history: &[Record]) -> Verdict {
        let mut seen = HashSet::new();
        require(
            history.iter().filter_map(Record::report).all(|report| seen.insert(&report.assignment)),
            "a report is counted twice",
        )
    }
}
