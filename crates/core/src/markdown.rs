//! Users' and models' text inside Markdown of ours. It renders as it was written: it hides nothing, adds no markup
//! but code and plain lists, and on GitHub it mentions nobody and closes no issue.

use agents_base::text::{one_line, printable};
use regex_lite::Regex;
use std::sync::LazyLock;

/// A word that GitHub would turn into a link, a mention or a reference. In code it does none of that.
static ACTIVE_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)://|www\.|@[a-z0-9]|#\d|\bgh-\d").expect("the pattern is valid"));

/// As part of one line of ours, or as all of it.
pub fn line(text: &str) -> String {
    let text = one_line(&printable(text));
    let (mut shown, mut rest) = (String::new(), text.as_str());
    while !rest.is_empty() {
        // The author's own code stays code. In the middle of a word, a link could swallow its opening.
        let opening = rest.len() - rest.trim_start_matches(['(', '"', '\'']).len();
        let (piece, end) = match code_span(&rest[opening..]) {
            Some(span) => (rest[..opening + span.len()].to_owned(), opening + span.len()),
            None => {
                let end = rest.find(' ').unwrap_or(rest.len()).max(1);
                (word(&rest[..end]), end)
            }
        };
        // Two spans that touch would read as one longer run of backticks.
        if shown.ends_with('`') && piece.starts_with('`') {
            shown.push(' ');
        }
        shown += &piece;
        rest = &rest[end..];
    }
    let digits = shown.len() - shown.trim_start_matches(|each: char| each.is_ascii_digit()).len();
    let marker = shown[digits..].split(' ').next().unwrap_or_default();
    let starts_block = match digits {
        0 => marker.starts_with(['#', '>']) || marker.starts_with("---") || marker.chars().all(|c| "-+=:".contains(c)),
        _ => marker == "." || marker == ")",
    };
    if starts_block && !marker.is_empty() {
        shown.insert(digits, '\\');
    }
    shown
}

/// The code span that `text` starts with.
fn code_span(text: &str) -> Option<&str> {
    let ticks = |text: &str| text.len() - text.trim_start_matches('`').len();
    let opening = Some(ticks(text)).filter(|count| (1..=3).contains(count))?;
    let mut at = opening;
    loop {
        at += text[at..].find('`')?;
        let closing = ticks(&text[at..]);
        at += closing;
        if closing == opening {
            return Some(&text[..at]);
        }
    }
}

fn word(word: &str) -> String {
    if ACTIVE_WORD.is_match(word) {
        let bare = word.trim_end_matches(['.', ',', ';', ':', '!', '?']);
        return code(bare) + &word[bare.len()..];
    }
    let letters: Vec<_> = word.chars().collect();
    let is_plain = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|each| each.is_alphanumeric());
    let escaped = letters.iter().enumerate().flat_map(|(at, each)| {
        let acts = match each {
            '_' => !(is_plain(at.checked_sub(1)) && is_plain(Some(at + 1))),
            '&' => word.contains(';'),
            // A severity in brackets is no link: only a definition could make it one, and none gets through.
            '[' => {
                !(word.ends_with(']')
                    && word.len() > 3
                    && letters[1..letters.len() - 1].iter().all(char::is_ascii_lowercase))
            }
            _ => "\\`*<~|$".contains(*each),
        };
        acts.then_some('\\').into_iter().chain([*each])
    });
    escaped.collect()
}

fn longest_ticks(text: &str) -> usize {
    text.split(|each| each != '`').map(str::len).max().unwrap_or(0)
}

/// As code within a line: a path or a command.
pub fn code(text: &str) -> String {
    // GitHub gives up on very long runs of backticks.
    let text = one_line(&printable(text)).replace("````````", "```` ````");
    let (ticks, gap) = ("`".repeat(longest_ticks(&text) + 1), if text.contains('`') { " " } else { "" });
    if text.is_empty() { text } else { format!("{ticks}{gap}{text}{gap}{ticks}") }
}

/// As a block of code, which nothing in it can end.
pub fn block(text: &str) -> String {
    let text = printable(text).replace(&"`".repeat(80), &format!("{0} {0}", "`".repeat(40)));
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// Several lines, keeping their paragraphs, their lists and their blocks of code.
pub fn paragraphs(text: &str) -> String {
    let text = printable(text);
    let (mut lines, mut shown) = (text.trim().lines(), Vec::new());
    while let Some(next) = lines.next().map(str::trim) {
        let fence = &next[..next.len() - next.trim_start_matches('`').len()];
        shown.push(if fence.len() >= 3 && next[fence.len()..].chars().all(char::is_alphanumeric) {
            block(&lines.by_ref().take_while(|inside| inside.trim() != fence).collect::<Vec<_>>().join("\n"))
        } else if let Some(item) = next.strip_prefix("- ").or(next.strip_prefix("* ")) {
            format!("- {}", line(item))
        } else {
            line(next)
        });
    }
    shown.join("\n")
}

/// [`paragraphs`], set off so that they cannot pass for ours.
pub fn quote(text: &str) -> String {
    paragraphs(text).lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    /// The text that a reader sees, and the part of it that is not code.
    fn rendered(markdown: &str) -> (String, String) {
        let (mut seen, mut prose, mut in_block) = (String::new(), String::new(), false);
        let github = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for event in Parser::new_ext(markdown, github | Options::ENABLE_MATH | Options::ENABLE_FOOTNOTES) {
            match event {
                Event::Text(text) if !in_block => (seen, prose) = (seen + &text, prose + &text),
                Event::Text(text) | Event::Code(text) => (seen, prose) = (seen + &text, prose + " "),
                Event::Start(Tag::CodeBlock(_)) => in_block = true,
                Event::Start(Tag::Paragraph | Tag::BlockQuote(None) | Tag::List(None) | Tag::Item) => prose.push(' '),
                Event::End(_) | Event::SoftBreak => (in_block, prose) = (false, prose + " "),
                other => panic!("{other:?} in {markdown:?}"),
            }
        }
        (seen, prose)
    }

    #[test]
    fn ordinary_prose_is_left_alone() {
        let text = "Call `List<T>::new` (`a b`) in my_file.rs: 2 > 1 & so on, for C# too.";
        assert_eq!(line(text), text);
        assert_eq!(line("Fixes #12, thanks @ada. List<String>"), r"Fixes `#12`, thanks `@ada`. List\<String>");
        assert_eq!(quote("One\n\n* two\n```js\n<b>\n```"), "> One\n> \n> - two\n> ```\n> <b>\n> ```");
    }

    #[test]
    fn random_markup_renders_as_its_own_text() {
        let pieces = [
            "<!--",
            "-->",
            "<b>",
            "`",
            "``",
            "```",
            "\\",
            "*",
            "_",
            "~~",
            "[a](b)",
            "![",
            "]: x",
            "[ ]",
            "#",
            "#1",
            "@a",
            "GH-2",
            "http://x/",
            "&amp;",
            "&#64;",
            "|",
            "-",
            "---",
            "===",
            "1.",
            ">",
            "$",
            "+",
            "(",
            "é",
            "word",
            ":",
            " ",
            " ",
            " ",
            "\n",
            "\n",
            "\n\n",
            "    ",
        ];
        let ink = |text: &str| text.replace(|each: char| each.is_whitespace() || each == '`', "");
        let letters = |text: &str| text.replace(|each: char| !each.is_alphanumeric() && each != '<', "");
        for seed in 0..2000 {
            let mut dice = fastrand::Rng::with_seed(seed);
            let text: String = (0..dice.usize(1..12)).map(|_| dice.choice(pieces).unwrap()).collect();
            for shown in [line(&text), code(&text), block(&text)] {
                let (seen, prose) = rendered(&format!("{shown}\n\nend"));
                assert_eq!(ink(&seen), ink(&text) + "end", "{shown:?}");
                assert!(!ACTIVE_WORD.is_match(&prose) && prose.trim().ends_with("end"), "{shown:?}");
            }
            let (seen, prose) = rendered(&format!("{}\n\nend", quote(&text)));
            assert!(!ACTIVE_WORD.is_match(&prose) && prose.trim().ends_with("end"), "{text:?}");
            assert!(text.contains("```") || letters(&seen) == letters(&text) + "end", "{text:?}");
        }
    }
}
