//! A worker's Pi command line, and the private files that it names.

use super::Keeper;
use crate::host::{pi, sweep};
use crate::store::files;
use crate::{paths, plan};
use agents_core::error::IoContext;
use agents_core::manifest::{ContextMode, Flow};
use agents_core::policy::sandbox::ShellPolicy;
use agents_core::policy::tools;
use agents_core::roles::{Kind, Model, Thinking};
use agents_core::wire::{Greeting, Peer};
use agents_core::{Result, prompt};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) fn prepare(keeper: &Keeper, model: Option<&Model>, thinking: Thinking) -> Result<Command> {
    let Keeper { dir, manifest, role, .. } = keeper;
    let (plan, home) = (&manifest.plan, dir.role(role));
    // Pi reads our copies of the verified bytes, so a later edit of the originals cannot reach it.
    let verified = plan::verify_resources(plan, role)?;
    let system_prompt = home.join("system-prompt.md");
    files::write_scratch(&system_prompt, prompt::system(role, plan.kind(role), verified.prompt.as_deref()))?;

    let mut command = pi::command();
    command.current_dir(&manifest.workspace.directory).env("PI_TMUX_AGENTS_BOOTSTRAP", bootstrap(keeper)?);
    sweep::mark(&mut command, &dir.path, role.as_str());
    command.args(pi::model_arguments(model, thinking));
    command.args(["--name", role.as_str(), if plan.trust_project { "--approve" } else { "--no-approve" }]);
    command
        .arg("--system-prompt")
        .arg(system_prompt)
        .arg("--extension")
        .arg(paths::packaged("extension/worker/index.js")?);
    let sessions = home.join("sessions");
    command.arg("--session").arg(conversation(&sessions)?).arg("--session-dir").arg(sessions);
    command.args(if role.is_custom() { pi::NO_DISCOVERY } else { &["--no-skills"] });
    // Without our extension, no role has a tool that writes.
    match tools::fixed_set(role, Some(plan.kind(role))) {
        Some(fixed) => command.args(["--no-mcp", "--tools", &fixed.join(",")]),
        None => command.arg("--no-builtin-tools"),
    };
    for (slot, skill) in verified.skills.iter().enumerate() {
        let snapshot = home.join(format!("skills/skill-{slot}/SKILL.md"));
        files::write_scratch(&snapshot, prompt::skill(slot, skill))?;
        command.arg("--skill").arg(snapshot);
    }
    Ok(command)
}

/// The role's latest conversation. Pi writes at once only to a session file that already exists.
fn conversation(sessions: &Path) -> Result<PathBuf> {
    files::create_private_dir(sessions)?;
    let saved = sessions
        .read_dir()
        .at("list", sessions)?
        .flatten()
        .filter(|entry| entry.path().extension() == Some("jsonl".as_ref()));
    let latest = saved.max_by_key(|entry| entry.metadata().and_then(|metadata| metadata.modified()).ok());
    let path = latest.map_or_else(|| sessions.join("conversation.jsonl"), |entry| entry.path());
    files::open_private(&path).map(|_| path)
}

/// What binds the extension to its role. The extension removes the file before any tool can run.
fn bootstrap(Keeper { dir, manifest, role, generation }: &Keeper) -> Result<PathBuf> {
    let (plan, home) = (&manifest.plan, dir.role(role));
    let (tmp, cache) = (dir.runtime()?.join(role.as_str()), home.join("cache"));
    [&tmp, &cache, &dir.shared()].into_iter().try_for_each(|folder| files::create_private_dir(folder))?;
    let in_workspace = |path: &PathBuf| {
        path.strip_prefix(&plan.project).map_or(path.clone(), |rest| manifest.workspace.directory.join(rest))
    };
    let shell = (!role.is_custom()).then(|| ShellPolicy {
        protection: plan.protection,
        checkout: manifest.workspace.repository.as_ref().map(|repository| repository.root.clone()),
        tmp: tmp.clone(),
        cache,
        writable: plan.writable.iter().map(in_workspace).collect(),
        hidden: Some(paths::state_root()),
        readable: vec![dir.shared(), home.join("skills")],
    });
    let plans_first = role.is_implementer() && plan.implementation_flow == Flow::Phased;
    let peer = Peer::Worker { role: role.clone(), generation: *generation, greeting: Greeting::default() };
    let bootstrap = serde_json::json!({
        "socket": dir.socket()?,
        "token": peer.token(&dir.control_token()?),
        "role": role,
        "kind": if plans_first { Kind::Plan } else { plan.kind(role) },
        "generation": generation,
        "retain": plan.roles[role].context == Some(ContextMode::Retain),
        "shell": shell,
        "scratch": tmp,
    });
    let path = home.join("bootstrap.json");
    files::write_scratch(&path, bootstrap.to_string()).map(|()| path)
}
