//! The story of a run as Markdown: the one place, beside `diff`, that shows its texts.

use super::closing::Closing;
use super::{concerns, text};
use agents_base::Result;
use agents_base::observation::Facts;
use agents_core::manifest::Brief;
use agents_core::markdown;
use agents_core::prompt::{Evidence, Texts, render};
use agents_core::report::{Report, Severity};
use agents_core::view::RunView;
use agents_core::workflow::{Record, Reported};
use agents_run::store::run_dir::RunDir;

/// The critical findings of the specialists who advised on the approved round.
pub fn overruled(dir: &RunDir, view: &RunView) -> Result<Vec<String>> {
    let Some(approval) = &view.run.approval else { return Ok(Vec::new()) };
    let reports = view.run.roles.values().filter_map(|role| role.last_report.as_ref());
    let mut findings = Vec::new();
    for reported in reports.filter(|report| report.role.is_specialist() && report.round == approval.round) {
        let critical = dir
            .json::<Report>(&reported.digest)?
            .details
            .findings
            .into_iter()
            .filter(|finding| finding.severity == Severity::Critical);
        findings.extend(critical.map(|finding| format!("{}: {}", reported.role, render::finding(&finding, None))));
    }
    Ok(findings)
}

pub fn markdown(dir: &RunDir, view: &RunView, history: &[Record]) -> Result<String> {
    let (plan, status) = (&view.manifest.plan, &view.status);
    let mut parts = vec![format!("# {}: {}", plan.session, status.state), Closing::of(dir, view)?.for_markdown()];
    let overruled = overruled(dir, view)?;
    if !overruled.is_empty() {
        let overruled: Vec<_> = overruled.iter().map(|finding| markdown::line(finding)).collect();
        parts.push(format!("## Approved over critical findings\n\n- {}", overruled.join("\n- ")));
    }
    let open = concerns::in_full(dir, view)?;
    parts.extend((!open.is_empty()).then(|| format!("## Concerns\n\n{}", concerns::list(&open))));
    if let Some(detail) = super::waiting::detail(dir, view)? {
        parts.push(format!("## What it waits on\n\n{}", markdown::quote(&detail)));
    }
    parts.push(format!("## Task\n\n{}", markdown::quote(&dir.json::<Brief>(&view.manifest.brief)?.task)));
    for round in history.chunk_by(|one, next| one.round() == next.round()) {
        parts.push(format!("## Round {}", round[0].round()));
        for record in round {
            parts.extend(section(dir, record)?);
        }
    }
    let roles = view.run.roles.iter().map(|(id, role)| format!("\n- {id}: {}", text::spending(&role.usage)));
    parts.push(format!(
        "## Usage, as the providers reported it\n\n{}\n{}",
        text::spending(&view.run.usage()),
        roles.collect::<String>()
    ));
    Ok(parts.join("\n\n"))
}

pub fn one_report(dir: &RunDir, reported: &Reported) -> Result<String> {
    let verdict = reported.verdict.map_or(reported.kind.as_str(), |verdict| verdict.as_str());
    let body = render::report_in(&render::ESCAPED, &dir.json(&reported.digest)?, &reported.finding_ids);
    Ok(format!("### {}: {verdict}\n\n{body}", reported.role))
}

fn section(dir: &RunDir, record: &Record) -> Result<Option<String>> {
    Ok(Some(match record {
        Record::Report(reported) => {
            format!("{}\n\nUsage: {}.", one_report(dir, reported)?, text::spending(&reported.usage))
        }
        Record::Candidate { candidate, unchanged, .. } => {
            let evidence: Evidence = dir.json(&candidate.evidence)?;
            let change = candidate.tree.as_ref().zip(evidence.change.as_ref()).map(|(tree, change)| {
                let stat =
                    if change.stat.is_empty() { "No file differs.".into() } else { markdown::block(&change.stat) };
                let note = if *unchanged { "\n\nThis repair changed nothing." } else { "" };
                format!("### The change so far, according to git (tree {})\n\n{stat}{note}", text::short(tree))
            });
            let checks = render::checks_in(&render::ESCAPED, candidate, &evidence);
            let checks = (!checks.is_empty()).then(|| format!("### Checks that the orchestrator ran\n\n{checks}"));
            let seen = candidate.observed.iter().map(|seen| {
                Ok(format!("\n- {}: {}", seen.code, markdown::line(&dir.json::<Facts>(&seen.facts)?.in_brief())))
            });
            let seen = Some(seen.collect::<Result<String>>()?).filter(|seen| !seen.is_empty());
            let seen = seen.map(|seen| format!("### What the orchestrator saw\n{seen}"));
            return Ok([change, checks, seen].into_iter().flatten().reduce(|above, part| format!("{above}\n\n{part}")));
        }
        Record::Activation { activation, .. } if activation.rule.runs() => return Ok(None),
        Record::Activation { role, activation } => format!("### {role}: skipped\n\nRule {}.", activation.rule.id(role)),
        Record::Reproduced { tried, .. } => {
            let mut parts = vec!["### Reproducers that the orchestrator ran".into()];
            for (full, output) in tried.iter().map(|it| it.in_full(dir)).collect::<Result<Vec<_>>>()?.iter().flatten() {
                parts.extend([
                    markdown::line(&full.sentence()),
                    markdown::block(&format!("$ {}\n{output}", full.command)),
                ]);
            }
            parts.join("\n\n")
        }
        Record::Void { paths, .. } => {
            let names = paths.as_ref().map(|paths| dir.text(paths)).transpose()?.unwrap_or("the files".into());
            format!("That verdict is void: {} changed during the review.", markdown::line(&names))
        }
        Record::Question { role, text, .. } => format!("### {role} asked\n\n{}", markdown::quote(&dir.text(text)?)),
        Record::Declined { role, title, .. } => format!(
            "### A dialog for {role} was declined\n\nOne of your Pi extensions asked, and there was no screen to ask on.\n\n{}",
            markdown::quote(&dir.text(title)?)
        ),
        Record::Takeover { role, from, to, cause, .. } => {
            format!("### {to} took over as {role}\n\nFrom {}, because of: {cause}.", text::or_dash(from.as_ref()))
        }
        Record::Reply { role, question, answer, failed, .. } => format!(
            "### Question to {role}\n\n{}\n\n{}\n\n{}",
            markdown::quote(&dir.text(question)?),
            if *failed { "It gave no answer:" } else { "Its answer:" },
            markdown::quote(&dir.text(answer)?)
        ),
        Record::FollowUp { head, .. } => {
            format!("The rounds above were landed. This follow-up starts from commit {}.", text::short(head))
        }
        Record::Message(message) => {
            format!("### Message to {}\n\n{}", message.role, markdown::quote(&dir.text(&message.text)?))
        }
        Record::Approval(approval) => format!("Approved. Receipt: {}", dir.receipt_path(&approval.receipt).display()),
    }))
}
