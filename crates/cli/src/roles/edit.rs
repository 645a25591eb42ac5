//! Adds, approves and removes custom roles. What a person was shown is what is pinned.

use super::store::RoleStore;
use agents_base::ids::Digest;
use agents_base::limits::{CUSTOM_PROMPT_BYTES, CUSTOM_ROLES, CUSTOM_SKILL_BYTES, CUSTOM_SKILLS, SETTINGS_FILE_BYTES};
use agents_base::{Error, PROGRAM, Result, text};
use agents_core::config::agent_file::AgentFile;
use agents_core::config::registry::Registry;
use agents_core::manifest::{CustomRole, Resource};
use agents_core::roles::{Contract, RoleId};
use agents_core::trust::{Content, Source};
use agents_host::files::read_user_text;
use std::path::{Path, PathBuf};

/// A prompt or a skill that is no longer as it was approved.
pub struct Change {
    slot: usize,
    pub name: String,
    /// The approved text, if a copy is kept.
    pub earlier: Option<String>,
    pub now: Content,
}

pub fn read_prompt(path: &Path) -> Result<AgentFile> {
    // Front matter does not count toward the prompt's limit.
    let whole = read_user_text("prompt", path, SETTINGS_FILE_BYTES)
        .map_err(|error| if error.code == "prompt_too_large" { prompt_too_large() } else { error })?;
    Some(AgentFile::split(&whole)?).filter(|file| file.body.len() <= CUSTOM_PROMPT_BYTES).ok_or_else(prompt_too_large)
}

fn prompt_too_large() -> Error {
    Error {
        hint: "Shorten it, or move part of it to a --skill.".into(),
        ..text::too_large("prompt", CUSTOM_PROMPT_BYTES)
    }
}

fn check_room(registry: &Registry, id: &RoleId) -> Result<()> {
    if registry.get(id).is_ok() {
        let hint = format!("Replace its prompt with `{PROGRAM} role approve {id} --prompt FILE`, or remove it first.");
        return Err(Error::refused("role_exists", format!("{id} is registered already."), hint));
    }
    if registry.roles.len() >= CUSTOM_ROLES {
        let message = format!("The registry is at its limit of {CUSTOM_ROLES} roles.");
        return Err(Error::refused("registry_full", message, format!("Make room with `{PROGRAM} role remove NAME`.")));
    }
    Ok(())
}

/// The prompt and the skills of a role that there is room for.
pub fn read_new(store: &RoleStore, id: &RoleId, prompt: &Path, skills: &[PathBuf]) -> Result<(AgentFile, Vec<String>)> {
    check_room(&store.read()?, id)?;
    agents_core::options::at_most("skills", skills.len(), CUSTOM_SKILLS)?;
    let prompt = read_prompt(prompt)?;
    let texts = skills.iter().map(|path| read_user_text("skill", path, CUSTOM_SKILL_BYTES));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    Ok((prompt, texts))
}

pub fn register(
    store: &RoleStore,
    id: &RoleId,
    contract: Contract,
    prompt: &AgentFile,
    skills: &[String],
) -> Result<CustomRole> {
    store.edit(|registry| {
        check_room(registry, id)?;
        let skills = skills.iter().zip(1..).map(|(text, slot)| store.copy(id, slot, text)).collect::<Result<_>>()?;
        let role = CustomRole { prompt: store.copy(id, 0, &prompt.body)?, id: id.clone(), contract, skills };
        role.verify_registered(store.boundary())?;
        registry.roles.push(role.clone());
        Ok(role)
    })
}

/// What differs from `before`, with `replacement` in place of its prompt.
pub fn changes(store: &RoleStore, before: &CustomRole, replacement: Option<&AgentFile>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (slot, pinned) in before.resources().enumerate() {
        let (name, limit) = before.slot(slot);
        let current = Source { name: &name, path: &pinned.path, limit }.read_trusted(store.boundary());
        let intact = current.as_ref().is_ok_and(|content| content.sha256 == pinned.sha256);
        let earlier = current.clone().ok().filter(|_| intact).map(|content| content.text);
        let now = match replacement.filter(|_| slot == 0) {
            Some(file) => Content { text: file.body.clone(), sha256: Digest::of(&file.body) },
            None => current?,
        };
        if !intact || now.sha256 != pinned.sha256 {
            let earlier = earlier.or_else(|| store.approved(&before.id, &pinned.sha256));
            changes.push(Change { slot, name, earlier, now });
        }
    }
    Ok(changes)
}

/// With `is_replaced`, the new prompt comes from another file, and is copied.
pub fn pin(store: &RoleStore, before: &CustomRole, changes: &[Change], is_replaced: bool) -> Result<CustomRole> {
    let id = &before.id;
    store.edit(|registry| {
        let role = registry.roles.iter_mut().find(|role| *role == before).ok_or_else(|| {
            Error::refused("role_changed", format!("Another command changed {id} meanwhile."), "Run this one again.")
        })?;
        for Change { slot, now, .. } in changes {
            let pinned = if *slot == 0 { &mut role.prompt } else { &mut role.skills[slot - 1] };
            *pinned = match slot {
                0 if is_replaced => store.copy(id, 0, &now.text)?,
                _ => Resource { path: pinned.path.clone(), sha256: now.sha256.clone() },
            };
            store.remember(id, &now.sha256, &now.text)?;
        }
        // What was shown is what is pinned: an edit made while the question was open fails here.
        role.verify_registered(store.boundary())?;
        Ok(role.clone())
    })
}

pub fn remove(store: &RoleStore, id: &RoleId) -> Result<CustomRole> {
    store.read()?.get(id)?;
    store.edit(|registry| {
        let role = registry.get(id)?.clone();
        registry.roles.retain(|other| other.id != *id);
        Ok(role)
    })
}
