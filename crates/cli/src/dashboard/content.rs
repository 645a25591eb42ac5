//! What the dashboard has to say at a given width, and how much each part matters.

use crate::present::closing::{self, Closing};
use crate::present::fit::{Section, Tone, one_row, wrap};
use crate::present::{concerns, progress, text};
use agents_base::text::{one_line, printable};
use agents_core::duration::spell_seconds;
use agents_core::report::Severity;
use agents_core::roles::{Kind, RoleId};
use agents_core::view::RunView;
use agents_core::workflow::State;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};

/// In the order in which parts are given room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    MainRole,
    Header,
    Next,
    Why,
    WaitsOn,
    Approval,
    Concern,
    Figures,
    BusySpecialist,
    Story,
    IdleSpecialist,
    Event,
}

/// Shown whole or not at all.
pub struct Part {
    pub rank: Rank,
    pub lines: Vec<Line<'static>>,
}

const SHORT_NAME: usize = "implementer".len();
/// What a role's row needs beside its name, up to the cost.
const ROLE_FIGURES: usize = 54;
const STORY_ROWS: usize = 3;
const LABEL: usize = "Approval ".len();

/// The parts from top to bottom.
pub fn of(view: &RunView, closing: Option<&Closing>, zone: &jiff::tz::TimeZone, width: usize) -> Vec<Part> {
    let status = &view.status;
    let fact = |rank, label, words: String, colour| Part { rank, lines: labelled(label, &words, colour, width) };
    let mut parts = vec![Part { rank: Rank::Header, lines: vec![header(view, width)] }];
    let title = closing.map(|closing| Line::from(one_row(&closing.title, width).bold()));
    parts.extend(title.map(|title| Part { rank: Rank::Story, lines: vec![title] }));
    if status.reason.is_some() {
        parts.push(fact(Rank::Why, "Why", status.explanation.clone(), Color::Yellow));
    }
    let sections =
        closing.filter(|_| !status.state.is_moving() && width >= 4 * LABEL).map_or(&[][..], |it| &it.sections);
    let told = |label| sections.iter().find(|section| section.label == label);
    parts.extend(told(closing::WAITS_ON).map(|section| story(Rank::WaitsOn, section, width)));
    parts.extend(text::next(view).map(|next| fact(Rank::Next, "Next", next.to_string(), Color::Cyan)));
    let longest = view.run.roles.keys().map(|id| id.as_str().len()).max().unwrap_or(SHORT_NAME);
    let name_width = if longest + ROLE_FIGURES <= width { longest } else { SHORT_NAME };
    parts.extend(view.run.roles.keys().map(|id| role(view, id, name_width, width)));
    let stale = if view.approval_current == Some(false) { Color::Red } else { Color::Green };
    parts.extend(text::approval(view).map(|approval| fact(Rank::Approval, "Approval", approval, stale)));
    parts.extend(told(closing::CONCERNS).map(|section| story(Rank::Concern, section, width)));
    parts.extend(view.run.open_concerns().filter(|_| sections.is_empty()).map(|concern| {
        let colour = if concern.holds_back() { Color::Red } else { Color::Yellow };
        fact(Rank::Concern, "Concern", concerns::gist(concern), colour)
    }));
    parts.push(fact(Rank::Figures, "Spent", spent(view), Color::Reset));
    let failing = view.run.candidate.as_ref().is_some_and(|candidate| !candidate.is_reviewable());
    parts.push(fact(
        Rank::Figures,
        "Checks",
        checks_and_findings(view),
        if failing { Color::Red } else { Color::Reset },
    ));
    let said_above = [closing::OUTCOME, closing::WAITS_ON, closing::CONCERNS, closing::CHECKS, closing::SPENT];
    let rest = sections.iter().filter(|section| !said_above.contains(&section.label));
    parts.extend(rest.map(|section| story(Rank::Story, section, width)));
    parts.extend(view.recent.iter().rev().filter_map(|event| {
        let time = jiff::Timestamp::from_millisecond(event.at as i64).ok()?.to_zoned_datetime(zone.clone());
        let line = Line::from(format!("{} {}", time.strftime("%H:%M:%S"), progress::describe(event)?));
        Some(Part { rank: Rank::Event, lines: vec![line.dim()] })
    }));
    parts
}

/// A section of the closing screen.
fn story(rank: Rank, section: &Section, width: usize) -> Part {
    let labels = std::iter::once(section.label).chain(std::iter::repeat(""));
    let lines = labels.zip(section.rows(width - LABEL, STORY_ROWS)).map(|(label, (row, tone))| {
        let colour = match tone {
            Tone::Plain => Color::Reset,
            Tone::Good => Color::Green,
            Tone::Warning => Color::Yellow,
            Tone::Bad => Color::Red,
        };
        Line::from(vec![format!("{label:<LABEL$}").dim(), row.fg(colour)])
    });
    Part { rank, lines: lines.collect() }
}

fn header(view: &RunView, width: usize) -> Line<'static> {
    let (status, run) = (&view.status, &view.run);
    let colour = match status.state {
        State::Ready if view.is_approved() => Color::Green,
        State::Starting | State::Active => Color::Cyan,
        State::Failed | State::Uncertain => Color::Red,
        _ => Color::Yellow,
    };
    let stage = if status.state == State::Active { format!(", {}", run.stage) } else { String::new() };
    let state = status.state.as_str().replace('_', " ").to_uppercase();
    let mut line = Line::from(vec![state.bold().fg(colour), format!("  round {}{stage}", run.round).into()]);
    let session = format!("  {}", view.manifest.plan.session);
    if line.width() + session.len() <= width {
        line.push_span(session.dim());
    }
    line
}

fn role(view: &RunView, id: &RoleId, name_width: usize, width: usize) -> Part {
    let role = &view.run.roles[id];
    let plans = role.assignment.as_ref().is_some_and(|open| open.kind == Kind::Plan);
    let writes = id.is_implementer() && !plans;
    let colour = match view.role_state(id) {
        "active" => Color::Cyan,
        "idle" => Color::Reset,
        _ => Color::Yellow,
    };
    let badge = match (width >= 40, writes) {
        (true, true) => "writes   ",
        (true, false) => "read-only",
        (false, true) => "rw",
        (false, false) => "ro",
    };
    let cells: [Span; _] = [
        format!("{:<12}", text::doing(view, id)).fg(colour),
        badge.dim(),
        format!("ctx {:>3.0}%", role.usage.context_percent()).into(),
        format!("{:>6} tok", text::tokens(role.usage.operational_tokens())).into(),
        format!("{:>6}", format!("${:.2}", role.usage.cost_total)).into(),
        role.model.as_ref().map_or(String::new(), |model| printable(&model.to_string())).dim(),
    ];
    let (name, mut lines) = (id.as_str(), Vec::new());
    let mut row = if name.len() <= name_width {
        Line::from(vec![format!("{name:<name_width$}").bold()])
    } else {
        // Cut to a column, two long names could look alike.
        lines.extend(wrap(name, width).into_iter().map(|piece| Line::from(piece.bold())));
        Line::from(" ".repeat(name_width))
    };
    for (position, cell) in cells.into_iter().enumerate() {
        if position > 0 && row.width() + 1 + cell.width() > width {
            break;
        }
        row.extend([" ".into(), cell]);
    }
    lines.push(row);
    let rank = match (id.is_specialist(), role.assignment.is_some()) {
        (false, _) => Rank::MainRole,
        (true, true) => Rank::BusySpecialist,
        (true, false) => Rank::IdleSpecialist,
    };
    Part { rank, lines }
}

fn spent(view: &RunView) -> String {
    let (run, usage, ceilings) = (&view.run, view.run.usage(), &view.run.allowance.ceilings);
    let of = |limit: Option<String>| limit.map(|limit| format!("/{limit}")).unwrap_or_default();
    let mut figures = vec![
        format!("${:.2}{}", usage.cost_total, of(ceilings.max_cost.map(|cost| format!("${cost:.2}")))),
        format!("{}{} tokens", text::tokens(usage.operational_tokens()), of(ceilings.max_tokens.map(text::tokens))),
        format!("{}{} calls", usage.provider_calls, of(ceilings.max_calls.map(|calls| calls.to_string()))),
        format!("{}{} repairs", run.repairs, of(run.allowance.max_repair_rounds.map(|most| most.to_string()))),
    ];
    let worked = spell_seconds(run.moving_millis / 1000);
    figures.extend(ceilings.max_seconds.map(|most| format!("{worked}/{}", spell_seconds(most))));
    figures.join(", ")
}

fn checks_and_findings(view: &RunView) -> String {
    let (run, commands) = (&view.run, view.run.checks(&view.manifest.plan));
    let results = run.candidate.as_ref().map_or(&[][..], |candidate| &candidate.checks);
    let checks = match commands.iter().zip(results).find(|(_, result)| !result.passed()) {
        _ if commands.is_empty() => "none".into(),
        _ if results.is_empty() => format!("{} not run yet", commands.len()),
        failed => {
            let passed = results.iter().filter(|result| result.passed()).count();
            let failed = failed.map(|(command, _)| format!(", failed: {}", agents_base::text::clip(command, 32)));
            format!("{passed}/{} passed{}", commands.len(), failed.unwrap_or_default())
        }
    };
    let open = Severity::ALL.iter().filter_map(|severity| {
        let count = run.findings.iter().filter(|finding| finding.severity == *severity).count();
        (count > 0).then(|| format!("{count} {severity}"))
    });
    let open = open.reduce(|all, one| format!("{all}, {one}"));
    format!("{checks}; open findings: {}", open.as_deref().unwrap_or("none"))
}

fn labelled(label: &'static str, words: &str, colour: Color, width: usize) -> Vec<Line<'static>> {
    let words = one_line(&printable(words));
    if width < 4 * LABEL {
        return wrap(&format!("{label}: {words}"), width).into_iter().map(|line| line.fg(colour).into()).collect();
    }
    let lines = std::iter::once(label).chain(std::iter::repeat("")).zip(wrap(&words, width - LABEL));
    lines.map(|(label, line)| Line::from(vec![format!("{label:<LABEL$}").dim(), line.fg(colour)])).collect()
}
