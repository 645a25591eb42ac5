//! What `land --pr` says before the commit, and does after it.

use crate::land::contents::Contents;
use crate::land::pull_request::{Destination, PullRequest, Text};
use crate::land::target::{Branch, SideBranch};
use crate::land::{Approved, side_branch};
use crate::person::Person;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::manifest::Brief;
use agents_core::texts::Texts;
use agents_core::view::RunView;
use agents_core::workflow::Record;
use agents_git::snapshot::Checkout;

pub struct Push {
    destination: Destination,
    side: SideBranch,
    /// Of all the run's approvals.
    receipts: Vec<String>,
    /// The user's commits that the remote lacks, and would get.
    also_going: Vec<String>,
}

/// What a pull request's body is written from, beside the run.
pub struct Offer {
    pub contents: Contents,
    /// Those of the run's approvals, by which its own commits are told from others.
    pub receipts: Vec<String>,
    /// The rounds up to this one were merged through an earlier pull request.
    pub after_round: u32,
    /// The issue that the task was, as this pull request must name it.
    pub closes: Option<String>,
}

impl Push {
    pub fn of(dir: &RunDir, approved: &Approved, checkout: &Checkout, branch: &Branch) -> Result<Self> {
        let side = side_branch::behind(dir, branch)?;
        let destination = Destination::of(&checkout.root, branch.describe(), side.from.as_deref())?;
        let receipt = |record| match record {
            Record::Approval(approval) => Some(approval.receipt.to_string()),
            _ => None,
        };
        let receipts: Vec<_> = Database::read(&dir.database(), Database::history)?
            .into_iter()
            .filter_map(receipt)
            .chain([approved.receipt.to_string()])
            .collect();
        let also_going = branch.commit.as_ref().map(|tip| destination.also_going(tip, &receipts)).transpose()?;
        Ok(Self { destination, side, receipts, also_going: also_going.unwrap_or_default() })
    }

    /// For the branch once it is at `tip`.
    pub fn offer(&self, dir: &RunDir, view: &RunView, checkout: &Checkout, tip: &str) -> Result<Offer> {
        let began_on = || view.manifest.workspace.repository.as_ref()?.head.clone();
        let base = self.destination.fetched_base().or_else(began_on);
        let issue = dir.json::<Brief>(&view.manifest.brief)?.issue.filter(|_| self.side.after_round == 0);
        let closes = issue.map(|issue| match issue.is_the_projects || self.destination.is_in(&issue.repository) {
            true => format!("#{}", issue.number),
            false => format!("{}#{}", issue.repository, issue.number),
        });
        let contents = Contents::of(&checkout.root, base.as_deref(), tip)?;
        Ok(Offer { contents, receipts: self.receipts.clone(), after_round: self.side.after_round, closes })
    }

    pub fn action(&self) -> String {
        format!("push {} to {} and open a pull request", self.destination.branch, self.destination.remote)
    }

    pub fn warning(&self) -> String {
        let (count, remote) = (self.also_going.len(), &self.destination.remote);
        let listed: String = self.also_going.iter().take(20).map(|commit| format!("\n  {commit}")).collect();
        if count == 0 { listed } else { format!("Commits of yours that {remote} lacks go too ({count}):{listed}") }
    }

    pub fn carry_out(
        self,
        dir: &RunDir,
        tip: &str,
        text: &Text,
        person: &dyn Person,
    ) -> Result<(PullRequest, Option<Error>)> {
        if !person.is_asked() && !self.also_going.is_empty() {
            person.note(&format!("warning: {}", self.warning()));
        }
        let (request, failure) = self.destination.publish(text, self.also_going);
        side_branch::update(dir, &self.destination.branch, |side| {
            side.pushed = request.pushed.then(|| tip.into()).or(side.pushed.take());
            side.url = request.url.clone().or(side.url.take());
        })?;
        Ok((request, failure))
    }
}
