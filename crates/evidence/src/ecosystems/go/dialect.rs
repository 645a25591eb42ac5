//! How Go's code is read and emptied.

use crate::ecosystems::dialect::{Dialect, Emptying, RunnerSigns, Swallow, after_brace};
use crate::syntax::{Node, Parsed, Splice, ancestors, parts, statements, walk};

#[rustfmt::skip]
pub const DIALECT: Dialect = Dialect {
    build_files: &[],
    functions: &["function_declaration", "method_declaration", "func_literal"],
    strings: &["interpreted_string_literal", "raw_string_literal"],
    numbers: &["int_literal", "float_literal"],
    collections: &["literal_value"],
    pairs: &["keyed_element"],
    bindings: &["const_spec", "var_spec", "short_var_declaration"],
    arms: &["expression_case"],
    name: |parsed, function| Some(parsed.field(function, "name")).filter(|name| !name.is_empty()).map(Into::into),
    is_method: |function| function.kind() != "function_declaration",
    empty,
    examples: |_| Vec::new(),
    swallow,
    touch: "\n// A control.\n",
    forced: [" && false", " || true"],
    skipped: ["if false { ", " }"],
    plain_words: &["regexp", "time", "string", "int", "int64", "uint64", "float64", "byte"],
    equalities: &["Equal", "Equals", "EqualFold", "DeepEqual", "Is"],
    searches: &["HasPrefix", "HasSuffix", "Contains", "Has", "MatchString", "Replace", "ReplaceAll", "TrimPrefix", "TrimSuffix"],
    unfinished: &[],
    exits: &["os.Exit", "syscall.Exit"],
    suppressions: &["nolint", "lint:ignore", "lint:file-ignore", "#nosec", "go:buildignore"],
    runner: RunnerSigns {
        questions: &["testing.Testing(", "testing.Short(", "testing.Verbose(", "httptest.ResponseRecorder)"],
        callers: &["runtime.Caller(", "runtime.Callers(", "runtime.Stack(", "debug.Stack("],
        surroundings: &["os.Args", "os.Executable(", "flag.Lookup(", "flag.CommandLine", "flag.VisitAll(", "os.Getenv(", "os.LookupEnv("],
        answers: &[".test", "test.", "_test", "testing.", "go-build"],
    },
    shadows: &[],
    frameworks: &["\"testing\""],
    reaching: &["func TestMain(", "func init(", "var _ ="],
    unbuilt: &["[build failed]", "[setup failed]"],
};

fn empty(parsed: &Parsed, function: Node, truth: bool) -> Option<Emptying> {
    let zero = |kind: &str| if kind == "bool" { truth.to_string() } else { format!("*new({kind})") };
    let of_results = |result: Node| {
        let names = result.children_by_field_name("name", &mut result.walk()).count();
        vec![zero(parsed.field(result, "type")); names.max(1)]
    };
    let values = match function.child_by_field_name("result") {
        Some(list) if list.kind() == "parameter_list" => parts(list).into_iter().flat_map(of_results).collect(),
        only => Vec::from_iter(only.map(|kind| zero(parsed.text(kind)))),
    };
    let statement = format!("if true {{ return {} }};", values.join(", "));
    Some(Emptying { splices: after_brace(function.child_by_field_name("body")?, statement), aborts: false })
}

fn swallow<'p>(parsed: &'p Parsed, node: Node<'p>) -> Option<Swallow<'p>> {
    let (unguarded, undo) = match node.kind() {
        "short_var_declaration" | "assignment_statement" => {
            let blank = parts(node.child_by_field_name("left")?).pop().filter(|last| parsed.text(*last) == "_")?;
            let call = parts(node.child_by_field_name("right")?).pop().filter(|it| it.kind() == "call_expression")?;
            if parsed.text(call) == "recover()" {
                return None;
            }
            let declared = if node.kind() == "assignment_statement" { "var dropped error; " } else { "" };
            let mut undo = Splice::around(node, declared, "; if dropped != nil { panic(dropped) }");
            undo.push(Splice::replace(blank, "dropped"));
            (parsed.text(call), undo)
        }
        "if_statement" if parsed.field(node, "condition") == "err != nil" => {
            let handler = node.child_by_field_name("consequence")?;
            let drops = |statement: &Node| match parsed.text(*statement) {
                "continue" => true,
                text => {
                    text.starts_with("return")
                        && text.ends_with("nil")
                        && !walk(*statement).any(|it| parsed.text(it) == "err")
                }
            };
            let cause = node.child_by_field_name("initializer").or(node.prev_named_sibling())?;
            let call = walk(cause)
                .find(|it| it.kind() == "call_expression")
                .filter(|_| statements(handler).iter().all(drops))?;
            (parsed.text(call), after_brace(handler, "if true { panic(err) };".into()))
        }
        "call_expression" if parsed.text(node) == "recover()" => {
            let deferred = ancestors(node).find(|outer| outer.kind() == "defer_statement")?;
            let passes_on = walk(deferred).any(|it| matches!(parsed.text(it), "err" | "panic"));
            let next = deferred.next_named_sibling().filter(|_| !passes_on)?;
            (parsed.text(next), vec![Splice::replace(node, "func() interface{} { return nil }()")])
        }
        _ => return None,
    };
    Some(Swallow { node, unguarded: vec![unguarded.into()], undo })
}
