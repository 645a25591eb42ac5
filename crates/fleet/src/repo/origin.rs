//! Observes the repository that a task belongs to, which may have uncommitted work in it.

use crate::repo;
use crate::rules::Revision;
use crate::rules::records::Origin;
use agents_base::ids::Digest;
use agents_base::{Error, Result};
use agents_git::git;
use agents_host::process;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A larger file is known by its size and time of change.
const HASHED_BYTES: u64 = 8 << 20;

/// The checkout that holds `dir`. Changes under `ours` are our own records, and are left out.
pub fn observe(dir: &Path, ours: &[PathBuf]) -> Result<Origin> {
    let look = || {
        let (root, commit, tree_oid) = repo::head(dir)?;
        let mut git = git::command(&root, &["-c", "status.renames=false"]);
        git.args(repo::STATUS).args(["--ignore-submodules=none", "--"]);
        let inside = ours.iter().filter_map(|path| path.strip_prefix(&root).ok()?.to_str()).filter(|p| !p.is_empty());
        let status = process::stdout(git.args(inside.map(|path| format!(":(exclude,literal){path}"))), b"")?;
        let changed = git::entries(&status).filter_map(|entry| entry.get(3..));
        let contents: String = changed.map(|path| fingerprint(&root.join(git::path(path)), ours) + "\n").collect();
        let revision = Revision { commit, tree_oid, status_sha256: Digest::of(&status) };
        Ok(Origin { root: root.to_string_lossy().into(), revision, changes_sha256: Digest::of(contents) })
    };
    look().map_err(|error: Error| {
        Error::refused(
            "parent_repo_unobservable",
            format!("Cannot observe a git repository at {}. {}", dir.display(), error.message),
            "Run the command inside the task's repository, which needs at least one commit.",
        )
    })
}

fn fingerprint(path: &Path, ours: &[PathBuf]) -> String {
    let Ok(file) = path.symlink_metadata() else { return "absent".into() };
    let content = if file.is_dir() && path.join(".git").exists() {
        observe(path, ours).ok().map(|nested| format!("{nested:?}").into_bytes())
    } else {
        (file.is_file() && file.len() <= HASHED_BYTES).then(|| std::fs::read(path).ok()).flatten()
    };
    let stamp = || format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec());
    format!("{:o} {}", file.mode(), content.map_or_else(stamp, |bytes| Digest::of(bytes).to_string()))
}
