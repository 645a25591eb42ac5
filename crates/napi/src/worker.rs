//! A worker's rules: its report contract, its tools, and the size of their results.

use crate::{Result, parsed, thrown};
use agents_base::{limits, text};
use agents_core::policy::{results, tools};
use agents_core::provider::{Failure, Trouble};
use agents_core::wire::frame;
use agents_core::{circles, prompt, report, versions};
use napi_derive::napi;
use serde_json::Value;

#[napi(object)]
pub struct ReportTool {
    pub name: String,
    pub description: String,
    #[napi(ts_type = "object")]
    pub parameters: Value,
}

/// The report tool, with the schema of one kind of assignment.
#[napi(catch_unwind)]
pub fn report_tool(kind: String) -> Result<ReportTool> {
    let (name, description) = (tools::REPORT_TOOL.into(), prompt::REPORT_TOOL_DESCRIPTION.into());
    Ok(ReportTool { name, description, parameters: report::schema(parsed(&kind)?) })
}

/// The report without its unused fields. Throws an error that names each faulty field and its limit.
#[napi(catch_unwind, ts_return_type = "Record<string, unknown>")]
pub fn validate_report(kind: String, json: String) -> Result<Value> {
    let value = serde_json::from_str(&json).map_err(frame::malformed).map_err(thrown)?;
    report::validate(parsed(&kind)?, &value).map_err(thrown)
}

/// The tools to offer. `kind` is that of the open assignment; `users` are the tools Pi would offer by itself.
#[napi(catch_unwind)]
pub fn active_tools(role: String, kind: Option<String>, users: Vec<String>) -> Result<Vec<String>> {
    Ok(tools::active(&parsed(&role)?, kind.as_deref().map(parsed).transpose()?, &users))
}

/// Why a tool call may not go ahead, or null.
#[napi(catch_unwind)]
pub fn tool_refusal(role: String, kind: Option<String>, tool: String) -> Result<Option<String>> {
    Ok(tools::refusal(&parsed(&role)?, kind.as_deref().map(parsed).transpose()?, &tool))
}

/// Why a read-only agent's `read` or `grep` may not open this resolved path, or null. `secrets` hold the keys.
#[napi(catch_unwind)]
pub fn reading_refusal(path: String, secrets: Vec<String>) -> Option<String> {
    tools::reading_refusal(path.as_ref(), &secrets.into_iter().map(Into::into).collect::<Vec<_>>())
}

/// The schema of the shell's `where`, or null if the role has none.
#[napi(catch_unwind, ts_return_type = "object | null")]
pub fn shell_place_schema(role: String) -> Result<Option<Value>> {
    Ok(tools::shell_place_schema(&parsed(&role)?))
}

/// Why a worktree run may not write to this resolved path, or null.
#[napi(catch_unwind)]
pub fn worktree_refusal(path: String, origin: String, worktree: String) -> Option<String> {
    tools::worktree_refusal(path.as_ref(), origin.as_ref(), worktree.as_ref())
}

/// Whether a call of this tool can change a file.
#[napi(catch_unwind)]
pub fn may_write(tool: String) -> bool {
    tools::may_write(&tool)
}

/// Why a confined command may have been denied a write and where it can write, or null.
#[napi(catch_unwind)]
pub fn denial_notice(output: String, origin: String, worktree: String) -> Option<String> {
    tools::denial_notice(&output, origin.as_ref(), worktree.as_ref())
}

#[napi(catch_unwind)]
pub fn is_oversized(tool: String, result: String) -> bool {
    results::is_oversized(&tool, &result)
}

/// Whether the cut form of this tool's result names a file with the whole of it.
#[napi(catch_unwind)]
pub fn needs_full_output(tool: String) -> bool {
    results::needs_full_output(&tool)
}

/// The cut form of an oversized result. `firstLine` is where a `read` began.
#[napi(catch_unwind)]
pub fn cut_result(tool: String, result: String, first_line: u32, full_output: Option<String>) -> String {
    results::cut(&tool, &result, first_line as usize, full_output.as_deref())
}

/// As much of a turn's last message as the broker keeps.
#[napi(catch_unwind)]
pub fn last_words(message: String) -> String {
    text::tail(&message, limits::LAST_WORDS_BYTES).into()
}

/// As much of the answer to a question as one frame takes.
#[napi(catch_unwind)]
pub fn bounded_answer(answer: String) -> String {
    let kept = text::head_in_json(&answer, limits::FRAME_BYTES / 2);
    if kept.len() == answer.len() { answer } else { format!("{kept}\n[Cut. `logs` has the rest.]") }
}

/// The schema of the report tool in the form that every provider takes.
#[napi(catch_unwind, ts_return_type = "object")]
pub fn offered_report_schema(kind: String) -> Result<Value> {
    Ok(report::offered_schema(parsed(&kind)?))
}

/// A report in the strict form, as JSON text, as far as its meaning is plain. `roots` are the project's folders.
#[napi(catch_unwind)]
pub fn normalise_report(role: String, kind: String, json: String, roots: Vec<String>) -> Result<String> {
    let value = serde_json::from_str(&json).map_err(frame::malformed).map_err(thrown)?;
    Ok(report::normalise(&parsed(&role)?, parsed(&kind)?, value, &roots).to_string())
}

/// Whether a failed call is worth making again: at once, or after Pi has shortened the conversation.
#[napi(catch_unwind)]
pub fn is_worth_retrying(status: Option<u16>, message: String, signs_json: String, now: f64) -> Result<bool> {
    let signs = serde_json::from_str(&signs_json).map_err(frame::malformed).map_err(thrown)?;
    let trouble = Failure::classify(status, &message, &signs, now as u64).trouble;
    Ok(trouble.can_pass() || matches!(trouble, Trouble::Overflow | Trouble::Rejected))
}

/// Throws if this version of Pi is too old.
#[napi(catch_unwind)]
pub fn require_pi(version: String) -> Result<()> {
    versions::require("pi", &version, versions::PI).map_err(thrown)
}

/// Follows one assignment's tool calls for repeats.
#[napi]
#[derive(Default)]
pub struct LoopWatch(circles::Circles);

#[napi]
impl LoopWatch {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes one turn's calls, each `{tool, arguments, result, failed, millis}`.
    #[napi(catch_unwind)]
    pub fn observe(&mut self, calls_json: String) -> Result<LoopAdvice> {
        let calls: Vec<_> = serde_json::from_str(&calls_json).map_err(frame::malformed).map_err(thrown)?;
        let advice = self.0.observe(&calls);
        Ok(self.told(advice))
    }

    /// Takes the files as a tree, after a turn that was stale.
    #[napi(catch_unwind)]
    pub fn see_files(&mut self, tree: String) -> LoopAdvice {
        let advice = self.0.see_files(tree);
        self.told(advice)
    }

    fn told(&self, advice: circles::Advice) -> LoopAdvice {
        let nudge = (advice == circles::Advice::Nudge).then(|| circles::NUDGE.into());
        LoopAdvice { nudge, stop: advice == circles::Advice::Stop, is_stale: self.0.is_stale() }
    }
}

#[napi(object)]
pub struct LoopAdvice {
    /// For the model.
    pub nudge: Option<String>,
    pub stop: bool,
    pub is_stale: bool,
}
