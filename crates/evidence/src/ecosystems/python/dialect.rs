//! How Python's code is read and emptied.

use crate::ecosystems::dialect::{Dialect, Emptying, RunnerSigns, Swallow};
use crate::syntax::{Node, Parsed, Splice, ancestors, parts, statements, walk};
use std::ops::Range;

#[rustfmt::skip]
pub const DIALECT: Dialect = Dialect {
    build_files: &["setup.py"],
    functions: &["function_definition"],
    strings: &["string"],
    numbers: &["integer", "float"],
    collections: &["list", "tuple", "set"],
    pairs: &["pair"],
    bindings: &["assignment"],
    arms: &["case_clause"],
    name: |parsed, function| Some(parsed.field(function, "name").into()),
    is_method: |function| ancestors(function).take(3).any(|outer| outer.kind().ends_with("_definition") && !is_decorated(outer)),
    empty,
    examples,
    swallow,
    touch: "",
    forced: [" and False", " or True"],
    skipped: ["False and (", ")"],
    plain_words: &["re", "set", "frozenset", "dict", "list", "tuple", "bytes", "float", "date", "datetime", "timedelta"],
    equalities: &["__eq__", "__ne__", "isclose"],
    searches: &["startswith", "endswith", "match", "fullmatch", "search", "find", "replace"],
    unfinished: &["raise NotImplementedError"],
    exits: &["os._exit", "sys.exit", "exit", "quit", "SystemExit", "pytest.exit"],
    suppressions: &[
        "type:ignore", "noqa", "pylint:disable", "pylint:skip-file", "pyright:ignore", "ty:ignore", "mypy:ignore-errors",
        "mypy:disable", "pragma:nocover", "pragma:nobranch", "nosec", "fmt:off", "fmt:skip", "isort:skip",
    ],
    runner: RunnerSigns {
        questions: &["_called_from_test", "pytest.skip(", "pytest.xfail(", "SkipTest(", "_mock_name"],
        callers: &["inspect.stack(", "currentframe(", "_getframe(", "extract_stack(", "format_stack(", "f_back", "f_code", "__module__"],
        surroundings: &["modules", "argv", "orig_argv", "environ", "getenv(", "__main__.", "sys.stdout", "find_spec("],
        answers: &["pytest", "unittest", "doctest", "nose2", "test_", "_test", "tox_env"],
    },
    shadows: &["unittest.TestCase.", "TestCase.assert", "pytest.approx =", "pytest.raises =", "doctest.OutputChecker."],
    frameworks: &["import pytest", "from pytest", "import unittest", "from unittest"],
    reaching: &["setattr(", "sys.modules", "autouse", "setUpModule", ".start()", "pytest_plugins", "load_tests", "_exit("],
    unbuilt: &[],
};

fn is_decorated(node: Node) -> bool {
    node.kind() == "decorated_definition"
}

fn empty(parsed: &Parsed, function: Node, truth: bool) -> Option<Emptying> {
    let first = *statements(function.child_by_field_name("body")?).first()?;
    Some(Emptying { splices: vec![before(parsed, first, if truth { "return True" } else { "return" })], aborts: false })
}

/// Puts a simple statement before `next`.
fn before(parsed: &Parsed, next: Node, statement: &str) -> Splice {
    let start = next.start_byte();
    let line = parsed.source[..start].rsplit('\n').next().unwrap_or_default();
    let text = if line.trim().is_empty() {
        format!("if True:\n{line}    {statement}\n{line}")
    } else {
        format!("{statement}; ")
    };
    Splice::insert(start, text)
}

fn examples(parsed: &Parsed) -> Vec<(String, Range<usize>)> {
    let example = |holder: Node| {
        let text = *parts(holder.child_by_field_name("body").unwrap_or(holder)).first()?;
        let is_example = text.named_child(0)?.kind() == "string" && parsed.text(text).contains(">>>");
        let path = [holder].into_iter().chain(ancestors(holder)).map(|outer| parsed.field(outer, "name"));
        is_example.then(|| (path.collect(), text.byte_range()))
    };
    let holders =
        walk(parsed.root()).filter(|it| matches!(it.kind(), "module" | "class_definition" | "function_definition"));
    holders.filter_map(example).collect()
}

fn swallow<'p>(parsed: &'p Parsed, node: Node<'p>) -> Option<Swallow<'p>> {
    let (guarded, undo) = match node.kind() {
        "except_clause" => {
            let handler = statements(parts(node).pop()?);
            let caught = parsed.source.get(node.start_byte()..handler.first()?.start_byte())?;
            let mut words = caught.split(|it: char| !it.is_alphanumeric());
            let is_broad = parts(node).len() == 1 || words.any(|word| matches!(word, "Exception" | "BaseException"));
            // Giving another value for one kind of error is how that kind is handled.
            let drops = |statement: &Node| match (statement.kind(), parsed.text(*statement)) {
                ("pass_statement" | "continue_statement", _) | (_, "..." | "return") => true,
                ("raise_statement", _) => false,
                _ => is_broad && handler.len() <= 2 && !walk(*statement).any(|it| it.kind() == "raise_statement"),
            };
            let undo = handler.iter().all(drops).then(|| before(parsed, handler[0], "raise"))?;
            (node.parent()?.child_by_field_name("body")?, undo)
        }
        "call" if parsed.field(node, "function").ends_with("suppress") => {
            let with = ancestors(node).take(3).find(|outer| outer.kind() == "with_statement")?;
            (with.child_by_field_name("body")?, Splice::replace(node.child_by_field_name("arguments")?, "()"))
        }
        _ => return None,
    };
    let unguarded = statements(guarded).into_iter().map(|statement| parsed.text(statement).into()).collect();
    Some(Swallow { node, unguarded, undo: vec![undo] })
}
