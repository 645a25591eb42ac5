//! What `land --pr` says before the commit, and does after it.

use crate::land::pull_request::{Destination, PullRequest};
use crate::land::target::Branch;
use crate::land::{Approved, side_branch};
use crate::person::Person;
use crate::store::database::Database;
use crate::store::run_dir::RunDir;
use agents_base::{Error, Result};
use agents_core::workflow::Record;
use agents_git::snapshot::Checkout;

pub struct Push {
    destination: Destination,
    /// The user's commits that the remote lacks, and would get.
    also_going: Vec<String>,
}

impl Push {
    pub fn of(dir: &RunDir, approved: &Approved, checkout: &Checkout, branch: &Branch) -> Result<Self> {
        let from = side_branch::started_from(dir, branch)?;
        let destination = Destination::of(&checkout.root, branch.describe(), from.as_deref())?;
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
        Ok(Self { destination, also_going: also_going.unwrap_or_default() })
    }

    pub fn action(&self) -> String {
        format!("push {} to {} and open a pull request", self.destination.branch, self.destination.remote)
    }

    pub fn warning(&self) -> String {
        let (count, remote) = (self.also_going.len(), &self.destination.remote);
        let listed: String = self.also_going.iter().take(20).map(|commit| format!("\n  {commit}")).collect();
        if count == 0 { listed } else { format!("Commits of yours that {remote} lacks go too ({count}):{listed}") }
    }

    pub fn carry_out(self, dir: &RunDir, title: &str, body: &str, person: &dyn Person) -> (PullRequest, Option<Error>) {
        if !person.is_asked() && !self.also_going.is_empty() {
            person.note(&format!("warning: {}", self.warning()));
        }
        self.destination.publish(title, body, &dir.path.join("pull-request.md"), self.also_going)
    }
}
