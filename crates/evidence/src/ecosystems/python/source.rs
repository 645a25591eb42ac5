//! The tests that a Python file declares.

use crate::ecosystems::ecosystem::{Mark, SourceTest};
use crate::syntax::{Node, Parsed, walk};

pub fn tests(parsed: &Parsed) -> Vec<SourceTest> {
    let mut tests = Vec::<SourceTest>::new();
    for node in walk(parsed.root()) {
        let function =
            if node.kind() == "decorated_definition" { node.child_by_field_name("definition") } else { Some(node) };
        let name = function.filter(|it| it.kind() == "function_definition").map_or("", |it| parsed.field(it, "name"));
        // No runner collects a function that lies within a test.
        if name.starts_with("test") && tests.last().is_none_or(|last| last.range.end <= node.start_byte()) {
            let mark = walk(node).map(|inner| mark(parsed, inner)).fold(Mark::None, Mark::max);
            tests.push(SourceTest { name: name.into(), range: node.byte_range(), mark });
        }
    }
    tests
}

fn mark(parsed: &Parsed, node: Node) -> Mark {
    let named = match node.kind() {
        "call" => parsed.field(node, "function"),
        "decorator" | "raise_statement" => parsed.text(node).trim_end(),
        _ => return Mark::None,
    };
    match named.rsplit(['.', '@', ' ']).next().unwrap_or(named) {
        "skip" | "skipif" | "skipIf" | "skipUnless" | "skipTest" | "SkipTest" | "importorskip" => Mark::Skipped,
        "xfail" | "expectedFailure" => Mark::ExpectedToFail,
        _ => Mark::None,
    }
}
