//! Fits labelled lists of text into so many rows. Each list gets some, and what is left out is counted.

use crate::output::terminal::Style;
use agents_base::text::{head, one_line, printable};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// More than any screen shows of one item.
const ITEM_BYTES: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

pub struct Item {
    pub text: String,
    /// It begins a row of its own, if there is one to spare.
    pub more: Option<String>,
    pub tone: Tone,
    /// How many things are missing if it is left out.
    pub stands_for: usize,
}

pub struct Section {
    pub label: &'static str,
    /// Its share of the rows, where they do not suffice.
    weight: usize,
    pub items: Vec<Item>,
}

pub type Row = (String, Tone);

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::Plain,
            Self::Good => Style::Green,
            Self::Warning => Style::Yellow,
            Self::Bad => Style::Red,
        }
    }
}

impl Item {
    pub fn new(text: impl AsRef<str>, tone: Tone) -> Self {
        Self { text: text.as_ref().into(), more: None, tone, stands_for: 1 }
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(text, Tone::Plain)
    }

    pub fn warning(text: impl AsRef<str>) -> Self {
        Self::new(text, Tone::Warning)
    }

    fn parts(&self, width: usize) -> Vec<Vec<String>> {
        let wrapped = |text: &String| wrap(&one_line(&printable(head(text, ITEM_BYTES))), width);
        std::iter::once(&self.text).chain(&self.more).map(wrapped).collect()
    }

    fn rows_wanted(&self, width: usize) -> usize {
        self.parts(width).iter().map(Vec::len).sum()
    }

    fn rows(&self, width: usize, height: usize) -> Vec<Row> {
        let parts = self.parts(width);
        let shares = share(height, &parts.iter().map(|part| (part.len(), 1)).collect::<Vec<_>>());
        let rows = parts.into_iter().zip(shares).flat_map(|(part, rows)| cut(part, width, rows));
        rows.map(|row| (row, self.tone)).collect()
    }
}

impl Section {
    pub fn new(label: &'static str, weight: usize, items: impl IntoIterator<Item = Item>) -> Self {
        Self { label, weight, items: items.into_iter().filter(|item| !item.text.trim().is_empty()).collect() }
    }

    pub fn rows_wanted(&self, width: usize) -> usize {
        self.items.iter().map(|item| item.rows_wanted(width)).sum()
    }

    pub fn rows(&self, width: usize, height: usize) -> Vec<Row> {
        if self.items.len() <= height {
            let shares = share(height, &self.items.iter().map(|it| (it.rows_wanted(width), 1)).collect::<Vec<_>>());
            return self.items.iter().zip(shares).flat_map(|(item, rows)| item.rows(width, rows)).collect();
        }
        let (shown, hidden) = self.items.split_at(height);
        let count = format!(" (+{} more)", hidden.iter().map(|item| item.stands_for).sum::<usize>());
        let mut rows: Vec<_> = shown.iter().flat_map(|item| item.rows(width, 1)).collect();
        if let Some((last, _)) = rows.last_mut() {
            *last = one_row(last, width.saturating_sub(count.len())) + &count;
        }
        rows
    }
}

/// The rows of each section.
pub fn sections(sections: &[Section], width: usize, height: usize) -> Vec<Vec<Row>> {
    let wanted: Vec<_> = sections.iter().map(|section| (section.rows_wanted(width), section.weight)).collect();
    sections.iter().zip(share(height, &wanted)).map(|(section, rows)| section.rows(width, rows)).collect()
}

/// Deals out rows to those who want `(rows, weight)`: one each first, then by weight.
fn share(rows: usize, wanted: &[(usize, usize)]) -> Vec<usize> {
    let mut given = vec![0; wanted.len()];
    for _ in 0..rows {
        let unfilled = (0..wanted.len()).filter(|at| given[*at] < wanted[*at].0);
        let Some(neediest) = unfilled.min_by_key(|at| given[*at] * 1000 / wanted[*at].1) else { break };
        given[neediest] += 1;
    }
    given
}

fn cut(mut rows: Vec<String>, width: usize, height: usize) -> Vec<String> {
    if let Some(last) = height.checked_sub(1).filter(|_| rows.len() > height) {
        rows[last] = one_row(&rows[last..=height].join(" "), width);
    }
    rows.truncate(height);
    rows
}

/// `text` on one row of a terminal, ending in an ellipsis where it was cut.
pub fn one_row(text: &str, width: usize) -> String {
    let text = one_line(&printable(text));
    if text.width() <= width {
        return text;
    }
    format!("{}…", text[..overflow(&text, width.saturating_sub(1)).unwrap_or(text.len())].trim_end())
}

/// Where the first character begins that does not fit. One always does.
fn overflow(text: &str, width: usize) -> Option<usize> {
    let mut used = 0;
    let overflows = |(at, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used > width && *at > 0
    };
    text.char_indices().find(overflows).map(|(at, _)| at)
}

/// Breaks at spaces, and inside a word only if it is wider than a line.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let end = match overflow(rest, width) {
            None => rest.len(),
            Some(at) if rest[at..].starts_with(' ') => at,
            Some(at) => rest[..at].rfind(' ').unwrap_or(at),
        };
        lines.push(rest[..end].into());
        rest = rest[end..].trim_start();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_fits_and_every_section_shows_and_every_item_is_shown_or_counted() {
        let mut random = fastrand::Rng::with_seed(15);
        let words = ["a", "漢字漢字", "\x1b[2J", "\n", "\t", "a-very-long-word-that-does-not-fit-a-narrow-row"];
        for _ in 0..300 {
            let mut item = |_| {
                let text: Vec<_> = (0..random.usize(..60)).map(|_| words[random.usize(..words.len())]).collect();
                Item { more: random.bool().then(|| text.concat()), ..Item::plain(format!("@ {}", text.join(" "))) }
            };
            let all: Vec<_> = [1, 3, 30].map(|count| Section::new("Label", 2, (0..count).map(&mut item))).into();
            let (width, height) = (random.usize(20..100), random.usize(3..30));
            let fitted = sections(&all, width, height);
            assert!(fitted.iter().map(Vec::len).sum::<usize>() <= height);
            for (section, rows) in all.iter().zip(fitted) {
                assert!(
                    rows.iter().all(|(row, _)| row.width() <= width && !row.contains(char::is_control)),
                    "{rows:?}"
                );
                let hidden = section.items.len() - rows.iter().filter(|(row, _)| row.starts_with('@')).count();
                assert!(hidden == 0 || rows[rows.len() - 1].0.ends_with(&format!("(+{hidden} more)")), "{rows:?}");
            }
        }
    }
}
