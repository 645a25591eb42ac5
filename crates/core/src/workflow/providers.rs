//! What follows a failed model call: another try, a wait, the backup model, or a person.

use super::*;
use crate::provider::{Failure, Trouble};
use agents_base::ids::Digest;
use agents_base::limits::{LIMIT_MARGIN_MILLIS, LIMIT_RETRY_MILLIS, PROVIDER_BACKOFF_MILLIS};

impl Transition<'_> {
    /// Pi's own retries are behind it.
    pub(super) fn call_failed(&mut self, id: &RoleId, failure: Failure, text: Digest) {
        self.event("worker_settled", "provider_error", Some(id));
        let (now, plan, round) = (self.now, self.plan, self.run.round);
        let Failure { trouble, status, resets_at } = failure;
        let role = self.role(id);
        let Some(assignment) = &mut role.assignment else { return };
        let is_replaceable = !id.is_custom() && (trouble.can_pass() || trouble.is_limit());
        if let Some(to) = plan.backup_model.clone().filter(|to| is_replaceable && role.model.as_ref() != Some(to)) {
            assignment.forget_setbacks();
            let from = role.model.replace(to.clone());
            self.step.records.push(Record::Takeover { round, role: id.clone(), from, to, cause: trouble });
            self.event("backup_model", trouble.as_str(), Some(id));
            return self.launch(id);
        }
        let retry_at = assignment.next_try(failure, plan.limit_wait_seconds, now);
        assignment.block = Some(Block::Provider { status, text, retry_at, trouble: Some(trouble), resets_at });
    }
}

impl Assignment {
    fn next_try(&mut self, failure: Failure, limit_wait_seconds: Option<u64>, now: u64) -> Option<u64> {
        let lifts_at = failure.resets_at.filter(|at| *at > now).map(|at| at + LIMIT_MARGIN_MILLIS);
        let backoff = PROVIDER_BACKOFF_MILLIS.get(self.retries).map(|wait| now + wait);
        self.retries += 1;
        if failure.trouble.can_pass() && backoff.is_some() {
            return backoff.max(lifts_at);
        }
        let most = limit_wait_seconds.filter(|_| failure.trouble.is_limit())?;
        let give_up_at = self.limited_since.get_or_insert(now).saturating_add(most * 1000);
        match lifts_at {
            Some(at) => (at <= give_up_at + LIMIT_MARGIN_MILLIS).then_some(at),
            // An end that has just passed means that the provider's clock is behind ours.
            None => {
                let soon = backoff.filter(|_| failure.resets_at.is_some());
                (now < give_up_at).then(|| soon.unwrap_or(now + LIMIT_RETRY_MILLIS).min(give_up_at))
            }
        }
    }
}

impl Trouble {
    /// Its reason, and the words that complete "The provider of the reviewer …".
    pub(super) fn describe(self) -> (Reason, &'static str) {
        match self {
            Self::BadKey => (Reason::ProviderAuth, "refused the key; export a good one, or use /login in Pi"),
            Self::SignInExpired => (Reason::ProviderAuth, "needs a new sign-in; use /login in Pi"),
            Self::RateLimit => (Reason::ProviderRateLimit, "is limiting requests"),
            Self::UsageLimit => (Reason::ProviderUsageLimit, "says that the plan's limit, quota or credit is used up"),
            Self::Outage => (Reason::ProviderUnavailable, "is failing or out of reach"),
            Self::Refusal => (Reason::ProviderRejected, "refused to answer; reword the request"),
            Self::UnsupportedModel => (Reason::ProviderRejected, "does not offer this model to your account"),
            Self::Overflow => {
                (Reason::ProviderRejected, "cannot fit the request, even compacted, in this model's context")
            }
            Self::TooLarge => (Reason::ProviderRejected, "takes no request of this size from your account"),
            Self::Rejected => (Reason::ProviderRejected, "rejected the request"),
        }
    }
}
