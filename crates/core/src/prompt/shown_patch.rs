//! A stored patch as one reader gets it: with line numbers, and within that reader's room.

use super::patch::{self, Part, Rank};
use super::{Diff, render};
use agents_base::limits::{CONCERN_NAMES, MOST_PATCH_BYTES, PATCH_BYTES};
use agents_base::observation::some_of;
use agents_base::text::head;

/// A byte for each token of the model's window, which is about a quarter of it.
pub fn room(window: u64) -> usize {
    if window == 0 { PATCH_BYTES } else { window.min(MOST_PATCH_BYTES as u64) as usize }
}

pub fn within(diff: &Diff, room: usize) -> String {
    if diff.stat.is_empty() {
        return "No file differs.".into();
    }
    // Before release 0.3 a patch was stored in one piece, and its file only if that was cut.
    let bytes = diff.patch.len();
    let single = [Part { path: String::new(), rank: Rank::Source, kept: bytes, left_out: 0 }];
    let (parts, mut rest) = (if diff.parts.is_empty() { &single[..] } else { &diff.parts }, diff.patch.as_str());
    let texts: Vec<_> = parts
        .iter()
        .map(|part| {
            let (text, after) = rest.split_at_checked(part.kept).unwrap_or((rest, ""));
            rest = after;
            numbered(text)
        })
        .collect();
    let sizes: Vec<_> = parts.iter().zip(&texts).map(|(part, text)| (part.rank, text.len())).collect();
    let (mut shown, mut cut) = (String::new(), Vec::new());
    for ((part, text), share) in parts.iter().zip(&texts).zip(patch::shares(&sizes, room)) {
        let start = head(text, share);
        let start = start.rfind('\n').filter(|_| share < text.len()).map_or(start, |end| &start[..=end]);
        shown += start;
        if start.len() < text.len() || part.left_out > 0 {
            cut.push(&part.path);
            shown.extend((!start.is_empty()).then_some("[The rest of this file's patch is left out]\n"));
        }
    }
    let unlisted =
        if diff.parts.is_empty() { diff.whole.is_some().into() } else { diff.total.files - parts.len() as u64 };
    let notice = diff.whole.as_ref().filter(|_| !cut.is_empty() || unlisted > 0).map(|file| {
        let others = if unlisted > 0 { ", and the files that are only named" } else { "" };
        let names = format!("{}{others}", some_of(&cut, CONCERN_NAMES));
        let names = names.trim_start_matches(", and ");
        format!("\n[Not shown whole: {names}. Read the whole patch in {}]", file.display())
    });
    format!("{}\n{}{}", diff.stat, render::fence("diff", &shown), notice.unwrap_or_default())
}

/// Each line that the new file has begins with its number there. Git's own ids and repeated names are dropped.
fn numbered(patch: &str) -> String {
    let (mut text, mut next) = (String::new(), None::<u64>);
    for line in patch.split_inclusive('\n') {
        match (&mut next, line.as_bytes()[0]) {
            (_, b'@') => {
                let start = line.split(" +").nth(1).and_then(|place| place.split([',', ' ']).next()?.parse().ok());
                next = start;
            }
            (Some(number), b'+' | b' ') => {
                text += &format!("{number} ");
                *number += 1;
            }
            (Some(number), b'-') => text += &" ".repeat(number.to_string().len() + 1),
            (Some(_), b'd') => next = None,
            (None, _) if ["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) => continue,
            _ => {}
        }
        text += line;
    }
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_carry_their_numbers_in_the_new_file() {
        let patch = "diff --git a/a b/a\nindex 1..2\n--- a/a\n+++ b/a\n@@ -9,3 +9,3 @@ fn a +1\n one\n--- two\n+++ 2\n three\n\
            @@ -0,0 +1 @@\n+new\n\\ No newline at end of file\n";
        let expected = "diff --git a/a b/a\n@@ -9,3 +9,3 @@ fn a +1\n9  one\n   --- two\n10 +++ 2\n11  three\n\
            @@ -0,0 +1 @@\n1 +new\n\\ No newline at end of file\n";
        assert_eq!(numbered(patch), expected);
    }

    #[test]
    fn the_room_follows_the_window_and_what_is_cut_is_named() {
        let file = |path: &str, lines| {
            format!("diff --git a/{path} b/{path}\n@@ -0,0 +1 @@\n{}", "+a line of code\n".repeat(lines))
        };
        let texts = [("small.py", file("small.py", 3)), ("large.py", file("large.py", 7000))];
        let part = |(path, text): &(&str, String)| Part {
            path: (*path).into(),
            rank: Rank::Source,
            kept: text.len(),
            left_out: 0,
        };
        let diff = Diff {
            stat: "stat".into(),
            patch: texts.iter().map(|(_, text)| text.as_str()).collect(),
            parts: texts.iter().map(part).collect(),
            whole: Some("/whole.patch".into()),
            total: patch::Totals { files: 2, ..Default::default() },
            files: Vec::new(),
        };
        let [wide, narrow] = [200_000, 8000].map(|window| within(&diff, room(window)));
        assert!(wide.contains("7000 +a line") && !wide.contains("Not shown"));
        assert!(
            narrow.len() < 8300
                && narrow.ends_with("[Not shown whole: large.py. Read the whole patch in /whole.patch]")
        );
    }
}
