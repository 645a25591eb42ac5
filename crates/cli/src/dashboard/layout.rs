//! Fits the dashboard's parts into a pane: the most important first, and a count of the rest.

use super::content::{Part, Rank};
use crate::present::text::counted;
use ratatui::style::Stylize;
use ratatui::text::Line;

pub fn fit(parts: Vec<Part>, width: usize, height: usize) -> Vec<Line<'static>> {
    let (mut lines, hidden) = select(&parts, height.max(2));
    if height == 1 {
        let name = |line: &Line| line.to_string().split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let half = width.saturating_sub(1) / 2;
        lines = vec![format!("{:.half$} {}", name(&lines[0]), name(&lines[1])).into()];
    }
    if hidden.is_empty() {
        return lines;
    }
    let note = describe(&hidden);
    match width.checked_sub(lines[0].width() + note.len()) {
        Some(gap @ 2..) => lines[0].extend([" ".repeat(gap).into(), note.dim()]),
        _ if height > 3 => {
            let (fewer, hidden) = select(&parts, height - 1);
            let note = Some(describe(&hidden)).filter(|note| note.len() <= width);
            lines = fewer;
            lines.push(note.unwrap_or_else(|| format!("+{} hidden", hidden.len())).dim().into());
        }
        _ => {
            let (count, last) = (format!(" +{}", hidden.len()), lines.len() - 1);
            let room = width.saturating_sub(count.len());
            lines[last] = format!("{:<room$.room$}{count}", lines[last].to_string()).into();
        }
    }
    lines
}

/// The lines that fit, in their own order, and the rank of each part that does not.
fn select(parts: &[Part], height: usize) -> (Vec<Line<'static>>, Vec<Rank>) {
    let mut by_rank: Vec<_> = parts.iter().enumerate().collect();
    by_rank.sort_by_key(|(_, part)| part.rank);
    let (mut room, mut hidden) = (height, Vec::new());
    by_rank.retain(|(_, part)| {
        // A minor part must not take the last line when a taller one that matters more could not have it.
        let yields = part.rank >= Rank::IdleSpecialist && hidden.first().is_some_and(|first| *first < part.rank);
        let left = room.checked_sub(part.lines.len()).filter(|_| !yields);
        room = left.unwrap_or(room);
        hidden.extend(left.is_none().then_some(part.rank));
        left.is_some()
    });
    by_rank.sort_by_key(|(position, _)| *position);
    (by_rank.into_iter().flat_map(|(_, part)| part.lines.clone()).collect(), hidden)
}

fn describe(hidden: &[Rank]) -> String {
    let noun = |rank: &Rank| match rank {
        Rank::BusySpecialist | Rank::IdleSpecialist => "role",
        Rank::Event => "event",
        _ => "detail",
    };
    let counts = ["role", "detail", "event"].into_iter().filter_map(|wanted| {
        let count = hidden.iter().filter(|rank| noun(rank) == wanted).count();
        (count > 0).then(|| counted(count as u64, wanted))
    });
    format!("hidden: {}", counts.collect::<Vec<_>>().join(", "))
}
