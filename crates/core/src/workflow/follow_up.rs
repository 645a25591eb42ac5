//! More work after a landing. It is a change of its own: from a new base, with its own review and receipt.

use super::*;
use agents_base::ids::Digest;

impl Run {
    pub(super) fn has_landed_its_tree(&self) -> bool {
        self.landing.as_ref().is_some_and(|landing| Some(&landing.tree) == self.tree())
    }

    /// Whether what was said or done in this round belongs to the present change, and not to a landed one.
    pub fn is_of_this_change(&self, round: u32) -> bool {
        self.follow_up.is_none_or(|first| round >= first)
    }

    /// The message that asked for the present change, if that is a follow-up.
    pub fn follow_up_request(&self) -> Option<&Digest> {
        let first = self.follow_up?;
        let asks = |message: &&Message| message.round >= first && message.role.is_implementer();
        self.messages.iter().find(asks).map(|message| &message.text)
    }
}

impl Transition<'_> {
    pub(super) fn followed_up(&mut self, onto: Option<Rebase>) {
        let run = &mut *self.run;
        run.idle_repairs = 0;
        if let Some(Rebase { base, head }) = onto {
            self.step.records.push(Record::FollowUp { round: run.round, head: head.clone() });
            run.follow_up = Some(run.round);
            run.base = Some(base);
            run.head = Some(head);
            run.landing = None;
            run.plan = None;
            run.candidate = None;
            run.findings.clear();
            run.reproductions.clear();
            run.concerns.clear();
            for role in run.roles.values_mut() {
                role.last_report = None;
                role.activation = None;
            }
        }
        self.implement();
    }
}
