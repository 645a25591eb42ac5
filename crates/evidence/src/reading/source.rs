//! One parsed file of code, and the questions that several rules put to it.

use super::literal::Literal;
use crate::ecosystems::Dialect;
use crate::syntax::{Node, Parsed, ancestors, children, is_comment, parts, walk};
use crate::words::whole_occurrences;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// A larger expression is nobody's comparison.
const OPERAND_BYTES: usize = 4000;
/// They only hold their one child.
const WRAPPERS: &[&str] = &["parenthesized_expression", "expression_list", "literal_element", "case_pattern"];

pub struct Source<'p> {
    pub parsed: &'p Parsed<'p>,
    pub dialect: &'static Dialect,
    /// The named nodes in the order of the text, with their kinds, but for those of inline tests.
    pub nodes: Vec<(Node<'p>, &'p str)>,
    pub tests: Vec<Range<usize>>,
    /// The value of each name that is given one only once.
    bound: HashMap<&'p str, Option<Node<'p>>>,
}

/// A comparison, or a call that compares.
pub struct Comparison<'p> {
    pub node: Node<'p>,
    pub operands: Vec<Node<'p>>,
    /// Whether it looks for one operand in another, so that a list holds alternatives.
    pub is_search: bool,
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Without what a formatter may change.
pub fn dense(text: &str) -> String {
    text.chars().filter(|it| !it.is_whitespace() && !",;\"'`".contains(*it)).collect()
}

pub fn line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

pub fn unwrapped(mut node: Node) -> Node {
    while let (true, [only]) = (WRAPPERS.contains(&node.kind()), &parts(node)[..]) {
        node = *only;
    }
    node
}

/// The name and the value of a binding.
pub fn binding(node: Node) -> Option<(Node, Node)> {
    let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name)).map(unwrapped);
    field(&["name", "left", "pattern", "property"]).zip(field(&["value", "right"]))
}

impl<'p> Source<'p> {
    pub fn new(parsed: &'p Parsed<'p>, dialect: &'static Dialect, tests: Vec<Range<usize>>) -> Self {
        let mut source = Self { parsed, dialect, nodes: Vec::new(), tests, bound: HashMap::new() };
        let code = walk(parsed.root()).filter(|node| node.is_named() && !source.is_test(node.start_byte()));
        source.nodes = code.map(|node| (node, node.kind())).collect();
        for (name, value) in source.of_kind(dialect.bindings).filter_map(binding).collect::<Vec<_>>() {
            source.bound.entry(parsed.text(name)).and_modify(|twice| *twice = None).or_insert(Some(value));
        }
        source
    }

    fn is_test(&self, byte: usize) -> bool {
        self.tests.get(self.tests.partition_point(|test| test.end <= byte)).is_some_and(|test| test.contains(&byte))
    }

    pub fn text(&self, node: Node) -> &'p str {
        self.parsed.text(node)
    }

    pub fn of_kind(&self, kinds: &'static [&'static str]) -> impl Iterator<Item = Node<'p>> {
        self.nodes.iter().filter(move |(_, kind)| kinds.contains(kind)).map(|(node, _)| *node)
    }

    /// The nodes that start between two bytes.
    pub fn between(&self, start: usize, end: usize) -> &[(Node<'p>, &'p str)] {
        let at = |byte: usize| self.nodes.partition_point(|(node, _)| node.start_byte() < byte);
        &self.nodes[at(start)..at(end.max(start))]
    }

    pub fn function_of(&self, node: Node<'p>) -> Option<Node<'p>> {
        let mut functions = ancestors(node).filter(|outer| self.dialect.functions.contains(&outer.kind())).peekable();
        let nearest = functions.peek().copied();
        functions.find(|function| (self.dialect.name)(self.parsed, *function).is_some()).or(nearest)
    }

    /// Empty outside every function.
    pub fn function_name(&self, node: Node<'p>) -> String {
        self.function_of(node).and_then(|function| (self.dialect.name)(self.parsed, function)).unwrap_or_default()
    }

    pub fn parameters(&self, function: Node) -> Vec<&'p str> {
        let list = function.child_by_field_name("parameters").or(function.child_by_field_name("parameter"));
        let names = list.into_iter().flat_map(walk).filter(|node| node.kind() == "identifier");
        names.map(|name| self.text(name)).filter(|name| is_variable(name)).collect()
    }

    /// Each place in the code where one of `words` stands whole, with the least node around it.
    pub fn occurrences(&self, words: &'static [&'static str]) -> Vec<(&'static str, Node<'p>)> {
        let found =
            words.iter().flat_map(|word| whole_occurrences(self.parsed.source, word).map(move |start| (*word, start)));
        let node = |(word, start): (&'static str, usize)| {
            let node = self.parsed.root().named_descendant_for_byte_range(start, start + word.len())?;
            let is_text = |it: Node| is_comment(it.kind()) || self.dialect.strings.contains(&it.kind());
            (!self.is_test(start) && !is_text(node) && !node.parent().is_some_and(is_text)).then_some((word, node))
        };
        found.filter_map(node).collect()
    }

    pub fn comparison(&self, node: Node<'p>, kind: &str) -> Option<Comparison<'p>> {
        let (operands, is_search) = match kind {
            "comparison_operator" | "binary_expression" | "let_condition" => {
                let [left, right] = parts(node)[..] else { return None };
                match self.parsed.source.get(left.end_byte()..right.start_byte())?.trim() {
                    "==" | "===" | "!=" | "!==" | "=" => (vec![right, left], false),
                    "in" | "not in" => (vec![right, left], true),
                    _ => return None,
                }
            }
            "call" | "call_expression" => {
                let callee = node.child_by_field_name("function")?;
                let name = self.text(callee).rsplit(['.', ':']).next()?;
                let is_search = self.dialect.searches.contains(&name);
                if !is_search && !self.dialect.equalities.contains(&name) {
                    return None;
                }
                let mut operands = parts(node.child_by_field_name("arguments")?);
                operands.extend(callee.named_child(0));
                (operands, is_search)
            }
            "macro_invocation" if self.parsed.field(node, "macro") == "matches" => {
                let tokens = parts(node).pop()?;
                let after = children(tokens).into_iter().skip_while(|token| token.kind() != ",");
                (after.filter(Node::is_named).collect(), true)
            }
            _ => return None,
        };
        Some(Comparison { node, operands: operands.into_iter().map(unwrapped).collect(), is_search })
    }

    /// The value that a name stands for, or else the node itself.
    pub fn resolved(&self, node: Node<'p>) -> Node<'p> {
        let node = unwrapped(node);
        let is_name = matches!(node.kind(), "identifier" | "dotted_name");
        self.bound.get(self.text(node)).copied().flatten().filter(|_| is_name).unwrap_or(node)
    }

    /// Whether it is written out, with no variable in it.
    pub fn is_constant(&self, node: Node) -> bool {
        let varies = |inner: Node| match inner.kind() {
            "self" | "this" | "shorthand_property_identifier" => true,
            "identifier" => {
                let (name, text) = (self.text(inner), self.parsed.source);
                let (before, after) = (&text[..inner.start_byte()], text[inner.end_byte()..].trim_start());
                let is_label = before.ends_with('.')
                    || before.ends_with("::")
                    || (after.starts_with(['=', ':']) && !after.starts_with("=="));
                is_variable(name) && !is_label && !self.dialect.plain_words.contains(&name)
            }
            kind => self.dialect.functions.contains(&kind),
        };
        node.byte_range().len() <= OPERAND_BYTES && !walk(node).any(varies)
    }

    /// The values that a constant is written with. Anything else has none.
    pub fn constant(&self, node: Node<'p>) -> Vec<Literal> {
        Some(self.resolved(node)).filter(|it| self.is_constant(*it)).map_or(Vec::new(), |it| self.literals(it))
    }

    /// Strings that are only joined count as one.
    pub fn literals(&self, node: Node) -> Vec<Literal> {
        let (mut found, mut end) = (Vec::<Literal>::new(), 0);
        for inner in walk(node) {
            let Some(literal) = self.literal(inner).filter(|_| inner.start_byte() >= end) else { continue };
            let is_joined = |last: &Literal| {
                !last.is_number
                    && !literal.is_number
                    && matches!(self.parsed.source[end..inner.start_byte()].trim(), "+" | "")
            };
            match found.last_mut().filter(|last| is_joined(last)) {
                Some(last) => {
                    *last = Literal::string(&format!("{}{}", last.text, literal.text), last.range.clone(), false)
                }
                None => found.push(literal),
            }
            end = inner.end_byte();
        }
        found
    }

    fn literal(&self, node: Node) -> Option<Literal> {
        let (kind, text) = (node.kind(), self.text(node));
        if self.dialect.numbers.contains(&kind) && node.is_named() {
            return Some(Literal::number(text, node.byte_range()));
        }
        let open =
            text.find(['"', '\'', '`', '/']).filter(|_| node.is_named() && self.dialect.strings.contains(&kind))?;
        let quote = &text[open..=open];
        let width = if text[open..].starts_with(&quote.repeat(3)) { 3 } else { 1 };
        let inside = open + width..(text.rfind(quote)? + 1).checked_sub(width)?;
        let written = text.get(inside.clone())?;
        let is_pattern = kind == "regex" || (written.starts_with('^') && written.ends_with('$'));
        Some(Literal::string(written, node.start_byte() + inside.start..node.start_byte() + inside.end, is_pattern))
    }

    /// What a statement returns or assigns. For one that is only an expression, that is itself.
    pub fn value(&self, statement: Node<'p>) -> Option<Node<'p>> {
        let node = unwrapped(statement);
        match node.kind() {
            "expression_statement" | "return_statement" | "return_expression" | "yield" => {
                self.value(*parts(node).first()?)
            }
            "assignment" | "assignment_expression" | "assignment_statement" => {
                node.child_by_field_name("right").map(unwrapped)
            }
            kind if kind.ends_with("_statement") || kind.ends_with("_declaration") => None,
            _ => Some(node),
        }
    }
}

fn is_variable(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_lowercase)
}
