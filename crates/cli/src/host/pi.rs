//! The user's `pi`.

use agents_core::roles::{Model, Thinking};
use std::process::Command;

/// What the launcher alone may set, or what belongs to the Pi or the pane that called us.
const AMBIENT_PREFIXES: &[&str] = &["PI_TMUX_AGENTS_", "PI_TMUX_ORCHESTRATOR_SPECIALIST_", "PI_SESSION_"];
/// These describe the terminal that a process runs in, so the pane's values win over the caller's.
pub const TERMINAL_VARIABLES: &[&str] =
    &["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES"];

/// Switches off everything that Pi would otherwise discover by itself and that could add or replace a tool.
/// Its own llama.cpp provider is an extension too, and is put back.
pub const NO_DISCOVERY: &[&str] =
    &["--no-extensions", "--no-skills", "--no-prompt-templates", "--no-mcp", "--extension", "builtin:llama.cpp"];

pub fn is_ambient(name: &std::ffi::OsStr) -> bool {
    AMBIENT_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

pub fn command() -> Command {
    let mut pi = Command::new("pi");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_ambient(name)) {
        pi.env_remove(name);
    }
    pi
}

pub fn model_arguments(model: Option<&Model>, thinking: Thinking) -> Vec<&str> {
    let chosen = model.into_iter().flat_map(|model| ["--provider", &model.provider, "--model", &model.model]);
    chosen.chain(["--thinking", thinking.as_str()]).collect()
}
