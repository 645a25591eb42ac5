//! Source text as a tree. An ecosystem gives the grammar, which costs nothing until it is used.

use std::ops::ControlFlow;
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
