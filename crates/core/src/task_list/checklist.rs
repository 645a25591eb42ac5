//! A Markdown file's tasks, by item or by heading.

use super::outline::{self, Item, Outline};
use super::{By, Identity, Task, TaskList, identity};
use crate::front_matter::FrontMatter;
use agents_base::limits::LIST_HEADING_BYTES;
use agents_base::observation::some_of;
use agents_base::text::{clip, one_line};
use agents_base::{Error, Result};
use std::collections::BTreeSet;
use std::ops::Range;

/// `name` stands in for the heading of boxes that have none.
pub fn read(name: &str, whole: &str, by: Option<By>) -> Result<TaskList> {
    let whole = &*plain_lines(whole);
    let text = FrontMatter::in_yaml(whole).map_or(whole, |front| front.body);
    let breaks: Vec<_> = whole.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at: usize| 1 + breaks.partition_point(|found| *found < at + whole.len() - text.len());
    let file = File { text, outline: outline::read(text), line: &line };
    super::require_few(file.outline.items.len(), by != Some(By::Heading))?;
    let open: BTreeSet<_> = file.outline.items.iter().filter(|item| !item.is_ticked).map(|item| item.group).collect();
    if by.is_none() && open.len() > 1 {
        let titles: Vec<_> = open.iter().map(|group| format!("\"{}\"", file.title(*group, name))).collect();
        let message = format!("{name} has open boxes under {} headings: {}.", open.len(), some_of(&titles, 5));
        let hint = "Add --by item if each box is a task, or --by heading if each heading is one and its boxes are steps. --dry-run shows either reading.";
        return Err(Error::refused("task_list_ambiguous", message, hint));
    }
    let mut list = if by == Some(By::Heading) { file.by_heading(name)? } else { file.by_item() };
    list.notes.extend(file.near_misses());
    Ok(list)
}

/// With one kind of line ending, and with plain spaces around a box that was pasted from a web page.
fn plain_lines(text: &str) -> String {
    let plain = |line: &str| {
        let (start, rest) = line.split_at(line.find(|c| !" \t\u{a0}-*+[]xX".contains(c)).unwrap_or(line.len()));
        start.replace('\u{a0}', " ") + rest
    };
    text.split(['\n', '\r']).map(plain).collect::<Vec<_>>().join("\n")
}

struct File<'a> {
    text: &'a str,
    outline: Outline,
    line: &'a dyn Fn(usize) -> usize,
}

impl File<'_> {
    fn title(&self, group: usize, name: &str) -> String {
        Some(one_line(&self.outline.groups[group].title)).filter(|title| !title.is_empty()).unwrap_or(name.into())
    }

    /// The titles above a task, outermost first.
    fn under(&self, group: Option<usize>) -> Vec<String> {
        let lineage = group.into_iter().flat_map(|group| self.outline.lineage(group));
        let mut titles: Vec<_> = lineage.map(|group| self.title(group, "")).filter(|title| !title.is_empty()).collect();
        titles.reverse();
        titles
    }

    /// The text of `range` without `holes`, which are in order.
    fn without(&self, range: &Range<usize>, holes: impl Iterator<Item = Range<usize>>) -> String {
        let (mut kept, mut at) = (String::new(), range.start);
        for hole in holes.filter(|hole| range.contains(&hole.start)) {
            kept += self.text[at..hole.start.max(at)].trim_end_matches([' ', '\t']);
            at = hole.end.clamp(at, range.end);
        }
        kept += &self.text[at..range.end];
        kept.split("\n\n")
            .map(|part| part.trim_matches('\n'))
            .filter(|part| !part.trim().is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn by_item(&self) -> TaskList {
        let items = &self.outline.items;
        let task = |item: &Item| {
            let (text, under) = (dedent(&self.text[item.text_start..item.range.end]), self.under(Some(item.group)));
            Task {
                title: one_line(&item.title),
                identity: Identity::new(text.lines().next().unwrap_or_default(), &text, place(&under)),
                text,
                under: spelled(&under),
                line: Some((self.line)(item.text_start)),
                file: None,
                is_done: item.is_ticked,
                prose: vec![0],
            }
        };
        let passed_over = items.iter().filter(|item| item.is_ticked && item.has_open_inside).map(|item| {
            format!("Line {} is ticked, so the open boxes under it are passed over.", (self.line)(item.text_start))
        });
        TaskList {
            tasks: items.iter().map(task).collect(),
            prose: vec![self.without(&(0..self.text.len()), items.iter().map(|item| item.range.clone()))],
            notes: passed_over.collect(),
        }
    }

    fn by_heading(&self, name: &str) -> Result<TaskList> {
        let Outline { groups, items, .. } = &self.outline;
        let with_boxes: BTreeSet<_> = items.iter().map(|item| item.group).collect();
        super::require_few(with_boxes.len(), true)?;
        let above_boxes: BTreeSet<_> = with_boxes.iter().flat_map(|group| self.outline.lineage(*group)).collect();
        // Each group's own text, and the nearest group, itself or above it, that is a task or holds one.
        let mut holes = vec![Vec::new(); groups.len()];
        for group in groups.iter().filter(|group| group.is_bullet) {
            group.parent.into_iter().for_each(|parent| holes[parent].push(group.range.clone()));
        }
        let own: Vec<_> =
            groups.iter().zip(holes).map(|(group, holes)| self.without(&group.range, holes.into_iter())).collect();
        let owner = |group| self.outline.lineage(group).find(|outer| above_boxes.contains(outer)).unwrap_or(0);
        let owners: Vec<_> = (0..groups.len()).map(owner).collect();
        let owned_by =
            |owner: usize| owners.iter().zip(&own).filter(move |(found, _)| **found == owner).map(|(_, text)| &**text);
        let text_of = |owner| owned_by(owner).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");

        let shared: Vec<_> = above_boxes.difference(&with_boxes).copied().collect();
        let task = |&group: &usize| {
            let (title, under) = (self.title(group, name), self.under(groups[group].parent));
            let lineage: Vec<_> = self.outline.lineage(group).collect();
            let (name, text) = ([&under[..], std::slice::from_ref(&title)].concat().join("\n"), text_of(group));
            Task {
                identity: Identity::new(&name, &text, place(&under)),
                title,
                text,
                under: spelled(&under),
                line: Some((self.line)(groups[group].range.start)),
                file: None,
                is_done: items.iter().all(|item| item.group != group || item.is_ticked),
                prose: (0..shared.len()).filter(|index| lineage.contains(&shared[*index])).collect(),
            }
        };
        let prose = shared.iter().map(|group| text_of(*group)).collect();
        Ok(TaskList { tasks: with_boxes.iter().map(task).collect(), prose, notes: Vec::new() })
    }

    /// Lines that their writer may have meant as open boxes, and that no task is given.
    fn near_misses(&self) -> Option<String> {
        let pattern = r"(?m)(?:^[ \t>#]*(?:[-*+•]|\d+[.)])?|\|)[ \t\x{a0}]*(\[[ \x{a0}]*[^\]\n\d]?[ \x{a0}]*\]|[☐⬜□])(?:[ \t\x{a0}]+\S|[^\s(\[:])";
        let open = self.outline.items.iter().filter(|item| !item.is_ticked).map(|item| &item.range);
        let mut is_taken = vec![false; self.text.len() + 1];
        open.chain(&self.outline.literal).for_each(|range| is_taken[range.clone()].fill(true));
        self.outline.inner_boxes.iter().for_each(|end| is_taken[end - 1] = true);
        let lines = regex_lite::Regex::new(pattern).expect("the pattern is valid");
        let marks = lines.captures_iter(self.text).filter_map(|found| found.get(1));
        let marks = marks.filter(|mark| !is_taken[mark.end() - 1] && !mark.as_str().eq_ignore_ascii_case("[x]"));
        let lines: Vec<_> = marks.map(|mark| (self.line)(mark.start()).to_string()).collect();
        (!lines.is_empty()).then(|| {
            format!(
                "No task is read from line {}: an open box begins an item of a list, and is written \"- [ ] \".",
                some_of(&lines, 10)
            )
        })
    }
}

fn place(under: &[String]) -> agents_base::ids::Digest {
    identity::rough(&under.join("\n"))
}

fn spelled(under: &[String]) -> String {
    clip(&under.join(" > "), LIST_HEADING_BYTES)
}

/// An item's text, with the lines after the first moved left as far as they all allow.
fn dedent(text: &str) -> String {
    let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let least = rest.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let rest = rest.lines().map(|line| &line[least.min(indent(line))..]);
    [first.trim_end()].into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}
