//! The body of a pull request: the task, all that the branch holds, and the closing screen's evidence. It is for other
//! people, so it leaves out what only the person who ran it needs: the state of their files, the cost and the next
//! command.

use super::closing::{CHECKS, Closing, FILES, OUTCOME, REVIEWER, SPENT, SUMMARY};
use super::fit::{Item, Section};
use super::text::{counted, short};
use agents_base::Result;
use agents_base::gate::CheckResult;
use agents_base::text::clip;
use agents_core::manifest::Brief;
use agents_core::prompt::patch::FileStat;
use agents_core::report::Report;
use agents_core::roles::Kind;
use agents_core::texts::Texts;
use agents_core::view::RunView;
use agents_core::workflow::Record;
use agents_core::{commit, markdown};
use agents_run::delivery::Offer;
use agents_run::land::contents::Commit;
use agents_run::store::database::Database;
use agents_run::store::run_dir::RunDir;

/// With these, the receipt at the end stays within GitHub's limit.
const ITEMS: usize = 20;
const ITEM_BYTES: usize = 500;
const TASK_BYTES: usize = 4000;
const ACCOUNTS_BYTES: usize = 8000;

pub fn body(dir: &RunDir, view: &RunView, offer: &Offer) -> Result<String> {
    let mut parts: Vec<_> = offer.closes.iter().map(|issue| format!("Closes {issue}")).collect();
    parts.push(format!("## Task\n\n{}", markdown::quote(&task(dir, view, offer)?)));
    parts.extend(accounts(dir, view, offer)?);
    parts.push(list(FILES, offer.contents.files.iter().map(file)));
    let commits = &offer.contents.commits;
    parts.extend((commits.len() > 1).then(|| list("Commits", commits.iter().map(|it| describe(it, offer)))));
    let checks = view.run.candidate.as_ref().map_or(&[][..], |candidate| &candidate.checks);
    let sections = Closing::of(dir, view)?.sections;
    for Section { label, items, .. } in
        sections.iter().filter(|it| ![OUTCOME, SUMMARY, FILES, SPENT].contains(&it.label))
    {
        parts.push(match *label {
            CHECKS if !checks.is_empty() => list(label, checks.iter().map(check)),
            REVIEWER => list("What the reviewing model claims, unverified", items.iter().map(line)),
            _ => list(label, items.iter().map(line)),
        });
    }
    parts.extend(receipt(view, offer));
    Ok(parts.join("\n\n"))
}

fn list(title: &str, lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = lines.len().checked_sub(ITEMS).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    format!("## {title}\n\n- {}", lines.take(ITEMS).chain(more).collect::<Vec<_>>().join("\n- "))
}

/// An issue has a page of its own, so its title is enough.
fn task(dir: &RunDir, view: &RunView, offer: &Offer) -> Result<String> {
    let mut asks = view.run.messages.iter().filter(|sent| sent.role.is_implementer() && sent.round > offer.after_round);
    let text = match (asks.next().filter(|_| offer.after_round > 0), dir.json::<Brief>(&view.manifest.brief)?) {
        (Some(follow_up), _) => dir.text(&follow_up.text)?,
        (None, Brief { task, issue: Some(_), .. }) => commit::title(&task),
        (None, brief) => brief.task,
    };
    Ok(clip(&text, TASK_BYTES))
}

/// What the implementer said of each round, since each tells only of its own.
fn accounts(dir: &RunDir, view: &RunView, offer: &Offer) -> Result<Option<String>> {
    let history = Database::read(&dir.database(), Database::history)?;
    let reports = history.iter().filter_map(Record::report).filter(|it| it.kind == Kind::Implementation);
    let reports: Vec<_> = reports.filter(|it| (offer.after_round + 1..=view.run.round).contains(&it.round)).collect();
    let mut accounts = Vec::new();
    for reported in &reports {
        let summary = clip(&dir.json::<Report>(&reported.digest)?.summary, ACCOUNTS_BYTES / reports.len());
        let round = if reports.len() > 1 { format!("Round {}:\n", reported.round) } else { String::new() };
        accounts.push(round + &markdown::quote(&summary));
    }
    Ok((!accounts.is_empty())
        .then(|| format!("## What the implementing model says it did\n\n{}", accounts.join("\n\n"))))
}

fn file(FileStat { path, added, removed, binary }: &FileStat) -> String {
    let count = if *binary { "binary".into() } else { format!("+{added} -{removed}") };
    format!("{} ({count})", markdown::code(&clip(path, ITEM_BYTES)))
}

fn describe(Commit { id, subject, receipt, waived }: &Commit, offer: &Offer) -> String {
    let standing = match offer.receipts.contains(receipt) {
        true if waived.is_empty() => "approved".into(),
        true => format!("approved, with concerns waived: {}", markdown::line(&clip(waived, ITEM_BYTES))),
        false => "not made by this run".into(),
    };
    format!("{} {} ({standing})", short(id), markdown::line(&clip(subject, ITEM_BYTES)))
}

fn receipt(view: &RunView, offer: &Offer) -> Option<String> {
    let (approval, commits) = (view.run.approval.as_ref()?, &offer.contents.commits);
    let others = commits.iter().filter(|commit| !offer.receipts.contains(&commit.receipt)).count();
    let mut claims = vec![match view.manifest.plan.review {
        None => format!(
            "A model wrote this change, and a separate reviewing model approved it in round {}.",
            approval.round
        ),
        Some(_) => format!("A reviewing model approved this change in round {}.", approval.round),
    }];
    if others > 0 && view.manifest.plan.review.is_none() {
        claims.push(format!(
            "The run neither made nor reviewed {} on this branch.",
            counted(others as u64, "other commit")
        ));
    }
    if commits.len() - others > 1 {
        claims.push("The checks, the evidence and the reviewer's claims are those of that round.".into());
    }
    let tree = approval.tree.as_deref().unwrap_or("none");
    Some(format!("## Receipt\n\n{}\n\n- Tree: `{tree}`\n- Receipt: `sha256:{}`", claims.join(" "), approval.receipt))
}

fn check(result: &CheckResult) -> String {
    format!("{} {}", markdown::code(&clip(&result.command, ITEM_BYTES)), result.describe_with_counts())
}

fn line(item: &Item) -> String {
    let parts = [Some(&item.text), item.more.as_ref()].into_iter().flatten();
    parts.map(|text| markdown::line(&clip(text, ITEM_BYTES))).collect::<Vec<_>>().join("\n  - ")
}
