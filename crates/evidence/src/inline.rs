//! Rust's inline tests: the items of a source file that exist only under `cargo test`.

use std::ops::Range;

/// Of modules within modules in one file.
const DEPTH: usize = 16;

/// An item with its attributes, and with the comments and space before it.
struct Item {
    range: Range<usize>,
    /// Its first words, such as `pub mod tests`, by which it is found in another version of the file.
    header: String,
    is_test: bool,
    /// For an inline module of code: what it holds.
    inner: Vec<Item>,
    /// For that too: where its last item ends.
    inner_end: Option<usize>,
}

/// The text of a file's code and of its tests, each without white space, for comparing two versions.
pub fn parts(source: &str) -> (String, String) {
    let mut tests = Vec::new();
    collect_tests(&parse(source), &mut tests);
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    (dense(&cross(source, "")), tests.into_iter().map(|range| dense(&source[range])).collect())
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

fn parse(source: &str) -> Vec<Item> {
    let tokens = tokens(source);
    Parser { source, tokens: &tokens, next: 0 }.items(0, 0)
}

struct Parser<'a> {
    source: &'a str,
    tokens: &'a [Range<usize>],
    next: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.next + ahead).map_or("", |range| &self.source[range.clone()])
    }

    fn position(&self) -> usize {
        self.tokens[self.next - 1].end
    }

    /// Up to the brace that closes the module, or to the end of the file.
    fn items(&mut self, mut start: usize, depth: usize) -> Vec<Item> {
        let mut items = Vec::new();
        while !self.peek(0).is_empty() && (self.peek(0) != "}" || depth == 0) {
            let item = self.item(start, depth);
            start = item.range.end;
            items.push(item);
        }
        items
    }

    fn item(&mut self, start: usize, depth: usize) -> Item {
        let mut item =
            Item { range: start..start, header: String::new(), is_test: false, inner: Vec::new(), inner_end: None };
        // An inner attribute or doc comment must stay first in its module, so it is an item that nothing precedes.
        if self.peek(0).starts_with("//!") || (self.peek(0), self.peek(1)) == ("#", "!") {
            self.next += if self.peek(0) == "#" { 2 } else { 0 };
            self.skip_group();
            item.range.end = self.position();
            return item;
        }
        while (self.peek(0), self.peek(1)) == ("#", "[") {
            self.next += 1;
            let from = self.next;
            self.skip_group();
            let words = self.tokens[from..self.next].iter().map(|range| &self.source[range.clone()]);
            item.is_test |= is_test_attribute(&words.collect::<String>());
        }
        let mut words = Vec::new();
        loop {
            let token = self.peek(0);
            if token.is_empty() || (token == "}" && depth > 0) {
                break;
            }
            if token == "{" && words.iter().rev().nth(1) == Some(&"mod") && !item.is_test && depth < DEPTH {
                self.next += 1;
                let opened = self.position();
                item.inner = self.items(opened, depth + 1);
                item.inner_end = Some(item.inner.last().map_or(opened, |last| last.range.end));
                self.next += usize::from(self.peek(0) == "}");
                break;
            }
            self.skip_group();
            // `use a::{b, c};` and `const A: B = B { c: 1 };` go on after their braces.
            if token == ";" || (token == "{" && !words.contains(&"=") && self.peek(0) != ";") {
                break;
            }
            if token == "{" && words.contains(&"fn") && !words.iter().any(|word| ["static", "type"].contains(word)) {
                break;
            }
            words.push(token);
        }
        item.header = words.iter().take(6).copied().collect::<Vec<_>>().join(" ");
        item.range.end = self.position();
        item
    }

    /// Passes one token, or all up to the bracket that closes it.
    fn skip_group(&mut self) {
        let mut open = 0usize;
        while !self.peek(0).is_empty() {
            match self.peek(0) {
                "(" | "[" | "{" => open += 1,
                ")" | "]" | "}" => open = open.saturating_sub(1),
                _ => {}
            }
            self.next += 1;
            if open == 0 {
                break;
            }
        }
    }
}

/// `attribute` has its brackets and no white space.
fn is_test_attribute(attribute: &str) -> bool {
    let inside = attribute.trim_start_matches('[').trim_end_matches(']');
    let (path, arguments) = inside.split_once('(').unwrap_or((inside, ""));
    let needs_test = arguments == "test)"
        || (arguments.starts_with("all(") && (arguments.starts_with("all(test,") || arguments.ends_with(",test))")));
    let name = path.rsplit("::").next().unwrap_or(path);
    (path == "cfg" && needs_test) || ["test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"].contains(&name)
}

/// Words, literals and single signs. Of comments, only inner doc comments are kept.
fn tokens(source: &str) -> Vec<Range<usize>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let word = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
        let hashes = rest[word..].bytes().take_while(|byte| *byte == b'#').count();
        let is_comment = rest.starts_with("//") || rest.starts_with("/*");
        let length = match first {
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if is_comment => block_comment(rest),
            '"' => quoted(rest, b'"'),
            // A lifetime has no closing quote.
            '\'' if rest[1..].starts_with('\\') || rest.chars().nth(2) == Some('\'') => quoted(rest, b'\''),
            _ if ["r", "br", "cr"].contains(&&rest[..word]) && rest[word + hashes..].starts_with('"') => {
                let (opening, closing) = (word + hashes + 1, format!("\"{}", "#".repeat(hashes)));
                rest[opening..].find(&closing).map_or(rest.len(), |end| opening + end + closing.len())
            }
            _ => word.max(first.len_utf8()),
        };
        if !first.is_whitespace() && first != '\u{feff}' && (!is_comment || rest.starts_with("//!")) {
            tokens.push(at..at + length);
        }
        at += length;
    }
    tokens
}

fn quoted(text: &str, quote: u8) -> usize {
    let mut escaped = false;
    let closes = |byte: u8| {
        let closes = byte == quote && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |end| end + 2)
}

fn block_comment(text: &str) -> usize {
    let (bytes, mut open, mut at) = (text.as_bytes(), 0, 0);
    while at < bytes.len() {
        match &bytes[at..(at + 2).min(bytes.len())] {
            b"/*" => open += 1,
            b"*/" if open == 1 => return at + 2,
            b"*/" => open -= 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
    bytes.len()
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
