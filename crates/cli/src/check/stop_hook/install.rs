//! Adds the hook to a project's settings for an agent, and leaves every other byte of them as it is.

use super::event::Agent;
use crate::plan::checks::CheckArgs;
use crate::plan::project_file::Found;
use crate::plan::settings::project_entry;
use agents_base::error::IoContext;
use agents_base::limits::{DEFAULT_EXPERIMENT_SECONDS, EXAMINED_TREES, KIB};
use agents_base::{Error, PROGRAM, Result};
use agents_host::{files, paths};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use std::path::{Path, PathBuf};

const SETTINGS_BYTES: usize = 1024 * KIB;
/// For copying the dependencies.
const SPARE_SECONDS: u64 = 120;
/// The agents' timers count milliseconds in 31 bits, and one that overflows fires at once.
const MOST_SECONDS: u64 = 24 * 3600;
const ARGUMENTS: &str = "check --stop-hook";

/// The new text of one agent's settings, which has not been written yet.
pub struct Installation {
    pub agent: Agent,
    pub path: PathBuf,
    pub seconds: u64,
    /// What the user must know or do for it to work.
    pub notes: Vec<String>,
    text: String,
}

/// Long enough that each command meets our own limit on every tree first. An agent's shorter one would let a
/// change that hangs go through.
pub fn time_out(file: &Found) -> Result<u64> {
    let (folder, entry) = (file.folder(), project_entry(file.folder())?);
    let options = CheckArgs::default().resolve(folder, &entry, Some((&file.settings, folder)))?.options;
    let commands = options.checks.len().max(1) as u64 + u64::from(options.setup.is_some());
    let emptying = options.experiment_seconds.unwrap_or(DEFAULT_EXPERIMENT_SECONDS);
    Ok((commands * EXAMINED_TREES * options.check_seconds + emptying + SPARE_SECONDS).min(MOST_SECONDS))
}

impl Installation {
    pub fn plan(agent: Agent, project: &Path, seconds: u64) -> Result<Self> {
        let path = project.join(match agent {
            Agent::Claude => ".claude/settings.json",
            Agent::Codex => ".codex/hooks.json",
            Agent::Gemini => ".gemini/settings.json",
            Agent::Cursor => ".cursor/hooks.json",
            Agent::Pi => ".pi/settings.json",
        });
        let invalid = |cause: &dyn std::fmt::Display| {
            let message = format!("Cannot add the hook to {}, which was left as it is: {cause}.", path.display());
            Error::refused("invalid_agent_settings", message, "Mend that file, then try again.")
        };
        let bytes =
            if path.exists() { files::read_regular(&paths::resolved(&path), SETTINGS_BYTES)? } else { "{}\n".into() };
        let old = String::from_utf8(bytes).map_err(|_| invalid(&"it is not UTF-8"))?;
        let (mark, body) = old.split_at(if old.starts_with('\u{feff}') { 3 } else { 0 });
        // Gemini's may have comments. What else the parser could overlook, no agent does.
        let strict = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(body, &strict).map_err(|cause| invalid(&cause))?;
        let mut notes = Vec::new();
        let added = root.object_value_or_create().and_then(|settings| add(agent, &settings, seconds, &mut notes));
        added.ok_or_else(|| invalid(&"it has another kind of value where the hook belongs"))?;
        Ok(Self { agent, text: format!("{mark}{root}"), path, seconds, notes })
    }

    pub fn write(&self) -> Result<()> {
        let path = paths::resolved(&self.path);
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder).at("create", folder)?;
        // A new file gets the user's usual mode.
        let file = std::fs::File::options().create(true).append(true).open(&path).at("write", &path)?;
        let mode = file.metadata().at("inspect", &path)?.permissions();
        files::replace(&path, &self.text)?;
        std::fs::set_permissions(&path, mode).at("write", &path)
    }
}

fn add(agent: Agent, settings: &CstObject, seconds: u64, notes: &mut Vec<String>) -> Option<()> {
    if agent == Agent::Pi {
        return add_for_pi(settings, seconds, notes);
    }
    let (event, timeout) = match agent {
        Agent::Gemini => ("AfterAgent", seconds.saturating_mul(1000)),
        Agent::Cursor => ("stop", seconds),
        _ => ("Stop", seconds),
    };
    if agent == Agent::Cursor && settings.get("version").is_none() {
        settings.insert(0, "version", json!(1));
    }
    if agent == Agent::Codex {
        notes.push("Codex skips a new hook until you have trusted it in an interactive session.".into());
    }
    let entries = settings.object_value_or_create("hooks")?.array_value_or_create(event)?;
    if let Some(ours) = installed(&entries) {
        set(&ours, "timeout", timeout.into());
        return Some(());
    }
    let command = format!("{} {ARGUMENTS}", program(notes)?);
    entries.append(match agent {
        Agent::Cursor => json!({"command": command, "timeout": timeout}),
        _ => json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]}),
    });
    Some(())
}

/// Our entry, to which the user may have added flags.
fn installed(entries: &CstArray) -> Option<CstObject> {
    let find = |entry: CstObject| match entry.array_value("hooks") {
        Some(inner) => installed(&inner),
        None => {
            let command = entry.get("command")?.value()?.as_string_lit()?.decoded_value().ok()?;
            (command.contains(PROGRAM) && command.contains("--stop-hook")).then_some(entry)
        }
    };
    entries.elements().iter().filter_map(CstNode::as_object).find_map(find)
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(member) => member.set_value(value),
        None => drop(object.append(key, value)),
    }
}

/// The bare name, which suits a file that a team shares, unless that would not be found.
fn program(notes: &mut Vec<String>) -> Option<String> {
    if which::which(PROGRAM).is_ok() {
        return Some(PROGRAM.into());
    }
    notes.push(format!("{PROGRAM} is not on PATH, so the hook names it by a path that holds on this machine alone."));
    Some(agents_base::text::shell_words([paths::executable().ok()?.to_str()?]))
}

/// Our extension reads this key. The project names the package too if the user's Pi does not load it.
fn add_for_pi(settings: &CstObject, seconds: u64, notes: &mut Vec<String>) -> Option<()> {
    let hook = settings.object_value_or_create("piTmuxAgents")?.object_value_or_create("stopHook")?;
    set(&hook, "timeout", seconds.into());
    let package = paths::packaged("package.json").ok().and_then(|file| Some(file.parent()?.to_str()?.to_owned()));
    let names_us = |listed: String| listed.contains(PROGRAM) || package.as_ref().is_some_and(|it| listed.contains(it));
    let users = std::fs::read(paths::agent_dir().join("settings.json")).unwrap_or_default();
    let users = serde_json::from_slice::<serde_json::Value>(&users).unwrap_or_default();
    if names_us(users["packages"].to_string()) || settings.get("packages").is_some_and(|it| names_us(it.to_string())) {
        return Some(());
    }
    match package {
        Some(package) => {
            settings.array_value_or_create("packages")?.append(package.as_str().into());
            notes.push(format!(
                "Your Pi does not load this package, so the project's settings name it, by a path that holds on this \
                machine alone. Pi loads it once you trust the project. `pi install {package}` serves every project."
            ));
        }
        None => notes.push("It needs this program's package in Pi, which `pi install` adds.".into()),
    }
    Some(())
}
