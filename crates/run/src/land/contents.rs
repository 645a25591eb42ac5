//! What a pull request holds, as git has it: its commits and its files.

use agents_base::Result;
use agents_core::prompt::patch::FileStat;
use agents_git::git;
use std::path::Path;

#[derive(Default)]
pub struct Contents {
    /// Oldest first, without merges.
    pub commits: Vec<Commit>,
    pub files: Vec<FileStat>,
}

pub struct Commit {
    pub id: String,
    pub subject: String,
    /// The digest in its `Approval-Receipt` trailer, or nothing.
    pub receipt: String,
    /// Its `Waived-Concern` trailers.
    pub waived: String,
}

impl Contents {
    /// What `tip` has and `base` lacks. With no base, that is the whole history.
    pub fn of(root: &Path, base: Option<&str>, tip: &str) -> Result<Self> {
        let trailer = |key: &str| format!("%(trailers:key={key},valueonly,unfold,separator=; )");
        let format = format!("--format=%H%n%s%n{}%n{}", trailer("Approval-Receipt"), trailer("Waived-Concern"));
        let range = base.map_or(tip.into(), |base| format!("{base}..{tip}"));
        let log =
            git::bytes(root, &["log", "-z", "--reverse", "--no-merges", "--no-show-signature", &format, &range, "--"])?;
        let commit = |entry: &[u8]| {
            let entry = String::from_utf8_lossy(entry);
            let mut lines = entry.split('\n');
            let [id, subject, receipt, waived] = [(); 4].map(|()| lines.next().unwrap_or_default().to_owned());
            Commit { id, subject, receipt: receipt.trim_start_matches("sha256:").into(), waived }
        };
        let fork = base.and_then(|base| git::line(root, &["merge-base", base, tip]).ok());
        let fork = fork.as_deref().unwrap_or(git::empty_tree(tip));
        let counts = git::bytes(root, &["diff-tree", "-r", "-z", "--numstat", "--no-renames", fork, tip])?;
        let file = |entry: &[u8]| {
            let entry = String::from_utf8_lossy(entry);
            let [added, removed, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
            let count = |count: &str| count.parse().unwrap_or_default();
            Some(FileStat { path: path.into(), added: count(added), removed: count(removed), binary: added == "-" })
        };
        Ok(Self {
            commits: git::entries(&log).map(commit).collect(),
            files: git::entries(&counts).filter_map(file).collect(),
        })
    }
}
