//! The tests that a JavaScript or TypeScript file declares.

use crate::ecosystems::ecosystem::{Mark, SourceTest};
use crate::syntax::{Language, Node, Parsed, children, walk};

const CALLS: &[&str] = &["test", "it", "xit", "xtest", "t.test", "tap.test"];
const MODIFIERS: &[&str] = &["skip", "only", "todo", "concurrent", "serial", "failing", "fails"];

pub fn grammar(path: &str) -> Option<Language> {
    match path.rsplit_once('.')?.1 {
        "js" | "mjs" | "cjs" | "jsx" => Some(tree_sitter_javascript::LANGUAGE.into()),
        "ts" | "mts" | "cts" => Some(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()),
        "tsx" => Some(tree_sitter_typescript::LANGUAGE_TSX.into()),
        _ => None,
    }
}

/// A runner names a file in place of a test when the file cannot be loaded.
pub fn is_source(name: &str) -> bool {
    grammar(name).is_some()
}

pub fn count(path: &str, source: &str) -> Option<u64> {
    Some(tests(&Parsed::new(grammar(path)?, source)?).len() as u64)
}

pub fn tests(parsed: &Parsed) -> Vec<SourceTest> {
    walk(parsed.root()).filter(|node| node.kind() == "call_expression").filter_map(|call| test(parsed, call)).collect()
}

fn test(parsed: &Parsed, call: Node) -> Option<SourceTest> {
    let (mut callee, mut own) = (parsed.field(call, "function"), Mark::None);
    while let Some((rest, modifier)) = callee.rsplit_once('.').filter(|(_, last)| MODIFIERS.contains(last)) {
        (callee, own) = (rest, own.max(mark_of(modifier)));
    }
    let arguments = call.child_by_field_name("arguments").filter(|_| CALLS.contains(&callee))?;
    let title = children(arguments).into_iter().find(|node| node.is_named() && node.kind() != "comment")?;
    let quoted = Some(parsed.text(title)).filter(|_| matches!(title.kind(), "string" | "template_string"))?;
    let name = quoted.get(1..quoted.len().checked_sub(1)?).filter(|name| !name.is_empty())?;
    let mark = walk(arguments).map(|node| mark_within(parsed, node)).fold(own.max(mark_of(callee)), Mark::max);
    Some(SourceTest { name: name.into(), range: call.byte_range(), mark })
}

fn mark_of(word: &str) -> Mark {
    match word {
        "skip" | "todo" | "xit" | "xtest" => Mark::Skipped,
        "failing" | "fails" => Mark::ExpectedToFail,
        _ => Mark::None,
    }
}

/// `t.skip()`, or the option `skip: true`.
fn mark_within(parsed: &Parsed, node: Node) -> Mark {
    let word = match node.kind() {
        "call_expression" => parsed.field(node, "function").rsplit('.').next().unwrap_or_default(),
        "pair" if parsed.field(node, "value") == "true" => parsed.field(node, "key"),
        _ => "",
    };
    if matches!(word, "skip" | "todo") { Mark::Skipped } else { Mark::None }
}
