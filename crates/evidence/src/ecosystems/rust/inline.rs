//! Rust's inline tests: the items of a source file that exist only under `cargo test`.

use super::source::{self, is_test_attribute, needs_test};
use crate::syntax::{Node, Parsed, children};
use std::ops::Range;

/// Of modules within modules in one file.
const DEPTH: usize = 16;

/// An item with its attributes, and with the comments and space before it.
struct Item {
    range: Range<usize>,
    /// Its kind and name, by which it is found in another version of the file.
    header: String,
    is_test: bool,
    /// For an inline module of code: what it holds.
    inner: Vec<Item>,
    /// For an inline module of code: where its last item ends.
    inner_end: Option<usize>,
}

/// The text of a file's code and of its tests, each without white space, for comparing two versions.
pub fn parts(source: &str) -> (String, String) {
    let mut tests = Vec::new();
    collect_tests(&parse(source), &mut tests);
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    (dense(&cross(source, "")), tests.into_iter().map(|range| dense(&source[range])).collect())
}

pub fn ranges(parsed: &Parsed) -> Vec<Range<usize>> {
    let mut tests = Vec::new();
    collect_tests(&items(parsed, parsed.root(), 0, 0), &mut tests);
    tests
}

/// `code` without its own tests, and with those of `tests` where they stood.
pub fn cross(code: &str, tests: &str) -> String {
    let mut crossed = String::new();
    let (ours, theirs) = (parse(code), parse(tests));
    let end = ours.last().map_or(0, |item| item.range.end);
    weave(code, &ours, tests, &theirs, &mut crossed);
    crossed + &code[end..]
}

fn weave(code: &str, ours: &[Item], tests: &str, theirs: &[Item], crossed: &mut String) {
    let kept: Vec<_> = ours.iter().filter(|item| !item.is_test).collect();
    // Macros must be defined before their use, so a test item goes before the code item that followed it.
    let mut before = vec![Vec::new(); kept.len() + 1];
    let mut place = kept.len();
    for item in theirs.iter().rev() {
        if item.is_test {
            before[place].push(item);
        } else if !item.header.is_empty() {
            place = kept[..place].iter().rposition(|ours| ours.header == item.header).unwrap_or(place);
        }
    }
    for (index, waiting) in before.iter().enumerate() {
        waiting.iter().rev().for_each(|item| crossed.extend(["\n", &tests[item.range.clone()]].map(trim_first_line)));
        let Some(item) = kept.get(index) else { break };
        let Some(inner_end) = item.inner_end else {
            crossed.push_str(&code[item.range.clone()]);
            continue;
        };
        let twin = theirs.iter().find(|other| other.header == item.header && !other.is_test);
        crossed.push_str(&code[item.range.start..item.inner.first().map_or(inner_end, |first| first.range.start)]);
        weave(code, &item.inner, tests, twin.map_or(&[], |twin| &twin.inner), crossed);
        crossed.push_str(&code[inner_end..item.range.end]);
    }
}

/// An item's text starts with the end of the line before it, which the caller has supplied.
fn trim_first_line(text: &str) -> &str {
    if text == "\n" { text } else { text.strip_prefix("\r\n").or(text.strip_prefix('\n')).unwrap_or(text) }
}

fn collect_tests(items: &[Item], tests: &mut Vec<Range<usize>>) {
    for item in items {
        if item.is_test { tests.push(item.range.clone()) } else { collect_tests(&item.inner, tests) }
    }
}

/// A file that cannot be parsed has no items, and so is all code.
fn parse(text: &str) -> Vec<Item> {
    source::parse(text).map_or(Vec::new(), |parsed| items(&parsed, parsed.root(), 0, 0))
}

/// Those of a file, or of a module's body. The first begins at `start`, and each other where the last ended.
fn items(parsed: &Parsed, holder: Node, mut start: usize, depth: usize) -> Vec<Item> {
    let (mut found, mut is_test) = (Vec::<Item>::new(), false);
    for node in children(holder).into_iter().filter(|node| node.is_named()) {
        // An inner attribute or doc comment must stay first in its module, so it is an item that nothing precedes.
        let is_inner = node.kind() == "inner_attribute_item" || node.child_by_field_name("inner").is_some();
        let end = start.max(node.start_byte() + parsed.text(node).trim_end().len());
        match (node.kind(), found.last_mut()) {
            ("line_comment" | "block_comment", _) if !is_inner => continue,
            ("attribute_item", _) => {
                is_test |= is_test_attribute(parsed.text(node)) || needs_test(parsed, node);
                continue;
            }
            // The semicolon after a macro's call.
            ("empty_statement", Some(last)) if last.inner_end.is_none() => last.range.end = end,
            (kind, _) => {
                let header = if is_inner { String::new() } else { header(parsed, node) };
                let mut item = Item { range: start..end, header, is_test, inner: Vec::new(), inner_end: None };
                let body = node.child_by_field_name("body").filter(|_| kind == "mod_item" && !is_test && depth < DEPTH);
                if let Some(body) = body.filter(|body| parsed.text(*body).starts_with('{')) {
                    let opened = body.start_byte() + 1;
                    item.inner = items(parsed, body, opened, depth + 1);
                    item.inner_end = Some(item.inner.last().map_or(opened, |last| last.range.end));
                }
                found.push(item);
            }
        }
        (start, is_test) = (end, false);
    }
    found
}

fn header(parsed: &Parsed, item: Node) -> String {
    let name = match parsed.field(item, "name") {
        "" => parsed.text(item).split(['{', ';']).next().unwrap_or_default(),
        name => name,
    };
    [item.kind()].into_iter().chain(name.split_whitespace()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const TRICKY: &str = r####"//! Docs.
#![deny(warnings)]
#[cfg(test)]
#[macro_use]
mod macros;
use a::{b, c};
/* } /* #[cfg(test)] */ mod x { */
const A: [&str; 3] = ["}\"", r##"#[test] "# {"##, "\\"];
fn brace<'a>(_: &'a str) -> impl Iterator<Item = char> { ['{', '\'', '"'].into_iter() }
#[cfg(not(test))]
static B: S = S { a: 1 };
pub mod inner {
    pub fn f() -> u8 { 1 }
    #[tokio::test(flavor = "x")]
    async fn lone() {}
}

/// The tests.
#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn old() {}
}
"####;

    #[test]
    fn tests_are_found_past_every_kind_of_literal() {
        let (code, tests) = parts(TRICKY);
        assert!(code.contains("fnbrace") && code.contains("staticB") && code.ends_with("pubfnf()->u8{1}}"), "{code}");
        let expected = "#[cfg(test)]#[macro_use]modmacros;#[tokio::test(flavor=\"x\")]asyncfnlone(){}///Thetests.";
        assert_eq!(tests, format!("{expected}#[cfg(all(test,unix))]modtests{{#[test]fnold(){{}}}}"));
        assert_eq!(cross(TRICKY, TRICKY), TRICKY);
    }

    #[test]
    fn one_sides_tests_go_where_they_stood_among_the_other_sides_code() {
        let mended = TRICKY.replace("{ 1 }", "{ 2 }");
        let changed = mended.replace("old", "new").replace("lone", "other");
        assert_eq!(cross(&changed, TRICKY), mended);
        assert_eq!(cross(TRICKY, &changed), changed.replace("{ 2 }", "{ 1 }"));
        assert_eq!(cross(&cross(&mended, ""), TRICKY), mended);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(13), ..Default::default() })]
        #[test]
        fn no_damaged_source_panics_or_loses_code(from in 0..TRICKY.len(), length in 0..60usize, junk in "[{}()#!'\"/*;é\\[\\]r\\\\]{0,4}") {
            let damaged = format!("{}{junk}{}", &TRICKY[..from], &TRICKY[(from + length).min(TRICKY.len())..]);
            let (code, tests) = parts(&damaged);
            prop_assert_eq!(code.len() + tests.len(), damaged.split_whitespace().map(str::len).sum::<usize>());
            cross(TRICKY, &damaged);
        }
    }
}
