//! The functions of a file, and those among them that do no work.

use super::source::{Source, dense, line};
use super::suspect::{Reason, Suspect};
use crate::ecosystems::Emptying;
use crate::syntax::{Node, Splice, ancestors, is_comment, statements, walk};
use crate::words::has_word;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

const UNNAMED: &str = "(unnamed)";
/// A body that is only one of these is as empty as it can be.
#[rustfmt::skip]
const NOTHING: &[&str] = &[
    "", "pass", "...", "None", "null", "undefined", "nil", "false", "False", "0", "()", "{}", "Ok(())", "NotImplemented",
];

pub struct Function {
    pub name: String,
    pub lines: RangeInclusive<u32>,
    pub bytes: usize,
    /// Of its own code: not its comments, its layout, or the named functions in it.
    pub body: u64,
    /// `None` if it has no behaviour to test.
    pub emptying: Option<Emptying>,
}

/// A callback is a part of the function that it is written in, if there is one.
pub fn nodes<'p>(source: &Source<'p>) -> Vec<(Node<'p>, String)> {
    let mut end = 0;
    let named = |function: Node<'p>| {
        let name = (source.dialect.name)(source.parsed, function);
        let name = name.or_else(|| (function.start_byte() >= end).then(|| UNNAMED.into()))?;
        end = end.max(function.end_byte());
        Some((function, name))
    };
    source.of_kind(source.dialect.functions).filter_map(named).collect()
}

pub fn functions(source: &Source, nodes: &[(Node, String)]) -> Vec<Function> {
    let describe = |(node, name): &(Node, String)| {
        let body = node.child_by_field_name("body")?;
        let does_nothing = match statements(body)[..] {
            [] => true,
            [only] => {
                NOTHING.contains(&dense(source.text(only)).trim_start_matches("return")) || is_unfinished(source, only)
            }
            _ => false,
        };
        Some(Function {
            name: name.clone(),
            lines: line(*node)..=node.end_position().row as u32 + 1,
            bytes: body.byte_range().len(),
            body: own_code(source, body, nodes),
            emptying: (!does_nothing && !node.has_error())
                .then(|| (source.dialect.empty)(source.parsed, *node, false))
                .flatten(),
        })
    };
    nodes.iter().filter_map(describe).collect()
}

fn own_code(source: &Source, body: Node, functions: &[(Node, String)]) -> u64 {
    let is_named = |node: Node| {
        let at = functions.partition_point(|(other, _)| other.start_byte() < node.start_byte());
        functions.get(at).is_some_and(|(other, _)| *other == node)
    };
    let (mut hasher, mut skipped, mut open) = (DefaultHasher::new(), 0, Vec::new());
    for node in statements(body).into_iter().flat_map(walk) {
        if node.start_byte() < skipped {
            continue;
        }
        // Where a node ends tells `(a + b) * c` from `a + b * c`, and a block from what follows it.
        while open.pop_if(|end| *end <= node.start_byte()).is_some() {
            0u8.hash(&mut hasher);
        }
        let (kind, text) = (node.kind(), source.text(node));
        if is_comment(kind) || matches!(kind, "type" | "type_annotation") || is_named(node) {
            skipped = node.end_byte();
        } else if source.dialect.strings.contains(&kind) {
            text.trim_matches(['"', '\'', '`']).hash(&mut hasher);
            skipped = node.end_byte();
        } else if node.child_count() == 0 && !matches!(text, "," | ";" | "(" | ")" | "var" | "let" | "const") {
            text.hash(&mut hasher);
        } else if kind == "block" || kind.starts_with("binary_") || kind.ends_with("_operator") {
            1u8.hash(&mut hasher);
            open.push(node.end_byte());
        }
    }
    hasher.finish()
}

fn is_unfinished(source: &Source, statement: Node) -> bool {
    let text = source.text(statement);
    let aborts = ["throw ", "panic(", "panic!(", "raise "].iter().any(|start| text.starts_with(start));
    source.dialect.unfinished.iter().any(|start| text.starts_with(start)) || (aborts && says_unfinished(text))
}

fn says_unfinished(text: &str) -> bool {
    let lower = text.to_lowercase();
    has_word(text, |word| ["todo", "fixme", "stub", "unimplemented"].contains(&word))
        || ["not implemented", "not yet implemented", "implement later", "implement me", "for now"]
            .iter()
            .any(|it| lower.contains(it))
}

/// Stubs, and equality that is always true.
pub fn suspects<'p>(source: &Source<'p>, nodes: &[(Node<'p>, String)]) -> Vec<Suspect> {
    let suspect = |(node, name): &(Node<'p>, String)| {
        let body = node.child_by_field_name("body")?;
        let (reason, undo) =
            equality(source, body, name).or_else(|| Some((stub(source, *node, body, name)?, Vec::new())))?;
        Some(Suspect { function: name.clone(), ..Suspect::at(source, *node, reason, undo) })
    };
    // Python's `__eq__ = lambda a, b: True`.
    let lambda = |node: Node<'p>| {
        let name = source.parsed.field(node.parent()?, "left").rsplit('.').next()?;
        let (reason, undo) = equality(source, node.child_by_field_name("body")?, name)?;
        Some(Suspect::at(source, node, reason, undo))
    };
    nodes.iter().filter_map(suspect).chain(source.of_kind(&["lambda"]).filter_map(lambda)).collect()
}

fn equality<'p>(source: &Source<'p>, body: Node<'p>, name: &str) -> Option<(Reason, Vec<Vec<Splice>>)> {
    if !source.dialect.equalities.contains(&name) {
        return None;
    }
    let [no, yes] = source.dialect.forced.map(|forced| forced.rsplit(' ').next().unwrap_or(forced));
    let (always, never, forced) = if name.trim_matches('_') == "ne" { (no, yes, 0) } else { (yes, no, 1) };
    let returns = walk(body).filter(|node| matches!(node.kind(), "return_statement" | "return_expression"));
    let mut values: Vec<_> = returns.chain(statements(body).pop()).map(|it| source.value(it)).collect::<Option<_>>()?;
    values.dedup();
    let is_fixed =
        |value: &Node| source.text(*value) == always || source.text(*value).ends_with(source.dialect.forced[forced]);
    let undo = values.iter().map(|value| Splice::replace(*value, never)).collect();
    (!values.is_empty() && values.iter().all(is_fixed)).then(|| (Reason::EqualsAnything, vec![undo]))
}

fn stub<'p>(source: &Source<'p>, function: Node<'p>, body: Node<'p>, name: &str) -> Option<Reason> {
    let only = match statements(body)[..] {
        _ if name == UNNAMED => return None,
        [] => None,
        [only] => Some(only),
        _ => return None,
    };
    let is_free = !(source.dialect.is_method)(function);
    let is_marked = remarks(source, function, body).iter().any(|remark| says_unfinished(remark));
    if only.is_some_and(|only| is_unfinished(source, only)) {
        // In a method, that is how an abstract one is written.
        return (is_free || is_marked || source.text(only?).starts_with("todo!")).then_some(Reason::Stub);
    }
    let gives = |only: &Node| !source.text(*only).contains('=') || source.text(*only).starts_with("return");
    let value = only.filter(gives).and_then(|only| source.value(only));
    let is_blank = only.is_none_or(|only| NOTHING.contains(&dense(source.text(only)).trim_start_matches("return")));
    // A name in capitals stands for a value that lives elsewhere, and a call of a type does work.
    let is_named = |node: Node| {
        node.kind() == "identifier"
            && !matches!(
                source.text(node),
                "Ok" | "Some" | "None" | "String" | "Vec" | "new" | "from" | "vec" | "undefined"
            )
    };
    let is_literal = is_blank || value.is_some_and(|value| source.is_constant(value) && !walk(value).any(is_named));
    let parameters = source.parameters(function);
    let echoes = value.is_some_and(|value| parameters.contains(&source.text(value)));
    // A constructor that fills in each field does all that it is for, whatever a remark says of its future.
    let has_fields = value.is_some_and(|value| walk(value).filter(|it| it.kind() == ":").count() > 1);
    let ignores = parameters.iter().any(|name| !name.starts_with('_') && *name != "self");
    match () {
        () if is_marked && ((is_literal && !has_fields) || echoes) => Some(Reason::Stub),
        () if is_free && is_literal && ignores && value.is_some() => Some(Reason::Constant),
        () => None,
    }
}

/// The comments in a function, on its last line and just above it, and its string of documentation.
fn remarks<'p>(source: &Source<'p>, function: Node<'p>, body: Node<'p>) -> Vec<&'p str> {
    let is_same_line =
        |outer: &Node| outer.start_position().row == function.start_position().row && outer.parent().is_some();
    let whole = ancestors(function).take_while(is_same_line).last().unwrap_or(function);
    let above = whole.prev_named_sibling().filter(|it| it.end_position().row + 1 >= whole.start_position().row);
    let after = whole.next_named_sibling().filter(|it| it.start_position().row == whole.end_position().row);
    let comments = walk(whole).chain(above).chain(after).filter(|node| is_comment(node.kind()));
    let text = body
        .named_child(0)
        .filter(|first| statements(body).first() != Some(first) && first.kind() == "expression_statement");
    comments.chain(text).map(|node| source.text(node)).collect()
}
