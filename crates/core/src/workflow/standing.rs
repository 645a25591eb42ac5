//! Where a run stands, why, and what to type. It is derived, never stored, so it cannot go stale.

use super::*;
use crate::ids::Digest;
use crate::{PROGRAM, named_enum};
use serde::{Deserialize, Serialize};

named_enum!(State {
    Starting = "starting",
    Active = "active",
    /// Something broke, and the run is mending it by itself.
    Recovering = "recovering",
    /// A worker has shown no sign of life for a while.
    Stalled = "stalled",
    Ready = "ready",
    NeedsAttention = "needs_attention",
    Uncertain = "uncertain",
    Interrupted = "interrupted",
    Stopped = "stopped",
    Failed = "failed",
});

impl State {
    /// Whether the run goes on without a person.
    pub fn is_moving(self) -> bool {
        matches!(self, Self::Starting | Self::Active | Self::Recovering | Self::Stalled)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub state: State,
    /// A code for why it waits.
    pub reason: Option<String>,
    /// The role that it waits for.
    pub role: Option<RoleId>,
    /// A sentence. It quotes no user or model.
    pub explanation: String,
    /// The command that moves it on.
    pub next: Option<String>,
    /// The digest of the stored question, last words or error, which only `report` shows.
    pub detail: Option<Digest>,
}

impl Standing {
    fn plain(state: State, explanation: impl Into<String>) -> Self {
        Self { state, reason: None, role: None, explanation: explanation.into(), next: None, detail: None }
    }

    pub fn waiting(state: State, reason: &str, explanation: impl Into<String>, next: String) -> Self {
        Self { reason: Some(reason.into()), next: Some(next), ..Self::plain(state, explanation) }
    }

    /// The supervisor gave up on a broker that kept failing like this.
    pub fn abandoned(plan: &Plan, failure: &crate::Error) -> Self {
        let explanation = format!("{} {}", failure.message, failure.hint);
        Self::waiting(State::Interrupted, &failure.code, explanation, Commands { plan, live: false }.resume())
    }

    fn on(self, role: &RoleId, detail: Option<&Digest>) -> Self {
        Self { role: Some(role.clone()), detail: detail.cloned(), ..self }
    }
}

/// Spells the commands for one run.
struct Commands<'a> {
    plan: &'a Plan,
    live: bool,
}

impl Commands<'_> {
    fn of(&self, verb: &str, flags: &str) -> String {
        format!("{PROGRAM} {verb} {} {flags}", self.plan.session).trim_end().into()
    }

    fn resume(&self) -> String {
        self.of("resume", "--yes")
    }

    fn restart(&self, role: &RoleId) -> String {
        if self.live { self.of("restart", &format!("--role {role} --yes")) } else { self.resume() }
    }

    fn send(&self, role: &RoleId) -> String {
        self.of("send", &format!("--role {role} --message \"...\""))
    }
}

impl Run {
    /// `live`: whether the run's supervisor is running.
    pub fn standing(&self, plan: &Plan, live: bool) -> Standing {
        let commands = Commands { plan, live };
        let working = || self.roles.iter().filter_map(|(id, role)| Some((id, role, role.assignment.as_ref()?)));
        let uncertain = working().find(|(.., assignment)| assignment.state == Handoff::Uncertain).map(|(id, ..)| {
            let explanation =
                format!("The assignment of {id} may or may not have reached it, and is not repeated on a guess.");
            Standing::waiting(State::Uncertain, "delivery_unconfirmed", explanation, commands.resume()).on(id, None)
        });
        let of_roles: Vec<_> =
            working().filter_map(|(id, role, assignment)| of_role(id, role, assignment, &commands)).collect();
        let of_roles = |moving: bool| of_roles.iter().find(|standing| standing.state.is_moving() == moving).cloned();
        let interrupted = || {
            Standing::waiting(State::Interrupted, "no_process", "None of its processes is running.", commands.resume())
        };
        (self.concluded(&commands).or(uncertain).or_else(|| self.paused(&commands)).or_else(|| of_roles(false)))
            .or_else(|| (!live).then(interrupted))
            .or_else(|| of_roles(true))
            .unwrap_or_else(|| self.under_way())
    }

    fn concluded(&self, commands: &Commands) -> Option<Standing> {
        Some(match &self.end {
            Some(End::Failed { role, fault }) => {
                let explanation = format!("It never started: {}", describe_fault(role, fault));
                Standing::waiting(State::Failed, fault.kind.as_str(), explanation, format!("{PROGRAM} doctor"))
                    .on(role, fault.detail.as_ref())
            }
            Some(End::Stopped) if self.stage == Stage::Ready => {
                Standing::plain(State::Stopped, "Approved, then stopped.")
            }
            Some(End::Stopped) => {
                let next = self.paused(commands).and_then(|paused| paused.next).unwrap_or_else(|| commands.resume());
                Standing::waiting(State::Stopped, "stopped", "It was stopped before approval.", next)
            }
            None if self.stage == Stage::Ready => {
                Standing::plain(State::Ready, format!("Approved in round {}.", self.round))
            }
            None => return None,
        })
    }

    fn paused(&self, commands: &Commands) -> Option<Standing> {
        let attention =
            |reason, explanation: String, next| Standing::waiting(State::NeedsAttention, reason, explanation, next);
        let one_more = || commands.of("continue", "--yes");
        Some(match (&self.hold, self.stage) {
            (Some(Hold::Limit { limit }), _) => {
                let (reason, reached, raise) = describe_limit(limit);
                attention(reason, format!("It reached {reached}."), commands.of("resume", &format!("--yes {raise}")))
            }
            (Some(Hold::JobFailed { error }), _) => Standing {
                detail: Some(error.clone()),
                ..attention(
                    "inspection_failed",
                    "Git, a check or the disk failed; `report` shows how.".into(),
                    commands.resume(),
                )
            },
            (Some(Hold::TreeUnstable), _) => attention(
                "tree_keeps_changing",
                "Something keeps editing the files during review; stop it first.".into(),
                commands.resume(),
            ),
            (None, Stage::RepairLimit) => attention(
                "repair_round_limit",
                format!("It is not approved after {} repair rounds, its limit.", self.repairs),
                one_more(),
            ),
            (None, Stage::NoProgress) => {
                attention("no_progress", "Two repairs in a row changed nothing.".into(), one_more())
            }
            (None, _) => return None,
        })
    }

    fn under_way(&self) -> Standing {
        let (state, doing) = match self.stage {
            Stage::Preparing | Stage::Prepared => (State::Starting, "The team is starting."),
            Stage::Planning => (State::Active, "The implementer is planning."),
            Stage::Implementing => (State::Active, "The implementer is working."),
            Stage::Checking => (State::Active, "The change is being checked."),
            Stage::Advising => (State::Active, "The specialists are looking at the change."),
            Stage::Reviewing => (State::Active, "The reviewer is reviewing."),
            _ => (State::Active, "The verdict is being confirmed."),
        };
        Standing::plain(state, doing)
    }
}

fn of_role(id: &RoleId, role: &Role, assignment: &Assignment, commands: &Commands) -> Option<Standing> {
    use State::{NeedsAttention, Recovering, Stalled};
    let wait = || commands.of("wait", "");
    let (state, reason, explanation, next, detail) = match (&assignment.block, &role.link) {
        (Some(Block::Question { text }), _) => (
            NeedsAttention,
            "question",
            format!("{id} asks a question; `report` shows it."),
            commands.send(id),
            Some(text),
        ),
        (_, Link::Down { fault }) => (
            NeedsAttention,
            fault.kind.as_str(),
            describe_fault(id, fault),
            commands.restart(id),
            fault.detail.as_ref(),
        ),
        (Some(Block::NoReport { text }), _) => {
            let explanation = format!("{id} twice ended its turn without a report; `report` shows its last words.");
            (NeedsAttention, "no_report", explanation, commands.send(id), Some(text))
        }
        (Some(Block::Aborted | Block::Held), _) => {
            (NeedsAttention, "aborted", format!("The turn of {id} was aborted."), commands.resume(), None)
        }
        (Some(Block::Provider { status, text, retry_at }), _) => {
            let (reason, cause) = describe_status(*status);
            let explanation = format!(
                "The provider of {id} {cause}{}.",
                status.map(|status| format!(" (HTTP {status})")).unwrap_or_default()
            );
            match retry_at {
                Some(_) => (Recovering, reason, format!("{explanation} It will be tried again."), wait(), Some(text)),
                None => (NeedsAttention, reason, explanation, commands.resume(), Some(text)),
            }
        }
        (_, Link::Unstarted | Link::Launching { .. }) => {
            (Recovering, "worker_starting", format!("{id} is starting."), wait(), None)
        }
        (_, Link::Away { .. }) => (Recovering, "worker_disconnected", format!("{id} is reconnecting."), wait(), None),
        (Some(block), Link::Connected) => {
            let state = if *block == Block::Silent { NeedsAttention } else { Stalled };
            (state, "worker_silent", format!("{id} has shown no sign of life for a while."), commands.restart(id), None)
        }
        (None, Link::Connected) => return None,
    };
    Some(Standing::waiting(state, reason, explanation, next).on(id, detail))
}

fn describe_fault(id: &RoleId, fault: &Fault) -> String {
    match fault.kind {
        FaultKind::Exited => format!("Pi for {id} exited; `report` shows its error."),
        FaultKind::Closed => format!("The pane of {id} was closed."),
        FaultKind::Refused => format!("{id} could not be launched; `report` shows why."),
        FaultKind::Unreachable => format!("{id} did not connect in time."),
        FaultKind::Model => format!("Pi does not have the model of {id}, or has no login for it."),
    }
}

fn describe_status(status: Option<u16>) -> (&'static str, &'static str) {
    match status {
        Some(401 | 403) => ("provider_auth", "refused the credentials; log in again"),
        Some(429) => ("provider_rate_limit", "is limiting requests"),
        _ if requests::is_passing(status) => ("provider_unavailable", "is failing or out of reach"),
        _ => ("provider_rejected", "rejected the request"),
    }
}

/// The reason code, the limit in words, and a flag that doubles it.
fn describe_limit(limit: &Limit) -> (&'static str, String, String) {
    let double = |count: &u64| count.saturating_mul(2).max(1);
    match limit {
        Limit::Calls(most) => {
            ("max_calls", format!("its limit of {most} model calls"), format!("--max-calls {}", double(most)))
        }
        Limit::Tokens(most) => {
            ("max_tokens", format!("its limit of {most} tokens"), format!("--max-tokens {}", double(most)))
        }
        Limit::Cost(most) => ("max_cost", format!("its limit of ${most}"), format!("--max-cost {}", most * 2.0)),
        Limit::Seconds(most) => {
            ("max_time", format!("its limit of {most} seconds"), format!("--max-time {}s", double(most)))
        }
        Limit::Budget(crossing) => {
            let name = format!("hard.{}.{}", crossing.scope, crossing.metric);
            let raised = if crossing.metric == crate::budget::Metric::ContextPercent {
                "off".into()
            } else {
                (crossing.observed * 2.0).to_string()
            };
            (
                "hard_budget",
                format!("the budget {name}={}", crossing.threshold),
                format!("--budget-override {name}={raised}"),
            )
        }
    }
}
