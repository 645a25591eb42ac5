//! The user's `pi`: the one place that spells its command line.

use agents_base::{Error, PROGRAM, Result};
use agents_core::roles::Thinking;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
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

pub fn is_ambient(name: &OsStr) -> bool {
    name != agents_host::trace::VARIABLE
        && AMBIENT_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

/// The `pi` that the path leads to now, for a launch that happens elsewhere or later.
pub fn locate() -> Result<PathBuf> {
    which::which("pi").map_err(|cause| {
        let hint = format!("Install Pi; `{PROGRAM} doctor` checks it.");
        Error::external("pi_unavailable", "pi is not on PATH.", hint).caused_by(cause)
    })
}

pub fn command() -> Command {
    let mut pi = Command::new("pi");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_ambient(name)) {
        pi.env_remove(name);
    }
    pi
}

/// Lets Pi load the project's `.pi` resources, or not, without asking.
pub fn trust_flag(trusted: bool) -> &'static str {
    if trusted { "--approve" } else { "--no-approve" }
}

/// Which of the user's and the project's resources Pi may find by itself.
#[derive(Clone, Copy, Default)]
pub enum Discovery {
    /// See [`NO_DISCOVERY`].
    #[default]
    Nothing,
    Everything,
    NoSkillsOrMcp,
    NoExtensionsOrContextFiles,
}

/// How to start a worker's, a standing agent's or the controller's Pi. The default trusts and offers nothing.
#[derive(Default)]
pub struct Launch {
    pub offline: bool,
    pub trust_project: bool,
    pub discovery: Discovery,
    pub provider: Option<String>,
    /// An id, or `PROVIDER/ID`.
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
    /// It goes by file: as an argument a prompt could be too long, or be read as an option.
    pub system_prompt: Option<PathBuf>,
    pub appended_prompt: Option<&'static str>,
    /// `None` leaves only the tools that extensions bring.
    pub tools: Option<Vec<&'static str>>,
    pub extensions: Vec<PathBuf>,
    pub skills: Vec<PathBuf>,
    /// `rpc` or `json`; the terminal interface otherwise.
    pub mode: Option<&'static str>,
    pub name: Option<String>,
    pub session_file: Option<PathBuf>,
    pub session_dir: Option<PathBuf>,
    pub session_id: Option<&'static str>,
    pub first_message: Option<String>,
}

impl Launch {
    pub fn arguments(&self) -> Vec<OsString> {
        let mut switches = Vec::from_iter(self.offline.then_some("--offline"));
        switches.push(trust_flag(self.trust_project));
        switches.extend(match self.discovery {
            Discovery::Nothing => NO_DISCOVERY,
            Discovery::Everything => &[],
            Discovery::NoSkillsOrMcp => &["--no-skills", "--no-mcp"],
            Discovery::NoExtensionsOrContextFiles => &["--no-extensions", "--no-context-files"],
        });
        switches.extend(self.tools.is_none().then_some("--no-builtin-tools"));
        [
            switches.into_iter().map(OsString::from).collect(),
            option("--provider", &self.provider),
            option("--model", &self.model),
            option("--thinking", self.thinking.map(Thinking::as_str)),
            option("--system-prompt", &self.system_prompt),
            option("--append-system-prompt", self.appended_prompt),
            option("--tools", self.tools.as_ref().map(|tools| tools.join(","))),
            option("--extension", &self.extensions),
            option("--skill", &self.skills),
            option("--mode", self.mode),
            option("--name", &self.name),
            option("--session", &self.session_file),
            option("--session-dir", &self.session_dir),
            option("--session-id", self.session_id),
            option("--", &self.first_message),
        ]
        .concat()
    }

    pub fn command(&self) -> Command {
        let mut pi = command();
        pi.args(self.arguments());
        pi
    }
}

/// `name` before each of `values`.
fn option(name: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<OsString> {
    values.into_iter().flat_map(|value| [name.into(), value.as_ref().into()]).collect()
}
