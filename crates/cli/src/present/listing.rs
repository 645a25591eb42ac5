//! The files that `land` or `undo` changes, for the question before and the answer after.

use agents_git::disk::Step;
use schemars::JsonSchema;
use serde::Serialize;

const LINES: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct ChangedFile {
    /// From the top of the checkout.
    path: String,
    /// `A`, `M` or `D`, as in git.
    status: char,
}

impl ChangedFile {
    pub fn all(steps: &[Step]) -> Vec<Self> {
        steps.iter().map(|step| Self { path: step.path.to_string_lossy().into(), status: step.letter() }).collect()
    }

    pub fn lines(files: &[Self]) -> String {
        let lines =
            files.iter().take(LINES).map(|file| format!("  {} {}", file.status, file.path.replace('\n', r"\n")));
        let rest = (files.len() > LINES).then(|| format!("  and {} more, which --json lists", files.len() - LINES));
        lines.chain(rest).collect::<Vec<_>>().join("\n")
    }
}
