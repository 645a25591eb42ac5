//! What a Markdown file holds, as GitHub would render it: its groups, and the boxes in each.

use agents_base::limits::LIST_HEADING_BYTES;
use agents_base::text::head;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::ops::Range;

/// A heading with what follows it, or a plain bullet with boxes below it. The first is the file itself.
pub struct Group {
    pub title: String,
    /// A heading's ends at the next heading of any level.
    pub range: Range<usize>,
    pub parent: Option<usize>,
    pub is_bullet: bool,
}

/// A task item that is inside no other.
pub struct Item {
    pub title: String,
    pub is_ticked: bool,
    pub range: Range<usize>,
    /// Where its text begins, after the box.
    pub text_start: usize,
    pub group: usize,
    pub has_open_inside: bool,
}

#[derive(Default)]
pub struct Outline {
    pub groups: Vec<Group>,
    pub items: Vec<Item>,
    /// Fenced code and comments, where nothing was meant as a box.
    pub literal: Vec<Range<usize>>,
    /// Where each box ends that is inside a task item.
    pub inner_boxes: Vec<usize>,
}

/// A list item that has begun and not ended.
struct Open {
    range: Range<usize>,
    /// Where its box ends, and whether that is ticked.
    mark: Option<(usize, bool)>,
    title: String,
    group: Option<usize>,
    has_open_inside: bool,
}

#[derive(Default)]
struct Reader {
    outline: Outline,
    /// The headings that are in force, with their levels.
    headings: Vec<(usize, usize)>,
    open: Vec<Open>,
    /// Whether words now belong to the title of the latest heading or item.
    is_in_title: bool,
}

pub fn read(text: &str) -> Outline {
    let mut reader = Reader::default();
    reader.outline.groups.push(Group { title: String::new(), range: 0..text.len(), parent: None, is_bullet: false });
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        reader.take(event, range, text);
    }
    reader.outline
}

impl Reader {
    fn take(&mut self, event: Event, range: Range<usize>, text: &str) {
        match event {
            Event::Start(Tag::Heading { level, .. }) if self.open.is_empty() => {
                self.heading(level as usize, range.start..text.len())
            }
            Event::Start(Tag::Item) => {
                self.open.push(Open { range, mark: None, title: String::new(), group: None, has_open_inside: false });
                self.is_in_title = true;
            }
            Event::TaskListMarker(is_ticked) => {
                self.open.last_mut().into_iter().for_each(|item| item.mark = Some((range.end, is_ticked)))
            }
            Event::End(TagEnd::Item) => self.end_item(),
            Event::Start(block @ (Tag::CodeBlock(_) | Tag::HtmlBlock)) => {
                let is_fenced = matches!(block, Tag::CodeBlock(CodeBlockKind::Fenced(_)));
                if is_fenced || text[range.clone()].trim_start().starts_with("<!--") {
                    self.outline.literal.push(range);
                }
                self.is_in_title = false;
            }
            Event::Start(Tag::List(_)) | Event::End(TagEnd::Heading(_) | TagEnd::Paragraph) => self.is_in_title = false,
            Event::Text(words) | Event::InlineHtml(words) => self.add_to_title(&words),
            Event::Code(code) => self.add_to_title(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak => self.add_to_title(" "),
            _ => {}
        }
    }

    fn section(&self) -> usize {
        self.headings.last().map_or(0, |(group, _)| *group)
    }

    fn heading(&mut self, level: usize, range: Range<usize>) {
        let before = self.section();
        self.outline.groups[before].range.end = range.start;
        self.headings.retain(|(_, outer)| *outer < level);
        let parent = Some(self.section());
        self.headings.push((self.outline.groups.len(), level));
        self.outline.groups.push(Group { title: String::new(), range, parent, is_bullet: false });
        self.is_in_title = true;
    }

    fn add_to_title(&mut self, words: &str) {
        let section = self.section();
        if self.is_in_title && !words.starts_with("<!--") {
            let title = self.open.last_mut().map_or(&mut self.outline.groups[section].title, |item| &mut item.title);
            // Each task below a heading repeats it.
            title.push_str(head(words, LIST_HEADING_BYTES.saturating_sub(title.len())));
        }
    }

    fn end_item(&mut self) {
        self.is_in_title = false;
        let Some(Open { range, mark: Some((text_start, is_ticked)), title, has_open_inside, .. }) = self.open.pop()
        else {
            return;
        };
        if let Some(outer) = self.open.iter_mut().find(|outer| outer.mark.is_some()) {
            outer.has_open_inside |= !is_ticked;
            self.outline.inner_boxes.push(text_start);
        } else if !title.trim().is_empty() {
            let group = self.group_of_open();
            self.outline.items.push(Item { title, is_ticked, range, text_start, group, has_open_inside });
        }
    }

    /// The innermost of the plain bullets that are open, each of which becomes a group; or else the section.
    fn group_of_open(&mut self) -> usize {
        let mut group = self.section();
        for bullet in &mut self.open {
            let (groups, parent) = (&mut self.outline.groups, Some(group));
            group = *bullet.group.get_or_insert_with(|| {
                groups.push(Group {
                    title: bullet.title.clone(),
                    range: bullet.range.clone(),
                    parent,
                    is_bullet: true,
                });
                groups.len() - 1
            });
        }
        group
    }
}

impl Outline {
    /// `group`, then each that it lies in.
    pub fn lineage(&self, group: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(group), |group| self.groups[*group].parent)
    }
}
