//! How Rust's code is read and emptied.

use crate::ecosystems::dialect::{Dialect, Emptying, RunnerSigns, Swallow, after_brace};
use crate::syntax::{Node, Parsed, Splice, ancestors, children, parts, walk};
use std::ops::Range;

/// Of types within types.
const DEPTH: usize = 8;
const DEFAULT: &str = "Default::default()";
const WITH_DEFAULT: &[&str] =
    &["HashMap", "HashSet", "BTreeMap", "BTreeSet", "VecDeque", "PathBuf", "OsString", "Duration", "char"];

#[rustfmt::skip]
pub const DIALECT: Dialect = Dialect {
    build_files: &["build.rs"],
    functions: &["function_item"],
    strings: &["string_literal", "raw_string_literal"],
    numbers: &["integer_literal", "float_literal"],
    collections: &["array_expression", "tuple_expression", "token_tree"],
    pairs: &[],
    bindings: &["const_item", "static_item", "let_declaration"],
    arms: &["match_arm"],
    name: |parsed, function| Some(parsed.field(function, "name").into()),
    is_method: |function| {
        ancestors(function).nth(1).is_some_and(|it| it.kind() == "trait_item" || it.child_by_field_name("trait").is_some())
    },
    empty,
    examples,
    swallow,
    touch: "\n// A control.\n",
    forced: [" && false", " || true"],
    skipped: ["if false { ", " }"],
    plain_words: &["vec"],
    equalities: &["eq", "ne", "eq_ignore_ascii_case"],
    searches: &["starts_with", "ends_with", "contains", "strip_prefix", "strip_suffix", "is_match", "replace"],
    unfinished: &["todo!", "unimplemented!"],
    exits: &["process::exit", "exit", "libc::_exit"],
    suppressions: &["[allow(", "[expect(", "rustfmt::skip", "coverage(off)"],
    runner: RunnerSigns {
        questions: &["#[cfg(test)]", "#[cfg(not(test))]"],
        callers: &["current().name(", "Location::caller(", "Backtrace::", "thread::current("],
        surroundings: &["cfg!(", "env::var(", "var_os(", "env::vars(", "env::args(", "args_os(", "current_exe("],
        answers: &["rust_test", "nextest", "\"cargo\"", "cargo_manifest_dir", "cargo_pkg_name", "deps", "test_", "\"main\""],
    },
    shadows: &["macro_rules! assert_eq", "macro_rules! assert_ne", "macro_rules! assert", "macro_rules! panic"],
    frameworks: &[],
    reaching: &["ctor]", "set_var("],
    unbuilt: &["error: could not compile"],
};

fn empty(parsed: &Parsed, function: Node, truth: bool) -> Option<Emptying> {
    let value = match function.child_by_field_name("return_type") {
        None => Some(String::new()),
        Some(kind) => trivial(parsed, kind, truth, DEPTH),
    };
    let statement =
        value.as_ref().map_or("if true { panic!(); }".into(), |value| format!("if true {{ return {value}; }}"));
    Some(Emptying { splices: after_brace(function.child_by_field_name("body")?, statement), aborts: value.is_none() })
}

/// `None` for a type that is not known to have such a value.
fn trivial(parsed: &Parsed, kind: Node, truth: bool, depth: usize) -> Option<String> {
    let inner = |kind: &Node| trivial(parsed, *kind, truth, depth.checked_sub(1)?);
    let arguments = kind.child_by_field_name("type_arguments").map(parts).unwrap_or_default();
    let named = if kind.kind() == "generic_type" { parsed.field(kind, "type") } else { parsed.text(kind) };
    let value = match (kind.kind(), named.rsplit("::").next()?) {
        ("unit_type", _) => "()".into(),
        ("tuple_type", _) => format!("({},)", parts(kind).iter().map(inner).collect::<Option<Vec<_>>>()?.join(", ")),
        ("reference_type", _) => match parsed.field(kind, "type") {
            _ if named.contains("mut ") => return None,
            "str" => "\"\"".into(),
            slice if slice.starts_with('[') && !slice.contains(';') => "&[]".into(),
            _ => return None,
        },
        (_, "bool") => truth.to_string(),
        (_, "f32" | "f64") => "0.0".into(),
        ("primitive_type", number) if number.starts_with(['i', 'u']) => "0".into(),
        (_, name @ ("String" | "Vec")) => format!("{name}::new()"),
        (_, "Option") => "None".into(),
        (_, "Ordering") => "::core::cmp::Ordering::Equal".into(),
        (_, "Result") => format!("Ok({})", arguments.first().map_or(Some("()".into()), inner)?),
        (_, name) if WITH_DEFAULT.contains(&name) => DEFAULT.into(),
        _ => return None,
    };
    Some(value)
}

fn examples(parsed: &Parsed) -> Vec<(String, Range<usize>)> {
    let mut found = Vec::new();
    for holder in walk(parsed.root()).filter(|node| matches!(node.kind(), "source_file" | "declaration_list")) {
        let outer = holder.parent().map_or("", |outer| parsed.field(outer, "type"));
        let mut comments: Option<Range<usize>> = None;
        for node in children(holder).into_iter().filter(|node| node.kind() != "attribute_item") {
            if node.kind() == "line_comment" {
                comments = Some(comments.map_or(node.start_byte(), |range| range.start)..node.end_byte());
            } else if let Some(range) = comments.take().filter(|range| parsed.source[range.clone()].contains("```")) {
                found.push((format!("{outer}::{}", parsed.field(node, "name")), range));
            }
        }
    }
    found
}

fn swallow<'p>(parsed: &'p Parsed, node: Node<'p>) -> Option<Swallow<'p>> {
    let (fallible, undo) = match node.kind() {
        "let_declaration" if parsed.field(node, "pattern") == "_" => {
            let value = node.child_by_field_name("value")?;
            (value, Splice::insert(value.end_byte(), ".unwrap()"))
        }
        "call_expression" => {
            let callee = node.child_by_field_name("function")?;
            let fallible = callee.child_by_field_name("value")?;
            match parsed.field(callee, "field") {
                "unwrap_or_default" | "unwrap_or" => {}
                "ok" if node.parent()?.kind() == "expression_statement" => {}
                _ => return None,
            }
            (fallible, Splice { range: fallible.end_byte()..node.end_byte(), text: ".unwrap()".into() })
        }
        "match_arm" if parsed.field(node, "pattern") == "Err(_)" => {
            let value = node.child_by_field_name("value").filter(|it| !parsed.text(*it).contains("Err("))?;
            (ancestors(node).nth(1)?.child_by_field_name("value")?, Splice::replace(value, "{ panic!() }"))
        }
        _ => return None,
    };
    let unguarded = ["?", ".unwrap()", ".expect("].map(|end| format!("{}{end}", parsed.text(fallible)));
    Some(Swallow { node, unguarded: unguarded.into(), undo: vec![undo] })
}
