//! What a parent Pi's model is told about a run: where it stands and each role's latest report, bounded.

use super::closing::Closing;
use super::{concerns, report, text};
use agents_base::limits::{BRIEFING_BYTES, KIB};
use agents_base::text::clip;
use agents_base::{PROGRAM, Result};
use agents_core::observer;
use agents_core::prompt::{Evidence, Texts, render};
use agents_core::view::RunView;
use agents_run::store::run_dir::RunDir;

/// Kept free for the closing sentences.
const CLOSING_BYTES: usize = 2 * KIB;
const DETAIL_BYTES: usize = 8 * KIB;

/// The text, and the names of what was left out of it.
pub fn briefing(dir: &RunDir, view: &RunView) -> Result<(String, Vec<String>)> {
    let (plan, run, status) = (&view.manifest.plan, &view.run, &view.status);
    let mut head = vec![format!("## {}: {}", plan.session, status.state), Closing::of(dir, view)?.for_markdown()];
    head.extend(text::next(view).map(|_| "The next step is the user's: that command, or /or-dashboard.".into()));
    if let Some(detail) = super::waiting::detail(dir, view)? {
        head.push(format!("### What it waits on\n\n{}", clip(&render::quote(&detail), DETAIL_BYTES)));
    }
    let open = concerns::in_full(dir, view)?;
    head.extend((!open.is_empty()).then(|| format!("### Concerns\n\n{}", clip(&concerns::list(&open), DETAIL_BYTES))));
    let mut sections = vec![("where it stands".into(), head.join("\n\n"))];
    let mut of_specialists = Vec::new();
    for reported in run.roles.values().filter_map(|role| role.last_report.as_ref()) {
        let age =
            if reported.round == run.round { String::new() } else { format!("\n\n(From round {}.)", reported.round) };
        let section = (format!("the report of {}", reported.role), report::one_report(dir, reported)? + &age);
        if reported.role.is_specialist() { &mut of_specialists } else { &mut sections }.push(section);
    }
    if let Some(candidate) = &run.candidate {
        let evidence: Evidence = dir.json(&candidate.evidence)?;
        let checks = render::checks(candidate, &evidence);
        sections.extend(
            (!checks.is_empty() && !view.is_approved())
                .then(|| ("the checks".into(), format!("### Checks\n\n{checks}"))),
        );
    }
    let overruled = report::overruled(dir, view)?;
    if !overruled.is_empty() {
        let list = clip(&overruled.join("\n- "), DETAIL_BYTES);
        sections.push(("overruled findings".into(), format!("### Approved over critical findings\n\n- {list}")));
    }
    sections.extend(of_specialists);
    let (body, omitted) = observer::fit(sections, BRIEFING_BYTES - CLOSING_BYTES);
    let for_size =
        if omitted.is_empty() { String::new() } else { format!(" Left out for size: {}.", omitted.join(", ")) };
    let closing = format!(
        "Left out: the task, the patch and each role's earlier reports.{for_size} \
         `{PROGRAM} report {}` and /or-dashboard have all of it.",
        plan.session
    );
    Ok((body + &closing, omitted))
}
