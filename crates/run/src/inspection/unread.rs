//! Which changed source the reviewer never had before it. Its conversation tells: the lines are looked for in all that
//! it was given, so it does not matter which tool or command showed them.

use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::limits::CONCERN_FACTS;
use agents_base::observation::Facts;
use agents_core::prompt::{Diff, Evidence, patch};
use agents_core::roles::RoleId;
use agents_core::texts::Texts;
use agents_core::workflow::Run;
use agents_pi::conversation::{self, Conversation};
use agents_pi::message;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// No tool shows more of one line.
const LINE_BYTES: u64 = 64 << 10;

pub fn facts(dir: &RunDir, run: &Run) -> Result<Option<Facts>> {
    let Some(candidate) = &run.candidate else { return Ok(None) };
    let Some(Diff { whole: Some(whole), .. }) = dir.json::<Evidence>(&candidate.evidence)?.change else {
        return Ok(None);
    };
    let Ok(patch) = std::fs::File::open(whole) else { return Ok(None) };
    let mut paths = Told::by(dir).lacks(BufReader::new(patch));
    let summary = match paths.len() {
        0 => return Ok(None),
        1 => "A changed file of source was not wholly shown to the reviewer, or read by it.".into(),
        count => format!("{count} changed files of source were not wholly shown to the reviewer, or read by it."),
    };
    paths.truncate(CONCERN_FACTS);
    Ok(Some(Facts { summary, paths, tests: Vec::new() }))
}

#[derive(Default)]
struct Told {
    /// The lines that are known to be of a file, by its name alone: tools are given paths from anywhere.
    of_file: HashMap<String, HashSet<u64>>,
    /// How often each other line came. Each time accounts for one line of the change.
    loose: HashMap<u64, u32>,
}

impl Told {
    fn by(dir: &RunDir) -> Self {
        let mut told = Self::default();
        for file in conversation::files_in(&dir.conversations(&RoleId::reviewer())) {
            // A result has been seen only once the model has answered it.
            let (mut unanswered, mut reads) = (Vec::new(), HashMap::new());
            for entry in Conversation::open(&file).into_iter().flatten() {
                let said = &entry.message;
                if said["role"] == "assistant" && !["aborted", "error"].iter().any(|end| said["stopReason"] == *end) {
                    unanswered.drain(..).for_each(|(path, text): (_, String)| told.add(path, &text));
                    let calls = message::tool_calls(said).filter(|call| call.name == "read");
                    reads = calls
                        .filter_map(|call| Some((call.id.to_owned(), call.arguments["path"].as_str()?.to_owned())))
                        .collect();
                } else if said["role"] == "toolResult" {
                    let path = said["toolCallId"].as_str().and_then(|id| reads.remove(id));
                    unanswered.push((path.filter(|path| !path.ends_with(".patch")), message::text_of(said)));
                } else if let Some(text) = entry.details["text"].as_str() {
                    unanswered.push((None, text.into()));
                }
            }
        }
        told
    }

    /// `path` is the file that `text` is from, if that is known. In a patch, each header says.
    fn add(&mut self, path: Option<String>, text: &str) {
        let (is_file, mut name) = (path.is_some(), path.as_deref().map(file_name));
        for line in text.lines() {
            if let Some(header) = line.strip_prefix("diff --git ").filter(|_| !is_file) {
                name = Some(file_name(header));
                continue;
            }
            // A patch, `cat -n` and `grep -n` each put a number before the line.
            let unnumbered = line.trim_start().trim_start_matches(|it: char| it.is_ascii_digit());
            let found = line.split_once(':').map(|(_, rest)| rest.trim_start_matches(|it: char| it.is_ascii_digit()));
            let forms: HashSet<_> =
                [Some(line), Some(unnumbered), found].into_iter().flatten().filter_map(gist).collect();
            match &name {
                Some(name) => self.of_file.entry(name.clone()).or_default().extend(forms),
                None => forms.into_iter().for_each(|form| *self.loose.entry(form).or_default() += 1),
            }
        }
    }

    /// The files of source in `patch` that have a new line which was never told.
    fn lacks(mut self, mut patch: impl BufRead) -> Vec<String> {
        let (mut lacking, mut line) = (Vec::new(), Vec::new());
        // The file at hand, while nothing of it has been found lacking.
        let (mut open, mut in_hunks) = (None::<String>, false);
        while patch.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            if !line.ends_with(b"\n") {
                let _ = patch.skip_until(b'\n');
            }
            let text = String::from_utf8_lossy(&line);
            if text.starts_with("diff --git ") {
                (open, in_hunks) = (None, false);
            } else if let Some(path) = text.strip_prefix("+++ ").filter(|_| !in_hunks) {
                let path = path.trim_end().trim_matches('"').strip_prefix("b/");
                open = path.filter(|path| patch::is_source(path)).map(Into::into);
            } else if text.starts_with("@@") {
                in_hunks = true;
            } else if let Some((path, added)) = open.as_ref().zip(text.strip_prefix('+').and_then(gist))
                && !self.takes(path, added)
            {
                lacking.extend(open.take());
            }
            line.clear();
        }
        lacking
    }

    fn takes(&mut self, path: &str, line: u64) -> bool {
        self.of_file.get(&file_name(path)).is_some_and(|lines| lines.contains(&line))
            || self.loose.get_mut(&line).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

fn file_name(path: &str) -> String {
    Path::new(path.trim_end().trim_end_matches('"')).file_name().unwrap_or_default().to_string_lossy().into()
}

/// Of its letters and digits alone, which no tool alters. `None` if it has none.
fn gist(line: &str) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    let count = line.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| hasher.write_u8(byte)).count();
    (count > 0).then(|| hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_counts_however_it_was_shown_but_only_for_its_own_file() {
        let file = |path: &str, line: &str| {
            format!("diff --git a/{path} b/{path}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n+}}\n")
        };
        let files = [
            ("shown.py", "same = 1"),
            ("vendor/twin.py", "same = 1"),
            ("read.py", "read = 2"),
            ("numbered.py", "3 * three"),
            ("first.py", "found = 4"),
            ("second.py", "found = 4"),
            ("notes.md", "Not source"),
        ];
        let mut told = Told::default();
        told.add(None, "diff --git a/shown.py b/shown.py\n@@ -0,0 +1 @@\n1 +same = 1");
        told.add(Some("/abs/read.py".into()), "read = 2");
        told.add(None, "     1\t3 * three\nfirst.py:1:found = 4");
        let patch: String = files.iter().map(|(path, line)| file(path, line)).collect();
        assert_eq!(told.lacks(patch.as_bytes()), ["vendor/twin.py", "second.py"]);
    }
}
