//! Everything that we say to a model.

mod assignment;
mod facts;
pub mod patch;
pub mod render;
mod room;
mod shown_patch;
mod skill;
mod system;
mod writer;

pub use crate::texts::Texts;
pub use assignment::assignment;
pub use room::require_room;
pub use skill::skills;
pub use system::system;

use crate::manifest::{Brief, WorkspaceCapsule};
use crate::roles::RoleId;
use crate::workflow::{Message, Nudge};
use agents_base::observation::Exhibit;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const REPORT_TOOL_DESCRIPTION: &str = "End your assignment with its report.";
pub const BUDGET_ADVICE: &str = "[This assignment's budget is running low. Finish what is essential, then report.]";

/// The text that goes with a candidate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// From the base; absent outside git.
    pub change: Option<Diff>,
    /// From each tree that a role last looked at.
    pub since: BTreeMap<String, Diff>,
    /// For each check, the useful part of its output if it failed.
    pub check_output: Vec<String>,
    /// The files that the checks changed on every pass.
    #[serde(default)]
    pub unsettled_paths: Vec<String>,
    /// What the experiments could not show, and why.
    #[serde(default)]
    pub not_established: Vec<String>,
    /// Sentences on the ignored files that the trial copies got and lacked.
    #[serde(default)]
    pub copies: Vec<String>,
    /// Whether the tests notice each changed function being emptied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub functions: Option<agents_base::emptied::EmptiedFunctions>,
    /// The files of the change that the user edited, while no tool call ran.
    #[serde(default)]
    pub users_files: Vec<String>,
    /// The checks that failed on the base, and on the trees behind the concerns.
    #[serde(default)]
    pub exhibits: Vec<Exhibit>,
    #[serde(default)]
    pub documents: Vec<Document>,
}

/// One that the task names, from the base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    /// Its start, of so many `bytes` in all.
    pub text: String,
    pub bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    pub stat: String,
    /// As much as any reader could be shown.
    pub patch: String,
    /// The files in that, in its order; empty before release 0.3.
    #[serde(default)]
    pub parts: Vec<patch::Part>,
    /// The file with the whole patch.
    #[serde(rename = "rest")]
    pub whole: Option<PathBuf>,
    /// The first files, in the order that matters; empty in release 0.1.
    #[serde(default)]
    pub files: Vec<patch::FileStat>,
    #[serde(default)]
    pub total: patch::Totals,
}

/// The message that opens every request of a role.
pub fn task(brief: &Brief, role: &RoleId) -> String {
    let shows_subjects = role.is_implementer() && !brief.recent_subjects.is_empty();
    let subjects = shows_subjects.then(|| render::quote(&brief.recent_subjects.join("\n")));
    let sections = [
        ("Task", Some(brief.task.clone())),
        ("Background from the operator", brief.context_capsule.clone()),
        ("Your focus", brief.role_tasks.get(role).cloned()),
        ("Workspace hints (check before relying on them)", brief.workspace_capsule.as_ref().map(workspace_hints)),
        ("Recent commit subjects (follow their style in commit_message)", subjects),
    ];
    let sections = sections.into_iter().filter_map(|(title, body)| Some(format!("# {title}\n{}", body?.trim_end())));
    sections.collect::<Vec<_>>().join("\n\n")
}

fn workspace_hints(capsule: &WorkspaceCapsule) -> String {
    let instructions: Vec<_> = capsule.instructions.iter().map(|file| file.path.display().to_string()).collect();
    let lists = [
        ("Instruction files", &instructions),
        ("Build and test files", &capsule.markers),
        ("Relevant paths", &capsule.relevant_paths),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(title, paths)| format!("\n{title}: {}", paths.join(", ")));
    let state = if capsule.dirty { "with uncommitted work" } else { "clean" };
    format!("At the start: commit {}, {state}.{}", capsule.head, lists.collect::<String>())
}

/// An answer means little without its question, which neither a later round nor another role has seen.
pub fn note(message: &Message, reader: &RoleId, texts: &impl Texts) -> agents_base::Result<String> {
    let to = if message.role == *reader { "you" } else { "the implementer, which adds to the task" };
    let question = message.answers.as_ref().map(|question| texts.text(question)).transpose()?;
    let question = question.map(|text| format!("The question was:\n{}\nThe answer:\n", render::quote(&text)));
    let (question, text) = (question.unwrap_or_default(), texts.text(&message.text)?);
    Ok(format!("# Operator's message to {to} (round {})\n{question}{text}", message.round))
}

pub fn inquiry(question: &str) -> String {
    format!(
        "# Operator's question\nAnswer it in plain words, with no report. You are read-only, and it asks for no change.\n\n{question}"
    )
}

pub fn nudge(nudge: Nudge) -> &'static str {
    match nudge {
        Nudge::Reminder => "Your turn ended without a report. Finish the assignment, then call orchestrator_report.",
        Nudge::Message => "Take the operator's message into account, and go on with the assignment.",
        Nudge::Restarted => {
            "Your process was restarted, so your last action may not have finished. Check it, then go on."
        }
        Nudge::CarryOn => "Go on with the assignment.",
    }
}
