//! The files and lines that a failed check's output points at, in whichever tool's words.

use crate::ecosystems;
use agents_base::text;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const PLACES: usize = 1000;
/// Of the names at the end of a path, which are the same in every copy.
const NAMES: usize = 3;
/// A word with another ending, and no line after it, is more likely a piece of code.
const ENDINGS: &[&str] = &["json", "yaml", "yml", "toml", "md", "txt", "css", "html", "xml", "cfg", "ini"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// The end of a path.
    pub file: String,
    pub line: Option<u32>,
}

impl Place {
    pub fn is_in(&self, path: &str) -> bool {
        let ends_with =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'));
        ends_with(path, &self.file) || ends_with(&self.file, path)
    }
}

pub fn places(output: &str) -> Vec<Place> {
    let (mut found, mut heading) = (BTreeSet::new(), None::<String>);
    let number = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    for line in text::without_escapes(output).lines().map(|line| text::head(line.trim_start(), 1000)) {
        // Some linters name a file once, and start each line below it with `LINE:COLUMN`.
        if let Some((file, line)) =
            heading.clone().zip(number(line)).filter(|_| line.split(' ').next().is_some_and(|it| it.contains(':')))
        {
            found.insert(Place { file, line: Some(line) });
        }
        let mut rest = line;
        while let Some(start) = rest.find(is_of_path) {
            let (word, after) =
                rest[start..].split_at(rest[start..].find(|it| !is_of_path(it)).unwrap_or(rest.len() - start));
            rest = after;
            let Some(file) = file(word) else { continue };
            let line = [":", "(", "\", line ", ": line ", " (line "]
                .iter()
                .find_map(|joint| number(after.strip_prefix(joint)?));
            if line.is_some() || ecosystems::unloadable(&file).is_some() || ecosystems::ends_in(&file, ENDINGS) {
                heading = after.is_empty().then(|| file.clone()).or(heading);
                found.insert(Place { file, line });
            }
        }
        if found.len() >= PLACES {
            break;
        }
    }
    found.into_iter().collect()
}

fn is_of_path(letter: char) -> bool {
    letter.is_alphanumeric() || "/._-@+".contains(letter)
}

fn file(word: &str) -> Option<String> {
    let word = word.trim_end_matches('.');
    word.rsplit_once('.').filter(|(_, end)| end.starts_with(char::is_alphabetic) && !end.contains('/'))?;
    let names: Vec<_> = word.split('/').filter(|name| !matches!(*name, "" | "." | "..")).collect();
    let is_installed = |name: &&str| *name == "site-packages" || ecosystems::lists(|it| it.dependency_folders, name);
    (!names.iter().any(is_installed)).then(|| names[names.len().saturating_sub(NAMES)..].join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_places_are_read() {
        for (output, path) in [
            ("  File \"/copy/of/p/app.py\", line 7, in f", "app.py"),
            ("src/a/b/app.py:7: error: Incompatible types", "src/a/b/app.py"),
            ("    at f (file:///copy/p/lib/app.js:7:3)", "lib/app.js"),
            ("app.ts(7,3): error TS2322", "web/app.ts"),
            ("/copy/p/app.js\n  7:3  error  Unexpected var", "app.js"),
            (" --> src/lib.rs:7:5", "src/lib.rs"),
            ("\t/copy/p/app.go:7 +0x1d", "app.go"),
        ] {
            assert!(places(output).iter().any(|place| place.is_in(path) && place.line == Some(7)), "{output}");
            assert!(!places(output).iter().any(|place| place.is_in(&format!("my{path}x"))), "{output}");
        }
        assert_eq!(places("assert.equal(a.b, 1.5) at node_modules/x/a.js:1:1"), []);
    }
}
