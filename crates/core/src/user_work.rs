//! Whether a user's uncommitted edit is still in a file. Building on it, moving it or mending a line of it is what
//! an implementer is for; only an edit that was taken back or written over is lost.

use std::collections::{HashMap, HashSet};

/// Pairs of lines that are compared for likeness, which bounds the time for a huge rewrite.
const COMPARISONS: usize = 1_000_000;

/// `committed` is empty for an untracked file, and `now` for one that is gone.
pub fn is_lost(committed: &[u8], edited: &[u8], now: &[u8]) -> bool {
    if edited == now || edited == committed {
        return false;
    }
    if now == committed || edited.contains(&0) {
        return true;
    }
    let texts = [committed, edited, now].map(String::from_utf8_lossy);
    let [committed, edited, now] = texts.each_ref().map(|text| lines(text));
    let (users, fresh) = (beyond(&edited, &committed), beyond(&now, &committed));
    let (users_lines, fresh_lines) = (marked(&edited, &users), marked(&now, &fresh));
    let missing = beyond(&users_lines, &fresh_lines);
    let replacements: Vec<_> =
        marked(&fresh_lines, &beyond(&fresh_lines, &users_lines)).into_iter().map(words).collect();
    let mut comparisons = 0;
    let mut was_mended = |line: &str| {
        comparisons += replacements.len();
        let own = words(line);
        let is_like = |other: &HashSet<&str>| 2 * own.intersection(other).count() >= own.len().max(other.len());
        comparisons <= COMPARISONS && replacements.iter().any(is_like)
    };
    let mut lost = users_lines.iter().zip(missing).map(|(line, missing)| missing && !was_mended(line));
    let mut edits = users.chunk_by(|one, next| one == next).filter(|run| run[0]);
    edits.any(|edit| 2 * lost.by_ref().take(edit.len()).filter(|lost| *lost).count() > edit.len())
}

/// Whether any of the user's own lines is absent. Unlike [`is_lost`], it takes no line that is merely alike for one.
pub fn is_incomplete(committed: &[u8], edited: &[u8], now: &[u8]) -> bool {
    let texts = [committed, edited, now].map(String::from_utf8_lossy);
    let [before, users, present] = texts.each_ref().map(|text| lines(text));
    is_lost(committed, edited, now) || beyond(&marked(&users, &beyond(&users, &before)), &present).contains(&true)
}

/// The lines with a word in them, without the space around them: a formatter loses nothing.
fn lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).collect()
}

fn words(line: &str) -> HashSet<&str> {
    line.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// For each line, whether `others` has run out of lines like it.
fn beyond(lines: &[&str], others: &[&str]) -> Vec<bool> {
    let mut left = HashMap::new();
    others.iter().for_each(|line| *left.entry(*line).or_insert(0_usize) += 1);
    lines.iter().map(|line| left.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_none()).collect()
}

fn marked<'a>(lines: &[&'a str], marks: &[bool]) -> Vec<&'a str> {
    lines.iter().zip(marks).filter(|(_, marked)| **marked).map(|(line, _)| *line).collect()
}

#[cfg(test)]
mod tests {
    fn lost(committed: &str, edited: &str, now: &str) -> bool {
        super::is_lost(committed.as_bytes(), edited.as_bytes(), now.as_bytes())
    }

    #[test]
    fn an_edit_that_is_taken_back_or_written_over_is_lost() {
        assert!(lost("a\n", "a\nmy note\n", "a\n"));
        assert!(lost("a\n", "a\nmy note\n", "a\nthe fix\n"), "reset, then edited");
        assert!(lost("", "plans\nfor later\n", "hello\n"), "an untracked file is overwritten");
        assert!(lost("a\nb\n", "a\n", "a\nb\n"), "a deletion is taken back");
        assert!(lost("a\nb\n", "first\nmore\nyet\na\nb\nlast\n", "first\nmore\nyet\na\nb\n"), "one edit of two");
        assert!(lost("limit = 1\n", "limit = 5\n", "limit = 1\nthe fix\n"), "the committed line is no mended one");
        assert!(lost("", "\0mine", "\0other"));
    }

    #[test]
    fn a_later_line_that_is_alike_brings_nothing_back() {
        let incomplete = |now: &str| super::is_incomplete(b"", b"call Ada\nmilk\n", now.as_bytes());
        assert!(!lost("", "call Ada\nmilk\n", "call Bob\n") && incomplete("call Bob\n"));
        assert!(!incomplete("call Bob\nmilk\ncall Ada\n"));
    }

    #[test]
    fn an_edit_that_is_built_on_is_not() {
        assert!(!lost("a\n", "a\nmy note\n", "the fix\nmy note\n"));
        assert!(!lost("", "def f(x):\n  return x + 1\n", "def f(x):\r\n\treturn x + 1\r\n"));
        assert!(!lost("a\n", "a\nreturn total / count\n", "a\nreturn total / max(count, 1)\n"));
        assert!(!lost("", "one\ntwo\nthree\n", "one\nthree\n"));
        assert!(!lost("a\nb\n", "a\n", "a\nthe fix\n"));
    }
}
