//! The rules that a dispatch or a launch must pass, and what a failure says of its effects.

use super::limits::{ARGUMENT_BYTES, ARGUMENTS, ARGV_BYTES, DISPATCH_OBJECTIVE_CHARS, LAUNCH_OBJECTIVE_BYTES};
use super::manifest::{AgentManifest, AgentName, NAME};
use agents_base::shell_policy::Protection;
use agents_base::{Error, PROGRAM, Result, named_enum, text};
use agents_core::policy::tools::SHELL_TOOL;
use std::fmt;

/// Set in a dispatched agent and in a launched one, so that neither starts another.
pub const DISPATCH_MARKER: &str = "PI_PROVENANCE_STANDING_AGENT_DISPATCH";
pub const LAUNCH_MARKER: &str = "PI_PROVENANCE_STANDING_AGENT_VISIBLE_LAUNCH";
const DISPOSITION_KEY: &str = "effectDisposition";

named_enum!(
    /// What is known of a call's effects.
    Disposition { NoEffects = "confirmed_no_effects", Settled = "settled", Indeterminate = "effect_indeterminate" }
);

impl Disposition {
    /// `error` with this disposition, unless it has one already.
    pub fn mark(self, error: Error) -> Error {
        let marked = error.details.as_ref().is_some_and(|details| details.contains_key(DISPOSITION_KEY));
        if marked { error } else { error.with(DISPOSITION_KEY, self.as_str()) }
    }
}

/// Gives an error the code of the gate that met it, and keeps its words.
pub fn reason(code: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error { code: code.into(), ..error }
}

/// One agent on one task: the unit that attempts, receipts and reservations count by.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Pair {
    pub agent: AgentName,
    pub task: u64,
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ak-{}:{}", self.task, self.agent)
    }
}

pub fn check_agent_name(name: &str) -> Result<()> {
    if NAME.fits(name) {
        return Ok(());
    }
    let message = format!("An agent's name is {}, not {:?}.", NAME.described, text::clip(name, 80));
    Err(Error::refused("invalid_request", message, format!("See `{PROGRAM} agents list`.")))
}

pub fn check_dispatch_objective(objective: &str) -> Result<()> {
    let over = objective.chars().count() > DISPATCH_OBJECTIVE_CHARS;
    check_objective(objective, over.then(|| format!("{DISPATCH_OBJECTIVE_CHARS} characters")))
}

pub fn check_launch_objective(objective: &str) -> Result<()> {
    let over = objective.len() > LAUNCH_OBJECTIVE_BYTES;
    check_objective(objective, over.then(|| format!("{LAUNCH_OBJECTIVE_BYTES} bytes")))
}

fn check_objective(objective: &str, passed_limit: Option<String>) -> Result<()> {
    let problem = match passed_limit {
        Some(limit) => format!("is over the limit of {limit}"),
        None if objective.trim().is_empty() => "is empty".into(),
        None if objective.contains('\0') => "holds binary data".into(),
        None => return Ok(()),
    };
    let hint = "Say in plain text what to find out, and name files rather than pasting them.";
    Err(Error::refused("invalid_request", format!("The objective {problem}."), hint))
}

pub fn check_read_only(manifest: &AgentManifest) -> Result<()> {
    let AgentManifest { name, tools, .. } = manifest;
    if !tools.is_empty() && tools.iter().all(|tool| tool == "read" || tool == "bash") {
        return Ok(());
    }
    Err(Error::refused(
        "agent_not_read_only",
        format!("{name} declares the tools [{}]; a standing agent runs with read, bash or both.", tools.join(", ")),
        "Change tools in its agent.json, and commit.",
    ))
}

pub fn check_no_extensions(manifest: &AgentManifest) -> Result<()> {
    if manifest.extensions.is_empty() {
        return Ok(());
    }
    Err(Error::refused(
        "manifest_extensions_unapproved",
        format!("{} declares extensions, and a visible launch loads none from a manifest.", manifest.name),
        format!("Remove them from its agent.json and commit, or use `{PROGRAM} agents dispatch`."),
    ))
}

/// The tools that Pi gets. `bash` is the sandboxed shell; with no sandbox it is Pi's search tools, never a shell.
pub fn effective_tools(declared: &[String], has_skills: bool, protection: Protection) -> Vec<&'static str> {
    let has = |tool: &str| declared.iter().any(|name| name == tool);
    let shell: &[&str] = match protection {
        _ if !has("bash") => &[],
        Protection::None => &["grep", "find", "ls"],
        _ => &[SHELL_TOOL],
    };
    // Pi lists skills only to a model that has `read`.
    let reads = has("read") || has_skills || protection == Protection::None;
    reads.then_some("read").into_iter().chain(shell.iter().copied()).collect()
}

/// Refuses arguments that the system would not pass to a program.
pub fn check_argv(argv: &[String]) -> Result<()> {
    let problem = if argv.iter().any(|argument| argument.contains('\0')) {
        "hold a NUL character".into()
    } else if argv.len() > ARGUMENTS {
        format!("are over the limit of {ARGUMENTS} in number")
    } else if argv.iter().any(|argument| argument.len() > ARGUMENT_BYTES) {
        format!("include one over the limit of {ARGUMENT_BYTES} bytes")
    } else if argv.iter().map(String::len).sum::<usize>() > ARGV_BYTES {
        format!("are over the limit of {ARGV_BYTES} bytes together")
    } else {
        return Ok(());
    };
    let hint = "Check the agent's model, and give it fewer skills.";
    Err(Error::refused("invalid_argv", format!("Pi's arguments {problem}."), hint))
}

#[cfg(test)]
mod tests {
    use super::super::manifest::tests::owl;
    use super::*;
    use serde_json::json;

    #[test]
    fn bash_is_never_an_unguarded_shell() {
        let bash = ["bash".to_owned()];
        assert_eq!(effective_tools(&bash, false, Protection::Landlock), ["shell"]);
        assert_eq!(effective_tools(&bash, true, Protection::Seatbelt), ["read", "shell"]);
        assert_eq!(effective_tools(&bash, false, Protection::None), ["read", "grep", "find", "ls"]);
        for tools in [json!([]), json!(["read", "edit"]), json!(["shell"])] {
            assert!(check_read_only(&owl(json!({"tools": tools})).unwrap()).is_err());
        }
    }

    #[test]
    fn objectives_are_counted_in_their_own_units() {
        assert!(check_dispatch_objective(&"😀".repeat(100_000)).is_ok());
        assert!(check_dispatch_objective(&"a".repeat(100_001)).is_err());
        assert!(check_launch_objective(&"é".repeat(16_384)).is_ok());
        assert!(check_launch_objective(&"é".repeat(16_385)).is_err());
    }

    #[test]
    fn argv_limits() {
        let refused = |count, bytes| check_argv(&vec!["a".repeat(bytes); count]).is_err();
        assert_eq!([refused(900, 1), refused(901, 1)], [false, true]);
        assert_eq!([refused(1, 131_070), refused(1, 131_071), refused(2, 131_070)], [false, true, true]);
    }
}
