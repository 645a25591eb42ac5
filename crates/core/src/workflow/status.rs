//! Where a run stands, why, and what to type. It is derived, never stored, so it cannot go stale.

use super::*;
use crate::provider::Trouble;
use agents_base::ids::Digest;
use agents_base::named_enum;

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

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub state: State,
    /// A code for why it waits.
    pub reason: Option<Reason>,
    /// The role that it waits for.
    pub role: Option<RoleId>,
    /// A sentence. It quotes no user or model.
    pub explanation: String,
    /// The command that moves it on.
    pub next: Option<Next>,
    /// When it will try again by itself.
    pub waits_until: Option<u64>,
    /// The digest of the stored question, last words or error, which no JSON of `status` holds.
    pub detail: Option<Digest>,
}

impl Status {
    fn plain(state: State, explanation: impl Into<String>) -> Self {
        Self {
            state,
            reason: None,
            role: None,
            explanation: explanation.into(),
            next: None,
            waits_until: None,
            detail: None,
        }
    }

    /// Whether `--max-time` is running. The wait for a usage limit has a bound of its own.
    pub fn takes_time(&self) -> bool {
        self.state.is_moving() && self.reason != Some(Reason::ProviderUsageLimit)
    }

    pub fn waiting(state: State, reason: Reason, explanation: impl Into<String>, next: Next) -> Self {
        Self { reason: Some(reason), next: Some(next), ..Self::plain(state, explanation) }
    }

    /// The supervisor gave up on a broker that kept failing like this.
    pub fn abandoned(plan: &Plan, failure: &agents_base::Error) -> Self {
        let explanation = format!("{} {}", failure.message, failure.hint);
        let reason = failure.code.parse().unwrap_or(Reason::BrokerFailed);
        Self::waiting(State::Interrupted, reason, explanation, Commands { plan, live: false }.resume())
    }

    pub fn half_undone(plan: &Plan) -> Self {
        let (explanation, next) = ("`undo` was cut off, and its work is not done.", Commands { plan, live: false });
        Self::waiting(State::Stopped, Reason::UndoUnfinished, explanation, next.of(NextCommand::Undo).confirmed())
    }

    /// The end of an error's hint: the command that moves the run on, or waits for it.
    pub fn next_hint(&self, plan: &Plan) -> String {
        format!("Next: {}", self.next.clone().unwrap_or_else(|| Next::on(NextCommand::Wait, &plan.session)))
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
    fn of(&self, command: NextCommand) -> Next {
        Next::on(command, &self.plan.session)
    }

    fn resume(&self) -> Next {
        self.of(NextCommand::Resume).confirmed()
    }

    fn restart(&self, role: &RoleId) -> Next {
        if self.live { self.of(NextCommand::Restart).for_role(role).confirmed() } else { self.resume() }
    }

    /// One command, whether or not the run has processes to take the message.
    fn send(&self, role: &RoleId) -> Next {
        let next = match () {
            () if self.live && !self.plan.headless => self.of(NextCommand::Send).for_role(role),
            () if role.is_implementer() => self.resume(),
            () => self.resume().for_role(role),
        };
        next.choosing("--message", None)
    }
}

impl BatchLimit {
    /// The command that doubles it.
    pub fn raising(&self) -> Next {
        let next = Next { command: NextCommand::Batch, args: self.arguments.clone(), choice: None };
        next.choosing("--max-cost", Some((self.cost * 2.0).to_string()))
    }
}

impl Run {
    /// `live`: whether the run's supervisor is running.
    pub fn status(&self, plan: &Plan, live: bool) -> Status {
        let commands = Commands { plan, live };
        let working = || self.roles.iter().filter_map(|(id, role)| Some((id, role, role.assignment.as_ref()?)));
        let uncertain = working().find(|(.., assignment)| assignment.state == Handoff::Uncertain).map(|(id, ..)| {
            let explanation =
                format!("The assignment of {id} may or may not have reached it, and is not repeated on a guess.");
            Status::waiting(State::Uncertain, Reason::DeliveryUnconfirmed, explanation, commands.resume()).on(id, None)
        });
        let of_roles: Vec<_> =
            working().filter_map(|(id, role, assignment)| of_role(id, role, assignment, &commands)).collect();
        let of_roles = |moving: bool| of_roles.iter().find(|status| status.state.is_moving() == moving).cloned();
        let interrupted = || {
            Status::waiting(
                State::Interrupted,
                Reason::NoProcess,
                "None of its processes is running.",
                commands.resume(),
            )
        };
        (self.concluded(&commands).or(uncertain).or_else(|| self.paused(&commands)).or_else(|| of_roles(false)))
            .or_else(|| (!live).then(interrupted))
            .or_else(|| of_roles(true))
            .unwrap_or_else(|| self.under_way())
    }

    fn concluded(&self, commands: &Commands) -> Option<Status> {
        Some(match &self.end {
            Some(End::Failed { role, fault }) => {
                let explanation = format!("It never started: {}", describe_fault(role, fault));
                Status::waiting(State::Failed, fault.kind.into(), explanation, Next::doctor())
                    .on(role, fault.detail.as_ref())
            }
            Some(End::Stopped) if self.undone.is_some() => {
                let next = commands.of(NextCommand::Diff);
                Status::waiting(
                    State::Stopped,
                    Reason::Undone,
                    "It was undone; its change is kept until `clean`.",
                    next,
                )
            }
            Some(End::Stopped) if self.stage == Stage::Ready => {
                Status::plain(State::Stopped, "Approved, then stopped.")
            }
            Some(End::Stopped) => {
                let next = self.paused(commands).and_then(|paused| paused.next).unwrap_or_else(|| commands.resume());
                Status::waiting(State::Stopped, Reason::Stopped, "It was stopped before approval.", next)
            }
            None if self.stage == Stage::Ready => {
                Status::plain(State::Ready, format!("Approved in round {}.", self.round))
            }
            None => return None,
        })
    }

    fn paused(&self, commands: &Commands) -> Option<Status> {
        let attention =
            |reason, explanation: String, next| Status::waiting(State::NeedsAttention, reason, explanation, next);
        let one_more = || commands.of(NextCommand::Continue).confirmed();
        Some(match (&self.hold, self.stage) {
            (Some(Hold::Limit { limit }), _) => {
                let (reason, reached, flag, raised) = describe_limit(limit);
                attention(reason, format!("It reached {reached}."), commands.resume().choosing(flag, Some(raised)))
            }
            (Some(Hold::Batch { limit }), _) => {
                attention(Reason::MaxCost, format!("Its batch reached its limit of ${}.", limit.cost), limit.raising())
            }
            (Some(Hold::JobFailed { error }), _) => Status {
                detail: Some(error.clone()),
                ..attention(
                    Reason::InspectionFailed,
                    "Git, a check or the disk failed; `report` shows how.".into(),
                    commands.resume(),
                )
            },
            (Some(Hold::TreeUnstable), _) => Status {
                detail: self.moved.clone(),
                ..attention(
                    Reason::TreeKeepsChanging,
                    "Something keeps editing the files during review; stop it first. `report` names them.".into(),
                    commands.resume(),
                )
            },
            (Some(Hold::CheckBroken), _) => attention(
                Reason::CheckBroken,
                "A check cannot run, and could not before the change either. The work is kept.".into(),
                commands.resume().choosing("--check", None),
            ),
            (None, Stage::PlanApproval) => Status {
                detail: self.plan.clone(),
                ..attention(
                    Reason::Plan,
                    "The plan waits for you. Accept it, or send it back with `resume --message`.".into(),
                    one_more(),
                )
            },
            (None, Stage::Concerns) => {
                let named = self.unwaived_concerns().map(|concern| format!("{} {}", concern.id, concern.code));
                let named = agents_base::observation::some_of(&named.collect::<Vec<_>>(), 5);
                let explanation = format!("The review is done, but a person must answer {named}.");
                attention(Reason::Concerns, explanation, commands.of(NextCommand::Accept).confirmed())
            }
            (None, Stage::ChangesRequested) => {
                let cause = if self.is_reviewable() { "The reviewer asks for changes" } else { "A check fails" };
                let explanation = format!("{cause}. Mend that and resume, or have it mended with `review --fix`.");
                attention(Reason::ChangesRequested, explanation, commands.resume())
            }
            (None, Stage::RepairLimit) => attention(
                Reason::RepairRoundLimit,
                format!("It is not approved after {} repair rounds, its limit.", self.repairs),
                one_more(),
            ),
            (None, Stage::NoProgress) => {
                attention(Reason::NoProgress, "Two repairs in a row changed nothing.".into(), one_more())
            }
            (None, _) => return None,
        })
    }

    fn under_way(&self) -> Status {
        if let Some(phase) = self.job_phase.as_ref().filter(|_| self.stage == Stage::Checking) {
            return Status::plain(State::Active, format!("The change is being checked: {phase}."));
        }
        let (state, doing) = match self.stage {
            Stage::Preparing | Stage::Prepared => (State::Starting, "The team is starting."),
            Stage::FollowingUp => (State::Active, "The follow-up is being started from your branch."),
            Stage::Planning => (State::Active, "The implementer is planning."),
            Stage::Implementing => (State::Active, "The implementer is working."),
            Stage::Checking => (State::Active, "The change is being checked."),
            Stage::Advising => (State::Active, "The specialists are looking at the change."),
            Stage::Reviewing => (State::Active, "The reviewer is reviewing."),
            Stage::Reproducing => (State::Active, "The findings' reproducers are being run."),
            _ => (State::Active, "The verdict is being confirmed."),
        };
        Status::plain(state, doing)
    }
}

fn of_role(id: &RoleId, role: &Role, assignment: &Assignment, commands: &Commands) -> Option<Status> {
    use State::{NeedsAttention, Recovering, Stalled};
    let wait = || commands.of(NextCommand::Wait);
    let (state, reason, explanation, next, detail) = match (&assignment.block, &role.link) {
        (Some(Block::Question { text }), _) => (
            NeedsAttention,
            Reason::Question,
            format!("{id} asks a question; `report` shows it."),
            commands.send(id),
            Some(text),
        ),
        (_, Link::Down { fault }) => {
            (NeedsAttention, fault.kind.into(), describe_fault(id, fault), commands.restart(id), fault.detail.as_ref())
        }
        (Some(Block::NoReport { text }), _) => {
            let explanation = format!("{id} twice ended its turn without a report.");
            (NeedsAttention, Reason::NoReport, explanation, commands.send(id), Some(text))
        }
        (Some(Block::Looping { text }), _) => {
            let explanation =
                format!("{id} keeps repeating the same calls with the same results. Tell it what to try.");
            (NeedsAttention, Reason::Looping, explanation, commands.send(id), Some(text))
        }
        (Some(Block::Aborted | Block::Held), _) => {
            (NeedsAttention, Reason::Aborted, format!("The turn of {id} was aborted."), commands.resume(), None)
        }
        (Some(block @ Block::Provider { status, text, retry_at, resets_at, .. }), _) => {
            let trouble = block.trouble()?;
            let (reason, cause) = trouble.describe();
            let code = status.filter(|status| *status >= 300).map(|status| format!(" (HTTP {status})"));
            let explanation = format!("The provider of {id} {cause}{}.", code.unwrap_or_default());
            if let Some(at) = retry_at.filter(|_| commands.live) {
                let explanation = format!("{explanation} It will be tried again at {}.", utc(at));
                let status = Status::waiting(Recovering, reason, explanation, wait()).on(id, Some(text));
                return Some(Status { waits_until: Some(at), ..status });
            } else if retry_at.is_some() {
                return None;
            }
            let next = match trouble {
                Trouble::Refusal => commands.send(id),
                Trouble::UnsupportedModel | Trouble::Overflow | Trouble::TooLarge => {
                    commands.of(NextCommand::Restart).for_role(id).confirmed().choosing("--model", None)
                }
                _ => commands.resume(),
            };
            let lifts = resets_at.map(|at| format!(" The limit lifts at {}.", utc(at))).unwrap_or_default();
            (NeedsAttention, reason, explanation + &lifts, next, Some(text))
        }
        (_, Link::Unstarted | Link::Launching { .. }) => {
            (Recovering, Reason::WorkerStarting, format!("{id} is starting."), wait(), None)
        }
        (_, Link::Away { .. }) => {
            (Recovering, Reason::WorkerDisconnected, format!("{id} is reconnecting."), wait(), None)
        }
        (_, Link::Connected) if role.dialog.is_some() && commands.live => {
            let explanation = format!("One of your Pi extensions shows a dialog in the pane of {id}.");
            (NeedsAttention, Reason::Dialog, explanation, commands.of(NextCommand::Attach), role.dialog.as_ref())
        }
        (Some(Block::Stalled), Link::Connected) if role.waits_for_model() => {
            return Some(Status::plain(
                State::Active,
                format!("{id} waits for its model, which has not begun to answer."),
            ));
        }
        (Some(block), Link::Connected) => {
            let state = if *block == Block::Silent { NeedsAttention } else { Stalled };
            (
                state,
                Reason::WorkerSilent,
                format!("{id} has shown no sign of life for a while."),
                commands.restart(id),
                None,
            )
        }
        (None, Link::Connected) => return None,
    };
    Some(Status::waiting(state, reason, explanation, next).on(id, detail))
}

fn utc(millis: u64) -> String {
    let time = humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + std::time::Duration::from_millis(millis));
    time.to_string().replace('T', " ").replace('Z', " UTC")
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

/// The reason code, the limit in words, and a flag with the value that doubles it.
pub(super) fn describe_limit(limit: &Limit) -> (Reason, String, &'static str, String) {
    let double = |count: &u64| count.saturating_mul(2).max(1);
    match limit {
        Limit::Calls(most) => {
            (Reason::MaxCalls, format!("its limit of {most} model calls"), "--max-calls", double(most).to_string())
        }
        Limit::Tokens(most) => {
            (Reason::MaxTokens, format!("its limit of {most} tokens"), "--max-tokens", double(most).to_string())
        }
        Limit::Cost(most) => (Reason::MaxCost, format!("its limit of ${most}"), "--max-cost", (most * 2.0).to_string()),
        Limit::Seconds(most) => {
            (Reason::MaxTime, format!("its limit of {most} seconds"), "--max-time", format!("{}s", double(most)))
        }
        Limit::Budget(crossing) => {
            let name = format!("hard.{}.{}", crossing.scope, crossing.metric);
            let raised = if crossing.metric == crate::budget::Metric::ContextPercent {
                "off".into()
            } else {
                (crossing.observed * 2.0).to_string()
            };
            (
                Reason::HardBudget,
                format!("the budget {name}={}", crossing.threshold),
                "--budget-override",
                format!("{name}={raised}"),
            )
        }
    }
}
