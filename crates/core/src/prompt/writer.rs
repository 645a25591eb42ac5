//! Gathers the sections of one assignment, and writes those that hold the roles' reports.

use super::{Evidence, Texts, render};
use crate::manifest::Plan;
use crate::roles::{Kind, RoleId};
use crate::workflow::{Reported, Run};
use agents_base::Result;
use agents_base::limits::{EARLIER_REPORTS_BYTES, SPECIALIST_EVIDENCE_BYTES};
use agents_base::text::head;

pub(super) struct Writer<'a, T> {
    pub plan: &'a Plan,
    pub run: &'a Run,
    pub role: &'a RoleId,
    pub texts: &'a T,
    pub evidence: Evidence,
    pub sections: Vec<String>,
}

impl<'a, T: Texts> Writer<'a, T> {
    pub(super) fn add(&mut self, title: &str, body: impl AsRef<str>) {
        self.sections.push(format!("## {title}\n{}", body.as_ref()));
    }

    pub(super) fn latest(&self, role: &RoleId) -> Option<&'a Reported> {
        self.run.roles.get(role)?.last_report.as_ref().filter(|report| report.kind != Kind::Plan)
    }

    fn rendered(&self, reported: &Reported) -> Result<String> {
        Ok(render::report(&self.texts.json(&reported.digest)?, &reported.finding_ids))
    }

    pub(super) fn add_report(&mut self, title: &str, role: &RoleId) -> Result<()> {
        if let Some(reported) = self.latest(role) {
            let verdict = reported.verdict.map(|verdict| format!(": {verdict}")).unwrap_or_default();
            self.add(&format!("{title} (round {}){verdict}", reported.round), self.rendered(reported)?);
        }
        Ok(())
    }

    pub(super) fn add_plan(&mut self, title: &str) -> Result<()> {
        if let Some(plan) = &self.run.plan {
            self.add(title, render::report(&self.texts.json(plan)?, &[]));
        }
        Ok(())
    }

    /// A round that failed its checks was never reviewed, and its report may admit what the next does not repeat.
    pub(super) fn add_earlier_reports(&mut self) -> Result<()> {
        let earlier = self.run.unreviewed.split_last().map_or(&[][..], |(_, earlier)| earlier);
        let share = (EARLIER_REPORTS_BYTES / earlier.len().max(1)).max(200);
        for unreviewed in earlier.iter().take(EARLIER_REPORTS_BYTES / share) {
            let report = render::report(&self.texts.json(&unreviewed.report)?, &[]);
            self.add(
                &format!("What the implementer claimed earlier (round {})", unreviewed.round),
                within(&report, share),
            );
        }
        Ok(())
    }

    /// Specialists share a fixed room. A short report leaves its unused share to the longer ones.
    pub(super) fn add_specialists(&mut self) -> Result<()> {
        let mut reports = Vec::new();
        for (id, role) in &self.run.roles {
            match (role.activation, self.latest(id)) {
                (Some(activation), _) if !activation.rule.runs() && self.role.is_reviewer() => {
                    self.add(&format!("Specialist {id}: skipped"), format!("Rule {}.", activation.rule.id(id)));
                }
                (Some(activation), Some(reported)) if activation.rule.runs() => {
                    reports.push((reported, self.rendered(reported)?))
                }
                _ => {}
            }
        }
        reports.sort_by_key(|(_, body)| body.len());
        let mut room = SPECIALIST_EVIDENCE_BYTES;
        for (left, (reported, body)) in (1..=reports.len()).rev().zip(&reports) {
            let shown = within(body, room / left);
            room -= shown.len().min(room);
            let verdict = reported.verdict.map(|verdict| format!(": {verdict}")).unwrap_or_default();
            self.add(&format!("Advice from {}{verdict}", reported.role), shown);
        }
        Ok(())
    }
}

/// A report within `bytes`. Its summary gives way first, so that its gravest findings stay.
fn within(report: &str, bytes: usize) -> String {
    if report.len() <= bytes {
        return report.into();
    }
    let (summary, lists) = report.split_once("\n\n").unwrap_or((report, ""));
    let summary = head(summary, (bytes / 3).max(bytes.saturating_sub(lists.len())));
    let lists = head(lists, bytes - summary.len());
    format!("{summary}\n\n{lists}\n[Cut: {} bytes left out.]", report.len() - summary.len() - lists.len())
}
