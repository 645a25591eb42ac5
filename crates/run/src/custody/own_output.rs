//! A file that one of our commands prints to, as in `report > report.md`, is no part of the run's change.

use crate::operator;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_core::manifest::Workspace;
use agents_git::git;
use agents_git::snapshot::OUTPUTS_FILE;
use agents_host::files;
use std::io::Write;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
fn path_of(stream: BorrowedFd) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&stream))).ok()
}

#[cfg(not(target_os = "linux"))]
fn path_of(stream: BorrowedFd) -> Option<PathBuf> {
    let mut path = PathBuf::new();
    nix::fcntl::fcntl(stream, nix::fcntl::FcntlArg::F_GETPATH(&mut path)).ok().map(|_| path)
}

/// If this fails, the file counts as any other of the user's.
pub fn note_own_output(dir: &RunDir, workspace: &Workspace) {
    let (stdout, stderr) = (std::io::stdout(), std::io::stderr());
    for file in [stdout.as_fd(), stderr.as_fd()].into_iter().filter_map(path_of).filter(|path| path.is_file()) {
        if let Some(path) = file.strip_prefix(workspace.checkout()).ok().filter(|_| workspace.repository.is_some()) {
            let _ = note(dir, workspace.checkout(), path);
        }
    }
}

fn note(dir: &RunDir, root: &Path, path: &Path) -> Result<()> {
    // A worker could hide a file this way.
    operator::require_operator("print")?;
    let checkout = super::checkout(dir, root)?;
    let run = catalog::stored_view(dir).ok().map(|view| view.run);
    let changes = run.as_ref().and_then(|run| Some(checkout.changes(run.base.as_ref()?, run.tree()?)));
    let is_runs = changes.transpose()?.is_some_and(|changes| changes.iter().any(|change| change.path == path));
    let list = dir.snapshots().join(OUTPUTS_FILE);
    if is_runs || git::entries(&std::fs::read(&list).unwrap_or_default()).any(|noted| git::path(noted) == path) {
        return Ok(());
    }
    files::create_private_dir(&dir.snapshots())?;
    files::open_private(&list)?.write_all(&[path.as_os_str().as_bytes(), b"\0"].concat()).at("write", &list)
}
