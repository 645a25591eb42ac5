//! Source text as a tree. An ecosystem gives the grammar, which costs nothing until it is used.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};
pub use tree_sitter::{Language, Node};
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

/// Recovering from errors can take far longer than a text's size suggests.
const PATIENCE: Duration = Duration::from_secs(10);
/// What lies deeper is not visited, so that a walk within a walk stays in proportion to the text.
const DEPTH: usize = 200;

pub struct Parsed<'s> {
    pub source: &'s str,
    tree: Tree,
}

impl<'s> Parsed<'s> {
    /// A text with errors gives a tree too, in which they are marked. `None` if it takes too long.
    pub fn new(language: Language, source: &'s str) -> Option<Self> {
        let mut parser = Parser::new();
        parser.set_language(&language).expect("the grammars are built for this version");
        let began = Instant::now();
        let mut go_on = |_: &ParseState| {
            if began.elapsed() < PATIENCE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let mut from = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
        let tree =
            parser.parse_with_options(&mut from, None, Some(ParseOptions::new().progress_callback(&mut go_on)))?;
        Some(Self { source, tree })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a node's field, which is empty if it has none.
    pub fn field(&self, node: Node, name: &str) -> &'s str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }
}

pub fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

/// `top` and all that is in it, in the order of the text.
pub fn walk(top: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let (mut cursor, mut depth, mut is_done) = (top.walk(), 0, false);
    std::iter::from_fn(move || {
        let node = (!is_done).then(|| cursor.node())?;
        if depth < DEPTH && cursor.goto_first_child() {
            depth += 1;
            return Some(node);
        }
        while !is_done && !cursor.goto_next_sibling() {
            is_done = !cursor.goto_parent();
            depth = depth.saturating_sub(1);
        }
        Some(node)
    })
}

/// Its named children, without the comments.
pub fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(child.kind())).collect()
}

pub fn is_comment(kind: &str) -> bool {
    matches!(kind, "comment" | "line_comment" | "block_comment")
}

/// From its parent outwards.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent).take(DEPTH)
}

/// The statements of a body, without Python's strings of documentation. A body that is one expression is its own.
pub fn statements(body: Node) -> Vec<Node> {
    if !matches!(body.kind(), "block" | "statement_block" | "statement_list") {
        return vec![body];
    }
    let is_text = |node: &Node| {
        node.kind() == "expression_statement" && node.named_child(0).is_some_and(|only| only.kind() == "string")
    };
    match parts(body)[..] {
        [list] if list.kind() == "statement_list" => parts(list),
        ref all => all.iter().copied().filter(|node| !is_text(node)).collect(),
    }
}

/// Text to put in place of a range of bytes, which may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { range: at..at, text: text.into() }
    }

    pub fn replace(node: Node, text: impl Into<String>) -> Self {
        Self { range: node.byte_range(), text: text.into() }
    }

    pub fn around(node: Node, before: &str, after: &str) -> Vec<Self> {
        vec![Self::insert(node.start_byte(), before), Self::insert(node.end_byte(), after)]
    }
}

/// One that lies within an earlier one is left out.
pub fn spliced<'s>(text: &str, splices: impl IntoIterator<Item = &'s Splice>) -> String {
    let mut splices = Vec::from_iter(splices);
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    let (mut result, mut done) = (String::new(), 0);
    for splice in splices {
        if let Some(before) = text.get(done..splice.range.start) {
            result.extend([before, &splice.text]);
            done = splice.range.end;
        }
    }
    result + text.get(done..).unwrap_or_default()
}
