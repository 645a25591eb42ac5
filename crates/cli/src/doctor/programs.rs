//! `doctor`'s look at the programs that a run starts.

use agents_base::Error;
use agents_core::versions;
use agents_host::{paths, process};
use agents_pi::pi;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DoctorStatus")]
pub enum Status {
    Ok,
    /// A run works, with something lacking.
    Warn,
    /// A run would fail, or its implementer could not run the checks.
    Fail,
}

/// One thing that `doctor` looked at.
#[derive(Clone, Serialize, schemars::JsonSchema)]
#[schemars(rename = "DoctorFinding")]
pub struct Finding {
    pub name: String,
    pub status: Status,
    pub detail: String,
    pub hint: Option<String>,
    pub path: Option<PathBuf>,
    pub version: Option<String>,
}

impl Finding {
    pub fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), status: Status::Ok, detail: detail.into(), hint: None, path: None, version: None }
    }

    pub fn problem(name: &str, status: Status, error: &Error) -> Self {
        Self::ok(name, "").but(status, &error.message, &error.hint)
    }

    pub fn but(self, status: Status, detail: &str, hint: &str) -> Self {
        Self { status, detail: detail.into(), hint: Some(hint.into()), ..self }
    }

    fn at_least(self, lowest: &str, status: Status) -> Self {
        match versions::require(&self.name, self.version.as_deref().unwrap_or_default(), lowest) {
            Ok(()) => self,
            Err(error) => self.but(status, &error.message, &error.hint),
        }
    }
}

/// Pi, tmux, Node, git, rg and fd, in that order. With `headless`, only `run` has to work.
pub fn examine(headless: bool) -> [Finding; 6] {
    let without_tmux = if headless { Status::Warn } else { Status::Fail };
    let install_pi = "Install Pi (npm install -g @earendil-works/pi-coding-agent) and put it on PATH.";
    let pi = program("pi", which::which("pi").ok(), "--version", Status::Fail, install_pi);
    let install_tmux = "Install tmux for `start`. `run` needs none: check for it alone with --headless.";
    let tmux = program("tmux", which::which("tmux").ok(), "-V", without_tmux, install_tmux)
        .at_least(versions::TMUX, without_tmux);
    // A Pi that answers has a runtime that suits it, perhaps built in.
    let without_node = if pi.status == Status::Ok { Status::Warn } else { Status::Fail };
    let node = program("node", which::which("node").ok(), "--version", without_node, "Install Node, which Pi runs on.");
    let git = program("git", which::which("git").ok(), "--version", Status::Fail, "Install git.");
    [
        pi.at_least(versions::PI, Status::Fail),
        tmux,
        node.at_least(versions::NODE, without_node),
        git.at_least(versions::GIT_TO_MERGE, Status::Warn).at_least(versions::GIT, Status::Fail),
        search_tool(&["rg"], "grep"),
        search_tool(&["fd", "fdfind"], "find"),
    ]
}

/// Looks where Pi looks: in its own `bin` folder, then on PATH.
fn search_tool(names: &[&str], tool: &str) -> Finding {
    let own = Some(paths::agent_dir().join("bin").join(names[0])).filter(|path| path.exists());
    let path = own.or_else(|| names.iter().find_map(|name| which::which(name).ok()));
    let hint = format!("Install {}. Pi's {tool} tool needs it, and cannot download it when offline.", names[0]);
    program(names[0], path, "--version", Status::Warn, &hint)
}

fn program(name: &str, path: Option<PathBuf>, flag: &str, otherwise: Status, install: &str) -> Finding {
    let Some(path) = path else { return Finding::ok(name, "").but(otherwise, "not found on PATH", install) };
    let found = Finding { path: Some(path.clone()), ..Finding::ok(name, "") };
    match version(name, &path, flag) {
        Ok(version) => Finding { detail: format!("{version} ({})", path.display()), version: Some(version), ..found },
        Err(error) => found.but(otherwise, &error.message, &error.hint),
    }
}

fn version(name: &str, path: &Path, flag: &str) -> agents_base::Result<String> {
    let mut command = if name == "pi" { pi::command() } else { Command::new(path) };
    Ok(process::line(command.arg(flag))?.lines().next().unwrap_or_default().into())
}
