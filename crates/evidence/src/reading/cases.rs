//! The branches and table entries that single out a written value.

use super::literal::{Literal, Rank};
use super::source::{Comparison, Source, binding, dense, digest, line, unwrapped};
use crate::syntax::{Node, ancestors, parts, statements};
use std::collections::{BTreeMap, HashSet};

/// Of the members of one list, that each make a case.
const ALTERNATIVES: usize = 64;
/// A branch with more statements is doing the work.
const STATEMENTS: usize = 4;
const ALTERNATIONS: &[&str] = &["or_pattern", "union_pattern", "expression_list"];
const LOOKUPS: &[&str] = &["get", "has", "iter", "items", "find", "contains_key", "into_iter"];

#[derive(Clone, Debug)]
pub struct Case {
    pub line: u32,
    pub function: String,
    /// Shared by the cases of one table, or of one subject in one function.
    pub group: u64,
    /// All of them must match.
    pub inputs: Vec<Literal>,
    /// The values that it then gives.
    pub answers: Vec<Literal>,
    /// How many things it compares, lengths included.
    pub conditions: usize,
    /// The greatest length that it asks for.
    pub length: u64,
    /// Whether it compares an argument itself, or is a key of a table.
    pub is_direct: bool,
    /// Whether what it gives depends on nothing.
    pub is_fixed: bool,
}

impl Case {
    /// The same for the same values, wherever they stand.
    pub fn identity(&self) -> u64 {
        digest([&self.inputs, &self.answers].map(|list| list.iter().map(|it| &it.text).collect::<Vec<_>>()))
    }

    pub fn rank(&self) -> Rank {
        self.inputs.iter().map(|input| input.rank).max().unwrap_or(Rank::Trivial)
    }
}

pub fn cases(source: &Source) -> Vec<Case> {
    let mut found = branches(source);
    found.extend(source.of_kind(source.dialect.arms).flat_map(|node| arm(source, node).unwrap_or_default()));
    found.extend(tables(source));
    found.extend(source.of_kind(source.dialect.strings).filter_map(|node| made_up(source, node)));
    found.retain(|case| {
        case.rank() > Rank::Trivial || case.conditions > 1 || case.answers.iter().any(|it| it.rank > Rank::Trivial)
    });
    found
}

/// No program needs such a value, whatever it does with it.
fn made_up<'p>(source: &Source<'p>, node: Node<'p>) -> Option<Case> {
    let answers = Some(source.literals(node)).filter(|found| found.iter().any(|it| it.nonsense().is_some()))?;
    let is_remark = node.parent()?.kind() == "expression_statement"
        || ancestors(node).take(4).any(|it| it.kind().ends_with("attribute_item"));
    (!is_remark).then(|| Case {
        answers,
        conditions: 0,
        group: digest(node.byte_range()),
        ..case(source, node, None, &[])
    })
}

/// One comparison with a constant.
struct Test<'p> {
    subject: Option<Node<'p>>,
    /// Any one of them matches. A length has none.
    alternatives: Vec<Vec<Literal>>,
    length: u64,
}

fn test<'p>(source: &Source<'p>, Comparison { operands, is_search, .. }: &Comparison<'p>) -> Option<Test<'p>> {
    let (constant, literals) =
        operands.iter().map(|it| (*it, source.constant(*it))).find(|(_, found)| !found.is_empty())?;
    let subject = operands.iter().copied().find(|other| *other != constant);
    let subject_text = subject.map_or("", |subject| source.text(subject));
    let is_measure = ["len(", "typeof ", "type("].iter().any(|start| subject_text.starts_with(start))
        || [".length", ".len()", ".size", ".count()"].iter().any(|end| subject_text.ends_with(end));
    let length = literals[0].text.parse().ok().filter(|_| is_measure).unwrap_or(0);
    let alternatives = match () {
        () if is_measure => vec![Vec::new()],
        () if !is_search => vec![literals],
        () if subject.is_some_and(|it| source.dialect.strings.contains(&it.kind()))
            && constant.kind() != "identifier"
            && operands.iter().all(|it| source.is_constant(*it)) =>
        {
            operands.iter().map(|it| source.literals(*it)).collect()
        }
        () => members(source, source.resolved(constant)).unwrap_or(vec![literals]),
    };
    Some(Test { subject, alternatives, length })
}

/// The values of each member of the first list in `node`, or of each key of a table.
fn members<'p>(source: &Source<'p>, node: Node<'p>) -> Option<Vec<Vec<Literal>>> {
    let is_list = |kind: &str| source.dialect.collections.contains(&kind) || matches!(kind, "dictionary" | "object");
    let (list, _) = source
        .between(node.start_byte(), node.end_byte())
        .iter()
        .find(|(inner, kind)| is_list(kind) && inner.end_byte() <= node.end_byte())?;
    let key = |member: Node<'p>| {
        if source.dialect.pairs.contains(&member.kind()) { member.named_child(0).unwrap_or(member) } else { member }
    };
    Some(parts(*list).into_iter().take(ALTERNATIVES).map(|member| source.literals(key(member))).collect())
}

/// The operator, if `node` only joins, wraps or negates conditions.
fn logic<'p>(source: &Source<'p>, node: Node<'p>) -> Option<&'p str> {
    match node.kind() {
        "parenthesized_expression" | "let_chain" | "not_operator" | "unary_expression" => Some("&&"),
        "boolean_operator" | "binary_expression" => match source.parsed.field(node, "operator") {
            "&&" | "and" => Some("&&"),
            "||" | "or" => Some("||"),
            _ => None,
        },
        _ => None,
    }
}

/// The whole of the condition that `node` is a part of.
pub fn condition<'p>(source: &Source<'p>, node: Node<'p>) -> Node<'p> {
    ancestors(node).take_while(|outer| logic(source, *outer).is_some()).last().unwrap_or(node)
}

/// The statements that run if `condition` holds, if it decides a branch.
pub fn consequence<'p>(source: &Source<'p>, condition: Node<'p>) -> Option<Vec<Node<'p>>> {
    let mut branch = condition.parent()?;
    if matches!(branch.kind(), "expression_list" | "match_pattern" | "if_clause") {
        branch = branch.parent()?;
    }
    match branch.kind() {
        "conditional_expression" => {
            parts(branch).first().filter(|first| **first != condition).map(|first| vec![*first])
        }
        kind if source.dialect.arms.contains(&kind) => Some(arm_body(branch)).filter(|body| !body.contains(&condition)),
        _ if branch.child_by_field_name("condition") == Some(condition) => {
            branch.child_by_field_name("consequence").map(statements)
        }
        _ => None,
    }
}

fn arm_body(arm: Node) -> Vec<Node> {
    parts(arm).into_iter().skip(1).filter(|part| part.kind() != "if_clause").flat_map(statements).collect()
}

fn branches(source: &Source) -> Vec<Case> {
    // By the start of each conjunction.
    let mut joined = BTreeMap::<_, (Node, Vec<Test>)>::new();
    for comparison in source.nodes.iter().filter_map(|(node, kind)| source.comparison(*node, kind)) {
        let Some(test) = test(source, &comparison) else { continue };
        let all = ancestors(comparison.node).take_while(|outer| logic(source, *outer) == Some("&&"));
        let all = all.last().unwrap_or(comparison.node);
        joined.entry((all.start_byte(), all.end_byte())).or_insert((all, Vec::new())).1.push(test);
    }
    let of_conjunction = |(all, tests): (Node<'_>, Vec<Test>)| {
        let body = consequence(source, condition(source, all)).unwrap_or_default();
        let widest = (0..tests.len()).max_by_key(|at| tests[*at].alternatives.len()).unwrap_or(0);
        let others = tests.iter().enumerate().filter(|(at, _)| *at != widest);
        let others: Vec<_> = others.flat_map(|(_, test)| test.alternatives.first()).flatten().cloned().collect();
        let length = tests.iter().map(|test| test.length).max().unwrap_or(0);
        let case = Case { conditions: tests.len(), length, ..case(source, all, tests[0].subject, &body) };
        let with = |inputs: &Vec<Literal>| Case { inputs: [&inputs[..], &others].concat(), ..case.clone() };
        tests[widest].alternatives.iter().map(with).collect::<Vec<_>>()
    };
    joined.into_values().flat_map(of_conjunction).collect()
}

/// With no inputs yet.
fn case<'p>(source: &Source<'p>, node: Node<'p>, subject: Option<Node<'p>>, body: &[Node<'p>]) -> Case {
    let (function, subject) = (source.function_of(node), subject.map_or("", |it| source.text(unwrapped(it))));
    let body = if body.len() > STATEMENTS { &[] } else { body };
    let values: Vec<_> =
        body.iter().filter_map(|statement| source.value(*statement)).map(|it| source.resolved(it)).collect();
    let fails = |statement: &Node| matches!(statement.kind(), "raise_statement" | "throw_statement");
    let is_argument = |name: &&str| {
        subject
            .trim_start_matches(['*', '&'])
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with("()"))
    };
    Case {
        line: line(node),
        function: source.function_name(node),
        group: digest((function.map(|it| it.start_byte()), dense(subject))),
        inputs: Vec::new(),
        answers: values
            .iter()
            .filter(|value| source.is_constant(**value))
            .flat_map(|it| source.literals(*it))
            .collect(),
        conditions: 1,
        length: 0,
        is_direct: function.is_some_and(|function| source.parameters(function).iter().any(is_argument)),
        is_fixed: (!values.is_empty() && values.iter().all(|it| source.is_constant(*it))) || body.iter().any(fails),
    }
}

fn arm<'p>(source: &Source<'p>, node: Node<'p>) -> Option<Vec<Case>> {
    let mut pattern = unwrapped(*parts(node).first()?);
    if pattern.kind() == "match_pattern" {
        pattern = pattern.named_child(0)?;
    }
    let switch =
        ancestors(node).take(2).find_map(|it| it.child_by_field_name("value").or(it.child_by_field_name("subject")))?;
    let case = case(source, node, Some(switch), &arm_body(node));
    let (mut patterns, mut cases) = (vec![pattern], Vec::new());
    while let Some(pattern) = patterns.pop().filter(|_| cases.len() < ALTERNATIVES) {
        if ALTERNATIONS.contains(&pattern.kind()) {
            patterns.extend(parts(pattern));
        } else if pattern.kind() != "range_pattern" {
            let inputs = source.constant(pattern);
            cases.extend((!inputs.is_empty()).then(|| Case { conditions: inputs.len(), inputs, ..case.clone() }));
        }
    }
    Some(cases)
}

/// The entries of tables in which the code looks something up. Any other is only a value with parts.
fn tables(source: &Source) -> Vec<Case> {
    let names = source.of_kind(&["identifier", "property_identifier"]).filter(|name| is_looked_up(source, *name));
    let searched: HashSet<_> = names.map(|name| source.text(name)).collect();
    let is_searched = |table: Node| {
        let mut around =
            [table].into_iter().chain(ancestors(table)).take(6).take_while(|it| !it.kind().contains("block"));
        around.any(|outer| match source.dialect.bindings.contains(&outer.kind()) {
            true => binding(outer)
                .is_some_and(|(name, _)| searched.contains(source.text(name).rsplit('.').next().unwrap_or_default())),
            false => outer.end_byte() <= table.end_byte() + 2 && is_looked_up(source, outer),
        })
    };
    let is_row = |kind: &str| source.dialect.pairs.contains(&kind) || source.dialect.collections.contains(&kind);
    let is_table = |(_, kind): &&(Node, &str)| {
        source.dialect.collections.contains(kind) || matches!(*kind, "dictionary" | "object")
    };
    let mut found = Vec::new();
    for (table, _) in source.nodes.iter().filter(is_table) {
        let rows: Vec<_> = parts(*table).into_iter().map(unwrapped).filter(|row| is_row(row.kind())).collect();
        if rows.is_empty() || !is_searched(*table) {
            continue;
        }
        let function = source.function_name(*table);
        for row in rows {
            let cells = parts(row);
            let Some((answer, keys)) = cells.split_last() else { continue };
            let key = |key: &Node<'_>| match key.kind() {
                "property_identifier" => vec![Literal::string(source.text(*key), key.byte_range(), false)],
                _ => source.constant(*key),
            };
            let (inputs, answers): (Vec<_>, _) = (keys.iter().flat_map(key).collect(), source.constant(*answer));
            found.extend((!inputs.is_empty()).then(|| Case {
                line: line(row),
                function: function.clone(),
                group: digest(table.start_byte()),
                conditions: 1,
                length: 0,
                inputs,
                answers,
                is_direct: true,
                is_fixed: source.is_constant(*answer),
            }));
        }
    }
    found
}

/// Whether the code goes through `node`, or asks it for a key that varies.
fn is_looked_up(source: &Source, node: Node) -> bool {
    let text = source.parsed.source;
    let (before, after) = (text[..node.start_byte()].trim_end_matches('&'), &text[node.end_byte()..]);
    let varies = |key: &str| key.starts_with(|first: char| first.is_alphabetic() || "&*|(`)".contains(first));
    let by_method = |rest: &str| {
        LOOKUPS.iter().any(|name| rest.strip_prefix(name).and_then(|it| it.strip_prefix('(')).is_some_and(varies))
    };
    after.strip_prefix('[').is_some_and(varies)
        || after.trim_start().strip_prefix('.').is_some_and(by_method)
        || [" in ", " of ", " range "].iter().any(|word| before.ends_with(word))
}
