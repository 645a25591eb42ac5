//! The rules of a parent Pi that watches a run: whom it believes, what is news, and how much it is told.

use crate::budget::{Allowance, Enforcement, Metric};
use crate::report::Verdict;
use crate::roles::{Contract, Kind, RoleId};
use crate::view::Live;
use crate::workflow::{Hold, Run, Stage, State, Status};
use agents_base::ids::Digest;
use agents_base::{Error, Result};
use serde::Deserialize;
use std::collections::BTreeMap;

/// A role as `status` or `start` lists it.
#[derive(Deserialize)]
pub struct Member {
    name: RoleId,
    specialist_contract: Option<Contract>,
}

/// A run's identities and their contracts, fixed before any frame is read. No snapshot can add to it.
pub struct Pinned(BTreeMap<RoleId, Option<Contract>>);

fn mismatch(problem: String) -> Error {
    Error::refused(
        "observer_mismatch",
        format!("The broker does not describe the run that is being watched: {problem}."),
        "Look at it with `status`, then watch it again.",
    )
}

impl Pinned {
    pub fn new(members: Vec<Member>) -> Result<Self> {
        let mut roles = BTreeMap::new();
        for Member { name, specialist_contract } in members {
            if name.is_custom() != specialist_contract.is_some() {
                return Err(mismatch(format!("{name} has the wrong kind of contract")));
            }
            if roles.insert(name.clone(), specialist_contract.or(name.as_str().parse().ok())).is_some() {
                return Err(mismatch(format!("{name} is listed twice")));
            }
        }
        Ok(Self(roles))
    }

    pub fn check(&self, run: &Run) -> Result<()> {
        if !run.roles.keys().eq(self.0.keys()) {
            return Err(mismatch("its roles differ".into()));
        }
        for ((id, role), contract) in run.roles.iter().zip(self.0.values()) {
            let fits = |kind: Kind| match contract {
                Some(contract) => kind == contract.kind(),
                None if id.is_implementer() => matches!(kind, Kind::Plan | Kind::Implementation),
                None => kind == Kind::Review,
            };
            let report_fits = role.last_report.as_ref().is_none_or(|report| {
                let judges = matches!(report.verdict, Some(Verdict::Approved | Verdict::ChangesRequested));
                report.role == *id && fits(report.kind) && (id.is_reviewer() || !judges)
            });
            if !report_fits || role.assignment.as_ref().is_some_and(|open| !fits(open.kind)) {
                return Err(mismatch(format!("the work of {id} is outside its contract")));
            }
        }
        Ok(())
    }
}

/// Names an approval, a pause or a question, and stays the same for as long as that one lasts, whichever
/// broker tells of it. Absent while the run moves, and after a stop, which was the user's own doing.
pub fn outcome_id(run: &Run, status: &Status) -> Option<Digest> {
    if status.state.is_moving() || (status.state == State::Stopped && (run.approval.is_none() || run.undone.is_some()))
    {
        return None;
    }
    if let Some(approval) = &run.approval {
        return Some(approval.receipt.clone());
    }
    let waiting = status.role.as_ref().and_then(|id| run.roles.get(id));
    let attempt = waiting.map(|role| role.assignment.as_ref().map(|open| (&open.delivery, open.wake)));
    let recurs = status.state == State::Interrupted
        || matches!(
            run.hold,
            Some(Hold::JobFailed { .. } | Hold::TreeUnstable | Hold::CheckBroken | Hold::Batch { .. })
        );
    let cause = (&status.reason, &status.explanation, &status.detail);
    // The same plan may be offered again after it was sent back.
    let asked = (run.stage == Stage::PlanApproval).then_some(run.messages.len() as u64);
    Some(agents_base::receipt::digest(&(cause, run.round, attempt, recurs.then_some(run.serial).or(asked))))
}

/// For Pi's status line.
pub fn progress(Live { run, status, .. }: &Live) -> String {
    let busy: Vec<_> = run.roles.iter().filter(|(_, role)| role.assignment.is_some()).collect();
    let doing = match (status.state, &busy[..], &status.reason) {
        (State::Active, [], _) => run.stage.to_string(),
        (State::Active, [(id, role)], _) => format!("{id} {}", role.activity.map_or("working", |it| it.as_str())),
        (State::Active, several, _) => format!("{} specialists working", several.len()),
        (state @ State::NeedsAttention, _, Some(reason)) => format!("{state}: {reason}"),
        (state, ..) => state.to_string(),
    };
    format!("round {}, {doing}, ${:.2}", run.round, run.usage().cost_total)
}

/// Whole sections in their order of importance, within `limit` bytes, and the names of those that did not fit.
pub fn fit(sections: Vec<(String, String)>, limit: usize) -> (String, Vec<String>) {
    let (mut text, mut omitted) = (String::new(), Vec::new());
    for (name, section) in sections {
        if text.len() + section.len() + 2 <= limit {
            text += &section;
            text += "\n\n";
        } else {
            omitted.push(name);
        }
    }
    (text, omitted)
}

/// A model may ask for tighter limits than the user has configured, never for looser ones.
pub fn require_no_raise(configured: &Allowance, asked: &Allowance) -> Result<()> {
    fn looser<T: PartialOrd>(configured: Option<T>, asked: Option<T>) -> bool {
        configured.is_some_and(|configured| asked.is_none_or(|asked| asked > configured))
    }
    let (old, new) = (&configured.ceilings, &asked.ceilings);
    let (old_policy, new_policy) = (&configured.budget_policy, &asked.budget_policy);
    let threshold = |scopes: &crate::budget::Thresholds, scope, metric: &Metric| {
        scopes.get(scope).and_then(|metrics| metrics.get(metric)?.as_f64())
    };
    let levels = [(&old_policy.warning, &new_policy.warning), (&old_policy.hard, &new_policy.hard)];
    let budget = levels.into_iter().any(|(old, new)| {
        let mut set = old.iter().flat_map(|(scope, metrics)| metrics.keys().map(move |metric| (scope, metric)));
        set.any(|(scope, metric)| looser(threshold(old, scope, metric), threshold(new, scope, metric)))
    });
    let softened = old_policy.enforcement == Enforcement::Hard && new_policy.enforcement != Enforcement::Hard;
    let raised = [
        ("cost", looser(old.max_cost, new.max_cost)),
        ("tokens", looser(old.max_tokens, new.max_tokens)),
        ("calls", looser(old.max_calls, new.max_calls)),
        ("time", looser(old.max_seconds, new.max_seconds)),
        ("repair rounds", looser(configured.max_repair_rounds, asked.max_repair_rounds)),
        ("the budget", budget || softened),
    ];
    let Some((limit, _)) = raised.iter().find(|(_, raised)| *raised) else { return Ok(()) };
    Err(Error::refused(
        "limit_raised",
        format!("That would raise the user's limit on {limit}, and a model may only lower a limit."),
        "Leave it out. The user can raise it under Options in the confirmation.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::{Level, Scope};

    #[test]
    fn a_section_that_does_not_fit_is_named_and_displaces_nothing() {
        let sections = [("a", 6), ("b", 9), ("c", 2)].map(|(name, size)| (name.to_owned(), name.repeat(size)));
        assert_eq!(fit(sections.to_vec(), 12), ("aaaaaa\n\ncc\n\n".into(), vec!["b".into()]));
    }

    #[test]
    fn limits_may_only_tighten() {
        let mut configured = Allowance::default();
        configured.ceilings.max_cost = Some(2.0);
        configured.budget_policy.enforcement = Enforcement::Hard;
        let allowed = |change: fn(&mut Allowance)| {
            let mut asked = configured.clone();
            change(&mut asked);
            require_no_raise(&configured, &asked).is_ok()
        };
        assert!(allowed(|_| {}));
        assert!(allowed(|asked| asked.ceilings.max_cost = Some(1.0)));
        assert!(allowed(|asked| asked.ceilings.max_calls = Some(1_000_000)));
        assert!(!allowed(|asked| asked.ceilings.max_cost = Some(2.5)));
        assert!(!allowed(|asked| asked.ceilings.max_cost = None));
        assert!(!allowed(|asked| asked.max_repair_rounds = Some(6)));
        assert!(!allowed(|asked| asked.budget_policy.enforcement = Enforcement::WarnOnly));
        assert!(!allowed(|asked| asked.budget_policy.set(Level::Warning, Scope::Run, Metric::OperationalTokens, None)));
    }
}
