//! The commit that a landing makes.

use super::Approved;
use crate::host::{git, process};
use crate::store::database::Database;
use agents_core::manifest::Brief;
use agents_core::prompt::Texts;
use agents_core::report::Report;
use agents_core::roles::Kind;
use agents_core::workflow::Record;
use agents_core::{Result, text};
use std::path::Path;

const SUBJECT_BYTES: usize = 72;

/// The task's first line, then what the implementer reported in each round.
pub fn compose(Approved { dir, view, tree, receipt, .. }: &Approved) -> Result<String> {
    let task = dir.json::<Brief>(&view.manifest.brief)?.task;
    let first_line = task.lines().map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.trim().is_empty());
    let mut paragraphs = vec![text::clip(&text::one_line(first_line.unwrap_or("Approved change")), SUBJECT_BYTES)];
    let history = Database::read(&dir.database(), Database::history)?;
    for reported in history.iter().filter_map(Record::report).filter(|report| report.kind == Kind::Implementation) {
        paragraphs.push(dir.json::<Report>(&reported.digest)?.summary.trim().into());
    }
    paragraphs.dedup();
    Ok(text::printable(&format!(
        "{}\n\nApproved-Tree: {tree}\nApproval-Receipt: sha256:{receipt}\n",
        paragraphs.join("\n\n")
    )))
}

/// As the user, and signed if they sign.
pub fn commit(root: &Path, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
    let signs = git::line(root, &["config", "--type=bool", "--default=false", "commit.gpgSign"])? == "true";
    let signing = if signs { "-S" } else { "--no-gpg-sign" };
    let mut command = git::command(root, &["-c", "i18n.commitEncoding=UTF-8", "commit-tree", signing]);
    command.args(parent.iter().flat_map(|parent| ["-p", parent])).arg(tree);
    Ok(String::from_utf8_lossy(&process::stdout(&mut command, message.as_bytes())?).trim().into())
}
