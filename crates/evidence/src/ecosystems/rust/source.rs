//! The tests that a Rust file declares.

use crate::ecosystems::ecosystem::{Mark, SourceTest};
use crate::syntax::{Language, Node, Parsed, children, walk};

const TEST_ATTRIBUTES: &[&str] = &["test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"];
/// With any other word after its fence, an example is not run.
const EXAMPLE_WORDS: &[&str] = &["rust", "should_panic", "no_run", "compile_fail", "edition", "E0", "standalone_crate"];

pub fn grammar() -> Language {
    tree_sitter_rust::LANGUAGE.into()
}

pub fn parse(source: &str) -> Option<Parsed<'_>> {
    Parsed::new(grammar(), source)
}

/// Of `#[tokio::test(flavor = "x")]`, `test`.
fn attribute_name(attribute: &str) -> &str {
    let path = attribute.trim_start_matches(['#', '!', '[', ' ']).split(['(', ']', '=']).next().unwrap_or_default();
    path.rsplit("::").next().unwrap_or(path).trim()
}

pub fn is_test_attribute(attribute: &str) -> bool {
    TEST_ATTRIBUTES.contains(&attribute_name(attribute))
}

/// Whether an attribute is `cfg(test)`, or `cfg(all(..))` with `test` among its terms.
pub fn needs_test(parsed: &Parsed, attribute: Node) -> bool {
    let Some(condition) = walk(attribute).find(|node| node.kind() == "token_tree") else { return false };
    let terms = match children(condition)[..] {
        [_, all, terms, _] if parsed.text(all) == "all" => children(terms),
        [_, only, _] => vec![only],
        _ => Vec::new(),
    };
    attribute_name(parsed.text(attribute)) == "cfg" && terms.iter().any(|term| parsed.text(*term) == "test")
}

/// Inside a macro there are only tokens, so there an attribute is a group in square brackets after a `#`.
pub fn tests(parsed: &Parsed) -> Vec<SourceTest> {
    let mut tests = Vec::new();
    let holds_items =
        |node: &Node| matches!(node.kind(), "source_file" | "declaration_list" | "block" | "token_tree" | "ERROR");
    for holder in walk(parsed.root()).filter(holds_items) {
        let (mut attributes, mut name, mut last) = (Vec::<Node>::new(), "", "");
        for node in children(holder) {
            let (kind, text) = (node.kind(), parsed.text(node));
            if kind == "attribute_item" || (last == "#" && text.starts_with('[')) {
                attributes.push(node);
            } else if last == "fn" {
                name = text;
            } else if kind.ends_with("_item") || kind.ends_with("_declaration") || text.starts_with(['{', ';']) {
                name = if kind == "function_item" { parsed.field(node, "name") } else { name };
                let texts = || attributes.iter().map(|attribute| parsed.text(*attribute));
                if !name.is_empty() && texts().any(is_test_attribute) {
                    let mark =
                        if texts().any(|text| attribute_name(text) == "ignore") { Mark::Skipped } else { Mark::None };
                    tests.push(SourceTest {
                        name: name.into(),
                        range: attributes[0].start_byte()..node.end_byte(),
                        mark,
                    });
                }
                (attributes, name) = (Vec::new(), "");
            }
            last = text;
        }
    }
    tests
}

/// How many tests cargo would report of a file, doc-tests included. One inside a macro counts once.
pub fn count(source: &str) -> Option<u64> {
    let parsed = parse(source)?;
    let (mut count, mut in_example) = (0, false);
    for node in walk(parsed.root()) {
        let text = parsed.text(node);
        match node.kind() {
            "attribute" if attribute_name(text) == "doc" => count += u64::from(text.contains("include_str!")),
            "attribute" => count += u64::from(is_test_attribute(text)),
            "token_tree" if parsed.source[..node.start_byte()].ends_with('#') => {
                count += u64::from(is_test_attribute(text))
            }
            "doc_comment" => {
                for fence in text.lines().filter_map(|line| line.trim_start_matches([' ', '*']).strip_prefix("```")) {
                    let mut words = fence.split([',', ' ', '`']).filter(|word| !word.is_empty());
                    let runs = words.all(|word| EXAMPLE_WORDS.iter().any(|known| word.starts_with(known)));
                    count += u64::from(runs && !in_example);
                    in_example = !in_example;
                }
            }
            _ => {}
        }
    }
    Some(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_examples_are_counted_and_their_likenesses_are_not() {
        let source = "/// ```\n/// f()\n/// ```\n/// ```text\n/// ```\nfn f() { \"#[test]\"; }\n// #[test]\n\
            #[cfg(test)] mod t { #[tokio::test] async fn a() {} proptest! { #[test] fn b(x in 0..1) {} } }";
        assert_eq!(count(source), Some(3));
    }
}
