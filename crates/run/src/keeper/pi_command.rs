//! A worker's Pi command line, and the private files that it names.

use super::Keeper;
use crate::trial;
use agents_base::error::IoContext;
use agents_base::shell_policy::{Protection, ShellPolicy};
use agents_base::{Result, receipt};
use agents_core::manifest::{ContextMode, Transport};
use agents_core::policy::tools;
use agents_core::prompt;
use agents_core::roles::{Flow, Kind, Model, RoleId, Thinking};
use agents_core::wire::{Greeting, Peer};
use agents_host::shell::Workdir;
use agents_host::{files, paths, sweep};
use agents_pi::pi::{Discovery, Launch};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Entries beside a skill that are linked to.
const SKILL_FILES: usize = 500;

pub(super) fn prepare(keeper: &Keeper, model: Option<&Model>, thinking: Thinking) -> Result<Command> {
    let Keeper { dir, manifest, role, .. } = keeper;
    let (plan, home) = (&manifest.plan, dir.role(role));
    // Pi reads our copies of the verified bytes, so a later edit of the originals cannot reach it.
    let verified = crate::resources::verify_resources(plan, role)?;
    let system_prompt = home.join("system-prompt.md");
    files::write_scratch(&system_prompt, prompt::system(role, plan.kind(role), verified.prompt.as_deref()))?;

    let skills = [chosen_skills(keeper, &verified.skills)?, project_skills(keeper)].concat();
    // Without our extension, no role has a tool that writes.
    let tools = tools::fixed_set(role, Some(plan.kind(role)));
    let discovery = match tools {
        _ if role.is_custom() => Discovery::Nothing,
        Some(_) => Discovery::NoSkillsOrMcp,
        None => Discovery::Everything,
    };
    let sessions = home.join("sessions");
    let launch = Launch {
        trust_project: plan.trust_project,
        discovery,
        provider: model.map(|model| model.provider.clone()),
        model: model.map(|model| model.model.clone()),
        thinking: Some(thinking),
        system_prompt: Some(system_prompt),
        tools: tools.map(Vec::from),
        extensions: vec![paths::packaged("extension/worker/index.js")?],
        skills,
        mode: (plan.transport == Transport::Rpc).then_some("rpc"),
        name: Some(role.to_string()),
        session_file: Some(conversation(&sessions)?),
        session_dir: Some(sessions),
        ..Launch::default()
    };
    let mut command = launch.command();
    let workdir = trial::worktree::workers_workdir(dir, manifest)?;
    command.current_dir(&workdir.directory).env("PI_TMUX_AGENTS_BOOTSTRAP", bootstrap(keeper, &workdir)?);
    command.envs(workdir.variables);
    sweep::mark(&mut command, &dir.path, role.as_str());
    Ok(command)
}

/// Copies of the verified texts, each with links to the files that lie beside the original.
fn chosen_skills(Keeper { dir, manifest, role, .. }: &Keeper, texts: &[String]) -> Result<Vec<PathBuf>> {
    let copy = |(slot, text): (usize, String)| {
        let folder = dir.role(role).join(format!("skills/skill-{slot}"));
        files::write_scratch(&folder.join("SKILL.md"), text)?;
        let original = manifest.plan.roles[role].skills.get(slot).and_then(|pinned| pinned.path.parent());
        for entry in
            original.and_then(|beside| beside.read_dir().ok()).into_iter().flatten().flatten().take(SKILL_FILES)
        {
            // It fails for the skill itself, and for a link from an earlier launch.
            let _ = std::os::unix::fs::symlink(entry.path(), folder.join(entry.file_name()));
        }
        Ok(folder.join("SKILL.md"))
    };
    prompt::skills(texts).into_iter().enumerate().map(copy).collect()
}

/// The folders in which plain Pi would find a trusted project's skills. A worktree may lack those that git does.
fn project_skills(Keeper { manifest, role, .. }: &Keeper) -> Vec<PathBuf> {
    let (plan, workspace) = (&manifest.plan, &manifest.workspace);
    if !role.is_implementer() || !plan.trust_project {
        return Vec::new();
    }
    let depth = workspace.directory.strip_prefix(workspace.checkout()).map_or(0, |within| within.iter().count());
    let pairs = workspace.directory.ancestors().zip(plan.project.ancestors()).take(depth + 1);
    let shared = pairs.map(|(own, users)| [own, users].map(|folder| folder.join(".agents/skills")));
    let pis = [&workspace.directory, &plan.project].map(|folder| folder.join(".pi/skills"));
    [pis].into_iter().chain(shared).filter_map(|either| either.into_iter().find(|folder| folder.is_dir())).collect()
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

/// What binds the extension to its role.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Bootstrap<'a> {
    socket: PathBuf,
    token: String,
    role: &'a RoleId,
    kind: Kind,
    generation: u32,
    retain: bool,
    /// Whether the keeper declines every dialog, there being no screen to show one on.
    declines_dialogs: bool,
    /// The folders that a report's paths are relative to.
    roots: [&'a Path; 2],
    /// The files that hold keys.
    secrets: Vec<PathBuf>,
    shell: Option<ShellPolicy>,
    scratch: PathBuf,
    /// Where the keeper hears of tool calls.
    calls: Option<PathBuf>,
    worktree: Option<Worktree<'a>>,
}

/// The places of a run that has a worktree of its own.
#[derive(serde::Serialize)]
struct Worktree<'a> {
    root: &'a Path,
    /// The top of the user's checkout.
    origin: &'a Path,
    /// Where the worker would have worked in that checkout.
    project: &'a Path,
    confined: bool,
}

/// The extension removes the file before any tool can run.
fn bootstrap(keeper @ Keeper { dir, manifest, role, generation }: &Keeper, workdir: &Workdir) -> Result<PathBuf> {
    let (plan, home) = (&manifest.plan, dir.role(role));
    let tmp = dir.runtime()?.join(role.as_str());
    let mut shell = trial::shell::policy(dir, manifest, tmp.clone(), home.join("cache"))?;
    shell.readable.push(home.join("skills"));
    // One Seatbelt sandbox cannot be started inside another.
    let is_nested = keeper.is_confined() && plan.protection == Protection::Seatbelt;
    let plans_first = role.is_implementer() && plan.implementation_flow == Flow::Phased;
    let peer = Peer::Worker { role: role.clone(), generation: *generation, greeting: Greeting::default() };
    let bootstrap = Bootstrap {
        socket: dir.socket()?,
        token: peer.token(&dir.control_token()?).to_string(),
        role,
        kind: if plans_first { Kind::Plan } else { plan.kind(role) },
        generation: *generation,
        retain: plan.roles[role].context == Some(ContextMode::Retain),
        declines_dialogs: plan.transport == Transport::Rpc,
        roots: [&workdir.directory, &plan.project],
        secrets: shell.secrets.files.clone(),
        shell: (!role.is_custom() && !is_nested).then_some(shell),
        scratch: tmp,
        calls: super::calls::socket(dir, manifest)?.filter(|_| role.is_implementer()),
        worktree: (manifest.workspace.repository.as_ref().filter(|found| found.origin != workdir.root)).map(
            |repository| Worktree {
                root: &workdir.root,
                origin: &repository.origin,
                project: &plan.project,
                confined: keeper.is_confined(),
            },
        ),
    };
    let path = home.join("bootstrap.json");
    files::write_scratch(&path, receipt::canonical(&bootstrap)).map(|()| path)
}
