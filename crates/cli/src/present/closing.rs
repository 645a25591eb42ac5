//! "Can I merge this?": what a person must know of a run that has stopped moving. Every screen tells it from here.

use super::fit::{Item, Section, Tone};
use super::{concerns, text};
use crate::output::terminal::{self, Style};
use agents_base::observation::Facts;
use agents_base::shell_policy::Protection;
use agents_base::{PROGRAM, Result};
use agents_core::concern::FullConcern;
use agents_core::prompt::patch::FileStat;
use agents_core::prompt::{Evidence, Texts, render};
use agents_core::report::{Report, Severity};
use agents_core::reproduction::{FullReproduction, ReproductionState};
use agents_core::roles::{Kind, RoleId};
use agents_core::view::RunView;
use agents_core::workflow::{Reason, State};
use agents_run::store::run_dir::RunDir;
use unicode_width::UnicodeWidthStr;

pub const OUTCOME: &str = "Outcome";
pub const FILES: &str = "Files";
pub const SUMMARY: &str = "Summary";
pub const CHECKS: &str = "Checks";
pub const SPENT: &str = "Spent";
pub const CONCERNS: &str = "Concerns";
/// The label of a pause's question or error.
pub const WAITS_ON: &str = "Waits on";
/// The reviewer's own claims, which nothing verified.
pub const REVIEWER: &str = "Reviewer";
const FINDINGS: &str = "Findings";
const LABEL: usize = 10;

pub struct Closing {
    pub title: String,
    headline: String,
    /// None is empty.
    pub sections: Vec<Section>,
    next: Option<String>,
    /// How to see what does not fit.
    in_full: String,
    /// Its findings are then what was asked for, and a terminal gets them all.
    only_reviews: bool,
}

impl Closing {
    /// For a verdict that is no run's.
    pub fn new(title: String, headline: String, sections: impl IntoIterator<Item = Section>, in_full: String) -> Self {
        let sections = sections.into_iter().filter(|section| !section.items.is_empty()).collect();
        Self { title, headline, sections, next: None, in_full, only_reviews: false }
    }

    pub fn of(dir: &RunDir, view: &RunView) -> Result<Self> {
        let (run, status) = (&view.run, &view.status);
        let evidence: Evidence = run.candidate.as_ref().map_or(Ok(Evidence::default()), |it| dir.json(&it.evidence))?;
        let latest = |role: RoleId| {
            let reported = run
                .roles
                .get(&role)
                .and_then(|role| role.last_report.as_ref())
                .filter(|reported| reported.kind != Kind::Plan);
            reported.map(|reported| dir.json::<Report>(&reported.digest)).transpose()
        };
        let (work, review) = (latest(RoleId::implementer())?, latest(RoleId::reviewer())?);
        let only_reviews = !view.manifest.plan.writes();
        let summary = if only_reviews { review.iter() } else { work.iter() };
        let left = work.iter().flat_map(|work| work.details.limitations.iter().map(Item::warning));
        let risks =
            work.iter().flat_map(|work| work.details.risks.iter().map(|risk| Item::plain(format!("Risk: {risk}"))));
        let spent = format!("{}, {}", text::spending(&run.usage()), text::span(run.moving_millis));
        let plan = &view.manifest.plan;
        let unguarded = plan.protection == Protection::None || (plan.writes() && plan.confinement().is_lacking());
        let sections = [
            Section::new(OUTCOME, 9, outcome(view)),
            Section::new(WAITS_ON, 9, waits_on(dir, view)?),
            Section::new(REVIEWER, 3, super::review::claims(dir, view)?),
            Section::new(FILES, 2, files(&evidence)),
            Section::new(SUMMARY, 2, summary.map(|report| Item::plain(&report.summary))),
            Section::new("Left", 2, left.chain(risks)),
            Section::new(CHECKS, 2, checks(view)),
            Section::new(
                "Evidence",
                if evidence.functions.is_some() { 3 } else { 1 },
                shown(view, &evidence).into_iter().chain(reproductions(dir, view)?),
            ),
            Section::new(CONCERNS, 4, concerns::in_full(dir, view)?.iter().map(concern)),
            Section::new(FINDINGS, if only_reviews { 100 } else { 2 }, findings(dir, view)?),
            Section::new("Guard", 1, unguarded.then(|| Item::warning(text::guard(plan)))),
            Section::new(SPENT, 1, [Item::plain(spent)]),
        ];
        Ok(Self {
            title: dir.title(view)?,
            headline: format!("{}: {}, round {}", view.manifest.plan.session, status.state, run.round),
            sections: sections.into_iter().filter(|section| !section.items.is_empty()).collect(),
            next: text::next(view).map(|next| format!("Next: {next}")),
            in_full: format!("{PROGRAM} report {}", view.name()),
            only_reviews,
        })
    }

    /// For standard output: it fits the terminal beside the next prompt, and 80 by 24 where there is none.
    pub fn for_terminal(&self) -> String {
        let (width, height) = terminal::size();
        let findings = self.sections.iter().filter(|section| self.only_reviews && section.label == FINDINGS);
        let more: usize =
            findings.map(|section| section.rows_wanted(width.min(110).saturating_sub(LABEL).max(LABEL))).sum();
        self.screen(width.min(110), height.max(24) - 2 + more, terminal::wants_colour())
    }

    /// As a block of Markdown, in which no text of a user's or a model's is markup.
    pub fn for_markdown(&self) -> String {
        agents_core::markdown::block(&self.screen(80, 20, false)).replacen('\n', "text\n", 1)
    }

    /// Inside a frame, on a terminal of 80 columns.
    pub fn for_dialog(&self) -> String {
        self.screen(76, 20, false)
    }

    fn screen(&self, width: usize, height: usize, colour: bool) -> String {
        let paint = |style: Style, words: &str| if colour { style.paint(words) } else { words.into() };
        let room = width.saturating_sub(LABEL).max(LABEL);
        // The command is never cut or broken, so that it can be copied.
        let fixed = 2 + self.next.as_ref().map_or(0, |next| next.width().div_ceil(width));
        let fit = |spare: usize| super::fit::sections(&self.sections, room, height.saturating_sub(fixed + spare));
        let is_cut = fit(0).iter().zip(&self.sections).any(|(rows, section)| rows.len() < section.rows_wanted(room));
        let mut lines = vec![
            paint(Style::Bold, &super::fit::one_row(&self.title, width)),
            super::fit::one_row(&self.headline, width),
        ];
        for (section, rows) in self.sections.iter().zip(fit(is_cut.into())) {
            let labels = std::iter::once(section.label).chain(std::iter::repeat(""));
            lines.extend(labels.zip(rows).map(|(label, (row, tone))| {
                paint(Style::Dim, &format!("{label:<LABEL$}")) + &paint(tone.style(), &row)
            }));
        }
        lines.extend(is_cut.then(|| paint(Style::Dim, &format!("In full: {}", self.in_full))));
        lines.extend(self.next.iter().map(|next| paint(Style::Cyan, next)));
        lines.join("\n")
    }
}

fn outcome(view: &RunView) -> Vec<Item> {
    let tone = match view.status.state {
        _ if view.is_approved() => Tone::Good,
        State::Failed | State::Uncertain => Tone::Bad,
        state if state.is_moving() => Tone::Plain,
        _ => Tone::Warning,
    };
    // What `status` sends a person to `report` for is on this screen.
    let shortened = view.status.explanation.split_once("; `report` shows").map(|(cause, _)| format!("{cause}."));
    let explanation = shortened.as_ref().unwrap_or(&view.status.explanation);
    let standing = match text::approval(view) {
        Some(approval) if view.status.state == State::Ready && view.is_approved() => {
            format!("{}: {approval}.", explanation.trim_end_matches('.'))
        }
        Some(approval) => format!("{explanation} Approval: {approval}."),
        None => explanation.clone(),
    };
    let refusal = view.land_refusal.iter().map(|refusal| {
        let first = refusal.message.lines().next().unwrap_or_default();
        Item::warning(format!("`land` was refused. {first} {}", refusal.hint))
    });
    [Item::new(standing, tone)].into_iter().chain(refusal).collect()
}

fn waits_on(dir: &RunDir, view: &RunView) -> Result<Vec<Item>> {
    if let (Some(Reason::Plan), Some(plan)) = (view.status.reason, &view.run.plan) {
        let Report { summary, details, .. } = dir.json(plan)?;
        let lists = [("Asks", details.open_questions), ("Will", details.intended_changes), ("Risk", details.risks)];
        let entries = lists.iter().flat_map(|(kind, list)| list.iter().map(move |entry| format!("{kind}: {entry}")));
        return Ok([summary].into_iter().chain(entries).map(Item::plain).collect());
    }
    let mut detail = super::waiting::detail(dir, view)?;
    if let Some(candidate) = view.run.candidate.as_ref().filter(|it| detail.is_none() && !it.is_reviewable()) {
        let output = dir.json::<Evidence>(&candidate.evidence)?.check_output.concat();
        let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
        let end = lines[lines.len().saturating_sub(3)..].iter().map(Item::plain);
        return Ok(end.filter(|_| !view.status.state.is_moving()).collect());
    }
    Ok(detail.take().iter().filter(|detail| !detail.trim().is_empty()).map(Item::warning).collect())
}

fn files(evidence: &Evidence) -> Vec<Item> {
    let Some(change) = &evidence.change else { return Vec::new() };
    if change.files.is_empty() {
        // Release 0.1 kept only git's own listing.
        let mut lines = change.stat.lines();
        let listed = lines.next_back().into_iter().chain(lines);
        return listed.chain(change.stat.is_empty().then_some("No file differs.")).map(Item::plain).collect();
    }
    let file = |FileStat { path, added, removed, binary }: &FileStat| {
        let count = if *binary { "binary".into() } else { format!("+{added} -{removed}") };
        // A path says most at its end.
        let end = agents_base::text::tail(path, 54);
        format!("{}{end} ({count})", if end == path { "" } else { "…" })
    };
    let total = change.total;
    let sum = format!("{}, +{} -{}", text::counted(total.files, "file"), total.added, total.removed);
    let sum = (total.files > 1).then_some(sum);
    let unlisted = total.files.checked_sub(change.files.len() as u64).filter(|count| *count > 0);
    let unlisted =
        unlisted.map(|count| Item { stands_for: count as usize, ..Item::plain(format!("and {count} more")) });
    sum.into_iter().chain(change.files.iter().map(file)).map(Item::plain).chain(unlisted).collect()
}

fn checks(view: &RunView) -> Vec<Item> {
    let Some(candidate) = &view.run.candidate else { return Vec::new() };
    let mut results: Vec<_> = candidate.checks.iter().collect();
    results.sort_by_key(|result| result.passed());
    let checked = results.iter().map(|result| {
        let command = agents_base::text::clip(&result.command, 40);
        Item::new(
            format!("{command}: {}", result.describe_with_counts()),
            if result.passed() { Tone::Good } else { Tone::Bad },
        )
    });
    checked.chain(results.is_empty().then(|| Item::warning("None was given, so nothing was run."))).collect()
}

fn shown(view: &RunView, evidence: &Evidence) -> Vec<Item> {
    let verdict = view.run.candidate.as_ref().and_then(|candidate| {
        let tone = if candidate.tests_detect_change? { Tone::Good } else { Tone::Warning };
        Some(Item::new(format!("The change's tests {}.", render::tests_verdict(candidate)?), tone))
    });
    let doubts = evidence.not_established.iter().map(|what| Item::plain(format!("Not established: {what}")));
    let is_off = !view.manifest.plan.checking.experiments;
    let otherwise = if is_off { "The experiments are turned off." } else { "No test was seen to detect the change." };
    let none = view.run.candidate.is_some() && verdict.is_none() && evidence.not_established.is_empty();
    let functions = evidence.functions.iter().map(|functions| {
        let tone = functions.is_good().map_or(Tone::Plain, |is_good| if is_good { Tone::Good } else { Tone::Warning });
        Item::new(functions.describe(), tone)
    });
    verdict
        .into_iter()
        .chain(functions)
        .chain(doubts)
        .chain(none.then(|| Item::plain(otherwise)))
        .chain(evidence.copies.iter().map(Item::plain))
        .collect()
}

/// One that still fails is among the concerns.
fn reproductions(dir: &RunDir, view: &RunView) -> Result<Vec<Item>> {
    let tried = view.run.reproductions_in_full(dir)?;
    let item = |tried: &FullReproduction| match tried.state {
        ReproductionState::Reproduced => None,
        ReproductionState::Mended => Some(Item::new(tried.sentence(), Tone::Good)),
        ReproductionState::NotReproduced => Some(Item::plain(tried.sentence())),
    };
    Ok(tried.iter().filter_map(item).collect())
}

pub(super) fn concern(concern: &FullConcern) -> Item {
    let (answer, tone) = match concern.waived_by {
        Some(by) => (format!(", waived by the {by}"), Tone::Warning),
        None if concern.blocking => (", NOT waived".into(), Tone::Bad),
        None => (String::new(), Tone::Plain),
    };
    let facts = Facts { summary: concern.summary.clone(), paths: concern.paths.clone(), tests: concern.tests.clone() };
    let item = Item::new(format!("{} {}{answer}: {}", concern.id, concern.code, facts.in_brief()), tone);
    Item { more: concern.reason.as_ref().map(|reason| format!("Because: {reason}")), ..item }
}

/// The reviewer's. With no implementer to act on them, the specialists' too.
fn findings(dir: &RunDir, view: &RunView) -> Result<Vec<Item>> {
    let mut open = super::findings::open(dir, view)?;
    open.retain(|found| found.role.is_reviewer() || !view.manifest.plan.writes());
    let tone = |severity| if severity <= Severity::High { Tone::Bad } else { Tone::Plain };
    Ok(open.iter().map(|found| Item::new(found.in_brief(), tone(found.severity))).collect())
}
