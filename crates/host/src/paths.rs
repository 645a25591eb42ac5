//! Where things are: Pi's folder, our state, our own package, and the short private folder for sockets.

use agents_base::error::IoContext;
use agents_base::{Error, PROGRAM, Result};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/".into())
}

pub fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home().join(rest))
}

/// The path in an environment variable, with `~` expanded. An empty variable counts as unset.
pub fn from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| expand_home(value.as_ref()))
}

/// Pi's own folder, with links resolved.
pub fn agent_dir() -> PathBuf {
    let path = from_env("PI_CODING_AGENT_DIR").unwrap_or_else(|| home().join(".pi/agent"));
    resolved(&std::path::absolute(&path).unwrap_or(path))
}

/// `path` with the links in its existing part resolved, so that it reads the same once it is created.
pub fn resolved(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(real), _) => real,
        (Err(_), Some((parent, name))) => resolved(parent).join(name),
        (Err(_), None) => path.into(),
    }
}

pub fn state_root() -> PathBuf {
    agent_dir().join("orchestrations")
}

/// Holds which ignored files each project needs in a copy.
pub fn needs_root() -> PathBuf {
    agent_dir().join("orchestration-needs")
}

/// For copies and worktrees where Pi's folder is a hidden one.
pub fn visible_home() -> PathBuf {
    resolved(&home().join("pi-worktrees"))
}

/// The folder of ours under which to copy a project. Below one of the `checkouts`, tools would find its settings and
/// packages, and some refuse to serve or to test a file below a folder whose name starts with a dot.
pub fn home_for_copies(checkouts: &[&Path]) -> Result<PathBuf> {
    let is_hidden = |folder: &Path| folder.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    let suits = |folder: &PathBuf| !is_hidden(folder) && !checkouts.iter().any(|top| folder.starts_with(top));
    [agent_dir(), visible_home()].into_iter().find(suits).map_or_else(runtime_dir, Ok)
}

/// Every folder that [`home_for_copies`] can give.
pub fn homes_for_copies() -> Vec<PathBuf> {
    [Ok(agent_dir()), Ok(visible_home()), runtime_dir()].into_iter().flatten().collect()
}

/// Whether it lies among the runs, worktrees and copies that we keep.
pub fn is_ours(path: &Path) -> bool {
    let in_pis = path.strip_prefix(agent_dir()).ok().and_then(|below| below.iter().next());
    in_pis.is_some_and(|name| name.as_encoded_bytes().starts_with(b"orchestration"))
        || [Ok(visible_home()), runtime_dir()].into_iter().flatten().any(|home| path.starts_with(home))
}

pub fn executable() -> Result<PathBuf> {
    std::env::current_exe().and_then(|path| path.canonicalize()).at("locate", PROGRAM.as_ref())
}

/// A file of the package, whose root is two folders above the executable's own.
pub fn packaged(relative: &str) -> Result<PathBuf> {
    let executable = executable()?;
    let path = executable.ancestors().nth(3).map(|root| root.join(relative));
    path.filter(|path| path.exists()).ok_or_else(|| {
        Error::external(
            "package_incomplete",
            format!("{} is not inside its package: {relative} is missing.", executable.display()),
            "Install the package again. Link to the executable rather than copying it.",
        )
    })
}

/// A folder that only this user can enter. It ignores `TMPDIR`: a socket's path must stay near 100 bytes,
/// and must be the same for every caller.
pub fn runtime_dir() -> Result<PathBuf> {
    let uid = nix::unistd::geteuid().as_raw();
    let path = Path::new("/tmp").canonicalize().at("open", "/tmp".as_ref())?.join(format!("{PROGRAM}-{uid}"));
    crate::files::create_private_dir(&path)?;
    let metadata = path.symlink_metadata().at("inspect", &path)?;
    if metadata.is_dir() && metadata.uid() == uid && metadata.mode() & 0o077 == 0 {
        return Ok(path);
    }
    Err(Error::external(
        "runtime_dir_unsafe",
        format!("{} is not a folder that only you can enter.", path.display()),
        "Remove it, then try again.",
    ))
}

/// The canonical form of a project folder; the current folder by default.
pub fn project(given: Option<&Path>) -> Result<PathBuf> {
    let given = given.unwrap_or(".".as_ref());
    let problem = match given.canonicalize() {
        Ok(path) if !path.is_dir() => "it is not a folder".into(),
        Ok(path) if path.to_str().is_none() => "its path is not UTF-8".into(),
        Ok(path) => return Ok(path),
        Err(cause) => cause.to_string(),
    };
    Err(Error::refused(
        "project_not_found",
        format!("Cannot use {} as the project: {problem}.", given.display()),
        "Give an existing folder with --project.",
    ))
}
