//! What a bounded patch shows. Source comes before what a tool generates, no file crowds the others out, and every
//! file is named.

use agents_base::limits::{DIFFSTAT_BYTES, FILE_NAMES_BYTES};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Below this a part of a file's patch says too little to be worth its room.
const LEAST_SHARE: usize = 1024;

const GENERATED_FOLDERS: &[&str] = &[
    "gen",
    "generated",
    "__generated__",
    "dist",
    "build",
    "out",
    "target",
    "vendor",
    "third_party",
    "node_modules",
    "__snapshots__",
    "snapshots",
    "coverage",
];
const GENERATED_ENDINGS: &[&str] = &[
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".lockb",
    "go.sum",
    "shrinkwrap.json",
    ".min.js",
    ".min.css",
    ".map",
    ".snap",
    ".pb.go",
    "_pb2.py",
    ".pb.cc",
    ".pb.h",
    ".g.dart",
    ".svg",
    ".pyc",
];
const DATA_EXTENSIONS: &[&str] = &["md", "rst", "txt", "adoc", "csv", "tsv", "jsonl", "po", "log"];
const SOURCE_EXTENSIONS: &[&str] = &[
    "py", "pyi", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "rs", "go", "c", "h", "cc", "cpp", "hpp", "cs",
    "java", "kt", "scala", "swift", "rb", "php", "pl", "lua", "ex", "exs", "hs", "ml", "dart", "zig", "sh", "bash",
    "ps1", "bat", "sql", "html", "css", "vue", "svelte", "json", "yaml", "yml", "toml", "ini", "cfg", "xml", "md",
    "txt",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    Source,
    Data,
    Generated,
}

/// One file's piece of a stored patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub path: String,
    pub rank: Rank,
    /// In bytes, both.
    pub kept: usize,
    pub left_out: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FileStat {
    /// As git writes it; `old => new` for a rename.
    pub path: String,
    pub added: u64,
    pub removed: u64,
    pub binary: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Totals {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

fn extension(path: &str) -> &str {
    path.trim_end_matches('"').rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `start` is the start of the file's patch.
pub fn rank(path: &str, start: &[u8]) -> Rank {
    let path = path.to_lowercase();
    let start = String::from_utf8_lossy(&start[..start.len().min(600)]);
    let in_generated_folder = path.split('/').rev().skip(1).any(|folder| GENERATED_FOLDERS.contains(&folder));
    let is_marked = start.contains("@generated") || start.contains("DO NOT EDIT") || path.contains(".generated.");
    if in_generated_folder || is_marked || GENERATED_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
        Rank::Generated
    } else if DATA_EXTENSIONS.contains(&extension(&path)) {
        Rank::Data
    } else {
        Rank::Source
    }
}

/// Whether a reviewer should see all of it. Neither its folder nor a mark in it excuses a file, since its author chose both.
pub fn is_source(path: &str) -> bool {
    let path = path.to_lowercase();
    !GENERATED_ENDINGS.iter().any(|ending| path.ends_with(ending)) && !DATA_EXTENSIONS.contains(&extension(&path))
}

/// Git calls a file binary for one zero byte, or on an attribute's word. We do only if much of it is no text,
/// and never for a name that says source.
pub fn is_binary(path: &str, content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    let odd = text.chars().filter(|each| *each == '\u{fffd}' || (each.is_control() && !each.is_whitespace())).count();
    content.contains(&0) && odd * 10 > content.len() && !SOURCE_EXTENSIONS.contains(&extension(&path.to_lowercase()))
}

/// How many bytes of each file's patch to show within `room`. Each rank shares what the one before it left,
/// and a short patch leaves its unused share to the longer ones.
pub fn shares(files: &[(Rank, usize)], mut room: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..files.len()).collect();
    order.sort_by_key(|index| files[*index]);
    let mut shares = vec![0; files.len()];
    for rank in order.chunk_by(|one, next| files[*one].0 == files[*next].0) {
        for (left, index) in (1..=rank.len()).rev().zip(rank) {
            let share = files[*index].1.min((room / left).max(LEAST_SHARE));
            if share <= room {
                shares[*index] = share;
                room -= share;
            }
        }
    }
    shares
}

impl FileStat {
    pub fn counts(&self) -> String {
        if self.binary { "binary".into() } else { format!("+{} -{}", self.added, self.removed) }
    }
}

impl Totals {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileStat>) -> Self {
        files.into_iter().fold(Self::default(), |sum, file| Self {
            files: sum.files + 1,
            added: sum.added + file.added,
            removed: sum.removed + file.removed,
        })
    }
}

impl std::fmt::Display for Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plural = if self.files == 1 { "" } else { "s" };
        write!(f, "{} file{plural} changed, +{} -{}", self.files, self.added, self.removed)
    }
}

/// A line for each file while they are few; then their names by folder; and past that limit, a count.
/// `files` come in order of rank.
pub fn stat(files: &[&FileStat]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let (mut text, mut rest) = (String::new(), files.iter().peekable());
    while let Some(file) = rest.next_if(|_| text.len() < DIFFSTAT_BYTES) {
        text += &format!(" {} | {}\n", file.path, file.counts());
    }
    let (mut folders, mut used) = (BTreeMap::<_, Vec<_>>::new(), 0);
    while let Some(file) = rest.next_if(|_| used < FILE_NAMES_BYTES) {
        let (folder, name) = file.path.rsplit_once('/').unwrap_or((".", &file.path));
        let names = folders.entry(folder).or_default();
        used += name.len() + 2 + if names.is_empty() { folder.len() + 8 } else { 0 };
        names.push(name);
    }
    folders.iter().for_each(|(folder, names)| text += &format!(" in {folder}/: {}\n", names.join(", ")));
    if rest.peek().is_some() {
        text += &format!(" and {} more, which the whole patch names\n", rest.count());
    }
    format!("{text} {}", Totals::of(files.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_is_shown_before_generated_files_and_no_file_takes_all_the_room() {
        let generated = (rank("gen/a.py", b""), 3000);
        let files =
            [generated, (rank("package-lock.json", b""), 900), (Rank::Source, 90_000), (rank("src.py", b""), 200)];
        assert_eq!(shares(&files, 10_000), [0, 0, 9800, 200]);
        assert_eq!(shares(&files, 100_000), [3000, 900, 90_000, 200]);
        assert_eq!(shares(&[(Rank::Source, 9000); 3], 6000), [2000; 3]);
    }

    #[test]
    fn every_one_of_a_thousand_files_is_named() {
        let file = |number| FileStat { path: format!("src/part/module_{number}.py"), ..FileStat::default() };
        let files: Vec<_> = (0..1000).map(file).collect();
        let stat = stat(&files.iter().collect::<Vec<_>>());
        assert!((0..1000).all(|number| stat.contains(&format!("module_{number}.py"))));
    }

    #[test]
    fn an_odd_byte_does_not_make_source_binary() {
        assert!(!is_binary("Makefile", b"all:\n\t# \0\n\trun the whole build\n"));
        assert!(!is_binary("app.py", b"\xff\xfei\0m\0p\0"));
        assert!(is_binary("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0"));
    }
}
