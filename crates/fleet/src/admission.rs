//! The gates that a dispatch and a launch share.

use super::child;
use super::registry::{self, Agent, Registry};
use crate::repo::{Repo, origin};
use crate::rules::gates::{DISPATCH_MARKER, LAUNCH_MARKER, reason};
use crate::rules::limits::{MANIFEST_BYTES, PROMPT_BYTES};
use crate::rules::manifest::{self, AgentManifest};
use crate::rules::records::{Origin, Pinned};
use crate::store::ledger;
use crate::store::records::Records;
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::read::plain_text;
use agents_base::{Error, Result};
use agents_host::files::read_regular;
use agents_host::sweep;
use std::path::Path;

/// Refuses with `code` inside a standing agent, even in a shell that dropped the markers.
/// A run's worker is refused too: the agent's calls would be outside the run's budget.
pub fn refuse_recursion(code: &str) -> Result<()> {
    let marked = [DISPATCH_MARKER, LAUNCH_MARKER]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    let owner = sweep::enclosing_owner();
    if !marked && owner.as_ref().is_some_and(|owner| agents_host::liveness::is_running(owner)) {
        let message = "A worker cannot call on a standing agent, whose calls the run's limits would not count.";
        return Err(Error::refused("operator_only", message, "Say in your report what you need."));
    }
    if marked || owner.is_some_and(|owner| owner.join(child::FILE).exists()) {
        return Err(Error::refused(
            code,
            "A standing agent cannot call on another.",
            "Say in your answer what else is needed.",
        ));
    }
    Ok(())
}

pub fn find(name: &str) -> Result<Agent> {
    Registry::load().map_err(reason("unknown_agent"))?.find(name)
}

pub fn observe_origin(dir: &Path) -> Result<Origin> {
    origin::observe(dir, &[Records::of_dispatches().0, Records::of_launches().0, ledger::path().with_file_name("")])
}

/// The agent as committed, provided that the registry's copy, the disk and HEAD all agree.
pub fn pin(agent: &Agent) -> Result<(Pinned, Repo)> {
    let (name, place) = (&agent.manifest.name, agent.path.display());
    let commit = format!("Commit or discard the changes in {place}, then try again.");
    let drift = |problem: String| Error::refused("agent_repo_drift", format!("{name}: {problem}."), &commit);
    let repo = Repo::at(&agent.path).map_err(reason("agent_repo_drift"))?;
    let repo = repo.ok_or_else(|| drift(format!("{place} is not the root of a git repository with a commit")))?;
    if !repo.revision.is_clean() {
        return Err(Error::refused(
            "agent_repo_dirty",
            format!("{name}'s repository has uncommitted changes."),
            &commit,
        ));
    }
    let files = repo.files();
    let agreed = |path: &str, limit, on_disk: Result<Vec<u8>>| match files.blob(path, limit) {
        // A checkout may have CRLF where the commit has LF.
        Blob::Found { oid, bytes } if on_disk.is_ok_and(|disk| plain_text(&disk) == plain_text(&bytes)) => {
            Ok((oid, bytes))
        }
        Blob::Found { .. } => Err(drift(format!("{path} on disk differs from the committed one"))),
        _ => Err(drift(format!("{path} is not committed as a regular file of at most {limit} bytes"))),
    };
    let (manifest_blob_oid, manifest_bytes) =
        agreed(manifest::FILE, MANIFEST_BYTES, registry::read_manifest(&agent.path))?;
    if AgentManifest::parse(&manifest_bytes).as_ref() != Ok(&agent.manifest) {
        return Err(drift("agent.json changed while it was being read".into()));
    }
    let persona_file = &agent.manifest.system_prompt_file;
    let (persona_blob_oid, persona) =
        agreed(persona_file, PROMPT_BYTES, read_regular(&agent.path.join(persona_file), 2 * PROMPT_BYTES))?;
    let pinned = Pinned {
        manifest: agent.manifest.clone(),
        revision: repo.revision.clone(),
        manifest_sha256: Digest::of(manifest_bytes),
        manifest_blob_oid,
        persona: plain_text(&persona).unwrap_or_default(),
        persona_sha256: Digest::of(persona),
        persona_blob_oid,
    };
    Ok((pinned, repo))
}
