//! The closing screen as the body of a pull request. It is for other people, so it leaves out what only the person
//! who ran it needs: the state of their files, the cost and the next command.

use super::closing::{CHECKS, Closing, FILES, OUTCOME, REVIEWER, SPENT, SUMMARY};
use super::fit::{Item, Section};
use agents_base::Result;
use agents_base::gate::CheckResult;
use agents_base::text::clip;
use agents_core::markdown;
use agents_core::view::RunView;
use agents_run::store::run_dir::RunDir;

/// With these, the receipt at the end stays within GitHub's limit.
const ITEMS: usize = 20;
const ITEM_BYTES: usize = 500;

pub fn body(dir: &RunDir, view: &RunView) -> Result<String> {
    let closing = Closing::of(dir, view)?;
    let (summary, sections): (Vec<_>, Vec<_>) = closing.sections.iter().partition(|section| section.label == SUMMARY);
    let summary = summary.iter().flat_map(|section| &section.items);
    let mut parts: Vec<_> = summary.map(|item| markdown::quote(&item.text)).collect();
    let checks = view.run.candidate.as_ref().map_or(&[][..], |candidate| &candidate.checks);
    for Section { label, items, .. } in sections.into_iter().filter(|it| ![OUTCOME, SPENT].contains(&it.label)) {
        let lines: Vec<_> = match *label {
            CHECKS if !checks.is_empty() => checks.iter().map(check).collect(),
            _ => items.iter().take(ITEMS).map(|item| line(item, *label == FILES)).collect(),
        };
        let more: usize = items.iter().skip(lines.len()).map(|item| item.stands_for).sum();
        let more = if more > 0 { format!("\n- and {more} more") } else { String::new() };
        let label = if *label == REVIEWER { "What the reviewing model claims, unverified" } else { label };
        parts.push(format!("## {label}\n\n- {}{more}", lines.join("\n- ")));
    }
    parts.extend(view.run.approval.iter().map(|approval| {
        format!(
            "## Receipt\n\nA model wrote this change, and a separate reviewing model approved it in round {}.\n\n- Tree: `{}`\n- Receipt: `sha256:{}`",
            approval.round,
            approval.tree.as_deref().unwrap_or("none"),
            approval.receipt
        )
    }));
    Ok(parts.join("\n\n"))
}

fn check(result: &CheckResult) -> String {
    format!("{} {}", markdown::code(&clip(&result.command, ITEM_BYTES)), result.describe_with_counts())
}

fn line(item: &Item, is_path: bool) -> String {
    let escape = if is_path { markdown::code } else { markdown::line };
    let parts = [Some(&item.text), item.more.as_ref()].into_iter().flatten();
    parts.map(|text| escape(&clip(text, ITEM_BYTES))).collect::<Vec<_>>().join("\n  - ")
}
