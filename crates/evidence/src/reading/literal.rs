//! A value that is written out in source, and how much it says that code and a test both have it.

use crate::syntax::Splice;
use std::collections::BTreeSet;
use std::ops::Range;

/// Nobody's program needs these, and everybody's tests have them.
const MADE_UP: &[&str] =
    &["foo", "baz", "qux", "quux", "foobar", "abc", "xyz", "hello", "asdf", "lorem", "alice", "bob"];
/// Nor these, as a part of something longer.
const MADE_UP_PARTS: &[&str] = &["bar", "example", "test", "world", "john", "aaa", "bbb"];
#[rustfmt::skip]
const WELL_KNOWN: &[&str] = &[
    "127.0.0.1", "0.0.0.0", "255.255.255.", "http/", "application/", "text/", "image/", "multipart/", "[object ", "--",
    "__", "http://www.w3.org/",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Zero, one, or a single letter.
    Trivial,
    /// A small number, or two letters.
    Slight,
    /// It may well belong to the subject, as a keyword, a unit or a limit does.
    Term,
    /// It has the shape of one input among countless others.
    Sample,
    MadeUp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Literal {
    /// In lower case and without quotes, and for a pattern without its anchors and escapes.
    pub text: String,
    pub is_number: bool,
    pub rank: Rank,
    /// Of what lies between its quotes.
    pub range: Range<usize>,
}

/// The runs of letters and digits.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|piece| !piece.is_empty())
}

impl Literal {
    pub fn number(written: &str, range: Range<usize>) -> Self {
        let is_decimal = !written.starts_with("0x") && !written.starts_with("0b") && !written.starts_with("0o");
        let text = written.split(|it| is_decimal && matches!(it, 'u' | 'i' | 'f' | 'n')).next().unwrap_or(written);
        let text = text.trim_end_matches('_');
        let text = text.strip_suffix(".0").unwrap_or(text);
        let is_round =
            |whole: u64| whole.is_multiple_of(10) || [whole, whole + 1].iter().any(|it| it.is_power_of_two());
        let rank = match text.replace('_', "").parse::<f64>() {
            Ok(0.0 | 1.0) => Rank::Trivial,
            Ok(value) if value.fract() != 0.0 => {
                if text.len() > 4 {
                    Rank::Sample
                } else {
                    Rank::Slight
                }
            }
            Ok(..100.0) => Rank::Slight,
            Ok(value @ 1000.0..1e15) if !is_round(value as u64) => Rank::Sample,
            _ => Rank::Term,
        };
        Self { text: text.to_lowercase(), is_number: true, rank, range }
    }

    pub fn string(written: &str, range: Range<usize>, is_pattern: bool) -> Self {
        let text = if is_pattern { written.trim_matches(['^', '$']).replace('\\', "") } else { written.into() };
        Self { rank: rank(&text), text: text.to_lowercase(), is_number: false, range }
    }

    /// The base's code compares it already, so it belongs to the subject, whatever its shape.
    pub fn note_known(&mut self) {
        self.rank = self.rank.min(Rank::Term);
    }

    pub fn is_phrase(&self) -> bool {
        self.text.split(' ').filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic)).count() > 1
    }

    /// Its word that is used for nothing but examples, if it has one.
    pub fn nonsense(&self) -> Option<&str> {
        let is_so = |piece: &&str| ["foo", "baz", "qux", "quux", "foobar"].contains(piece);
        pieces(&self.text).find(is_so).filter(|_| !self.is_phrase())
    }

    /// Whether it is one word, as a keyword, a name, a file's ending or a scheme is.
    pub fn is_word(&self) -> bool {
        let is_affix = self.text.starts_with(['.', '%', '&', '\\']) || self.text.trim_end_matches('/').ends_with(':');
        !self.is_number
            && (is_well_known(&self.text)
                || self.text.chars().all(|it| it.is_alphabetic() || "_-".contains(it))
                || is_affix)
    }

    /// Makes it a value that no test gives.
    pub fn altered(&self) -> Splice {
        // A number must still fit its type, which may be as small as a byte.
        let other = if self.text == "113" { "109" } else { "113" };
        let fraction = if self.text.contains('.') { ".25" } else { "" };
        match self.is_number {
            true => Splice {
                range: self.range.start..self.range.start + self.text.len(),
                text: format!("{other}{fraction}"),
            },
            false => Splice::insert(self.range.start, "Zq"),
        }
    }
}

fn is_well_known(text: &str) -> bool {
    WELL_KNOWN.iter().any(|start| text.to_lowercase().starts_with(start))
}

fn rank(text: &str) -> Rank {
    let (all, length) = (pieces(text).collect::<Vec<_>>(), text.chars().count());
    let has = |words: &[&str]| all.iter().any(|piece| words.iter().any(|word| piece.eq_ignore_ascii_case(word)));
    let has_number = all.iter().any(|piece| piece.starts_with(|it: char| it.is_ascii_digit()));
    let is_name =
        text.starts_with(char::is_alphabetic) && text.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
    let signs: BTreeSet<_> = text.chars().filter(char::is_ascii_punctuation).collect();
    let count = |is_so: fn(&char) -> bool| text.chars().filter(is_so).count();
    let is_mixed = 3 * count(char::is_ascii_uppercase).min(count(char::is_ascii_lowercase)) > length;
    let is_sample = match all.len() {
        0 | 1 if text.starts_with(|it: char| it.is_ascii_digit()) => length > 3 && !text.starts_with("0x"),
        // A hash, a key, or a jumble of signs.
        0 | 1 => length > 7 && (signs.len() > 2 || count(char::is_ascii_digit) > 2 || is_mixed),
        2 => {
            !is_name
                && !text.ends_with(':')
                && (has_number
                    || !text.starts_with(char::is_alphabetic)
                    || text.contains(['?', '=', '&', '#', '@', '{']))
        }
        _ => !is_name || has_number,
    };
    match () {
        () if length < 2 || (length == 2 && text.starts_with('\\')) || text.trim().is_empty() => Rank::Trivial,
        () if is_well_known(text) => Rank::Term,
        () if has(MADE_UP) || (all.len() > 1 && has(MADE_UP_PARTS)) => Rank::MadeUp,
        () if length == 2 => Rank::Slight,
        () if is_sample => Rank::Sample,
        () => Rank::Term,
    }
}
