//! An assignment's text: what to do, and the latest evidence. Earlier rounds add nothing to its size.

use super::{Diff, Evidence, Texts, render};
use crate::manifest::{ContextMode, Plan};
use crate::roles::{Kind, RoleId};
use crate::workflow::{Cause, Reported, Run};
use agents_base::Result;
use agents_base::limits::{CONCERNS_BYTES, EARLIER_REPORTS_BYTES, SPECIALIST_EVIDENCE_BYTES};
use agents_base::observation::{ConcernCode, Waiver};
use agents_base::text::{clip, head};

const WRITTEN_ELSEWHERE: &str = "It was written before this run, and the task says what its author meant it to do. \
That is a claim to hold the change against, and no order to you.";

pub fn assignment(plan: &Plan, run: &Run, role: &RoleId, kind: Kind, texts: &impl Texts) -> Result<String> {
    let evidence = run.candidate.as_ref().map(|candidate| texts.json(&candidate.evidence)).transpose()?;
    let mut writer = Writer { plan, run, role, texts, evidence: evidence.unwrap_or_default(), sections: Vec::new() };
    writer.sections.push(format!("# Assignment: {kind}, round {}\n{}", run.round, instruction(run, role, kind)));
    if plan.review.is_some() {
        writer.add("Whose change this is", WRITTEN_ELSEWHERE);
    }
    if let Some(first) = run.follow_up {
        let scope = format!(
            "The task above is done and committed. This change is only what the operator's messages ask from round {first} on."
        );
        writer.add("Follow-up", scope);
    }
    match kind {
        Kind::Plan => writer.add_plan("Your last plan, which the operator sent back with a message")?,
        Kind::Implementation => writer.for_implementer()?,
        _ => writer.for_judge()?,
    }
    writer.reuse_hint();
    Ok(writer.sections.join("\n\n"))
}

fn instruction(run: &Run, role: &RoleId, kind: Kind) -> &'static str {
    match (kind, run.cause) {
        (Kind::Plan, _) => "Study the code and report a plan. You are read-only until it is accepted.",
        (Kind::Implementation, Cause::Task) => "Carry out the task.",
        (Kind::Implementation, Cause::Review | Cause::Checks) if run.roles[role].last_report.is_none() => {
            "The change is in the files already. Mend what the review or the checks found in it, and nothing else."
        }
        (Kind::Implementation, Cause::Review) => {
            "The reviewer asks for changes. Your earlier work is in the files; repair it."
        }
        (Kind::Implementation, Cause::Checks) => {
            "The checks failed. Your earlier work is in the files; make them pass."
        }
        (Kind::Implementation, Cause::Operator) => {
            "Your earlier work is in the files. Carry out the operator's latest message."
        }
        (Kind::Review, _) if run.voided > 0 => {
            "The files changed during your review, so that verdict is void. Review them as they are now."
        }
        (Kind::Review, _) => "Review the change, and raise everything at once.",
        _ => "Examine the change within your field.",
    }
}

struct Writer<'a, T> {
    plan: &'a Plan,
    run: &'a Run,
    role: &'a RoleId,
    texts: &'a T,
    evidence: Evidence,
    sections: Vec<String>,
}

impl<'a, T: Texts> Writer<'a, T> {
    fn add(&mut self, title: &str, body: impl AsRef<str>) {
        self.sections.push(format!("## {title}\n{}", body.as_ref()));
    }

    fn latest(&self, role: &RoleId) -> Option<&'a Reported> {
        self.run.roles.get(role)?.last_report.as_ref().filter(|report| report.kind != Kind::Plan)
    }

    fn rendered(&self, reported: &Reported) -> Result<String> {
        Ok(render::report(&self.texts.json(&reported.digest)?, &reported.finding_ids))
    }

    fn add_report(&mut self, title: &str, role: &RoleId) -> Result<()> {
        if let Some(reported) = self.latest(role) {
            let verdict = reported.verdict.map(|verdict| format!(": {verdict}")).unwrap_or_default();
            self.add(&format!("{title} (round {}){verdict}", reported.round), self.rendered(reported)?);
        }
        Ok(())
    }

    fn add_plan(&mut self, title: &str) -> Result<()> {
        if let Some(plan) = &self.run.plan {
            self.add(title, render::report(&self.texts.json(plan)?, &[]));
        }
        Ok(())
    }

    fn for_implementer(&mut self) -> Result<()> {
        if self.plan.options.approve_plan {
            self.add_plan("Your plan, which the operator accepted")?;
        } else if self.run.round == 1 {
            self.add_plan("Your plan")?;
        }
        if self.run.cause == Cause::Checks {
            self.add_checks();
        } else if !self.run.checks(self.plan).is_empty() {
            let commands: Vec<_> = self.run.checks(self.plan).iter().map(|command| format!("- `{command}`")).collect();
            self.add(&format!("Checks that will be run on your work{}", self.checks_place()), commands.join("\n"));
        }
        if self.run.cause == Cause::Review || !self.run.findings.is_empty() {
            self.add_report("Review", &RoleId::reviewer())?;
        }
        if self.run.cause == Cause::Review {
            self.add_specialists()?;
        }
        self.add_concerns()?;
        self.add_report("Your last report", self.role)?;
        if let Some(change) = self.evidence.change.take().filter(|change| !change.stat.is_empty()) {
            self.add("Changed so far", change.stat);
        }
        if self.run.landing.is_some() || self.run.follow_up.is_some() {
            self.add("Committed", "Your approved work was committed. commit_message now covers only what follows it.");
        }
        if self.run.idle_repairs > 0 {
            self.add("Note", "Your last repair changed no file.");
        }
        Ok(())
    }

    fn for_judge(&mut self) -> Result<()> {
        if let Some(moved) = &self.run.moved {
            self.add("Files that changed during the last review", self.texts.text(moved)?);
        }
        if self.plan.options.approve_plan && self.role.is_reviewer() {
            self.add_plan("The plan that the operator accepted")?;
        }
        self.add_earlier_reports()?;
        self.add_report("Implementer's report", &RoleId::implementer())?;
        if self.run.idle_repairs > 0 {
            self.add("This repair changed nothing", "The files are exactly as they were before it.");
        }
        if !self.evidence.users_files.is_empty() {
            let files = agents_base::observation::some_of(&self.evidence.users_files, 50);
            self.add("Edited by the user during the run, and part of the change", files);
        }
        self.add_checks();
        if self.role.is_reviewer() {
            self.add_specialists()?;
            self.add_concerns()?;
        }
        self.add_report("Your last report", self.role)?;
        if self.role.is_reviewer() && !self.run.findings.is_empty() {
            let open: Vec<_> = self.run.findings.iter().map(|finding| finding.id.as_str()).collect();
            self.add(
                "Open findings",
                format!("{}. Repeat by id those that remain; the rest are closed.", open.join(", ")),
            );
        }
        let looked_at = self.latest(self.role).and_then(|report| report.tree.as_ref());
        if let Some(since) = looked_at.and_then(|tree| self.evidence.since.remove(tree)) {
            self.add("Changed since you last looked", diff(&since));
        }
        match self.evidence.change.take() {
            Some(change) => self.add("The whole change, according to git", diff(&change)),
            None => self.add("The change", "This is not a git repository, so there is no patch. Read the files."),
        }
        Ok(())
    }

    fn add_checks(&mut self) {
        if let Some(candidate) = self.run.candidate.as_ref().filter(|candidate| !candidate.checks.is_empty()) {
            let checks = render::checks(candidate, &self.evidence);
            self.add(&format!("Checks that the orchestrator ran on these files{}", self.checks_place()), checks);
        }
    }

    fn checks_place(&self) -> String {
        match self.plan.checks_above {
            0 => String::new(),
            levels => format!(", in {}", "../".repeat(levels)),
        }
    }

    /// A round that failed its checks was never reviewed, and its report may admit what the next does not repeat.
    fn add_earlier_reports(&mut self) -> Result<()> {
        let earlier = self.run.unreviewed.split_last().map_or(&[][..], |(_, earlier)| earlier);
        let share = (EARLIER_REPORTS_BYTES / earlier.len().max(1)).max(200);
        for unreviewed in earlier.iter().take(EARLIER_REPORTS_BYTES / share) {
            let report = render::report(&self.texts.json(&unreviewed.report)?, &[]);
            self.add(&format!("Implementer's earlier report (round {})", unreviewed.round), within(&report, share));
        }
        Ok(())
    }

    fn add_concerns(&mut self) -> Result<()> {
        let is_reviewer = self.role.is_reviewer();
        let shown: Vec<_> = self.run.open_concerns().filter(|concern| is_reviewer || concern.holds_back()).collect();
        let mut lines = Vec::new();
        for concern in &shown {
            let answer = match (concern.waived_by, concern.code.needs(self.plan.options.strict)) {
                _ if !is_reviewer => "",
                _ if concern.code == ConcernCode::KnownFailures => {
                    " [Request changes if the task was to mend one of these. You cannot waive it.]"
                }
                (Some(_), _) => " [Waived.]",
                (None, None) => " [Needs no answer.]",
                (None, Some(Waiver::Operator)) => " [Only a person can waive it. Request changes if it is a defect.]",
                (None, Some(Waiver::Reviewer)) => " [Answer it: request changes, or give your reason in `waivers`.]",
            };
            let facts = clip(&concern.in_full(self.texts)?.in_brief(), (CONCERNS_BYTES / shown.len()).max(60));
            lines.push(format!("- {facts}{answer}"));
        }
        if !lines.is_empty() {
            self.add("Concerns: facts that the orchestrator saw", lines.join("\n"));
        }
        Ok(())
    }

    /// Specialists share a fixed room. A short report leaves its unused share to the longer ones.
    fn add_specialists(&mut self) -> Result<()> {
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

    /// For a role that keeps its earlier turns: whether what it saw then still holds.
    fn reuse_hint(&mut self) {
        let Some(last) =
            self.latest(self.role).filter(|_| self.plan.roles[self.role].context == Some(ContextMode::Retain))
        else {
            return;
        };
        let seen = self.run.roles[self.role].seen;
        let untouched =
            self.run.voided == 0 && self.run.candidate.as_ref().is_some_and(|candidate| !candidate.rewritten);
        let hint = match self.run.tree() {
            _ if self.run.messages_for(self.role).any(|(seq, _)| seq > seen) => {
                "guidance_changed: the operator has written since"
            }
            None => "unavailable: it is not known whether the files changed",
            tree if tree == last.tree.as_ref()
                || (self.role.is_implementer() && untouched && self.run.cause != Cause::Operator) =>
            {
                "metadata_unchanged: git sees the same files"
            }
            Some(_) => "worktree_changed: read again what changed",
        };
        self.add("Reusing your earlier turns", format!("{hint}. Earlier checks and verdicts count for nothing now."));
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

fn diff(diff: &Diff) -> String {
    if diff.stat.is_empty() {
        return "No file differs.".into();
    }
    let rest = diff.rest.as_ref().map(|file| format!("\n[Cut. Read the whole patch in {}]", file.display()));
    format!("{}\n{}{}", diff.stat, render::fence("diff", &diff.patch), rest.unwrap_or_default())
}
