//! Bounds on users' and models' text, and making it safe for a terminal.

use crate::limits::{FRAME_BYTES, KIB};
use crate::{Error, Result};

/// Refuses text that is blank or too long. `name` is what the user calls it, such as "task".
pub fn check(name: &str, text: &str, limit: usize) -> Result<()> {
    let code = name.replace([' ', '-'], "_");
    if text.trim().is_empty() {
        return Err(Error::refused(
            &format!("{code}_empty"),
            format!("The {name} is empty."),
            format!("Write the {name} in a sentence or more."),
        ));
    }
    if text.len() > limit {
        return Err(too_large(name, limit));
    }
    // Control characters grow sixfold in JSON, and the text must fit one frame beside other fields.
    if text.contains('\0') || head_in_json(text, FRAME_BYTES / 2) != text {
        return Err(Error::refused(
            &format!("{code}_not_text"),
            format!("The {name} holds binary data."),
            "Give plain UTF-8 text.",
        ));
    }
    Ok(())
}

pub fn too_large(name: &str, limit: usize) -> Error {
    Error::refused(
        &format!("{}_too_large", name.replace([' ', '-'], "_")),
        format!("The {name} is over the limit of {} KiB ({limit} bytes).", limit / KIB),
        "Shorten it: put the detail in a file of the project and name that file.",
    )
}

/// The longest start of `text` within `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The longest start of `text` within `bytes` once it is escaped for JSON, where a control character takes six.
pub fn head_in_json(text: &str, bytes: usize) -> &str {
    let mut used = 0;
    let overflows = |c: char| {
        used += if matches!(c, '"' | '\\' | '\n' | '\r' | '\t') {
            2
        } else if c < ' ' {
            6
        } else {
            c.len_utf8()
        };
        used > bytes
    };
    &text[..text.find(overflows).unwrap_or(text.len())]
}

/// The longest end of `text` within `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `text` within `bytes`, ending in an ellipsis where it was cut.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.into() } else { format!("{}…", head(text, bytes.saturating_sub('…'.len_utf8()))) }
}

/// `text` without the characters that would make a terminal act on it or reorder it.
pub fn printable(text: &str) -> String {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let keep = |c| if acts(c) && c != '\n' && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
    text.replace("\r\n", "\n").chars().map(keep).collect()
}

/// A program's output without its colours, links and cursor codes. A code that never ends costs only its own line.
pub fn without_escapes(output: &str) -> String {
    let lines: Vec<_> = output.split('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect();
    printable(&lines.join("\n"))
}

/// `text` with every run of white space as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// As a person must type them in a shell.
pub fn shell_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words: Vec<_> = words.into_iter().collect();
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref)).expect("NUL is allowed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("aé", 2), "a");
        assert_eq!(tail("éa", 2), "a");
        assert_eq!(clip("ééééé", 8), "éé…");
    }

    #[test]
    fn escape_sequences_are_disarmed() {
        assert_eq!(printable("a\x1b[2Jb\r\nc\rd"), "a\u{fffd}[2Jb\nc\u{fffd}d");
    }

    #[test]
    fn colours_links_and_character_sets_are_taken_out() {
        assert_eq!(without_escapes("\x1b[1;31mé\x1b(B\x1b[m\t\x1b]8;;file:///a\x1b\\b\x1b]8;;\x07\r\n"), "é\tb\n");
        assert_eq!(without_escapes("a\x1b]0;no end\nFAILED"), "a\nFAILED");
    }

    #[test]
    fn each_kind_of_bad_text_has_its_code() {
        let code = |text: &str| check("task", text, 64 * KIB).err().map(|error| error.code);
        assert_eq!(code(" \n").as_deref(), Some("task_empty"));
        assert_eq!(code(&"a".repeat(64 * KIB + 1)).as_deref(), Some("task_too_large"));
        assert_eq!(code(&"\x01".repeat(60 * KIB)).as_deref(), Some("task_not_text"));
        assert_eq!(code(&"\"".repeat(64 * KIB)), None);
    }
}
