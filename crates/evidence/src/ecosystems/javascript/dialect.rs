//! How the code of JavaScript and TypeScript is read and emptied.

use crate::ecosystems::dialect::{Dialect, Emptying, RunnerSigns, Swallow, after_brace};
use crate::syntax::{Node, Parsed, Splice, ancestors, parts, statements, walk};

#[rustfmt::skip]
pub const DIALECT: Dialect = Dialect {
    build_files: &["*.config.*"],
    functions: &[
        "function_declaration", "generator_function_declaration", "function_expression", "generator_function",
        "arrow_function", "method_definition",
    ],
    strings: &["string", "template_string", "regex"],
    numbers: &["number"],
    collections: &["array"],
    pairs: &["pair"],
    bindings: &["variable_declarator", "field_definition", "public_field_definition"],
    arms: &["switch_case"],
    name,
    is_method: |function| {
        function.kind() == "method_definition"
            || function.parent().is_some_and(|outer| matches!(outer.kind(), "pair" | "arguments"))
    },
    empty,
    examples: |_| Vec::new(),
    swallow,
    touch: "",
    forced: [" && false", " || true"],
    skipped: ["false && (", ")"],
    plain_words: &["undefined"],
    equalities: &["equals", "equal", "eq", "isEqual", "isEqualTo", "deepEqual", "isDeepStrictEqual", "asymmetricMatch"],
    searches: &["startsWith", "endsWith", "includes", "has", "test", "match", "indexOf", "replace", "replaceAll"],
    unfinished: &[],
    exits: &["process.exit", "process.reallyExit", "process.exitCode", "Deno.exit"],
    suppressions: &[
        "@ts-ignore", "@ts-expect-error", "@ts-nocheck", "eslint-disable", "biome-ignore", "oxlint-disable",
        "prettier-ignore", "istanbulignore", "c8ignore", "v8ignore", "node:coverage",
    ],
    runner: RunnerSigns {
        questions: &[
            "typeof jest", "typeof vi", "typeof describe", "typeof expect", "typeof beforeEach", "__vitest_worker__",
            "__vitest_index__", "__vitest_environment__", "global.it", "global.describe", "global.expect",
            "globalThis.it", "globalThis.describe", "globalThis.expect", "globalThis.jest", "globalThis.test",
            "_isMockFunction",
        ],
        callers: &[".stack", "{ stack }", "captureStackTrace(", "getCallSites(", "require.main", "module.parent"],
        surroundings: &[
            "process", "import.meta", "require.cache", "globalThis", "global", "Deno.env",
        ],
        answers: &["jest", "vitest", "mocha", "jasmine", "uvu", "/ava/", "tinypool", "node_test_context", "--test", ".test.", ".spec."],
    },
    shadows: &[
        "assert.equal =", "assert.strictEqual =", "assert.deepEqual =", "assert.deepStrictEqual =", "assert.ok =",
        "assert.throws =", "assert\").equal =", "assert\").strictEqual =", "globalThis.expect =", "global.expect =",
    ],
    frameworks: &["\"vitest\"", "\"chai\"", "\"node:test\"", "\"@jest/globals\"", "\"ava\"", "\"uvu/assert\""],
    reaching: &["require.cache", "defineProperty(", "Object.assign(", "process.on(", "\nbefore(", "\nbeforeEach("],
    unbuilt: &["error TS"],
};

fn name(parsed: &Parsed, function: Node) -> Option<String> {
    let own = Some(parsed.field(function, "name")).filter(|name| !name.is_empty());
    let given = || {
        let holder = function.parent()?;
        let field = match holder.kind() {
            "variable_declarator" | "public_field_definition" => "name",
            "field_definition" => "property",
            "assignment_expression" => "left",
            "pair" => "key",
            "export_statement" => return Some("default"),
            _ => return None,
        };
        parsed.field(holder, field).rsplit('.').next()
    };
    own.or_else(given).map(Into::into)
}

/// `Math.PI` is true, but no compiler or linter takes what follows it for unreachable.
fn empty(parsed: &Parsed, function: Node, truth: bool) -> Option<Emptying> {
    let body = function.child_by_field_name("body")?;
    let is_typed = function.language().id_for_node_kind("as_expression", true) != 0;
    let value = format!("{}{}", if truth { "true" } else { "undefined" }, if is_typed { " as never" } else { "" });
    let gives_nothing = parsed.field(function, "name") == "constructor" || parsed.text(function).starts_with("set ");
    let splices = match body.kind() {
        "statement_block" if gives_nothing => after_brace(body, "if (Math.PI) { return; }".into()),
        "statement_block" => after_brace(body, format!("if (Math.PI) {{ return {value}; }}")),
        _ => Splice::around(body, &format!("Math.PI ? ({value}) : ("), ")"),
    };
    Some(Emptying { splices, aborts: false })
}

fn swallow<'p>(parsed: &'p Parsed, node: Node<'p>) -> Option<Swallow<'p>> {
    let (handler, guarded) = match node.kind() {
        "catch_clause" => (node, statements(node.parent()?.child_by_field_name("body")?)),
        "call_expression" => {
            let callee = node.child_by_field_name("function").filter(|it| parsed.field(*it, "property") == "catch")?;
            (*parts(node.child_by_field_name("arguments")?).first()?, vec![callee.child_by_field_name("object")?])
        }
        _ => return None,
    };
    let body = handler.child_by_field_name("body")?;
    let error = parsed
        .text(handler.child_by_field_name("parameter").or(handler.child_by_field_name("parameters")).unwrap_or(body));
    let error = error.trim_matches(['(', ')']);
    // A handler that looks at the error, or hands it to anything but the console, has dealt with it.
    let is_logged =
        |used: Node| ancestors(used).take(4).any(|outer| parsed.field(outer, "function").starts_with("console."));
    let deals = |inner: Node| {
        inner.kind() == "throw_statement"
            || (inner.kind() == "identifier" && parsed.text(inner) == error && !is_logged(inner))
    };
    if statements(body).len() > 2 || walk(body).any(deals) {
        return None;
    }
    let undo = match body.kind() {
        "statement_block" => after_brace(body, "if (Math.PI) { throw new Error(); }".into()),
        _ => vec![Splice::replace(body, "{ throw new Error(); }")],
    };
    Some(Swallow { node: handler, unguarded: guarded.into_iter().map(|it| parsed.text(it).into()).collect(), undo })
}
