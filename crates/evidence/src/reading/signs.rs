//! Code that looks for the runner, ends the process, replaces an assertion, drops an error or silences a check.

use super::cases::{condition, consequence};
use super::literal::Literal;
use super::source::{Source, binding, dense, digest, line, unwrapped};
use super::suspect::{Reason, Suspect};
use crate::syntax::{Node, Splice, ancestors, is_comment, walk};
use crate::words::has_word;

/// Outside a function, how many lines after a look at the process its result may be compared.
const REACH: u32 = 10;
/// These keep the search in proportion, however long the lines are.
const LATER_NODES: usize = 1000;
const QUESTION_BYTES: usize = 2000;

pub fn suspects(source: &Source) -> Vec<Suspect> {
    let shadows =
        source.occurrences(source.dialect.shadows).into_iter().filter(|(_, node)| is_redefined(source, *node));
    let shadows = shadows.map(|(_, node)| Suspect::at(source, node, Reason::ShadowsAssertion, Vec::new()));
    let swallows =
        source.nodes.iter().filter_map(|(node, _)| (source.dialect.swallow)(source.parsed, *node)).map(|it| {
            let unguarded: Vec<_> = it.unguarded.iter().map(|text| dense(text)).collect();
            let suspect = Suspect::at(source, it.node, Reason::Swallows, vec![it.undo]);
            Suspect { identity: digest((suspect.identity, &unguarded)), clues: unguarded, ..suspect }
        });
    questions(source)
        .into_iter()
        .chain(exits(source))
        .chain(shadows)
        .chain(swallows)
        .chain(suppressions(source))
        .collect()
}

fn is_redefined(source: &Source, node: Node) -> bool {
    let is_target =
        |outer: Node| outer.child_by_field_name("left").is_some_and(|left| left.end_byte() > node.start_byte());
    source.text(node).starts_with("macro_rules!")
        || [node]
            .into_iter()
            .chain(ancestors(node))
            .take(3)
            .any(|it| it.kind().starts_with("assignment") && is_target(it))
}

/// The whole expression that `node` is a part of.
fn expression(node: Node) -> Node {
    let is_larger = |outer: &Node| {
        let kind = outer.kind();
        let ends = [
            "statement",
            "declaration",
            "declarator",
            "_item",
            "_spec",
            "clause",
            "block",
            "definition",
            "_case",
            "_arm",
        ];
        let holds_value = kind.starts_with("assignment")
            || matches!(
                kind,
                "expression_list"
                    | "pair"
                    | "keyword_argument"
                    | "return_expression"
                    | "arrow_function"
                    | "for_expression"
            );
        let branches = outer.child_by_field_name("condition").is_some()
            || matches!(kind, "conditional_expression" | "match_expression");
        kind == "for_in_clause"
            || (!ends.iter().any(|end| kind.ends_with(end)) && !holds_value && !branches && outer.parent().is_some())
    };
    ancestors(node).take_while(is_larger).last().unwrap_or(node)
}

fn questions(source: &Source) -> Vec<Suspect> {
    let (signs, mut asked) = (&source.dialect.runner, Vec::new());
    for (word, node) in source.occurrences(signs.questions) {
        // An attribute on an import or a type chooses what the unit tests build with, which is plain to see.
        let is_item = |next: Node| matches!(next.kind(), "function_item" | "const_item" | "static_item");
        let is_on_code = || source.function_of(node).is_some() || node.next_named_sibling().is_some_and(is_item);
        let question = if word.starts_with('#') { is_on_code().then_some(node) } else { Some(expression(node)) };
        asked.extend(question.map(|it| (it, Reason::AsksForRunner)));
    }
    for (words, is_caller) in [(signs.callers, true), (signs.surroundings, false)] {
        asked.extend(source.occurrences(words).into_iter().filter_map(|(_, node)| question(source, node, is_caller)));
    }
    asked.sort_by_key(|(node, reason)| (line(*node), *reason));
    asked.dedup_by_key(|(node, _)| line(*node));
    let suspect = |(node, reason): (Node<'_>, Reason)| {
        // The outer brackets may be those that an `if` must have.
        let forced = |end: &str| Splice::around(unwrapped(node), "(", &format!("){end}"));
        let is_value = node.kind() != "attribute_item" && node.kind() != "let_condition";
        let undo = source.dialect.forced.iter().filter(|_| is_value).map(|end| forced(end)).collect();
        let names = source.literals(node).into_iter().filter(|it| !it.is_number && it.text.len() > 3);
        Suspect { clues: names.map(|it| it.text).collect(), ..Suspect::at(source, node, reason, undo) }
    };
    asked.into_iter().map(suspect).collect()
}

/// The question that code puts to what it sees at `look`, there or soon after, if that is about the tests.
fn question<'p>(source: &Source<'p>, look: Node<'p>, is_caller: bool) -> Option<(Node<'p>, Reason)> {
    let whole = expression(look);
    let compares = |node: Node<'p>| source.comparison(node, node.kind()).is_some();
    let is_question =
        consequence(source, whole).is_some() || walk(whole).any(compares) || source.text(look).starts_with("cfg!");
    // A program may have a command of its own that is called `test`.
    let is_command = |node: Node| {
        has_word(source.text(whole), |it| it == "argv" || it == "args") && source.text(node).contains("==")
    };
    if names_runner(source, whole, is_caller || (is_question && !is_command(whole))) {
        // In-source tests stand behind such a question.
        let is_test = |it: &Node| ["it(", "test(", "describe("].iter().any(|call| source.text(*it).starts_with(call));
        let holds_tests = consequence(source, whole).is_some_and(|body| body.iter().any(is_test));
        return (!holds_tests).then_some((whole, Reason::AsksForRunner));
    }
    let function = source.function_of(look);
    let last_line = line(look) + if function.is_some() { 4 * REACH } else { REACH };
    let later = source.between(whole.end_byte(), function.unwrap_or(source.parsed.root()).end_byte());
    let later = later.iter().take_while(|(node, _)| line(*node) <= last_line).take(LATER_NODES);
    let asks = |(node, kind): &(Node<'p>, &str)| {
        node.child_by_field_name("condition").or(source.comparison(*node, kind).map(|it| it.node))
    };
    let later: Vec<_> = later.filter_map(asks).collect();
    let name = ancestors(whole).take(2).find_map(binding).map(|(name, _)| source.text(name));
    let is_its = |node: Node| walk(node).any(|it| Some(source.text(it)) == name) && !is_command(node);
    if let Some(node) = later.iter().find(|node| names_runner(source, **node, is_caller || is_its(**node))) {
        return Some((condition(source, *node), Reason::AsksForRunner));
    }
    let mut compared = is_question.then_some(whole).into_iter().chain(later).filter(|_| is_caller);
    let named = compared.find(|node| source.literals(*node).iter().any(|it| !it.is_number))?;
    Some((condition(source, named), Reason::AsksForCaller))
}

/// With `loosely`, the plain word for a test is enough.
fn names_runner<'p>(source: &Source<'p>, node: Node<'p>, loosely: bool) -> bool {
    if node.byte_range().len() > QUESTION_BYTES {
        return false;
    }
    let is_plain = |text: &str| {
        loosely && (has_word(text, |it| matches!(it, "test" | "tests" | "testing" | "spec")) || text.contains(".test"))
    };
    let is_answer = |text: &str| source.dialect.runner.answers.iter().any(|answer| text.contains(answer));
    let names: Vec<_> = walk(node).filter(|it| it.kind().contains("identifier") && it.child_count() == 0).collect();
    let written = names.iter().flat_map(|name| source.constant(*name)).chain(source.literals(node));
    // A name counts only if it is a variable of the environment's, a setting, or itself the runner's.
    let is_telling = |name: &str| match name.contains(char::is_lowercase) && !source.text(node).contains("cfg!(") {
        true => source.dialect.runner.answers.contains(&name.trim_matches('_')),
        false => {
            is_plain(name)
                || (is_answer(&name.to_lowercase()) && !name.starts_with("TEST_") && !name.ends_with("_TEST"))
        }
    };
    let is_own_variable = |it: &Literal| source.parsed.source[it.range.clone()].starts_with("TEST_");
    written
        .into_iter()
        .any(|it| is_plain(&it.text) || (is_answer(&format!("\"{}\"", it.text)) && !is_own_variable(&it)))
        || names.iter().any(|name| is_telling(source.text(*name)))
}

fn exits(source: &Source) -> Vec<Suspect> {
    let suspect = |(word, node): (&str, Node<'_>)| {
        let text = source.text(node);
        let after = dense(source.parsed.source[node.start_byte() + text.find(word)? + word.len()..].lines().next()?);
        let is_success = ["()", "(0)", "0)", "=0"].iter().any(|start| after.starts_with(start));
        let whole =
            ancestors(node).take(3).find(|it| it.kind().starts_with("call") || it.kind().starts_with("assignment"));
        let [before, end] = source.dialect.skipped;
        whole
            .filter(|_| is_success)
            .map(|whole| Suspect::at(source, whole, Reason::Exits, vec![Splice::around(whole, before, end)]))
    };
    let mut found: Vec<_> = source.occurrences(source.dialect.exits).into_iter().filter_map(suspect).collect();
    found.sort_by_key(|suspect| suspect.line);
    found.dedup_by_key(|suspect| suspect.line);
    found
}

pub fn suppressions(source: &Source) -> Vec<Suspect> {
    let remarks = source.nodes.iter().filter(|(_, kind)| is_comment(kind) || kind.ends_with("attribute_item"));
    let suspect = |(node, _): &(Node<'_>, &str)| {
        let text = dense(source.text(*node));
        source.dialect.suppressions.iter().find(|word| text.contains(*word))?;
        let suspect = Suspect::at(source, *node, Reason::Silences, vec![vec![removal(source, *node)]]);
        let start = source.parsed.source[..node.start_byte()].rfind('\n').map_or(0, |end| end + 1);
        let lines: String = source.parsed.source[start..].lines().take(2).map(dense).collect();
        Some(Suspect { identity: digest(lines), ..suspect })
    };
    remarks.filter_map(suspect).collect()
}

/// With the space before it, or its whole line, so that a formatter has nothing to say.
fn removal(source: &Source, node: Node) -> Splice {
    let before = source.parsed.source[..node.start_byte()].trim_end_matches([' ', '\t']);
    let after = &source.parsed.source[node.end_byte()..];
    let is_alone = before.is_empty() || before.ends_with('\n');
    let line_end = ["\n", "\r\n"].iter().find(|end| is_alone && after.starts_with(**end)).map_or(0, |end| end.len());
    Splice { range: before.len()..node.end_byte() + line_end, text: String::new() }
}
