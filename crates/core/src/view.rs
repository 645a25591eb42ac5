//! The one view of a run that status, the dashboard, the Supervisor API and the parent Pi all read.

use crate::manifest::Manifest;
use crate::roles::RoleId;
use crate::stored::form;
use crate::workflow::{Block, Event, Handoff, Link, Next, NextCommand, Reason, Role, Run, State, Status};
use serde::{Deserialize, Serialize};

/// How many of the latest events a view carries.
pub const RECENT_EVENTS: usize = 24;

/// What changes while a run goes on. The broker sends it to observers; the store can rebuild it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Live {
    #[serde(with = "form")]
    pub run: Run,
    #[serde(rename = "standing", with = "form")]
    pub status: Status,
    /// Oldest first.
    #[serde(with = "form")]
    pub recent: Vec<Event>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunView {
    pub manifest: Manifest,
    pub run: Run,
    pub status: Status,
    pub recent: Vec<Event>,
    /// Whether its supervisor is running.
    pub running: bool,
    /// Whether the worktree is still the approved tree; absent if nobody looked, or there is no such tree.
    pub approval_current: Option<bool>,
    /// Its short id, if a later run has taken its name and somebody looked.
    pub alias: Option<String>,
    /// Why `land` would not take this approval, if nothing has been committed since.
    pub land_refusal: Option<agents_base::Error>,
}

impl RunView {
    pub fn new(manifest: Manifest, live: Live, running: bool) -> Self {
        Self {
            manifest,
            run: live.run,
            status: live.status,
            recent: live.recent,
            running,
            approval_current: None,
            alias: None,
            land_refusal: None,
        }
    }

    /// What names this very run in a command.
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or(self.manifest.plan.session.as_str())
    }

    pub fn approved_tree(&self) -> Option<&str> {
        self.run.approval.as_ref()?.tree.as_deref()
    }

    /// Takes note of the worktree's present tree, or of there being no worktree any more.
    pub fn compare_worktree(&mut self, tree: Option<&str>) {
        let Some(approved) = self.approved_tree().filter(|_| self.manifest.plan.reviewed_commit().is_none()) else {
            return;
        };
        let current = tree == Some(approved);
        self.approval_current = Some(current);
        if !current && !self.is_landed() && self.run.undone.is_none() {
            let session = &self.manifest.plan.session;
            let next = Next::on(NextCommand::Resume, session).confirmed();
            let explanation = "It was approved, but the files have changed since.";
            self.status = Status::waiting(self.status.state, Reason::ChangedSinceApproval, explanation, next);
        }
    }

    /// Approved, and not known to have changed since.
    pub fn is_approved(&self) -> bool {
        self.run.approval.is_some() && self.status.reason.is_none()
    }

    /// Whether `land` has committed the tree that is approved now.
    pub fn is_landed(&self) -> bool {
        self.run.landing.as_ref().is_some_and(|landing| Some(landing.tree.as_str()) == self.approved_tree())
    }

    /// Whether `tree` is what a review was given as commits.
    pub fn is_committed(&self, tree: &str) -> bool {
        self.run.candidate.as_ref().is_some_and(|candidate| candidate.committed.as_deref() == Some(tree))
    }

    pub fn has_change_to_land(&self) -> bool {
        self.approved_tree().is_some_and(|tree| Some(tree) != self.run.base.as_deref() && !self.is_committed(tree))
            && !self.is_landed()
    }

    /// Whether it has stopped moving, and no worker is still in the middle of something.
    pub fn is_at_rest(&self) -> bool {
        let is_busy =
            self.run.job.is_some() || self.run.is_answering() || self.run.roles.values().any(Role::is_at_work);
        !self.status.state.is_moving() && !is_busy
    }

    /// Whether it keeps other runs from writing in its checkout.
    pub fn holds_checkout(&self) -> bool {
        self.manifest.plan.writes() && !matches!(self.status.state, State::Ready | State::Stopped | State::Failed)
    }

    pub fn is_connected(&self, role: &Role) -> bool {
        self.running && role.link == Link::Connected
    }

    /// One word for what a role is doing.
    pub fn role_state(&self, id: &RoleId) -> &'static str {
        let role = &self.run.roles[id];
        match (&role.assignment, &role.link) {
            (Some(assignment), _) if assignment.state == Handoff::Uncertain => "uncertain",
            (_, Link::Unstarted | Link::Away { .. } | Link::Down { .. }) => "disconnected",
            _ if !self.running => "disconnected",
            (_, Link::Launching { .. }) if role.handover => "restarting",
            (_, Link::Launching { .. }) if role.generation > 1 => "recovering",
            (_, Link::Launching { .. }) => "starting",
            _ if role.inquiry.is_some() && !role.is_at_work() => "active",
            (None, Link::Connected) => "idle",
            _ if role.handover => "recovering",
            _ if role.dialog.is_some() => "waiting",
            (Some(assignment), Link::Connected) => match assignment.block {
                Some(Block::Stalled) if role.waits_for_model() => "active",
                None => "active",
                Some(Block::Stalled | Block::Silent) => "silent",
                Some(_) => "waiting",
            },
        }
    }

    pub fn why_not_approved(&self) -> agents_base::Error {
        let code = self.status.reason.map_or("not_approved", |reason| reason.as_str());
        agents_base::Error::refused(code, &self.status.explanation, self.status.next_hint(&self.manifest.plan))
    }
}
