//! The user's stash, which every worktree of a repository shares.

use super::witness;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_git::git;
use agents_git::snapshot::Stash;
use agents_host::files;

const DROPPING: &[&str] = &["pop", "drop", "clear", "branch"];

/// Puts back the entries from before the run that the implementer dropped. Gives all that it has ever dropped.
pub fn put_back_stashes(dir: &RunDir) -> Result<Vec<Stash>> {
    let Some(repository) = dir.manifest()?.workspace.repository else { return Ok(Vec::new()) };
    let origin = super::origin(dir, &repository)?;
    let Some(start) = origin.start().filter(|start| !start.stashes.is_empty()) else { return Ok(Vec::new()) };
    let folder = dir.snapshots().join("dropped-stashes");
    let present = origin.stashes()?;
    let missing = start.stashes.iter().filter(|stash| present.iter().all(|other| other.commit != stash.commit));
    let missing: Vec<_> = missing.collect();
    if !missing.is_empty() {
        let drops = count_drops(dir, &[&repository.origin, &repository.root]);
        // Each drop is answered once, so that the user can pop an entry that we put back.
        let answered = folder.join(format!("answered-{drops}"));
        if drops > 0 && !answered.exists() {
            for stash in missing.iter().rev() {
                files::replace(&folder.join(&stash.commit), "")?;
                origin.publish(&[&stash.commit], start.head.as_deref().as_slice())?;
                git::line(&origin.root, &["stash", "store", &format!("--message={}", stash.message), &stash.commit])?;
            }
            files::replace(&answered, "")?;
        }
    }
    Ok(start.stashes.iter().filter(|stash| folder.join(&stash.commit).exists()).cloned().collect())
}

/// How many of the implementer's commands could have dropped an entry.
fn count_drops(dir: &RunDir, checkouts: &[&std::path::Path]) -> usize {
    let drops = |git: &&witness::GitCommand| match git.name.as_str() {
        "stash" => DROPPING.iter().any(|verb| git.has(verb)),
        _ => git.has("refs/stash") && ["update-ref", "reflog"].contains(&git.name.as_str()),
    };
    let says_so = |call: &&witness::ToolCall| {
        call.path.is_none() && call.has_word(&["stash"]) && (call.has_word(DROPPING) || call.has_word(&["rm"]))
    };
    witness::git_commands(dir, checkouts).iter().filter(drops).count()
        + witness::tool_calls(dir).iter().filter(says_so).count()
}
